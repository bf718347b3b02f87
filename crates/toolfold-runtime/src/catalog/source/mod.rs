//! One configured server and the newest listing known for it, kept in step with the store.

mod combining;
mod preparing;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use toolfold_core::{Listing, Rules};

pub(super) use self::combining::Combinations;
use self::preparing::Material;
use super::{
    ApprovalError, ByProfile, Change, Fetched, FetchedOffers, Snapshot, approvals::Approvals,
    definitions::Definitions, prepared,
};
use crate::{
    Config, Home, ServerConfig,
    blocking::off_thread,
    store::{self, Key, Stamp, Store, StoreError},
    upstream::{Users, identity},
};

/// How long a server's own listing waits for the lock on its approvals, which is held for two writes.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);
/// The same for a stored listing, which is tried again, and for which other servers' may wait.
const FOLLOWING_PATIENCE: Duration = Duration::from_millis(200);

pub(crate) struct Source {
    pub(crate) config: ServerConfig,
    /// A digest of all that decides which server this is.
    pub(crate) identity: String,
    rules: ByProfile<Rules>,
    /// Whether a combination of profiles could have other rules than each of them.
    is_combinable: bool,
    home: Home,
    store: Arc<Store>,
    approvals: Approvals,
    snapshot: Mutex<Arc<Snapshot>>,
    /// What it lists for single callers of a gateway, each different one once.
    private_snapshots: Mutex<Vec<Weak<Snapshot>>>,
    stamps: Arc<tokio::sync::Mutex<Vec<Stamp>>>,
}

/// The right to replace the snapshot, with the stamps of [`Source::keys`] when they were last read.
pub(crate) type StoreTurn = OwnedMutexGuard<Vec<Stamp>>;

/// What the store had that was new.
pub(crate) enum Followed {
    Nothing,
    Change,
    /// Other approvals, and not the listing to apply them to. Only the server can give that.
    ApprovalsAlone,
}

impl Source {
    /// Knows no listing until [`Self::follow_store`] is called. It looks at files.
    pub(crate) fn new(
        config: ServerConfig,
        whole: &Config,
        home: &Home,
        store: &Arc<Store>,
    ) -> Self {
        let rules = ByProfile::rules_of(&config.name, &config.rules, whole);
        Self {
            is_combinable: rules.differ() && whole.has_combinations(),
            identity: identity(&config),
            snapshot: Mutex::new(Arc::new(Snapshot::unlisted(&config.name, &rules, None))),
            private_snapshots: Mutex::default(),
            stamps: Arc::default(),
            approvals: Approvals::new(store, &config.name, config.review),
            home: home.clone(),
            store: store.clone(),
            config,
            rules,
        }
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.lock().clone()
    }

    /// What a server lists under the operator's login may be the operator's own documents.
    pub(crate) fn snapshot_for(&self, users: &Users) -> Arc<Snapshot> {
        let snapshot = self.snapshot();
        let is_personal = snapshot.record.as_ref().is_some_and(|record| record.is_under_login);
        if !is_personal || users.may_use_login_of(&self.config) {
            return snapshot;
        }
        Arc::new(Snapshot { inputs: snapshot.inputs.clone(), ..self.unlisted(None) })
    }

    /// One copy for all callers to whom the server has listed the same.
    pub(crate) fn share_private(&self, own: Snapshot) -> Arc<Snapshot> {
        let mut known = self.private_snapshots.lock();
        known.retain(|it| it.strong_count() > 0);
        let same = known.iter().filter_map(Weak::upgrade).find(|it| it.offers_the_same_as(&own));
        same.unwrap_or_else(|| {
            let own = Arc::new(own);
            known.push(Arc::downgrade(&own));
            own
        })
    }

    pub(crate) fn has_same_settings_as(&self, other: &Self) -> bool {
        self.config == other.config
            && self.rules == other.rules
            && self.is_combinable == other.is_combinable
    }

