//! Keeps a bearer token that a server repeats out of results, errors, logs and listings.

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
use memchr::memmem::Finder;
use parking_lot::Mutex;

/// A stream can outlive the token that opened it, but tokens older than these have expired.
const REMEMBERED: usize = 4;
/// Anything shorter occurs in messages by chance.
pub(super) const MIN_TOKEN_BYTES: usize = 8;
const MASK: &[u8] = b"***";

/// The last tokens sent to one server. Clones share them.
#[derive(Clone, Default)]
pub(super) struct SentTokens(Arc<Mutex<VecDeque<Finder<'static>>>>);

impl SentTokens {
    pub(super) fn note(&self, token: &str) {
        let mut sent = self.0.lock();
        if token.len() >= MIN_TOKEN_BYTES && sent.iter().all(|it| it.needle() != token.as_bytes()) {
            sent.truncate(REMEMBERED - 1);
            sent.push_front(Finder::new(token).into_owned());
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// A message without a token is neither changed nor copied.
    pub(super) fn hide(&self, message: Bytes) -> Bytes {
        self.0.lock().iter().fold(message, |message, token| {
            let mut hidden = Vec::new();
            let mut copied = 0;
            for start in token.find_iter(&message) {
                hidden.extend_from_slice(&message[copied..start]);
                hidden.extend_from_slice(MASK);
                copied = start + token.needle().len();
            }
            if copied == 0 { message } else { [&hidden, &message[copied..]].concat().into() }
        })
    }
}
