//! From a server's config to the process or address that it stands for.

use std::{
    collections::{BTreeMap, HashSet},
    env,
    ffi::OsString,
    path::Path,
    sync::Arc,
};

use toolfold_wire::{
    http::{Certificates, Site},
    upstream::{self as wire, Credentials, Program, Remote},
};

use crate::{
    Config, Endpoint, ServerConfig,
    config::{Document, EntryError, canonical_variable},
    rest,
    store::digest,
};

/// Lists, by digest, the config files of the Toolfolds that a process runs under.
const ANCESTORS_VARIABLE: &str = "TOOLFOLD_ANCESTORS";
/// One Toolfold behind another can be meant; more than this is a loop through generated configs.
const MAX_ANCESTORS: usize = 4;

/// This process was started, directly or not, by a Toolfold with the same config.
#[derive(Debug, thiserror::Error)]
#[error(
    "this config lists Toolfold itself, which would start copies without end; remove that entry"
)]
pub struct Recursion;

impl ServerConfig {
    /// What an HTTP client needs in order to reach a remote server and its login.
    pub fn site(&self) -> Option<Site> {
        match self.endpoint.as_ref().ok()? {
            Endpoint::Process { .. } => None,
            Endpoint::Remote { url, headers, .. } => {
                Some(self.site_at(url.clone(), headers.clone()))
            }
            Endpoint::Rest(rest) => {
                Some(self.site_at(rest.address()?.into(), rest.headers.clone()))
            }
        }
    }

    fn site_at(&self, url: String, headers: BTreeMap<String, String>) -> Site {
        Site {
            url,
            headers: headers.into_iter().collect(),
            certificates: self.certificates.clone(),
        }
    }
}

/// Refuses to serve a config that a Toolfold above this process is already serving.
pub fn check_for_recursion(config: &Config) -> Result<(), Recursion> {
    let ancestors = env::var(ANCESTORS_VARIABLE).unwrap_or_default();
    let ancestors: Vec<_> = ancestors.split_whitespace().collect();
    let is_repeated = ancestors.contains(&&*config_digest(config.path.as_deref()));
    if is_repeated || ancestors.len() >= MAX_ANCESTORS { Err(Recursion) } else { Ok(()) }
}

/// A digest of all that decides which server an entry reaches, and so which listing it has.
pub(crate) fn identity(config: &ServerConfig) -> String {
    let described = match &config.endpoint {
        Ok(Endpoint::Process { command, args, env, cwd, .. }) => {
            // Hosts start in the project's folder. That matters to `node server.js` and to
            // `--root=.`, but most servers are the same everywhere, and should not be listed again
            // in each project.
            let options = args.iter().filter_map(|word| Some(word.split_once('=')?.1));
            let mut words = args.iter().chain(env.values()).map(String::as_str).chain(options);
            let is_local = command.contains(std::path::is_separator) && is_relative_path(command)
                || words.any(is_relative_path);
            let folder = cwd.as_deref().or(is_local.then_some(Path::new(".")));
            let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
            serde_json::json!([command, args, env, folder.as_deref().map(Path::to_string_lossy)])
        }
        Ok(Endpoint::Remote { url, headers, sse })
            if config.certificates == Certificates::default() =>
        {
            serde_json::json!([url, headers, sse])
        }
        Ok(Endpoint::Remote { url, headers, sse }) => {
            serde_json::json!([url, headers, sse, format!("{:?}", config.certificates)])
        }
        Ok(Endpoint::Rest(rest)) => {
            let document = match &rest.document {
                Document::Url(url) => url.to_string(),
                Document::File(path) => format!("{:?}", std::path::absolute(path).ok()),
            };
            let base_url = rest.base_url.as_ref().map(url::Url::as_str);
            let given = (&rest.headers, &rest.credentials, &config.identity_header);
            let certificates = format!("{:?}", config.certificates);
            serde_json::json!([rest::ROUTE_VERSION, document, base_url, given, certificates])
        }
        Err(error) => serde_json::json!(error.to_string()),
    };
    digest([&config.name, &described.to_string(), &config.protocol.clone().unwrap_or_default()])
}

/// `caller` is passed on only in the header that the config names for it.
pub(crate) fn resolve(
    config: &ServerConfig,
    config_path: Option<&Path>,
    caller: Option<&str>,
    credentials: Option<Arc<dyn Credentials>>,
) -> Result<wire::Endpoint, EntryError> {
    Ok(match config.endpoint.clone()? {
        Endpoint::Process { command, args, env: given, withheld, cwd } => {
            let withheld: HashSet<_> =
                withheld.iter().map(|name| canonical_variable(name)).collect();
            let ancestors = env::var(ANCESTORS_VARIABLE).unwrap_or_default()
                + " "
                + &config_digest(config_path);
            let own = given.into_iter().chain([(ANCESTORS_VARIABLE.to_owned(), ancestors)]);
            let env = env::vars_os()
                .filter(|(name, _)| {
                    !withheld.contains(&canonical_variable(&name.to_string_lossy()))
                })
                .chain(own.map(|(name, value)| (OsString::from(name), OsString::from(value))));
            wire::Endpoint::Process(Program { command, args, env: env.collect(), cwd })
        }
        Endpoint::Remote { url, headers, sse } => {
            let identity = config.identity_header.clone().zip(caller.map(str::to_owned));
            let mut site = config.site_at(url, headers);
            site.headers.extend(identity);
            let remote = Remote { site, credentials };
            if sse { wire::Endpoint::Sse(remote) } else { wire::Endpoint::Http(remote) }
        }
        Endpoint::Rest(service) => rest::endpoint(config, &service, caller, credentials)?,
    })
}

/// Whether `word` names something in the working folder, which need not exist if it says so by a dot.
fn is_relative_path(word: &str) -> bool {
    let path = Path::new(word);
    path.starts_with(".") || path.starts_with("..") || path.is_relative() && path.exists()
}

fn config_digest(path: Option<&Path>) -> String {
    let canonical = path.and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    digest([canonical.as_os_str().as_encoded_bytes()])
}
