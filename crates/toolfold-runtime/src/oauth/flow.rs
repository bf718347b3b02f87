//! Logging in and out. All of a flow's state is in its [`Flow`], so several can run at once.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    Account, LoginError,
    challenge::Challenge,
    changes::Changes,
    client::Client,
    code::Attempt,
    has_own_authorization, keyring,
    provider::Provider,
    registration,
    renewal::Renewal,
    renewer::TRUSTED_FOR,
    scopes,
    terms::Terms,
    vault::{Grant, Login, Vault},
};
use crate::{
    Engine, ServerConfig,
    store::{Store, digest},
};

/// Google gives a refresh token only for the first, and again to the same client only for the second.
const GOOGLE_PARAMETERS: [(&str, &str); 2] = [("access_type", "offline"), ("prompt", "consent")];

/// An authorization-code flow that waits for its user.
///
/// Send the user to [`Self::url`], and give [`Self::finish`] the address that the provider sends
/// them back to.
pub struct Flow {
    account: Account,
    store: Arc<Store>,
    provider: Provider,
    pub(super) pending: Pending,
    url: Url,
}

/// All that finishing needs of the beginning, but for the provider, which can be found again.
#[derive(Serialize, Deserialize)]
pub(super) struct Pending {
    pub(super) grant: Grant,
    client: Client,
    pub(super) attempt: Attempt,
}

/// Where tokens are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The system keyring.
    Keyring,
    /// The engine's store: an owner-only file, or what a gateway's replicas share.
    Store,
}

/// A finished login.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoggedIn {
    /// Where its tokens went.
    pub storage: Storage,
}

impl Flow {
    /// Finds the server's authorization server, and registers with it if the config names no client.
    pub async fn begin(
        engine: &Engine,
        server: &ServerConfig,
        redirect_uri: &str,
    ) -> Result<Self, LoginError> {
        Self::start(account_to_log_in(server)?, engine.store().clone(), redirect_uri).await
    }

    /// The page on which the user approves.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Takes the address that the browser was sent back to, or only its path and query.
    ///
    /// A keyring that is missing or refuses the tokens leaves them to the store. Processes that
    /// share the store use the login from their next request on.
    pub async fn finish(&self, callback: &str, wanted: Storage) -> Result<LoggedIn, LoginError> {
        let Self { account, store, provider, pending, .. } = self;
        let issued = pending.attempt.redeem(callback, provider, &pending.client).await?;
        let renewable_scopes = scopes::renewable(&pending.grant.scopes, &issued.scopes, provider);
        // The keyring is shared by all of a user's homes, and `state` is random.
        let entry = format!("{}-{}", account.server, digest([&pending.attempt.state]));
        let login = Login {
            grant: Grant { renewable_scopes, ..pending.grant.clone() },
            tokens: issued.tokens,
            keyring_entry: (wanted == Storage::Keyring).then_some(entry),
        };
        keep(login, account, store).await
    }

    pub(super) async fn start(
        account: Account,
        store: Arc<Store>,
        redirect_uri: &str,
    ) -> Result<Self, LoginError> {
        let mut terms = Terms::find(&account, &store).await?;
        terms.provider.endpoint("authorization_endpoint")?;
        terms.provider.endpoint("token_endpoint")?;
        terms.scopes = scopes::with_offline_access(terms.scopes, &terms.provider);
        let client = match client_for(&account, &store, &terms, redirect_uri).await {
            Err(LoginError::NoClient(reason)) if account.holder.is_some() => {
                return Err(LoginError::NoGatewayClient(reason, redirect_uri.to_owned()));
            }
            client => client?,
        };
        let pending = Pending {
            grant: terms.grant_to(&client),
            client,
            attempt: Attempt::new(redirect_uri)?,
        };
        Self::new(account, store, terms.provider, pending)
    }

    /// Takes up a flow that another process may have begun.
    pub(super) async fn resume(
        account: Account,
        store: Arc<Store>,
        pending: Pending,
    ) -> Result<Self, LoginError> {
        let pointer = pending.grant.resource_metadata.as_deref();
        let provider = Provider::discover(&account, pointer).await?;
        provider.check_issued(&pending.grant)?;
        Self::new(account, store, provider, pending)
    }

