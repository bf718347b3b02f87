//! Listing servers: in the background where a listing is missing or old, and all at once for `sync`.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use toolfold_wire::Host;

use super::Session;
use crate::{ServerError, blocking::off_thread, catalog::Source, engine::Shared, upstream::Part};

/// How long after they began the first listings are waited for. Hosts allow 10 s or more.
pub(super) const FIRST_LISTING_WAIT: Duration = Duration::from_millis(4500);
/// How long a request waits for a running server to be listed again.
pub(super) const CATCH_UP_LIMIT: Duration = Duration::from_secs(3);
/// A server that takes longer is downloading or waiting, not computing, and gives up its slot so
/// that it cannot hold up the others.
const SLOT_TIME: Duration = Duration::from_secs(2);
/// Before a server that gave no listing is asked again in the background.
pub(super) const RETRY_PAUSE: Duration = Duration::from_secs(10);
/// The same for one whose old listing still serves.
const STALE_RETRY_PAUSE: Duration = Duration::from_secs(3600);

/// What came of listing one server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SyncReport {
    /// The server's name.
    pub server: String,
    /// How many tools it has for the model, or why it gave no listing.
    pub outcome: Result<usize, ServerError>,
    /// Tools that were skipped, and lists that are partial.
    pub warnings: Vec<String>,
    /// From its start to its listing.
    pub elapsed: Duration,
}

#[derive(Default)]
pub(super) struct Discovery {
    /// Set once the front has asked for discovery.
    host: Mutex<Option<Host>>,
    /// By the server's identity, and for an edited document its stamp.
    pub(super) attempts: Mutex<HashMap<String, Attempt>>,
}

pub(super) struct Attempt {
    began: Instant,
    /// Only a server's first attempt is waited for, and only if it has no listing that holds.
    is_awaited: bool,
    progress: watch::Receiver<Progress>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy)]
enum Progress {
    Listing(Part),
    Ended(Instant),
}

impl Progress {
    fn is_past(self, part: Part) -> bool {
        match self {
            Self::Listing(now) => now == Part::Offers && part == Part::Tools,
            Self::Ended(_) => true,
        }
    }
}

impl Attempt {
    /// Runs `list`, which is given what to call once it has the tools.
    pub(super) fn spawn<Listing: Future<Output = ()> + Send + 'static>(
        is_awaited: bool,
        list: impl FnOnce(Box<dyn FnOnce() + Send>) -> Listing,
    ) -> Self {
        let (report, progress) = watch::channel(Progress::Listing(Part::Tools));
        let early = report.clone();
        let listing =
            list(Box::new(move || early.send_modify(|it| *it = Progress::Listing(Part::Offers))));
        let task = tokio::spawn(async move {
            listing.await;
            report.send_replace(Progress::Ended(Instant::now()));
        });
        Self { began: Instant::now(), is_awaited, progress, _task: AbortOnDropHandle::new(task) }
    }

    /// Whether it goes on, or ended less than `pause` ago.
    pub(super) fn is_within(&self, pause: Duration) -> bool {
        match *self.progress.borrow() {
            Progress::Listing(_) => true,
            Progress::Ended(ended) => ended.elapsed() < pause,
        }
    }
}

impl Discovery {
    pub(super) fn cancel(&self) {
        self.host.lock().take();
        self.attempts.lock().clear();
    }
}

impl Session {
    /// From now on, lists in the background each server whose listing is missing or a day old.
    /// Servers are told of `host`'s capabilities, since some offer tools accordingly.
    pub fn discover(&self, host: &Host) {
        let is_owner = self.pool().users.is_owner();
        *self.inner.discovery.host.lock() =
            Some(if is_owner { host.clone() } else { Host::absent() });
        self.discover_again();
    }

    /// Waits for the tools of the servers that are being listed for the first time, until `limit`
    /// after they began.
    pub async fn settled(&self, limit: Duration) {
        self.first_listed(Part::Tools, limit).await;
    }

    /// [`Self::settled`], for as long as a host's first request can wait.
    pub async fn ready(&self) {
        self.inner.engine.follow_store().await;
        if self.caller().is_some() {
            self.follow_logins().await;
        }
        self.discover_again();
        self.settled(FIRST_LISTING_WAIT).await;
    }

    /// [`Self::ready`], for the prompts and resources too.
    pub async fn offers_ready(&self) {
        self.ready().await;
        self.first_listed(Part::Offers, FIRST_LISTING_WAIT).await;
    }

    /// Takes up what is known to have changed, waiting only briefly for any server.
    pub(super) async fn freshen(&self, part: Part) {
        self.engine().follow_store().await;
        tokio::time::timeout(CATCH_UP_LIMIT, self.follow_logins()).await.ok();
        self.discover_again();
        let (upstreams, view) = (self.pool().all(), self.view());
        let catching_up = join_all(upstreams.iter().map(async |upstream| {
            let shown = view.servers.get(&upstream.source().config.name);
            // What a caller was shown privately goes when the rules or the approvals change.
            if !upstream.has_announced_change(Part::Tools)
                && upstream.running().is_some()
                && shown.is_some_and(|shown| upstream.has_outrun(&shown.snapshot))
            {
                upstream.outdate_listing();
            }
            upstream.catch_up(part).await
        }));
        tokio::time::timeout(CATCH_UP_LIMIT, catching_up).await.ok();
        self.first_listed(part, FIRST_LISTING_WAIT).await;
    }

