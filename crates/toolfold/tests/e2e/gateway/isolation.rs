//! Nothing of one caller's reaches another, or an upstream, unless the config says so.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Caller, Gateway, TOKEN, new_token, rig_with_server};
use crate::{
    logins::logged_in,
    rig::{Era, Host, Rig, Script, assert_mentions, eventually, http_server, tool},
};

/// A gateway and two of its callers, both of which can be asked questions.
pub(super) fn two_callers(rig: &Rig, era: Era) -> (Gateway, Caller, Caller) {
    let tokens = ["ada", "bo"].map(|name| new_token(rig, &[name]));
    let gateway = Gateway::start(rig);
    let [ada, bo] =
        tokens.map(|it| Caller::open(&gateway.address, &it, era, json!({"elicitation": {}})));
    (gateway, ada, bo)
}

#[test]
fn each_caller_has_a_process_of_its_own_unless_the_server_is_shared() {
    for (is_shared, processes) in [(false, 2), (true, 1)] {
        let mut rig = Rig::new();
        let upstream = rig.server_with("s", Script::default(), json!({"shared": is_shared}));
        rig.sync();
        let (gateway, ada, bo) = two_callers(&rig, Era::Handshake);
        for caller in [&ada, &bo, &gateway.caller(&ada.token, Era::Stateless)] {
            caller.call("s__echo", json!({})).success();
        }
        assert_eq!(upstream.starts() - 1, processes);
        assert!(!upstream.surroundings().1.concat().contains(TOKEN));
    }
}

#[test]
fn processes_are_capped_and_an_idle_callers_are_stopped() {
    let (mut rig, upstream) = rig_with_server();
    rig.config["gateway"] = json!({"maxProcesses": 1, "callerIdleSeconds": 0.1});
    let (_gateway, ada, bo) = two_callers(&rig, Era::Stateless);
    let (pending, call) =
        (ada.prepare_call("s__work", json!({})).begin(), upstream.next("tools/call"));
    assert_mentions(&bo.call("s__echo", json!({})).failure(), &["not run", "maxProcesses"]);
    call.say("done");
    pending.response().reply().success();
    eventually(|| upstream.running() == 0);
    bo.call("s__echo", json!({})).success();
}

#[test]
fn another_callers_session_does_not_exist() {
    let (_gateway, ada, mut bo) = two_callers(&Rig::new(), Era::Handshake);
    bo.session = ada.session.clone();
    for request in [bo.prepare("ping", json!({})), bo.http("GET"), bo.http("DELETE")] {
        assert_eq!(request.send().status, 404);
    }
    assert_eq!(ada.request("ping", json!({})).result(), json!({}));
}

#[test]
fn a_task_is_its_callers_on_every_replica_and_nobody_elses() {
    let mut rig = Rig::new();
    let task = json!({"taskId": "7", "status": "working"});
    let script = Script::default()
        .declaring("tasks", json!({"requests": {"tools": {"call": {}}}}))
        .answering("tools/call", json!({"task": task}))
        .answering("tasks/get", task);
    let upstream = rig.server_with("s", script, json!({"shared": true}));
    let (_gateway, ada, bo) = two_callers(&rig, Era::Handshake);
    let created = ada.request("tools/call", json!({"name": "s__work", "task": {}})).result();
    let id = &created["task"]["taskId"];
    for guess in [id, &json!("7"), &json!("s~7")] {
        assert_eq!(
            bo.request("tasks/get", json!({"taskId": guess})).failure(),
            "There is no such task."
        );
    }
    assert_eq!(bo.request("tasks/list", json!({})).result(), json!({"tasks": []}));
    let replica = Gateway::start(&rig);
    assert_eq!(
        ada.at(&replica.address).request("tasks/get", json!({"taskId": id})).result(),
        created["task"]
    );
    assert_eq!(upstream.seen("tasks/get"), [json!({"taskId": "7"})]);
}

#[test]
fn a_request_state_is_its_callers_on_every_replica_and_nobody_elses() {
    let mut rig = Rig::new();
    let asking = json!({"resultType": "input_required", "requestState": "step 2"});
    let upstream =
        rig.server("s", Script::default().in_era(Era::Stateless).answering("tools/call", asking));
    let (_gateway, ada, bo) = two_callers(&rig, Era::Stateless);
    let state = ada.call("s__work", json!({})).result()["requestState"].take();
    let again = |caller: &Caller, key: &str, state: &Value| {
        caller.request("tools/call", json!({"name": "s__work", key: state})).error_code()
    };
    assert_eq!(again(&bo, "requestState", &state), Some(-32602));
    assert_eq!(again(&bo, "requestState", &json!("step 2")), Some(-32602));
    assert_eq!(again(&bo, "RequestState", &json!("step 2")), Some(-32602));
    assert_eq!(again(&ada.at(&Gateway::start(&rig).address), "requestState", &state), None);
    let states = upstream.seen("tools/call").into_iter().map(|mut it| it["requestState"].take());
    assert_eq!(states.collect::<Vec<_>>(), [Value::Null, json!("step 2")]);
}

