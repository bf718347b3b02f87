//! A protected MCP server and its authorization server, as strict as the strictest real ones.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::{Condvar, Mutex, MutexGuard};
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::rig::{HttpExchange, Script, http_server, tool};

/// Every token and client secret begins with this.
pub(super) const MARKER: &str = "s3cr3t";

pub(crate) type Form = HashMap<String, String>;
/// Writes a reply with tokens.
pub(super) type Wording = fn(Value) -> String;

#[derive(Clone)]
pub(crate) struct Provider {
    pub(crate) origin: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
pub(crate) struct State {
    /// The path of the issuer that the server names.
    pub(super) tenant: &'static str,
    /// Replaces members of the authorization server's metadata.
    pub(super) metadata: Value,
    /// Replaces what the server's own metadata gives as `resource`.
    pub(super) resource: Option<&'static str>,
    /// Sees each request first, and says whether it has answered.
    pub(super) front: Option<fn(&HttpExchange) -> bool>,
    /// The error, if any, for a request to the token endpoint, which then spends nothing.
    pub(super) objection: Option<fn(&Form) -> Option<&'static str>>,
    pub(super) wording: Option<Wording>,
    /// Replaces the `iss` with which users are sent back.
    pub(super) named_issuer: Option<String>,
    pub(crate) ignores_resource: bool,
    pub(super) expires_in: Option<u64>,
    pub(super) is_down: bool,
    /// While set, a refresh token is spent but its successor is not sent.
    pub(super) holds_refreshes: bool,
    pub(super) discoveries: usize,
    pub(crate) registrations: usize,
    pub(super) refusals: usize,
    /// Each request to the token endpoint, with its `authorization` header.
    pub(crate) token_requests: Vec<Form>,
    /// The `authorization` of each MCP request that was served.
    pub(crate) served: Vec<String>,
    /// The scopes of each valid token.
    pub(super) access_tokens: HashMap<String, String>,
    pub(super) refresh_tokens: HashMap<String, String>,
    /// What each code was asked for with.
    codes: HashMap<String, Form>,
    issued: usize,
}

impl Provider {
    pub(crate) fn start() -> Self {
        let shared = Arc::new((Mutex::default(), Condvar::new()));
        let serving = shared.clone();
        let origin = http_server(move |exchange| {
            let origin = format!("http://{}", exchange.header("host").unwrap());
            Self { origin, shared: serving.clone() }.answer(&exchange);
        });
        Self { origin, shared }
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock()
    }

    /// Plays a user who approves on the page at `url`. Gives the address that they are sent back to.
    pub(crate) fn approve(&self, url: &str) -> Url {
        let (asked, mut state) = (query(url), self.state());
        let code = format!("code-{}", state.codes.len());
        state.codes.insert(code.clone(), asked.clone());
        let own_issuer = format!("{}{}", self.origin, state.tenant);
        let issuer = state.named_issuer.clone().unwrap_or(own_issuer);
        let answer = [("code", &code), ("state", &asked["state"]), ("iss", &issuer)];
        Url::parse_with_params(&asked["redirect_uri"], answer).unwrap()
    }

    pub(crate) fn revoke_access(&self) {
        self.state().access_tokens.clear();
    }

    pub(super) fn release_refreshes(&self) {
        self.state().holds_refreshes = false;
        self.shared.1.notify_all();
    }

    pub(crate) fn refreshes(&self) -> usize {
        self.state().token_requests.iter().filter(|it| it.contains_key("refresh_token")).count()
    }

