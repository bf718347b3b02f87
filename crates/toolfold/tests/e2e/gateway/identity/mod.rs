//! Callers who act as themselves. Logins are made through the runtime, as by one more replica.

mod elicitation;
mod exchange;
mod known_callers;

use std::{fs, sync::Arc, thread};

use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::runtime::{Builder, Runtime};
use toolfold_runtime::{
    Config, Engine, Home,
    oauth::{CallerLogins, LoginError, LoginHolder, Proof, delete_logins_of},
};
use toolfold_wire::Signer;

use super::{Caller, Gateway, TOKEN, new_token};
use crate::logins::{logged_in, provider::Provider};
use crate::rig::{Era, Rig, assert_mentions, http_server};

/// The protected server `wiki`, and the tokens of the callers Ada and Bo.
struct Team {
    rig: Rig,
    provider: Provider,
    ada: String,
    bo: String,
    runtime: Runtime,
}

impl Team {
    fn new() -> Self {
        let (mut rig, provider) = (Rig::new(), Provider::start());
        rig.entry("wiki", json!({"url": provider.url()}));
        let [ada, bo] = ["ada", "bo"].map(|name| new_token(&rig, &[name]));
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        Self { rig, provider, ada, bo, runtime }
    }

    /// Each is a replica of its own.
    fn engine(&self) -> Engine {
        let config = Config::load(&self.rig.path("config.json")).unwrap();
        self.runtime.block_on(Engine::open(config, Home::at(self.rig.path(""))))
    }

    fn logins(&self, token: &str) -> CallerLogins {
        let name = if token == self.ada { "token:ada" } else { "token:bo" };
        let page = Url::parse("https://mcp.example.com/logins").unwrap();
        let holder = LoginHolder::new(Proof::Token(Sha256::digest(token).into()), page, "".into());
        let caller = toolfold_runtime::Caller {
            name: name.to_owned(),
            logins: Some(Arc::new(holder)),
            signer: Signer::new(b""),
        };
        CallerLogins::of(&self.engine().caller_session(caller, None).unwrap()).unwrap()
    }

    /// The address to which the provider sends the person back.
    fn approve(&self, token: &str, server: &str) -> String {
        let page = self.runtime.block_on(self.logins(token).begin(server)).unwrap();
        self.provider.approve(&page).into()
    }

    fn finish(&self, token: &str, callback: &str) -> Result<String, LoginError> {
        self.runtime.block_on(self.logins(token).finish(callback))
    }

    fn log_in(&self, token: &str) {
        assert_eq!(self.finish(token, &self.approve(token, "wiki")).unwrap(), "wiki");
    }

    /// The number of the token with which a call succeeds.
    #[track_caller]
    fn token_used(&self, caller: &Caller) -> String {
        caller.call("wiki__whoami", json!({})).success();
        self.provider.state().served.last().unwrap().rsplit('-').next().unwrap().to_owned()
    }
}

fn link_at(gateway: &Gateway, server: &str) -> String {
    format!("http://{}/logins?server={server}&for=", gateway.address)
}

#[test]
fn each_caller_is_told_where_to_log_in_and_then_acts_under_their_own_login_on_every_replica() {
    let team = Team::new();
    let replicas = [(); 2].map(|()| Gateway::start(&team.rig));
    for (gateway, era) in replicas.iter().zip([Era::Stateless, Era::Handshake]) {
        let (ada, link) = (gateway.caller(&team.ada, era), link_at(gateway, "wiki"));
        assert_mentions(&ada.tools(), &[&format!("http://{}/logins for: wiki", gateway.address)]);
        assert_mentions(&ada.activate(json!({"group": "wiki"})), &[&link]);
        assert_mentions(&ada.call("wiki__whoami", json!({})).failure(), &[&link]);
    }
    team.log_in(&team.ada);
    let [ada, bo] = [&team.ada, &team.bo].map(|it| replicas[0].caller(it, Era::Stateless));
    assert_mentions(&ada.activate(json!({"query": "publish"})), &["wiki__publish"]);
    assert!(!ada.tools().contains("/logins") && ada.tools().contains("publish"));
    assert!(!bo.activate(json!({"query": "publish"})).contains("wiki__publish"));
    assert!(bo.call("wiki__whoami", json!({})).failed());

    team.log_in(&team.bo);
    for address in replicas.iter().map(|it| &it.address) {
        assert_eq!([&ada, &bo].map(|it| team.token_used(&it.at(address))), ["1", "2"]);
    }
    assert_eq!(team.provider.state().registrations, 1);
    assert!(replicas[0].caller(TOKEN, Era::Stateless).call("wiki__whoami", json!({})).failed());
}

#[test]
fn a_callers_login_is_renewed_once_under_concurrent_calls_on_several_replicas() {
    let team = Team::new();
    team.log_in(&team.ada);
    let replicas = [(); 3].map(|()| Gateway::start(&team.rig));
    let hosts = replicas.each_ref().map(|it| it.caller(&team.ada, Era::Stateless));
    hosts.iter().for_each(|host| assert_eq!(team.token_used(host), "1"));
    team.provider.revoke_access();
    thread::scope(|scope| {
        for host in hosts.iter().cycle().take(12) {
            scope.spawn(|| host.call("wiki__whoami", json!({})).success());
        }
    });
    assert_eq!(team.provider.refreshes(), 1);
}

