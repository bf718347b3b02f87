//! A refresh token is spent once, and a login survives everything but its own end.

use std::{fs, thread, time::Duration};

use serde_json::json;

use super::{
    flows::files_with_secrets, log_in, protected, protected_with, provider::MARKER, refusal,
    token_used,
};
use crate::rig::{assert_mentions, eventually};

#[test]
fn two_processes_spend_a_single_use_refresh_token_once() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    let mut hosts = [rig.host(), rig.host()];
    hosts.iter_mut().for_each(|host| assert_eq!(token_used(host, &provider), 1));
    for round in 1..=3 {
        provider.revoke_access();
        provider.state().holds_refreshes = true;
        let calls = hosts.each_mut().map(|host| {
            // The first refresh is answered only when both processes are about to refresh.
            let discoveries = provider.state().discoveries;
            let mut calls = vec![host.send_call("wiki__whoami", json!({}))];
            eventually(|| provider.state().discoveries > discoveries);
            eventually(|| provider.refreshes() >= round);
            calls.extend([(); 4].map(|()| host.send_call("wiki__whoami", json!({}))));
            calls
        });
        // Waiting for a lock cannot be seen from outside. This gives a process that would not wait
        // the time to show it.
        thread::sleep(Duration::from_millis(300));
        provider.release_refreshes();
        for (host, calls) in hosts.iter_mut().zip(calls) {
            calls.into_iter().for_each(|call| drop(host.receive(call).success()));
        }
        assert_eq!(provider.refreshes(), round);
    }
}

#[test]
fn a_token_that_is_due_is_renewed_before_it_is_refused() {
    let (rig, provider) = protected();
    provider.state().expires_in = Some(1);
    log_in(&rig, &provider);
    let (mut host, refusals) = (rig.host(), provider.state().refusals);
    let first = token_used(&mut host, &provider);
    eventually(|| token_used(&mut host, &provider) > first);
    assert_eq!(provider.state().refusals, refusals);
}

#[test]
fn a_login_that_the_first_release_stored_is_found_used_and_renewed() {
    const ORIGIN: &str = "http://127.0.0.1:40123";
    let stored = include_str!("released/wiki-8a1889dd1923a6cd3eea02b440cac27a.json");
    let (mut rig, provider) = protected();
    log_in(&rig, &provider);
    // The provider has another port in each run, and the file's name follows from that.
    fs::write(&files_with_secrets(&rig)[0], stored.replace(ORIGIN, &provider.origin)).unwrap();
    provider.state().access_tokens.insert(format!("{MARKER}-access-70"), "read".into());
    provider.state().refresh_tokens = [(format!("{MARKER}-refresh-70"), "read".into())].into();
    let mut host = rig.host();
    assert_eq!(token_used(&mut host, &provider), 70);
    provider.revoke_access();
    assert_eq!(token_used(&mut host, &provider), 2);
    host.close();

    fs::write(rig.path("state/logins/wiki-8a1889dd1923a6cd3eea02b440cac27a.json"), stored).unwrap();
    rig.entry("wiki", json!({"url": format!("{ORIGIN}/mcp")}));
    assert_eq!(rig.run(&["logout", "wiki"]).stdout, "Logged out of wiki.\n");
}

#[test]
fn a_running_proxy_renews_with_the_secret_that_the_config_has_now() {
    let (mut rig, provider) = protected_with(json!({"clientId": "ours", "clientSecret": "first"}));
    provider.state().metadata =
        json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]});
    log_in(&rig, &provider);
    let mut host = rig.host();
    token_used(&mut host, &provider);
    rig.config["mcpServers"]["wiki"]["oauth"]["clientSecret"] = json!("the second");
    rig.save();
    eventually(|| {
        provider.revoke_access();
        token_used(&mut host, &provider);
        provider.state().token_requests.last().unwrap()["client_secret"] == "the second"
    });
}

#[test]
fn a_provider_that_is_down_costs_no_login() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    let mut host = rig.host();
    provider.revoke_access();
    provider.state().is_down = true;
    assert_mentions(&refusal(&mut host), &["was not run", "login is kept", "try again"]);
    provider.state().is_down = false;
    assert_eq!(token_used(&mut host, &provider), 2);
    assert_eq!(token_used(&mut rig.host(), &provider), 2);
}

#[test]
fn a_rejected_refresh_token_is_not_sent_again() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    provider.revoke_access();
    provider.state().refresh_tokens.clear();
    let mut host = rig.host();
    for _ in 0..3 {
        assert_mentions(&refusal(&mut host), &["has expired", "run `toolfold login wiki`"]);
    }
    assert_eq!(provider.refreshes(), 1);
    log_in(&rig, &provider);
    assert_eq!(token_used(&mut host, &provider), 2);
}

#[test]
fn a_refresh_outlives_the_call_that_was_cancelled_during_it() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    let mut host = rig.host();
    token_used(&mut host, &provider);
    provider.revoke_access();
    provider.state().holds_refreshes = true;
    let call = host.send_call("wiki__whoami", json!({}));
    eventually(|| provider.refreshes() == 1);
    host.notify("notifications/cancelled", json!({"requestId": call}));
    host.request("ping", json!({}));
    provider.release_refreshes();
    host.close();
    assert_eq!((token_used(&mut rig.host(), &provider), provider.refreshes()), (2, 1));
}
