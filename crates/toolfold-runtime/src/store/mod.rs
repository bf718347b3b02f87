//! What outlives a process, and what several processes share.

#[cfg(feature = "redis")]
mod cipher;
mod files;
#[cfg_attr(not(feature = "redis"), path = "no_redis.rs")]
mod redis;
#[cfg(feature = "redis")]
mod rekeying;
mod results;

use std::{io, time::Duration};

use self::{files::Files, redis::Redis};
pub(crate) use self::{
    files::file_stamp,
    redis::is_redis_url,
    results::{Quota, ResultKey},
};
use crate::{Config, Home};

/// How long a lock is waited for. Most are held for one write, but a login's renewal can keep its
/// lock for five minutes, and whoever gives up on that one tries again later.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// A wait that is longer than this would look like a hang.
const QUIET_LOCK_WAIT: Duration = Duration::from_secs(4);
/// A lock is polled, since a blocked thread could not be cancelled.
const LOCK_POLL: Duration = Duration::from_millis(10);
const LOCK_IS_KEPT: &str = "another process keeps its lock";

/// Values by key. Every write is atomic, so a reader sees the old value or the new.
#[derive(Debug)]
pub struct Store(Backend);

#[derive(Debug)]
enum Backend {
    Files(Files),
    Redis(Box<Redis>),
}

/// Names a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    shelf: Shelf,
    path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shelf {
    Cache,
    State,
    Safeguard,
}

/// Differs whenever a value has been written again.
pub type Stamp = Option<String>;

/// A value, if there is one.
type Read = Result<Option<Vec<u8>>, StoreError>;

/// Excludes every other process that shares the store, until it is dropped.
pub type Lock = Box<dyn Send + Sync>;

/// A counter's state.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// Since it last started again.
    pub count: usize,
    /// Until it next does.
    pub resets_in: Duration,
}

/// Which values [`Store::rekey`] puts under the first key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rekeying {
    /// The logins that were stored while there was no key.
    ClearLogins,
    /// Every login and result.
    All,
    /// The same, and those that no key opens are deleted.
    AllAndDeleteUnreadable,
}

/// What [`Store::rekey`] did.
#[derive(Debug, Default)]
pub struct Rekeyed {
    /// How many values it wrote again.
    pub encrypted: usize,
    /// The names in Redis of those that no key opens.
    pub unreadable: Vec<String>,
}

/// The store could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct StoreError {
    place: String,
    cause: io::Error,
}

impl Key {
    /// For a value that can be rebuilt.
    pub fn cache(path: impl Into<String>) -> Self {
        Self { shelf: Shelf::Cache, path: path.into() }
    }

    /// For a value that cannot.
    pub fn state(path: impl Into<String>) -> Self {
        Self { shelf: Shelf::State, path: path.into() }
    }

    /// As [`Self::state`], for a value whose absence would be taken for a fresh start. If Redis
    /// comes back without it, a process that has seen it puts it back.
    pub fn safeguard(path: impl Into<String>) -> Self {
        Self { shelf: Shelf::Safeguard, path: path.into() }
    }
}

impl Store {
    /// The store that the config names.
    pub fn open(config: &Config, home: &Home) -> Self {
        match &config.store {
            Some(url) => Self(Backend::Redis(Box::new(Redis::new(&url.0, &config.gateway)))),
            None => Self::files(home),
        }
    }

    /// Files under the home's cache and state folders.
    pub fn files(home: &Home) -> Self {
        Self(Backend::Files(Files::new(home)))
    }

    /// Whether every process that shares the store runs on this machine, and so has its keyring.
    pub fn is_local(&self) -> bool {
        matches!(self.0, Backend::Files(_))
    }

    /// Fails if callers' logins cannot be kept, since Redis would need a key for them.
    pub fn check_encryption(&self) -> Result<(), StoreError> {
        match &self.0 {
            Backend::Files(_) => Ok(()),
            Backend::Redis(redis) => redis.check_encryption(),
        }
    }

    /// Encrypts values with the first key. Others may use the store meanwhile. Files stay as they are.
    pub async fn rekey(&self, rekeying: Rekeying) -> Result<Rekeyed, StoreError> {
        match &self.0 {
            Backend::Files(_) => Ok(Rekeyed::default()),
            Backend::Redis(redis) => Box::pin(redis.rekey(rekeying)).await,
        }
    }

    /// The value, if there is one.
    pub async fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let [value] = self.get_each([key]).await;
        value
    }

    /// Several values, which from files costs one change of thread.
    pub(crate) async fn get_each<const N: usize>(&self, keys: [&Key; N]) -> [Read; N] {
        let redis = match &self.0 {
            Backend::Files(files) => return files.get_each(keys).await,
            Backend::Redis(redis) => redis,
        };
        let mut values = keys.map(|_| Ok(None));
        for (index, value) in values.iter_mut().enumerate() {
            *value = Box::pin(redis.get(keys[index])).await;
        }
        values
    }

    /// Replaces the value. As a file, only its owner can read it. In Redis a secret is encrypted, and
    /// does not replace one whose key we lack.
    pub async fn put(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        match &self.0 {
            Backend::Files(files) => files.put(key, value).await,
            Backend::Redis(redis) => Box::pin(redis.put(key, value)).await,
        }
    }

    /// A cheap way to learn whether values have changed.
    pub async fn stamps(&self, keys: &[Key]) -> Result<Vec<Stamp>, StoreError> {
        match &self.0 {
            Backend::Files(files) => Ok(files.stamps(keys).await),
            Backend::Redis(redis) => Box::pin(redis.stamps(keys)).await,
        }
    }

    /// Waits for the right to read, change and write a value.
    pub async fn lock(&self, key: &Key) -> Result<Lock, StoreError> {
        let mut locking = Box::pin(async {
            match &self.0 {
                Backend::Files(files) => files.lock(key).await,
                Backend::Redis(redis) => redis.lock(key).await,
            }
        });
        if let Ok(locked) = tokio::time::timeout(QUIET_LOCK_WAIT, &mut locking).await {
            return locked;
        }
        tracing::warn!("waiting for {}, since {LOCK_IS_KEPT}", key.path);
        locking.await
    }

    /// [`Self::lock`], for one who cannot wait as long.
    pub(crate) async fn lock_within(&self, key: &Key, limit: Duration) -> Result<Lock, StoreError> {
        let kept = || StoreError { place: key.path.clone(), cause: io::Error::other(LOCK_IS_KEPT) };
        tokio::time::timeout(limit, self.lock(key)).await.map_err(|_| kept())?
    }

    /// Adds to a counter that starts again `window` after its first use. `None` if the store is
    /// down, or is files, which would cost each request a write to disk.
    pub async fn tally(&self, counter: &str, amount: usize, window: Duration) -> Option<Tally> {
        let Backend::Redis(redis) = &self.0 else { return None };
        redis.tally(counter, amount, window).await.ok()
    }

    /// Waits until the locks that have been dropped are free for others. Call it before exiting.
    pub async fn finish(&self) {
        if let Backend::Redis(redis) = &self.0 {
            redis.finish().await;
        }
    }
}

/// The SHA-256 of the parts, shortened to 128 bits and in hexadecimal.
pub(crate) fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    use sha2::{Digest, Sha256};

    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Deletes the files in `folder` that nothing has written for a month. Each edit of a server's
/// entry leaves some behind, and one in use is written daily or can be rebuilt.
pub(crate) fn sweep(folder: &std::path::Path) {
    const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age > LIFETIME)) {
            std::fs::remove_file(entry.path()).ok();
        }
    }
}
