//! A refusal gives the provider's reason, and the one thing that helps.

use serde_json::json;

use super::{log_in, protected_with, refusal};
use crate::rig::{HttpExchange, Rig, assert_mentions, http_server};

/// What a call says when `front` answers its renewal.
fn failed_renewal(front: fn(&HttpExchange) -> bool) -> String {
    let (rig, provider) = protected_with(json!({"clientId": "ours", "clientSecret": "the secret"}));
    log_in(&rig, &provider);
    provider.revoke_access();
    provider.state().front = Some(front);
    refusal(&mut rig.host())
}

fn answer(exchange: &HttpExchange, status: u16, body: &str) -> bool {
    (exchange.path == "/token").then(|| exchange.respond(status, &[], body)).is_some()
}

#[test]
fn a_rejected_login_keeps_the_providers_reason() {
    let said = failed_renewal(|it| {
        answer(it, 400, r#"{"error": "invalid_grant", "error_description": "blocked by policy"}"#)
    });
    assert_mentions(&said, &["blocked by policy", "toolfold login wiki"]);
}

#[test]
fn an_outage_asks_for_no_login() {
    for said in [failed_renewal(|it| answer(it, 500, "")), failed_renewal(|it| answer(it, 429, ""))]
    {
        assert!(said.contains("try again") && !said.contains("toolfold login"), "{said}");
    }
}

#[test]
fn a_refused_client_points_to_its_secret() {
    let said = failed_renewal(|it| answer(it, 401, r#"{"error": "invalid_client"}"#));
    assert!(said.contains("`clientSecret`") && !said.contains("try again"), "{said}");
}

#[test]
fn a_renewal_whose_answer_is_lost_promises_nothing() {
    for said in [failed_renewal(|it| it.path == "/token"), failed_renewal(|it| answer(it, 504, ""))]
    {
        assert!(said.contains("unknown whether its login") && !said.contains("is kept"), "{said}");
    }
}

#[test]
fn a_wrong_password_asks_for_no_login() {
    let origin =
        http_server(|it| it.respond(401, &[("www-authenticate", "Basic realm=\"x\"")], ""));
    let mut rig = Rig::new();
    rig.entry("wiki", json!({"url": origin.replace("//", "//ada:mistyped@")}));
    let said = rig.run(&["call", "wiki__whoami"]).stderr;
    assert!(said.contains("password") && !said.contains("toolfold login"), "{said}");
}