#[test]
fn a_parked_call_is_taken_up_only_by_its_caller() {
    let (rig, upstream) = rig_with_server();
    let (_gateway, ada, bo) = two_callers(&rig, Era::Stateless);
    let (pending, call) =
        (ada.prepare_call("s__work", json!({})).begin(), upstream.next("tools/call"));
    call.ask("q", "elicitation/create", json!({"message": "Sure?"}));
    let mut params = Host::wrapped("s__work", json!({}));
    params["requestState"] = pending.response().reply().result()["requestState"].take();
    params["inputResponses"] = json!({"question-1": {"action": "accept"}});
    assert_eq!(bo.request("tools/call", params.clone()).error_code(), Some(-32602));
    let pending = ada.prepare("tools/call", params).begin();
    upstream.next("");
    call.say("done");
    assert_eq!(pending.response().reply().success(), "done");
}

#[test]
fn an_upstream_gets_the_callers_name_and_trace_but_none_of_its_headers() {
    let (mut rig, seen) = (Rig::new(), Arc::new(Mutex::new(None)));
    let last = seen.clone();
    let url = http_server(move |exchange| {
        if exchange.json["method"] == "tools/call" {
            *last.lock() =
                Some((exchange.headers.clone(), exchange.json["params"]["_meta"].clone()));
        }
        exchange.follow(&Script::default().in_era(Era::Stateless), &[]);
    });
    rig.entry("s", json!({"url": url, "identityHeader": "X-User"}));
    let (_gateway, ada, _) = two_callers(&rig, Era::Handshake);
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let call = ada.prepare_call("s__echo", json!({})).with("traceparent", trace);
    call.with("x-user", "token:bo").with("cookie", "a=b").send().reply().success();
    let (headers, meta) = seen.lock().take().unwrap();
    assert_eq!([&*headers["x-user"], meta["traceparent"].as_str().unwrap()], ["token:ada", trace]);
    assert!(
        ["authorization", "cookie", "mcp-session-id"].iter().all(|it| !headers.contains_key(*it))
    );
}

#[test]
fn what_a_server_lists_for_one_caller_is_shown_to_no_other() {
    let mut rig = Rig::new();
    let url = http_server(|exchange| {
        let is_ada = exchange.header("x-user") == Some("token:ada");
        let tools = [tool("echo")].into_iter().chain(is_ada.then(|| tool("read_diary")));
        exchange.follow(&Script::with_tools(tools).in_era(Era::Stateless), &[]);
    });
    rig.entry("s", json!({"url": url, "identityHeader": "X-User"}));
    let (_gateway, ada, bo) = two_callers(&rig, Era::Stateless);
    let before = ada.tools();
    let sees_diary = |caller: &Caller| {
        caller.call("s__echo", json!({})).success();
        caller.activate(json!({"group": "s"})).contains("diary")
    };
    assert_eq!([sees_diary(&ada), sees_diary(&bo)], [true, false]);
    assert_eq!([ada.tools(), bo.tools()], [&*before; 2]);
    assert!(
        rig.files("cache/catalogs")
            .iter()
            .all(|it| !std::fs::read_to_string(it).unwrap().contains("diary"))
    );
}

#[test]
fn a_linked_resource_is_read_on_any_replica_and_never_for_a_shared_cache() {
    let mut rig = Rig::new();
    for name in ["a", "b"] {
        let link = json!({"content": [{"type": "resource_link", "uri": "x://1", "name": "one"}]});
        let read = json!({"contents": [{"uri": "x://1", "text": name}], "cacheScope": "public", "ttlMs": 9});
        let script = Script::default().in_era(Era::Stateless).declaring("resources", json!({}));
        rig.server(name, script.answering("tools/call", link).answering("resources/read", read));
    }
    let (first, second) = (Gateway::start(&rig), Gateway::start(&rig));
    let uri = first.caller(TOKEN, Era::Stateless).call("b__work", json!({})).result()["content"][0]
        ["uri"]
        .take();
    let read = second
        .caller(TOKEN, Era::Stateless)
        .request("resources/read", json!({"uri": uri}))
        .result();
    assert_eq!(
        [&read["contents"], &read["cacheScope"]],
        [&json!([{"uri": uri, "text": "b"}]), &json!("private")]
    );
}

#[test]
fn the_operators_login_and_what_it_lists_are_lent_only_where_the_config_says() {
    for is_lent in [false, true] {
        let mut rig = logged_in(&json!("files"));
        rig.config["mcpServers"]["wiki"]["shareLogin"] = json!(is_lent);
        let (gateway, ada, _) = two_callers(&rig, Era::Stateless);
        gateway.caller(TOKEN, Era::Stateless).call("wiki__whoami", json!({})).success();
        assert_eq!(ada.call("wiki__whoami", json!({})).failed(), !is_lent);
        assert_eq!(ada.activate(json!({"group": "wiki"})).contains("whoami"), is_lent);
    }
}
