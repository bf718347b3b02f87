//! The life of one connection to one server.

mod lease;
mod watching;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, watch},
    time::{Instant, sleep, timeout},
};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use toolfold_core::Risk;
use toolfold_wire::{
    Host, Json, Object, Revision,
    upstream::{Connection, Failure, Options},
};
use tracing::Instrument;

pub(crate) use self::lease::Lease;
use self::{lease::Hold, watching::watch_over};
use super::{
    ExplainedFailure, Pool, ServerError, Users, abridged, backoff::Backoff, endpoint,
    listening::Listening, listing::ListingState,
};
use crate::{Endpoint, blocking::off_thread, catalog::Source, engine::Shared, oauth::Bearer};

/// `npx` and `uvx` may have to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// A call waits out a pause this short, and is refused at once during a longer one.
const BEARABLE_PAUSE: Duration = Duration::from_secs(1);
/// How long a first call waits for the server to take in subscriptions and roots.
const WARM_UP_LIMIT: Duration = Duration::from_secs(3);
/// Room for a reason and the end of a traceback.
const REASON_CHARS: usize = 1500;

/// Starts a server when it is first leased, and only once however many wait for it.
///
/// It is `Stopped` until a lease makes it `Starting`, and then `Running` or `Stopped` again with
/// the reason. A running server stops when it dies; when its last lease ends, if it has served no
/// request; and otherwise when it has been idle for long enough. The next lease starts it again.
pub(crate) struct Upstream {
    pub(super) users: Users,
    pub(super) engine: Weak<Shared>,
    /// Its pool's.
    pub(super) own_generation: watch::Sender<u64>,
    pub(super) listening: Listening,
    pub(super) listing: ListingState,
    bearer: Option<Arc<Bearer>>,
    source: Mutex<Arc<Source>>,
    state: Mutex<State>,
    /// Has the idle timer look at the state again.
    reconsider: Arc<Notify>,
    call_slots: Mutex<Option<Arc<Semaphore>>>,
    /// Is fair, so that calls that wait for a start go out in the order in which they came.
    waiting_line: tokio::sync::Mutex<()>,
    stopping: TaskTracker,
    /// Its pool's.
    processes: TaskTracker,
}

type Started = Result<Arc<Connection>, ServerError>;

struct State {
    phase: Phase,
    holds: usize,
    last_used: Instant,
    /// The strongest risk of a request that this run has served.
    served: Option<Risk>,
    /// A run that had served requests has ended, and the model has not been told.
    has_lost_state: bool,
    backoff: Backoff,
    /// When each of this run's calls timed out, since its last answer.
    timeouts: Vec<Instant>,
    trouble: Option<ServerError>,
    /// An old server that hung on the probe is not probed again.
    revision: Option<Revision>,
    /// Held while a process starts or runs for one caller of a gateway.
    process_slot: Option<OwnedSemaphorePermit>,
}

enum Phase {
    Stopped,
    /// Its pool has been closed, and it is never started again.
    Closed,
    Starting {
        outcome: watch::Receiver<Option<Started>>,
        _task: AbortOnDropHandle<()>,
    },
    Running {
        connection: Arc<Connection>,
        _watcher: AbortOnDropHandle<()>,
    },
}

impl Upstream {
    pub(super) fn new(source: &Arc<Source>, pool: &Pool) -> Arc<Self> {
        let (users, engine) = (pool.users.clone(), pool.engine.clone());
        let state = State {
            phase: Phase::Stopped,
            holds: 0,
            last_used: Instant::now(),
            served: None,
            has_lost_state: false,
            backoff: Backoff::default(),
            timeouts: Vec::new(),
            trouble: None,
            revision: None,
            process_slot: None,
        };

        Arc::new(Self {
            listening: Listening::default(),
            listing: ListingState::default(),
            bearer: engine
                .upgrade()
                .and_then(|it| it.bearers.of(&source.config, users.caller(), &it.store)),
            source: Mutex::new(source.clone()),
            state: Mutex::new(state),
            reconsider: Arc::default(),
            call_slots: Mutex::new(call_slots(source)),
            waiting_line: tokio::sync::Mutex::default(),
            stopping: TaskTracker::new(),
            processes: pool.processes.clone(),
            own_generation: pool.own_generation.clone(),
            users,
            engine,
        })
    }

