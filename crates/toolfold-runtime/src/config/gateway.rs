//! The `store` and `gateway` settings.

use std::fmt;
use std::time::Duration;

use url::{Host, Url};

use super::node::Node;
use super::{Mapping, Problem, keys};

const KEYS: &[&str] = &[
    "url",
    "allowedHosts",
    "allowedOrigins",
    "oidc",
    "secret",
    "encryptionKeys",
    "metricsToken",
    "audit",
    "auditQueries",
    "maxBodyBytes",
    "maxConnections",
    "maxCallers",
    "maxProcesses",
    "maxRequestsPerCaller",
    "requestsPerMinute",
    "callerIdleSeconds",
    "slowReaderSeconds",
    "drainDelaySeconds",
    "drainSeconds",
];
const OIDC_KEYS: &[&str] = &[
    "issuer",
    "audience",
    "jwksUrl",
    "scopes",
    "callerClaim",
    "profileClaim",
    "profiles",
    "combineProfiles",
    "defaultProfile",
    "clientId",
    "clientSecret",
];
/// 128 bits in hexadecimal, or more in Base64.
const MIN_SECRET_CHARS: usize = 32;

/// How `toolfold serve --http` admits and limits its callers. `docs/gateway.md` has each key.
#[derive(Clone, Debug, PartialEq)]
pub struct Gateway {
    /// The endpoint's address as hosts know it.
    pub url: Option<Url>,
    /// Names without a port, in lower case.
    pub allowed_hosts: Vec<String>,
    /// As browsers send them.
    pub allowed_origins: Vec<String>,
    pub oidc: Option<Oidc>,
    /// Signs sessions, tasks and request states. Without it, one is kept in the store.
    pub secret: Option<Confidential>,
    /// The first encrypts logins and results in Redis, and each decrypts. `secret` counts as the last.
    pub encryption_keys: Vec<Confidential>,
    pub metrics_token: Option<Confidential>,
    pub audit: bool,
    /// Whether the audit has the words of each activation.
    pub audit_queries: bool,
    pub max_body_bytes: usize,
    pub max_connections: usize,
    pub max_callers: usize,
    /// Of stdio servers that are started for single callers.
    pub max_processes: usize,
    /// In flight at once, open streams included.
    pub max_requests_per_caller: usize,
    pub requests_per_minute: Option<usize>,
    pub caller_idle: Duration,
    pub slow_reader: Duration,
    /// `None` leaves it to the address: no load balancer has to notice a gateway on loopback.
    pub drain_delay: Option<Duration>,
    pub drain: Duration,
}

/// The provider whose JWTs are accepted.
#[derive(Clone, Debug, PartialEq)]
pub struct Oidc {
    /// Exactly as in the `iss` claim.
    pub issuer: String,
    pub audience: String,
    /// Found through the issuer's metadata unless it is given.
    pub jwks_url: Option<Url>,
    /// A token must have them all.
    pub scopes: Vec<String>,
    pub caller_claim: String,
    pub mapping: Mapping,
    /// The gateway's own registration at the provider, with which callers sign in to its pages.
    pub client_id: Option<String>,
    pub client_secret: Option<Confidential>,
}

/// Text that `Debug` does not print.
#[derive(Clone, PartialEq, Eq)]
pub struct Confidential(pub String);

/// Fills in a string's variables.
pub(super) type Expand<'a> = &'a mut dyn FnMut(&Node) -> Result<String, Problem>;

impl Default for Gateway {
    fn default() -> Self {
        Self {
            url: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            oidc: None,
            secret: None,
            encryption_keys: Vec::new(),
            metrics_token: None,
            audit: true,
            audit_queries: false,
            // A large file in Base64.
            max_body_bytes: 16 << 20,
            // Each caller has a stream of changes open, and a connection for calls.
            max_connections: 20_000,
            max_callers: 10_000,
            // At the 60 MB of a Node server, 15 GB.
            max_processes: 256,
            // One token may stand for a whole fleet of agents.
            max_requests_per_caller: 2048,
            requests_per_minute: None,
            // Longer than a meeting, shorter than a night.
            caller_idle: Duration::from_secs(2 * 3600),
            slow_reader: Duration::from_secs(30),
            drain_delay: None,
            // With the delay, inside the 30 s that Kubernetes gives by default.
            drain: Duration::from_secs(20),
        }
    }
}

impl Gateway {
    /// Whether they differ in more than the mapping, which a running gateway follows.
    pub fn needs_restart_for(&self, edited: &Self) -> bool {
        let mut edited = edited.clone();
        if let Some((edited, own)) = edited.oidc.as_mut().zip(self.oidc.as_ref()) {
            edited.mapping = own.mapping.clone();
        }
        *self != edited
    }
}

impl Oidc {
    /// Whether keys may be fetched from `url`. Over plain HTTP anyone on the way could swap them.
    pub fn is_trustworthy(url: &Url) -> bool {
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        url.scheme() == "https" || url.scheme() == "http" && is_loopback
    }
}

impl fmt::Debug for Confidential {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("…")
    }
}

/// The address of a Redis or Valkey server, or `None` for files.
pub(super) fn store(node: &Node, expand: Expand<'_>) -> Result<Option<Confidential>, Problem> {
    match expand(node)? {
        files if files == "files" => Ok(None),
        url if crate::store::is_redis_url(&url) => Ok(Some(Confidential(url))),
        _ => Err(node.problem("must be \"files\", or a redis:// or rediss:// address")),
    }
}

