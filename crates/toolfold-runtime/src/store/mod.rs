//! What outlives a process, and what several processes share.

mod files;

use std::io;

use self::files::Files;
use crate::Home;

/// Values by key. Every write is atomic, so a reader sees the old value or the new.
#[derive(Debug)]
pub struct Store {
    files: Files,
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
}

/// Differs whenever a value has been written again.
pub type Stamp = Option<String>;

/// Excludes every other process that shares the store, until it is dropped.
pub type Lock = Box<dyn Send + Sync>;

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
}

impl Store {
    /// Files under the home's cache and state folders.
    pub fn files(home: &Home) -> Self {
        Self { files: Files::new(home) }
    }

    /// Whether every process that shares the store runs on this machine, and so has its keyring.
    pub fn is_local(&self) -> bool {
        true
    }

    /// The value, if there is one.
    pub async fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        self.files.get(key)
    }

    /// Replaces the value. Only its owner can read it.
    pub async fn put(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        self.files.put(key, value)
    }

    /// A cheap way to learn whether values have changed.
    pub async fn stamps(&self, keys: &[Key]) -> Result<Vec<Stamp>, StoreError> {
        Ok(keys.iter().map(|key| self.files.stamp(key)).collect())
    }

    /// Waits for the right to read, change and write a value.
    pub async fn lock(&self, key: &Key) -> Result<Lock, StoreError> {
        self.files.lock(key).await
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
    const LIFETIME: std::time::Duration = std::time::Duration::from_secs(30 * 24 * 3600);
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age > LIFETIME)) {
            std::fs::remove_file(entry.path()).ok();
        }
    }
}
