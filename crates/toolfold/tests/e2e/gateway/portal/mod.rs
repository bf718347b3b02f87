//! The pages on which callers connect their own accounts.

mod browser;
mod pages;
mod sign_in;

use serde_json::json;

use self::browser::{Browser, HOME, ORIGIN, PREFIX};
use super::{Caller, Gateway, new_token};
use crate::logins::provider::Provider;
use crate::rig::{Era, Rig, assert_mentions, eventually};

/// A gateway with the protected servers `wiki` and `payroll`. Ada and Bo have only the first.
struct Company {
    rig: Rig,
    provider: Provider,
    gateway: Gateway,
    ada: String,
    bo: String,
}

impl Company {
    fn start() -> Self {
        let (mut rig, provider) = servers();
        rig.config["profiles"] = json!({"support": {"servers": ["wiki"]}});
        let [ada, bo] = ["ada", "bo"].map(|name| new_token(&rig, &[name, "--profile", "support"]));
        Self { gateway: Gateway::start(&rig), rig, provider, ada, bo }
    }

    fn caller(&self, token: &str) -> Caller {
        self.gateway.caller(token, Era::Stateless)
    }

    /// A browser that has been sent to the provider, and the address to which that sends it back.
    #[track_caller]
    fn approving(&self, token: &str) -> (Browser, String) {
        let mut browser = Browser::signed_in(&self.gateway, token);
        assert_eq!(browser.open(&link_for(&self.caller(token), "wiki")), 200, "{}", browser.html);
        assert_eq!(browser.submit("connect", &[]), 303, "{}", browser.html);
        let callback = self.provider.approve(&browser.elsewhere).to_string();
        (browser, callback)
    }

    #[track_caller]
    fn connected(&self, token: &str) -> Browser {
        let (mut browser, callback) = self.approving(token);
        assert_eq!(browser.open(&callback), 200, "{}", browser.html);
        browser
    }

    fn can_call(&self, token: &str) -> bool {
        !self.caller(token).call("wiki__whoami", json!({})).raw.contains(HOME)
    }

    /// Waits for the audit to have this many refusals of the caller.
    fn await_refusals(&self, caller: &str, count: usize) {
        eventually(|| {
            let lines = self.gateway.audit();
            lines.iter().filter(|it| it["caller"] == caller && it["status"] == 403).count() == count
        });
    }
}

fn servers() -> (Rig, Provider) {
    let (mut rig, provider) = (Rig::new(), Provider::start());
    rig.config["gateway"] = json!({"url": format!("{ORIGIN}{PREFIX}/mcp")});
    for name in ["wiki", "payroll"] {
        rig.entry(name, json!({"url": provider.url(), "oauth": {"scopes": ["read"]}}));
    }
    (rig, provider)
}

/// The address that a call gives to a caller who has no login.
#[track_caller]
fn link_for(caller: &Caller, server: &str) -> String {
    let text = caller.call(&format!("{server}__whoami"), json!({})).failure();
    let link = text[text.find(HOME).expect(&text)..].split_whitespace().next().unwrap();
    link.trim_end_matches(['.', ',']).to_owned()
}

#[test]
fn a_link_leads_through_sign_in_and_the_provider_to_a_working_call_on_any_replica() {
    let company = Company::start();
    let other = Gateway::start(&company.rig);
    let link = link_for(&company.caller(&company.ada), "wiki");
    assert!(!link.contains("ada&") && !link.contains("token"), "{link}");

    let mut browser = Browser::at(&company.gateway);
    assert_eq!(browser.open(&link), 200);
    browser.replica = other.address.clone();
    assert_eq!(browser.submit("token", &[("token", &format!(" Bearer {} ", company.ada))]), 200);
    assert_mentions(&browser.html, &["token:ada", "account at <b>wiki", "Not connected"]);
    assert_eq!(browser.submit("connect", &[]), 303);
    browser.replica = company.gateway.address.clone();
    assert_eq!(browser.open(company.provider.approve(&browser.elsewhere).as_str()), 200);
    assert_mentions(&browser.html, &["<b>wiki</b> is connected"]);

    for gateway in [&company.gateway, &other] {
        gateway.caller(&company.ada, Era::Handshake).call("wiki__whoami", json!({})).success();
    }
    assert!(!company.can_call(&company.bo));
    assert_eq!(browser.submit("disconnect", &[]), 200);
    assert_mentions(&browser.html, &["Not connected"]);
    assert!(!company.can_call(&company.ada));
}

