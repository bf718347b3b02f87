//! One model's vectors of tool passages, on disk and in memory, a byte to each dimension.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolfold_core::{Catalog, Server};

use super::ModelError;
use crate::atomic_file::write_private;

/// Part of the file's name. Raise it when the layout, the tokenising or the pooling changes.
const FORMAT_VERSION: u32 = 1;

/// Other configs and profiles share the file, so this many of the newest vectors that a sync does not
/// need survive it: 4 MB at MiniLM's width.
const MAX_SPARE_VECTORS: usize = 10_000;

/// A hash of the embedded text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Key([u8; 16]);

/// A mirror of the file, read again whenever the file has changed. A damaged file counts as empty.
pub(super) struct Vectors {
    path: PathBuf,
    stamp: Option<(SystemTime, u64)>,
    /// Oldest first.
    rows: Vec<(Key, Vector)>,
    positions: HashMap<Key, usize>,
    /// Each tool's row, by its server's address. The weak pointer keeps that address from being reused.
    by_server: HashMap<usize, (Weak<Server>, Vec<Option<usize>>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Vector {
    components: Vec<i8>,
    length: f32,
}

impl Key {
    pub(super) fn of(text: &str) -> Key {
        let digest = Sha256::digest(text);
        Key(std::array::from_fn(|at| digest[at]))
    }
}

impl Vectors {
    pub(super) fn new(cache: &Path, model_digest: &str) -> Vectors {
        Vectors {
            path: cache.join("vectors").join(format!("{model_digest}.v{FORMAT_VERSION}")),
            stamp: None,
            rows: Vec::new(),
            positions: HashMap::new(),
            by_server: HashMap::new(),
        }
    }

    pub(super) fn refresh(&mut self) {
        let stamp =
            fs::metadata(&self.path).and_then(|file| Ok((file.modified()?, file.len()))).ok();
        if stamp != self.stamp {
            let bytes = fs::read(&self.path).unwrap_or_default();
            self.rows = postcard::from_bytes(&bytes).unwrap_or_default();
            self.positions = self.rows.iter().map(|row| row.0).zip(0..).collect();
            self.by_server.clear();
            self.stamp = stamp;
        }
    }

    pub(super) fn contains(&self, key: &Key) -> bool {
        self.positions.contains_key(key)
    }

    /// In the order of [`Catalog::tools`].
    pub(super) fn cosines(&mut self, catalog: &Catalog, query: &[f32]) -> Vec<Option<f32>> {
        self.refresh();
        self.by_server.retain(|_, (server, _)| server.strong_count() > 0);
        let query = Vector::new(query);
        let mut cosines = Vec::new();
        for server in catalog.servers() {
            let (_, rows) = self.by_server.entry(Arc::as_ptr(server).addr()).or_insert_with(|| {
                let keys = server.tools().iter().map(|tool| Key::of(&tool.passage()));
                (
                    Arc::downgrade(server),
                    keys.map(|key| self.positions.get(&key).copied()).collect(),
                )
            });
            cosines.extend(rows.iter().map(|row| row.map(|row| self.rows[row].1.cosine(&query))));
        }
        cosines
    }

    /// Adds to the file, and drops the oldest vectors outside `wanted` if they are too many.
    pub(super) fn store(
        &mut self,
        added: Vec<(Key, Vec<f32>)>,
        wanted: &[Key],
    ) -> Result<(), ModelError> {
        self.refresh();
        let wanted: HashSet<&Key> = wanted.iter().collect();
        let (needed, spare): (Vec<_>, Vec<_>) =
            self.rows.iter().cloned().partition(|row| wanted.contains(&row.0));
        let surplus = spare.len().saturating_sub(MAX_SPARE_VECTORS);
        let added = added
            .iter()
            .filter(|(key, _)| !self.contains(key))
            .map(|(key, values)| (*key, Vector::new(values)));
        let rows: Vec<_> = spare.into_iter().skip(surplus).chain(needed).chain(added).collect();
        let bytes = postcard::to_stdvec(&rows).expect("lists of numbers can always be encoded");
        write_private(&self.path, &bytes)
            .map_err(|cause| ModelError::File { path: self.path.clone(), cause })
    }
}

impl Vector {
    fn new(values: &[f32]) -> Vector {
        let largest =
            values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let components: Vec<i8> = values
            .iter()
            .map(|value| (value / largest * f32::from(i8::MAX)).round() as i8)
            .collect();
        Vector { length: dot(&components, &components).sqrt().max(1.0), components }
    }

    fn cosine(&self, other: &Vector) -> f32 {
        dot(&self.components, &other.components) / (self.length * other.length)
    }
}

fn dot(left: &[i8], right: &[i8]) -> f32 {
    let products = left.iter().zip(right).map(|(left, right)| i32::from(*left) * i32::from(*right));
    products.fold(0, i32::wrapping_add) as f32
}
