//! Counts a session's use in memory, and adds it to the log now and then and at the end.

use std::{mem, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use toolfold_core::{Activation, ActivationReply, Mode};
use toolfold_runtime::{CallEvent, Engine, Observer, ResultTokens, Session, store::Key};

use super::{Entry, FILE, ResultUse, ToolUse, calls::CallLog};

/// What a host that kills the proxy can lose, and the least time between two writes.
const WRITE_DELAY: Duration = Duration::from_secs(30);
/// Hosts allow a server about 2 s to exit, and the counts are not worth being killed for.
const LAST_WRITE_LIMIT: Duration = Duration::from_millis(500);

/// Records one session until [`Recorder::finish`]. A session that does nothing writes nothing.
pub(crate) struct Recorder {
    finishing: CancellationToken,
    writer: AbortOnDropHandle<()>,
}

struct Tally {
    /// Since the last write. Tools stay in it, at zero, so that each counts this session once.
    unwritten: Mutex<Entry>,
    has_news: Notify,
    calls: CallLog,
}

impl Recorder {
    pub(crate) fn start(session: &Session, profile: Option<String>) -> Recorder {
        let flat = session.engine().config().mode == Mode::Flat;
        let calls = CallLog::new(profile.clone());
        let entry = Entry { profile, flat, sessions: 1, ..Entry::default() };
        let tally =
            Arc::new(Tally { unwritten: Mutex::new(entry), has_news: Notify::new(), calls });
        session.observe(tally.clone());
        let finishing = CancellationToken::new();
        let (session, ending) = (session.clone(), finishing.clone());
        let writer = tokio::spawn(async move {
            tokio::join!(
                keep_writing(&tally, session.engine(), &ending),
                tally.calls.keep_writing(&session, &ending),
            );
        });
        Recorder { finishing, writer: AbortOnDropHandle::new(writer) }
    }

    pub(crate) async fn finish(self) {
        self.finishing.cancel();
        timeout(LAST_WRITE_LIMIT, self.writer).await.ok();
    }
}

impl Tally {
    fn count(&self, change: impl FnOnce(&mut Entry)) {
        let mut entry = self.unwritten.lock();
        if !has_counts(&entry) {
            self.has_news.notify_one();
        }
        change(&mut entry);
    }

    fn take(&self) -> Option<Entry> {
        let mut entry = self.unwritten.lock();
        if !has_counts(&entry) {
            return None;
        }
        let tools = entry.tools.keys().map(|id| (id.clone(), ToolUse::default())).collect();
        let next =
            Entry { profile: entry.profile.clone(), flat: entry.flat, tools, ..Entry::default() };
        Some(mem::replace(&mut entry, next))
    }
}

impl Observer for Tally {
    fn called(&self, event: &CallEvent<'_>) {
        self.calls.called(event);
        // A name that is no tool's came from the model, and could hold anything.
        let Some(id) = event.tool.map(|tool| tool.id()) else { return };
        self.count(|entry| {
            entry.calls += 1;
            match entry.tools.get_mut(id) {
                Some(used) => used.calls += 1,
                None => _ = entry.tools.insert(id.to_owned(), ToolUse { calls: 1, sessions: 1 }),
            }
        });
    }

    fn activated(&self, _: &Activation, reply: &ActivationReply) {
        self.count(|entry| {
            entry.activations += 1;
            entry.activation_bytes += reply.text().len() as u64;
        });
    }

    fn folded(&self, tokens: ResultTokens) {
        let more = ResultUse { original_tokens: tokens.original, shown_tokens: tokens.shown };
        self.count(|entry| entry.results.add(more));
    }
}

fn has_counts(entry: &Entry) -> bool {
    entry.calls > 0 || entry.activations > 0 || entry.results.shown_tokens > 0
}

async fn keep_writing(tally: &Tally, engine: &Engine, finishing: &CancellationToken) {
    loop {
        let due = async {
            tally.has_news.notified().await;
            tokio::time::sleep(WRITE_DELAY).await;
        };
        let is_last = finishing.run_until_cancelled(due).await.is_none();
        if let Some(news) = tally.take()
            && let Err(error) = write(engine, news).await
        {
            tracing::warn!("the usage log was not updated: {error}");
        }
        if is_last {
            return;
        }
    }
}

async fn write(engine: &Engine, news: Entry) -> anyhow::Result<()> {
    let lock = engine.store().lock(&Key::state(FILE)).await?;
    let home = engine.home().clone();
    let appending = move || {
        let _lock = lock;
        super::append(&home, news)
    };
    Ok(tokio::task::spawn_blocking(appending).await??)
}
