//! A stored login while serving: its token for each request, renewed once for all processes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use toolfold_wire::upstream::Credentials;

use super::{
    Account, LoginError,
    challenge::Challenge,
    has_own_authorization,
    renewal::Renewal,
    vault::{Login, Vault},
};
use crate::{
    ServerConfig,
    store::{Stamp, Store},
};

/// How long what was read is used before the store is asked whether it has changed. Logging in and
/// out wait this long before they return, so the next request always follows them.
pub(super) const TRUSTED_FOR: Duration = Duration::from_millis(250);
/// A store that is down must not hold up requests whose token is still good.
const STAMP_TIMEOUT: Duration = Duration::from_secs(1);
/// After the store or the provider has failed, only a refused request tries again sooner.
const RETRY_PAUSE: Duration = Duration::from_secs(10);
/// How long a shutdown waits for a refresh, whose new token exists nowhere else.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(5);

/// One [`Bearer`] for each login, which all callers' connections share.
#[derive(Default)]
pub(crate) struct Bearers(Mutex<HashMap<String, Arc<Bearer>>>);

/// Keeps a login in memory, and follows what other processes do to it.
///
/// A refresh token may be good for one use only, and a second use can end the login. So a refresh
/// takes the vault's lock, reads again, and spends the token only if nobody has done so. No failure
/// deletes anything: only a logout does.
pub(crate) struct Bearer {
    renewer: Arc<Renewer>,
    /// Locked throughout a refresh, so that this process's requests wait for the one result.
    held: Arc<tokio::sync::Mutex<Held>>,
}

struct Renewer {
    /// As the config last described it.
    account: Mutex<Arc<Account>>,
    store: Arc<Store>,
    vault: Vault,
    /// Why the last refusal stands, where that is more than the lack of a login.
    obstacle: Mutex<Option<String>>,
}

#[derive(Default)]
struct Held {
    login: Option<Login>,
    /// The vault's stamp when `login` was read or written. `None` until then.
    stamp: Option<Stamp>,
    /// The store refused `login`, so the stored refresh token is a spent one.
    is_unsaved: bool,
    /// The provider has refused this login's refresh token for good.
    is_expired: bool,
    next_check: Option<Instant>,
    last_failure: Option<Instant>,
    /// The stamp under which a request was refused and nothing helped.
    refused_under: Option<Stamp>,
}

impl Bearers {
    /// `None` for a server that cannot have a login. Nothing is read yet.
    pub(crate) fn of(&self, config: &ServerConfig, store: &Arc<Store>) -> Option<Arc<Bearer>> {
        let account = Account::of(config).ok().filter(|_| !has_own_authorization(config))?;
        let account = Arc::new(account);
        let mut bearers = self.0.lock();
        let bearer = bearers.entry(account.id.clone()).or_insert_with(|| {
            let renewer = Renewer {
                vault: Vault::new(store, &account),
                account: Mutex::new(account.clone()),
                store: store.clone(),
                obstacle: Mutex::default(),
            };
            Arc::new(Bearer { renewer: Arc::new(renewer), held: Arc::default() })
        });
        *bearer.renewer.account.lock() = account;
        Some(bearer.clone())
    }
}

impl Bearer {
    /// Why the server refuses us, and what to do.
    pub(crate) fn remedy(&self) -> String {
        let account = self.renewer.account();
        let check = if account.is_service() { "check its `oauth`, and " } else { "" };
        let login = format!("{check}run `toolfold login {}`", account.server);
        let obstacle = self.renewer.obstacle.lock();
        obstacle.as_ref().map_or(login.clone(), |obstacle| format!("{obstacle}; {login}"))
    }

    /// Whether the login has been replaced since a request was last refused. It is true once.
    pub(crate) async fn take_replaced(&self) -> bool {
        let Ok(mut held) = self.held.try_lock() else { return false };
        let Some(refused_under) = &held.refused_under else { return false };
        let stamp = timeout(STAMP_TIMEOUT, self.renewer.vault.stamp()).await;
        let is_replaced = matches!(stamp, Ok(Ok(stamp)) if stamp != *refused_under);
        if is_replaced {
            held.refused_under = None;
        }
        is_replaced
    }

    /// Waits for a refresh that is under way.
    pub(crate) async fn settled(&self) {
        timeout(SHUTDOWN_WAIT, self.held.lock()).await.ok();
    }

    async fn current(&self) -> Option<String> {
        let mut held = self.held.clone().lock_owned().await;
        if held.next_check.is_none_or(|next| next <= Instant::now()) {
            self.renewer.follow(&mut held).await;
        }
        let is_due = match &held.login {
            Some(login) => login.tokens.is_due(),
            None => self.renewer.account().is_service(),
        };
        if is_due && held.last_failure.is_none_or(|failed| failed.elapsed() > RETRY_PAUSE) {
            held = self.renewer.clone().replace_token(held).await?;
        }
        held.access_token()
    }

