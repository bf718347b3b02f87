//! Streamable HTTP in both eras, on one endpoint.

use serde_json::{Value, json};

use super::{Caller, Gateway, Request, TOKEN, rig_with_server};
use crate::rig::{Era, Rig, Script, assert_mentions, tool};

const MISMATCH: (u16, Option<i64>) = (400, Some(-32020));

#[test]
fn a_host_of_either_era_activates_and_calls() {
    let (rig, _upstream) = rig_with_server();
    let gateway = Gateway::start(&rig);
    for era in Era::BOTH {
        let caller = gateway.caller(TOKEN, era);
        let before = caller.tools();
        assert_mentions(&caller.activate(json!({"query": "echo"})), &["s__echo"]);
        assert_mentions(&caller.call("s__echo", json!({"a": 1})).success(), &[r#"{"a":1}"#]);
        assert_eq!(caller.tools(), before);
    }
}

#[test]
fn progress_turns_a_reply_into_a_stream_that_ends_with_the_result() {
    let (rig, upstream) = rig_with_server();
    let gateway = Gateway::start(&rig);
    for era in Era::BOTH {
        let params = json!({"name": "s__work", "_meta": {"progressToken": "mine"}});
        let pending = gateway.caller(TOKEN, era).prepare("tools/call", params).begin();
        let call = upstream.next("tools/call");
        let token = &call.params()["_meta"]["progressToken"];
        call.notify("notifications/progress", json!({"progressToken": token, "progress": 1}));
        let mut stream = pending.response();
        assert_eq!(stream.header("content-type"), Some("text/event-stream"));
        assert_eq!(
            stream.next().unwrap().json["params"],
            json!({"progressToken": "mine", "progress": 1})
        );
        call.say("done");
        assert_eq!(stream.next().unwrap().success(), "done");
        assert!(stream.next().is_none());
    }
}

#[test]
fn stateless_requests_with_one_id_are_kept_apart_and_closing_cancels_only_its_own() {
    let (rig, upstream) = rig_with_server();
    let gateway = Gateway::start(&rig);
    let work = gateway.caller(TOKEN, Era::Stateless).prepare_call("s__work", json!({}));
    let (first, first_call) = (work.begin(), upstream.next("tools/call"));
    let (second, second_call) = (work.begin(), upstream.next("tools/call"));
    drop(first);
    assert_eq!(
        upstream.next("notifications/cancelled").params()["requestId"],
        first_call.json["id"]
    );
    second_call.say("second");
    assert_eq!(second.response().reply().success(), "second");
}

#[test]
fn in_a_session_only_a_notification_cancels() {
    let (rig, upstream) = rig_with_server();
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(TOKEN, Era::Handshake);
    let pending = caller.prepare_call("s__work", json!({})).begin();
    let call = upstream.next("tools/call");
    drop(pending);
    gateway.caller(TOKEN, Era::Stateless).call("s__echo", json!({})).success();
    assert_eq!(upstream.seen("notifications/cancelled"), [] as [Value; 0]);
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    assert_eq!(caller.post(&cancel).send().status, 202);
    assert_eq!(upstream.next("notifications/cancelled").params()["requestId"], call.json["id"]);
}

#[test]
fn a_session_is_resumed_by_another_replica_which_says_when_a_question_is_not_its_own() {
    let (rig, upstream) = rig_with_server();
    let (first, second) = (Gateway::start(&rig), Gateway::start(&rig));
    let at_first = Caller::open(&first.address, TOKEN, Era::Handshake, json!({"elicitation": {}}));
    let at_second = at_first.at(&second.address);
    let pending = at_second.prepare_call("s__work", json!({})).begin();
    let call = upstream.next("tools/call");
    call.ask("q", "elicitation/create", json!({"message": "Sure?"}));
    let mut stream = pending.response();
    let question = stream.next().unwrap().json;
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}});
    assert_mentions(&at_first.post(&answer).send().reply().failure(), &["another replica"]);
    assert_eq!(at_second.post(&answer).send().status, 202);
    assert_eq!(upstream.next("").json["result"], json!({"action": "accept"}));
    call.say("done");
    assert_eq!(stream.reply().success(), "done");
}

#[test]
fn a_host_that_listed_on_one_replica_hears_of_a_change_from_another() {
    for era in Era::BOTH {
        let (rig, upstream) = rig_with_server();
        let (first, second) = (Gateway::start(&rig), Gateway::start(&rig));
        let caller = first.caller(TOKEN, era);
        let before = caller.tools();
        let stream = caller.at(&second.address).listen();
        upstream.rescript(Script::with_tools([tool("launch_rocket")]));
        rig.sync();
        assert_eq!(stream.reply().json["method"], "notifications/tools/list_changed");
        assert_ne!(caller.at(&second.address).tools(), before);
    }
}

