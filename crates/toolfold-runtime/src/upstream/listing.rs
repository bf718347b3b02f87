//! Keeps a server's listing in step with its running process.
//!
//! The tools are listed apart from the prompts and resources, so that neither waits for the other.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;
use toolfold_wire::{Host, upstream::Connection};
use tracing::Instrument;

use super::{Lease, ServerError, Upstream, Users, intake::Intake};
use crate::blocking::uninterrupted;

/// Some servers announce a change during every listing. The pause after an announcement that
/// changed nothing doubles between these, and past the longest it is left to the next request.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a call waits for a running server's tools. The listing then goes on without it.
const LISTING_WAIT: Duration = Duration::from_secs(10);
/// The requests of a listing end within two minutes, so past this it is the disk that hangs.
const START_LISTING_LIMIT: Duration = Duration::from_secs(150);

/// What is listed in one go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Tools,
    /// Prompts, resources and templates.
    Offers,
}

#[derive(Default)]
pub(super) struct ListingState {
    tools: Lister,
    offers: Lister,
    /// The host that the server was started for, whose capabilities may decide what it lists.
    host: Mutex<Option<Host>>,
    pub(super) intake: Intake,
}

/// Lists one [`Part`], once for all who ask at the same time.
#[derive(Default)]
struct Lister {
    /// Locked for the whole of a listing.
    last: tokio::sync::Mutex<Option<Attempt>>,
    ended_attempts: AtomicU64,
    announcements: AtomicU64,
    /// How many of those came before the last listing that succeeded.
    covered: AtomicU64,
    is_following: AtomicBool,
}

struct Attempt {
    number: u64,
    connection: Weak<Connection>,
    began: Instant,
    took: Duration,
    earlier_announcements: u64,
    outcome: Outcome,
}

/// Which listing of another's will do.
#[derive(Clone, Copy)]
enum Wanted {
    BegunSince(Instant),
    /// One that ends after these many, and knows of these many announcements.
    Next {
        ended_attempts: u64,
        announcements: u64,
    },
}

/// Whether the listing changed, or why there is none.
pub(super) type Outcome = Result<bool, ServerError>;

impl Lease {
    /// Lists the server, unless starting it for this lease has done so.
    pub(crate) async fn list(&self, part: Part) -> Result<(), ServerError> {
        let common_lister = self.common_lister().await?;
        let lister = common_lister.as_ref().unwrap_or(self);
        let upstream = lister.upstream();
        upstream.list(part, &lister.connection, Wanted::BegunSince(self.asked())).await?;
        upstream.catch_up(part).await;
        Ok(())
    }

    /// [`Self::list`], for a name that may be a mere slip. A stream of those keeps a server busy
    /// with listings for a quarter of the time at most.
    pub(crate) async fn look_for_new_tools(&self) -> Result<(), ServerError> {
        let common_lister = self.common_lister().await?;
        let last = &common_lister.as_ref().unwrap_or(self).upstream().listing.tools.last;
        let listing = async {
            let rested = |last: &Attempt| last.began + (4 * last.took).min(LONGEST_PAUSE);
            let earlier =
                last.lock().await.as_ref().filter(|it| it.began < self.asked()).map(rested);
            if let Some(rested) = earlier.filter(|rested| *rested > Instant::now()) {
                tokio::time::sleep_until(rested).await;
            }
            self.list(Part::Tools).await
        };
        tokio::time::timeout(LISTING_WAIT, listing).await.or(Err(ServerError::StillListing))?
    }

    /// Waits for a listing of the tools that knows of every change announced so far.
    pub(super) async fn list_next(&self) -> Outcome {
        let upstream = self.upstream();
        let listing = upstream.list(Part::Tools, &self.connection, upstream.listing.tools.next());
        tokio::time::timeout(LISTING_WAIT, listing).await.or(Err(ServerError::StillListing))?
    }
}

impl Upstream {
    pub(crate) fn has_announced_change(&self, part: Part) -> bool {
        let lister = self.listing.lister(part);
        lister.covered.load(Ordering::Acquire) < lister.announcements.load(Ordering::Acquire)
    }

    /// Lists the server if it has announced a change since it was last listed.
    pub(crate) async fn catch_up(self: &Arc<Self>, part: Part) -> bool {
        if !self.has_announced_change(part) {
            return false;
        }
        let Some(connection) = self.running().filter(|it| self.keeps_own_listing(it)) else {
            return false;
        };
        self.list(part, &connection, self.listing.lister(part).next()).await.unwrap_or(false)
    }

    /// Whether a listing has ended within this time. One that is under way has not.
    pub(crate) fn was_listed_within(&self, time: Duration) -> bool {
        let last = self.listing.tools.last.try_lock();
        last.is_ok_and(|last| last.as_ref().is_some_and(|last| last.began.elapsed() < time))
    }

    /// Has the next request list the tools again.
    pub(crate) fn outdate_listing(&self) {
        self.listing.tools.announcements.fetch_add(1, Ordering::AcqRel);
    }

    /// The host that the server was last started for.
    pub(super) fn host(&self) -> Host {
        self.listing.host.lock().clone().unwrap_or_else(Host::absent)
    }

