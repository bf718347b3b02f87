//! One configured server and the newest catalog known for it, kept in step with the store.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use toolfold_core::{Listing, Rules, Server};

use super::{
    ApprovalError, Change, Fetched, Record,
    approvals::Approvals,
    definitions::{Definitions, OWN_TEXT, withhold_own_text},
    prepared::{self, PreparedFile},
};
use crate::{
    Config, Home, LocalTools, ServerConfig,
    store::{self, Key, Stamp, Store, digest},
    upstream::identity,
};

pub(crate) struct Source {
    pub(crate) config: ServerConfig,
    /// A digest of all that decides which server this is.
    pub(crate) identity: String,
    pub(crate) local_tools: Option<Arc<dyn LocalTools>>,
    /// The rules under each profile that narrows this server, and under `None` for all others.
    rules: BTreeMap<Option<String>, Rules>,
    home: Home,
    store: Arc<Store>,
    snapshot: Mutex<Arc<Snapshot>>,
    /// The stamps of [`Self::keys`] when they were last read. Locked while the snapshot is replaced.
    stamps: tokio::sync::Mutex<Vec<Stamp>>,
}

/// A server's catalog at one moment.
pub(crate) struct Snapshot {
    pub(crate) record: Option<Record>,
    /// Why there is no catalog, where the reason is not the server's.
    pub(crate) trouble: Option<String>,
    /// A digest of the listing and the approvals.
    inputs: String,
    servers: BTreeMap<Option<String>, Arc<Server>>,
}

impl Source {
    /// Knows no catalog until [`Self::follow_store`] is called.
    pub(crate) fn new(
        config: ServerConfig,
        whole: &Config,
        home: &Home,
        store: &Arc<Store>,
    ) -> Self {
        let mut rules = BTreeMap::from([(None, config.rules.clone())]);
        for (name, profile) in &whole.profiles {
            if let Some(filter) = profile.filters.get(&config.name) {
                let narrowed =
                    rules.entry(Some(name.clone())).or_insert_with(|| config.rules.clone());
                narrowed.filters.push(filter.clone());
            }
        }
        Self {
            identity: identity(&config),
            local_tools: None,
            snapshot: Mutex::new(Arc::new(Snapshot::unlisted(&config.name, &rules, None))),
            stamps: tokio::sync::Mutex::default(),
            home: home.clone(),
            store: store.clone(),
            config,
            rules,
        }
    }

    /// Makes this a server inside our own process, whose catalog is given and never stored.
    pub(crate) fn with_local_tools(
        mut self,
        listing: &Listing,
        tools: Arc<dyn LocalTools>,
    ) -> Self {
        let prepare = |rules| Arc::new(Server::prepare(&self.config.name, listing, rules));
        let servers =
            self.rules.iter().map(|(profile, rules)| (profile.clone(), prepare(rules))).collect();
        let snapshot = Snapshot { record: None, trouble: None, inputs: String::new(), servers };
        (self.snapshot, self.local_tools) = (Mutex::new(Arc::new(snapshot)), Some(tools));
        self
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.lock().clone()
    }

    pub(crate) fn has_same_settings_as(&self, other: &Self) -> bool {
        self.config == other.config && self.rules == other.rules
    }

    /// Whether there is a server to ask for a catalog.
    pub(crate) fn can_be_listed(&self) -> bool {
        self.config.endpoint.is_ok() && self.local_tools.is_none()
    }

    /// The keys whose values decide the snapshot.
    pub(crate) fn keys(&self) -> [Key; 2] {
        [self.catalog_key(), self.approvals().key()]
    }

    /// Reads the store again if `stamps` differ from last time, and says whether anything changed.
    /// While the store fails, the last catalog stands.
    pub(crate) async fn follow_store(&self, stamps: &[Stamp]) -> bool {
        // Whoever holds the lock is already installing something newer.
        let Ok(mut known) = self.stamps.try_lock() else { return false };
        if *known == stamps || !self.can_be_listed() {
            return false;
        }
        let loading = async {
            let Some(fetched) = self.stored().await? else { return Ok(None) };
            let approvals = self.store.get(&self.approvals().key()).await?;
            self.snapshot_of(fetched, approvals).await
        };
        let snapshot = match loading.await {
            Ok(snapshot) => snapshot,
            Err(error @ ApprovalError::Unreadable(_)) => {
                Some(Snapshot::unlisted(&self.config.name, &self.rules, Some(error.to_string())))
            }
            Err(error) => {
                tracing::warn!("{}: {error}", self.config.name);
                return false;
            }
        };
        *known = stamps.to_vec();
        snapshot.is_some_and(|snapshot| self.install(snapshot))
    }

    /// Stores a catalog that has just been fetched, and says whether anything changed.
    pub(crate) async fn adopt(&self, mut fetched: Fetched) -> Result<bool, ApprovalError> {
        let _installing = self.stamps.lock().await;
        if let Err(error) = self.store.put(&self.catalog_key(), &fetched.encode()).await {
            fetched.record.warnings.push(format!("its catalog could not be stored: {error}"));
        }
        let (name, before) = (&self.config.name, self.snapshot());
        if before
            .record
            .as_ref()
            .is_some_and(|it| it.listing_digest != fetched.record.listing_digest)
        {
            tracing::warn!(
                "{name}: its definitions have changed; `toolfold diff {name}` shows how"
            );
        }
        Ok(self.private_snapshot(fetched).await?.is_some_and(|snapshot| self.install(snapshot)))
    }

