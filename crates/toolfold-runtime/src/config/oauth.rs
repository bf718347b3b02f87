//! An entry's `oauth`: how to log in to its server.

use std::collections::BTreeMap;
use std::fmt;

use super::node::{Node, Value};
use super::{Problem, keys};

/// The keys that describe a client. Toolfold's spelling comes first.
const CLIENT_KEYS: &[&[&str]] = &[
    &["clientId", "client_id", "CLIENT_ID"],
    &["clientSecret", "client_secret", "CLIENT_SECRET"],
    &["scopes", "scope"],
    &["callbackPort", "callback_port"],
];
/// Hosts have keys that resemble these, so a near miss is only reported.
const PROVIDER_KEYS: &[&str] = &["authorizationParams", "resource", "issuer", "grant"];
/// The parameters that tie a provider's answer to one login, or that have a key of their own.
const OWN_PARAMETERS: &[&str] = &[
    "response_type",
    "client_id",
    "redirect_uri",
    "state",
    "code_challenge",
    "code_challenge_method",
    "scope",
    "resource",
];

/// How to log in to a server. `docs/logins.md` has each key. `Debug` prints no secret.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
    pub authorization_params: BTreeMap<String, String>,
    pub resource: Resource,
    /// The issuer to accept from a provider that publishes another than its address.
    pub issuer: Option<String>,
    pub grant: GrantType,
    /// The server's name at the gateway's provider, in a token exchange.
    pub audience: Option<String>,
    /// Keys that have no effect. Hosts' entries have such, so they do not keep a config from loading.
    pub unknown_keys: Vec<String>,
}

/// What requests to the provider give as `resource` (RFC 8707).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Resource {
    /// The address that the server publishes for itself.
    #[default]
    Published,
    Named(String),
    Omitted,
}

/// How tokens are first obtained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GrantType {
    /// A person approves in a browser.
    #[default]
    AuthorizationCode,
    /// The client is a service account, and acts as itself.
    ClientCredentials,
    /// A gateway trades its caller's token for one that is meant for the server (RFC 8693).
    TokenExchange,
}

impl OAuth {
    /// Reads what [`members`] gave. `expand` fills in a text's variables, if it can.
    pub(super) fn read(
        members: &[(String, Node)],
        expand: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Result<OAuth, Problem> {
        let mut oauth = OAuth::default();
        let is_exchange =
            members.iter().any(|it| it.0 == "grant" && it.1.string() == Ok("token_exchange"));
        for (name, node) in members {
            match name.as_str() {
                "clientId" => oauth.client_id = expand(node.string()?),
                "clientSecret" => oauth.client_secret = expand(node.string()?),
                "scopes" => {
                    let spaced = |text: &str| text.split_whitespace().map(str::to_owned).collect();
                    oauth.scopes = node.string().map(spaced).or_else(|_| node.strings())?;
                }
                "callbackPort" => {
                    let port = u16::try_from(node.count()?)
                        .map_err(|_| node.problem("must be a port, up to 65535"))?;
                    oauth.callback_port = Some(port);
                }
                "authorizationParams" => {
                    for (name, node) in node.members()? {
                        if OWN_PARAMETERS.contains(&name.as_str()) {
                            return Err(node.problem("is a parameter that Toolfold sets itself"));
                        }
                        let value = expand(node.text()?).unwrap_or_default();
                        oauth.authorization_params.insert(name.clone(), value);
                    }
                }
                "resource" => {
                    oauth.resource = match &node.value {
                        Value::Bool(true) => Resource::Published,
                        Value::Bool(false) => Resource::Omitted,
                        Value::String(text) => Resource::Named(expand(text).unwrap_or_default()),
                        _ => return Err(node.problem("must be false, or the value to send")),
                    }
                }
                "issuer" => oauth.issuer = expand(node.string()?),
                "grant" => {
                    oauth.grant = node.choice(&[
                        ("authorization_code", GrantType::AuthorizationCode),
                        ("client_credentials", GrantType::ClientCredentials),
                        ("token_exchange", GrantType::TokenExchange),
                    ])?;
                }
                "audience" if is_exchange => oauth.audience = expand(node.string()?),
                _ => oauth.unknown_keys.push(name.clone()),
            }
        }
        Ok(oauth)
    }

    /// Logs a warning for each key that has no effect.
    pub(crate) fn report_unknown_keys(&self, server: &str) {
        /// Room for any real key.
        const KEY_CHARS: usize = 80;
        for key in &self.unknown_keys {
            let key = toolfold_core::clean_line(key, KEY_CHARS);
            let known = client_keys().chain(PROVIDER_KEYS.iter().copied());
            let known = known.collect::<Vec<_>>().join(", ");
            tracing::warn!("{server}: `oauth.{key}` has no effect; the keys there are {known}");
        }
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("OAuth").field("scopes", &self.scopes).finish_non_exhaustive()
    }
}

/// The members of an `oauth` that say something, under Toolfold's name for those that it knows.
pub(super) fn members(object: &Node) -> Result<Vec<(String, Node)>, Problem> {
    let mut members = Vec::new();
    for (name, node) in object.members()? {
        if let Some(names) = CLIENT_KEYS.iter().find(|names| names.contains(&name.as_str())) {
            members.push((names[0].to_owned(), node.clone()));
            continue;
        }
        keys::refuse_near_miss(name, node, client_keys())?;
        keys::refuse_misplaced(name, node)?;
        // Hosts write null for a setting that is not given.
        let is_idle = if PROVIDER_KEYS.contains(&name.as_str()) || name == "audience" {
            matches!(node.value, Value::Null) || node.string() == Ok("")
        } else {
            name == "enabled" || keys::is_harmless(name, node)
        };
        if !is_idle {
            members.push((name.clone(), node.clone()));
        }
    }
    Ok(members)
}

fn client_keys() -> impl Iterator<Item = &'static str> {
    CLIENT_KEYS.iter().map(|names| names[0])
}
