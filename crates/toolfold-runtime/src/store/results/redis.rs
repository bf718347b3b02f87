//! Results in Redis: a string each, which expires by itself, and an index of who holds how much.

use std::io;

use redis::pipe;
use toolfold_wire::{Json, capacity::capacity_for};

use super::{LIFETIME, Quota, ResultKey, charge};
use crate::{
    blocking::off_thread,
    store::{
        StoreError,
        cipher::Secrecy,
        redis::{NAMESPACE, Redis, failed, milliseconds},
    },
};

/// All requests share one connection, so a large value goes in pieces that hold none of them up.
const PIECE_BYTES: usize = 1 << 20;

const RESERVE: &str = include_str!("reserve.lua");

impl Redis {
    pub(in crate::store) async fn put_result(
        &self,
        key: &ResultKey,
        heading: String,
        body: Json,
        quota: Quota,
    ) -> Result<(), StoreError> {
        let needed = charge((heading.len() + body.text().len()) as u64);
        if !self.cipher.has_key() {
            let parts = [heading.as_bytes(), body.text().as_bytes()];
            return self.write_pieces(key, parts, needed, quota).await;
        }
        let (cipher, name) = (self.cipher.clone(), name(key));
        let seal = move || {
            cipher.seal(&name, Secrecy::IfKeyed, &[heading.as_bytes(), body.text().as_bytes()])
        };
        let sealed = off_thread(seal).await.map_err(failed)?;
        self.write_pieces(key, [&[], &sealed], needed, quota).await
    }

    pub(in crate::store) async fn get_result(
        &self,
        key: &ResultKey,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let (cipher, name) = (self.cipher.clone(), name(key));
        let Some(stored) = self.read_pieces(&name).await? else { return Ok(None) };
        let opened = off_thread(move || cipher.open(&name, Secrecy::IfKeyed, stored)).await;
        opened.map(Some).map_err(failed)
    }

    /// Nobody knows the id until this returns, so the value need not appear all at once.
    async fn write_pieces(
        &self,
        key: &ResultKey,
        parts: [&[u8]; 2],
        needed: u64,
        quota: Quota,
    ) -> Result<(), StoreError> {
        let (name, lifetime) = (name(key), milliseconds(LIFETIME));
        let mut write = pipe();
        let limits = (needed, quota.share, quota.total, lifetime);
        write.cmd("EVAL").arg((RESERVE, 0, prefix(), &key.owner, &key.id, limits)).ignore();
        // Apart from the value, which a pipeline would write even if the script were refused.
        self.run::<()>(&std::mem::take(&mut write)).await?;
        write.pset_ex(&name, parts[0], lifetime).ignore();
        let mut expected = parts[0].len();
        for piece in parts[1].chunks(PIECE_BYTES) {
            write.atomic().append(&name, piece).pexpire(&name, lifetime.cast_signed()).ignore();
            expected += piece.len();
            let (length,): (usize,) = self.run(&std::mem::take(&mut write)).await?;
            if length != expected {
                self.run::<()>(pipe().del(&name)).await?;
                let cause = io::Error::other("the result was evicted while it was being written");
                return Err(StoreError { place: "Redis".into(), cause });
            }
        }
        Ok(())
    }

    async fn read_pieces(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let mut value = Vec::new();
        loop {
            let (start, end) = (value.len(), value.len() + PIECE_BYTES - 1);
            let mut read = pipe();
            read.atomic().strlen(name).getrange(name, start.cast_signed(), end.cast_signed());
            let (length, piece): (usize, Vec<u8>) = self.run(&read).await?;
            if piece.is_empty() {
                return Ok(None);
            }
            value.reserve_exact(capacity_for(length) - start);
            value.extend(piece);
            if value.len() == length {
                return Ok(Some(value));
            }
        }
    }
}

fn prefix() -> String {
    format!("{NAMESPACE}:results:")
}

fn name(key: &ResultKey) -> String {
    format!("{}value:{}:{}", prefix(), key.owner, key.id)
}
