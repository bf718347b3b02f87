//! Spaces out the starts of a server that keeps failing, without ever giving up on it.

use std::time::Duration;

use tokio::time::Instant;

/// A crash or two is restarted at once.
const FREE_FAILURES: u32 = 2;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// A server that has been mended is tried again within this time.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Backoff {
    failures: u32,
    last_failure: Option<Instant>,
}

impl Backoff {
    /// A completed handshake is no success: some servers exit right after it.
    pub(super) fn fail(&mut self) {
        *self =
            Self { failures: self.failures.saturating_add(1), last_failure: Some(Instant::now()) };
    }

    /// How long the next start has to wait.
    pub(super) fn remaining(&self) -> Duration {
        let (Some(doublings), Some(last)) =
            (self.failures.checked_sub(FREE_FAILURES + 1), self.last_failure)
        else {
            return Duration::ZERO;
        };
        let pause = SHORTEST_PAUSE.saturating_mul(2_u32.saturating_pow(doublings));
        pause.min(LONGEST_PAUSE).saturating_sub(last.elapsed())
    }
}