    /// The running server, started for `host` if need be. The error says why there is none.
    pub(crate) async fn lease(self: &Arc<Self>, host: &Host) -> Result<Lease, ServerError> {
        let hold = self.hold();
        let mut outcome = {
            let mut state = self.state.lock();
            match &state.phase {
                Phase::Running { connection, .. } if !connection.is_closed() => {
                    return Ok(Lease { connection: connection.clone(), hold, turn: None });
                }
                Phase::Starting { outcome, .. } => outcome.clone(),
                Phase::Closed => return Err(ServerError::ShuttingDown),
                Phase::Running { .. } | Phase::Stopped => self.begin_start(&mut state, host)?,
            }
        };
        let _place = self.waiting_line.lock().await;
        let started = outcome.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        let connection = started.unwrap_or(Err(ServerError::StoppedWhileStarting))?;
        Ok(Lease { connection, hold, turn: None })
    }

    pub(crate) fn source(&self) -> Arc<Source> {
        self.source.lock().clone()
    }

    /// The connection, if there is one now.
    pub(crate) fn running(&self) -> Option<Arc<Connection>> {
        match &self.state.lock().phase {
            Phase::Running { connection, .. } if !connection.is_closed() => {
                Some(connection.clone())
            }
            _ => None,
        }
    }

