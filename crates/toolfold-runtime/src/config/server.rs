//! One upstream's settings, with every variable filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use toolfold_core::{Filter, Rules};
use toolfold_wire::http::Certificates;
use url::Url;

use super::dialect::Dialect;
use super::entry::{Entry, Transport};
use super::oauth::{GrantType, OAuth};
use super::rest::Rest;
use super::template::Template;
use super::variables::{self, Variables, Withheld};
use super::{EntryError, Problem, Results, options, tls};
use crate::Secrets;

/// Long enough for a build or a big query; progress extends it.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, PartialEq)]
pub struct ServerConfig {
    pub name: String,
    /// How to reach it, or why that is not possible, such as a variable that is not set.
    pub endpoint: Result<Endpoint, EntryError>,
    pub rules: Rules,
    /// `None` leaves it to the top level of the config.
    pub results: Option<Results>,
    /// When to stop an unused process. `None` is the default rule, and zero is never.
    pub idle: Option<Duration>,
    pub timeout: Duration,
    /// Whether new and changed tools wait for approval.
    pub review: bool,
    pub max_concurrent_calls: Option<usize>,
    /// The protocol revision to speak, without probing.
    pub protocol: Option<String>,
    /// Whether a gateway's callers share one connection.
    pub shared: bool,
    /// Whether a gateway's callers may act under the operator's OAuth login.
    pub share_login: bool,
    /// The header in which a gateway passes on who is calling.
    pub identity_header: Option<String>,
    /// The files that its `tls` names.
    pub certificates: Certificates,
    pub oauth: OAuth,
    pub secrets: Secrets,
}

/// How to reach an upstream. `Debug` prints no value.
#[derive(Clone, PartialEq, Eq)]
pub enum Endpoint {
    Process {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        withheld: Withheld,
        cwd: Option<PathBuf>,
    },
    Remote {
        url: String,
        headers: BTreeMap<String, String>,
        sse: bool,
    },
    Rest(Box<Rest>),
}

impl ServerConfig {
    /// A server with every setting at its default.
    pub fn new(name: impl Into<String>, endpoint: Result<Endpoint, EntryError>) -> ServerConfig {
        ServerConfig {
            name: name.into(),
            endpoint,
            rules: Rules::default(),
            results: None,
            idle: None,
            timeout: DEFAULT_TIMEOUT,
            review: false,
            max_concurrent_calls: None,
            protocol: None,
            shared: false,
            share_login: false,
            identity_header: None,
            certificates: Certificates::default(),
            oauth: OAuth::default(),
            secrets: Secrets::default(),
        }
    }

    /// Whether the config lets every caller of a gateway act under the operator's OAuth login.
    /// A service account is nobody's own, like a key in `headers`.
    pub fn lends_login(&self) -> bool {
        self.share_login || self.shared || self.oauth.grant == GrantType::ClientCredentials
    }

    /// Expands `entry`. The variables that it uses join `given`.
    pub(super) fn resolve(
        name: String,
        entry: &Entry,
        defaults: &Rules,
        variables: &Variables,
        given: &mut BTreeSet<String>,
    ) -> Result<ServerConfig, Problem> {
        let mut secrets = Secrets::default();
        let mut server = ServerConfig::new(name, endpoint(entry, variables, &mut secrets));
        server.rules = defaults.clone();
        server.timeout =
            entry.timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(DEFAULT_TIMEOUT);
        let mut only = entry.only.iter().cloned();
        if !entry.only.is_empty() || !entry.deny.is_empty() {
            server.rules.filters.push(Filter { only: only.next(), deny: entry.deny.clone() });
        }
        server.rules.filters.extend(only.map(|only| Filter { only: Some(only), deny: Vec::new() }));
        for (name, node) in &entry.options {
            match name.as_str() {
                "tls" => tls::apply(&mut server, node, variables, &mut secrets)?,
                _ => options::apply(&mut server, name, node)?,
            }
        }
        server.oauth = OAuth::read(&entry.oauth, &mut |text| {
            let template = Template::parse(text, Dialect::OWN.value_forms);
            given.extend(template.variables().map(str::to_owned));
            let expanded = variables.expand(&template, &mut secrets);
            expanded.map_err(|reason| server.endpoint = Err(reason)).ok()
        })?;
        secrets.add_credential(server.oauth.client_secret.as_deref().unwrap_or_default());
        given.extend(entry.variables().map(str::to_owned));
        Ok(ServerConfig { secrets, ..server })
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Endpoint::Process { .. } => "Process",
            Endpoint::Remote { .. } => "Remote",
            Endpoint::Rest(_) => "Rest",
        };
        formatter.debug_struct(name).finish_non_exhaustive()
    }
}

