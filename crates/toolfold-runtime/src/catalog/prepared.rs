//! Prepared servers on disk, so that a start costs a read instead of grouping and indexing.
//!
//! A file is the digest of its listing and approvals, the server in postcard, and a checksum. It is
//! always local, since only the code that wrote it can read it.

use std::path::PathBuf;

use toolfold_core::{FINGERPRINT, Rules, Server};

use super::record::to_json;
use crate::{Home, atomic_file, store::digest};

pub(super) struct PreparedFile {
    path: PathBuf,
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.cache().join("prepared")
}

impl PreparedFile {
    pub(super) fn new(home: &Home, server: &str, catalog_key: &str, rules: &Rules) -> Self {
        // Two builds may share a home, and must not keep replacing each other's files.
        let name = digest([FINGERPRINT, server, catalog_key, &to_json(rules)]);
        Self { path: folder(home).join(name) }
    }

    /// `inputs` is a digest that differs whenever the listing or the approvals do.
    pub(super) fn read(&self, inputs: &str) -> Option<Server> {
        let bytes = std::fs::read(&self.path).ok()?;
        let (content, checksum) = bytes.split_last_chunk()?;
        let encoded = content.strip_prefix(inputs.as_bytes())?;
        (crc32fast::hash(content) == u32::from_le_bytes(*checksum))
            .then(|| postcard::from_bytes(encoded).ok())?
    }

    /// A failure only makes the next start slower.
    pub(super) fn write(&self, inputs: &str, server: &Server) {
        if let Ok(mut bytes) = postcard::to_extend(server, inputs.as_bytes().to_vec()) {
            bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
            atomic_file::write_private(&self.path, &bytes).ok();
        }
    }
}
