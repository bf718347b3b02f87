//! What becomes of a listing, and whether a call may be judged by it.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;
use toolfold_core::Risk;
use toolfold_wire::{
    Host,
    upstream::{Connection, Credentials, Failure},
};

use super::{Lease, Part, ServerError, Upstream, listing::Outcome};
use crate::{
    Endpoint,
    catalog::{Fetched, Gap, Snapshot, Source, Viewed, fetch_offers, fetch_tools},
    rest,
};

/// A server with neither process nor session can be replaced without our noticing.
const STATELESS_LISTING_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Intake {
    listed: Mutex<Option<Listed>>,
    private: Mutex<Option<Private>>,
    /// Held while `private` is replaced, which listings of both parts do.
    replacing_private: tokio::sync::Mutex<()>,
}

/// The last listing of the tools that succeeded.
struct Listed {
    connection: Weak<Connection>,
    digest: String,
    gap: Option<Gap>,
    expires: Option<Instant>,
}

/// What the server lists for one caller of a gateway, where that differs from the stored listing.
struct Private {
    snapshot: Arc<Snapshot>,
    /// It stands only while these do, since they say which rules and approvals it was prepared under.
    source: Weak<Source>,
    stored_inputs: String,
}

impl Lease {
    /// The gateway's own connection to the server, if that one lists it for all callers.
    pub(crate) async fn common_lister(&self) -> Result<Option<Lease>, ServerError> {
        let upstream = self.upstream();
        if upstream.keeps_own_listing(&self.connection) {
            return Ok(None);
        }
        let engine = upstream.engine.upgrade().ok_or(ServerError::ShuttingDown)?;
        let common_lister =
            engine.owner_pool.upstream(&upstream.source()).lease(&Host::absent()).await?;
        common_lister.begin_serving(Risk::Read);
        Ok(Some(common_lister))
    }

    /// Why `snapshot` may not have `tool` as this connection last listed it.
    pub(crate) fn doubt(&self, snapshot: &Snapshot, tool: &str) -> Option<ServerError> {
        let upstream = self.upstream();
        let config = &upstream.source().config;
        // A call to a REST service does what its tool's definition says, however old that is.
        if let Some(record) = snapshot.record.as_ref().filter(|_| config.rest().is_some()) {
            return config.has_edited_document(record).then_some(ServerError::KeepsChanging);
        }
        upstream.follow_announcements(Part::Offers);
        let listed = upstream.listing.intake.listed.lock();
        let current = listed.as_ref().filter(|listed| {
            listed.connection.as_ptr() == Arc::as_ptr(&self.connection)
                && snapshot.listing_digest() == Some(&listed.digest)
                && listed.expires.is_none_or(|expires| Instant::now() < expires)
        });
        let Some(current) = current else { return Some(ServerError::KeepsChanging) };
        let gap = current.gap.as_ref().filter(|gap| gap.tools.contains(tool))?;
        Some(ServerError::PartlyListed(gap.cause.clone()))
    }

    /// Lists the tools for a call that cannot be judged without them.
    pub(crate) async fn list_for_call(&self) -> Result<(), ServerError> {
        // A server that is slow to warm up would only fail again if it were stopped now.
        self.begin_serving(Risk::Read);
        let cause = match self.list_next().await {
            Ok(_) => return Ok(()),
            Err(ServerError::Failed(cause)) => cause,
            Err(other) => return Err(other),
        };
        match cause.failure() {
            Failure::Closed(_) => self.discard(),
            Failure::TimedOut(_) => self.timed_out(),
            _ => {}
        }
        Err(ServerError::NotListed(cause))
    }
}

impl Upstream {
    /// What this pool's caller is shown in the place of `stored`.
    pub(crate) fn private_snapshot(&self, stored: &Viewed) -> Option<Arc<Snapshot>> {
        let private = self.listing.intake.private.lock();
        let standing = private.as_ref().filter(|private| {
            private.source.as_ptr() == Arc::as_ptr(&stored.source)
                && private.stored_inputs == stored.snapshot.inputs
                && stored.snapshot.trouble.is_none()
        });
        standing.map(|private| private.snapshot.clone())
    }

    /// Whether the server is known to offer something else than `snapshot` has.
    pub(crate) fn has_outrun(&self, snapshot: &Snapshot) -> bool {
        let listed = self.listing.intake.listed.lock();
        self.has_announced_change(Part::Tools)
            || listed.as_ref().is_some_and(|it| snapshot.listing_digest() != Some(&it.digest))
    }

