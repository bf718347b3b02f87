//! Running a gateway: limits, draining, health, metrics and the audit.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::{Gateway, TOKEN, client::Response, new_token, rig_with_server};
use crate::rig::{Era, Rig, Script, assert_mentions, eventually, tool};

const METRICS_TOKEN: &str = "a-token-that-opens-only-the-metrics";

fn told_to_wait(response: &Response) -> (u16, bool) {
    let seconds = response.header("retry-after").map(|it| it.parse::<u64>().unwrap());
    (response.status, seconds.is_some_and(|it| (1..=60).contains(&it)))
}

fn metrics(gateway: &Gateway) -> String {
    gateway.get("/metrics").bearing(TOKEN).send().text()
}

#[test]
fn a_body_past_the_limit_is_refused_in_words_that_name_the_setting() {
    let (mut rig, _upstream) = rig_with_server();
    rig.config["gateway"] = json!({"maxBodyBytes": 1000});
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(TOKEN, Era::Stateless);
    let response = caller.prepare_call("s__echo", json!({"text": "x".repeat(1 << 20)})).send();
    assert_eq!(response.status, 413);
    assert_mentions(&response.reply().failure(), &["1000 bytes", "maxBodyBytes"]);
    caller.call("s__echo", json!({})).success();
}

#[test]
fn one_callers_large_bodies_are_bounded_together() {
    let (mut rig, upstream) = rig_with_server();
    rig.config["gateway"] = json!({"maxBodyBytes": 100_000});
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(TOKEN, Era::Stateless);
    let large = |tool| caller.prepare_call(tool, json!({"text": "x".repeat(90_000)}));
    let held = [(); 8].map(|()| (large("s__work").begin(), upstream.next("tools/call")));
    assert_eq!(told_to_wait(&large("s__echo").send()), (429, true));
    caller.call("s__echo", json!({})).success();
    drop(held);
    eventually(|| large("s__echo").send().status == 200);
}

#[test]
fn a_caller_at_its_limit_can_still_cancel_and_holds_up_nobody_else() {
    let (mut rig, upstream) = rig_with_server();
    rig.config["gateway"] = json!({"maxRequestsPerCaller": 1});
    let other = new_token(&rig, &["bo"]);
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(TOKEN, Era::Handshake);
    let _pending = (caller.prepare_call("s__work", json!({})).begin(), upstream.next("tools/call"));
    assert_eq!(told_to_wait(&gateway.listing(TOKEN).send()), (429, true));
    assert_eq!(gateway.listing(&other).send().status, 200);
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    assert_eq!(caller.post(&cancel).send().status, 202);
    eventually(|| gateway.listing(TOKEN).send().status == 200);
}

#[test]
fn requests_a_minute_and_callers_are_limited() {
    let mut rig = Rig::new();
    rig.config["gateway"] = json!({"requestsPerMinute": 2, "maxCallers": 2});
    let [second, third] = ["bo", "cy"].map(|name| new_token(&rig, &[name]));
    let gateway = Gateway::start(&rig);
    let answers =
        [TOKEN, TOKEN, TOKEN, &second, &third].map(|it| told_to_wait(&gateway.listing(it).send()));
    assert_eq!(answers, [(200, false), (200, false), (429, true), (200, false), (503, true)]);
}

#[test]
fn connections_past_the_limit_are_told_to_wait_while_probes_still_pass() {
    let mut rig = Rig::new();
    rig.config["gateway"] = json!({"maxConnections": 8});
    let gateway = Gateway::start(&rig);
    let held = [(); 8].map(|()| TcpStream::connect(&gateway.address).unwrap());
    assert_eq!(told_to_wait(&gateway.listing(TOKEN).send()), (503, true));
    assert_eq!(gateway.get("/healthz").send().status, 200);
    drop(held);
    eventually(|| gateway.listing(TOKEN).send().status == 200);
}

