//! Proving who one is at the gateway's own provider.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::get_current_timestamp;
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Browser, HOME, ORIGIN, PREFIX, link_for, servers};
use crate::gateway::{Gateway, oidc::Key};
use crate::logins::provider::{Form, query};
use crate::rig::{Era, Rig, assert_mentions, eventually, http_server};

struct IdentityProvider {
    issuer: String,
    key: Key,
    /// What each unused code was asked for with, and the token that it gives.
    codes: Arc<Mutex<HashMap<String, (Form, String)>>>,
}

impl IdentityProvider {
    fn start() -> Self {
        let (key, codes) = (Key::new("a"), Arc::new(Mutex::new(HashMap::<_, (Form, _)>::new())));
        let (public, unused) = (key.public(), codes.clone());
        let issuer = http_server(move |exchange| {
            let issuer = format!("http://{}", exchange.header("host").unwrap());
            let document = match &*exchange.path {
                "/.well-known/openid-configuration" => json!({
                    "issuer": issuer, "jwks_uri": format!("{issuer}/keys"),
                    "authorization_endpoint": format!("{issuer}/authorize"),
                    "token_endpoint": format!("{issuer}/token"),
                }),
                "/keys" => json!({"keys": [public]}),
                "/token" => {
                    let form = query(&format!("{issuer}?{}", exchange.body));
                    let proof =
                        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
                    match unused.lock().remove(&form["code"]) {
                        Some((asked, token)) if asked["code_challenge"] == proof => {
                            json!({"token_type": "Bearer", "access_token": token})
                        }
                        _ => return exchange.respond(400, &[], r#"{"error": "invalid_grant"}"#),
                    }
                }
                _ => return exchange.respond(404, &[], ""),
            };
            exchange.respond(200, &[("content-type", "application/json")], &document.to_string());
        });
        Self { issuer, key, codes }
    }

    fn gateway(&self, rig: &mut Rig) -> Gateway {
        rig.config["profiles"] = json!({"support": {"servers": ["wiki"]}});
        rig.config["gateway"]["oidc"] = json!({
            "issuer": self.issuer, "clientId": "gateway", "scopes": ["mcp"],
            "profileClaim": "groups", "profiles": {"helpdesk": "support"},
        });
        Gateway::start(rig)
    }

    /// Ada's, but for these claims.
    fn token(&self, changes: Value) -> String {
        let mut claims = json!({
            "iss": self.issuer, "aud": format!("{ORIGIN}{PREFIX}/mcp"), "sub": "ada", "scope": "mcp",
            "groups": ["helpdesk"], "exp": get_current_timestamp() + 600,
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.key.sign(&claims)
    }

    /// Has the browser sign in as the holder of `token`, up to the address that it is sent back to.
    #[track_caller]
    fn approve(&self, browser: &mut Browser, page: &str, token: &str) -> String {
        browser.open(page);
        assert_eq!(browser.submit("sign-in", &[]), 303, "{}", browser.html);
        let asked = query(&browser.elsewhere);
        assert_eq!(asked["resource"], format!("{ORIGIN}{PREFIX}/mcp"));
        assert_mentions(&asked["scope"], &["openid", "mcp"]);
        let code = format!("for-{}", asked["state"]);
        let answer = [("code", &code), ("state", &asked["state"])];
        let callback = Url::parse_with_params(&asked["redirect_uri"], answer).unwrap();
        self.codes.lock().insert(code, (asked, token.to_owned()));
        callback.into()
    }
}

#[test]
fn a_caller_signs_in_at_the_provider_connects_and_can_be_removed() {
    let ((mut rig, wiki), provider) = (servers(), IdentityProvider::start());
    let gateway = provider.gateway(&mut rig);
    let caller = gateway.caller(&provider.token(json!({})), Era::Stateless);
    let link = link_for(&caller, "wiki");

    let mut browser = Browser::at(&gateway);
    let callback = provider.approve(&mut browser, &link, &provider.token(json!({"sub": "<bo>"})));
    assert_eq!(browser.open(&callback), 403);
    assert_mentions(&browser.html, &["made for someone else", "&lt;bo&gt;"]);

    browser.submit("sign-out", &[]);
    let callback = provider.approve(&mut browser, &link, &caller.token);
    assert_eq!(browser.open(&callback), 200, "{}", browser.html);
    assert!(!browser.html.contains("payroll"));
    browser.submit("connect", &[]);
    assert_eq!(browser.open(wiki.approve(&browser.elsewhere).as_str()), 200);
    caller.call("wiki__whoami", json!({})).success();

    assert_eq!(rig.run(&["logout", "--caller", "ada"]).code, Some(0));
    assert_eq!(link_for(&caller, "wiki"), link);
}

#[test]
fn a_sign_in_counts_only_in_its_own_browser_and_with_a_token_that_could_call() {
    let ((mut rig, _wiki), provider) = (servers(), IdentityProvider::start());
    let (gateway, token) = (provider.gateway(&mut rig), provider.token(json!({})));
    let [mut own, mut other, mut stranger] = [(); 3].map(|()| Browser::at(&gateway));
    let callback = provider.approve(&mut own, HOME, &token);
    provider.approve(&mut other, HOME, &token);
    let statuses = [&mut other, &mut stranger, &mut own].map(|it| it.open(&callback));
    assert_eq!((statuses, own.open(&callback)), ([403, 403, 200], 403));

    for fault in [json!({"aud": "other"}), json!({"scope": "openid"}), json!({"groups": []})] {
        let callback = provider.approve(&mut stranger, HOME, &provider.token(fault.clone()));
        assert_eq!(stranger.open(&callback), 403, "{fault}");
    }
}

#[test]
fn a_sign_in_ends_with_its_token() {
    let ((mut rig, _wiki), provider) = (servers(), IdentityProvider::start());
    let gateway = provider.gateway(&mut rig);
    let brief = provider.token(json!({"exp": get_current_timestamp() + 4}));
    let mut browser = Browser::signed_in(&gateway, &brief);
    assert_mentions(&browser.html, &["<h1>Your logins"]);
    eventually(|| browser.open(HOME) == 200 && browser.html.contains("<h1>Sign in"));
}

#[test]
fn a_sign_in_follows_an_edit_of_the_mapping_and_keeps_only_the_groups_that_count() {
    let ((mut rig, _wiki), provider) = (servers(), IdentityProvider::start());
    let gateway = provider.gateway(&mut rig);
    let groups = (0..500).map(|number| format!("group-{number}")).chain(["helpdesk".to_owned()]);
    let token = provider.token(json!({"groups": Vec::from_iter(groups)}));
    let mut browser = Browser::signed_in(&gateway, &token);
    assert!(browser.html.contains("wiki") && browser.cookie.len() < 1000);
    rig.config["gateway"]["oidc"]["profiles"] = json!({"platform": "*"});
    rig.save();
    eventually(|| browser.open(HOME) == 200 && browser.html.contains("<h1>Sign in"));
}