pub(super) fn read(
    object: &Node,
    profiles: Option<&Node>,
    expand: Expand<'_>,
) -> Result<Gateway, Problem> {
    let mut gateway = Gateway::default();
    for (name, node) in object.members()? {
        let seconds = || node.duration(Duration::from_secs(1));
        match name.as_str() {
            "url" => gateway.url = Some(web_address(node, expand)?),
            "allowedHosts" => {
                for item in node.list()? {
                    let host = Host::parse(&expand(item)?).ok().map(|host| host.to_string());
                    let wrong = || item.problem("must be a name alone, such as mcp.example.com");
                    gateway
                        .allowed_hosts
                        .push(host.filter(|it| !it.contains('*')).ok_or_else(wrong)?);
                }
            }
            "allowedOrigins" => {
                for item in node.list()? {
                    let origin = web_address(item, expand)?.origin();
                    gateway.allowed_origins.push(origin.ascii_serialization());
                }
            }
            // Its audience is by default the `url`, which may come later.
            "oidc" => {}
            "secret" => gateway.secret = Some(secret(node, expand)?),
            "encryptionKeys" => {
                let keys = node.list()?.iter().map(|key| secret(key, expand));
                gateway.encryption_keys = keys.collect::<Result<_, _>>()?;
            }
            "metricsToken" => gateway.metrics_token = Some(secret(node, expand)?),
            "audit" => gateway.audit = node.bool()?,
            "auditQueries" => gateway.audit_queries = node.bool()?,
            "maxBodyBytes" => gateway.max_body_bytes = node.count()?,
            "maxConnections" => gateway.max_connections = node.count()?,
            "maxCallers" => gateway.max_callers = node.count()?,
            "maxProcesses" => gateway.max_processes = node.count()?,
            "maxRequestsPerCaller" => gateway.max_requests_per_caller = node.count()?,
            "requestsPerMinute" => gateway.requests_per_minute = Some(node.count()?),
            "callerIdleSeconds" => gateway.caller_idle = positive(node, seconds()?)?,
            "slowReaderSeconds" => gateway.slow_reader = positive(node, seconds()?)?,
            "drainDelaySeconds" => gateway.drain_delay = Some(seconds()?),
            "drainSeconds" => gateway.drain = seconds()?,
            _ => return Err(keys::unknown(name, node, KEYS)),
        }
    }
    if let Some(node) = object.get("oidc") {
        let missing =
            || node.problem("needs `gateway.url`, from which hosts learn where to log in");
        gateway.oidc =
            Some(oidc(node, gateway.url.as_ref().ok_or_else(missing)?, profiles, expand)?);
    }
    Ok(gateway)
}

fn oidc(
    object: &Node,
    url: &Url,
    profiles: Option<&Node>,
    expand: Expand<'_>,
) -> Result<Oidc, Problem> {
    let issuer = object.get("issuer").ok_or_else(|| object.problem("needs an `issuer`"))?;
    key_source(issuer, expand)?;
    let mut oidc = Oidc {
        issuer: expand(issuer)?,
        audience: url.to_string(),
        jwks_url: None,
        scopes: Vec::new(),
        caller_claim: "sub".to_owned(),
        mapping: Mapping::read(object, profiles)?,
        client_id: None,
        client_secret: None,
    };
    for (name, node) in object.members()? {
        match name.as_str() {
            "issuer" => {}
            "audience" => oidc.audience = expand(node)?,
            "jwksUrl" => oidc.jwks_url = Some(key_source(node, expand)?),
            "scopes" => oidc.scopes = node.list()?.iter().map(scope).collect::<Result<_, _>>()?,
            "clientId" => oidc.client_id = Some(expand(node)?),
            "clientSecret" => oidc.client_secret = Some(Confidential(expand(node)?)),
            "callerClaim" => oidc.caller_claim = node.string()?.to_owned(),
            "profileClaim" | "profiles" | "combineProfiles" | "defaultProfile" => {}
            _ => return Err(keys::unknown(name, node, OIDC_KEYS)),
        }
    }
    Ok(oidc)
}

fn web_address(node: &Node, expand: Expand<'_>) -> Result<Url, Problem> {
    let url = Url::parse(&expand(node)?).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
    url.ok_or_else(|| node.problem("must be an http:// or https:// address"))
}

fn key_source(node: &Node, expand: Expand<'_>) -> Result<Url, Problem> {
    let url = Some(web_address(node, expand)?).filter(Oidc::is_trustworthy);
    url.ok_or_else(|| node.problem("must be an https:// address, unless it is on loopback"))
}

fn secret(node: &Node, expand: Expand<'_>) -> Result<Confidential, Problem> {
    let text = Some(expand(node)?).filter(|text| text.len() >= MIN_SECRET_CHARS);
    let weak = || node.problem(format!("must have at least {MIN_SECRET_CHARS} characters"));
    text.map(Confidential).ok_or_else(weak)
}

/// RFC 6749, section 3.3. It is written into a header.
fn scope(node: &Node) -> Result<String, Problem> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    let scope = Some(node.string()?).filter(|it| !it.is_empty() && it.bytes().all(is_allowed));
    scope
        .map(str::to_owned)
        .ok_or_else(|| node.problem("must be one scope, with no space or quote"))
}

fn positive(node: &Node, time: Duration) -> Result<Duration, Problem> {
    if time.is_zero() { Err(node.problem("must be more than 0")) } else { Ok(time) }
}
