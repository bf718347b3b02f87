//! What a server asks of a login. A refusal met while serving is kept for the next `toolfold login`.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use toolfold_wire::{
    Host, Object, Revision,
    upstream::{Call, Connection, Endpoint, Failure, Options, Remote},
};

use super::{Account, LoginError, scopes::union, vault::to_json};
use crate::{
    config::DEFAULT_MAX_MESSAGE_BYTES,
    store::{Key, Store},
};

const VERSION: u32 = 1;
/// A person is waiting.
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

/// The parts of a `WWW-Authenticate` header that a login needs.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Challenge {
    pub(super) resource_metadata: Option<String>,
    pub(super) scopes: Vec<String>,
    /// The token was good, but not for this request. A refresh would not help.
    #[serde(default)]
    pub(super) is_step_up: bool,
}

impl Challenge {
    /// The scheme is not looked at, since access proxies have schemes of their own.
    pub(super) fn parse(header: &str) -> Self {
        let parameters = parameters(header);
        let all = |name: &'static str| {
            parameters.iter().filter(move |it| it.0.eq_ignore_ascii_case(name)).map(|it| &it.1)
        };
        let scopes = all("scope").take(1).flat_map(|scope| scope.split_whitespace());
        Self {
            is_step_up: all("error").any(|error| error == "insufficient_scope"),
            scopes: union(scopes.map(str::to_owned)),
            resource_metadata: all("resource_metadata").find(|url| !url.is_empty()).cloned(),
        }
    }

    /// Greets and lists the server without a token. `None` if it allows that, and for a REST
    /// service, which has no request that is known to be harmless.
    pub(super) async fn provoke(account: &Account) -> Result<Option<Self>, LoginError> {
        if account.rest.is_some() {
            return Ok(None);
        }
        let remote = Remote { site: account.site.clone(), credentials: None };
        let endpoint = if account.is_sse { Endpoint::Sse(remote) } else { Endpoint::Http(remote) };
        let options = Options {
            revision: account.protocol.as_deref().and_then(Revision::parse),
            host: Host::absent(),
            is_shared: false,
            start_timeout: PROBE_TIMEOUT,
            max_message_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            listener: Arc::new(()),
            processes: Default::default(),
        };
        let listing = async {
            let connection = Connection::open(&endpoint, &options).await?;
            let call = Call::new("tools/list", Object::new(), &options.host, PROBE_TIMEOUT);
            let listed = connection.call(call).await;
            connection.close().await;
            listed
        };
        match listing.await {
            Err(Failure::Unauthorized { challenge, .. }) => Ok(Some(Self::parse(&challenge))),
            Err(failure @ (Failure::NotDelivered(_) | Failure::TimedOut(_))) => {
                Err(LoginError::Unreachable(account.printable(&failure.to_string())))
            }
            _ => Ok(None),
        }
    }

    /// All that the server has asked for since the last login or logout.
    pub(super) async fn recall(store: &Store, account: &Account) -> Option<Self> {
        let bytes = store.get(&key(account)).await.ok()??;
        let (version, challenge): (u32, Self) = serde_json::from_slice(&bytes).ok()?;
        (version == VERSION).then_some(challenge)
    }

    /// If this fails or loses a race, the server will ask again.
    pub(super) async fn remember(self, store: &Store, account: &Account) {
        let earlier = Self::recall(store, account).await;
        let merged = earlier.clone().unwrap_or_default().merged_with(self);
        if earlier.as_ref() != Some(&merged) {
            store.put(&key(account), to_json(&(VERSION, merged)).as_bytes()).await.ok();
        }
    }

    pub(super) async fn forget(store: &Store, account: &Account) {
        if Self::recall(store, account).await.is_some() {
            store.put(&key(account), b"").await.ok();
        }
    }

    /// The scopes that a login has lacked are kept apart from those that were only proposed.
    fn merged_with(self, newer: Self) -> Self {
        let is_step_up = self.is_step_up || newer.is_step_up;
        let alike = [&self, &newer].into_iter().filter(|it| it.is_step_up == is_step_up);
        Self {
            scopes: union(alike.flat_map(|it| it.scopes.clone())),
            resource_metadata: newer.resource_metadata.or(self.resource_metadata),
            is_step_up,
        }
    }
}

/// The `name=value` pairs of all challenges in a header. Servers leave out quotes and commas that
/// RFC 9110 asks for.
fn parameters(mut header: &str) -> Vec<(&str, String)> {
    let mut parameters = Vec::new();
    while let Some((before, after)) = header.split_once('=') {
        let name = before.trim_end().rsplit([' ', '\t', ',', ';']).next().unwrap_or_default();
        let after = after.trim_start();
        let (value, rest) = match after.strip_prefix('"') {
            Some(quoted) => unquote(quoted),
            None => {
                let (value, rest) = after.split_once([' ', ',', ';']).unwrap_or((after, ""));
                (value.to_owned(), rest)
            }
        };
        parameters.push((name, value));
        header = rest;
    }
    parameters
}

/// The text before the closing quote, and what follows that.
fn unquote(quoted: &str) -> (String, &str) {
    let (mut text, mut rest) = (String::new(), quoted.chars());
    while let Some(next) = rest.next().filter(|it| *it != '"') {
        text.extend(if next == '\\' { rest.next() } else { Some(next) });
    }
    (text, rest.as_str())
}

fn key(account: &Account) -> Key {
    Key::cache(format!("challenges/{}.json", account.id))
}
