//! The store as files, which is safe for several processes on one machine.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use super::{
    Key, LOCK_IS_KEPT, LOCK_POLL, LOCK_TIMEOUT, Lock, Read, Shelf, Stamp, StoreError,
    results::ResultFiles,
};
use crate::{Home, atomic_file, blocking::off_thread};

#[derive(Debug)]
pub(super) struct Files {
    cache: PathBuf,
    state: PathBuf,
}

impl Files {
    pub(super) fn new(home: &Home) -> Self {
        Self { cache: home.cache(), state: home.state() }
    }

    pub(super) async fn get_each<const N: usize>(&self, keys: [&Key; N]) -> [Read; N] {
        let paths = keys.map(|key| self.path(key));
        off_thread(move || paths.map(|path| read(&path))).await
    }

    pub(super) async fn put(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        let write = match key.shelf {
            Shelf::Cache => atomic_file::write_private,
            Shelf::State | Shelf::Safeguard => atomic_file::write_private_durably,
        };
        let (path, value) = (self.path(key), value.to_vec());
        off_thread(move || write(&path, &value).map_err(|cause| failed(&path, cause))).await
    }

    pub(super) async fn stamps(&self, keys: &[Key]) -> Vec<Stamp> {
        let paths: Vec<_> = keys.iter().map(|key| self.path(key)).collect();
        off_thread(move || paths.iter().map(|path| file_stamp(path)).collect()).await
    }

    pub(super) async fn lock(&self, key: &Key) -> Result<Lock, StoreError> {
        // The value's own file is replaced by each write, which would lose a lock on it.
        let path = self.path(key).with_added_extension("lock");
        let locking = async {
            loop {
                let path = path.clone();
                match off_thread(move || try_lock(&path)).await? {
                    Some(file) => return Ok(Box::new(file) as Lock),
                    None => tokio::time::sleep(LOCK_POLL).await,
                }
            }
        };
        let locked = tokio::time::timeout(LOCK_TIMEOUT, locking).await;
        let locked = locked.unwrap_or_else(|_| Err(io::Error::other(LOCK_IS_KEPT)));
        locked.map_err(|cause| failed(&path, cause))
    }

    pub(super) fn results(&self) -> ResultFiles {
        ResultFiles::under(&self.state)
    }

    fn path(&self, key: &Key) -> PathBuf {
        match key.shelf {
            Shelf::Cache => self.cache.join(&key.path),
            Shelf::State | Shelf::Safeguard => self.state.join(&key.path),
        }
    }
}

fn read(path: &Path) -> Read {
    use io::ErrorKind::{NotADirectory, NotFound};

    match fs::read(path) {
        Ok(value) => Ok(Some(value)),
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        Err(cause) => Err(failed(path, cause)),
    }
}

pub(crate) fn file_stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some(format!("{:?} {}", metadata.modified().ok(), metadata.len()))
}

/// `None` while another holds it.
fn try_lock(path: &Path) -> io::Result<Option<File>> {
    path.parent().map_or(Ok(()), atomic_file::create_private_folder)?;
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

fn failed(path: &Path, cause: io::Error) -> StoreError {
    StoreError { place: path.display().to_string(), cause }
}
