//! From a token's groups to its profiles, under the mapping as it is now.

use serde_json::{Value, json};

use super::{
    Caller, Gateway,
    oidc::{Key, Provider},
};
use crate::rig::{Era, Rig, Script, assert_mentions, eventually};

const SERVERS: [&str; 3] = ["wiki", "ledger", "payroll"];

struct Company {
    rig: Rig,
    gateway: Gateway,
    provider: Provider,
    key: Key,
}

impl Company {
    fn start(combines: bool) -> Self {
        let (key, mut rig) = (Key::new("a"), Rig::new());
        let provider = Provider::publishing(&key);
        for server in SERVERS {
            rig.server(server, Script::default());
        }
        rig.config["profiles"] = json!({
            "support": {"servers": ["wiki"], "allow": ["wiki__work"]},
            "billing": {"servers": ["ledger"]},
        });
        let profiles =
            json!({"helpdesk": "support", "interns": "support", "money": "billing", "root": "*"});
        let mut oidc = json!({"profileClaim": "groups", "profiles": profiles});
        if combines {
            oidc["combineProfiles"] = json!(true);
        }
        rig.sync();
        let gateway = provider.gateway(&mut rig, oidc);
        Self { rig, gateway, provider, key }
    }

    fn caller(&self, name: &str, groups: &[&str]) -> Caller {
        let token = self.key.sign(&self.provider.claims(json!({"sub": name, "groups": groups})));
        self.gateway.caller(&token, Era::Handshake)
    }

    fn edit(&mut self, change: impl FnOnce(&mut Value)) {
        change(&mut self.rig.config["gateway"]["oidc"]);
        self.rig.save();
        // Requests within 10 ms share one look at the file.
        std::thread::sleep(std::time::Duration::from_millis(20));
    }

    fn status_of(&self, caller: &Caller) -> u16 {
        self.gateway.listing(&caller.token).send().status
    }
}

fn servers_of(caller: &Caller) -> Vec<&'static str> {
    let works = |server: &&str| !caller.call(&format!("{server}__echo"), json!({})).failed();
    SERVERS.into_iter().filter(works).collect()
}

fn remove(oidc: &mut Value, group: &str) {
    oidc["profiles"].as_object_mut().unwrap().remove(group);
}

#[test]
fn every_group_counts_only_if_the_mapping_says_so() {
    let company = Company::start(true);
    assert_eq!(servers_of(&company.caller("ada", &["money", "x", "helpdesk"])), ["wiki", "ledger"]);
    let root = company.caller("bo", &["root", "helpdesk"]);
    assert_eq!(servers_of(&root), SERVERS);
    assert_mentions(&root.tools(), &["call_allowed_tool"]);
    assert_eq!(servers_of(&Company::start(false).caller("ada", &["money", "helpdesk"])), ["wiki"]);
}

#[test]
fn a_removed_group_loses_its_calls_and_streams_and_others_lose_nothing() {
    let mut company = Company::start(true);
    // The first of Ada's tokens keeps the profile, and the one with the stream does not.
    let as_intern = company.caller("ada", &["interns"]);
    let ada = company.caller("ada", &["helpdesk"]);
    let bo = company.caller("bo", &["helpdesk", "money"]);
    let cy = company.caller("cy", &["money"]);
    let [mut of_ada, mut of_bo, mut of_cy] = [&ada, &bo, &cy].map(Caller::listen);
    company.edit(|oidc| remove(oidc, "helpdesk"));

    assert_eq!(ada.prepare_call("wiki__echo", json!({})).send().status, 403);
    assert_eq!(bo.prepare_call("wiki__echo", json!({})).send().status, 404);
    while of_ada.next().or_else(|| of_bo.next()).is_some() {}
    assert_eq!(servers_of(&company.gateway.caller(&bo.token, Era::Handshake)), ["ledger"]);
    assert_eq!([servers_of(&cy), servers_of(&as_intern)], [["ledger"], ["wiki"]]);
    company.rig.config["profiles"]["billing"]["servers"] = json!(["payroll"]);
    company.edit(|oidc| oidc["profiles"]["helpdesk"] = json!("support"));
    assert!(of_cy.next().is_some());
    assert_eq!(servers_of(&ada), ["wiki"]);
    assert!(!company.gateway.log().contains("restart"));
}

#[test]
fn a_broken_mapping_runs_no_call_and_another_providers_admits_nobody() {
    let mut company = Company::start(true);
    let ada = company.caller("ada", &["helpdesk"]);
    company.edit(|oidc| oidc["profiles"]["helpdesk"] = json!("suport"));
    assert_mentions(&ada.call("wiki__echo", json!({})).failure(), &["operator"]);
    company.edit(|oidc| oidc["profiles"]["helpdesk"] = json!("support"));
    eventually(|| servers_of(&ada) == ["wiki"]);
    company.edit(|oidc| oidc["issuer"] = json!("https://other.example.com"));
    assert_eq!(company.status_of(&ada), 403);
    company.rig.config["gateway"] = json!({});
    company.rig.save();
    assert_eq!(company.status_of(&ada), 403);
}
