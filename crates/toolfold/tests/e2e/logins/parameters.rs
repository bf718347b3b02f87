//! What providers need in a request, and what they refuse there.

use serde_json::json;

use super::{
    Login, failed_login, log_in, protected, protected_with,
    provider::{Form, query},
    refresh_requests, refusal,
    replies::with,
};
use crate::rig::assert_mentions;

#[test]
fn a_refresh_asks_for_what_was_granted_by_the_name_that_it_was_asked_for() {
    let (rig, provider) = protected_with(json!({"scopes": "api://wiki/use write"}));
    assert_eq!(refresh_requests(&rig, &provider)[0]["scope"], "api://wiki/use write");
    provider.state().wording = Some(|tokens| with(tokens, json!({"scope": "use"})));
    assert_eq!(refresh_requests(&rig, &provider)[0]["scope"], "api://wiki/use");
}

#[test]
fn a_refresh_leaves_out_only_the_parameter_that_is_refused() {
    fn refreshes_with(form: &Form, name: &str) -> bool {
        form.contains_key("refresh_token") && form.contains_key(name)
    }
    let (rig, provider) = protected();
    provider.state().ignores_resource = true;
    let accepted = || {
        let last = refresh_requests(&rig, &provider).pop().unwrap();
        ["scope", "resource"].map(|name| last.contains_key(name))
    };
    provider.state().objection = Some(|it| refreshes_with(it, "scope").then_some("invalid_scope"));
    assert_eq!(accepted(), [false, true]);
    provider.state().objection =
        Some(|it| refreshes_with(it, "resource").then_some("invalid_request"));
    assert_eq!(accepted(), [true, false]);

    provider.revoke_access();
    provider.state().objection = Some(|_| Some("invalid_request"));
    assert_mentions(&refusal(&mut rig.host()), &["login is kept", "invalid_request"]);
}

#[test]
fn the_resource_can_be_left_out_of_every_request_or_be_named() {
    for (setting, expected) in [(json!(false), None), (json!("api://wiki"), Some("api://wiki"))] {
        let (rig, provider) = protected_with(json!({"resource": setting}));
        provider.state().ignores_resource = true;
        provider.state().resource = Some("api://wiki");
        let mut requests = refresh_requests(&rig, &provider);
        requests.push(query(&log_in(&rig, &provider)));
        requests.extend(provider.state().token_requests.pop());
        let sent = Vec::from_iter(requests.iter().map(|it| it.get("resource").map(String::as_str)));
        assert_eq!(sent, [expected; 3]);
    }
}

#[test]
fn a_refused_resource_names_the_key() {
    let (rig, provider) = protected();
    provider.state().objection = Some(|_| Some("invalid_target"));
    assert_mentions(&failed_login(&rig, &provider), &["invalid_target", "\"resource\": false"]);
}

#[test]
fn more_parameters_reach_the_address_but_cannot_replace_its_guards() {
    let more = json!({"audience": "a&b=${PLACE}", "max_age": 0});
    let (mut rig, provider) = protected_with(json!({"authorizationParams": more}));
    rig.env.push(("PLACE", "here".to_owned()));
    let asked = query(&log_in(&rig, &provider));
    assert_eq!((&*asked["audience"], &*asked["max_age"]), ("a&b=here", "0"));

    let oauth = json!({"authorizationParams": {"state": "fixed"}});
    rig.entry("wiki", json!({"url": provider.url(), "oauth": oauth}));
    assert_mentions(
        &Login::begin(&rig).end().stderr,
        &["authorizationParams.state", "sets itself"],
    );
}

#[test]
fn a_secret_goes_in_the_body_for_a_provider_that_refuses_the_header() {
    let (rig, provider) = protected_with(json!({"clientId": "ours", "clientSecret": "a+b c"}));
    provider.state().objection =
        Some(|form| form.contains_key("authorization").then_some("invalid_client"));
    let last = refresh_requests(&rig, &provider).pop().unwrap();
    assert_eq!((&*last["client_id"], &*last["client_secret"]), ("ours", "a+b c"));
}

// The pages of Google and Microsoft are only printed. The test plays the user who approves there.

#[test]
fn google_is_asked_for_a_refresh_token_without_any_setting() {
    let (mut rig, provider) = protected_with(json!({"clientId": "ours"}));
    let asked = |rig: &_| {
        let asked = query(&log_in(rig, &provider));
        ["access_type", "prompt"].map(|name| asked.get(name).cloned().unwrap_or_default())
    };
    assert_eq!(asked(&rig), ["", ""]);
    provider.state().metadata =
        json!({"authorization_endpoint": "https://accounts.google.com/o/oauth2/v2/auth"});
    assert_eq!(asked(&rig), ["offline", "consent"]);
    let oauth = json!({"clientId": "ours", "authorizationParams": {"prompt": "select_account"}});
    rig.entry("wiki", json!({"url": provider.url(), "oauth": oauth}));
    assert_eq!(asked(&rig), ["offline", "select_account"]);
}

#[test]
fn entra_logs_in_and_renews_with_only_a_client_and_its_scopes() {
    let (rig, provider) = protected_with(json!({"clientId": "ours", "scopes": ["api://wiki/use"]}));
    let mut state = provider.state();
    state.metadata = json!({
        "authorization_endpoint": "https://login.microsoftonline.com/t/oauth2/v2.0/authorize",
        "registration_endpoint": null,
        "code_challenge_methods_supported": null,
        "scopes_supported": ["openid", "offline_access"],
    });
    state.ignores_resource = true;
    state.objection = Some(|form| form.contains_key("resource").then_some("invalid_target"));
    state.wording = Some(|tokens| with(tokens, json!({"scope": "api://wiki/use"})));
    drop(state);
    let [refresh] = &refresh_requests(&rig, &provider)[..] else { panic!("more than one request") };
    assert_eq!(refresh["scope"], "api://wiki/use offline_access");
}
