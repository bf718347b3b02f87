//! What is sent for a call, how often and where to, and what comes back.

use std::sync::mpsc;

use serde_json::{Value, json};

use super::{JSON, KEY, Service};
use crate::rig::{Era, PATIENCE, assert_mentions, eventually};

#[test]
fn a_call_is_one_request_with_every_digit_and_the_entrys_headers() {
    let service = Service::answering(|it| it.respond(201, &[JSON], &it.body));
    let rig = service.rig(json!({"headers": {"X-Team": "blue"}}));
    rig.sync();
    for era in [Era::Handshake, Era::Stateless] {
        service.take_requests();
        let (mut host, body) = (rig.host_of(era, json!({})), r#"{"id":12345678901234567890123}"#);
        let arguments = format!(r#"{{"name":"Tom & Jerry/2","body":{body}}}"#);
        let arguments = json!({"name": "pets__putPet", "arguments": arguments});
        assert_eq!(host.tool("call_write_tool", arguments).success(), body);
        let [request] = &service.take_requests()[..] else { panic!("not one request") };
        assert_eq!(request["line"], "PUT /v1/pets/Tom%20%26%20Jerry%2F2");
        assert_eq!(request["headers"]["x-team"], "blue");
    }
}

#[test]
fn methods_decide_the_risk_and_the_entrys_rules_apply() {
    let service = Service::echoing();
    let rig = service.rig(json!({"deny": ["putPet"], "allow": ["addPet"]}));
    let mut host = rig.sync().host();
    service.take_requests();
    let mut runs = |via, tool: &str| {
        let arguments = if tool == "release" { json!({"name": "rex"}) } else { json!({}) };
        !host.tool(via, json!({"name": format!("pets__{tool}"), "arguments": arguments})).failed()
    };
    assert!(runs("call_read_tool", "listPets") && !runs("call_read_tool", "addPet"));
    assert!(!runs("call_write_tool", "release") && runs("call_destructive_tool", "release"));
    assert!(runs("call_allowed_tool", "addPet") && !runs("call_destructive_tool", "putPet"));
    let mut lines = service.take_lines();
    lines.retain(|line| line.contains("/v1"));
    assert_eq!(lines, ["GET /v1/pets", "DELETE /v1/pets/rex", "POST /v1/pets"]);
}

#[test]
fn a_value_that_would_leave_its_place_is_not_sent() {
    let service = Service::echoing();
    let rig = service.rig(json!({}));
    let mut host = rig.sync().host();
    service.take_requests();
    assert_mentions(&host.call("pets__getPet", json!({"name": ".."})).failure(), &["not run"]);
    host.call("pets__listPets", json!({"X-User": "a\r\nX-Admin: 1"})).failure();
    assert_eq!(service.take_lines(), [""; 0]);
}

#[test]
fn a_failure_is_a_tool_error_and_no_write_is_sent_again() {
    let service = Service::answering(|it| match it.path.as_str() {
        "/v1/pets/busy" => it.respond(503, &[("retry-after", "0")], "try later"),
        "/v1/pets/locked" => it.respond(401, &[], "who are you"),
        _ => {}
    });
    let rig = service.rig(json!({}));
    let mut host = rig.sync().host();
    service.take_requests();
    for (name, said) in [
        ("busy", &["503", "try later"][..]),
        ("locked", &["401", "who are you"]),
        ("gone", &["outcome of this call is unknown"]),
    ] {
        assert_mentions(&host.call("pets__putPet", json!({"name": name})).failure(), said);
        assert_eq!(service.take_lines(), [format!("PUT /v1/pets/{name}")]);
    }
}

#[test]
fn a_write_on_a_kept_connection_that_the_service_drops_is_not_sent_again() {
    let service = Service::answering(|it| {
        it.write("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok");
        // It ends the connection when the next request begins to arrive on it.
        it.is_closed_by_client();
    });
    let rig = service.rig(json!({}));
    let mut host = rig.sync().host();
    host.call("pets__listPets", json!({})).success();
    service.take_requests();
    let reply = host.call("pets__putPet", json!({"name": "rex"}));
    // On a slow machine the connection may not have been kept.
    assert_eq!(service.take_lines().len(), usize::from(!reply.failed()), "{}", reply.text());
}

#[test]
fn a_redirect_is_followed_within_the_origin_and_shown_beyond_it() {
    let elsewhere = Service::echoing();
    let download = format!("{}/download", elsewhere.origin);
    let target = download.clone();
    let service = Service::answering(move |it| match it.path.as_str() {
        "/v1/pets/old" => it.respond(301, &[("location", "/v1/pets/new")], ""),
        "/v1/pets/new" => it.respond(200, &[], "here"),
        _ => it.respond(307, &[("location", &target)], ""),
    });
    let rig = service.rig(json!({"headers": {"X-Api-Key": KEY}}));
    let mut host = rig.sync().host();
    assert_eq!(host.call("pets__getPet", json!({"name": "old"})).success(), "here");
    for tool in ["pets__getPet", "pets__putPet"] {
        assert_mentions(&host.call(tool, json!({"name": "far"})).text(), &["307", &download]);
    }
    assert_eq!(elsewhere.take_lines(), [""; 0]);
}

#[test]
fn credentials_go_where_their_scheme_says_and_never_come_back() {
    let service = Service::answering(|it| {
        let link = format!("<{}&page=2>; rel=\"next\"", it.path);
        let body = json!([it.path, it.header("authorization")]).to_string();
        it.respond(200, &[JSON, ("link", &link), ("set-cookie", "session=1")], &body);
    });
    let mut rig = service.rig(json!({"credentials": {"key": "${KEY}", "basic": "ann:pa55word!"}}));
    rig.env.push(("KEY", KEY.to_owned()));
    let mut host = rig.sync().host();
    service.take_requests();
    let said = ["pets__listPets", "pets__addPet"].map(|it| host.call(it, json!({})).success());
    let (requests, basic) = (service.take_requests(), "YW5uOnBhNTV3b3JkIQ==");
    assert_eq!(requests[0]["line"], format!("GET /v1/pets?key={KEY}"));
    assert_eq!(requests[1]["headers"]["authorization"], format!("Basic {basic}"));
    assert_eq!(requests[1]["headers"]["cookie"], Value::Null);
    assert_mentions(&said.concat(), &["key=***&page=2", "Basic ***"]);
    let stored = rig.files("cache").into_iter().chain(rig.files("state"));
    let stored = stored.map(|it| String::from_utf8_lossy(&std::fs::read(it).unwrap()).into_owned());
    for text in stored.chain(said) {
        assert!(!text.contains(KEY) && !text.contains(basic), "{text}");
    }
}

#[test]
fn a_call_that_is_cancelled_or_times_out_hangs_up_and_frees_its_turn() {
    let (report, hangups) = mpsc::channel();
    let service = Service::answering(move |it| report.send(it.is_closed_by_client()).unwrap());
    let mut rig = service.rig(json!({"maxConcurrentCalls": 1}));
    let mut host = rig.sync().host();
    service.take_requests();
    for _ in 0..2 {
        let id = host.send_call("pets__listPets", json!({}));
        eventually(|| !service.take_lines().is_empty());
        host.notify("notifications/cancelled", json!({"requestId": id}));
        assert!(hangups.recv_timeout(PATIENCE).unwrap());
    }
    rig.config["mcpServers"]["pets"]["timeoutSeconds"] = json!(1);
    rig.save();
    assert_mentions(&rig.host().call("pets__addPet", json!({})).failure(), &["timeoutSeconds"]);
    assert!(hangups.recv_timeout(PATIENCE).unwrap());
}

#[test]
fn a_large_reply_is_previewed_and_one_past_the_limit_is_refused() {
    let pets =
        Vec::from_iter((0..9000).map(|id| json!({"id": id, "name": format!("pet number {id}")})));
    let service = Service::answering(move |it| it.respond(200, &[JSON], &json!(pets).to_string()));
    let mut rig = service.rig(json!({}));
    let shown = rig.sync().host().call("pets__listPets", json!({})).success();
    assert!(shown.len() < 20_000 && shown.contains("toolfold__read_result"), "{shown}");
    rig.config["maxMessageBytes"] = json!(100_000);
    rig.save();
    assert_mentions(&rig.host().call("pets__listPets", json!({})).failure(), &["maxMessageBytes"]);
}

#[cfg(feature = "scripts")]
#[test]
fn a_script_gets_a_reply_as_data_even_beside_its_paging_headers() {
    let headers = [JSON, ("x-total-count", "7")];
    let service = Service::answering(move |it| it.respond(200, &headers, r#"[{"name":"rex"}]"#));
    let rig = service.rig(json!({}));
    let script = json!({"script": "return (await call('pets__listPets', {}))[0].name"});
    assert_mentions(&rig.sync().host().call("toolfold__run_script", script).success(), &["rex"]);
}
