//! What all sessions share: the config, the store and each server's listing.

mod config_checks;
mod following;
mod reloading;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
};

use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{Semaphore, watch},
    time::Instant,
};
use toolfold_core::{Listing, Rules, server_name};
use toolfold_wire::Signer;

pub(crate) use self::following::STORE_CHECK_INTERVAL;
use self::{config_checks::ConfigChecks, reloading::Standing};
pub use self::{config_checks::ConfigFollower, reloading::Suspension};
use crate::{
    ApprovalError, Change, Config, Home, LocalTools, Semantic, Session,
    catalog::{LocalServer, Source, View, Viewed},
    oauth::{Bearers, LoginHolder},
    store::Store,
    upstream::{Pool, Users},
};

/// Servers that are started at once only to be listed. Each takes about a second of CPU, and
/// starting a dozen together makes them miss their time-outs.
const LISTING_SLOTS: usize = 4;

/// A config and the listings of its servers. Clones share them.
#[derive(Clone)]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
}

/// One caller of a gateway.
#[derive(Clone)]
pub struct Caller {
    /// For the servers that have an `identityHeader`.
    pub name: String,
    /// `None` for the operator, whose logins are those of `toolfold login`.
    pub logins: Option<Arc<LoginHolder>>,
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
    /// Rises when that happens or any listing changes.
    pub catalog: u64,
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
    standing: watch::Sender<Standing>,
    config_checks: ConfigChecks,
    /// Held while the config is replaced.
    reloading: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    config: Arc<Config>,
    sources: BTreeMap<String, Arc<Source>>,
    /// Each takes the place of any configured server of its name.
    local_servers: BTreeMap<String, Arc<LocalServer>>,
    semantic: Option<Semantic>,
    /// By profile, and by whether they are for guests. Emptied whenever the catalog changes.
    views: HashMap<(Option<String>, bool), Arc<View>>,
    caller_pools: Vec<Weak<Pool>>,
    store_checked: Option<Instant>,
}

impl Engine {
    /// Reads the stored listings. No server is started.
    pub async fn open(config: Config, home: Home) -> Self {
        let shared = Arc::new_cyclic(|shared| Shared {
            store: Arc::new(Store::open(&config, &home)),
            bearers: Bearers::default(),
            generation: watch::Sender::default(),
            listing_slots: Semaphore::new(LISTING_SLOTS),
            process_slots: Arc::new(Semaphore::new(
                config.gateway.max_processes.min(Semaphore::MAX_PERMITS),
            )),
            owner_pool: Pool::new(Users::Owner, shared.clone()),
            everyone_pool: Pool::new(Users::Everyone, shared.clone()),
            standing: watch::Sender::default(),
            config_checks: ConfigChecks::default(),
            reloading: tokio::sync::Mutex::default(),
            state: Mutex::default(),
            home,
        });
        let engine = Self { shared };
        engine.reload(config).await;
        engine
    }

    /// Adds a server that lives in this process, or replaces the one of that name. `rules` stand
    /// in for its config entry.
    pub fn install(
        &self,
        name: &str,
        listing: &Listing,
        rules: &Rules,
        tools: Arc<dyn LocalTools>,
    ) {
        let name = server_name(name);
        let server = LocalServer::new(&name, listing, rules, tools, &self.config());
        self.shared.state.lock().local_servers.insert(name, Arc::new(server));
        self.shared.catalog_changed();
    }

    /// The way in for whoever runs this process. All such sessions share their connections.
    pub fn session(&self, profile: Option<&str>) -> Result<Session, UnknownProfile> {
        Ok(Session::new(self.clone(), self.known_profile(profile)?, self.shared.owner_pool.clone()))
    }

    /// The way in for one caller of a gateway, with connections that no other session uses.
    pub fn caller_session(
        &self,
        caller: Caller,
        profile: Option<&str>,
    ) -> Result<Session, UnknownProfile> {
        let profile = self.known_profile(profile)?;
        let pool = Pool::new(Users::Caller(Arc::new(caller)), Arc::downgrade(&self.shared));
        let pools = &mut self.shared.state.lock().caller_pools;
        if pools.len() == pools.capacity() {
            pools.retain(|pool| pool.strong_count() > 0);
        }
        pools.push(Arc::downgrade(&pool));
        Ok(Session::new(self.clone(), profile, pool))
    }

