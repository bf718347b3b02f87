//! Keeps the login in memory in step with the stored one: reads it, renews it and saves it.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    Account, LoginError, registration, remedy,
    renewal::Renewal,
    stake::{Stage, Stake},
    vault::{Login, Vault},
};
use crate::store::{Lock, Stamp, Store};

/// How long what was read is used before the store is asked whether it has changed. Logging in and
/// out wait this long before they return, so the next request always follows them.
pub(super) const TRUSTED_FOR: Duration = Duration::from_millis(250);
/// The same for a caller's login, whose changes are announced. This is for an announcement that failed.
const CALLERS_TRUSTED_FOR: Duration = Duration::from_secs(60);
/// A store that is down must not hold up requests whose token is still good.
pub(super) const STAMP_TIMEOUT: Duration = Duration::from_secs(1);
/// After the store or the provider has failed, only a refused request tries again sooner.
pub(super) const RETRY_PAUSE: Duration = Duration::from_secs(10);
/// How long requests wait for a renewal, which then goes on without them.
const PATIENCE: Duration = Duration::from_secs(30);
/// Between attempts to store a login that exists nowhere else.
const SAVE_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Renewer {
    /// As the config last described it.
    pub(super) account: Mutex<Arc<Account>>,
    pub(super) store: Arc<Store>,
    pub(super) vault: Vault,
    /// Why the last refusal stands and what to do, where that is more than the lack of a login.
    pub(super) obstacle: Mutex<Option<String>>,
    pub(super) stake: Arc<Stake>,
    pub(super) overdue: watch::Sender<Option<Overdue>>,
}

/// A renewal that requests no longer wait for.
#[derive(Clone)]
pub(super) struct Overdue {
    /// The one being replaced, which may still be good.
    pub(super) token: Option<String>,
}

#[derive(Default)]
pub(super) struct Held {
    pub(super) login: Option<Login>,
    /// The vault's stamp when `login` was read or written. `None` until then.
    pub(super) stamp: Option<Stamp>,
    /// The store refused `login`, and has an older one.
    is_unsaved: bool,
    /// Kept while the stored refresh token is a spent one, so that no other process sends it.
    lock: Option<Lock>,
    /// The provider has refused this login's refresh token for good.
    is_expired: bool,
    pub(super) next_check: Option<Instant>,
    pub(super) last_failure: Option<Instant>,
    /// The stamp under which a request was refused and nothing helped.
    pub(super) refused_under: Option<Stamp>,
}

type Guard = tokio::sync::OwnedMutexGuard<Held>;

impl Renewer {
    pub(super) fn account(&self) -> Arc<Account> {
        self.account.lock().clone()
    }

    /// Reads the login again if it has been written. While the store fails, the last one stands.
    pub(super) async fn follow(&self, held: &mut Held) {
        if held.lock.is_some() {
            return;
        }
        let began = Instant::now();
        let outcome = match timeout(STAMP_TIMEOUT, self.vault.stamp()).await {
            Ok(Ok(stamp)) if held.stamp.as_ref() == Some(&stamp) => Ok(()),
            Ok(Ok(stamp)) => self.read(held, stamp).await,
            Ok(Err(error)) => Err(error),
            Err(_) => Err(LoginError::Protocol("the store gave no answer".to_owned())),
        };
        let trusted_for =
            if self.account().holder.is_some() { CALLERS_TRUSTED_FOR } else { TRUSTED_FOR };
        held.next_check = Some(began + if outcome.is_ok() { trusted_for } else { RETRY_PAUSE });
        if let Err(error) = outcome {
            *self.obstacle.lock() = Some(remedy::after(&error, &self.account()));
        }
    }

    async fn read(&self, held: &mut Held, stamp: Stamp) -> Result<(), LoginError> {
        let login = self.vault.read().await?;
        let refused_under = held.refused_under.take();
        *held = Held { login, stamp: Some(stamp), refused_under, ..Held::default() };
        *self.obstacle.lock() = None;
        Ok(())
    }

