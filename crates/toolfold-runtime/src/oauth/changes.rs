//! Tells every replica that some caller has logged in or out.
//!
//! A process looks at this one value, however many callers it has. Only when it has changed does
//! each caller's next request look at that caller's login.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use toolfold_wire::random_token;

use super::renewer::{RETRY_PAUSE, STAMP_TIMEOUT, TRUSTED_FOR};
use crate::store::{Key, Store, StoreError};

#[derive(Default)]
pub(super) struct Changes {
    /// How many changes have been seen, and until when that stands.
    counted: Mutex<Option<(u64, Instant)>>,
    /// The value as last read. Locked while it is read, so that all who ask share the one read.
    value: tokio::sync::Mutex<Option<Vec<u8>>>,
}

impl Changes {
    pub(super) async fn announce(store: &Store) -> Result<(), StoreError> {
        store.put(&key(), random_token().as_bytes()).await
    }

    /// Rises after each announcement. It is zero while no caller has ever logged in.
    pub(super) async fn count(&self, store: &Arc<Store>) -> u64 {
        match self.standing() {
            Some(count) => count,
            None => Box::pin(self.count_anew(store)).await,
        }
    }

    fn standing(&self) -> Option<u64> {
        self.counted.lock().filter(|(_, until)| Instant::now() < *until).map(|(count, _)| count)
    }

    async fn count_anew(&self, store: &Store) -> u64 {
        let mut value = self.value.lock().await;
        if let Some(count) = self.standing() {
            return count;
        }
        let (began, mut count) = (Instant::now(), self.counted.lock().map_or(0, |it| it.0));
        let stands_for = match timeout(STAMP_TIMEOUT, store.get(&key())).await {
            Ok(Ok(now)) => {
                count += u64::from(now != *value);
                *value = now;
                TRUSTED_FOR
            }
            // It fails at once, so asking again holds up nobody.
            Ok(Err(_)) => TRUSTED_FOR,
            Err(_) => RETRY_PAUSE,
        };
        *self.counted.lock() = Some((count, began + stands_for));
        count
    }
}

fn key() -> Key {
    Key::state("gateway/logins-changed.v1")
}
