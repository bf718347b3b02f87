//! The call log: the most recent calls, one JSON object to a line. It never holds arguments or results.

use std::{
    collections::VecDeque,
    fs, io, mem,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use toolfold_core::{Activation, ActivationReply, Catalog, Refusal, Via};
use toolfold_runtime::{
    CallEvent, CallOutcome, Home, Observer, ResultTokens, Session, atomic_file, store::Key,
};

const FILE: &str = "calls.jsonl";
const VERSION: u64 = 1;
/// About 150 kB, which is cheap to write whole.
const MAX_CALLS: usize = 1000;
/// Short enough that `toolfold log` shows a call that was just seen, and it makes one write of a burst.
const WRITE_DELAY: Duration = Duration::from_secs(1);
/// Far more than any tool's id, and it bounds what a made-up name can make us hold.
const MAX_NAME_BYTES: usize = 512;

/// A line of the log.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LoggedCall {
    version: u64,
    /// When it ended, in UTC as RFC 3339 has it, to the millisecond.
    pub(crate) time: String,
    pub(crate) profile: Option<String>,
    /// The id. A name that is no tool's came from the model, could hold anything, and is left out.
    pub(crate) tool: Option<String>,
    pub(crate) outcome: String,
    pub(crate) milliseconds: u64,
    /// The size of the result as it was passed on, if there was one.
    pub(crate) bytes: Option<usize>,
}

/// Holds a session's calls in memory until they are written.
pub(crate) struct CallLog {
    profile: Option<String>,
    unwritten: Mutex<VecDeque<Ended>>,
    has_news: Notify,
}

struct Ended {
    time: SystemTime,
    name: String,
    /// Whether `name` is known to be a tool's id.
    is_id: bool,
    outcome: CallOutcome,
    elapsed: Duration,
    bytes: Option<usize>,
}

/// The logged calls, oldest first. A line that is damaged, or that a later Toolfold wrote, is passed over.
pub(crate) fn read(home: &Home) -> io::Result<Vec<LoggedCall>> {
    let text = read_text(home)?;
    let calls = text.lines().filter_map(|line| serde_json::from_str(line).ok());
    let mut calls: Vec<_> = calls.filter(|call: &LoggedCall| call.version == VERSION).collect();
    // Proxies that run side by side write in batches.
    calls.sort_by(|left, right| left.time.cmp(&right.time));
    Ok(calls)
}

impl CallLog {
    pub(crate) fn new(profile: Option<String>) -> CallLog {
        CallLog { profile, unwritten: Mutex::default(), has_news: Notify::new() }
    }

    /// Writes each call soon after it ends, and the last ones once `finishing` is cancelled.
    pub(super) async fn keep_writing(&self, session: &Session, finishing: &CancellationToken) {
        let due = || async {
            self.has_news.notified().await;
            tokio::time::sleep(WRITE_DELAY).await;
        };
        while finishing.run_until_cancelled(due()).await.is_some() {
            self.write(session).await;
        }
        self.write(session).await;
    }

    /// Adds what `session` has done since the last write to the file.
    pub(crate) async fn write(&self, session: &Session) {
        let ended = mem::take(&mut *self.unwritten.lock());
        if ended.is_empty() {
            return;
        }
        let (engine, catalog, profile) =
            (session.engine(), session.catalog(), self.profile.clone());
        let writing = async {
            let lock = engine.store().lock(&Key::state(FILE)).await?;
            let home = engine.home().clone();
            let appending = move || {
                let _lock = lock;
                append(&home, ended.into_iter().map(|it| it.logged(profile.clone(), &catalog)))
            };
            anyhow::Ok(tokio::task::spawn_blocking(appending).await??)
        };
        if let Err(error) = writing.await {
            tracing::warn!("the call log was not updated: {error}");
        }
    }
}

impl Observer for CallLog {
    fn called(&self, event: &CallEvent<'_>) {
        let written = &event.name[..event.name.floor_char_boundary(MAX_NAME_BYTES)];
        let ended = Ended {
            time: SystemTime::now(),
            name: event.tool.map_or(written, |tool| tool.id()).to_owned(),
            is_id: event.tool.is_some(),
            outcome: event.outcome,
            elapsed: event.elapsed,
            bytes: event.result_bytes,
        };
        let mut unwritten = self.unwritten.lock();
        match unwritten.len() {
            0 => self.has_news.notify_one(),
            MAX_CALLS => drop(unwritten.pop_front()),
            _ => {}
        }
        unwritten.push_back(ended);
    }

    fn activated(&self, _: &Activation, _: &ActivationReply) {}

    fn folded(&self, _: ResultTokens) {}
}

impl Ended {
    fn logged(self, profile: Option<String>, catalog: &Catalog) -> LoggedCall {
        let refused_id = |name| match catalog.judge(name, Via::Direct) {
            Ok(key) => Some(catalog.tool(key).id().to_owned()),
            Err(Refusal::Held { id, .. }) => Some(id),
            Err(_) => None,
        };
        LoggedCall {
            version: VERSION,
            time: humantime::format_rfc3339_millis(self.time).to_string(),
            profile,
            tool: if self.is_id { Some(self.name) } else { refused_id(&self.name) },
            outcome: json!(self.outcome).as_str().unwrap_or_default().to_owned(),
            milliseconds: self.elapsed.as_millis() as u64,
            bytes: self.bytes,
        }
    }
}

/// The lock on [`FILE`] must be held.
fn append(home: &Home, calls: impl Iterator<Item = LoggedCall>) -> io::Result<()> {
    let mut lines: Vec<_> = read_text(home)?.lines().map(str::to_owned).collect();
    for call in calls {
        lines.push(serde_json::to_string(&call)?);
    }
    let text = lines[lines.len().saturating_sub(MAX_CALLS)..].join("\n") + "\n";
    atomic_file::write_private(&home.state().join(FILE), text.as_bytes())
}

fn read_text(home: &Home) -> io::Result<String> {
    match fs::read(home.state().join(FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => Ok(String::from_utf8_lossy(&read?).into_owned()),
    }
}