    /// The config in force.
    pub fn config(&self) -> Arc<Config> {
        self.shared.settings()
    }

    /// Where the engine keeps its files.
    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    /// The embedding model, if the config asks for hybrid search.
    pub fn semantic(&self) -> Option<Semantic> {
        self.shared.state.lock().semantic.clone()
    }

    /// What the engine shares with other processes.
    pub fn store(&self) -> &Arc<Store> {
        &self.shared.store
    }

    /// Tells of changes to the config and the catalog.
    pub fn generations(&self) -> watch::Receiver<Generation> {
        self.shared.generation.subscribe()
    }

    /// How a server's stored listing differs from what was approved.
    pub async fn changes(&self, server: &str) -> Result<Vec<Change>, ApprovalError> {
        self.source(server)?.changes().await
    }

    /// Approves tools as they are in the stored listing: those named, or all if none is.
    pub async fn approve(&self, server: &str, tools: &[String]) -> Result<(), ApprovalError> {
        let source = self.source(server)?;
        source.approve(tools).await?;
        self.shared.follow_one(&source).await;
        Ok(())
    }

    /// Stops every session's servers and waits for their processes to end.
    pub async fn close(&self) {
        futures_util::future::join_all(self.shared.pools().iter().map(|pool| pool.close())).await;
        self.shared.store.finish().await;
    }

    fn source(&self, server: &str) -> Result<Arc<Source>, ApprovalError> {
        let source = self.shared.source(&server_name(server));
        source.ok_or_else(|| ApprovalError::UnknownServer(server.to_owned()))
    }

    fn known_profile(&self, profile: Option<&str>) -> Result<Option<String>, UnknownProfile> {
        match profile {
            Some(name) if self.config().profiles_in(name).is_empty() => {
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

    /// The stored listings under a profile.
    pub(crate) fn view(&self, profile: Option<&str>, users: &Users) -> Arc<View> {
        let key = (profile.map(str::to_owned), users.is_guest());
        let mut state = self.state.lock();
        if let Some(view) = state.views.get(&key) {
            return view.clone();
        }
        if profile.is_some_and(|name| state.config.profiles_in(name).len() > 1) {
            // The view then finds them prepared, and no other session has waited for that.
            let (config, sources) = (state.config.clone(), state.sources.clone());
            MutexGuard::unlocked(&mut state, || {
                for (name, source) in sources {
                    source
                        .prepared_under(&source.snapshot(), &config.profiles_with(profile, &name));
                }
            });
        }
        let view = Arc::new(state.new_view(profile, users));
        state.views.insert(key, view.clone());
        view
    }

    pub(crate) fn catalog_changed(&self) {
        self.state.lock().views.clear();
        self.generation.send_modify(|generation| generation.catalog += 1);
    }

    pub(crate) fn source(&self, server: &str) -> Option<Arc<Source>> {
        self.state.lock().sources.get(server).cloned()
    }

    fn pools(&self) -> Vec<Arc<Pool>> {
        let callers: Vec<_> =
            self.state.lock().caller_pools.iter().filter_map(Weak::upgrade).collect();
        [self.owner_pool.clone(), self.everyone_pool.clone()].into_iter().chain(callers).collect()
    }
}

impl State {
    fn new_view(&self, profile: Option<&str>, users: &Users) -> View {
        let mut servers = BTreeMap::new();
        for (name, source) in &self.sources {
            if self.selects(profile, name) && !self.local_servers.contains_key(name) {
                let snapshot = source.snapshot_for(users);
                servers.insert(name.clone(), Viewed { source: source.clone(), snapshot });
            }
        }
        let mut local_servers = self.local_servers.clone();
        local_servers.retain(|name, _| self.selects(profile, name));
        View::new(servers, local_servers, profile, self.config.clone())
    }

    /// A profile that has left the config selects nothing.
    fn selects(&self, profile: Option<&str>, server: &str) -> bool {
        profile.is_none() || !self.config.profiles_with(profile, server).is_empty()
    }
}