    pub(crate) fn rules_under(&self, profiles: &[&str]) -> Rules {
        self.rules
            .combined(profiles)
            .unwrap_or_else(|| self.rules.get(profiles.first().copied()).clone())
    }

    /// Whether there is a server to ask for a listing.
    pub(crate) fn can_be_listed(&self) -> bool {
        self.config.endpoint.is_ok()
    }

    /// The keys whose values decide the snapshot.
    pub(crate) fn keys(&self) -> [Key; 2] {
        [self.listing_key(), self.approvals.key()]
    }

    pub(crate) async fn store_turn(&self) -> StoreTurn {
        self.stamps.clone().lock_owned().await
    }

    pub(crate) fn free_store_turn(&self) -> Option<StoreTurn> {
        self.stamps.clone().try_lock_owned().ok()
    }

    /// Reads the store again, which now has these `stamps`. The listing of our own running process,
    /// whose digest is `own`, does not give way to another's.
    ///
    /// Approvals that cannot be read close the server. While Redis is down, when nobody can change
    /// them, the last known ones stand.
    pub(crate) async fn follow_store(
        &self,
        mut turn: StoreTurn,
        stamps: Vec<Stamp>,
        own: Option<String>,
    ) -> Followed {
        let read = self.read_store(own).await;
        // Mending a file's permissions leaves its stamp as it is.
        if !matches!(read, Err(ApprovalError::Store(_))) {
            *turn = stamps;
        }
        match read {
            Ok(followed) => followed,
            Err(ApprovalError::Store(error)) if !self.store.is_local() => {
                tracing::warn!("{}: {error}", self.config.name);
                Followed::Nothing
            }
            Err(error) => self.install_followed(self.unlisted(Some(error))),
        }
    }

    /// Stores tools that have just been listed, and says whether anything changed.
    pub(crate) async fn adopt(&self, mut fetched: Fetched) -> Result<bool, ApprovalError> {
        let _turn = self.stamps.lock().await;
        let (name, before) = (&self.config.name, self.snapshot());
        if before.listing_digest().is_some_and(|it| it != fetched.record.listing_digest) {
            tracing::warn!(
                "{name}: its definitions have changed; `toolfold diff {name}` shows how"
            );
        }
        fetched.record.inherit_offers(before.record.as_ref());
        let (encoded, fetched) = off_thread(move || (fetched.encode(), fetched)).await;
        let prepared = self.snapshot_of_listed(fetched, &self.identity).await;
        // After the approvals, so that other processes find it noted; and even if those failed,
        // since `toolfold approve` starts them anew from it.
        let stored = self.store.put(&self.listing_key(), &encoded).await;
        let Some(mut snapshot) = prepared? else { return Ok(false) };
        if let (Err(error), Some(record)) = (stored, &mut snapshot.record) {
            record.warnings.push(format!("its listing could not be stored: {error}"));
        }
        Ok(self.install(snapshot))
    }

    /// The same for prompts and resources.
    pub(crate) async fn adopt_offers(&self, offers: FetchedOffers) -> bool {
        let _turn = self.stamps.lock().await;
        let snapshot = self.snapshot().with_offers(offers);
        if let (Some(record), Ok(Some(stored))) = (snapshot.record.clone(), self.stored().await)
            && stored.record.listing_digest == record.listing_digest
        {
            let encoded = off_thread(move || Fetched { record, ..stored }.encode()).await;
            self.store.put(&self.listing_key(), &encoded).await.ok();
        }
        self.install(snapshot)
    }

    /// A snapshot under the same rules and approvals, which this source does not keep.
    pub(crate) async fn private_snapshot(
        &self,
        fetched: Fetched,
    ) -> Result<Option<Snapshot>, ApprovalError> {
        let origin = fetched.record.listing_digest.clone();
        self.snapshot_of_listed(fetched, &origin).await
    }

    pub(crate) async fn changes(&self) -> Result<Vec<Change>, ApprovalError> {
        self.approvals.changes(self.stored_definitions().await?.as_ref()).await
    }