    /// A snapshot under the same rules and approvals, which this source does not keep.
    pub(crate) async fn private_snapshot(
        &self,
        fetched: Fetched,
    ) -> Result<Option<Snapshot>, ApprovalError> {
        let approvals = self.store.get(&self.approvals().key()).await?;
        self.snapshot_of(fetched, approvals).await
    }

    pub(crate) async fn changes(&self) -> Result<Vec<Change>, ApprovalError> {
        self.approvals().changes(&Definitions::of(&self.stored_listing().await?)).await
    }

    pub(crate) async fn approve(&self, tools: &[String]) -> Result<(), ApprovalError> {
        self.approvals().approve(&Definitions::of(&self.stored_listing().await?), tools).await
    }

    /// Deletes the cached files that no config has used for a long time.
    pub(crate) fn sweep(home: &Home) {
        store::sweep(&prepared::folder(home));
        store::sweep(&home.cache().join("catalogs"));
    }

    /// From memory, from the prepared files, or else by preparing. `None` if the listing is torn.
    async fn snapshot_of(
        &self,
        fetched: Fetched,
        approvals: Option<Vec<u8>>,
    ) -> Result<Option<Snapshot>, ApprovalError> {
        let (name, current) = (&self.config.name, self.snapshot());
        let inputs_with = |approvals: &[u8]| {
            digest([
                fetched.record.listing_digest.as_bytes(),
                approvals,
                &[self.config.review.into()],
            ])
        };
        let file = |rules| PreparedFile::new(&self.home, name, &self.identity, rules);
        let mut inputs = inputs_with(&approvals.unwrap_or_default());
        let read = |(profile, rules): (&Option<String>, _)| {
            Some((profile.clone(), file(rules).read(&inputs)?.into()))
        };
        let known = (current.inputs == inputs).then(|| current.servers.clone());
        let servers = if let Some(servers) = known.or_else(|| self.rules.iter().map(read).collect())
        {
            servers
        } else {
            let Some(mut listing) = fetched.parse_listing() else { return Ok(None) };
            let definitions = Definitions::of(&listing);
            let approvals = self.approvals().note(&definitions).await?;
            inputs = inputs_with(&approvals);
            let mut variants = Vec::new();
            for (profile, rules) in &self.rules {
                let mut restricted = rules.clone();
                self.approvals().restrict(
                    &approvals,
                    &definitions,
                    self.config.review,
                    &mut restricted,
                )?;
                variants.push((profile.clone(), restricted, file(rules)));
            }
            if variants.iter().any(|(_, rules, _)| rules.held.contains(OWN_TEXT)) {
                withhold_own_text(&mut listing);
            }
            prepare(name.clone(), listing, variants, inputs.clone()).await
        };
        Ok(Some(Snapshot { record: Some(fetched.record), trouble: None, inputs, servers }))
    }

    fn install(&self, snapshot: Snapshot) -> bool {
        let mut current = self.snapshot.lock();
        let is_same = current.offers_the_same_as(&snapshot);
        *current = Arc::new(snapshot);
        !is_same
    }

    async fn stored(&self) -> Result<Option<Fetched>, ApprovalError> {
        Ok(self.store.get(&self.catalog_key()).await?.and_then(Fetched::decode))
    }

    pub(super) async fn stored_listing(&self) -> Result<Listing, ApprovalError> {
        let listing = self.stored().await?.and_then(|fetched| fetched.parse_listing());
        listing.ok_or_else(|| ApprovalError::NoCatalog(self.config.name.clone()))
    }

    fn catalog_key(&self) -> Key {
        Key::cache(format!("catalogs/{}.jsonl", self.identity))
    }

    fn approvals(&self) -> Approvals<'_> {
        Approvals { store: &self.store, server: &self.config.name }
    }
}

impl Snapshot {
    /// The server as a profile sees it.
    pub(crate) fn server(&self, profile: &Option<String>) -> &Arc<Server> {
        self.servers.get(profile).unwrap_or_else(|| &self.servers[&None])
    }

    pub(crate) fn offers_the_same_as(&self, other: &Self) -> bool {
        self.inputs == other.inputs
            && match (&self.record, &other.record) {
                (Some(own), Some(other)) => own.offers_the_same_as(other),
                (own, other_record) => {
                    own.is_none() && other_record.is_none() && self.trouble == other.trouble
                }
            }
    }

    fn unlisted(
        name: &str,
        rules: &BTreeMap<Option<String>, Rules>,
        trouble: Option<String>,
    ) -> Self {
        let servers = rules
            .iter()
            .map(|(profile, rules)| (profile.clone(), Server::unlisted(name, rules).into()));
        Self { record: None, trouble, inputs: String::new(), servers: servers.collect() }
    }
}

/// A big server takes long enough to hold up other calls, so this leaves the async thread.
async fn prepare(
    name: String,
    listing: Listing,
    variants: Vec<(Option<String>, Rules, PreparedFile)>,
    inputs: String,
) -> BTreeMap<Option<String>, Arc<Server>> {
    let one = move |(profile, rules, file): (_, Rules, PreparedFile)| {
        let server = Server::prepare(&name, &listing, &rules);
        file.write(&inputs, &server);
        (profile, Arc::new(server))
    };
    match tokio::task::spawn_blocking(move || variants.into_iter().map(one).collect()).await {
        Ok(servers) => servers,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will not poll this again.
        Err(_) => std::future::pending().await,
    }
}
