//! The gateway's own tokens: named ones, of which the store has only hashes, and the operator's.

use std::{collections::BTreeMap, env, fs, io, path::Path, time::SystemTime};

use anyhow::{Context, bail, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use toolfold_runtime::{
    Engine, atomic_file,
    config::Gateway as Settings,
    store::{Key, Store},
};
use toolfold_wire::random_token;

use super::{Fingerprint, TOKEN_NAMESPACE, fingerprint};
use crate::terminal;

/// The name under which the operator's token calls.
pub(super) const OPERATOR: &str = "operator";
const VERSION: u32 = 1;
const VARIABLE: &str = "TOOLFOLD_TOKEN";
/// Room for an e-mail address.
const MAX_NAME_CHARS: usize = 100;
/// Anything shorter was chosen by a person.
const STRONG_TOKEN_CHARS: usize = 20;

/// Every named token.
#[derive(Serialize, Deserialize)]
pub(crate) struct NamedTokens {
    version: u32,
    tokens: BTreeMap<String, NamedToken>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct NamedToken {
    pub(crate) profile: Option<String>,
    /// In RFC 3339.
    pub(crate) created: String,
    /// In Base64. A token is 256 random bits, so a slow hash would add nothing.
    sha256: String,
}

impl NamedTokens {
    pub(crate) async fn read(store: &Store) -> anyhow::Result<Self> {
        let Some(bytes) = store.get(&key()).await? else {
            return Ok(Self { version: VERSION, tokens: BTreeMap::new() });
        };
        let tokens = serde_json::from_slice(&bytes).ok().filter(|it: &Self| it.version == VERSION);
        tokens.context("the store's gateway/tokens.json is damaged, or from a later Toolfold")
    }

    /// Stores a new token's hash, and gives the token.
    pub(crate) async fn create(
        store: &Store,
        name: &str,
        profile: Option<String>,
    ) -> anyhow::Result<String> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.@+".contains(it);
        ensure!(
            (1..=MAX_NAME_CHARS).contains(&name.len()) && name.chars().all(is_plain),
            "a token's name is up to {MAX_NAME_CHARS} letters, digits and -_.@+"
        );
        ensure!(name != OPERATOR, "the name {OPERATOR} is taken by {VARIABLE}");
        let token = new_token();
        let stored = NamedToken {
            profile,
            created: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            sha256: BASE64_STANDARD.encode(fingerprint(&token)),
        };
        Self::edit(store, |tokens| match tokens.insert(name.to_owned(), stored) {
            Some(_) => bail!("there is already a token named {name}; revoke it first"),
            None => Ok(()),
        })
        .await?;
        Ok(token)
    }

    pub(crate) async fn revoke(store: &Store, name: &str) -> anyhow::Result<()> {
        Self::edit(store, |tokens| {
            tokens.remove(name).map(drop).with_context(|| format!("there is no token named {name}"))
        })
        .await
    }

    /// The name under which the token of this name calls.
    pub(crate) fn caller_name(name: &str) -> String {
        format!("{TOKEN_NAMESPACE}{name}")
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &NamedToken)> {
        self.tokens.iter()
    }

    async fn edit(
        store: &Store,
        change: impl FnOnce(&mut BTreeMap<String, NamedToken>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let _lock = store.lock(&key()).await?;
        let mut all = Self::read(store).await?;
        change(&mut all.tokens)?;
        Ok(store.put(&key(), &serde_json::to_vec(&all)?).await?)
    }
}

impl NamedToken {
    pub(super) fn fingerprint(&self) -> Option<Fingerprint> {
        BASE64_STANDARD.decode(&self.sha256).ok()?.try_into().ok()
    }
}

/// The token from the environment. Without that or a provider, the one in the operator's file, which
/// is made if there are no named tokens either.
pub(super) async fn operator_token(
    engine: &Engine,
    settings: &Settings,
    named: &NamedTokens,
) -> anyhow::Result<Option<String>> {
    if let Some(given) = env::var_os(VARIABLE) {
        let token = given.to_string_lossy().trim().to_owned();
        let is_sendable = !token.is_empty() && token.bytes().all(|it| it.is_ascii_graphic());
        ensure!(is_sendable, "{VARIABLE} must be visible ASCII with no spaces, and not empty");
        if token.len() < STRONG_TOKEN_CHARS {
            tracing::warn!("{VARIABLE} is short enough to be guessed");
        }
        return Ok(Some(token));
    }
    if settings.oidc.is_some() {
        return Ok(None);
    }
    let path = engine.home().state().join("gateway").join("token");
    let mut token = saved_token(&path)?;
    if token.is_empty() {
        if !named.tokens.is_empty() {
            return Ok(None);
        }
        // Gateways that start together must all take the token that ends up in the file.
        let _lock = engine.store().lock(&key()).await?;
        token = saved_token(&path)?;
        if token.is_empty() {
            token = new_token();
            atomic_file::write_private_durably(&path, token.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    terminal::note(format!("toolfold: the bearer token is in {}", path.display()));
    Ok(Some(token))
}

/// Empty if there is none.
fn saved_token(path: &Path) -> anyhow::Result<String> {
    let saved = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    Ok(saved.trim_start_matches('\u{feff}').trim().to_owned())
}

/// The prefix lets secret scanners know one.
fn new_token() -> String {
    format!("tf_{}{}", random_token(), random_token())
}

fn key() -> Key {
    Key::state("gateway/tokens.json")
}
