//! What the metrics and the audit tell a platform team about its callers.

use serde_json::{Value, json};

use super::{Gateway, TOKEN, new_token, rig_with_server};
use crate::logins::provider::Provider;
use crate::rig::{Era, Rig, assert_mentions, eventually, http_server};

/// With the token of `ada`, whose profile is `support`.
fn gateway_with_profile(rig: &mut Rig) -> (Gateway, String) {
    rig.config["profiles"] = json!({"support": {"deny": ["work"]}});
    let token = new_token(rig, &["ada", "--profile", "support"]);
    (Gateway::start(rig), token)
}

fn audited(gateway: &Gateway, lines: usize, members: &[&str]) -> Value {
    eventually(|| gateway.audit().len() == lines);
    let pick = |line: &Value| members.iter().map(|name| line[name].clone()).collect::<Value>();
    gateway.audit().iter().map(pick).collect()
}

#[test]
fn calls_and_activations_are_counted_by_profile_and_none_has_an_empty_server() {
    let (mut rig, _upstream) = rig_with_server();
    let (gateway, token) = gateway_with_profile(&mut rig);
    let ada = gateway.caller(&token, Era::Stateless);
    ada.activate(json!({"query": "echo"}));
    ada.activate(json!({"query": "zeppelin"}));
    ada.call("s__echo", json!({})).success();
    ada.call("s__work", json!({})).failure();
    gateway.caller(TOKEN, Era::Stateless).call("s__echo", json!({})).success();
    let text = gateway.get("/metrics").bearing(TOKEN).send().text();
    let expected = [
        "toolfold_calls_total{outcome=\"ok\",server=\"s\"} 1\n",
        "toolfold_calls_total{outcome=\"ok\",profile=\"support\",server=\"s\"} 1\n",
        "toolfold_calls_total{outcome=\"refused\",profile=\"support\",server=\"(none)\"} 1\n",
        "toolfold_call_seconds_bucket{server=\"s\",le=\"+Inf\"} 2\n",
        "toolfold_activations_total 0\n",
        "toolfold_activations_total{profile=\"support\"} 2\n",
        "toolfold_empty_activations_total{profile=\"support\"} 1\n",
        "toolfold_result_tokens_saved{profile=\"support\"} 0\n",
    ];
    assert_mentions(&text, &expected);
    assert!(!text.contains("=\"\"") && !text.contains("mcp_server_"), "{text}");
}

#[test]
fn a_server_that_only_wants_to_know_its_caller_is_up_and_a_removed_one_has_no_series() {
    let (mut rig, provider) = (Rig::new(), Provider::start());
    let forbidding = http_server(|exchange| exchange.respond(403, &[], ""));
    let failing = http_server(|exchange| exchange.respond(500, &[], ""));
    let exchanged = json!({"grant": "token_exchange", "clientId": "gateway", "audience": "ledger"});
    let servers = [
        ("login", json!({"url": provider.url()}), 1),
        ("header", json!({"url": forbidding, "identityHeader": "X-User"}), 1),
        ("exchange", json!({"url": provider.url(), "oauth": exchanged}), 1),
        ("stale", json!({"url": provider.url(), "headers": {"Authorization": "Bearer old"}}), 0),
        ("failing", json!({"url": failing}), 0),
    ];
    for (name, entry, _) in &servers {
        rig.entry(name, entry.clone());
    }
    let gateway = Gateway::start(&rig);
    let scrape = || gateway.get("/metrics").bearing(TOKEN).send().text();
    let text = scrape();
    for (name, _, is_up) in servers {
        assert_mentions(&text, &[&format!("toolfold_upstream_up{{server=\"{name}\"}} {is_up}\n")]);
    }
    rig.config["mcpServers"].as_object_mut().unwrap().remove("failing");
    rig.save();
    eventually(|| !scrape().contains("failing"));
}

#[test]
fn the_audit_has_what_each_activation_found_and_its_words_only_on_request() {
    for has_queries in [false, true] {
        let (mut rig, _upstream) = rig_with_server();
        if has_queries {
            rig.config["gateway"] = json!({"auditQueries": true});
        }
        let (gateway, token) = gateway_with_profile(&mut rig);
        let ada = gateway.caller(&token, Era::Stateless);
        let asked = [
            json!({"tools": ["s__echo"]}),
            json!({"query": "zeppelin"}),
            json!({"groups": ["zeppelins"]}),
            json!({}),
        ];
        for arguments in asked {
            ada.request(
                "tools/call",
                json!({"name": "activate_mcp_tools", "arguments": arguments}),
            );
        }
        let expected = json!([
            ["token:ada", "activation", "tools", ["s__echo"]],
            ["token:ada", "activation", "nothing", []],
            ["token:ada", "activation", "nothing", []],
            ["token:ada", "activation", "overview", []],
        ]);
        assert_eq!(audited(&gateway, 4, &["caller", "event", "outcome", "tools"]), expected);
        if has_queries {
            let words = json!([[null, []], ["zeppelin", []], [null, ["zeppelins"]], [null, []]]);
            assert_eq!(audited(&gateway, 4, &["query", "unknown"]), words);
        } else {
            assert!(!json!(gateway.audit()).to_string().contains("zeppelin"));
        }
    }
}

#[test]
fn a_caller_who_is_refused_the_metrics_is_named() {
    let mut rig = Rig::new();
    let (gateway, token) = gateway_with_profile(&mut rig);
    assert_eq!(gateway.get("/metrics").bearing(&token).send().status, 403);
    let named = audited(&gateway, 1, &["caller", "profile", "status"]);
    assert_eq!(named, json!([["token:ada", "support", 403]]));
}