fn endpoint(
    entry: &Entry,
    variables: &Variables,
    secrets: &mut Secrets,
) -> Result<Endpoint, EntryError> {
    match (&entry.obstacle, &entry.command, &entry.url, &entry.rest) {
        (None, Some(command), ..) => process(command, entry, variables, secrets),
        (None, _, Some(url), _) => remote(url, entry, variables, secrets),
        (None, _, _, Some(rest)) => {
            let headers = headers(entry, variables, secrets)?;
            Ok(Endpoint::Rest(Box::new(rest.resolve(headers, variables, secrets)?)))
        }
        (obstacle, ..) => Err(EntryError::Obstacle(obstacle.clone().unwrap_or_default())),
    }
}

fn process(
    command: &Template,
    entry: &Entry,
    variables: &Variables,
    secrets: &mut Secrets,
) -> Result<Endpoint, EntryError> {
    let mut expand = |template| variables.expand(template, secrets);
    let command = variables.path(&expand(command)?)?.to_string_lossy().into_owned();
    let args = entry.args.iter().map(&mut expand).collect::<Result<Vec<_>, _>>()?;
    let cwd = entry.cwd.as_ref().map(|cwd| variables.path(&expand(cwd)?)).transpose()?;
    let mut env = match &entry.env_file {
        Some(file) => variables::read_env_file(&variables.path(&expand(file)?)?)?,
        None => BTreeMap::new(),
    };
    env.extend(
        entry
            .pass_env
            .iter()
            .filter_map(|name| Some((name.clone(), variables.get(name)?.to_owned()))),
    );
    let mut withheld =
        Withheld { own: entry.variables().map(str::to_owned).collect(), ..Withheld::default() };
    for (name, value) in &entry.env {
        if let Some(value) = value {
            env.insert(name.clone(), expand(value)?);
        } else {
            env.remove(name);
            withheld.always.insert(name.clone());
        }
    }
    env.iter().for_each(|(name, value)| variables::note(secrets, name, value));
    secrets.add_arguments(&args);
    Ok(Endpoint::Process {
        command,
        args,
        env,
        withheld,
        cwd: cwd.filter(|cwd| !cwd.as_os_str().is_empty()),
    })
}

fn remote(
    url: &Template,
    entry: &Entry,
    variables: &Variables,
    secrets: &mut Secrets,
) -> Result<Endpoint, EntryError> {
    let url = variables.expand(url, secrets)?.trim().to_owned();
    if !Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(EntryError::InvalidAddress("url"));
    }
    secrets.add_url(&url);
    let sse = entry.transport.unwrap_or(Transport::usual_for(&url)) == Transport::Sse;
    Ok(Endpoint::Remote { url, headers: headers(entry, variables, secrets)?, sse })
}

fn headers(
    entry: &Entry,
    variables: &Variables,
    secrets: &mut Secrets,
) -> Result<BTreeMap<String, String>, EntryError> {
    let mut headers = BTreeMap::new();
    for (name, value) in &entry.headers {
        let value = variables.expand(value, secrets)?.trim().to_owned();
        secrets.add_named(name, &value);
        // An empty header is how an optional variable says "none".
        if !value.is_empty() {
            headers.insert(name.clone(), value);
        }
    }
    Ok(headers)
}
