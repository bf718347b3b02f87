//! Signs what a host is given to bring back, so that any replica can tell whose it is.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// Begins every sealed text, and changes with its layout.
const VERSION: &str = "t1.";
/// 144 bits cannot be guessed, and are a whole number of Base64 digits.
const TAG_BYTES: usize = 18;

/// A secret key, narrowed to whom and what it signs for.
#[derive(Clone)]
pub struct Signer(Hmac<Sha256>);

impl Signer {
    /// The signer that all holders of `secret` share.
    pub fn new(secret: &[u8]) -> Self {
        Self(Hmac::new_from_slice(secret).expect("HMAC takes a key of any length"))
    }

    /// A signer whose seals are good for `scope` alone, such as one caller.
    #[must_use]
    pub fn scoped(&self, scope: &str) -> Self {
        let length = (scope.len() as u64).to_le_bytes();
        Self(self.0.clone().chain_update(length).chain_update(scope))
    }

    /// `text`, still readable, behind its signature.
    pub fn seal(&self, text: &str) -> String {
        let tag = self.scoped(text).0.finalize().into_bytes();
        format!("{VERSION}{}.{text}", BASE64_URL_SAFE_NO_PAD.encode(&tag[..TAG_BYTES]))
    }

    /// The text, if this signer sealed it.
    pub fn open<'a>(&self, sealed: &'a str) -> Option<&'a str> {
        let (tag, text) = sealed.strip_prefix(VERSION)?.split_once('.')?;
        let tag = BASE64_URL_SAFE_NO_PAD.decode(tag).ok().filter(|tag| tag.len() == TAG_BYTES)?;
        self.scoped(text).0.verify_truncated_left(&tag).is_ok().then_some(text)
    }
}
