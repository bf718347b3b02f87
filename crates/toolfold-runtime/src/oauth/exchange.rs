//! Trades a gateway caller's token for one that is meant for a server (RFC 8693).
//!
//! The caller's token goes to the provider that issued it, and the server has no say in that. What
//! comes back can be had again at any time, so it is kept in memory only.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    Account, LoginError, challenge::Challenge, client::Client, provider::Provider, scopes,
    vault::Tokens,
};
use crate::config::Resource;

const GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
/// One call makes several requests, and a provider that has refused is not asked for each.
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// How long the provider's endpoints are used before they are looked up again.
const METADATA_LIFETIME: Duration = Duration::from_secs(300);

/// The gateway's provider, found once for all callers.
#[derive(Default)]
pub(super) struct OwnProvider(tokio::sync::Mutex<Option<Lookup>>);

struct Lookup {
    issuer: String,
    outcome: Result<Arc<Provider>, String>,
    expires: Instant,
}

/// One caller's token for one server.
pub(super) struct Exchange {
    account: Account,
    provider: Arc<OwnProvider>,
    /// Locked throughout an exchange, so that requests wait for the one result.
    held: tokio::sync::Mutex<Held>,
    obstacle: Mutex<Option<String>>,
}

#[derive(Default)]
struct Held {
    tokens: Option<Tokens>,
    /// The caller's token with which an exchange last failed, and when.
    failure: Option<(String, Instant)>,
}

impl Exchange {
    pub(super) fn new(account: Account, provider: Arc<OwnProvider>) -> Self {
        Self { account, provider, held: Default::default(), obstacle: Mutex::default() }
    }

    pub(super) fn remedy(&self) -> String {
        if self.subject().is_none() {
            return "its `grant` is `token_exchange`, which works only for a gateway's callers from \
                    its `oidc` provider, and not if the server is `shared`"
                .to_owned();
        }
        self.obstacle.lock().clone().unwrap_or_else(|| {
            "it does not take the token that was exchanged for yours; ask the gateway's operator"
                .to_owned()
        })
    }

    pub(super) fn has_subject(&self) -> bool {
        self.account.holder.is_some()
    }

    pub(super) async fn current(&self) -> Option<String> {
        let mut held = self.held.lock().await;
        if held.tokens.as_ref().is_none_or(Tokens::is_due) {
            Box::pin(self.replace(&mut held)).await;
        }
        held.access_token()
    }

    pub(super) async fn after_refusal(
        &self,
        refused: Option<&str>,
        header: &str,
    ) -> Option<String> {
        let mut held = self.held.lock().await;
        if held.access_token().as_deref() == refused && !Challenge::parse(header).is_step_up {
            self.replace(&mut held).await;
        }
        held.access_token()
    }

    fn subject(&self) -> Option<(&str, String)> {
        self.account.holder.as_ref()?.provider_token()
    }

    async fn replace(&self, held: &mut Held) {
        let Some((issuer, subject)) = self.subject() else { return };
        if held.failure.as_ref().is_some_and(|it| it.0 == subject && it.1.elapsed() < RETRY_PAUSE) {
            return;
        }
        match self.request(issuer, &subject).await {
            Ok(tokens) => {
                *held = Held { tokens: Some(tokens), failure: None };
                *self.obstacle.lock() = None;
            }
            Err(error) => {
                // Through an outage the old token may still serve, but not against a refusal.
                held.tokens.take_if(|_| error.code().is_some());
                held.failure = Some((subject, Instant::now()));
                let reason = self.account.printable(&error.to_string());
                *self.obstacle.lock() = Some(format!("your token was not exchanged: {reason}"));
            }
        }
    }

    async fn request(&self, issuer: &str, subject: &str) -> Result<Tokens, LoginError> {
        let Account { oauth, address, .. } = &self.account;
        let client = Client::configured(oauth).ok_or(LoginError::NoExchangeClient)?;
        let resource = match &oauth.resource {
            Resource::Named(resource) => Some(resource.as_str()),
            // Never what the server publishes, which could be another server's name.
            Resource::Published => oauth.audience.is_none().then_some(address.as_str()),
            Resource::Omitted => None,
        };
        let scope = scopes::parameter(&oauth.scopes);
        let parameters = [
            ("grant_type", Some(GRANT)),
            ("subject_token", Some(subject)),
            ("subject_token_type", Some(ACCESS_TOKEN)),
            ("requested_token_type", Some(ACCESS_TOKEN)),
            ("audience", oauth.audience.as_deref()),
            ("resource", resource),
            ("scope", scope.as_deref()),
        ];
        let issued = self.provider.find(issuer).await?.request_tokens(&client, &parameters).await?;
        if issued.tokens.access == subject {
            let reason = "the provider gave back the same token, which no server may see";
            return Err(LoginError::Protocol(reason.to_owned()));
        }
        Ok(Tokens { refresh: None, client_secret: None, ..issued.tokens })
    }
}

impl Held {
    fn access_token(&self) -> Option<String> {
        self.tokens.as_ref().map(|tokens| tokens.access.clone())
    }
}

impl OwnProvider {
    async fn find(&self, issuer: &str) -> Result<Arc<Provider>, LoginError> {
        let mut last = self.0.lock().await;
        last.take_if(|it| it.issuer != issuer || it.expires <= Instant::now());
        let lookup = match &mut *last {
            Some(lookup) => lookup,
            vacant => {
                let outcome = Provider::of_issuer(issuer).await;
                let lifetime = if outcome.is_ok() { METADATA_LIFETIME } else { RETRY_PAUSE };
                vacant.insert(Lookup {
                    issuer: issuer.to_owned(),
                    outcome: outcome.map(Arc::new).map_err(|error| error.to_string()),
                    expires: Instant::now() + lifetime,
                })
            }
        };
        lookup.outcome.clone().map_err(LoginError::Protocol)
    }
}
