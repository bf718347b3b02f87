//! Replacing the config, and what calls may do while it is not in force.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{Engine, Shared};
use crate::{Config, Search, Semantic, blocking::off_thread, catalog::Source};

/// Preparing the largest server under new rules takes about a second.
pub(super) const REPLACEMENT_WAIT: Duration = Duration::from_secs(10);

/// Whether the engine's config is the user's.
#[derive(Default)]
pub(crate) enum Standing {
    #[default]
    InForce,
    /// This one is about to replace it.
    Replaced(Arc<Config>),
    /// The user's cannot be used, for this reason.
    Broken(Arc<str>),
}

/// Why no call can be judged now. `Display` ends a sentence for the model.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Suspension {
    /// The config cannot be used, and the edit that broke it may have been meant to forbid the call.
    #[error("no call can be checked until the config is fixed. {0}")]
    BrokenConfig(Arc<str>),
    /// The same, for a gateway's caller, who is not to learn of the config.
    #[error("the gateway's config cannot be used. Calls run again once its operator has fixed it")]
    BrokenGateway,
    /// An edit of the config that bears on the call is still being applied.
    #[error("Toolfold is still applying an edit of its config; try again shortly")]
    Reloading,
    /// The gateway has let go of the caller.
    #[error("the gateway no longer accepts this caller")]
    CallerLeft,
}

/// Ends a replacement, also one that is cancelled.
struct Replacement<'a>(&'a Shared);

impl Engine {
    /// Waits until any edit of `gateway` that has been saved is in [`Self::config`].
    pub async fn await_gateway_edit(&self) -> Result<(), Suspension> {
        self.shared.await_edit_unless(|now, next| now.gateway == next.gateway).await
    }

    /// Replaces the config. Calls in flight go on, and so does each server whose entry still
    /// reaches the same process or address. While the config has a `fault`, no call is sent.
    pub async fn reload(&self, config: Config) {
        let (shared, config) = (&self.shared, Arc::new(config));
        config.servers.values().for_each(|it| it.oauth.report_unknown_keys(&it.name));
        let _one_at_a_time = shared.reloading.lock().await;
        shared.standing.send_replace(Standing::Replaced(config.clone()));
        let _replacement = Replacement(shared);

        let (engine, next) = (shared.clone(), config.clone());
        let (sources, fresh) = off_thread(move || {
            engine.restrict_local_servers(&next);
            engine.sources_under(&next)
        })
        .await;
        shared.follow(&fresh).await;
        {
            let mut state = shared.state.lock();
            if state.config.search != config.search {
                state.semantic = match &config.search {
                    Search::Lexical => None,
                    Search::Hybrid { model } => Some(Semantic::new(model, &shared.home)),
                };
            }
            state.config = config;
            state.sources = sources.clone();
            state.store_checked = Some(Instant::now());
            state.views.clear();
        }
        for pool in shared.pools() {
            pool.reconcile(|name| sources.get(name).cloned());
        }
        shared.generation.send_modify(|generation| {
            generation.config += 1;
            generation.catalog += 1;
        });
    }
}

impl Shared {
    /// Why the user's config cannot be used, if it cannot.
    pub(crate) fn config_fault(&self) -> Option<Arc<str>> {
        match &*self.standing.borrow() {
            Standing::InForce => None,
            Standing::Replaced(next) => next.fault.as_deref().map(Arc::from),
            Standing::Broken(reason) => Some(reason.clone()),
        }
    }

    /// Waits until an edit that bears on `server` is in force.
    pub(crate) async fn await_edit(&self, server: &str) -> Result<(), Suspension> {
        self.await_edit_unless(|now, next| {
            now.servers.get(server) == next.servers.get(server) && now.profiles == next.profiles
        })
        .await
    }

    async fn await_edit_unless(
        &self,
        is_same: impl Fn(&Config, &Config) -> bool,
    ) -> Result<(), Suspension> {
        self.check_config().await?;
        let is_settled = |standing: &Standing| {
            let Standing::Replaced(next) = standing else { return true };
            is_same(&self.settings(), next)
        };
        if is_settled(&self.standing.borrow()) {
            return Ok(());
        }
        let waiting = async { drop(self.standing.subscribe().wait_for(is_settled).await) };
        Box::pin(tokio::time::timeout(REPLACEMENT_WAIT, waiting))
            .await
            .or(Err(Suspension::Reloading))
    }

    /// Each server's source, and those of them that are new.
    fn sources_under(&self, config: &Config) -> (BTreeMap<String, Arc<Source>>, Vec<Arc<Source>>) {
        let mut before = self.state.lock().sources.clone();
        let (mut sources, mut fresh) = (BTreeMap::new(), Vec::new());
        for (name, server) in &config.servers {
            let source = Source::new(server.clone(), config, &self.home, &self.store);
            let kept = before.remove(name).filter(|it| it.has_same_settings_as(&source));
            let source = kept.unwrap_or_else(|| {
                let source = Arc::new(source);
                fresh.push(source.clone());
                source
            });
            sources.insert(name.clone(), source);
        }
        (sources, fresh)
    }

    /// Applies the profiles of `config` to the servers that were installed under another.
    fn restrict_local_servers(&self, config: &Config) {
        let installed = self.state.lock().local_servers.clone();
        for (name, before) in installed {
            let Some(after) = before.under(&name, config) else { continue };
            let mut state = self.state.lock();
            let slot = state.local_servers.get_mut(&name);
            if let Some(slot) = slot.filter(|now| Arc::ptr_eq(now, &before)) {
                *slot = Arc::new(after);
            }
        }
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        let fault = self.0.settings().fault.as_deref().map(Arc::from);
        self.0.standing.send_replace(fault.map_or(Standing::InForce, Standing::Broken));
    }
}
