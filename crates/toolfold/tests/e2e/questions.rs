//! Elicitation, sampling, roots and log messages reach the host, in every pairing of eras.

use serde_json::{Value, json};

use crate::rig::{Era, Host, Rig, Script, Upstream, assert_mentions};

fn exchanges() -> [(&'static str, Value, Value); 3] {
    let form = json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
    let sampled =
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi"}});
    [
        ("elicitation/create", form, json!({"action": "accept", "content": {}})),
        ("sampling/createMessage", json!({"messages": [], "maxTokens": 5}), sampled),
        ("roots/list", json!({}), json!({"roots": [{"uri": "file:///project"}]})),
    ]
}

fn pair(host_era: Era, upstream_era: Era) -> (Rig, Host, Upstream) {
    let mut rig = Rig::new();
    let script = Script::default().in_era(upstream_era).declaring("logging", json!({}));
    let upstream = rig.server("s", script.answering("logging/setLevel", json!({})));
    let capabilities = json!({"elicitation": {}, "sampling": {}, "roots": {"listChanged": true}});
    let host = rig.sync().host_of(host_era, capabilities);
    (rig, host, upstream)
}

/// Takes the question in the host's era and answers it. Gives the id that the result will bear.
fn answer_as_host(
    host: &mut Host,
    call: u64,
    (method, params, answer): &(&str, Value, Value),
) -> u64 {
    if host.meta.is_null() {
        let question = host.next(method);
        assert_eq!(question["params"], *params);
        host.answer(&question, answer.clone());
        return call;
    }
    let interim = host.receive(call).result();
    let (key, question) = interim["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(
        (&interim["resultType"], question),
        (&json!("input_required"), &json!({"method": method, "params": params}))
    );
    let mut again = Host::wrapped("s__work", json!({}));
    (again["inputResponses"], again["requestState"]) =
        (json!({key: answer}), interim["requestState"].clone());
    host.send("tools/call", again)
}

#[test]
fn an_old_servers_questions_are_answered_within_one_run_of_the_call() {
    for era in Era::BOTH {
        let (_rig, mut host, upstream) = pair(era, Era::Handshake);
        let (mut id, call) = (host.send_call("s__work", json!({})), upstream.next("tools/call"));
        for exchange in exchanges() {
            call.ask("q", exchange.0, exchange.1.clone());
            id = answer_as_host(&mut host, id, &exchange);
            assert_eq!(
                upstream.next("").json,
                json!({"jsonrpc": "2.0", "id": "q", "result": exchange.2})
            );
        }
        call.say("done");
        assert_eq!(
            (host.receive(id).success(), upstream.seen("tools/call").len()),
            ("done".into(), 1)
        );
    }
}

#[test]
fn a_stateless_servers_questions_are_answered_round_by_round() {
    for era in Era::BOTH {
        let (_rig, mut host, upstream) = pair(era, Era::Stateless);
        let (mut id, mut call) =
            (host.send_call("s__work", json!({})), upstream.next("tools/call"));
        for exchange in exchanges() {
            let (method, params, answer) = &exchange;
            let requests = json!({"key": {"method": method, "params": params}});
            call.answer(json!({"resultType": "input_required", "inputRequests": requests, "requestState": method}));
            id = answer_as_host(&mut host, id, &exchange);
            call = upstream.next("tools/call");
            assert_eq!(
                [&call.params()["inputResponses"], &call.params()["requestState"]],
                [&json!({"key": answer}), &json!(method)]
            );
        }
        call.say("done");
        assert_eq!(host.receive(id).success(), "done");
    }
}

#[test]
fn a_request_state_resumes_only_its_own_call_and_only_once() {
    let (_rig, mut host, upstream) = pair(Era::Stateless, Era::Handshake);
    let (id, call) = (host.send_call("s__work", json!({})), upstream.next("tools/call"));
    call.ask("q", "roots/list", json!({}));
    let mut again = Host::wrapped("s__work", json!({}));
    again["requestState"] = host.receive(id).result()["requestState"].take();
    let elsewhere = json!({"name": "s__echo", "requestState": again["requestState"]});
    assert_eq!(host.request("tools/call", elsewhere).error_code(), Some(-32602));
    assert_eq!(
        host.request("tools/call", again.clone()).result()["resultType"],
        "input_required",
        "it asks again"
    );
    assert_mentions(&host.request("tools/call", again).failure(), &["not run again"]);
    assert_eq!(upstream.seen("tools/call").len(), 1);
}

#[test]
fn only_what_the_host_supports_is_claimed_or_asked() {
    let mut rig = Rig::new();
    let (old, new) = (
        rig.server("old", Script::default()),
        rig.server("new", Script::default().in_era(Era::Stateless)),
    );
    let mut host = rig.sync().host_of(Era::Handshake, json!({"roots": {}}));
    host.send_call("old__work", json!({}));
    old.next("tools/call").ask("q", "elicitation/create", json!({}));
    assert_eq!(old.next("").json["error"]["code"], -32601);
    let claimed = json!({"roots": {}, "extensions": {"io.modelcontextprotocol/groups": {}}});
    assert_eq!(old.seen("initialize")[1]["capabilities"], claimed);

    let id = host.send_call("new__work", json!({}));
    let requests = json!({"key": {"method": "elicitation/create", "params": {}}});
    new.next("tools/call")
        .answer(json!({"resultType": "input_required", "inputRequests": requests}));
    assert_mentions(&host.receive(id).failure(), &["does not support elicitation"]);
}

#[test]
fn roots_asked_for_on_starting_arrive_before_the_first_call() {
    for era in Era::BOTH {
        let (_rig, mut host, upstream) = pair(era, Era::Handshake);
        upstream.rescript(Script::default().hooked(|message| {
            if message.method() == "notifications/initialized" {
                message.ask("q", "roots/list", json!({}));
            }
            false
        }));
        let id = host.send_call("s__work", json!({}));
        let id = answer_as_host(&mut host, id, &exchanges()[2]);
        let call = upstream.next("tools/call");
        assert_eq!(upstream.order_of(&["", "tools/call"]), ["", "tools/call"]);
        call.say("done");
        host.receive(id).success();
    }
}

#[test]
fn a_change_of_roots_and_a_withdrawn_question_cross() {
    let (_rig, mut host, upstream) = pair(Era::Handshake, Era::Handshake);
    host.send_call("s__work", json!({}));
    let call = upstream.next("tools/call");
    call.ask("q", "roots/list", json!({}));
    let question = host.next("roots/list");
    call.notify("notifications/cancelled", json!({"requestId": "q"}));
    assert_eq!(host.next("notifications/cancelled")["params"]["requestId"], question["id"]);
    host.notify("notifications/roots/list_changed", json!({}));
    assert_eq!(upstream.next("notifications/roots/list_changed").params(), &json!({}));
}

#[test]
fn log_messages_follow_the_hosts_level() {
    for (host_era, upstream_era) in
        Era::BOTH.into_iter().flat_map(|host| Era::BOTH.map(|upstream| (host, upstream)))
    {
        let (_rig, mut host, upstream) = pair(host_era, upstream_era);
        match host_era {
            Era::Handshake => {
                drop(host.request("logging/setLevel", json!({"level": "warning"})).result())
            }
            Era::Stateless => host.meta["io.modelcontextprotocol/logLevel"] = json!("warning"),
        }
        let (id, call) = (host.send_call("s__work", json!({})), upstream.next("tools/call"));
        let told = match upstream_era {
            Era::Handshake => upstream.seen("logging/setLevel")[0]["level"].take(),
            Era::Stateless => call.params()["_meta"]["io.modelcontextprotocol/logLevel"].clone(),
        };
        assert_eq!(told, "warning");
        for level in ["info", "error"] {
            call.notify("notifications/message", json!({"level": level, "data": {"n": 1}}));
        }
        call.say("done");
        host.receive(id).success();
        let logged: Vec<_> = host.close().into_iter().map(|mut it| it["params"].take()).collect();
        assert_eq!(logged, [json!({"level": "error", "data": {"n": 1}})]);
    }
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let (_rig, mut host, upstream) = pair(Era::Handshake, Era::Handshake);
    let id = host.send_call("s__work", json!({}));
    upstream.next("tools/call").ask("q", "roots/list", json!({}));
    let question = host.next("roots/list");
    host.notify("notifications/cancelled", json!({"requestId": id}));
    assert_eq!(host.next("notifications/cancelled")["params"]["requestId"], question["id"]);
    assert_eq!(upstream.next("").json["error"]["code"], -32603);
}
