//! Binds to its caller what a host is given to bring back, and keeps results out of shared caches.
//!
//! An upstream sees one client in the gateway, and so cannot itself tell one caller's
//! `requestState` from another's, as SEP-2322 requires.

use std::sync::Arc;

use anyhow::Context;
use bytestring::ByteString;
use futures_util::{TryFutureExt, future::BoxFuture};
use toolfold_runtime::{
    config::Gateway as Settings,
    store::{Key, Store},
};
use toolfold_wire::{
    Host, Json, Notification, Object, RpcError, Signer, Watcher,
    host::{Feed, Handling, Mirroring, Service, Subscription},
    random_token,
};

use crate::proxy::Proxy;

const STATE: &str = "requestState";

/// One caller's proxy.
pub(super) struct Sealed {
    proxy: Arc<Proxy>,
    signer: Signer,
    watcher: Option<Arc<dyn Watcher>>,
}

/// The signer that all replicas share: from the config, or else from a secret kept in the store.
pub(super) async fn signer(store: &Store, settings: &Settings) -> anyhow::Result<Signer> {
    if let Some(secret) = &settings.secret {
        return Ok(Signer::new(secret.0.as_bytes()));
    }
    let stored = async {
        let _lock = store.lock(&secret_key()).await?;
        if let Some(secret) = store.get(&secret_key()).await?.filter(|it| !it.is_empty()) {
            return Ok(secret);
        }
        let secret = (random_token() + &random_token()).into_bytes();
        store.put(&secret_key(), &secret).await.map(|()| secret)
    };
    Ok(Signer::new(&stored.await.context("cannot keep the gateway's secret in the store")?))
}

/// Looking for the secret puts it back if the store has lost it, before a new replica makes another.
pub(super) async fn keep_secret(store: &Store) {
    store.stamps(&[secret_key()]).await.ok();
}

fn secret_key() -> Key {
    Key::safeguard("gateway/secret.v1")
}

impl Sealed {
    pub(super) fn new(
        proxy: Arc<Proxy>,
        signer: &Signer,
        watcher: Option<Arc<dyn Watcher>>,
    ) -> Self {
        Self { proxy, signer: signer.scoped(STATE), watcher }
    }

    fn open(&self, params: &mut Object) -> Result<(), RpcError> {
        // Go's readers ignore case, so a look-alike would reach such an upstream unchecked.
        let is_disguised =
            |name: &str| !name.is_ascii() || name != STATE && name.eq_ignore_ascii_case(STATE);
        if params.iter().any(|(name, _)| is_disguised(name)) || params.doubles(STATE) {
            return Err(RpcError::invalid_params("A parameter's name is misspelt or repeated."));
        }
        let Some(sealed) = params.get(STATE).filter(|state| !state.is_null()) else {
            return Ok(());
        };
        let state = sealed.as_str().and_then(|sealed| self.signer.open(&sealed).map(Json::of));
        let forged = || RpcError::invalid_params("This requestState was not given to you.");
        params.set(STATE, state.ok_or_else(forged)?);
        Ok(())
    }

    fn seal(&self, mut result: Object) -> Object {
        if let Some(sealed) = result.string(STATE).map(|state| self.signer.seal(&state)) {
            result.set(STATE, Json::of(&sealed));
        }
        // What is public at the upstream is, at the gateway, for one profile only.
        if result.get("cacheScope").is_some() {
            result.set("cacheScope", Json::of("private"));
        }
        result
    }
}

impl Service for Sealed {
    fn describe(&self, host: &Host) -> Object {
        self.proxy.describe(host)
    }

    fn handle(self: Arc<Self>, method: ByteString, mut params: Object, host: Host) -> Handling {
        if let Err(error) = self.open(&mut params) {
            return Box::pin(std::future::ready(Err(error)));
        }
        let handling = self.proxy.clone().handle(method, params, host);
        Box::pin(handling.map_ok(move |result| self.seal(result)))
    }

    fn subscribe(
        self: Arc<Self>,
        uri: String,
        host: Host,
        feed: Feed,
    ) -> BoxFuture<'static, Result<Subscription, RpcError>> {
        self.proxy.clone().subscribe(uri, host, feed)
    }

    fn follow(&self, feed: &Feed) {
        self.proxy.follow(feed);
    }

    fn notified(&self, notification: Notification) {
        self.proxy.notified(notification);
    }

    fn mirroring(&self, tool: &str) -> Mirroring {
        self.proxy.mirroring(tool)
    }

    fn watcher(&self) -> Option<&dyn Watcher> {
        self.watcher.as_deref()
    }
}