    async fn after_refusal(&self, refused: Option<&str>, header: &str) -> Option<String> {
        let Renewer { store, obstacle, .. } = &*self.renewer;
        let (account, challenge) = (self.renewer.account(), Challenge::parse(header));
        let asked = Instant::now();
        let mut held = self.held.clone().lock_owned().await;
        self.renewer.follow(&mut held).await;
        // A service account's first token may need what only this refusal says.
        let is_current = held.access_token().as_deref() == refused;
        if is_current && (challenge.is_step_up || refused.is_none()) {
            challenge.clone().remember(store, &account).await;
        }
        if is_current {
            if challenge.is_step_up {
                *obstacle.lock() = Some("its login lacks a permission that this needs".to_owned());
            } else if held.last_failure.is_none_or(|failed| failed < asked) {
                held = self.renewer.clone().replace_token(held).await?;
            }
        }
        let renewed = held.access_token().filter(|token| Some(&**token) != refused);
        if renewed.is_none() {
            held.refused_under = held.stamp.clone();
        }
        renewed
    }
}

impl Credentials for Bearer {
    fn token(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(self.current())
    }

    fn renew<'a>(
        &'a self,
        token: Option<&'a str>,
        challenge: &'a str,
    ) -> BoxFuture<'a, Option<String>> {
        Box::pin(self.after_refusal(token, challenge))
    }
}

type Guard = tokio::sync::OwnedMutexGuard<Held>;

impl Renewer {
    fn account(&self) -> Arc<Account> {
        self.account.lock().clone()
    }

    /// Reads the login again if it has been written. While the store fails, the last one stands.
    async fn follow(&self, held: &mut Held) {
        let began = Instant::now();
        let outcome = match timeout(STAMP_TIMEOUT, self.vault.stamp()).await {
            Ok(Ok(stamp)) if held.stamp.as_ref() == Some(&stamp) => Ok(()),
            Ok(Ok(stamp)) => self.read(held, stamp).await,
            Ok(Err(error)) => Err(error),
            Err(_) => Err(LoginError::Protocol("the store gave no answer".to_owned())),
        };
        held.next_check = Some(began + if outcome.is_ok() { TRUSTED_FOR } else { RETRY_PAUSE });
        if let Err(error) = outcome {
            *self.obstacle.lock() = Some(error.to_string());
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
    async fn replace_token(self: Arc<Self>, mut held: Guard) -> Option<Guard> {
        let account = self.account();
        if held.is_expired || held.login.is_none() && !account.is_service() {
            return Some(held);
        }
        let refreshing = tokio::spawn(async move {
            let outcome = Box::pin(self.refresh(&mut held, &account)).await;
            held.last_failure = outcome.is_err().then(Instant::now);
            held.is_expired = matches!(outcome, Err(LoginError::Expired));
            *self.obstacle.lock() = outcome.err().map(|error| match error {
                _ if account.is_service() => format!("its service account got no token: {error}"),
                LoginError::Protocol(_) | LoginError::Refused { .. } | LoginError::Store(_) => {
                    format!(
                        "its login is kept, but could not be renewed just now ({error}); try again"
                    )
                }
                _ => error.to_string(),
            });
            held
        });
        refreshing.await.ok()
    }

    async fn refresh(&self, held: &mut Held, account: &Account) -> Result<(), LoginError> {
        let (vault, stale) = (&self.vault, held.access_token());
        let renewal = Renewal::prepare(account, &self.store, held.login.as_ref()).await?;
        let _lock = vault.lock().await?;
        // Stamps can be equal for two quick writes, so here the login itself is compared.
        let stamp = vault.stamp().await?;
        if !held.is_unsaved || held.stamp.as_ref() != Some(&stamp) {
            self.read(held, stamp).await?;
        }
        if held.access_token() != stale {
            return Ok(());
        }
        let renewed = renewal.run(held.login.as_ref()).await?;
        let login = held.login.insert(renewed);
        let was_in_keyring = login.keyring_entry.is_some();
        let written = vault.write(login).await;
        if was_in_keyring && login.keyring_entry.is_none() {
            tracing::warn!("{}: the keyring failed, so its login is now in a file", account.server);
        }
        held.is_unsaved = written.is_err();
        match written {
            // Under the lock nobody else has written.
            Ok(()) => held.stamp = vault.stamp().await.ok(),
            Err(error) => {
                tracing::warn!("{}: its renewed login is not saved: {error}", account.server)
            }
        }
        Ok(())
    }
}

impl Held {
    fn access_token(&self) -> Option<String> {
        self.login.as_ref().map(|login| login.tokens.access.clone())
    }
}
