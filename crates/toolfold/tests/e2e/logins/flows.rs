//! A login starts only when it is asked for, and can always be finished.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{
    Login, log_in, protected, protected_with,
    provider::{MARKER, Provider, query, words},
    refusal, token_used, visit,
};
use crate::rig::{Rig, Script, assert_mentions, http_server};

#[test]
#[cfg(target_os = "linux")]
fn only_the_login_command_opens_a_browser() {
    use std::os::unix::fs::PermissionsExt;

    let (mut rig, provider) = protected();
    let (browser, opened) = (rig.path("browser"), rig.path("opened"));
    fs::write(&browser, "#!/bin/sh\necho \"$1\" >> opened\n").unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o700)).unwrap();
    rig.env.push(("BROWSER", browser.display().to_string()));

    for mut host in [(); 4].map(|()| rig.host()) {
        assert_mentions(&host.activate(json!({})), &["run `toolfold login wiki`"]);
        assert_mentions(&refusal(&mut host), &["was not run", "run `toolfold login wiki`"]);
    }
    assert_mentions(&rig.run(&["sync"]).stderr, &["run `toolfold login wiki`"]);
    assert_eq!((opened.exists(), provider.state().registrations), (false, 0));

    let login = Login::begin_with(&rig, &[]);
    crate::rig::eventually(|| fs::read_to_string(&opened).is_ok_and(|it| it.trim() == login.url));
}

#[test]
fn a_running_proxy_follows_each_login_and_logout_with_its_next_call() {
    let (rig, provider) = protected();
    let mut host = rig.host();
    // Enough failed starts for any other kind of failure to be backed off from.
    for _ in 0..10 {
        assert_mentions(&refusal(&mut host), &["toolfold login wiki"]);
    }
    log_in(&rig, &provider);
    assert!(!host.activate(json!({})).contains("toolfold login"));
    assert_eq!(token_used(&mut host, &provider), 1);

    log_in(&rig, &provider);
    assert_eq!(token_used(&mut host, &provider), 2);

    assert_eq!(rig.run(&["logout", "wiki"]).stdout, "Logged out of wiki.\n");
    assert_mentions(&refusal(&mut host), &["toolfold login wiki"]);
    assert_eq!(files_with_secrets(&rig), [""; 0]);
    assert_eq!(rig.run(&["logout", "wiki"]).stdout, "There is no login for wiki.\n");
}

#[test]
fn a_login_over_ssh_is_finished_by_pasting_the_address() {
    let (mut rig, provider) = protected();
    rig.env.push(("SSH_CONNECTION", "remote".to_owned()));
    let mut login = Login::begin(&rig);
    let answer = provider.approve(&login.url);
    login.paste("a slip of the hand");
    login.paste(&format!("  {answer}\r"));
    let ran = login.end();
    assert_mentions(&ran.stderr, &["Try again"]);
    assert_mentions(&ran.stdout, &["Logged in to wiki.", "3 tools"]);
    assert_eq!(token_used(&mut rig.host(), &provider), 1);
}

#[test]
fn logins_at_the_same_time_keep_their_own_ports_and_verifiers() {
    let (rig, provider) = protected();
    let logins = [(); 3].map(|()| Login::begin(&rig));
    let answers = logins.each_ref().map(|login| provider.approve(&login.url));
    let mut misdirected = answers[0].clone();
    misdirected.set_port(answers[1].port()).unwrap();
    assert_eq!(visit(&misdirected), 400);
    for (login, answer) in logins.into_iter().zip(answers) {
        assert_eq!((visit(&answer), login.end().code), (200, Some(0)));
    }
    assert_eq!(token_used(&mut rig.host(), &provider), 3);
}

#[test]
fn a_provider_without_registration_works_with_a_configured_client() {
    let (mut rig, provider) = protected();
    provider.state().metadata = json!({"registration_endpoint": null});
    assert_mentions(&Login::begin(&rig).end().stderr, &["cannot log in to wiki", "\"clientId\""]);

    let oauth = json!({"clientId": "ours", "clientSecret": "hush", "scopes": ["write"]});
    rig.entry("wiki", json!({"url": provider.url(), "oauth": oauth}));
    let asked = query(&log_in(&rig, &provider));
    assert_eq!((&*asked["client_id"], &*asked["scope"]), ("ours", "write"));
    provider.revoke_access();
    assert_eq!(token_used(&mut rig.host(), &provider), 2);
    let basic = format!("Basic {}", BASE64_STANDARD.encode("ours:hush"));
    let requests = provider.state().token_requests.clone();
    assert_eq!(Vec::from_iter(requests.iter().map(|it| &it["authorization"])), [&basic; 2]);
}

#[test]
fn a_metadata_document_is_the_client_id_where_the_provider_takes_one() {
    let document = "https://example.com/client.json";
    let (rig, provider) = protected_with(json!({"clientId": document}));
    assert_eq!(query(&log_in(&rig, &provider))["client_id"], "dynamic");
    provider.state().metadata = json!({"client_id_metadata_document_supported": true});
    assert_eq!(query(&log_in(&rig, &provider))["client_id"], document);
}

#[test]
fn the_next_login_adds_the_scopes_that_a_call_was_refused_for() {
    let (rig, provider) = protected();
    assert_eq!(query(&log_in(&rig, &provider))["scope"], "read");
    let mut host = rig.host();
    let refused = host.call("wiki__publish", json!({})).failure();
    assert_mentions(&refused, &["lacks a permission", "run `toolfold login wiki`"]);
    assert_eq!(provider.refreshes(), 0);
    for _ in 0..2 {
        assert_eq!(words(&query(&log_in(&rig, &provider))["scope"]), words("read write"));
        host.call("wiki__publish", json!({})).success();
    }
}

