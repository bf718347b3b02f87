//! One user's way to the engine. Proxy, gateway, library and command line all go through here.

mod activation;
mod call;
mod clearance;
mod delivery;
mod discovery;
mod error;
mod folding;
mod host_cut;
mod lanes;
mod local_call;
mod logins;
mod observer;
mod offers;
mod own_listings;
mod reading;
mod relay;
mod script_gate;
#[cfg_attr(not(feature = "scripts"), path = "no_scripts.rs")]
mod scripts;
mod stored;
mod target;
mod tasks;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use tokio::sync::watch;
use toolfold_core::Catalog;

use self::{discovery::Discovery, lanes::Lanes, offers::RecentOwners};
pub use self::{
    discovery::SyncReport,
    error::{CallError, error_result, text_result},
    observer::{CallEvent, CallOutcome, CallWatch, Observer, ResultTokens},
    script_gate::ScriptGate,
    target::Target,
};
use crate::{
    Engine, Generation, ServerError,
    catalog::{Source, View, Viewed},
    engine::Shared,
    upstream::{Membership, Pool, Upstream},
};

/// A profile's view of the catalog, and connections to its servers. Clones are the same session.
#[derive(Clone)]
pub struct Session {
    inner: Arc<Inner>,
    /// What the calls pass through that are made by scripts run through this handle.
    #[cfg_attr(not(feature = "scripts"), expect(dead_code))]
    script_gate: Option<Arc<dyn ScriptGate>>,
}

struct Inner {
    engine: Engine,
    profile: Option<String>,
    pool: Arc<Pool>,
    /// Given up on closing.
    membership: Mutex<Option<Membership>>,
    view: Mutex<Option<Views>>,
    discovery: Discovery,
    lanes: Lanes,
    /// The servers of the links that results have given, and of the tasks that they have begun.
    link_owners: RecentOwners,
    task_owners: RecentOwners,
    observer: OnceLock<Arc<dyn Observer>>,
    /// Held during a search, so that a session's searches fill one core at most.
    search_turn: Arc<tokio::sync::Mutex<()>>,
    /// The scripts that a gateway's caller may still start.
    #[cfg(feature = "scripts")]
    script_share: OnceLock<Arc<tokio::sync::Semaphore>>,
}

/// What a session shows, while neither the engine's generation nor its pool's has changed.
struct Views {
    generations: (Generation, u64),
    newest: Arc<View>,
    advertised: Arc<View>,
}

impl Session {
    /// The newest catalog.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.view().catalog.clone()
    }

    /// The catalog that is the same on every replica. It has what a server lists for this caller
    /// alone only where there is no other listing.
    pub fn stored_catalog(&self) -> Arc<Catalog> {
        self.with_views(|views| views.advertised.catalog.clone())
    }

    /// Tells of changes to what servers list for this caller alone, which no other caller hears of.
    pub fn own_generations(&self) -> watch::Receiver<u64> {
        self.pool().own_generation.subscribe()
    }

    /// The engine that the session belongs to.
    pub fn engine(&self) -> &Engine {
        &self.inner.engine
    }

    /// For each server that cannot be used now: why, and what to do.
    pub fn troubles(&self) -> BTreeMap<String, ServerError> {
        let view = self.view();
        let trouble = |(name, server): (&String, _)| Some((name.clone(), self.trouble_of(server)?));
        view.servers.iter().filter_map(trouble).collect()
    }

    /// Reports every later activation and call to `observer`. Only the first one given counts.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        self.inner.observer.get_or_init(|| observer);
    }

    /// Tells the running servers that the host's roots have changed.
    pub fn roots_changed(&self) {
        self.own_upstreams().iter().filter_map(|it| it.running()).for_each(|it| it.roots_changed());
    }

    /// Stops the servers that no other open session uses, and waits for their processes to end.
    pub async fn close(&self) {
        self.inner.discovery.cancel();
        drop(self.inner.membership.lock().take());
        if self.pool().is_unused() {
            tokio::join!(self.pool().close(), self.close_further_lanes());
        }
    }

    pub(crate) fn new(engine: Engine, profile: Option<String>, pool: Arc<Pool>) -> Self {
        let inner = Inner {
            engine,
            profile,
            membership: Mutex::new(Some(pool.join())),
            pool,
            view: Mutex::default(),
            discovery: Discovery::default(),
            lanes: Lanes::default(),
            link_owners: RecentOwners::default(),
            task_owners: RecentOwners::default(),
            observer: OnceLock::new(),
            search_turn: Arc::default(),
            #[cfg(feature = "scripts")]
            script_share: OnceLock::new(),
        };
        Self { inner: Arc::new(inner), script_gate: None }
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.engine().shared
    }

    fn pool(&self) -> &Pool {
        &self.inner.pool
    }

    fn profile(&self) -> Option<&str> {
        self.inner.profile.as_deref()
    }

    fn observer(&self) -> Option<&dyn Observer> {
        self.inner.observer.get().map(Arc::as_ref)
    }

    fn trouble_of(&self, server @ Viewed { source, snapshot }: &Viewed) -> Option<ServerError> {
        if let Err(error) = &source.config.endpoint {
            return Some(error.clone().into());
        }
        let trouble_in = |pool: &Pool| pool.existing(&source.config.name)?.trouble();
        let trouble = snapshot.trouble.clone().or_else(|| trouble_in(self.pool_of(source)));
        if trouble.is_some() || snapshot.record.is_some() {
            return trouble;
        }
        if self.lists_for_caller_only(server) {
            return Some(ServerError::Starting);
        }
        // A first listing is made in the owner's pool, whoever waits for it.
        Some(trouble_in(&self.shared().owner_pool).unwrap_or(ServerError::Starting))
    }

    fn stored_view(&self) -> Arc<View> {
        self.shared().view(self.profile(), &self.pool().users)
    }

    /// The stored listings, with this caller's own in the place of those that differ.
    fn view(&self) -> Arc<View> {
        self.with_views(|views| views.newest.clone())
    }

    fn with_views<T>(&self, read: impl FnOnce(&Views) -> T) -> T {
        let generations =
            (*self.shared().generation.borrow(), *self.pool().own_generation.borrow());
        let mut known = self.inner.view.lock();
        if let Some(views) = known.as_ref().filter(|it| it.generations == generations) {
            return read(views);
        }
        let stored = self.stored_view();
        let own = |it: &Viewed| self.pool().existing(&it.source.config.name)?.private_snapshot(it);
        let only_own = |it: &Viewed| own(it).filter(|_| self.lists_for_caller_only(it));
        let newest = stored.with_snapshots(self.profile(), own);
        let advertised = stored.with_snapshots(self.profile(), only_own);
        read(known.insert(Views { generations, newest, advertised }))
    }

    fn upstream(&self, source: &Arc<Source>) -> Arc<Upstream> {
        self.pool_of(source).upstream(source)
    }

    fn pool_of(&self, source: &Source) -> &Pool {
        let is_shared = source.config.shared && !self.pool().users.is_owner();
        if is_shared { &self.shared().everyone_pool } else { self.pool() }
    }
}
