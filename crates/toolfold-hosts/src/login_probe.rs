//! Finds the remote servers that want a login. Hosts keep logins in key stores, so the server itself is asked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use toolfold_runtime::config::{Dialect, Entry, Template, Transport};
use toolfold_runtime::{Secrets, Variables};
use toolfold_wire::http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use toolfold_wire::http::{
    self, Client, HeaderValue, Redirects, Request, Response, Site, StatusCode, Url,
};

use crate::error::HostsError;
use crate::survey::Survey;

/// A server that takes longer to refuse is moved; if it wants a login, its group then says so.
const PATIENCE: Duration = Duration::from_secs(5);
/// Enough that a usual set-up is asked in one round.
const AT_ONCE: usize = 32;
/// Real metadata is a few hundred bytes.
const MAX_METADATA_BYTES: usize = 64 << 10;
const PING: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
/// RFC 9728, section 3.
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// A server as its host would reach it, less any login.
struct Probe {
    url: Url,
    client: Client,
    is_sse: bool,
}

/// The URLs, as written, that want a login, among the entries that could move and carry no credential of their own.
pub async fn urls_needing_login(survey: &Survey) -> Result<BTreeSet<String>, HostsError> {
    let (own, none) = (Variables::of_process(), Variables::default());
    let mut probes = BTreeMap::new();
    for scope in survey.scopes.iter().filter(|scope| scope.frozen.is_none()) {
        // Whoever can commit to a project's file must not learn the user's variables before a yes.
        let is_shared = scope.project.is_some() && scope.table.len() == 1;
        let variables = if is_shared { &none } else { &own };
        let entries = scope.servers.iter().filter_map(|(_, entry)| entry.as_ref().ok());
        probes.extend(
            entries
                .filter(|entry| !entry.disabled && entry.obstacle.is_none())
                .filter_map(|entry| open_url(entry).zip(Probe::of(entry, variables, is_shared))),
        );
    }
    let answers = stream::iter(probes)
        .map(|(written, probe)| async move { Ok(probe.wants_login().await?.then_some(written)) });
    answers.buffer_unordered(AT_ONCE).try_filter_map(futures_util::future::ok).try_collect().await
}

/// The entry's URL as written, unless a header could be a credential.
pub(crate) fn open_url(entry: &Entry) -> Option<String> {
    let has_credential = entry.headers.iter().any(|(name, _)| Secrets::is_secret_name(name));
    entry.url.as_ref().filter(|_| !has_credential)?.write(Dialect::OWN.forms)
}

impl Probe {
    fn of(entry: &Entry, variables: &Variables, is_shared: bool) -> Option<Probe> {
        let expand = |template: &Template| {
            let is_allowed = !is_shared || !template.reads_a_file();
            is_allowed.then(|| variables.expand(template, &mut Secrets::default()).ok())?
        };
        let url = expand(entry.url.as_ref()?)?;
        let headers = entry.headers.iter();
        let headers = headers.filter_map(|(name, value)| Some((name.clone(), expand(value)?)));
        let site = Site { headers: headers.collect(), ..Site::new(url.trim()) };
        Some(Probe {
            is_sse: entry.transport.unwrap_or(Transport::usual_for(&url)) == Transport::Sse,
            url: site.address().ok()?,
            client: Client::for_site(&site).ok()?,
        })
    }

    async fn wants_login(&self) -> Result<bool, HostsError> {
        let request = if self.is_sse {
            Request::get(self.url.clone())
        } else {
            Request::post(self.url.clone(), PING)
                .with_header(CONTENT_TYPE, HeaderValue::from_static("application/json"))
        };
        let accept = HeaderValue::from_static("application/json, text/event-stream");
        let response = match self.send(request.with_header(ACCEPT, accept)).await {
            Ok(response) => response,
            // Hosts bring authorities of their own, so the server would stop working once moved.
            Err(error @ http::Error::NoAuthorities) => return Err(HostsError::CannotProbe(error)),
            Err(_) => return Ok(false),
        };
        let status = response.status();
        // A redirect that leaves the origin leads to a sign-in page, and Toolfold would not follow it.
        let is_refused = status == StatusCode::UNAUTHORIZED
            || status.is_redirection()
            || response.headers().contains_key(WWW_AUTHENTICATE);
        drop(response);
        Ok(is_refused || self.names_a_provider().await)
    }

    /// Some servers let anyone list their tools, and ask for the login only at a call.
    async fn names_a_provider(&self) -> bool {
        let own_path = format!("{METADATA_PATH}{}", self.url.path().trim_end_matches('/'));
        for path in [&own_path, METADATA_PATH] {
            let Some(metadata) = self.fetch(path).await else { continue };
            // An origin's metadata may be that of another server on it.
            let resource = metadata["resource"].as_str().and_then(|url| Url::parse(url).ok());
            let is_about_it = path == own_path
                || resource.is_none_or(|resource| {
                    self.url.path().starts_with(resource.path().trim_end_matches('/'))
                });
            if is_about_it && metadata["authorization_servers"].get(0).is_some() {
                return true;
            }
        }
        false
    }

    async fn fetch(&self, path: &str) -> Option<Value> {
        let response = self.send(Request::get(self.url.join(path).ok()?)).await.ok();
        let mut response = response.filter(|response| response.status().is_success())?;
        serde_json::from_slice(&response.bytes(MAX_METADATA_BYTES).await.ok()?).ok()
    }

    async fn send(&self, request: Request) -> Result<Response, http::Error> {
        let request = request.following(Redirects::WithinOrigin).with_time_limit(PATIENCE);
        self.client.send(request).await
    }
}
