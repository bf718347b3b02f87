//! The stored form of a login: a record in the store, which holds the tokens or names their keyring entry.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Account, LoginError, keyring};
use crate::store::{Key, Lock, Stamp, Store};

const VERSION: u32 = 1;
/// A token is renewed this long before it expires, for slow requests and clocks that differ.
const EXPIRY_MARGIN_SECONDS: u64 = 30;

/// One account's place in the store.
#[derive(Clone)]
pub(super) struct Vault {
    store: Arc<Store>,
    key: Key,
    /// Beside the record, and empty except during [`Self::check_room`].
    probe: Key,
}

/// It cannot be printed.
#[derive(Clone)]
pub(super) struct Login {
    pub(super) grant: Grant,
    pub(super) tokens: Tokens,
    /// The keyring entry that holds the tokens, if one does.
    pub(super) keyring_entry: Option<String>,
}

/// What was agreed with whom. None of it is secret.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Grant {
    /// The only authorization server that may see the refresh token and the client's secret.
    pub(super) issuer: String,
    pub(super) resource_metadata: Option<String>,
    pub(super) client_id: String,
    /// Those asked for, which a step-up adds to.
    pub(super) scopes: Vec<String>,
    /// Those to ask for in a refresh, if the provider has said which it granted.
    pub(super) renewable_scopes: Option<Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tokens {
    pub(super) access: String,
    pub(super) refresh: Option<String>,
    pub(super) client_secret: Option<String>,
    /// In seconds since 1970.
    pub(super) renew_at: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record {
    version: u32,
    /// `None` after a logout.
    pub(super) grant: Option<Grant>,
    tokens: Option<Tokens>,
    pub(super) keyring_entry: Option<String>,
}

impl Vault {
    pub(super) fn new(store: &Arc<Store>, account: &Account) -> Self {
        Self::at(store, &account.id)
    }

    pub(super) fn at(store: &Arc<Store>, id: &str) -> Self {
        let key = |extension| Key::state(format!("logins/{id}.{extension}"));
        Self { store: store.clone(), key: key("json"), probe: key("probe") }
    }

    pub(super) async fn stamp(&self) -> Result<Stamp, LoginError> {
        Ok(self.store.stamps(std::slice::from_ref(&self.key)).await?.pop().flatten())
    }

    /// Every write happens under this lock.
    pub(super) async fn lock(&self) -> Result<Lock, LoginError> {
        Ok(self.store.lock(&self.key).await?)
    }

    /// The record alone, for which the keyring is not asked.
    pub(super) async fn record(&self) -> Result<Record, LoginError> {
        let Some(bytes) = self.store.get(&self.key).await? else { return Ok(Record::EMPTY) };
        let record = serde_json::from_slice::<Record>(&bytes).ok();
        record.filter(|record| record.version == VERSION).ok_or(LoginError::Unreadable)
    }

    pub(super) async fn read(&self) -> Result<Option<Login>, LoginError> {
        let Record { grant, tokens, keyring_entry, .. } = self.record().await?;
        let Some(grant) = grant else { return Ok(None) };
        let tokens = match &keyring_entry {
            Some(entry) => {
                serde_json::from_str(&keyring::read(entry).await.map_err(LoginError::Keyring)?).ok()
            }
            None => tokens,
        };
        Ok(Some(Login { grant, tokens: tokens.ok_or(LoginError::Unreadable)?, keyring_entry }))
    }

    /// Fails if the store would not take the successor of `login`. Writing the record itself would
    /// look like a new login to other processes.
    pub(super) async fn check_room(&self, login: &Login) -> Result<(), LoginError> {
        if login.keyring_entry.is_none() {
            let size = to_json(&(&login.grant, &login.tokens)).len();
            self.store.put(&self.probe, &vec![b' '; 2 * size]).await?;
            self.store.put(&self.probe, b"").await?;
        }
        Ok(())
    }

    /// Tokens that the keyring does not take go in the record: losing a refresh token that has
    /// just replaced the old one would end the login.
    pub(super) async fn write(&self, login: &mut Login) -> Result<(), LoginError> {
        if let Some(entry) = &login.keyring_entry
            && let Err(reason) = keyring::write(entry, to_json(&login.tokens)).await
        {
            tracing::info!("keeping a login in a file, since the keyring failed: {reason}");
            login.keyring_entry = None;
        }
        self.put(&Record {
            version: VERSION,
            grant: Some(login.grant.clone()),
            tokens: login.keyring_entry.is_none().then(|| login.tokens.clone()),
            keyring_entry: login.keyring_entry.clone(),
        })
        .await
    }

    pub(super) async fn clear(&self) -> Result<(), LoginError> {
        self.put(&Record::EMPTY).await
    }

    async fn put(&self, record: &Record) -> Result<(), LoginError> {
        Ok(self.store.put(&self.key, to_json(record).as_bytes()).await?)
    }
}

impl Record {
    const EMPTY: Self = Self { version: VERSION, grant: None, tokens: None, keyring_entry: None };
}

impl Tokens {
    /// When to renew a token that has just been issued for `lifetime`.
    pub(super) fn renewal_time(lifetime: Duration) -> u64 {
        let seconds = lifetime.as_secs();
        now().saturating_add(seconds - EXPIRY_MARGIN_SECONDS.min(seconds / 2))
    }

    pub(super) fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|renew_at| renew_at <= now())
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every map has string keys")
}

/// What [`write_versioned`] wrote. An empty value is one that has been deleted.
pub(super) async fn read_versioned<T: DeserializeOwned>(
    store: &Store,
    key: &Key,
) -> Result<Option<T>, LoginError> {
    let Some(bytes) = store.get(key).await?.filter(|it| !it.is_empty()) else { return Ok(None) };
    match serde_json::from_slice(&bytes) {
        Ok((VERSION, value)) => Ok(Some(value)),
        _ => Err(LoginError::Unreadable),
    }
}

pub(super) async fn write_versioned(
    store: &Store,
    key: &Key,
    value: &impl Serialize,
) -> Result<(), LoginError> {
    Ok(store.put(key, to_json(&(VERSION, value)).as_bytes()).await?)
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
