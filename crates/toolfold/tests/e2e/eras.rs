//! Either era on either side, and finding out which one a server speaks.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use crate::rig::{Era, Incoming, Rig, Script};

#[test]
fn a_handshake_agrees_on_the_hosts_revision_or_the_newest_that_has_one() {
    let rig = Rig::new();
    for (asked, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ("2026-07-28", "2025-11-25"),
        ("1999-01-01", "2025-11-25"),
    ] {
        let greeting = rig
            .serve(&[])
            .request("initialize", json!({"protocolVersion": asked, "capabilities": {}}));
        assert_eq!(greeting.result()["protocolVersion"], agreed);
    }
}

#[test]
fn a_host_may_discover_and_then_initialize() {
    let mut rig = Rig::new();
    rig.server("s", Script::default());
    let mut host = rig.host_of(Era::Stateless, json!({}));
    assert_eq!(host.greeting["supportedVersions"][0], "2026-07-28");
    host.meta.take();
    let result = host.open(Era::Handshake, json!({})).call("s__echo", json!({})).result();
    assert_eq!(result.get("resultType"), None);
}

#[test]
fn a_stateless_host_gets_what_its_revision_requires_from_an_old_server() {
    let mut rig = Rig::new();
    let upstream = rig.server("s", Script::default());
    let mut host = rig.sync().host_of(Era::Stateless, json!({}));
    let listing = host.request("tools/list", json!({})).result();
    assert_eq!(
        [&listing["resultType"], &listing["ttlMs"], &listing["cacheScope"]],
        [&json!("complete"), &json!(0), &json!("private")]
    );
    assert_eq!(host.call("s__echo", json!({})).result()["resultType"], "complete");
    assert_eq!(upstream.seen("tools/call"), [json!({"name": "echo", "arguments": {}})]);
    assert_eq!(host.request("ping", json!({})).error_code(), Some(-32601));

    host.meta["io.modelcontextprotocol/protocolVersion"] = json!("2099-01-01");
    let refusal = host.request("tools/list", json!({})).json["error"].take();
    assert_eq!(
        [&refusal["code"], &refusal["data"]["requested"]],
        [&json!(-32022), &json!("2099-01-01")]
    );
    host.meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    assert_eq!(host.request("tools/list", json!({})).error_code(), Some(-32602));
}

#[test]
fn a_stateless_server_is_told_the_version_and_capabilities_of_an_old_host() {
    let mut rig = Rig::new();
    let upstream = rig.server("s", Script::default().in_era(Era::Stateless));
    rig.sync()
        .host_of(Era::Handshake, json!({"roots": {}, "tasks": {}}))
        .call("s__echo", json!({}))
        .success();
    let meta = upstream.seen("tools/call")[0]["_meta"].take();
    assert_eq!(meta["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
    let claimed = json!({"roots": {}, "extensions": {"io.modelcontextprotocol/groups": {}}});
    assert_eq!(meta["io.modelcontextprotocol/clientCapabilities"], claimed);
    assert!(upstream.seen("initialize").is_empty());
}

#[test]
fn an_old_server_survives_the_probe_and_is_not_probed_again() {
    let reactions: [fn(&Incoming); 4] = [
        |probe| probe.write("!exit"),
        |_| {},
        |probe| probe.refuse(json!({"code": -32602, "message": "Invalid request parameters"})),
        |probe| probe.answer("{}"),
    ];
    let mut rig = Rig::new();
    let start = |(number, react): (usize, fn(&Incoming))| {
        let hook =
            move |it: &Incoming| (it.method() == "server/discover").then(|| react(it)).is_some();
        rig.server(&format!("s{number}"), Script::default().hooked(hook))
    };
    let upstreams: Vec<_> = reactions.into_iter().enumerate().map(start).collect();
    let mut host = rig.sync().host();
    for (number, upstream) in upstreams.iter().enumerate() {
        host.call(&format!("s{number}__echo"), json!({})).success();
        assert_eq!(upstream.seen("server/discover").len(), 1);
    }
}

#[test]
fn a_late_answer_to_the_probe_is_accepted() {
    let held = Arc::new(Mutex::new(None));
    let script = Script::default().in_era(Era::Stateless).hooked(move |message| {
        match message.method() {
            "server/discover" => *held.lock() = Some(message.clone()),
            "initialize" => {
                let discovered =
                    json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}});
                held.lock().take().unwrap().answer(discovered);
                message.refuse(json!({"code": -32600, "message": "This process is stateless."}));
            }
            _ => return false,
        }
        true
    });
    let mut rig = Rig::new();
    let upstream = rig.server("s", script);
    rig.sync();
    assert_eq!(
        upstream.seen("tools/list")[0]["_meta"]["io.modelcontextprotocol/protocolVersion"],
        "2026-07-28"
    );
}

#[test]
fn a_server_may_change_its_era_between_runs() {
    let mut rig = Rig::new();
    let upstream = rig.server("s", Script::default());
    rig.sync();
    for era in [Era::Stateless, Era::Handshake] {
        upstream.rescript(Script::default().in_era(era));
        let request = rig.host().call("s__echo", json!({})).success();
        assert_eq!(request.contains("2026-07-28"), era == Era::Stateless);
    }
}

#[test]
fn a_configured_revision_skips_the_probe() {
    let mut rig = Rig::new();
    let upstream =
        rig.server_with("s", Script::default(), json!({"protocolVersion": "2025-03-26"}));
    rig.sync();
    assert!(upstream.seen("server/discover").is_empty());
    assert_eq!(upstream.seen("initialize")[0]["protocolVersion"], "2025-03-26");
}