#[test]
fn a_host_that_stops_reading_is_dropped() {
    let (mut rig, upstream) = rig_with_server();
    rig.config["gateway"] = json!({"slowReaderSeconds": 0.2});
    let gateway = Gateway::start(&rig);
    let _unread = gateway.caller(TOKEN, Era::Stateless).prepare_call("s__work", json!({})).begin();
    // More than the sockets' buffers take.
    upstream
        .next("tools/call")
        .answer(format!(r#"{{"content":[],"x":"{}"}}"#, "x".repeat(16 << 20)));
    eventually(|| metrics(&gateway).contains("toolfold_connections 1\n"));
}

#[cfg(unix)]
#[test]
fn a_drain_fails_readiness_then_ends_streams_and_waits_for_calls() {
    let (mut rig, upstream) = rig_with_server();
    rig.config["gateway"] = json!({"drainDelaySeconds": 3, "drainSeconds": 60});
    let mut gateway = Gateway::start(&rig);
    let caller = gateway.caller(TOKEN, Era::Handshake);
    let mut changes = caller.listen();
    let (pending, call) =
        (caller.prepare_call("s__work", json!({})).begin(), upstream.next("tools/call"));
    gateway.terminate();
    eventually(|| gateway.get("/readyz").send().status == 503);
    assert_eq!(gateway.listing(TOKEN).send().status, 200);
    assert!(changes.next().is_none());
    assert!(TcpStream::connect(&gateway.address).is_err());
    call.say("done");
    assert_eq!(pending.response().reply().success(), "done");
    assert!(gateway.process.wait().unwrap().success());
    assert_eq!(gateway.audit()[0]["outcome"], "ok");
    eventually(|| upstream.running() == 0);
}

#[test]
fn the_audit_has_who_what_decision_and_outcome_but_no_arguments() {
    let (mut rig, _upstream) = rig_with_server();
    rig.config["profiles"] = json!({"support": {"deny": ["work"]}});
    let token = new_token(&rig, &["ada", "--profile", "support"]);
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(&token, Era::Stateless);
    caller.call("echo", json!({"password": "hunter2"})).success();
    caller.call("s__work", json!({})).failure();
    gateway.listing("wrong").send();
    eventually(|| gateway.audit().len() == 3);
    let steady = |mut line: Value| {
        humantime::parse_rfc3339(line["time"].as_str().unwrap()).unwrap();
        line.as_object_mut()
            .unwrap()
            .retain(|key, _| !["time", "micros", "peer"].contains(&&**key));
        line
    };
    let call = |decision, tool, risk: Value, outcome| {
        json!({
            "version": 1, "caller": "token:ada", "profile": "support", "decision": decision,
            "event": "call", "tool": tool, "risk": risk, "outcome": outcome,
        })
    };
    let expected = [
        call("allow", "s__echo", json!("write"), "ok"),
        call("deny", "s__work", Value::Null, "refused"),
        json!({"version": 1, "caller": null, "profile": null, "decision": "deny", "event": "request", "status": 401}),
    ];
    assert_eq!(gateway.audit().into_iter().map(steady).collect::<Vec<_>>(), expected);
}

#[test]
fn metrics_count_calls_and_show_each_servers_health() {
    let mut rig = Rig::new();
    let tools = (0..200).map(|number| tool(&format!("tool_{number}")));
    rig.server("s", Script::with_tools(tools.chain([tool("echo")])));
    rig.entry("broken", json!({"command": "no-such-program"}));
    rig.config["gateway"] = json!({"metricsToken": METRICS_TOKEN});
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(TOKEN, Era::Stateless);
    caller.activate(json!({"query": "echo"}));
    caller.call("s__echo", json!({})).success();
    assert_eq!(
        [gateway.get("/metrics"), gateway.listing(METRICS_TOKEN)].map(|it| it.send().status),
        [401; 2]
    );
    let text = gateway.get("/metrics").bearing(METRICS_TOKEN).send().text();
    let expected = [
        "toolfold_calls_total{outcome=\"ok\",server=\"s\"} 1\n",
        "toolfold_call_seconds_count{server=\"s\"} 1\n",
        "toolfold_activations_total 1\n",
        "toolfold_upstream_up{server=\"s\"} 1\n",
        "toolfold_upstream_up{server=\"broken\"} 0\n",
        "toolfold_refusals_total{status=\"401\"} 2\n",
        "toolfold_store_up 1\n",
    ];
    assert_mentions(&text, &expected);
    let saved = text.lines().find_map(|it| it.strip_prefix("toolfold_prompt_tokens_saved "));
    assert!((3000..5000).contains(&saved.unwrap().parse::<usize>().unwrap()), "{text}");
}

#[test]
fn a_setting_that_would_weaken_the_gateway_unnoticed_is_an_error() {
    let url = "https://mcp.example.com/mcp";
    let with_oidc = |oidc: Value| json!({"url": url, "oidc": oidc});
    let cases = [
        ("gateway", json!({"allowedOrigin": []}), "did you mean `allowedOrigins`"),
        ("gateway", json!({"allowedHosts": ["*"]}), "a name alone"),
        ("gateway", json!({"secret": "short"}), "at least 32"),
        ("gateway", json!({"secret": "${UNSET}"}), "UNSET is not set"),
        ("gateway", json!({"oidc": {"issuer": url}}), "needs `gateway.url`"),
        ("gateway", with_oidc(json!({"issuer": "http://id.example.com"})), "https://"),
        ("gateway", with_oidc(json!({"issuer": url, "profileClaim": "groups"})), "needs both"),
        ("gateway", with_oidc(json!({"issuer": url, "defaultProfile": "no"})), "not in this file"),
        ("store", json!("postgres://localhost"), "redis://"),
    ];
    for (key, value, message) in cases {
        let mut rig = Rig::new();
        rig.config[key] = value;
        rig.save();
        assert_mentions(&rig.run(&["token", "list"]).stderr, &[message]);
    }
}
