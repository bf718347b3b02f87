//! What the metrics and the audit tell a platform team about its callers.

use serde_json::{Value, json};

use super::{Gateway, TOKEN, new_token, rig_with_server};
use crate::rig::{Era, Rig, assert_mentions, eventually};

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
        "toolfold_calls_total{server=\"s\",outcome=\"ok\"} 1\n",
        "toolfold_calls_total{server=\"s\",outcome=\"ok\",profile=\"support\"} 1\n",
        "toolfold_calls_total{server=\"(none)\",outcome=\"refused\",profile=\"support\"} 1\n",
        "toolfold_call_seconds_bucket{le=\"+Inf\",server=\"s\"} 2\n",
        "toolfold_activations_total 0\n",
        "toolfold_activations_total{profile=\"support\"} 2\n",
        "toolfold_empty_activations_total{profile=\"support\"} 1\n",
        "toolfold_result_tokens_saved{profile=\"support\"} 0\n",
    ];
    assert_mentions(&text, &expected);
    assert!(!text.contains("=\"\"") && text.ends_with("# EOF\n"), "{text}");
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
