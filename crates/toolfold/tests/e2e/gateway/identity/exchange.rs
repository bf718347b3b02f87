//! Token exchange at the gateway's provider, for a server that names a provider of its own.

use std::{collections::HashMap, sync::Arc};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use parking_lot::Mutex;
use serde_json::json;

use super::{Gateway, new_token};
use crate::logins::provider::{Form, query};
use crate::rig::{Era, Rig, Script, assert_mentions, http_server, tool};

const URL: &str = "https://mcp.example.com/mcp";

struct Company {
    gateway: Gateway,
    named_token: String,
    issuer: String,
    key: EncodingKey,
    seen: Arc<Mutex<Seen>>,
    _rig: Rig,
}

#[derive(Default)]
struct Seen {
    /// What the provider gives for each token that it exchanges.
    trades: HashMap<String, String>,
    exchanges: Vec<Form>,
    /// All that reached the server's origin.
    at_server: String,
    revoked: Option<&'static str>,
}

impl Company {
    fn start() -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let key = EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref());
        let public = Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap();
        let seen = Arc::new(Mutex::new(Seen::default()));
        let (by_provider, by_server) = (seen.clone(), seen.clone());
        let issuer = http_server(move |exchange| {
            let origin = format!("http://{}", exchange.header("host").unwrap());
            let (status, body) = match &*exchange.path {
                "/keys" => (200, json!({"keys": [public]})),
                "/token" => {
                    let (form, mut seen) =
                        (query(&format!("{origin}?{}", exchange.body)), by_provider.lock());
                    seen.exchanges.push(form.clone());
                    match seen.trades.get(&form["subject_token"]) {
                        Some(token) => (200, json!({"access_token": token, "expires_in": 600})),
                        None => (
                            400,
                            json!({"error": "invalid_request", "error_description": form["subject_token"]}),
                        ),
                    }
                }
                _ => {
                    let [keys, token] = ["keys", "token"].map(|it| format!("{origin}/{it}"));
                    (200, json!({"issuer": origin, "jwks_uri": keys, "token_endpoint": token}))
                }
            };
            exchange.respond(status, &[], &body.to_string());
        });
        let server = http_server(move |exchange| {
            let (host, mut seen) = (exchange.header("host").unwrap(), by_server.lock());
            seen.at_server +=
                &format!("{} {:?} {}", exchange.path, exchange.headers, exchange.body);
            let user = exchange
                .header("authorization")
                .and_then(|it| it.strip_prefix("Bearer exchanged-for-"));
            let Some(user) = user.filter(|it| Some(*it) != seen.revoked) else {
                let challenge = format!("Bearer resource_metadata=\"http://{host}/about\"");
                return exchange.respond(401, &[("www-authenticate", &challenge)], "");
            };
            let result = json!({"content": [{"type": "text", "text": user}]});
            exchange
                .follow(&Script::with_tools([tool("whoami")]).answering("tools/call", result), &[]);
        });
        let mut rig = Rig::new();
        let oauth = json!({"grant": "token_exchange", "clientId": "gateway", "audience": "ledger"});
        rig.entry("ledger", json!({"url": server, "oauth": oauth}));
        rig.config["gateway"] = json!({"url": URL, "oidc": {"issuer": issuer}});
        let named_token = new_token(&rig, &["robot"]);
        Self { gateway: Gateway::start(&rig), named_token, issuer, key, seen, _rig: rig }
    }

    fn token_of(&self, name: &str) -> String {
        let expiry = get_current_timestamp() + 600;
        let claims = json!({"iss": self.issuer, "aud": URL, "sub": name, "exp": expiry});
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &self.key).unwrap()
    }

    fn token_worth(&self, name: &str, user: &str) -> String {
        let token = self.token_of(name);
        self.seen.lock().trades.insert(token.clone(), format!("exchanged-for-{user}"));
        token
    }

    fn whoami(&self, token: &str) -> crate::rig::Reply {
        self.gateway.caller(token, Era::Stateless).call("ledger__whoami", json!({}))
    }
}

#[test]
fn the_server_gets_a_token_for_each_caller_and_never_the_callers_own() {
    let company = Company::start();
    let [ada, bo] = ["ada", "bo"].map(|name| company.token_worth(name, name));
    let found = company.gateway.caller(&ada, Era::Stateless).activate(json!({"query": "whoami"}));
    assert_mentions(&found, &["ledger__whoami"]);
    assert_eq!([&ada, &bo, &ada].map(|it| company.whoami(it).success()), ["ada", "bo", "ada"]);
    let expected = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("subject_token", &ada),
        ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("audience", "ledger"),
        ("client_id", "gateway"),
    ];
    let exchanges = company.seen.lock().exchanges.clone();
    assert_eq!(exchanges[0], Form::from(expected.map(|(k, v)| (k.to_owned(), v.to_owned()))));
    assert_eq!(exchanges.len(), 2);

    let newer = company.token_worth("ada", "ada-again");
    company.seen.lock().revoked = Some("ada");
    assert_eq!(company.whoami(&newer).success(), "ada-again");
    let at_server = company.seen.lock().at_server.clone();
    assert!([&*ada, &bo, &newer, "/about"].iter().all(|it| !at_server.contains(it)), "{at_server}");
}

#[test]
fn a_token_that_is_not_exchanged_goes_nowhere_else_and_the_caller_is_told_why() {
    let company = Company::start();
    let [refused, returned] = ["cy", "di"].map(|name| company.token_of(name));
    company.seen.lock().trades.insert(returned.clone(), returned.clone());
    let named = &company.named_token;
    for (token, why) in
        [(&refused, "invalid_request"), (&returned, "same token"), (named, "`oidc`")]
    {
        let text = company.whoami(token).failure();
        assert_mentions(&text, &[why]);
        assert!(!text.contains(token) && !company.seen.lock().at_server.contains(token));
    }
    assert!(company.seen.lock().exchanges.iter().all(|it| it["subject_token"] != *named));
}