#[test]
fn grow_adds_tools_to_one_session_alone() {
    let (mut rig, _upstream) = rig_with_server();
    rig.config["mode"] = json!("grow");
    let gateway = Gateway::start(&rig);
    let [growing, other] = [(); 2].map(|()| gateway.caller(TOKEN, Era::Handshake));
    let before = other.tools();
    let activation = json!({"name": "activate_mcp_tools", "arguments": {"tools": ["s__echo"]}});
    let mut stream = growing.prepare("tools/call", activation).send();
    assert_eq!(stream.next().unwrap().json["method"], "notifications/tools/list_changed");
    stream.reply().success();
    assert_mentions(&growing.tools(), &[r#""name":"s__echo""#]);
    assert_eq!(other.tools(), before);
}

#[test]
fn routing_headers_must_agree_with_the_body() {
    let (rig, upstream) = rig_with_server();
    let gateway = Gateway::start(&rig);
    let call = |era| gateway.caller(TOKEN, era).prepare("tools/call", json!({"name": "s__echo"}));
    let stateless = call(Era::Stateless);
    let wrong =
        [("mcp-method", "ping"), ("mcp-name", "s__work"), ("mcp-protocol-version", "2025-11-25")];
    for (header, value) in wrong {
        assert_eq!(stateless.clone().with(header, value).send().refusal(), MISMATCH, "{header}");
        assert_eq!(stateless.clone().without(header).send().refusal(), MISMATCH, "{header}");
    }
    assert_eq!(call(Era::Handshake).with("mcp-name", "s__work").send().refusal(), MISMATCH);
    assert_eq!(upstream.seen("tools/call").len(), 0);
    stateless.with("mcp-name", "=?base64?c19fZWNobw==?=").send().reply().success();
}

#[test]
fn mirrored_parameters_must_agree_and_are_required_where_the_tool_is_listed() {
    let mut echo = tool("echo");
    echo["inputSchema"]["properties"] =
        json!({"shard": {"type": "integer", "x-mcp-header": "Shard"}});
    for (mode, status_without) in [("flat", 400), ("fold", 200)] {
        let mut rig = Rig::new();
        rig.config["mode"] = json!(mode);
        rig.server("s", Script::with_tools([echo.clone()]));
        let gateway = Gateway::start(&rig);
        let caller = gateway.caller(TOKEN, Era::Stateless);
        let call = |arguments| {
            caller.prepare("tools/call", json!({"name": "s__echo", "arguments": arguments}))
        };
        let send = |arguments, header| call(arguments).with("mcp-param-shard", header).send();
        assert_eq!(call(json!({"shard": 42})).send().status, status_without);
        assert_eq!(send(json!({"shard": 42.0}), "42").status, 200);
        assert_eq!(send(json!({"shard": 42}), "7").refusal(), MISMATCH);
        assert_eq!(send(json!({}), "42").refusal(), MISMATCH);
    }
}

#[test]
fn each_fault_has_the_status_that_its_revision_gives() {
    let gateway = Gateway::start(&Rig::new());
    let [session, stateless] = Era::BOTH.map(|era| gateway.caller(TOKEN, era));
    let list = |caller: &Caller| caller.prepare("tools/list", json!({}));
    let edit = |mut request: Request, from, to| {
        request.body = request.body.replace(from, to);
        request
    };
    let future = edit(list(&stateless), "2026-07-28", "2099-01-01")
        .with("mcp-protocol-version", "2099-01-01");
    let cases = [
        (stateless.prepare("no/such", json!({})), 404, -32601),
        (session.prepare("no/such", json!({})), 200, -32601),
        (future, 400, -32022),
        (list(&session).with("mcp-protocol-version", "1999-01-01"), 400, -32022),
        (edit(list(&stateless), "clientCapabilities", "other"), 400, -32602),
        (edit(list(&stateless), "}}}", ""), 400, -32700),
        (list(&stateless).with("content-type", "text/plain"), 415, -32600),
        (list(&session).without("mcp-session-id"), 400, -32600),
        (list(&session).with("mcp-session-id", "unknown"), 404, -32600),
        (stateless.http("GET"), 405, -32600),
        (stateless.http("PUT"), 405, -32600),
        (session.http("DELETE"), 405, -32600),
    ];
    for (position, (request, status, code)) in cases.iter().enumerate() {
        assert_eq!(request.send().refusal(), (*status, Some(*code)), "case {position}");
    }
}

#[test]
fn only_the_revision_that_had_batches_may_send_one() {
    let gateway = Gateway::start(&Rig::new());
    let batch = json!([1, 2].map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"})));
    let mut caller = Caller::unopened(&gateway.address, TOKEN, Era::Handshake);
    caller.initialize("2025-03-26");
    let answers = json!([1, 2].map(|id| json!({"jsonrpc": "2.0", "id": id, "result": {}})));
    assert_eq!(caller.post(&batch).send().reply().json, answers);
    assert_eq!(gateway.caller(TOKEN, Era::Handshake).post(&batch).send().status, 400);
}
