//! A stored login while serving: its token for each request, renewed once for all processes.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::{
    Account,
    challenge::Challenge,
    changes::Changes,
    remedy,
    renewer::{Held, RETRY_PAUSE, Renewer, STAMP_TIMEOUT},
    stake::Stake,
    vault::Vault,
};
use crate::store::Store;

/// Keeps a login in memory, and follows what other processes do to it.
///
/// A refresh token may be good for one use only, and a second use can end the login. So a refresh
/// takes the vault's lock, reads again, and spends the token only if nobody has done so. No failure
/// deletes anything: only a logout does.
pub(super) struct Stored {
    renewer: Arc<Renewer>,
    /// Locked throughout a refresh, so that this process's requests wait for the one result.
    held: Arc<tokio::sync::Mutex<Held>>,
    /// Says when to look at a caller's login. The operator's has none.
    changes: Option<Arc<Changes>>,
    /// Their count when a request last looked at the login.
    changes_seen: AtomicU64,
    /// The same for [`Self::take_replaced`].
    changes_compared: AtomicU64,
    has_login: AtomicBool,
}

impl Stored {
    pub(super) fn new(account: Account, store: &Arc<Store>, changes: Option<Arc<Changes>>) -> Self {
        let renewer = Renewer {
            vault: Vault::new(store, &account),
            stake: Stake::new(&account.server),
            overdue: watch::Sender::default(),
            account: Mutex::new(Arc::new(account)),
            store: store.clone(),
            obstacle: Mutex::default(),
        };
        Self {
            renewer: Arc::new(renewer),
            held: Arc::default(),
            changes,
            changes_seen: AtomicU64::new(0),
            changes_compared: AtomicU64::new(0),
            has_login: AtomicBool::new(false),
        }
    }

    pub(super) fn set_account(&self, account: Account) {
        *self.renewer.account.lock() = Arc::new(account);
    }

    pub(super) fn remedy(&self, status: u16, challenge: &str) -> String {
        if self.renewer.overdue.borrow().is_some() {
            return remedy::STILL_RENEWING.to_owned();
        }
        let account = self.renewer.account();
        let is_known = self.has_callers_login() || account.is_known_by_header();
        if is_known && remedy::denies_person(status, challenge, self.has_callers_login()) {
            return remedy::NOT_PERMITTED.to_owned();
        }
        let obstacle = self.renewer.obstacle.lock().clone();
        obstacle.unwrap_or_else(|| remedy::log_in(&account))
    }

    pub(super) fn login_link(&self, status: u16, challenge: &str) -> Option<String> {
        let account = self.renewer.account();
        let link = account.holder.as_ref()?.link(&account.server);
        self.remedy(status, challenge).contains(&link).then_some(link)
    }

    pub(super) fn has_callers_login(&self) -> bool {
        self.changes.is_some() && self.has_login.load(Ordering::Relaxed)
    }

    pub(super) async fn take_replaced(&self) -> bool {
        let Ok(mut held) = self.held.try_lock() else { return false };
        let Some(refused_under) = &held.refused_under else { return false };
        let count = self.count_changes().await;
        if count == Some(self.changes_compared.load(Ordering::Relaxed)) {
            return false;
        }
        let Ok(Ok(stamp)) = timeout(STAMP_TIMEOUT, self.renewer.vault.stamp()).await else {
            return false;
        };
        self.changes_compared.store(count.unwrap_or_default(), Ordering::Relaxed);
        let is_replaced = stamp != *refused_under;
        if is_replaced {
            held.refused_under = None;
        }
        is_replaced
    }

    pub(super) fn was_refused_under(&self, stamp: &str) -> bool {
        let is_that = |held: &Held| matches!(&held.refused_under, Some(Some(it)) if it == stamp);
        self.held.try_lock().is_ok_and(|held| is_that(&held))
    }

    pub(super) async fn settled(&self) {
        self.renewer.stake.settled().await;
    }

    /// The token that `work` gives, or the old one once a renewal has taken too long.
    pub(super) async fn unless_overdue(
        &self,
        work: impl Future<Output = Option<String>>,
    ) -> Option<String> {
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

    pub(super) async fn current(&self) -> Option<String> {
        let count = self.count_changes().await;
        let mut held = self.held.clone().lock_owned().await;
        let has_news = count.is_some_and(|it| it > self.changes_seen.load(Ordering::Relaxed));
        let is_old = held.next_check.is_none_or(|next| next <= Instant::now());
        if has_news || is_old && count != Some(0) {
            Box::pin(self.renewer.follow(&mut held)).await;
            self.changes_seen.fetch_max(count.unwrap_or_default(), Ordering::Relaxed);
        }
        let is_due = match &held.login {
            Some(login) => login.tokens.is_due(),
            None => self.renewer.account().is_service(),
        };
        if is_due && held.last_failure.is_none_or(|failed| failed.elapsed() > RETRY_PAUSE) {
            held = self.renewer.clone().replace_token(held).await?;
        }
        self.has_login.store(held.login.is_some(), Ordering::Relaxed);
        held.access_token()
    }

    pub(super) async fn after_refusal(
        &self,
        refused: Option<&str>,
        header: &str,
    ) -> Option<String> {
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
                && account.oauth.client_id.is_none()
                && remedy::asks_for_password(header)
            {
                *obstacle.lock() = Some(remedy::WRONG_PASSWORD.to_owned());
            } else if held.last_failure.is_none_or(|failed| failed < asked) {
                held = self.renewer.clone().replace_token(held).await?;
            }
        }
        self.has_login.store(held.login.is_some(), Ordering::Relaxed);
        let renewed = held.access_token().filter(|token| Some(&**token) != refused);
        if renewed.is_none() {
            held.refused_under = held.stamp.clone();
        }
        renewed
    }

    async fn count_changes(&self) -> Option<u64> {
        Some(self.changes.as_ref()?.count(&self.renewer.store).await)
    }
}
