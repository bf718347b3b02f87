//! JWTs from an OIDC provider that the test plays.

use std::sync::Arc;

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Gateway, new_token};
use crate::rig::{Era, Rig, Script, assert_mentions, eventually, http_server};

const URL: &str = "https://mcp.example.com/mcp";

pub(super) struct Provider {
    issuer: String,
    /// `None` while it is down.
    published: Arc<Mutex<Option<Value>>>,
}

pub(super) struct Key {
    id: &'static str,
    private: EncodingKey,
}

impl Provider {
    pub(super) fn publishing(key: &Key) -> Self {
        let published = Arc::new(Mutex::new(None::<Value>));
        let keys = published.clone();
        let issuer = http_server(move |exchange| {
            let issuer = format!("http://{}", exchange.header("host").unwrap());
            let document = match (&*exchange.path, keys.lock().clone()) {
                ("/.well-known/openid-configuration", Some(_)) => {
                    json!({"issuer": issuer, "jwks_uri": format!("{issuer}/keys")})
                }
                ("/keys", Some(key)) => json!({"keys": [{"kty": "from the future"}, key]}),
                _ => return exchange.respond(503, &[], ""),
            };
            exchange.respond(200, &[], &document.to_string());
        });
        let provider = Self { issuer, published };
        provider.publish(key);
        provider
    }

    fn publish(&self, key: &Key) {
        *self.published.lock() = Some(key.public());
    }

    pub(super) fn gateway(&self, rig: &mut Rig, mut oidc: Value) -> Gateway {
        oidc["issuer"] = json!(self.issuer);
        rig.config["gateway"] = json!({"url": URL, "oidc": oidc});
        Gateway::start_with(rig, &["--http", "127.0.0.1:0"], &[])
    }

    /// Good claims with these changes, in which null removes one.
    pub(super) fn claims(&self, changes: Value) -> Value {
        let expiry = get_current_timestamp() + 600;
        let mut claims = json!({"iss": self.issuer, "aud": URL, "sub": "ada", "exp": expiry});
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        claims
    }
}

impl Key {
    pub(super) fn new(id: &'static str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        Self { id, private: EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref()) }
    }

    pub(super) fn public(&self) -> Value {
        let mut public = Jwk::from_encoding_key(&self.private, Algorithm::ES256).unwrap();
        public.common.key_id = Some(self.id.to_owned());
        json!(public)
    }

    pub(super) fn sign(&self, claims: &Value) -> String {
        let header = Header { kid: Some(self.id.to_owned()), ..Header::new(Algorithm::ES256) };
        jsonwebtoken::encode(&header, claims, &self.private).unwrap()
    }
}

#[test]
fn a_token_must_be_signed_by_the_provider_for_this_gateway_and_be_current() {
    let (key, now) = (Key::new("a"), get_current_timestamp());
    let provider = Provider::publishing(&key);
    let gateway = provider.gateway(&mut Rig::new(), json!({}));
    let status = |token: &str| gateway.listing(token).send().status;
    let good = provider.claims(json!({}));
    assert_eq!(status(&key.sign(&good)), 200);
    assert_eq!(status(&key.sign(&provider.claims(json!({"aud": ["other", URL]})))), 200);
    let faults = [
        json!({"exp": now - 1}),
        json!({"exp": null}),
        json!({"nbf": now + 300}),
        json!({"aud": "https://other.example.com/mcp"}),
        json!({"aud": null}),
        json!({"aud": 1}),
        json!({"iss": "https://other.example.com"}),
        json!({"iss": null}),
        json!({"sub": null}),
        json!({"sub": "token:operator"}),
        json!({"sub": "ada\r\nx-admin: yes"}),
    ];
    for fault in faults {
        assert_eq!(status(&key.sign(&provider.claims(fault.clone()))), 401, "{fault}");
    }
    let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let unsigned = format!("{}.{}.", encode(&json!({"alg": "none", "kid": "a"})), encode(&good));
    let published = provider.published.lock().clone().unwrap().to_string();
    let as_secret = EncodingKey::from_secret(published.as_bytes()).unwrap();
    let symmetric =
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &good, &as_secret).unwrap();
    assert_eq!([unsigned, symmetric, Key::new("a").sign(&good)].map(|it| status(&it)), [401; 3]);
}

