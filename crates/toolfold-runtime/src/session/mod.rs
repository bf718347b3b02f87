//! One caller's way to the engine. Proxy, gateway, library and command line all go through here.

mod arguments;
mod call;
mod discovery;
mod error;
mod observer;
mod offers;
mod relay;
mod tasks;
mod wrapper;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::broadcast;
use toolfold_core::{Activation, Catalog, Circumstances, Reply};
use toolfold_wire::Notification;

pub use self::{
    call::checked_arguments,
    discovery::SyncReport,
    error::{CallError, error_result, text_result},
    observer::{CallEvent, CallOutcome, Observer},
    wrapper::unwrap_call,
};
use self::{discovery::Discovery, offers::RecentOwners};
use crate::{
    Engine, Generation,
    catalog::{Source, View},
    upstream::{Pool, Upstream},
};

/// A profile's view of the catalog, and connections to its servers. Clones share both.
#[derive(Clone)]
pub struct Session(Arc<Inner>);

struct Inner {
    engine: Engine,
    profile: Option<String>,
    pool: Arc<Pool>,
    view: Mutex<Option<(Generation, Arc<View>)>>,
    discovery: Discovery,
    /// The servers of the links that results have given, and of the tasks that they have begun.
    links: RecentOwners,
    tasks: RecentOwners,
    observer: OnceLock<Arc<dyn Observer>>,
}

impl Session {
    /// The newest catalog.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.view().catalog.clone()
    }

    /// The catalog without what servers list for this caller alone, which is the same on every replica.
    pub fn stored_catalog(&self) -> Arc<Catalog> {
        self.stored_view().catalog.clone()
    }

    /// The engine that the session belongs to.
    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// Answers `activate_mcp_tools`. It starts no server that has a fresh catalog.
    pub async fn activate(&self, activation: &Activation) -> Reply {
        self.activate_in(activation, Circumstances::default()).await
    }

    /// [`Self::activate`], for a caller that adds the reply's tools to the model's request as real ones.
    pub async fn activate_for_agent(&self, activation: &Activation) -> Reply {
        self.activate_in(activation, Circumstances { loads_tools: true, ..Default::default() })
            .await
    }

    async fn activate_in(&self, activation: &Activation, given: Circumstances) -> Reply {
        self.freshen().await;
        let view = self.view();
        let mut circumstances = Circumstances { troubles: self.troubles(), ..given };
        if let Some(query) = &activation.query
            && let Some(semantic) = self.0.engine.semantic()
        {
            match semantic.similarity(&view.catalog, query).await {
                Ok(similarity) => circumstances.similarity = Some(similarity),
                Err(error) => circumstances.notice = Some(error.to_string()),
            }
        }
        let reply = view.catalog.activate(activation, &circumstances);
        if let Some(observer) = self.0.observer.get() {
            observer.activated(&view.catalog, &reply);
        }
        reply
    }

    /// For each server that cannot be used now: why, and what to do.
    pub fn troubles(&self) -> BTreeMap<String, String> {
        let trouble = |(name, (source, snapshot)): (
            &String,
            &(Arc<Source>, Arc<crate::catalog::Snapshot>),
        )| {
            if source.local_tools.is_some() {
                return None;
            }
            let failed = |pool: &Pool| pool.existing(name)?.trouble();
            let unlisted = || {
                let trouble = failed(&self.0.engine.0.owner_pool);
                snapshot.record.is_none().then(|| {
                    trouble.unwrap_or_else(|| "it is still starting; ask again shortly".to_owned())
                })
            };
            let off = source.config.endpoint.as_ref().err().or(snapshot.trouble.as_ref()).cloned();
            Some((name.clone(), off.or_else(|| failed(self.pool_of(source))).or_else(unlisted)?))
        };
        self.view().servers.iter().filter_map(trouble).collect()
    }

    /// Reports every later activation and call to `observer`. Only the first one given counts.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        self.0.observer.get_or_init(|| observer);
    }

    /// Updates of subscribed resources and of tasks. Whoever serves a host may add its own.
    pub fn notifications(&self) -> &broadcast::Sender<Notification> {
        &self.0.pool.notifications
    }

    /// Tells the running servers that the host's roots have changed.
    pub fn roots_changed(&self) {
        self.0.pool.all().iter().filter_map(|it| it.running()).for_each(|it| it.roots_changed());
    }

    /// Stops this session's servers and waits for their processes to end.
    pub async fn close(&self) {
        self.0.discovery.cancel();
        self.0.pool.close().await;
    }

    pub(crate) fn new(engine: Engine, profile: Option<String>, pool: Arc<Pool>) -> Self {
        let (view, discovery, links, tasks, observer) = Default::default();
        Self(Arc::new(Inner { engine, profile, pool, view, discovery, links, tasks, observer }))
    }

    fn stored_view(&self) -> Arc<View> {
        self.0.engine.0.view(&self.0.profile, &self.0.pool.users)
    }

    /// The stored catalogs, with this caller's own in the place of those that differ.
    fn view(&self) -> Arc<View> {
        let shared = &self.0.engine.0;
        let (generation, mut known) = (*shared.generation.borrow(), self.0.view.lock());
        if let Some((_, view)) = known.as_ref().filter(|(seen, _)| *seen == generation) {
            return view.clone();
        }
        let mut view = self.stored_view();
        if self.0.pool.all().iter().any(|upstream| upstream.private_snapshot().is_some()) {
            let servers = view.servers.iter().map(|(name, (source, stored))| {
                let own = self.0.pool.existing(name).and_then(|it| it.private_snapshot());
                (source.clone(), own.unwrap_or_else(|| stored.clone()))
            });
            view = Arc::new(View::new(servers, &self.0.profile));
        }
        known.insert((generation, view)).1.clone()
    }

    /// Takes up what is known to have changed, waiting only briefly for any server.
    async fn freshen(&self) {
        self.0.engine.follow_store().await;
        self.discover_again();
        let upstreams = self.0.pool.all();
        let catching_up = join_all(upstreams.iter().map(async |upstream| {
            upstream.follow_login().await;
            upstream.catch_up().await
        }));
        tokio::time::timeout(discovery::CATCH_UP_LIMIT, catching_up).await.ok();
        self.settled(discovery::FIRST_LISTING_WAIT).await;
    }

    fn upstream(&self, source: &Arc<Source>) -> Arc<Upstream> {
        self.pool_of(source).upstream(source)
    }

    fn pool_of(&self, source: &Source) -> &Pool {
        let is_shared = source.config.shared && !self.0.pool.users.is_owner();
        if is_shared { &self.0.engine.0.everyone_pool } else { &self.0.pool }
    }
}
