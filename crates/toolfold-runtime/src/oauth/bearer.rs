//! A stored login while serving: its token for each request, renewed once for all processes.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};
use toolfold_wire::upstream::Credentials;

use super::{
    Account,
    challenge::Challenge,
    has_own_authorization, remedy,
    renewer::{Held, RETRY_PAUSE, Renewer, STAMP_TIMEOUT},
    stake::Stake,
    vault::Vault,
};
use crate::{ServerConfig, store::Store};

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

impl Bearers {
    /// `None` for a server that cannot have a login. Nothing is read yet.
    pub(crate) fn of(&self, config: &ServerConfig, store: &Arc<Store>) -> Option<Arc<Bearer>> {
        let account = Account::of(config).ok().filter(|_| !has_own_authorization(config))?;
        let account = Arc::new(account);
        let mut bearers = self.0.lock();
        let bearer = bearers.entry(account.id.clone()).or_insert_with(|| {
            let renewer = Renewer {
                vault: Vault::new(store, &account),
                stake: Stake::new(&account.server),
                overdue: watch::Sender::default(),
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
        if self.renewer.overdue.borrow().is_some() {
            return remedy::STILL_RENEWING.to_owned();
        }
        let obstacle = self.renewer.obstacle.lock().clone();
        obstacle.unwrap_or_else(|| remedy::log_in(&self.renewer.account()))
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

    /// Waits until a refresh that has been sent is answered and stored.
    pub(crate) async fn settled(&self) {
        self.renewer.stake.settled().await;
    }

    /// The token that `work` gives, or the old one once a renewal has taken too long.
    async fn unless_overdue(&self, work: impl Future<Output = Option<String>>) -> Option<String> {
        let overdue = async {
            let mut overdue = self.renewer.overdue.subscribe();
            overdue.wait_for(Option::is_some).await.ok()?.clone()?.token
        };
        tokio::select! {
            biased;
            token = work => token,
            token = overdue => token,
        }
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
                *obstacle.lock() = Some(format!(
                    "its login lacks a permission that this needs; {}",
                    remedy::log_in(&account)
                ));
            } else if refused.is_none()
                && !account.is_service()
                && remedy::asks_for_password(header)
            {
                *obstacle.lock() = Some(remedy::WRONG_PASSWORD.to_owned());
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
        Box::pin(self.unless_overdue(self.current()))
    }

    fn renew<'a>(
        &'a self,
        token: Option<&'a str>,
        challenge: &'a str,
    ) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let renewed = self.unless_overdue(self.after_refusal(token, challenge)).await;
            renewed.filter(|renewed| Some(&**renewed) != token)
        })
    }
}