#[test]
fn configured_scopes_replace_those_that_the_server_has_proposed_before() {
    let (rig, provider) = protected_with(json!({"scopes": ["api://wiki/read"]}));
    refusal(&mut rig.host());
    assert_eq!(query(&log_in(&rig, &provider))["scope"], "api://wiki/read");
}

#[test]
fn an_unknown_key_is_reported_and_stops_nothing() {
    let oauth = json!({"enabled": true, "audiences": ["wiki"], "grantType": "x", "issuer": null});
    let (rig, provider) = protected_with(oauth);
    log_in(&rig, &provider);
    let ran = rig.run(&["sync"]);
    assert_eq!((ran.code, ran.stderr.matches("has no effect").count()), (Some(0), 2), "{ran:?}");
    assert_mentions(
        &ran.stderr,
        &["wiki: `oauth.audiences`", "`oauth.grantType`", "issuer, grant"],
    );
}

#[test]
fn a_declined_login_says_why_unless_the_answer_is_from_another_issuer() {
    let (rig, provider) = protected();
    for (issuer, is_shown) in [(&*provider.origin, true), ("https://example.com", false)] {
        let mut login = Login::begin(&rig);
        let state = &query(&login.url)["state"];
        login.paste(&format!("/callback?error=access_denied&state={state}&iss={issuer}"));
        let ran = login.end();
        assert_eq!((ran.code, ran.stderr.contains("access_denied")), (Some(1), is_shown));
    }
}

#[test]
fn an_unsafe_provider_is_refused_before_the_user_is_sent_there() {
    let (rig, provider) = protected();
    for (metadata, reason) in [
        (json!({"authorization_endpoint": "file:///login"}), "not HTTPS"),
        (json!({"code_challenge_methods_supported": null}), "PKCE"),
        (json!({"issuer": "https://example.com"}), "issuer mismatch"),
    ] {
        provider.state().metadata = metadata;
        let login = Login::begin(&rig);
        assert_eq!(login.url, "");
        assert_mentions(&login.end().stderr, &[reason]);
    }
}

#[test]
fn a_server_that_needs_no_login_is_named_as_such() {
    let mut rig = Rig::new();
    let open = http_server(|exchange| exchange.follow(&Script::default(), &[]));
    for (entry, reason) in [
        (json!({"url": open}), "asks for no login"),
        (json!({"url": open, "headers": {"Authorization": "Bearer own"}}), "`Authorization`"),
        (json!({"command": "wiki"}), "only a server with a `url`"),
    ] {
        rig.entry("wiki", entry);
        assert_mentions(&Login::begin(&rig).end().stderr, &[reason]);
    }
}

#[test]
fn a_token_never_follows_an_entry_to_another_server() {
    let ((mut rig, provider), other) = (protected(), Provider::start());
    log_in(&rig, &provider);
    other.state().access_tokens = provider.state().access_tokens.clone();
    rig.entry("wiki", json!({"url": other.url()}));
    assert_mentions(&refusal(&mut rig.host()), &["toolfold login wiki"]);
}

#[test]
fn credentials_are_never_shown_to_another_issuer() {
    let (rig, provider) = protected_with(json!({"clientId": "ours", "clientSecret": "hush"}));
    log_in(&rig, &provider);
    provider.state().tenant = "/other";
    provider.revoke_access();
    assert_mentions(&refusal(&mut rig.host()), &["authorization server has changed"]);
    assert_mentions(&Login::begin(&rig).end().stderr, &["has changed", "toolfold logout"]);
    assert_eq!(provider.state().token_requests.len(), 1);

    rig.run(&["logout", "wiki"]);
    log_in(&rig, &provider);
}

#[test]
fn tokens_reach_no_output_and_only_one_private_file() {
    let (rig, provider) = protected();
    let login = Login::begin(&rig);
    visit(&provider.approve(&login.url));
    let mut shown = vec![format!("{:?}", login.end())];
    let mut host = rig.host();
    assert_eq!(host.call("wiki__whoami", json!({})).success(), "Bearer ***");
    shown.push(host.activate(json!({"group": "wiki"})));
    shown.push(host.call("wiki__crash", json!({})).failure());
    provider.revoke_access();
    provider.state().is_down = true;
    shown.extend([refusal(&mut host), format!("{:?}", rig.run(&["sync"]))]);
    host.close();

    assert!(!shown.concat().contains(MARKER), "{shown:#?}");
    let [file] = &files_with_secrets(&rig)[..] else { panic!("{:?}", files_with_secrets(&rig)) };
    assert!(std::path::Path::new(file).starts_with(rig.path("state/logins")));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(file).unwrap()) & 0o777, 0o600);
}

#[test]
fn a_damaged_login_is_named_and_replaced_by_the_next() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    fs::write(&files_with_secrets(&rig)[0], "{\"version\": 99}").unwrap();
    let mut host = rig.host();
    assert_mentions(&refusal(&mut host), &["newer Toolfold", "toolfold login wiki"]);
    log_in(&rig, &provider);
    assert_eq!(token_used(&mut host, &provider), 2);
}

pub(super) fn files_with_secrets(rig: &Rig) -> Vec<String> {
    let has_secret = |path: &_| String::from_utf8_lossy(&fs::read(path).unwrap()).contains(MARKER);
    let files = rig.files("").into_iter().map(|path| path.display().to_string());
    files.filter(|path: &String| has_secret(path)).collect()
}