#[test]
fn the_challenge_leads_to_the_provider_and_names_the_scopes() {
    let key = Key::new("a");
    let provider = Provider::publishing(&key);
    let mut rig = Rig::new();
    let gateway = provider.gateway(&mut rig, json!({"scopes": ["mcp"]}));
    let path = "/.well-known/oauth-protected-resource/mcp";
    let pointer = format!(r#"resource_metadata="https://mcp.example.com{path}", scope="mcp""#);
    let anonymous = gateway.listing("").without("authorization").send();
    assert_eq!(
        anonymous.header("www-authenticate").unwrap(),
        format!(r#"Bearer realm="toolfold", {pointer}"#)
    );
    let metadata = json!({
        "resource": URL, "authorization_servers": [provider.issuer],
        "bearer_methods_supported": ["header"], "scopes_supported": ["mcp"],
    });
    assert_eq!(gateway.get(path).send().reply().json, metadata);
    let with_scope =
        |scope| gateway.listing(&key.sign(&provider.claims(json!({"scope": scope})))).send();
    let lacking = with_scope("openid mcp:other");
    assert_eq!((lacking.status, with_scope("openid mcp").status), (403, 200));
    assert_mentions(lacking.header("www-authenticate").unwrap(), &["insufficient_scope", &pointer]);
    eventually(|| gateway.audit().iter().any(|it| it["status"] == 403 && it["caller"] == "ada"));
}

#[test]
fn entra_is_asked_for_a_scope_in_full_and_grants_it_by_its_short_name() {
    let key = Key::new("a");
    let provider = Provider::publishing(&key);
    let own = format!("{URL}/use");
    for (scopes, granting, lacking) in [
        (json!(["api://app/mcp", "offline_access"]), json!({"scp": "a mcp"}), json!({"scp": "a"})),
        (json!([own]), json!({"scp": "use", "tid": "t"}), json!({"scp": "use"})),
        (json!(["api://app/.default"]), json!({"roles": ["robot"]}), json!({})),
    ] {
        let gateway =
            provider.gateway(&mut Rig::new(), json!({"scopes": scopes, "audience": "app"}));
        let metadata = gateway.get("/.well-known/oauth-protected-resource/mcp").send().reply();
        assert_eq!(metadata.json["scopes_supported"], scopes);
        let status = |mut claims: Value, audience: &str| {
            claims["aud"] = json!(audience);
            gateway.listing(&key.sign(&provider.claims(claims))).send().status
        };
        let statuses =
            [status(granting.clone(), "app"), status(granting, "other"), status(lacking, "app")];
        assert_eq!(statuses, [200, 401, 403], "{scopes}");
    }
}

#[test]
fn a_service_account_serves_every_caller() {
    let rig = crate::logins::with_service_account();
    let token = new_token(&rig, &["ada"]);
    let gateway = Gateway::start(&rig);
    gateway.caller(&token, Era::Handshake).call("wiki__whoami", json!({})).success();
}

#[test]
fn keys_follow_a_rotation_and_outlast_an_outage() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let provider = Provider::publishing(&old);
    let gateway = provider.gateway(&mut Rig::new(), json!({}));
    let status = |token: &str| gateway.listing(token).send().status;
    let [by_old, by_new] = [&old, &new].map(|key| key.sign(&provider.claims(json!({}))));
    assert_eq!(status(&by_old), 200);
    provider.publish(&new);
    assert_eq!([status(&by_new), status(&by_old)], [200, 401]);
    provider.published.lock().take();
    assert_eq!(
        [status(&by_old), status(&new.sign(&provider.claims(json!({"sub": "bo"}))))],
        [401, 200]
    );
}

#[test]
fn a_claim_selects_the_profile_and_no_match_selects_nothing() {
    let (key, mut rig) = (Key::new("a"), Rig::new());
    let provider = Provider::publishing(&key);
    rig.server("wiki", Script::default());
    rig.server("payroll", Script::default());
    rig.config["profiles"] = json!({"support": {"servers": ["wiki"]}});
    let oidc =
        json!({"profileClaim": "realm.roles", "profiles": {"admins": "*", "helpdesk": "support"}});
    let gateway = provider.gateway(&mut rig, oidc);
    let token = |roles: Value| key.sign(&provider.claims(json!({"realm": {"roles": roles}})));
    let sees_payroll =
        |roles| gateway.caller(&token(roles), Era::Handshake).tools().contains("payroll");
    assert!(sees_payroll(json!(["helpdesk", "admins"])));
    assert!(!sees_payroll(json!("helpdesk")));
    assert_eq!(gateway.listing(&token(json!(["support"]))).send().status, 403);
}

#[test]
fn a_stream_ends_with_its_token_and_the_session_goes_on_with_the_next() {
    let key = Key::new("a");
    let provider = Provider::publishing(&key);
    let gateway = provider.gateway(&mut Rig::new(), json!({}));
    let lasting = gateway.caller(&key.sign(&provider.claims(json!({}))), Era::Handshake);
    let mut brief = lasting.clone();
    brief.token = key.sign(&provider.claims(json!({"exp": get_current_timestamp() + 3})));
    let mut stream = brief.listen();
    assert_eq!(stream.status, 200);
    assert!(stream.next().is_none());
    assert_mentions(&brief.request("ping", json!({})).failure(), &["expired"]);
    assert_eq!(lasting.request("ping", json!({})).result(), json!({}));
}