    pub(crate) async fn approve(&self, tools: &[String]) -> Result<(), ApprovalError> {
        self.approvals.approve(self.stored_definitions().await?.as_ref(), tools).await
    }

    /// Deletes the cached files that no config has used for a long time.
    pub(crate) fn sweep(home: &Home) {
        store::sweep(&prepared::folder(home));
        store::sweep(&home.cache().join("catalogs"));
    }

    async fn read_store(&self, own: Option<String>) -> Result<Followed, ApprovalError> {
        let [listing, approvals] = self.store.get_each(self.keys().each_ref()).await;
        let (approvals, current) = (approvals?, self.snapshot());
        let own = own.filter(|own| current.listing_digest() == Some(own));
        let listing = if self.store.is_local() { listing.unwrap_or_default() } else { listing? };
        let fetched = listing.and_then(Fetched::decode);
        let fetched = fetched.filter(|it| !self.config.has_edited_document(&it.record));
        if let Some(fetched) =
            fetched.filter(|it| own.is_none_or(|own| own == it.record.listing_digest))
        {
            let (approvals, patience) = (approvals.clone(), FOLLOWING_PATIENCE);
            let material = Material { fetched, approvals, origin: &self.identity, patience };
            if let Some(snapshot) = self.snapshot_of(material).await? {
                return Ok(self.install_followed(snapshot));
            }
        }
        Ok(match (&current.record, approvals) {
            (Some(record), Some(approvals))
                if self.inputs(record, &approvals) != current.inputs =>
            {
                Followed::ApprovalsAlone
            }
            (None, _) if current.trouble.is_some() => self.install_followed(self.unlisted(None)),
            // Callers may have listings of their own.
            (None, Some(_)) if !self.private_snapshots.lock().is_empty() => {
                Followed::ApprovalsAlone
            }
            _ => Followed::Nothing,
        })
    }

    async fn snapshot_of_listed(
        &self,
        fetched: Fetched,
        origin: &str,
    ) -> Result<Option<Snapshot>, ApprovalError> {
        let approvals = self.store.get(&self.approvals.key()).await;
        let current = self.snapshot();
        let is_same = current.listing_digest() == Some(&fetched.record.listing_digest);
        if approvals.is_err() && is_same && !self.store.is_local() {
            return Ok(Some(Snapshot {
                record: Some(fetched.record),
                ..Snapshot::clone(&current)
            }));
        }
        let (approvals, patience) = (approvals?, LISTING_PATIENCE);
        self.snapshot_of(Material { fetched, approvals, origin, patience }).await
    }

    fn install(&self, snapshot: Snapshot) -> bool {
        let mut current = self.snapshot.lock();
        let is_same = current.offers_the_same_as(&snapshot);
        *current = Arc::new(snapshot);
        !is_same
    }

    fn install_followed(&self, snapshot: Snapshot) -> Followed {
        if self.install(snapshot) { Followed::Change } else { Followed::Nothing }
    }

    fn unlisted(&self, trouble: Option<ApprovalError>) -> Snapshot {
        Snapshot::unlisted(&self.config.name, &self.rules, trouble.map(Into::into))
    }

    async fn stored(&self) -> Result<Option<Fetched>, StoreError> {
        Ok(self.store.get(&self.listing_key()).await?.and_then(Fetched::decode))
    }

    pub(super) async fn stored_listing(&self) -> Result<Option<Listing>, StoreError> {
        let stored = self.stored().await?;
        Ok(off_thread(move || stored?.parse_listing()).await)
    }

    async fn stored_definitions(&self) -> Result<Option<Definitions>, StoreError> {
        let listing = self.stored_listing().await?;
        Ok(off_thread(move || listing.as_ref().map(Definitions::of)).await)
    }

    fn listing_key(&self) -> Key {
        Key::cache(format!("catalogs/{}.jsonl", self.identity))
    }
}