#[test]
fn a_flow_counts_once_in_time_and_for_its_own_caller_and_server() {
    let mut team = Team::new();
    team.rig.entry("crm", json!({"url": team.provider.url()}));
    let is_refused = |token: &str, callback: &str| {
        matches!(team.finish(token, callback), Err(LoginError::ForeignCallback))
    };
    let callback = team.approve(&team.ada, "wiki");
    team.approve(&team.ada, "crm");
    team.approve(&team.bo, "wiki");
    assert!(is_refused(&team.bo, &callback));
    assert!(is_refused(&team.ada, &callback.replace("/wiki", "/crm")));
    assert!(is_refused(&team.ada, &callback.replace("state=", "state=x")));
    assert_eq!(team.finish(&team.ada, &callback).unwrap(), "wiki");
    assert!(is_refused(&team.ada, &callback));

    let late = team.approve(&team.bo, "crm");
    for path in team.rig.files("state/logins").iter().filter(|it| it.extension().unwrap() == "flow")
    {
        if let Ok(mut flow) = serde_json::from_slice::<Value>(&fs::read(path).unwrap()) {
            flow[1]["expires"] = json!(flow[1]["expires"].as_u64().unwrap() - 600);
            fs::write(path, flow.to_string()).unwrap();
        }
    }
    assert!(is_refused(&team.bo, &late));
    assert_eq!(team.provider.state().token_requests.len(), 1);
}

#[test]
fn a_deleted_login_is_not_used_again_and_leaves_other_callers_theirs() {
    let team = Team::new();
    let gateway = Gateway::start(&team.rig);
    let [ada, bo] = [&team.ada, &team.bo].map(|it| gateway.caller(it, Era::Stateless));
    let is_connected = |token: &str| {
        let listed = team.runtime.block_on(team.logins(token).list()).unwrap();
        listed.iter().any(|it| it.server == "wiki" && it.is_connected)
    };
    for caller in [&ada, &bo] {
        team.log_in(&caller.token);
        team.token_used(caller);
    }
    assert!(team.runtime.block_on(team.logins(&team.ada).delete("wiki")).unwrap());
    assert_mentions(&ada.call("wiki__whoami", json!({})).failure(), &[&link_at(&gateway, "wiki")]);
    assert_eq!([is_connected(&team.ada), is_connected(&team.bo)], [false, true]);
    assert_eq!(team.token_used(&bo), "2");

    let (waiting, engine) = (team.approve(&team.bo, "wiki"), team.engine());
    assert_eq!(team.runtime.block_on(delete_logins_of(engine.store(), "token:bo")).unwrap(), 1);
    assert!(team.finish(&team.bo, &waiting).is_err());
    assert!(bo.call("wiki__whoami", json!({})).failed());
    for path in team.rig.files("state/logins") {
        assert!(!fs::read_to_string(path).unwrap().contains("-refresh-"));
    }
}

#[test]
fn a_caller_gets_neither_the_operators_login_nor_what_was_listed_with_it() {
    let rig = logged_in(&json!("files"));
    let token = new_token(&rig, &["ada"]);
    let gateway = Gateway::start(&rig);
    assert_mentions(&gateway.caller(TOKEN, Era::Stateless).tools(), &["whoami"]);
    let ada = gateway.caller(&token, Era::Stateless);
    let told =
        [ada.activate(json!({"group": "wiki"})), ada.call("wiki__crash", json!({})).failure()];
    for text in &told {
        assert_mentions(text, &[&link_at(&gateway, "wiki")]);
    }
    assert!(!(told.concat() + &ada.tools()).contains("whoami"));
}

#[test]
fn a_rest_service_is_called_under_each_callers_own_login() {
    let mut team = Team::new();
    let service = http_server(|exchange| match exchange.header("authorization") {
        _ if exchange.path == "/openapi.json" => {
            let paths = json!({"/me": {"get": {"operationId": "me"}}});
            let document = json!({"openapi": "3.0.0", "info": {"title": "Hub"}, "paths": paths});
            exchange.respond(200, &[], &document.to_string());
        }
        Some(sent) => exchange.respond(200, &[], &format!("user {}", &sent[sent.len() - 1..])),
        None => exchange.respond(401, &[], ""),
    });
    team.provider.state().ignores_resource = true;
    let oauth = json!({"issuer": team.provider.origin, "scopes": ["read"]});
    team.rig.entry("hub", json!({"openapi": format!("{service}/openapi.json"), "oauth": oauth}));
    let gateway = Gateway::start(&team.rig);
    let callers = [&team.ada, &team.bo].map(|it| gateway.caller(it, Era::Stateless));
    for caller in &callers {
        assert_mentions(&caller.call("hub__me", json!({})).failure(), &[&link_at(&gateway, "hub")]);
        team.finish(&caller.token, &team.approve(&caller.token, "hub")).unwrap();
    }
    for (caller, user) in callers.iter().zip(["user 1", "user 2"]) {
        assert_mentions(&caller.call("hub__me", json!({})).success(), &[user]);
    }
}
