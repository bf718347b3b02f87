//! A server that serves only those callers whom `identityHeader` names to it.

use serde_json::json;

use super::{Gateway, TOKEN, new_token};
use crate::rig::{Era, Rig, Script, assert_mentions, http_server, tool};

#[test]
fn it_is_discovered_as_each_caller_and_its_refusal_of_one_concerns_no_other() {
    for (era, lists_nothing) in
        [(Era::Handshake, false), (Era::Stateless, false), (Era::Stateless, true)]
    {
        let url = http_server(move |exchange| match exchange.header("x-user") {
            Some("token:ada") => {
                let script = Script::with_tools([tool("payslip")]).in_era(era);
                exchange.follow(&script.answering("tools/call", json!({"content": []})), &[]);
            }
            None if lists_nothing => exchange.follow(&Script::with_tools([]).in_era(era), &[]),
            _ => exchange.respond(403, &[], "not on the list"),
        });
        let mut rig = Rig::new();
        rig.entry("hr", json!({"url": url, "identityHeader": "X-User"}));
        let tokens = ["ada", "bo"].map(|name| new_token(&rig, &[name]));
        let gateway = Gateway::start(&rig);
        let [ada, bo] = tokens.map(|it| gateway.caller(&it, Era::Stateless));
        assert_mentions(&ada.tools(), &["payslip"]);
        assert_mentions(&ada.activate(json!({"query": "payslip"})), &["hr__payslip"]);
        ada.call("hr__payslip", json!({})).success();

        let refusal = bo.call("hr__payslip", json!({})).raw;
        assert!(
            lists_nothing || refusal.contains("403") && !refusal.contains("/logins"),
            "{refusal}"
        );
        assert!(!bo.tools().contains("payslip"));
        assert!(!ada.activate(json!({"group": "hr"})).contains("unavailable"));
        let metrics = gateway.get("/metrics").bearing(TOKEN).send().text();
        assert_mentions(&metrics, &["upstream_up{server=\"hr\"} 1"]);
    }
}
