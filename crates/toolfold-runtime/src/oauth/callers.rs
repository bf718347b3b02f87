//! The logins of a gateway's callers: listing, making and deleting them, on any replica.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{
    Account, Flow, LoginError, LoginHolder, Storage,
    account::folder_of,
    challenge::Challenge,
    changes::Changes,
    flow::{Pending, forget_login},
    registration,
    renewer::TRUSTED_FOR,
    vault::{Vault, now, read_versioned, write_versioned},
};
use crate::{
    Session,
    catalog::Source,
    store::{Key, Store},
};

/// Time to find a password and a second factor. RFC 6749 gives a code no longer.
const FLOW_LIFETIME: Duration = Duration::from_secs(600);

/// One caller's own logins, to the servers of their profile.
#[derive(Clone)]
pub struct CallerLogins {
    session: Session,
    name: String,
    holder: Arc<LoginHolder>,
}

/// A server that takes a login of the caller's own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerLogin {
    /// Its name.
    pub server: String,
    /// Whether a login is stored. The provider may have ended it since.
    pub is_connected: bool,
}

/// A flow between its beginning and its callback. A caller has one for each server at most.
#[derive(Serialize, Deserialize)]
struct Waiting {
    /// In seconds since 1970.
    expires: u64,
    pending: Pending,
}

impl CallerLogins {
    /// `None` unless the session is a gateway's caller's, other than its operator's.
    pub fn of(session: &Session) -> Option<Self> {
        let caller = session.caller()?;
        let (name, holder) = (caller.name.clone(), caller.logins.clone()?);
        Some(Self { session: session.clone(), name, holder })
    }

    /// The servers that need a login of this caller's own, or have one, by name.
    pub async fn list(&self) -> Result<Vec<ServerLogin>, LoginError> {
        let mut logins = Vec::new();
        for source in self.session.sources() {
            let Some(account) = self.account_at(&source) else { continue };
            let is_connected = match Vault::new(self.store(), &account).record().await {
                Err(LoginError::Unreadable) => false,
                record => record?.grant.is_some(),
            };
            if is_connected || self.wants_login(&source, &account).await {
                logins.push(ServerLogin { server: account.server, is_connected });
            }
        }
        Ok(logins)
    }

    /// Gives the provider's page to send the person to, who must have proved to be this caller.
    pub async fn begin(&self, server: &str) -> Result<String, LoginError> {
        let (account, store) = (self.account(server)?, self.store());
        let redirect_uri = self.holder.redirect_uri(server);
        let flow = Flow::start(account.clone(), store.clone(), &redirect_uri).await?;
        let url = flow.url().to_owned();
        self.note_in_index(&account).await?;
        let waiting = Waiting { expires: now() + FLOW_LIFETIME.as_secs(), pending: flow.pending };
        let key = waiting_key(&account.id);
        let _lock = store.lock(&key).await?;
        write_versioned(store, &key, &waiting).await?;
        Ok(url)
    }

    /// Takes the path and query that the person was sent back to, who must have proved again to be
    /// this caller. Gives the server's name.
    pub async fn finish(&self, callback: &str) -> Result<String, LoginError> {
        let path = callback.split('?').next().unwrap_or_default();
        let (_, server) = path.rsplit_once("/callback/").ok_or(LoginError::ForeignCallback)?;
        let account = self.account(server).or(Err(LoginError::ForeignCallback))?;
        let (pending, store) = (self.take_pending(&account, callback).await?, self.store());
        let client_id = pending.grant.client_id.clone();
        let flow = Flow::resume(account.clone(), store.clone(), pending).await?;
        let outcome = flow.finish(callback, Storage::Store).await;
        if outcome.as_ref().is_err_and(LoginError::is_about_client) {
            registration::forget(store, &account, |id| id == client_id).await?;
        }
        outcome.map(|_| account.server)
    }

    /// Says whether there was a login. No replica uses it once this returns.
    pub async fn delete(&self, server: &str) -> Result<bool, LoginError> {
        let had_login = delete(self.store(), &self.account(server)?.id).await?;
        announce(self.store()).await?;
        Ok(had_login)
    }

