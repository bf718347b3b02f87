//! The OIDC provider's signing keys, kept current as it rotates them.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use toolfold_runtime::config::Oidc;
use toolfold_wire::http::{Client, Redirects, Request, Url};

/// A key that the provider has withdrawn is trusted for this long at most, if it can be reached.
const REFRESH_INTERVAL: Duration = Duration::from_secs(300);
/// Between fetches. Anyone can send a token that names an unknown key, which causes one.
const FETCH_PAUSE: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// Microsoft's set, with its certificate chains, is about 20 KB.
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

pub(super) struct Provider {
    issuer: String,
    jwks_url: Option<Url>,
    /// Replaced only when they differ, so that what was verified with them can be remembered.
    keys: Mutex<Keys>,
    wanted: Notify,
    /// Counts the fetches that have begun, and those that have ended.
    fetches: watch::Sender<(u64, u64)>,
}

pub(super) type Keys = Arc<Vec<Jwk>>;

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<serde_json::Value>,
}

impl Provider {
    pub(super) fn new(oidc: &Oidc) -> Self {
        Self {
            issuer: oidc.issuer.clone(),
            jwks_url: oidc.jwks_url.clone(),
            keys: Mutex::default(),
            wanted: Notify::new(),
            fetches: watch::Sender::default(),
        }
    }

    pub(super) fn keys(&self) -> Keys {
        self.keys.lock().clone()
    }

    /// The keys after a fetch that begins from now on. All who ask meanwhile share it.
    pub(super) async fn fresh_keys(&self) -> Keys {
        let mut fetches = self.fetches.subscribe();
        let (begun, _) = *fetches.borrow();
        self.wanted.notify_one();
        let fetched = fetches.wait_for(|(_, ended)| *ended > begun);
        drop(timeout(FETCH_PAUSE + FETCH_TIMEOUT, fetched).await);
        self.keys()
    }

    /// Fetches the keys now, when asked, and from time to time. A failure leaves the last ones.
    pub(super) async fn follow(&self) -> Infallible {
        loop {
            self.fetches.send_modify(|(begun, _)| *begun += 1);
            match self.fetch().await {
                Ok(keys) if keys == **self.keys() => {}
                Ok(keys) => *self.keys.lock() = Arc::new(keys),
                Err(error) => tracing::warn!("cannot fetch the keys of {}: {error:#}", self.issuer),
            }
            self.fetches.send_modify(|(_, ended)| *ended += 1);
            sleep(FETCH_PAUSE).await;
            timeout(REFRESH_INTERVAL, self.wanted.notified()).await.ok();
        }
    }

    async fn fetch(&self) -> anyhow::Result<Vec<Jwk>> {
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        // RFC 7517, section 5: keys that are not understood are ignored.
        let keys = self.get::<KeySet>(url).await?.keys.into_iter();
        let keys = keys.filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
        let signs =
            |key: &Jwk| matches!(key.common.public_key_use, None | Some(PublicKeyUse::Signature));
        Ok(keys.filter(signs).collect())
    }

    /// By OpenID Connect Discovery, or else by RFC 8414.
    async fn discover(&self) -> anyhow::Result<Url> {
        let issuer = Url::parse(&self.issuer)?;
        let path = issuer.path().trim_end_matches('/');
        let at = |path: String| {
            let mut url = issuer.clone();
            url.set_path(&path);
            self.get::<Metadata>(url)
        };
        let metadata = match at(format!("{path}/.well-known/openid-configuration")).await {
            Ok(metadata) => metadata,
            Err(first) => {
                at(format!("/.well-known/oauth-authorization-server{path}")).await.or(Err(first))?
            }
        };
        ensure!(metadata.issuer == self.issuer, "it calls itself {:?}", metadata.issuer);
        let url = Url::parse(&metadata.jwks_uri).ok().filter(Oidc::is_trustworthy);
        url.context("its `jwks_uri` is not an https:// address")
    }

    async fn get<T: DeserializeOwned>(&self, url: Url) -> anyhow::Result<T> {
        let request =
            Request::get(url).following(Redirects::WithinOrigin).with_time_limit(FETCH_TIMEOUT);
        let mut response = Client::default().send(request).await?;
        ensure!(response.status().is_success(), "{} gave {}", response.url(), response.status());
        Ok(serde_json::from_slice(&response.bytes(MAX_DOCUMENT_BYTES).await?)?)
    }
}
