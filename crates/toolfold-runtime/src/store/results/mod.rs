//! The originals of folded results. Unlike the store's other values they expire, and make room
//! for each other.

mod files;
#[cfg(feature = "redis")]
mod redis;

use std::time::Duration;

use toolfold_wire::Json;

pub(super) use self::files::ResultFiles;
use super::{Backend, Store, StoreError};

/// Longer than a day's work on one task, and short enough that little piles up.
const LIFETIME: Duration = Duration::from_hours(24);
/// How long an expired file may stay on the disk.
const DELETION_INTERVAL: Duration = Duration::from_hours(1);
/// A start has better things to do.
const FIRST_DELETION_DELAY: Duration = Duration::from_mins(1);
/// What a value takes on a disk at least. It also bounds how many there are.
const LEAST_CHARGE: u64 = 4096;

/// Names a stored result. Both parts are letters and digits.
#[derive(Clone, Debug)]
pub(crate) struct ResultKey {
    pub(crate) owner: String,
    pub(crate) id: String,
}

/// How many bytes of results are kept.
///
/// An owner who is over their share loses their own oldest results. When the total is reached,
/// the owner who holds the most does, so nobody can push out the results of a lighter user.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quota {
    pub(crate) total: u64,
    pub(crate) share: u64,
}

impl Store {
    /// Keeps `heading` and then `body` as one value, for a day or until its room is needed.
    pub(crate) async fn put_result(
        &self,
        key: &ResultKey,
        heading: String,
        body: Json,
        quota: Quota,
    ) -> Result<(), StoreError> {
        if charge((heading.len() + body.text().len()) as u64) > quota.share {
            let cause = std::io::ErrorKind::QuotaExceeded.into();
            return Err(StoreError { place: "maxStoredResultBytes".into(), cause });
        }
        match &self.0 {
            Backend::Files(files) => {
                let key = key.clone();
                let put = move |files: &ResultFiles| {
                    files.put(&key, [heading.as_bytes(), body.text().as_bytes()], quota)
                };
                files.results().on_blocking_thread(put).await
            }
            Backend::Redis(redis) => redis.put_result(key, heading, body, quota).await,
        }
    }

    /// The value, unless it has expired or made room.
    pub(crate) async fn get_result(&self, key: &ResultKey) -> Result<Option<Vec<u8>>, StoreError> {
        match &self.0 {
            Backend::Files(files) => {
                let key = key.clone();
                files.results().on_blocking_thread(move |files| files.get(&key)).await
            }
            Backend::Redis(redis) => redis.get_result(key).await,
        }
    }

    /// Deletes expired results from time to time, until it is dropped. Storing one does so too, and
    /// Redis does it by itself.
    pub async fn keep_deleting_expired_results(&self) {
        let Backend::Files(files) = &self.0 else { return };
        tokio::time::sleep(FIRST_DELETION_DELAY).await;
        loop {
            if let Err(error) =
                files.results().on_blocking_thread(ResultFiles::delete_expired).await
            {
                tracing::warn!("expired results were not deleted: {error}");
            }
            tokio::time::sleep(DELETION_INTERVAL).await;
        }
    }
}

fn charge(size: u64) -> u64 {
    size.max(LEAST_CHARGE)
}
