//! Finding the provider, past proxies and firewalls, and believing only the right one.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use super::{
    Login, failed_login, log_in, protected, protected_with, provider::query, refresh_requests,
    refusal, token_used,
};
use crate::rig::{HttpExchange, assert_mentions, http_server};

#[test]
fn an_issuer_other_than_the_address_is_accepted_only_when_it_is_named() {
    for (published, answering) in [("", ""), ("", "/common"), ("/{tenantid}", "/contoso")] {
        let (mut rig, provider) = protected();
        let issuer = format!("{}{published}", provider.origin);
        provider.state().tenant = "/common";
        provider.state().metadata = json!({"issuer": issuer});
        provider.state().named_issuer = Some(format!("{}{answering}", provider.origin));
        let advice = format!(r#""oauth": {{"issuer": "{issuer}"}}"#);
        for oauth in [json!({}), json!({"issuer": "https://example.com"})] {
            rig.entry("wiki", json!({"url": provider.url(), "oauth": oauth}));
            assert_mentions(&Login::begin(&rig).end().stderr, &["`oauth.issuer`", &advice]);
        }
        rig.entry("wiki", json!({"url": provider.url(), "oauth": {"issuer": issuer}}));
        assert_eq!(refresh_requests(&rig, &provider).len(), 1);

        provider.state().named_issuer = Some("http://example.com/contoso".to_owned());
        assert_mentions(&failed_login(&rig, &provider), &["not from its authorization server"]);
    }
}

#[test]
fn another_provider_gets_no_refresh_token_by_publishing_the_named_issuer() {
    let (rig, provider) = protected_with(json!({"issuer": "https://example.com"}));
    provider.state().metadata = json!({"issuer": "https://example.com"});
    log_in(&rig, &provider);
    provider.state().tenant = "/other";
    provider.revoke_access();
    assert_mentions(&refusal(&mut rig.host()), &["authorization server has changed"]);
    assert_eq!(provider.refreshes(), 0);
}

#[test]
fn a_bare_origin_is_the_same_issuer_with_and_without_its_slash() {
    let (rig, provider) = protected();
    provider.state().tenant = "/";
    provider.state().metadata = json!({"issuer": provider.origin});
    provider.state().named_issuer = Some(provider.origin.clone());
    assert_eq!(refresh_requests(&rig, &provider).len(), 1);
}

#[test]
fn a_server_cannot_ask_for_a_token_that_is_meant_for_another() {
    let (rig, provider) = protected();
    provider.state().resource = Some("https://example.com/mcp");
    let login = Login::begin(&rig);
    assert_eq!(login.url, "");
    assert_mentions(&login.end().stderr, &["https://example.com/mcp", "`oauth.resource`"]);
}

#[test]
fn a_challenge_counts_on_a_redirect_and_under_any_scheme() {
    fn turn_away(exchange: &HttpExchange, status: u16, challenge: &str) -> bool {
        let sent = exchange.header("authorization").unwrap_or_default();
        let is_refused = exchange.path == "/mcp" && (sent.is_empty() || sent.ends_with("-1"));
        if is_refused {
            exchange.respond(status, &[("location", "/sso"), ("www-authenticate", challenge)], "");
        }
        is_refused
    }
    let doors: [fn(&HttpExchange) -> bool; 2] = [
        |it| {
            turn_away(
                it,
                302,
                r#"Door realm="a, scope=\"b\"", resource_metadata="/about", scope="read""#,
            )
        },
        |it| turn_away(it, 307, "Basic realm=a, Bearer Resource_Metadata=/about scope=read"),
    ];
    for door in doors {
        let (rig, provider) = protected();
        provider.state().front = Some(door);
        assert_mentions(&refusal(&mut rig.host()), &["run `toolfold login wiki`"]);
        assert_eq!(query(&log_in(&rig, &provider))["scope"], "read");
        assert_eq!(token_used(&mut rig.host(), &provider), 2);
    }
}

#[test]
fn every_request_to_the_servers_origin_has_its_headers_and_a_user_agent() {
    let (mut rig, provider) = protected();
    provider.state().front = Some(|exchange| {
        let is_blocked = ["x-door", "user-agent"].iter().any(|it| exchange.header(it).is_none());
        if is_blocked {
            exchange.respond(403, &[], "<html>blocked</html>");
        }
        is_blocked
    });
    rig.entry("wiki", json!({"url": provider.url(), "headers": {"X-Door": "open sesame"}}));
    assert_eq!(refresh_requests(&rig, &provider).len(), 1);
}

#[test]
fn a_provider_on_another_origin_gets_none_of_the_servers_headers() {
    let (mut rig, server) = protected();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let seeing = seen.clone();
    server.state().metadata["token_endpoint"] = json!(http_server(move |exchange| {
        seeing.lock().push(["x-door", "user-agent"].map(|it| exchange.header(it).is_some()));
        exchange.respond(400, &[], "");
    }));
    rig.entry("wiki", json!({"url": server.url(), "headers": {"X-Door": "open sesame"}}));
    assert_mentions(&failed_login(&rig, &server), &["HTTP 400"]);
    assert_eq!(*seen.lock(), [[false, true]]);
}