    async fn first_listed(&self, part: Part, limit: Duration) {
        let awaited = |attempt: &Attempt| {
            let is_open = attempt.is_awaited && !attempt.progress.borrow().is_past(part);
            is_open
                .then(|| (limit.saturating_sub(attempt.began.elapsed()), attempt.progress.clone()))
        };
        let open: Vec<_> =
            self.inner.discovery.attempts.lock().values().filter_map(awaited).collect();
        let waits = open.into_iter().map(|(left, mut progress)| async move {
            tokio::time::timeout(left, progress.wait_for(|it| it.is_past(part))).await.ok();
        });
        join_all(waits).await;
    }

    /// Lists the chosen servers now, a few at a time. `on_report` hears of each as it ends.
    pub async fn sync(
        &self,
        is_chosen: impl Fn(&str) -> bool,
        on_report: impl Fn(&SyncReport),
    ) -> Vec<SyncReport> {
        let view = self.view();
        let chosen = view.sources().filter(|it| is_chosen(&it.config.name));
        let reports = join_all(chosen.map(async |source| {
            let (outcome, elapsed) = list(self.shared(), source, &Host::absent(), || {}).await;
            let report = self.report(source, outcome, elapsed);
            on_report(&report);
            self.shared().owner_pool.upstream(source).stopped().await;
            report
        }));
        let reports = reports.await;
        let home = self.engine().home().clone();
        off_thread(move || Source::sweep(&home)).await;
        reports
    }

    pub(super) fn discover_again(&self) {
        self.discover_as_caller();
        let Some(host) = self.inner.discovery.host.lock().clone() else { return };
        let view = self.stored_view();
        let mut attempts = self.inner.discovery.attempts.lock();
        for source in view.sources().filter(|source| source.can_be_listed()) {
            let snapshot = source.snapshot();
            let config = &source.config;
            let is_edited =
                snapshot.record.as_ref().is_some_and(|it| config.has_edited_document(it));
            let pause = match &snapshot.record {
                Some(record) if record.is_stale() || is_edited => STALE_RETRY_PAUSE,
                None if snapshot.trouble.is_none() => RETRY_PAUSE,
                _ => continue,
            };
            let edit = config.document_stamp().filter(|_| is_edited).unwrap_or_default();
            let key = source.identity.clone() + &edit;
            let earlier = attempts.get(&key);
            if earlier.is_some_and(|it| it.is_within(pause)) {
                continue;
            }
            let is_awaited = earlier.is_none() && (snapshot.record.is_none() || is_edited);
            let (shared, listed, host) = (self.shared().clone(), source.clone(), host.clone());
            let is_first = earlier.is_none();
            let attempt = Attempt::spawn(is_awaited, |on_tools| async move {
                // A server that serves only a gateway's callers refuses every time.
                if let (Err(reason), _) = list(&shared, &listed, &host, on_tools).await
                    && (is_first || !reason.is_refusal())
                {
                    tracing::warn!("{}: {reason}", listed.config.name);
                }
            });
            attempts.insert(source.identity.clone(), attempt);
        }
    }

    fn report(
        &self,
        source: &Source,
        outcome: Result<(), ServerError>,
        elapsed: Duration,
    ) -> SyncReport {
        let snapshot = source.snapshot();
        let server = snapshot.prepared.get(self.profile());
        let partial =
            snapshot.record.iter().flat_map(|it| it.warnings.iter().chain(&it.offer_warnings));
        SyncReport {
            server: source.config.name.clone(),
            warnings: partial
                .chain(server.warnings())
                .filter(|_| outcome.is_ok())
                .cloned()
                .collect(),
            outcome: outcome.map(|()| server.tools().len()),
            elapsed,
        }
    }
}

async fn list(
    shared: &Shared,
    source: &Arc<Source>,
    host: &Host,
    on_tools: impl FnOnce(),
) -> (Result<(), ServerError>, Duration) {
    let slot = shared.listing_slots.acquire().await;
    let began = Instant::now();
    let mut listing = pin!(async {
        // The config may have been edited during the wait.
        let now = shared.source(&source.config.name).filter(|it| it.identity == source.identity);
        let lease =
            shared.owner_pool.upstream(&now.ok_or(ServerError::Replaced)?).lease(host).await?;
        lease.list(Part::Tools).await?;
        on_tools();
        lease.list(Part::Offers).await
    });
    let outcome = match tokio::time::timeout(SLOT_TIME, &mut listing).await {
        Ok(outcome) => outcome,
        Err(_slow) => {
            drop(slot);
            listing.await
        }
    };
    (outcome, began.elapsed())
}