    /// A stateless server that is not told who calls has the same listing for all of a gateway's callers.
    /// So has every REST service. Either is listed by a caller who cannot be shown that listing.
    pub(super) fn keeps_own_listing(&self, connection: &Connection) -> bool {
        if !matches!(self.users, Users::Caller(_)) || connection.holds_state() {
            return true;
        }
        let (source, bearer) = (self.source(), self.bearer());
        let is_told_who_calls =
            source.config.identity_header.is_some() || bearer.is_some_and(|it| it.names_caller());
        let lacks_listing = || source.snapshot().record.as_ref().is_none_or(|it| it.is_under_login);
        is_told_who_calls && source.config.rest().is_none()
            || bearer.is_some() && !self.users.may_use_login_of(&source.config) && lacks_listing()
    }

    /// Waits for the tools, by which the first call is judged. The rest goes on by itself.
    pub(super) async fn list_on_start(self: &Arc<Self>, connection: &Arc<Connection>, host: Host) {
        *self.listing.host.lock() = Some(host);
        let wanted = Wanted::BegunSince(Instant::now());
        let source = self.source();
        let has_routes = source.config.rest().is_some() && source.snapshot().record.is_some();
        if has_routes || !self.keeps_own_listing(connection) {
            return;
        }
        // After a failure the offers are left to whoever next lists the tools.
        let listing = self.attempt(Part::Tools, connection, wanted);
        if !matches!(tokio::time::timeout(START_LISTING_LIMIT, listing).await, Ok(Ok(_))) {
            self.listing.offers.announcements.fetch_add(1, Ordering::AcqRel);
            return;
        }
        let (upstream, connection, hold) = (self.clone(), connection.clone(), self.hold());
        let listing = async move {
            upstream.attempt(Part::Offers, &connection, wanted).await.ok();
            drop(hold);
        };
        tokio::spawn(listing.in_current_span());
    }

    /// Takes a `list_changed`.
    pub(super) fn announce_change(self: &Arc<Self>, part: Part) {
        if self.running().is_some_and(|it| !self.keeps_own_listing(&it)) {
            let engine = self.engine.upgrade();
            let common_lister =
                engine.and_then(|it| it.owner_pool.existing(&self.source().config.name));
            return common_lister.iter().for_each(|it| it.announce_change(part));
        }
        self.listing.lister(part).announcements.fetch_add(1, Ordering::AcqRel);
        self.follow_announcements(part);
    }

    /// Catches up in the background. A burst of announcements costs one or two listings.
    pub(super) fn follow_announcements(self: &Arc<Self>, part: Part) {
        if !self.has_announced_change(part)
            || self.listing.lister(part).is_following.swap(true, Ordering::AcqRel)
        {
            return;
        }
        let upstream = self.clone();
        tokio::spawn(async move {
            let mut pause = SHORTEST_PAUSE;
            while pause <= LONGEST_PAUSE && upstream.has_announced_change(part) {
                pause = if upstream.catch_up(part).await { SHORTEST_PAUSE } else { pause * 2 };
                tokio::time::sleep(pause).await;
            }
            upstream.listing.lister(part).is_following.store(false, Ordering::Release);
            // One that came just now has found this task still following.
            if pause <= LONGEST_PAUSE {
                upstream.follow_announcements(part);
            }
        });
    }

    /// A slow listing outlasts the request that began it, and so serves the next.
    async fn list(
        self: &Arc<Self>,
        part: Part,
        connection: &Arc<Connection>,
        wanted: Wanted,
    ) -> Outcome {
        let (upstream, connection) = (self.clone(), connection.clone());
        uninterrupted(async move { upstream.attempt(part, &connection, wanted).await }).await
    }

    async fn attempt(&self, part: Part, connection: &Arc<Connection>, wanted: Wanted) -> Outcome {
        let lister = self.listing.lister(part);
        let mut last = lister.last.lock().await;
        if let Some(last) = last.as_ref().filter(|last| last.will_do(connection, wanted)) {
            return last.outcome.clone();
        }
        let (began, announced) = (Instant::now(), lister.announcements.load(Ordering::Acquire));
        let outcome = match part {
            Part::Tools => Box::pin(self.take_in_tools(connection)).await,
            Part::Offers => Ok(Box::pin(self.take_in_offers(connection)).await),
        };
        tracing::debug!(?part, ?outcome, "listed");
        if outcome.is_ok() {
            lister.covered.store(announced, Ordering::Release);
        }
        if part == Part::Tools {
            self.set_trouble(outcome.clone().err());
        }
        *last = Some(Attempt {
            number: lister.ended_attempts.fetch_add(1, Ordering::AcqRel) + 1,
            connection: Arc::downgrade(connection),
            began,
            took: began.elapsed(),
            earlier_announcements: announced,
            outcome: outcome.clone(),
        });
        outcome
    }
}

impl ListingState {
    fn lister(&self, part: Part) -> &Lister {
        match part {
            Part::Tools => &self.tools,
            Part::Offers => &self.offers,
        }
    }
}

impl Lister {
    fn next(&self) -> Wanted {
        Wanted::Next {
            ended_attempts: self.ended_attempts.load(Ordering::Acquire),
            announcements: self.announcements.load(Ordering::Acquire),
        }
    }
}

impl Attempt {
    fn will_do(&self, connection: &Arc<Connection>, wanted: Wanted) -> bool {
        self.connection.as_ptr() == Arc::as_ptr(connection)
            && match wanted {
                Wanted::BegunSince(time) => self.began >= time,
                Wanted::Next { ended_attempts, announcements } => {
                    self.number > ended_attempts && self.earlier_announcements >= announcements
                }
            }
    }
}
