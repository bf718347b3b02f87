//! Encrypts what must not be read from Redis, or from a copy of it.
//!
//! An encrypted value is [`MARK`], [`VERSION`], its key's id, a random salt, and then AES-256-GCM's
//! ciphertext and tag. The tag also covers the value's name, so a value that is moved does not open.

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    digest::SHA256_OUTPUT_LEN,
    hkdf::{HKDF_SHA256, Prk, Salt},
    rand,
};

use crate::config::Gateway;

/// No text begins with it, and all that is stored in the clear is text.
const MARK: u8 = 0xff;
const VERSION: u8 = 1;
const ID_BYTES: usize = 8;
/// Each value has a key of its own, made with this, so no number of writes wears a key out.
const SALT_BYTES: usize = 24;
const HEADER_BYTES: usize = 2 + ID_BYTES + SALT_BYTES;
/// What is not secret, or must be read by every process whatever its keys.
const PUBLIC_FOLDERS: [&str; 4] = ["approvals/", "catalogs/", "challenges/", "gateway/"];

/// The first key encrypts, and each decrypts.
pub(super) struct Cipher(Vec<MasterKey>);

struct MasterKey {
    id: [u8; ID_BYTES],
    material: Prk,
}

/// When a value is encrypted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Secrecy {
    Never,
    /// A config without a key has these in the clear.
    IfKeyed,
    Always,
}

/// How a value is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Clear,
    UnderFirstKey,
    UnderOlderKey,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum CipherError {
    #[error(
        "there is no key to encrypt logins with; the gateway's operator must set \
         `gateway.encryptionKeys`"
    )]
    NoKey,
    #[error(
        "the value is encrypted with a key that this config lacks. Add that key, or the earlier \
         `gateway.secret`, to `gateway.encryptionKeys`; if it is lost, see `toolfold rekey --help`"
    )]
    UnknownKey,
    #[error("the value was encrypted by a later Toolfold")]
    LaterVersion,
    #[error("the value is damaged, or was written under another name; see `toolfold rekey --help`")]
    Damaged,
}

impl Secrecy {
    /// A new kind of value is secret until it is listed here.
    pub(super) fn of(path: &str) -> Self {
        let is_operators_login = path.strip_prefix("logins/").is_some_and(|it| !it.contains('/'));
        if PUBLIC_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            Self::Never
        } else if is_operators_login {
            Self::IfKeyed
        } else {
            Self::Always
        }
    }
}

impl Cipher {
    pub(super) fn new(settings: &Gateway) -> Self {
        let secrets = settings.encryption_keys.iter().chain(&settings.secret);
        Self(secrets.map(|secret| MasterKey::new(&secret.0)).collect())
    }

    pub(super) fn has_key(&self) -> bool {
        !self.0.is_empty()
    }

    /// What to store under `name` for the value that `parts` make up.
    pub(super) fn seal(
        &self,
        name: &str,
        secrecy: Secrecy,
        parts: &[&[u8]],
    ) -> Result<Vec<u8>, CipherError> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let key = match (secrecy, self.0.first()) {
            (Secrecy::Always, None) => return Err(CipherError::NoKey),
            (Secrecy::IfKeyed | Secrecy::Always, Some(key)) if length > 0 => key,
            _ => return Ok(parts.concat()),
        };
        let mut salt = [0; SALT_BYTES];
        rand::fill(&mut salt).expect("AWS-LC aborts rather than fail");
        let mut stored = Vec::with_capacity(HEADER_BYTES + length + AES_256_GCM.tag_len());
        for part in [&[MARK, VERSION][..], &key.id, &salt].iter().chain(parts) {
            stored.extend_from_slice(part);
        }
        let (header, value) = stored.split_at_mut(HEADER_BYTES);
        let tag = key.for_value(header).seal_in_place_separate_tag(nonce(), Aad::from(name), value);
        stored.extend_from_slice(tag.expect("no value has 64 GiB").as_ref());
        Ok(stored)
    }

    /// The value of what was stored under `name`.
    pub(super) fn open(
        &self,
        name: &str,
        secrecy: Secrecy,
        mut stored: Vec<u8>,
    ) -> Result<Vec<u8>, CipherError> {
        if secrecy == Secrecy::Never || stored.is_empty() {
            return Ok(stored);
        }
        let Some(position) = self.position_of_key(&stored)? else {
            return if secrecy == Secrecy::Always { Err(CipherError::Damaged) } else { Ok(stored) };
        };
        let key = self.0[position].for_value(&stored[..HEADER_BYTES]);
        let opened = key.open_within(nonce(), Aad::from(name), &mut stored, HEADER_BYTES..);
        let length = opened.or(Err(CipherError::Damaged))?.len();
        stored.truncate(length);
        Ok(stored)
    }

    pub(super) fn form_of(&self, stored: &[u8]) -> Result<Form, CipherError> {
        Ok(match self.position_of_key(stored)? {
            None => Form::Clear,
            Some(0) => Form::UnderFirstKey,
            Some(_) => Form::UnderOlderKey,
        })
    }

    /// `None` for a value in the clear.
    fn position_of_key(&self, stored: &[u8]) -> Result<Option<usize>, CipherError> {
        match stored {
            [MARK, VERSION, rest @ ..] if stored.len() >= HEADER_BYTES => {
                let position = self.0.iter().position(|key| rest.starts_with(&key.id));
                position.map(Some).ok_or(CipherError::UnknownKey)
            }
            [MARK, version, ..] if *version > VERSION => Err(CipherError::LaterVersion),
            [MARK, ..] => Err(CipherError::Damaged),
            _ => Ok(None),
        }
    }
}

impl MasterKey {
    /// The salt sets this use of `gateway.secret` apart from signing.
    fn new(secret: &str) -> Self {
        let material = Salt::new(HKDF_SHA256, b"toolfold store").extract(secret.trim().as_bytes());
        let mut derived = [0; SHA256_OUTPUT_LEN];
        let filled = material.expand(&[b"id"], HKDF_SHA256).and_then(|it| it.fill(&mut derived));
        filled.expect("the length is the hash's");
        Self { id: std::array::from_fn(|index| derived[index]), material }
    }

    fn for_value(&self, header: &[u8]) -> LessSafeKey {
        let info = [header];
        let derived = self.material.expand(&info, &AES_256_GCM).expect("the length is the hash's");
        LessSafeKey::new(UnboundKey::from(derived))
    }
}

/// A value's key encrypts only once.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}
