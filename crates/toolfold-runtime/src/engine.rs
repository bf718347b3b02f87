//! What all callers share: the config, the store and each server's catalog.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, watch},
    time::Instant,
};
use toolfold_core::{Listing, Rules, server_name};
use toolfold_wire::{Json, Object, Signer};

use crate::{
    ApprovalError, Change, Config, Home, Search, Semantic, ServerConfig, Session,
    catalog::{Source, View},
    oauth::Bearers,
    store::Store,
    upstream::{Pool, Users},
};

/// Servers that are started at once only to be listed. Each takes about a second of CPU, and
/// starting a dozen together makes them miss their time-outs.
const LISTING_SLOTS: usize = 4;
/// How often use of the catalog looks for what other processes have stored.
const STORE_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// A config and the catalogs of its servers. Clones share them.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

/// Tools that run inside this process, behind the same policy as any server's.
pub trait LocalTools: Send + Sync {
    /// Runs a tool, and gives an MCP `CallToolResult`.
    fn call(&self, tool: &str, arguments: Json) -> BoxFuture<'static, Object>;
}

/// One caller of a gateway.
pub struct Caller {
    /// For the servers that have an `identityHeader`.
    pub name: String,
    /// Whether this is the person whose OAuth logins are in the store.
    pub is_operator: bool,
    /// This caller's own, which binds task ids to it.
    pub signer: Signer,
}

/// A profile was named that the config lacks.
#[derive(Debug, thiserror::Error)]
#[error("the config has no profile named \"{0}\"")]
pub struct UnknownProfile(pub String);

/// Counts the changes of an engine, for whoever shows its catalog to a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generation {
    /// Rises when the config is replaced.
    pub config: u64,
    /// Rises when that happens or any catalog changes.
    pub catalogs: u64,
}

pub(crate) struct Shared {
    pub(crate) home: Home,
    pub(crate) store: Arc<Store>,
    pub(crate) bearers: Bearers,
    pub(crate) generation: watch::Sender<Generation>,
    pub(crate) listing_slots: Semaphore,
    /// For the processes of a gateway's single callers.
    pub(crate) process_slots: Arc<Semaphore>,
    pub(crate) owner_pool: Arc<Pool>,
    pub(crate) everyone_pool: Arc<Pool>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    config: Arc<Config>,
    sources: BTreeMap<String, Arc<Source>>,
    semantic: Option<Semantic>,
    /// By profile, and by whether they are for guests. Emptied whenever a catalog changes.
    views: HashMap<(Option<String>, bool), Arc<View>>,
    caller_pools: Vec<Weak<Pool>>,
    store_checked: Option<Instant>,
}

impl Engine {
    /// Reads the stored catalogs. No server is started.
    pub async fn open(config: Config, home: Home) -> Self {
        let engine = Self(Arc::new_cyclic(|shared| Shared {
            store: Arc::new(Store::open(&config, &home)),
            bearers: Bearers::default(),
            generation: watch::Sender::default(),
            listing_slots: Semaphore::new(LISTING_SLOTS),
            process_slots: Arc::new(Semaphore::new(
                config.gateway.max_processes.min(Semaphore::MAX_PERMITS),
            )),
            owner_pool: Pool::new(Users::Owner, shared.clone()),
            everyone_pool: Pool::new(Users::Everyone, shared.clone()),
            state: Mutex::default(),
            home,
        }));
        engine.reload(config).await;
        engine
    }

    /// Adds a server that lives in this process, or replaces the one of that name. `rules` stand
    /// in for its config entry.
    #[must_use]
    pub fn with_tools(
        self,
        name: &str,
        listing: &Listing,
        rules: Rules,
        tools: Arc<dyn LocalTools>,
    ) -> Self {
        let config =
            ServerConfig { rules, ..ServerConfig::new(server_name(name), Err(String::new())) };
        let source = Source::new(config, &self.config(), &self.0.home, &self.0.store)
            .with_local_tools(listing, tools);
        self.0.state.lock().sources.insert(source.config.name.clone(), Arc::new(source));
        self.0.catalogs_changed();
        self
    }

    /// The way in for whoever runs this process. All such sessions share their connections.
    pub fn session(&self, profile: Option<&str>) -> Result<Session, UnknownProfile> {
        Ok(Session::new(self.clone(), self.known_profile(profile)?, self.0.owner_pool.clone()))
    }

    /// The way in for one caller of a gateway, with connections that no other session uses.
    pub fn caller_session(
        &self,
        caller: Caller,
        profile: Option<&str>,
    ) -> Result<Session, UnknownProfile> {
        let profile = self.known_profile(profile)?;
        let pool = Pool::new(Users::Caller(Arc::new(caller)), Arc::downgrade(&self.0));
        let pools = &mut self.0.state.lock().caller_pools;
        if pools.len() == pools.capacity() {
            pools.retain(|pool| pool.strong_count() > 0);
        }
        pools.push(Arc::downgrade(&pool));
        Ok(Session::new(self.clone(), profile, pool))
    }

    /// Replaces the config. Calls in flight go on, and so does each server whose entry still
    /// reaches the same process or address.
    pub async fn reload(&self, config: Config) {
        let Shared { home, store, .. } = &*self.0;
        let mut before = self.0.state.lock().sources.clone();
        let (mut sources, mut fresh) = (BTreeMap::new(), Vec::new());
        for (name, server) in &config.servers {
            let source = Source::new(server.clone(), &config, home, store);
            let kept = before.remove(name).filter(|it| it.has_same_settings_as(&source));
            let source = kept.unwrap_or_else(|| Arc::clone(fresh.push_mut(Arc::new(source))));
            sources.insert(name.clone(), source);
        }
        sources.extend(before.into_iter().filter(|(_, source)| source.local_tools.is_some()));
        self.0.follow(&fresh).await;
        {
            let mut state = self.0.state.lock();
            if state.config.search != config.search {
                state.semantic = match &config.search {
                    Search::Lexical => None,
                    Search::Hybrid { model } => Some(Semantic::new(model, home)),
                };
            }
            (state.config, state.sources) = (Arc::new(config), sources.clone());
            state.store_checked = Some(Instant::now());
            state.views.clear();
        }
        for pool in self.0.pools() {
            pool.reconcile(|name| sources.get(name).cloned());
        }
        self.0.generation.send_modify(|generation| {
            *generation =
                Generation { config: generation.config + 1, catalogs: generation.catalogs + 1 };
        });
    }

