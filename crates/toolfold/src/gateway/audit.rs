//! A line of JSON on stdout for each call, activation, change of a login and refusal: who, what, the
//! decision and the outcome. Arguments and results are never in it.

use std::{
    io::{self, Write},
    net::SocketAddr,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde::{Serialize, Serializer};
use toolfold_core::{Activation, ActivationReply, Risk, clean_line};
use toolfold_runtime::{CallEvent, CallOutcome, config::Gateway as Settings};
use toolfold_wire::host::http::Refusal;

use super::auth::Identity;

const VERSION: u32 = 1;
/// Lines are gathered for this long, since a write for each would cost a tenth of a call.
const GATHERING_TIME: Duration = Duration::from_millis(50);
/// Some seconds at full speed. While stdout takes no more, lines past this are counted and dropped.
const MAX_WAITING_BYTES: usize = 16 << 20;
/// A reader that has stalled must not keep the process from ending.
const FINISHING_TIME: Duration = Duration::from_secs(2);
/// Of a name that is no tool's, and so may be anything.
const NAME_CHARS: usize = 200;

pub(super) struct Audit {
    pub(super) lost: AtomicU64,
    /// `None` if the config turns the audit off.
    waiting: Option<Mutex<Vec<u8>>>,
    has_queries: bool,
}

/// The note on a [`Refusal`] whose caller is known although they were not admitted.
#[derive(Clone)]
pub(super) struct RefusedCaller {
    pub(super) name: String,
    pub(super) profile: Option<String>,
}

/// What came of an activation.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Found {
    Tools,
    /// It had a query or names, and no tool answered to them.
    Nothing,
    /// It gave no tool and missed none, as when it lists the groups.
    Overview,
}

/// What a caller did with their own account at a server.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LoginChange {
    Connected,
    Disconnected,
}

/// A caller's name and profile.
type Who<'a> = (&'a str, Option<&'a str>);

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    #[serde(serialize_with = "rfc3339")]
    time: SystemTime,
    caller: Option<&'a str>,
    profile: Option<&'a str>,
    decision: &'static str,
    #[serde(flatten)]
    event: Event<'a>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event<'a> {
    Call {
        tool: &'a str,
        risk: Option<Risk>,
        outcome: CallOutcome,
        micros: u64,
    },
    Activation {
        outcome: Found,
        tools: Vec<&'a str>,
        #[serde(flatten)]
        words: Option<Words<'a>>,
    },
    Login {
        server: &'a str,
        outcome: LoginChange,
    },
    Request {
        peer: SocketAddr,
        status: u16,
    },
}

/// What the model wrote, which may repeat what its user did.
#[derive(Serialize)]
struct Words<'a> {
    query: Option<&'a str>,
    unknown: &'a [String],
}

impl Found {
    pub(super) fn by(activation: &Activation, reply: &ActivationReply) -> Self {
        // A later page may merely be past the end.
        let has_searched = activation.query.is_some() && activation.page.unwrap_or(1) == 1;
        if !reply.tools().is_empty() {
            Self::Tools
        } else if has_searched || !reply.unknown.is_empty() {
            Self::Nothing
        } else {
            Self::Overview
        }
    }
}

impl Audit {
    pub(super) fn start(settings: &Settings) -> Arc<Self> {
        let audit = Arc::new(Self {
            lost: AtomicU64::new(0),
            waiting: settings.audit.then(Mutex::default),
            has_queries: settings.audit_queries,
        });
        if settings.audit {
            let audit = Arc::downgrade(&audit);
            std::thread::spawn(move || write_until_dropped(&audit));
        }
        audit
    }

    pub(super) fn called(&self, identity: &Identity, call: &CallEvent<'_>) {
        let unknown = call.tool.is_none().then(|| clean_line(call.name, NAME_CHARS));
        let event = Event::Call {
            tool: call.tool.map(|tool| tool.id()).or(unknown.as_deref()).unwrap_or_default(),
            risk: call.tool.map(|tool| tool.risk()),
            outcome: call.outcome,
            micros: call.elapsed.as_micros() as u64,
        };
        let decision = if call.outcome == CallOutcome::Refused { "deny" } else { "allow" };
        self.record(Some(who(identity)), decision, event);
    }

    pub(super) fn activated(
        &self,
        identity: &Identity,
        activation: &Activation,
        reply: &ActivationReply,
        outcome: Found,
    ) {
        let words = Words { query: activation.query.as_deref(), unknown: &reply.unknown };
        let words = self.has_queries.then_some(words);
        let event = Event::Activation { outcome, tools: reply.tools(), words };
        self.record(Some(who(identity)), "allow", event);
    }

    pub(super) fn changed_login(&self, identity: &Identity, server: &str, outcome: LoginChange) {
        self.record(Some(who(identity)), "allow", Event::Login { server, outcome });
    }

    /// Records a refusal of access or for a limit. A malformed request is not a decision.
    pub(super) fn refused(&self, identity: Option<&Identity>, peer: SocketAddr, refusal: &Refusal) {
        if let status @ (401 | 403 | 413 | 429 | 503) = refusal.status().as_u16() {
            let noted = refusal.note().map(|it: &RefusedCaller| (&*it.name, it.profile.as_deref()));
            self.record(identity.map(who).or(noted), "deny", Event::Request { peer, status });
        }
    }

    /// Writes the lines that are still waiting.
    pub(super) async fn finish(self: &Arc<Self>) {
        let audit = self.clone();
        let writing = tokio::task::spawn_blocking(move || audit.write(&mut Vec::new()));
        tokio::time::timeout(FINISHING_TIME, writing).await.ok();
    }

    fn record(&self, who: Option<Who<'_>>, decision: &'static str, event: Event<'_>) {
        let Some(waiting) = &self.waiting else { return };
        let (caller, profile) = (who.map(|it| it.0), who.and_then(|it| it.1));
        let line =
            Line { version: VERSION, time: SystemTime::now(), caller, profile, decision, event };
        let mut waiting = waiting.lock();
        if waiting.len() < MAX_WAITING_BYTES {
            serde_json::to_writer(&mut *waiting, &line).expect("a vector takes any line");
            waiting.push(b'\n');
        } else {
            self.lose(1);
        }
    }

    /// `spare` and the waiting buffer change places, so that neither is allocated again.
    fn write(&self, spare: &mut Vec<u8>) {
        // Locked first, so that `finish` waits for lines that the thread has already taken.
        let mut stdout = io::stdout().lock();
        if let Some(waiting) = &self.waiting {
            std::mem::swap(&mut *waiting.lock(), spare);
        }
        if stdout.write_all(spare).is_err() {
            self.lose(spare.iter().filter(|byte| **byte == b'\n').count());
        }
        spare.clear();
    }

    fn lose(&self, lines: usize) {
        if self.lost.fetch_add(lines as u64, Ordering::Relaxed) == 0 {
            tracing::warn!("audit lines are being lost, since nothing reads standard output");
        }
    }
}

fn who(identity: &Identity) -> Who<'_> {
    (&identity.name, identity.profile.as_deref())
}

fn write_until_dropped(audit: &Weak<Audit>) {
    let mut spare = Vec::new();
    while let Some(audit) = audit.upgrade() {
        audit.write(&mut spare);
        std::thread::sleep(GATHERING_TIME);
    }
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}