    /// Completes when the caller has a login to `server` that it has not refused.
    pub async fn made(&self, server: &str) {
        let Ok(account) = self.account(server) else { return };
        let changes = &self.session.engine().shared.bearers.changes;
        let (vault, mut seen) = (Vault::new(self.store(), &account), 0);
        loop {
            let count = changes.count(self.store()).await;
            if std::mem::replace(&mut seen, count) != count
                && let Ok(Some(stamp)) = vault.stamp().await
                && vault.record().await.is_ok_and(|it| it.grant.is_some())
                && !self.session.was_refused_under(server, &stamp)
            {
                return;
            }
            sleep(TRUSTED_FOR).await;
        }
    }

    fn store(&self) -> &Arc<Store> {
        self.session.engine().store()
    }

    fn account(&self, server: &str) -> Result<Account, LoginError> {
        let source = self.session.sources().into_iter().find(|it| it.config.name == server);
        source.and_then(|source| self.account_at(&source)).ok_or(LoginError::NoSuchServer)
    }

    fn account_at(&self, source: &Source) -> Option<Account> {
        let account = Account::of(&source.config).ok();
        let account = account.filter(|_| source.config.takes_callers_logins())?;
        Some(account.held_by(&self.name, &self.holder))
    }

    async fn wants_login(&self, source: &Source, account: &Account) -> bool {
        if account.oauth.client_id.is_some() || !account.oauth.scopes.is_empty() {
            return true;
        }
        let challenge = Challenge::recall(self.store(), account).await;
        match source.config.identity_header {
            // It may know its callers by that alone.
            Some(_) => challenge.is_some_and(|it| it.resource_metadata.is_some()),
            None => challenge.is_some() || self.session.engine().shared.refuses_strangers(source),
        }
    }

    /// Spends the flow only if `callback` answers it.
    async fn take_pending(&self, account: &Account, callback: &str) -> Result<Pending, LoginError> {
        let (store, key) = (self.store(), waiting_key(&account.id));
        let _lock = store.lock(&key).await?;
        let waiting = read_versioned::<Waiting>(store, &key).await?;
        let waiting = waiting.filter(|it| it.pending.attempt.is_answered_by(callback));
        let Waiting { expires, pending } = waiting.ok_or(LoginError::ForeignCallback)?;
        store.put(&key, b"").await?;
        if now() < expires { Ok(pending) } else { Err(LoginError::ForeignCallback) }
    }

    /// The store cannot be searched, and a server may have left the config when its caller does.
    async fn note_in_index(&self, account: &Account) -> Result<(), LoginError> {
        let (store, key) = (self.store(), index_key(&self.name));
        let _lock = store.lock(&key).await?;
        let mut ids: Vec<String> = read_versioned(store, &key).await?.unwrap_or_default();
        if !ids.contains(&account.id) {
            ids.push(account.id.clone());
            write_versioned(store, &key, &ids).await?;
        }
        Ok(())
    }
}

/// Deletes every login of the caller of this name, and gives their number.
pub async fn delete_logins_of(store: &Arc<Store>, caller: &str) -> Result<usize, LoginError> {
    let ids: Vec<String> = read_versioned(store, &index_key(caller)).await?.unwrap_or_default();
    let mut deleted = 0;
    for id in &ids {
        deleted += usize::from(delete(store, id).await?);
    }
    if !ids.is_empty() {
        announce(store).await?;
    }
    Ok(deleted)
}

/// A flow that waits would bring the login back.
async fn delete(store: &Arc<Store>, id: &str) -> Result<bool, LoginError> {
    store.put(&waiting_key(id), b"").await?;
    forget_login(&Vault::at(store, id)).await
}

async fn announce(store: &Store) -> Result<(), LoginError> {
    Changes::announce(store).await?;
    sleep(TRUSTED_FOR).await;
    Ok(())
}

fn waiting_key(id: &str) -> Key {
    Key::state(format!("logins/{id}.flow"))
}

fn index_key(caller: &str) -> Key {
    Key::state(format!("logins/{}/index.json", folder_of(caller)))
}