    /// Runs as a task of its own: a request that is cancelled must not take the new token with it.
    pub(super) async fn replace_token(self: Arc<Self>, mut held: Guard) -> Option<Guard> {
        let account = self.account();
        if held.is_expired || held.login.is_none() && !account.is_service() {
            return Some(held);
        }
        self.stake.announce();
        let refreshing = tokio::spawn(async move {
            let (token, was_saving) = (held.access_token(), held.lock.is_some());
            let outcome = {
                let mut refresh = Box::pin(self.refresh(&mut held, &account));
                match timeout(PATIENCE, &mut refresh).await {
                    Ok(outcome) => outcome,
                    Err(_) => {
                        self.overdue.send_replace(Some(Overdue { token }));
                        refresh.await
                    }
                }
            };
            if let Err(error @ LoginError::Unconfirmed(_)) = &outcome {
                tracing::warn!("{}: {error}", account.server);
            }
            if let Some(login) = held.login.as_ref().filter(|_| account.holder.is_some())
                && outcome.as_ref().is_err_and(LoginError::is_about_client)
            {
                let is_void = |id: &str| id == login.grant.client_id;
                registration::forget(&self.store, &account, is_void).await.ok();
            }
            held.last_failure = outcome.is_err().then(Instant::now);
            held.is_expired = matches!(outcome, Err(LoginError::Expired | LoginError::Rejected(_)));
            *self.obstacle.lock() = outcome.err().map(|error| remedy::after(&error, &account));
            self.overdue.send_replace(None);
            self.stake.set(if held.lock.is_some() { Stage::Unsaved } else { Stage::Settled });
            if held.lock.is_some() && !was_saving {
                tokio::spawn(self.keep_saving(Guard::mutex(&held).clone()));
            }
            held
        });
        refreshing.await.ok()
    }

    async fn refresh(&self, held: &mut Held, account: &Account) -> Result<(), LoginError> {
        let (vault, stale, server) = (&self.vault, held.access_token(), &account.server);
        let renewal = Renewal::prepare(account, &self.store, held.login.as_ref()).await?;
        let mut lock = None;
        if held.lock.is_none() {
            lock = Some(vault.lock().await?);
            // Stamps can be equal for two quick writes, so here the login itself is compared.
            let stamp = vault.stamp().await?;
            if !held.is_unsaved || held.stamp.as_ref() != Some(&stamp) {
                self.read(held, stamp).await?;
            }
            if held.access_token() != stale {
                return Ok(());
            }
        }
        let spent = held.refresh_token();
        if let Some(login) = held.login.as_ref().filter(|_| spent.is_some()) {
            if held.lock.is_none() {
                vault.check_room(login).await?;
            }
            if !self.stake.begin() {
                return Err(LoginError::Protocol("this process is ending".to_owned()));
            }
        }
        held.login = Some(renewal.run(held.login.as_ref()).await?);
        // A lock from before is for a save that is being tried already.
        if lock.is_some()
            && let Err(error) = self.save(held).await
        {
            let is_in_keyring = held.login.as_ref().is_some_and(|it| it.keyring_entry.is_some());
            if held.refresh_token() == spent || is_in_keyring {
                tracing::info!(
                    "{server}: its new token is not saved, which loses no login: {error}"
                );
            } else {
                tracing::warn!(
                    "{server}: its renewed login is not saved: {error}. Saving is tried again; if \
                     this process ends first, the login is lost and needs `toolfold login {server}`"
                );
                held.lock = lock;
            }
        }
        Ok(())
    }

    /// Only under the vault's lock.
    async fn save(&self, held: &mut Held) -> Result<(), LoginError> {
        let Some(login) = &mut held.login else { return Ok(()) };
        let was_in_keyring = login.keyring_entry.is_some();
        let written = self.vault.write(login).await;
        if was_in_keyring && login.keyring_entry.is_none() {
            let account = self.account();
            tracing::warn!("{}: the keyring failed, so its login is now in a file", account.server);
        }
        held.is_unsaved = written.is_err();
        written?;
        held.stamp = self.vault.stamp().await.ok();
        Ok(())
    }

    /// Tries until the store takes the login, and then lets other processes at it.
    async fn keep_saving(self: Arc<Self>, held: Arc<tokio::sync::Mutex<Held>>) {
        loop {
            sleep(SAVE_PAUSE).await;
            // Requests must not wait behind a store that gives no answer.
            let Ok(stamp) = self.vault.stamp().await else { continue };
            let mut held = held.lock().await;
            // A lock in Redis lapses during an outage, and a login or logout since then stands.
            let is_replaced = stamp.is_some() && held.stamp.as_ref() != Some(&stamp);
            if is_replaced || self.save(&mut held).await.is_ok() {
                held.lock = None;
                self.stake.set(Stage::Settled);
                return;
            }
        }
    }
}

impl Held {
    fn refresh_token(&self) -> Option<String> {
        self.login.as_ref()?.tokens.refresh.clone()
    }

    pub(super) fn access_token(&self) -> Option<String> {
        self.login.as_ref().map(|login| login.tokens.access.clone())
    }
}
