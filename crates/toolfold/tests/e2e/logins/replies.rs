//! Token replies as providers write them.

use serde_json::{Value, json};

use super::{
    failed_login, log_in, protected,
    provider::{MARKER, Wording},
    refresh_requests, refusal, token_used,
};
use crate::rig::{assert_mentions, eventually};

#[test]
fn any_reply_with_an_access_token_logs_in_and_renews() {
    let wordings: [Wording; 6] = [
        |tokens| with(tokens, json!({"token_type": null, "scope": null})),
        |tokens| with(tokens, json!({"token_type": "user", "scope": ["read"], "expires_in": -1})),
        |tokens| with(tokens, json!({"expires_in": 3599.5, "error": null, "id_token": 7})),
        |tokens| format!("\u{feff}{}\r\n", with(tokens, json!({"expires_in": "never"}))),
        |tokens| json!({"ok": true, "authed_user": tokens}).to_string(),
        |tokens| {
            let pair = |name: &str| format!("{name}={}", tokens[name].as_str().unwrap());
            format!("{}&scope=&{}\n", pair("access_token"), pair("refresh_token"))
        },
    ];
    for wording in wordings {
        let (rig, provider) = protected();
        provider.state().wording = Some(wording);
        assert_eq!(refresh_requests(&rig, &provider).len(), 1);
    }
}

#[test]
fn a_lifetime_that_is_text_still_counts() {
    let (rig, provider) = protected();
    provider.state().wording = Some(|tokens| with(tokens, json!({"expires_in": "1"})));
    log_in(&rig, &provider);
    let mut host = rig.host();
    let first = token_used(&mut host, &provider);
    eventually(|| token_used(&mut host, &provider) > first);
}

#[test]
fn a_refresh_token_that_is_not_repeated_is_kept() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    let lasting = provider.state().refresh_tokens.clone();
    provider.state().wording = Some(|tokens| with(tokens, json!({"refresh_token": ""})));
    for expected in [2, 3] {
        provider.revoke_access();
        provider.state().refresh_tokens = lasting.clone();
        assert_eq!(token_used(&mut rig.host(), &provider), expected);
    }
}

#[test]
fn an_error_under_a_status_of_success_is_shown_without_any_token() {
    let wordings: [(Wording, &str); 4] = [
        (|_| json!({"ok": false, "error": "bad_redirect_uri"}).to_string(), "bad_redirect_uri"),
        (|_| "error=bad_code&error_description=Too+old".to_owned(), "bad_code: Too old"),
        (|_| json!({"error": {"code": 7, "message": "Suspended"}}).to_string(), "Suspended"),
        (|tokens| with(tokens, json!({"access_token": ""})), "no access token"),
    ];
    let (rig, provider) = protected();
    for (wording, reason) in wordings {
        provider.state().wording = Some(wording);
        let said = failed_login(&rig, &provider);
        assert_mentions(&said, &[reason]);
        assert!(!said.contains(MARKER), "{said}");
    }
}

#[test]
fn a_refresh_token_that_is_rejected_in_a_providers_own_words_has_expired() {
    let (rig, provider) = protected();
    log_in(&rig, &provider);
    provider.revoke_access();
    provider.state().wording = Some(|_| json!({"error": "bad_refresh_token"}).to_string());
    assert_mentions(&refusal(&mut rig.host()), &["has expired", "toolfold login wiki"]);
}

/// `tokens` with these changes, in which null removes a member.
pub(super) fn with(mut tokens: Value, changes: Value) -> String {
    let members = tokens.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|name, value| !value.is_null() || name == "error");
    tokens.to_string()
}
