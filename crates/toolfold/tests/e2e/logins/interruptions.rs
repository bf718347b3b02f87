//! A login outlives a failing store, a slow provider and a process that is told to end.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::json;

use super::{log_in, protected, provider::Provider, refusal, token_used};
use crate::rig::{Rig, assert_mentions, eventually};

/// A login whose next use is a refresh, which the provider takes and does not answer yet.
fn stalling() -> (Rig, Provider) {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    provider.revoke_access();
    provider.state().holds_refreshes = true;
    (rig, provider)
}

fn renewing(rig: &Rig, provider: &Provider, args: &[&str]) -> Child {
    let mut command = rig.command(args);
    let process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually(|| provider.refreshes() == 1);
    process
}

fn signal(process: &Child, name: &str) {
    assert!(
        Command::new("kill").args([name, &process.id().to_string()]).status().unwrap().success()
    );
}

#[track_caller]
fn await_note(process: &mut Child, words: &str) -> String {
    let mut lines = BufReader::new(process.stderr.as_mut().unwrap()).lines();
    lines.find_map(|line| line.ok().filter(|it| it.contains(words))).expect(words)
}

#[track_caller]
fn assert_login_holds(rig: &Rig, provider: &Provider) {
    assert_eq!((token_used(&mut rig.host(), provider), provider.refreshes()), (2, 1));
}

/// Puts a file where the folder of logins was, and gives what undoes that.
fn break_store(rig: &Rig) -> impl FnOnce() {
    let (folder, aside) = (rig.path("state/logins"), rig.path("state/aside"));
    fs::rename(&folder, &aside).unwrap();
    fs::write(&folder, "").unwrap();
    move || {
        fs::remove_file(&folder).unwrap();
        fs::rename(aside, folder).unwrap();
    }
}

#[test]
fn no_refresh_token_is_spent_while_the_store_takes_no_writes() {
    let (rig, provider) = stalling();
    provider.release_refreshes();
    let call = rig.command(&["call", "wiki__whoami"]);
    let mut limited = Command::new("/bin/sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"]);
    limited.arg(call.get_program()).args(call.get_args()).env_clear();
    limited.envs(call.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let stderr = String::from_utf8(limited.output().unwrap().stderr).unwrap();
    assert_mentions(&stderr, &["login is kept", "the store failed"]);
    assert_eq!(provider.refreshes(), 0);
    assert_login_holds(&rig, &provider);
}

#[test]
fn a_proxy_saves_its_login_once_the_store_is_back_and_others_wait_for_that() {
    let (rig, provider) = stalling();
    let mut host = rig.host();
    let call = host.send_call("wiki__whoami", json!({}));
    eventually(|| provider.refreshes() == 1);
    let repair = break_store(&rig);
    provider.release_refreshes();
    host.receive(call).success();
    assert_eq!(token_used(&mut host, &provider), 2);
    repair();
    assert_login_holds(&rig, &provider);
}

#[test]
fn a_command_says_what_an_unsaved_login_costs_and_saves_it_before_it_ends() {
    let (rig, provider) = stalling();
    let mut call = renewing(&rig, &provider, &["call", "wiki__whoami"]);
    let repair = break_store(&rig);
    provider.release_refreshes();
    assert_mentions(&await_note(&mut call, "is not saved"), &["is lost", "toolfold login wiki"]);
    repair();
    assert!(call.wait_with_output().unwrap().status.success());
    assert_login_holds(&rig, &provider);
}

#[test]
fn a_signal_stops_a_command_only_after_its_renewal_is_stored() {
    for (args, name, code) in
        [(["call", "wiki__whoami"], "-INT", 130), (["sync", "wiki"], "-TERM", 143)]
    {
        let (rig, provider) = stalling();
        let mut process = renewing(&rig, &provider, &args);
        signal(&process, name);
        await_note(&mut process, "waiting for the provider");
        provider.release_refreshes();
        let output = process.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0));
        assert_login_holds(&rig, &provider);
    }
}

#[test]
fn a_second_signal_ends_the_wait() {
    let (rig, provider) = stalling();
    let mut call = renewing(&rig, &provider, &["call", "wiki__whoami"]);
    signal(&call, "-INT");
    await_note(&mut call, "waiting for the provider");
    signal(&call, "-INT");
    assert_eq!(call.wait().unwrap().code(), Some(130));
}

#[test]
fn a_slow_renewal_outlasts_both_its_call_and_its_host() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    let mut host = rig.host();
    token_used(&mut host, &provider);
    provider.revoke_access();
    provider.state().holds_refreshes = true;
    let call = host.send_call("wiki__whoami", json!({}));
    eventually(|| provider.refreshes() == 1);
    // Nearly as long as a call waits, which is longer than the rig waits for a reply.
    thread::sleep(Duration::from_secs(28));
    for said in [host.receive(call).failure(), refusal(&mut host)] {
        assert_mentions(&said, &["was not run", "renewal of its login", "goes on"]);
    }
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_secs(6));
            provider.release_refreshes();
        });
        host.close();
    });
    assert_login_holds(&rig, &provider);
}
