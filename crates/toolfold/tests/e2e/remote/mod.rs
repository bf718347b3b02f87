//! Upstreams over HTTP, in the ways that they go wrong.

mod certificates;
mod client;
mod proxies;
mod relays;
mod replies;
mod requests;
mod streams;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{Era, HttpExchange, Rig, Script, assert_mentions, eventually, http_server, tool};

fn rig_with(handler: impl Fn(HttpExchange) + Send + Sync + 'static) -> Rig {
    let mut rig = Rig::new();
    rig.entry(
        "s",
        json!({"url": http_server(handler) + "/mcp", "headers": {"X-Key": "${KEY:-fallback}"}}),
    );
    rig
}

/// Under an authority that nothing names.
#[cfg(target_os = "linux")]
pub(crate) fn https_server() -> String {
    certificates::Identity::authority("root").issue("127.0.0.1").serve(None)
}

fn plain_server() -> String {
    http_server(|exchange| exchange.follow(&Script::default(), &[]))
}

#[track_caller]
fn assert_reached(rig: &Rig) {
    let ran = rig.run(&["call", "s__echo"]);
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

/// What a call says that must fail.
#[track_caller]
fn refusal(rig: &Rig) -> String {
    let ran = rig.run(&["call", "s__echo"]);
    assert_ne!(ran.code, Some(0), "{ran:?}");
    ran.stdout + &ran.stderr
}

fn is_call(exchange: &HttpExchange) -> bool {
    exchange.json["method"] == "tools/call"
}

#[test]
fn a_pretty_printed_body_stays_one_line_and_the_headers_are_sent() {
    let rig = rig_with(|exchange| match exchange.header("x-key") {
        Some("fallback") => exchange.follow(&Script::default(), &[]),
        _ => exchange.respond(400, &[], ""),
    });
    assert_mentions(
        &rig.sync().host().call("s__echo", json!({"a": 1})).success(),
        &[r#""arguments":{"a":1}"#],
    );
}

#[test]
fn an_expired_session_is_opened_anew_and_the_refused_call_runs_once() {
    let (session, runs) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (current, counted) = (session.clone(), runs.clone());
    let rig = rig_with(move |exchange| {
        let id = current.load(SeqCst).to_string();
        if exchange.header("mcp-session-id").is_some_and(|given| given != id) {
            return exchange.respond(404, &[], "");
        }
        counted.fetch_add(usize::from(is_call(&exchange)), SeqCst);
        exchange.follow(&Script::default(), &[("mcp-session-id", &id)]);
    });
    let mut host = rig.sync().host();
    host.call("s__echo", json!({})).success();
    session.fetch_add(1, SeqCst);
    assert_mentions(&host.call("s__echo", json!({})).success(), &["was restarted"]);
    assert_eq!(runs.load(SeqCst), 2);
}

#[test]
fn after_a_broken_stream_only_a_harmless_stateless_call_is_issued_again() {
    for (era, annotations, sendings) in [
        (Era::Stateless, json!({"readOnlyHint": true}), 2),
        (Era::Stateless, json!({"idempotentHint": true}), 2),
        (Era::Stateless, json!({}), 1),
        (Era::Handshake, json!({"readOnlyHint": true}), 1),
    ] {
        let mut echo = tool("echo");
        echo["annotations"] = annotations;
        let (script, ids) =
            (Script::with_tools([echo]).in_era(era), Arc::new(Mutex::new(Vec::new())));
        let seen = ids.clone();
        let rig = rig_with(move |exchange| {
            if !is_call(&exchange) {
                return exchange.follow(&script, &[]);
            }
            seen.lock().push(exchange.json["id"].clone());
            exchange.begin_events(": working\n\n");
        });
        assert_mentions(&rig.sync().host().call("s__echo", json!({})).failure(), &["unknown"]);
        ids.lock().dedup();
        assert_eq!(ids.lock().len(), sendings);
    }
}

#[test]
fn a_sessions_stream_is_resumed_from_its_last_event() {
    let interrupted = Arc::new(Mutex::new(Value::Null));
    let rig = rig_with(move |exchange| {
        if is_call(&exchange) {
            *interrupted.lock() = exchange.scripted(&Script::default()).unwrap();
            exchange.begin_events("id: 41\r\nretry: 10\r\ndata:\r\n\r\n");
        } else if exchange.header("last-event-id") == Some("41") {
            exchange.begin_events(&format!("data: {}\n\n", interrupted.lock()));
        } else {
            exchange.follow(&Script::default(), &[("mcp-session-id", "1")]);
        }
    });
    assert_mentions(&rig.sync().host().call("s__echo", json!({})).success(), &["tools/call"]);
}

#[test]
fn a_stateless_call_mirrors_its_body_in_headers_and_an_invalid_annotation_costs_its_tool() {
    let with_header = |name, header: &str| {
        let mut tool = tool(name);
        tool["inputSchema"]["properties"] =
            json!({"region": {"type": "string", "x-mcp-header": header}});
        tool
    };
    let script =
        Script::with_tools([with_header("echo", "Region"), with_header("bad", "No Spaces")])
            .in_era(Era::Stateless);
    let headers = Arc::new(Mutex::new(None));
    let seen = headers.clone();
    let rig = rig_with(move |exchange| {
        if is_call(&exchange) {
            let names = ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"];
            *seen.lock() =
                Some(names.map(|name| exchange.header(name).unwrap_or_default().to_owned()));
        }
        exchange.follow(&script, &[]);
    });
    assert_mentions(&rig.run(&["sync"]).stderr, &["skipped bad"]);
    rig.host().call("s__echo", json!({"region": "süd\n"})).success();
    assert_eq!(
        headers.lock().take().unwrap(),
        ["2026-07-28", "tools/call", "echo", "=?base64?c8O8ZAo=?="]
    );
}

#[test]
fn only_a_parameter_that_can_hold_a_primitive_may_be_mirrored() {
    let types = [json!(["integer", "null"]), json!("null"), json!([]), json!(["string", "array"])];
    let tools = types.iter().enumerate().map(|(number, kind)| {
        let mut tool = tool(&format!("t{number}"));
        tool["inputSchema"]["properties"] = json!({"a": {"type": kind, "x-mcp-header": "A"}});
        tool
    });
    let script = Script::with_tools(tools).in_era(Era::Stateless);
    let ran = rig_with(move |exchange| exchange.follow(&script, &[])).run(&["sync"]);
    assert_mentions(&ran.stderr, &["skipped t1", "skipped t2", "skipped t3"]);
    assert_mentions(&ran.stdout, &["1 tool from"]);
}

#[test]
fn cancelling_a_stateless_call_closes_its_stream() {
    let stream = Arc::new(Mutex::new(None));
    let held = stream.clone();
    let rig = rig_with(move |exchange| {
        if !is_call(&exchange) {
            return exchange.follow(&Script::default().in_era(Era::Stateless), &[]);
        }
        exchange.begin_events("");
        *held.lock() = Some(exchange);
    });
    let mut host = rig.sync().host();
    let id = host.send_call("s__work", json!({}));
    eventually(|| stream.lock().is_some());
    host.notify("notifications/cancelled", json!({"requestId": id}));
    assert!(stream.lock().as_ref().unwrap().is_closed_by_client());
}

#[test]
fn the_deprecated_sse_transport_works_named_or_not() {
    for entry in [json!({"type": "sse"}), json!({})] {
        let stream = Arc::new(Mutex::new(None::<HttpExchange>));
        let origin = http_server(move |exchange| match (&*exchange.method, &*exchange.path) {
            ("GET", "/events") => {
                stream.lock().insert(exchange).begin_events("event: endpoint\ndata: /post?id=1\n\n")
            }
            ("POST", "/post?id=1") => {
                exchange.respond(202, &[], "");
                if let Some(response) = exchange.scripted(&Script::default()) {
                    stream
                        .lock()
                        .as_ref()
                        .unwrap()
                        .write(format!("event: message\ndata: {response}\n\n"));
                }
            }
            _ => exchange.respond(405, &[], ""),
        });
        let (mut rig, mut entry) = (Rig::new(), entry);
        entry["url"] = json!(origin + "/events");
        rig.entry("s", entry);
        assert_mentions(&rig.sync().host().call("s__echo", json!({})).success(), &["tools/call"]);
    }
}

#[test]
fn headers_never_follow_a_server_to_another_origin() {
    let visits = Arc::new(AtomicUsize::new(0));
    let counted = visits.clone();
    let elsewhere = http_server(move |_| _ = counted.fetch_add(1, SeqCst));
    let target = elsewhere.clone();
    let mut rig = rig_with(move |exchange| exchange.respond(307, &[("location", &target)], ""));
    let sse = http_server(move |exchange| {
        exchange.begin_events(&format!("event: endpoint\ndata: {elsewhere}\n\n"))
    });
    rig.entry("t", json!({"type": "sse", "url": sse}));
    assert_mentions(
        &rig.run(&["sync"]).stderr,
        &["HTTP 307 to http://127.0.0.1:", "change its `url`", "its own origin"],
    );
    assert_eq!(visits.load(SeqCst), 0);
}

#[test]
fn a_refused_login_names_the_command_to_run() {
    let rig = rig_with(|exchange| exchange.respond(401, &[("www-authenticate", "Bearer")], ""));
    assert_mentions(&rig.host().activate(json!({"group": "s"})), &["toolfold login s"]);
}

#[test]
fn a_call_that_opens_a_new_session_is_judged_by_that_sessions_catalog() {
    let session = Arc::new(AtomicUsize::new(0));
    let current = session.clone();
    let rig = rig_with(move |exchange| {
        let id = current.load(SeqCst).to_string();
        if exchange.header("mcp-session-id").is_some_and(|given| given != id) {
            return exchange.respond(404, &[], "");
        }
        let mut echo = tool("echo");
        echo["annotations"] = json!({"destructiveHint": id != "0"});
        exchange.follow(&Script::with_tools([echo]), &[("mcp-session-id", &id)]);
    });
    let mut host = rig.sync().host();
    host.call("s__echo", json!({})).success();
    session.fetch_add(1, SeqCst);
    assert_mentions(&host.call("s__echo", json!({})).failure(), &["call_destructive_tool"]);
}