#[test]
fn the_audit_has_who_connected_and_disconnected_which_server() {
    let company = Company::start();
    let mut browser = company.connected(&company.ada);
    let mut stale_tab = browser.clone();
    assert_eq!([browser.submit("disconnect", &[]), stale_tab.submit("disconnect", &[])], [200; 2]);
    company.connected(&company.bo);
    let logins = || {
        let lines = company.gateway.audit().into_iter().filter(|it| it["event"] == "login");
        Vec::from_iter(lines.map(|it| json!([it["caller"], it["server"], it["outcome"]])))
    };
    let expected = [
        json!(["token:ada", "wiki", "connected"]),
        json!(["token:ada", "wiki", "disconnected"]),
        json!(["token:bo", "wiki", "connected"]),
    ];
    eventually(|| logins().contains(&expected[2]));
    assert_eq!(logins(), expected);
}

#[test]
fn another_persons_link_is_refused_and_works_once_its_owner_signs_in() {
    let company = Company::start();
    let link = link_for(&company.caller(&company.ada), "wiki");
    let mut browser = Browser::at(&company.gateway);
    browser.open(&link);
    assert_eq!(browser.submit("token", &[("token", &company.bo)]), 403);
    assert_mentions(&browser.html, &["made for someone else", "token:bo"]);
    assert!(!browser.html.contains("/connect") && !browser.html.contains("token:ada"));
    company.await_refusals("token:bo", 1);

    browser.submit("sign-out", &[]);
    assert_eq!(browser.submit("token", &[("token", &company.ada)]), 200);
    assert_mentions(&browser.html, &["account at <b>wiki"]);
}

#[test]
fn a_providers_answer_counts_once_and_only_in_the_browser_that_asked() {
    let company = Company::start();
    let (mut own, callback) = company.approving(&company.ada);
    // Bo is sent Ada's page at the provider, or its answer, while a login of his own is under way.
    let (of_bo, _) = company.approving(&company.bo);
    let also_of_ada = Browser::signed_in(&company.gateway, &company.ada);
    for mut browser in [Browser::at(&company.gateway), of_bo, also_of_ada] {
        assert_eq!(browser.open(&callback), 403);
    }
    assert_eq!(own.open(&callback.replace("state=", "state=x")), 403);
    assert!(company.provider.state().token_requests.is_empty());
    assert!(!company.can_call(&company.ada) && !company.can_call(&company.bo));

    let mut with_earlier_cookie = own.clone();
    assert_eq!(own.open(&callback), 200);
    assert_eq!([own.open(&callback), with_earlier_cookie.open(&callback)], [403; 2]);
    assert_eq!(company.provider.state().token_requests.len(), 1);
    assert!(company.can_call(&company.ada) && !company.can_call(&company.bo));
    company.await_refusals("token:ada", 4);
}

#[test]
fn a_server_of_another_profile_is_not_listed_and_is_refused_as_an_unknown_one_is() {
    let company = Company::start();
    let of_everything = Browser::signed_in(&company.gateway, &new_token_known_to(&company, "cy"));
    assert_mentions(&of_everything.html, &["payroll", "wiki"]);
    let browser = company.connected(&company.ada);
    assert!(!browser.html.contains("payroll"));
    let link = link_for(&company.caller(&company.bo), "wiki");
    let of_bo = Browser::signed_in(&company.gateway, &company.bo);
    let refusals = |server: &str| {
        let mut tabs = [of_bo.clone(), of_bo.clone(), browser.clone()];
        let statuses = [
            tabs[0].open(&link.replace("wiki", server)),
            tabs[1].submit("connect", &[("server", server)]),
            tabs[2].submit("disconnect", &[("server", server)]),
        ];
        assert_eq!(statuses, [403; 3]);
        tabs.map(|tab| tab.html)
    };
    assert_eq!(refusals("payroll"), refusals("misspelt"));
    company.await_refusals("token:bo", 4);
}

#[test]
fn revoking_a_token_ends_its_cookie_and_leaves_a_new_one_of_that_name_no_login() {
    let company = Company::start();
    let link = link_for(&company.caller(&company.ada), "wiki");
    let mut browser = company.connected(&company.ada);
    let mut late = browser.clone();
    late.open(&link);
    assert_eq!(late.submit("connect", &[]), 303);
    let callback = company.provider.approve(&late.elsewhere).to_string();
    let holds_tokens = || {
        let holds = |path| std::fs::read_to_string(path).unwrap().contains("-refresh-");
        company.rig.files("state/logins").into_iter().any(holds)
    };
    assert!(holds_tokens());
    assert_eq!(company.rig.run(&["token", "revoke", "ada"]).code, Some(0));
    // Most likely before the gateway has heard of it.
    assert_eq!(late.open(&callback), 403);
    let successor = new_token_known_to(&company, "ada");
    assert!(!company.can_call(&successor) && !holds_tokens());
    assert_eq!(browser.clone().submit("disconnect", &[]), 403);
    browser.open(HOME);
    assert_mentions(&browser.html, &["<h1>Sign in"]);
}

fn new_token_known_to(company: &Company, name: &str) -> String {
    let token = new_token(&company.rig, &[name]);
    eventually(|| company.gateway.listing(&token).send().status == 200);
    token
}