    /// The digest of what the server's process has listed, while it runs.
    pub(crate) fn listing_of_process(&self) -> Option<String> {
        let is_process = matches!(self.source().config.endpoint, Ok(Endpoint::Process { .. }));
        self.running().filter(|_| is_process)?;
        self.listing.intake.listed.lock().as_ref().map(|listed| listed.digest.clone())
    }

    pub(super) async fn take_in_tools(&self, connection: &Arc<Connection>) -> Outcome {
        let is_private = self.users.caller().is_some();
        let fetching = self.fetch_tools(connection, is_private);
        let (mut fetched, gap) = fetching.await.map_err(|failure| self.explain(failure))?;
        let digest = fetched.record.listing_digest.clone();
        let has_changed = if is_private {
            let _replacing = self.listing.intake.replacing_private.lock().await;
            let stored = self.stored();
            fetched.record.inherit_offers(self.last_shown(&stored).record.as_ref());
            let own = stored.source.private_snapshot(fetched).await?;
            own.is_some_and(|own| self.keep_private(own, &stored))
        } else {
            self.newest_source().adopt(fetched).await?
        };
        self.tell_engine(has_changed);
        *self.listing.intake.listed.lock() = Some(Listed {
            connection: Arc::downgrade(connection),
            expires: (!connection.holds_state())
                .then(|| Instant::now() + STATELESS_LISTING_LIFETIME),
            digest,
            gap,
        });
        Ok(has_changed)
    }

    pub(super) async fn take_in_offers(&self, connection: &Connection) -> bool {
        let stored = self.stored();
        let earlier = self.last_shown(&stored).record.as_ref().map(|it| it.lists.clone());
        let (config, host) = (&stored.source.config, self.host());
        let Some(offers) = fetch_offers(connection, config, &host, earlier).await else {
            return false;
        };
        let has_changed = if self.users.caller().is_some() {
            let _replacing = self.listing.intake.replacing_private.lock().await;
            let stored = self.stored();
            let shown = self.private_snapshot(&stored).unwrap_or(stored.snapshot.clone());
            self.keep_private(shown.with_offers(offers), &stored)
        } else {
            self.newest_source().adopt_offers(offers).await
        };
        self.tell_engine(has_changed);
        has_changed
    }

    async fn fetch_tools(
        &self,
        connection: &Connection,
        is_private: bool,
    ) -> Result<(Fetched, Option<Gap>), Failure> {
        let (source, host) = (self.newest_source(), self.host());
        let config = &source.config;
        if let Some(service) = config.rest() {
            let login = self.bearer().map(|bearer| &**bearer as _);
            return Ok((
                rest::fetch_tools(config, service, connection.greeting(), login).await?,
                None,
            ));
        }
        let earlier = Some(&*source).filter(|_| !is_private);
        let (mut fetched, gap) = fetch_tools(connection, config, &host, earlier).await?;
        if let Some(bearer) = self.bearer() {
            fetched.record.is_under_login = bearer.token().await.is_some();
        }
        Ok((fetched, gap))
    }

    /// A supervisor that was made while the config was being replaced may have missed the news.
    fn newest_source(&self) -> Arc<Source> {
        let own = self.source();
        let newest = self.engine.upgrade().and_then(|engine| engine.source(&own.config.name));
        newest.filter(|newest| newest.identity == own.identity).unwrap_or(own)
    }

    fn stored(&self) -> Viewed {
        let source = self.newest_source();
        Viewed { snapshot: source.snapshot_for(&self.users), source }
    }

    /// For its prompts and resources, which no rule or approval bears on.
    fn last_shown(&self, stored: &Viewed) -> Arc<Snapshot> {
        let private = self.listing.intake.private.lock();
        private.as_ref().map_or(&stored.snapshot, |private| &private.snapshot).clone()
    }

    fn keep_private(&self, own: Snapshot, stored: &Viewed) -> bool {
        let before = self.private_snapshot(stored).unwrap_or(stored.snapshot.clone());
        let has_changed = !before.offers_the_same_as(&own);
        *self.listing.intake.private.lock() =
            (!own.offers_the_same_as(&stored.snapshot)).then(|| Private {
                snapshot: stored.source.share_private(own),
                source: Arc::downgrade(&stored.source),
                stored_inputs: stored.snapshot.inputs.clone(),
            });
        has_changed
    }

    fn tell_engine(&self, has_changed: bool) {
        if has_changed && self.serves_one_caller() {
            self.own_generation.send_modify(|generation| *generation += 1);
        } else if let Some(engine) = self.engine.upgrade().filter(|_| has_changed) {
            engine.catalog_changed();
        }
    }
}
