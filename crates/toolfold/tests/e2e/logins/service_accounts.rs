//! The grant `client_credentials`, which needs no person.

use std::fs;

use serde_json::{Value, json};

use super::{log_in, protected, protected_with, provider::MARKER, refusal, token_used};
use crate::rig::assert_mentions;

pub(super) fn settings() -> Value {
    let secret = format!("{MARKER}-of-the-robot");
    json!({"grant": "client_credentials", "clientId": "robot", "clientSecret": secret})
}

#[test]
fn a_service_account_gets_shares_and_replaces_its_token_without_a_login() {
    let (rig, provider) = protected_with(settings());
    provider.state().metadata = json!({"authorization_endpoint": null});
    let mut hosts = [rig.host(), rig.host()];
    for expected in [1, 2] {
        hosts.iter_mut().for_each(|host| assert_eq!(token_used(host, &provider), expected));
        provider.revoke_access();
    }
    let requests = provider.state().token_requests.clone();
    let asked = Vec::from_iter(requests.iter().map(|it| (&*it["grant_type"], &*it["scope"])));
    assert_eq!(asked, [("client_credentials", "read"); 2]);
    let stored = rig.files("state/logins").into_iter().map(|it| fs::read_to_string(it).unwrap());
    let stored = String::from_iter(stored);
    assert_eq!(
        ["access-2", "refresh-2", "the-robot"].map(|it| stored.contains(it)),
        [true, false, false]
    );
}

#[test]
fn logging_in_as_a_service_account_prints_no_address_and_lists_the_server() {
    let (rig, _provider) = protected_with(settings());
    let ran = rig.run(&["login", "wiki"]);
    assert!(ran.stdout.starts_with("Logged in to wiki."), "{ran:?}");
    assert_mentions(&ran.stdout, &["3 tools"]);
}

#[test]
fn a_service_account_uses_no_token_that_was_issued_on_other_terms() {
    let (mut rig, provider) = protected();
    log_in(&rig, &provider);
    let mut oauth = settings();
    for (key, value, expected) in
        [("scopes", "read", 2), ("scopes", "write", 3), ("clientId", "b", 4)]
    {
        oauth[key] = json!(value);
        rig.entry("wiki", json!({"url": provider.url(), "oauth": oauth}));
        assert_eq!(token_used(&mut rig.host(), &provider), expected);
    }
}

#[test]
fn a_service_accounts_secret_goes_only_to_the_provider_that_first_took_it() {
    let (rig, provider) = protected_with(settings());
    token_used(&mut rig.host(), &provider);
    provider.state().tenant = "/other";
    provider.revoke_access();
    assert_mentions(&refusal(&mut rig.host()), &["authorization server has changed"]);
    assert_eq!(provider.state().token_requests.len(), 1);
}

#[test]
fn a_service_account_that_gets_no_token_says_why_without_its_secret() {
    let (mut rig, provider) = protected_with(settings());
    provider.state().objection = Some(|_| Some("invalid_client"));
    let mut host = rig.host();
    let said = refusal(&mut host);
    assert_mentions(&said, &["invalid_client", "check its `oauth`"]);
    assert!(!said.contains(MARKER), "{said}");
    provider.state().objection = None;
    assert_eq!(token_used(&mut host, &provider), 1);

    rig.entry("wiki", json!({"url": provider.url(), "oauth": {"grant": "client_credentials"}}));
    assert_mentions(&refusal(&mut rig.host()), &["needs a `clientId` and a `clientSecret`"]);
}
