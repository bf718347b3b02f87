//! Logins to a REST service, which publishes nothing about itself but its document.

use serde_json::{Value, json};

use super::{
    log_in,
    provider::{MARKER, Provider, query},
    refusal,
    service_accounts::settings,
};
use crate::{
    rest::{Service, pets},
    rig::{Rig, assert_mentions},
};

/// A service that takes the provider's tokens and repeats them, as `wiki` with this `oauth`.
fn protected(oauth: impl FnOnce(&Provider) -> Value) -> (Rig, Service, Provider) {
    let (mut rig, provider) = (Rig::new(), Provider::start());
    provider.state().ignores_resource = true;
    let issuer = provider.clone();
    let service = Service::answering(move |it| {
        let token = it.header("authorization").unwrap_or_default().trim_start_matches("Bearer ");
        match it.path.as_str() {
            path if path.contains(".well-known") => it.respond(404, &[], ""),
            _ if !issuer.state().access_tokens.contains_key(token) => it.respond(401, &[], ""),
            "/private.json" => it.respond(200, &[], &pets().to_string()),
            _ => it.respond(200, &[], &format!("Hello, {token}")),
        }
    });
    service.document.lock()["paths"]["/me"] = json!({"post": {"operationId": "whoami"}});
    let mut oauth = oauth(&provider);
    oauth["scopes"] = json!("read");
    rig.entry("wiki", json!({"openapi": service.document_url(), "oauth": oauth}));
    (rig, service, provider)
}

fn describe_login(service: &Service, scheme: Value) {
    service.document.lock()["components"]["securitySchemes"]["login"] = scheme;
}

fn hide_metadata(provider: &Provider) {
    provider.state().front = Some(|it| {
        let is_hidden = it.path.contains(".well-known");
        is_hidden.then(|| it.respond(404, &[], "")).is_some()
    });
}

#[test]
fn a_login_at_the_issuer_is_used_renewed_and_ended_and_a_refused_write_runs_once() {
    let (rig, service, provider) = protected(|it| json!({"issuer": it.origin}));
    let mut host = rig.sync().host();
    assert_mentions(&refusal(&mut host), &["401", "toolfold login wiki"]);
    log_in(&rig, &provider);
    assert_eq!(host.call("wiki__whoami", json!({})).success(), "Hello, ***");

    provider.revoke_access();
    service.take_requests();
    host.call("wiki__whoami", json!({})).success();
    let sent = service.take_requests().into_iter().map(|it| it["headers"]["authorization"].clone());
    assert_eq!(Vec::from_iter(sent), [1, 2].map(|it| format!("Bearer {MARKER}-access-{it}")));
    rig.run(&["logout", "wiki"]);
    refusal(&mut host);
}

#[test]
fn a_documents_endpoints_on_another_origin_are_used_once_the_entry_names_that() {
    let (mut rig, service, provider) = protected(|_| json!({"clientId": "app"}));
    hide_metadata(&provider);
    assert_mentions(&rig.run(&["login", "wiki"]).stderr, &["no provider", "oauth.issuer"]);

    let [page, token] = ["authorize", "token"].map(|it| format!("{}/{it}", provider.origin));
    let flow = json!({"authorizationUrl": page, "tokenUrl": token, "scopes": {}});
    describe_login(&service, json!({"type": "oauth2", "flows": {"authorizationCode": flow}}));
    assert_mentions(&rig.run(&["login", "wiki"]).stderr, &[&provider.origin, "oauth.issuer"]);

    rig.config["mcpServers"]["wiki"]["oauth"]["issuer"] = json!(provider.origin);
    rig.save();
    assert_eq!(query(&log_in(&rig, &provider))["client_id"], "app");
    provider.revoke_access();
    rig.host().call("wiki__whoami", json!({})).success();
}

#[test]
fn a_file_names_its_provider_freely_and_needs_a_base_url_for_a_login() {
    let (mut rig, service, provider) = protected(|_| settings());
    let url = format!("{}/.well-known/oauth-authorization-server", provider.origin);
    describe_login(&service, json!({"type": "openIdConnect", "openIdConnectUrl": url}));
    assert_mentions(&refusal(&mut rig.host()), &[&provider.origin, "oauth.issuer"]);
    assert_eq!(provider.state().token_requests.len(), 0);

    std::fs::write(rig.path("wiki.json"), service.document.lock().to_string()).unwrap();
    rig.config["mcpServers"]["wiki"]["openapi"] = json!("wiki.json");
    rig.save();
    assert_mentions(&rig.run(&["login", "wiki"]).stderr, &["`baseUrl`"]);
    rig.config["mcpServers"]["wiki"]["baseUrl"] = json!(service.origin);
    rig.save();
    rig.host().call("wiki__whoami", json!({})).success();
}

#[test]
fn a_document_behind_the_login_is_fetched_with_it() {
    let (mut rig, service, provider) = protected(|it| json!({"issuer": it.origin}));
    rig.config["mcpServers"]["wiki"]["openapi"] = json!(format!("{}/private.json", service.origin));
    rig.save();
    assert_mentions(&rig.run(&["sync"]).stderr, &["toolfold login wiki"]);
    log_in(&rig, &provider);
    provider.revoke_access();
    assert_mentions(&rig.run(&["sync"]).stdout, &["5 tools"]);
}