    /// The config in force.
    pub fn config(&self) -> Arc<Config> {
        self.0.settings()
    }

    /// Where the engine keeps its files.
    pub fn home(&self) -> &Home {
        &self.0.home
    }

    /// The embedding model, if the config asks for hybrid search.
    pub fn semantic(&self) -> Option<Semantic> {
        self.0.state.lock().semantic.clone()
    }

    /// What the engine shares with other processes.
    pub fn store(&self) -> &Arc<Store> {
        &self.0.store
    }

    /// Tells of changes to the config and the catalogs.
    pub fn generations(&self) -> watch::Receiver<Generation> {
        self.0.generation.subscribe()
    }

    /// Takes up what other processes have stored, unless that was looked for a moment ago.
    pub async fn follow_store(&self) {
        let is_recent = |checked: Instant| checked.elapsed() < STORE_CHECK_INTERVAL;
        if !self.0.state.lock().store_checked.is_some_and(is_recent) {
            self.0.follow_all().await;
        }
    }

    /// How a server's stored catalog differs from what was approved.
    pub async fn changes(&self, server: &str) -> Result<Vec<Change>, ApprovalError> {
        self.source(server)?.changes().await
    }

    /// Approves tools as they are in the stored catalog: those named, or all if none is.
    pub async fn approve(&self, server: &str, tools: &[String]) -> Result<(), ApprovalError> {
        self.source(server)?.approve(tools).await?;
        self.0.follow_all().await;
        Ok(())
    }

    /// Stops every session's servers and waits for their processes to end.
    pub async fn close(&self) {
        futures_util::future::join_all(self.0.pools().iter().map(|pool| pool.close())).await;
        self.0.store.finish().await;
    }

    fn source(&self, server: &str) -> Result<Arc<Source>, ApprovalError> {
        let source = self.0.state.lock().sources.get(&server_name(server)).cloned();
        source.ok_or_else(|| ApprovalError::UnknownServer(server.to_owned()))
    }

    fn known_profile(&self, profile: Option<&str>) -> Result<Option<String>, UnknownProfile> {
        match profile {
            Some(name) if !self.config().profiles.contains_key(name) => {
                Err(UnknownProfile(name.to_owned()))
            }
            _ => Ok(profile.map(str::to_owned)),
        }
    }
}

impl Shared {
    pub(crate) fn settings(&self) -> Arc<Config> {
        self.state.lock().config.clone()
    }

    /// The stored catalogs under a profile. One that has left the config sees nothing.
    pub(crate) fn view(&self, profile: &Option<String>, users: &Users) -> Arc<View> {
        let (mut state, key) = (self.state.lock(), (profile.clone(), users.is_guest()));
        if let Some(view) = state.views.get(&key) {
            return view.clone();
        }
        let selects = |server: &String| {
            profile.as_ref().is_none_or(|profile| {
                let selected = state.config.profiles.get(profile).map(|profile| &profile.servers);
                selected
                    .is_some_and(|servers| servers.as_ref().is_none_or(|it| it.contains(server)))
            })
        };
        let selected = state.sources.iter().filter(|(name, _)| selects(name));
        // What a server lists under the operator's login may be the operator's own documents.
        let shown = selected.map(|(_, it)| (it.clone(), it.snapshot())).filter(|(source, it)| {
            let is_personal = it.record.as_ref().is_some_and(|record| record.is_under_login);
            !is_personal || users.may_use_login_of(&source.config)
        });
        let view = Arc::new(View::new(shown, profile));
        state.views.insert(key, view.clone());
        view
    }

    pub(crate) fn catalogs_changed(&self) {
        self.state.lock().views.clear();
        self.generation.send_modify(|generation| generation.catalogs += 1);
    }

    pub(crate) async fn follow_all(&self) {
        let sources: Vec<_> = {
            let mut state = self.state.lock();
            state.store_checked = Some(Instant::now());
            state.sources.values().cloned().collect()
        };
        self.follow(&sources).await;
    }

    async fn follow(&self, sources: &[Arc<Source>]) {
        let keys: Vec<_> = sources.iter().flat_map(|source| source.keys()).collect();
        let stamps = match self.store.stamps(&keys).await {
            Ok(stamps) => stamps,
            Err(error) => return tracing::debug!("going on with the last known catalogs: {error}"),
        };
        for (source, stamps) in sources.iter().zip(stamps.as_chunks::<2>().0) {
            if source.follow_store(stamps).await {
                // What a caller was shown privately was prepared under the old approvals.
                let callers =
                    self.pools().into_iter().filter_map(|pool| pool.existing(&source.config.name));
                callers.for_each(|upstream| upstream.outdate_private_snapshot());
                self.catalogs_changed();
            }
        }
    }

    fn pools(&self) -> Vec<Arc<Pool>> {
        let callers: Vec<_> =
            self.state.lock().caller_pools.iter().filter_map(Weak::upgrade).collect();
        [self.owner_pool.clone(), self.everyone_pool.clone()].into_iter().chain(callers).collect()
    }
}