    fn new(
        account: Account,
        store: Arc<Store>,
        provider: Provider,
        pending: Pending,
    ) -> Result<Self, LoginError> {
        let Pending { grant, client, attempt } = &pending;
        let mut url = attempt.address(&provider, &client.id, &grant.scopes)?;
        let more = &account.oauth.authorization_params;
        let usual = GOOGLE_PARAMETERS.iter().filter(|_| provider.is_google());
        url.query_pairs_mut()
            .extend_pairs(usual.filter(|(name, _)| !more.contains_key(*name)))
            .extend_pairs(more.iter().filter(|(_, value)| !value.is_empty()));
        Ok(Self { account, store, provider, pending, url })
    }
}

/// Gets a new token for a server whose `grant` is `client_credentials`. Serving does so by itself.
pub async fn log_in_service_account(
    engine: &Engine,
    server: &ServerConfig,
) -> Result<LoggedIn, LoginError> {
    let account = account_to_log_in(server)?;
    let login = Renewal::prepare(&account, engine.store(), None).await?.run(None).await?;
    keep(login, &account, engine.store()).await
}

/// Deletes a server's tokens, and says whether it had any. Running processes stop using them.
pub async fn logout(engine: &Engine, server: &ServerConfig) -> Result<bool, LoginError> {
    let account = Account::of(server)?;
    Challenge::forget(engine.store(), &account).await;
    registration::forget(engine.store(), &account, |_| true).await?;
    let had_login = forget_login(&Vault::new(engine.store(), &account)).await?;
    if had_login {
        tokio::time::sleep(TRUSTED_FOR).await;
    }
    Ok(had_login)
}

pub(super) async fn forget_login(vault: &Vault) -> Result<bool, LoginError> {
    let _lock = vault.lock().await?;
    let entry = match vault.record().await {
        Ok(record) if record.grant.is_none() => return Ok(false),
        Ok(record) => record.keyring_entry,
        Err(LoginError::Unreadable) => None,
        Err(error) => return Err(error),
    };
    if let Some(entry) = entry {
        keyring::delete(&entry).await.map_err(LoginError::Keyring)?;
    }
    vault.clear().await?;
    Ok(true)
}

async fn client_for(
    account: &Account,
    store: &Store,
    Terms { provider, scopes, .. }: &Terms,
    redirect_uri: &str,
) -> Result<Client, LoginError> {
    match Client::choose(provider, &account.oauth)? {
        Some(client) => Ok(client),
        None if account.holder.is_none() => Client::register(provider, redirect_uri, scopes).await,
        None => registration::client(store, account, provider, redirect_uri, scopes).await,
    }
}

fn account_to_log_in(server: &ServerConfig) -> Result<Account, LoginError> {
    let account = Account::of(server)?;
    if account.is_exchanged() {
        return Err(LoginError::Exchanged);
    }
    if has_own_authorization(server) { Err(LoginError::OwnAuthorization) } else { Ok(account) }
}

/// Stores a new login in place of any other.
async fn keep(
    mut login: Login,
    account: &Account,
    store: &Arc<Store>,
) -> Result<LoggedIn, LoginError> {
    let vault = Vault::new(store, account);
    let lock = vault.lock().await?;
    let replaced = vault.record().await.ok().and_then(|record| record.keyring_entry);
    vault.write(&mut login).await?;
    drop(lock);
    if let Some(entry) = replaced
        && let Err(reason) = keyring::delete(&entry).await
    {
        tracing::warn!("the old login is still in the keyring, as {entry}: {reason}");
    }
    Challenge::forget(store, account).await;
    if account.holder.is_some() {
        Changes::announce(store).await?;
    }
    tokio::time::sleep(TRUSTED_FOR).await;
    let storage = if login.keyring_entry.is_some() { Storage::Keyring } else { Storage::Store };
    Ok(LoggedIn { storage })
}
