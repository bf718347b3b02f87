//! A host that declares URL elicitation is given the link that way.

use serde_json::{Value, json};

use super::{Caller, Gateway, Team, link_at};
use crate::rig::{Era, Host, assert_mentions};

fn host(gateway: &Gateway, token: &str, era: Era) -> Caller {
    Caller::open(&gateway.address, token, era, json!({"elicitation": {"url": {}}}))
}

fn call() -> Value {
    Host::wrapped("wiki__whoami", json!({}))
}

#[test]
fn a_host_with_a_session_gets_the_error_that_asks_for_a_visit() {
    let team = Team::new();
    let gateway = Gateway::start(&team.rig);
    let ada = host(&gateway, &team.ada, Era::Handshake);
    for params in [call(), json!({"name": "activate_mcp_tools", "arguments": {"group": "wiki"}})] {
        let reply = ada.request("tools/call", params);
        let asked = &reply.json["error"]["data"]["elicitations"][0];
        assert_eq!((reply.error_code(), &asked["mode"]), (Some(-32042), &json!("url")));
        assert!(asked["url"].as_str().unwrap().starts_with(&link_at(&gateway, "wiki")));
        assert!(asked["elicitationId"].is_string() && asked["message"].is_string());
    }
    let with_forms = json!({"elicitation": {"form": {}}});
    let other = Caller::open(&gateway.address, &team.ada, Era::Handshake, with_forms);
    assert_mentions(&other.request("tools/call", call()).failure(), &["/logins?"]);
    team.log_in(&team.ada);
    ada.request("tools/call", call()).success();
}

#[test]
fn a_stateless_hosts_repeated_call_waits_for_the_login_on_any_replica() {
    let team = Team::new();
    let [first, second] = [(); 2].map(|()| Gateway::start(&team.rig));
    let ada = host(&first, &team.ada, Era::Stateless);
    let asked = ada.request("tools/call", call()).result();
    let question = &asked["inputRequests"]["login"];
    assert_eq!(
        [&asked["resultType"], &question["method"]],
        ["input_required", "elicitation/create"]
    );
    assert!(question["params"]["url"].as_str().unwrap().starts_with(&link_at(&first, "wiki")));
    let repeat = |action: &str| {
        let mut params = call();
        params["requestState"] = asked["requestState"].clone();
        params["inputResponses"] = json!({"login": {"action": action}});
        ada.at(&second.address).prepare("tools/call", params).begin()
    };
    assert_mentions(&repeat("decline").response().reply().failure(), &["/logins?"]);
    let waiting = repeat("accept");
    team.log_in(&team.ada);
    waiting.response().reply().success();
}