    /// Whether its pool has been closed.
    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.state.lock().phase, Phase::Closed)
    }

    /// Why the last start or listing failed, and what to do.
    pub(crate) fn trouble(&self) -> Option<ServerError> {
        self.state.lock().trouble.clone()
    }

    /// A failure in words for the model: one line, free of secrets, with the remedy if one is known.
    pub(crate) fn explain(&self, failure: Failure) -> ExplainedFailure {
        let config = &self.source().config;
        let reason = abridged(&config.secrets.hide(&failure.to_string()), REASON_CHARS);
        let explanation = match (&failure, self.bearer()) {
            (Failure::Unauthorized { status, challenge, .. }, Some(bearer)) => {
                format!("{reason}; {}", bearer.remedy(*status, challenge))
            }
            (Failure::Unauthorized { .. }, None) if config.rest().is_some() => {
                format!("{reason}; check its `headers` and `credentials`")
            }
            (Failure::Unauthorized { .. }, None) => format!("{reason}; check its `headers`"),
            _ => reason,
        };
        ExplainedFailure::new(failure, explanation)
    }

    /// Stops blaming the server's login once that has been replaced, and says whether it has.
    pub(crate) async fn follow_login(&self) -> bool {
        let Some(bearer) = &self.bearer else { return false };
        let is_replaced = bearer.take_replaced().await;
        if is_replaced {
            self.set_trouble(None);
        }
        is_replaced
    }

    /// A JSON object from the server, with its credentials masked.
    pub(crate) fn without_credentials(&self, object: &Json) -> Option<Object> {
        Object::parse(self.source().config.secrets.hide_credentials(object.text()).into_owned())
            .ok()
    }

    /// Stops the server, or gives up its start, for good.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        self.stop(&mut state);
        state.phase = Phase::Closed;
    }

    /// Waits for the processes of earlier runs to end.
    pub(crate) async fn stopped(&self) {
        self.stopping.close();
        self.stopping.wait().await;
        if let Some(bearer) = &self.bearer {
            bearer.settled().await;
        }
    }

    /// The source of these users' token.
    pub(crate) fn bearer(&self) -> Option<&Arc<Bearer>> {
        self.bearer.as_ref()
    }

    pub(super) fn set_source(&self, source: Arc<Source>) {
        let before = std::mem::replace(&mut *self.source.lock(), source.clone());
        if before.config.max_concurrent_calls != source.config.max_concurrent_calls {
            *self.call_slots.lock() = call_slots(&source);
        }
        if !Arc::ptr_eq(&before, &source) {
            self.reconsider.notify_one();
        }
    }

    pub(super) fn set_trouble(&self, trouble: Option<ServerError>) {
        self.state.lock().trouble = trouble;
    }

    pub(super) fn hold(self: &Arc<Self>) -> Hold {
        self.state.lock().holds += 1;
        Hold { upstream: self.clone(), since: Instant::now() }
    }

    /// The start is a task of its own, so that it does not end with the request that caused it.
    fn begin_start(
        self: &Arc<Self>,
        state: &mut State,
        host: &Host,
    ) -> Result<watch::Receiver<Option<Started>>, ServerError> {
        if matches!(state.phase, Phase::Running { .. }) {
            state.backoff.fail();
            self.stop(state);
        }
        let pause = state.backoff.remaining();
        if pause > BEARABLE_PAUSE {
            let last = Box::new(state.trouble.clone().unwrap_or(ServerError::KeepsExiting));
            return Err(ServerError::Paused { last, remaining: pause });
        }
        if self.users.caller().is_some()
            && matches!(self.source().config.endpoint, Ok(Endpoint::Process { .. }))
        {
            let slot = self.engine.upgrade().map(|it| it.process_slots.clone().try_acquire_owned());
            state.process_slot =
                Some(slot.and_then(Result::ok).ok_or(ServerError::TooManyProcesses)?);
        }
        let (sender, outcome) = watch::channel(None);
        let (upstream, host) = (self.clone(), host.clone());
        let starting = async move {
            let _hold = upstream.hold();
            if !pause.is_zero() {
                sleep(pause).await;
            }
            let started = upstream.start(host).await;
            upstream.finish_start(&started);
            sender.send_replace(Some(started));
        };
        let span = tracing::debug_span!("start", server = self.source().config.name);
        let task = self.processes.spawn(starting.instrument(span));
        state.phase =
            Phase::Starting { outcome: outcome.clone(), _task: AbortOnDropHandle::new(task) };
        Ok(outcome)
    }

    async fn start(self: &Arc<Self>, host: Host) -> Started {
        let source = self.source();
        let settings = self.engine.upgrade().ok_or(ServerError::ShuttingDown)?.settings();
        let caller = self.users.caller().map(|caller| caller.name.clone());
        let bearer = self.bearer().cloned().map(|bearer| bearer as _);
        let (resolved, path) = (source.clone(), settings.path.clone());
        let endpoint = off_thread(move || {
            endpoint::resolve(&resolved.config, path.as_deref(), caller.as_deref(), bearer)
        })
        .await?;
        let remembered = source.snapshot().record.as_ref().map(|record| record.greeting.revision);
        let configured = source.config.protocol.as_deref().and_then(Revision::parse);
        let is_shared = matches!(self.users, Users::Everyone);
        let host = if is_shared { Host::absent() } else { host };
        let options = Options {
            revision: configured.or(remembered).or(self.state.lock().revision),
            host: host.clone(),
            is_shared,
            start_timeout: START_TIMEOUT.min(source.config.timeout.max(START_TIMEOUT / 4)),
            max_message_bytes: settings.max_message_bytes,
            listener: self.listener(),
            processes: self.processes.clone(),
        };
        let opened = Connection::open(&endpoint, &options).await;
        match &opened {
            Err(Failure::TimedOut(_)) => self.state.lock().revision = Some(Revision::Nov2025),
            // The server works, and the call after a login must not have to wait.
            Err(Failure::Unauthorized { .. }) => self.state.lock().backoff = Backoff::default(),
            _ => {}
        }
        let connection = Arc::new(opened.map_err(|failure| self.explain(failure))?);
        tracing::debug!(revision = ?connection.greeting().revision, "connected");
        self.set_trouble(None);
        self.list_on_start(&connection, host).await;
        let warm_up = async {
            self.resubscribe(&connection).await;
            connection.settle(WARM_UP_LIMIT).await;
        };
        timeout(WARM_UP_LIMIT, warm_up).await.ok();
        Ok(connection)
    }

    fn finish_start(self: &Arc<Self>, started: &Started) {
        let mut state = self.state.lock();
        match started {
            _ if matches!(state.phase, Phase::Closed) => {}
            Ok(connection) => {
                let watching =
                    watch_over(Arc::downgrade(self), connection.closed(), self.reconsider.clone());
                let watcher = AbortOnDropHandle::new(tokio::spawn(watching));
                state.phase = Phase::Running { connection: connection.clone(), _watcher: watcher };
            }
            Err(error) => {
                tracing::debug!("failed: {error}");
                state.backoff.fail();
                state.process_slot = None;
                state.phase = Phase::Stopped;
                state.trouble = Some(error.clone());
            }
        }
    }

    fn stop(&self, state: &mut State) {
        let served = state.served.take();
        state.timeouts.clear();
        state.process_slot = None;
        if let Phase::Running { connection, .. } =
            std::mem::replace(&mut state.phase, Phase::Stopped)
        {
            state.has_lost_state |= served.is_some() && connection.holds_state();
            // Calls on a connection that has closed by itself may still get their answers.
            self.stopping.spawn(async move {
                if connection.is_closed() {
                    connection.drained().await;
                }
                connection.close().await;
            });
        }
    }
}

fn call_slots(source: &Source) -> Option<Arc<Semaphore>> {
    let limit = source.config.max_concurrent_calls?;
    Some(Arc::new(Semaphore::new(limit.clamp(1, Semaphore::MAX_PERMITS))))
}
