//! What ending the process would cost a login, and the wait that avoids it.
//!
//! From when a refresh token is sent until its successor is stored, only this process can keep the
//! login alive. Signals and exits concern a whole process, so this state belongs to no one engine.

use std::{
    sync::{Arc, LazyLock, Weak},
    time::Duration,
};

use futures_util::future::join_all;
use tokio::{sync::watch, time::timeout};

/// A wait that is longer than this would look like a hang.
const QUIET_WAIT: Duration = Duration::from_secs(1);
/// How long an exit waits for a store that refuses a renewed login.
const SAVE_WAIT: Duration = Duration::from_secs(10);

static PROCESS: LazyLock<watch::Sender<Process>> = LazyLock::new(watch::Sender::default);

#[derive(Default)]
struct Process {
    /// Of each login that has been renewed here.
    stakes: Vec<Weak<Stake>>,
    is_ending: bool,
}

/// How far one login's renewal has come.
pub(super) struct Stake {
    server: String,
    stage: watch::Sender<Stage>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Settled,
    Sent,
    Unsaved,
}

/// Completes when this process begins to renew a login, well before it sends a refresh token.
pub async fn first_renewal() {
    PROCESS.subscribe().wait_for(|process| !process.stakes.is_empty()).await.ok();
}

/// Lets this process send no more refresh tokens. True if ending it now could still cost a login.
pub fn stop_renewals() -> bool {
    PROCESS.send_modify(|process| process.is_ending = true);
    stakes().iter().any(|stake| *stake.stage.borrow() != Stage::Settled)
}

/// As [`stop_renewals`], and waits until those that were sent are stored. Call it before exiting.
pub async fn finish_renewals() {
    stop_renewals();
    join_all(stakes().iter().map(|stake| stake.settled())).await;
}

fn stakes() -> Vec<Arc<Stake>> {
    PROCESS.borrow().stakes.iter().filter_map(Weak::upgrade).collect()
}

impl Stake {
    pub(super) fn new(server: &str) -> Arc<Self> {
        Arc::new(Self { server: server.to_owned(), stage: watch::Sender::new(Stage::Settled) })
    }

    /// Makes the process aware of this login.
    pub(super) fn announce(self: &Arc<Self>) {
        let own = Arc::downgrade(self);
        PROCESS.send_modify(|process| {
            process.stakes.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&own));
            process.stakes.push(own);
        });
    }

    /// Whether a refresh token may be sent, which an exit then waits for.
    pub(super) fn begin(&self) -> bool {
        // In this order, either the exit sees the stage or this sees the exit.
        self.set(Stage::Sent);
        !PROCESS.borrow().is_ending
    }

    pub(super) fn set(&self, stage: Stage) {
        self.stage.send_replace(stage);
    }

    pub(super) async fn settled(&self) {
        let server = &self.server;
        if timeout(QUIET_WAIT, self.past(Stage::Sent)).await.is_err() {
            tracing::warn!(
                "{server}: waiting for the provider to renew its login; ending now may cost the login"
            );
            self.past(Stage::Sent).await;
        }
        if timeout(SAVE_WAIT, self.past(Stage::Unsaved)).await.is_err() {
            tracing::warn!(
                "{server}: its renewed login is still not saved, and is lost when this process \
                 ends; repair the store, then run `toolfold login {server}`"
            );
            // An exit passes here more than once, and waits only once.
            self.set(Stage::Settled);
        }
    }

    async fn past(&self, stage: Stage) {
        self.stage.subscribe().wait_for(|now| *now != stage).await.ok();
    }
}