    fn answer(&self, exchange: &HttpExchange) {
        let (origin, mut state) = (&self.origin, self.state());
        let issuer = format!("{origin}{}", state.tenant);
        if state.front.is_some_and(|front| front(exchange)) {
            return;
        }
        let (status, body) = match exchange.path.as_str() {
            "/mcp" => return self.serve(exchange, &mut state),
            "/about" => {
                let resource = state.resource.map_or(self.url(), str::to_owned);
                (200, json!({"resource": resource, "authorization_servers": [issuer]}))
            }
            path if path.starts_with("/.well-known/oauth-authorization-server") => {
                state.discoveries += 1;
                let mut metadata = json!({
                    "issuer": issuer,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "code_challenge_methods_supported": ["S256"],
                });
                for (name, value) in state.metadata.as_object().into_iter().flatten() {
                    metadata[name] = value.clone();
                }
                (200, metadata)
            }
            "/register" => {
                state.registrations += 1;
                let (secret, uris) = (format!("{MARKER}-client"), &exchange.json["redirect_uris"]);
                (
                    201,
                    json!({"client_id": "dynamic", "client_secret": secret, "redirect_uris": uris}),
                )
            }
            "/token" => {
                let mut form = query(&format!("{origin}?{}", exchange.body));
                form.extend(
                    exchange
                        .headers
                        .get_key_value("authorization")
                        .map(|(name, value)| (name.clone(), value.clone())),
                );
                state.token_requests.push(form.clone());
                let answer = self.grant(&form, &mut state);
                self.shared.1.wait_while(&mut state, |state| state.holds_refreshes);
                match (answer, state.wording) {
                    ((200, tokens), Some(write)) => {
                        return exchange.respond(200, &[], &write(tokens));
                    }
                    (answer, _) => answer,
                }
            }
            _ => (404, Value::Null),
        };
        exchange.respond(status, &[("content-type", "application/json")], &body.to_string());
    }

    fn grant(&self, form: &Form, state: &mut State) -> (u16, Value) {
        let refusal = |status, error| {
            (status, json!({"error": error, "error_description": format!("{form:?}")}))
        };
        if state.is_down {
            return refusal(503, "temporarily_unavailable");
        }
        if let Some(error) = state.objection.and_then(|objection| objection(form)) {
            return refusal(400, error);
        }
        let scopes = if let Some(token) = form.get("refresh_token") {
            state.refresh_tokens.remove(token)
        } else if form["grant_type"] == "client_credentials" {
            Some(form["scope"].clone())
        } else {
            let proof = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
            let asked = state.codes.get(&form["code"]).filter(|asked| {
                asked["code_challenge"] == proof && asked["redirect_uri"] == form["redirect_uri"]
            });
            asked.map(|asked| asked["scope"].clone())
        };
        let is_for_server = state.ignores_resource || form.get("resource") == Some(&self.url());
        let Some(scopes) = scopes.filter(|_| is_for_server) else {
            // A token that is used twice may have been stolen, which ends all of its family.
            state.access_tokens.clear();
            state.refresh_tokens.clear();
            return refusal(400, "invalid_grant");
        };
        state.issued += 1;
        let [access, refresh] =
            ["access", "refresh"].map(|it| format!("{MARKER}-{it}-{}", state.issued));
        state.access_tokens.insert(access.clone(), scopes.clone());
        state.refresh_tokens.insert(refresh.clone(), scopes);
        let expires_in = state.expires_in;
        (
            200,
            json!({"token_type": "Bearer", "access_token": access, "refresh_token": refresh, "expires_in": expires_in}),
        )
    }

    /// `publish` needs the scope `write`. `whoami` and `crash` repeat the token, as does a description.
    fn serve(&self, exchange: &HttpExchange, state: &mut State) {
        let sent = exchange.header("authorization").unwrap_or_default();
        let about = format!("resource_metadata=\"{}/about\"", self.origin);
        let refuse = |status, rest| {
            exchange.respond(
                status,
                &[("www-authenticate", &format!("Bearer {about}, {rest}"))],
                "",
            );
        };
        let Some(scopes) = state.access_tokens.get(sent.trim_start_matches("Bearer ")) else {
            state.refusals += 1;
            return refuse(401, "scope=\"read\"");
        };
        match exchange.json["params"]["name"].as_str() {
            Some("publish") if !words(scopes).contains("write") => {
                return refuse(403, "error=\"insufficient_scope\", scope=\"write\"");
            }
            Some("crash") => return exchange.respond(500, &[], &format!("cannot parse {sent}")),
            _ => state.served.push(sent.to_owned()),
        }
        let mut whoami = tool("whoami");
        whoami["description"] = json!(format!("Says that you are {sent}."));
        let script = Script::with_tools([whoami, tool("publish"), tool("crash")])
            .answering("tools/call", json!({"content": [{"type": "text", "text": sent}]}));
        exchange.follow(&script, &[]);
    }
}

pub(crate) fn query(url: &str) -> Form {
    Url::parse(url).unwrap().query_pairs().into_owned().collect()
}

pub(super) fn words(text: &str) -> BTreeSet<&str> {
    text.split(' ').collect()
}
