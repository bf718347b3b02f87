//! Stands in for Redis in a build without it. Every use fails: files in its place would lack the
//! approvals and logins that the config's store holds.

use std::{io, time::Duration};

use toolfold_wire::Json;

use super::{Key, Lock, Quota, Rekeyed, Rekeying, ResultKey, Stamp, StoreError, Tally};
use crate::config::Gateway;

#[derive(Debug)]
pub(super) struct Redis;

pub(crate) fn is_redis_url(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "redis" | "rediss"))
}

impl Redis {
    pub(super) fn new(_: &str, _: &Gateway) -> Self {
        Self
    }

    pub(super) fn check_encryption(&self) -> Result<(), StoreError> {
        Err(not_built())
    }

    pub(super) async fn rekey(&self, _: Rekeying) -> Result<Rekeyed, StoreError> {
        Err(not_built())
    }

    pub(super) async fn get(&self, _: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        Err(not_built())
    }

    pub(super) async fn put(&self, _: &Key, _: &[u8]) -> Result<(), StoreError> {
        Err(not_built())
    }

    pub(super) async fn stamps(&self, _: &[Key]) -> Result<Vec<Stamp>, StoreError> {
        Err(not_built())
    }

    pub(super) async fn lock(&self, _: &Key) -> Result<Lock, StoreError> {
        Err(not_built())
    }

    pub(super) async fn tally(&self, _: &str, _: usize, _: Duration) -> Result<Tally, StoreError> {
        Err(not_built())
    }

    pub(super) async fn put_result(
        &self,
        _: &ResultKey,
        _: String,
        _: Json,
        _: Quota,
    ) -> Result<(), StoreError> {
        Err(not_built())
    }

    pub(super) async fn get_result(&self, _: &ResultKey) -> Result<Option<Vec<u8>>, StoreError> {
        Err(not_built())
    }

    pub(super) async fn finish(&self) {}
}

fn not_built() -> StoreError {
    let reason = "this program was built without Toolfold's `redis` feature";
    StoreError { place: "Redis".into(), cause: io::Error::new(io::ErrorKind::Unsupported, reason) }
}
