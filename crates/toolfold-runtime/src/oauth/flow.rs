//! Logging in and out. All of a flow's state is in its [`Flow`], so several can run at once.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    Account, LoginError,
    challenge::Challenge,
    client::Client,
    has_own_authorization, keyring,
    provider::Provider,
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
    pending: Pending,
    url: Url,
}

/// All that finishing needs of the beginning, but for the provider, which can be found again.
struct Pending {
    grant: Grant,
    client: Client,
    redirect_uri: String,
    state: String,
    /// Of PKCE (RFC 7636).
    verifier: String,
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
        let (account, store) = (account_to_log_in(server)?, engine.store().clone());
        let mut terms = Terms::find(&account, &store).await?;
        let page = terms.provider.endpoint("authorization_endpoint")?;
        terms.provider.endpoint("token_endpoint")?;
        terms.scopes = scopes::with_offline_access(terms.scopes, &terms.provider);
        let client =
            Client::choose(&terms.provider, &account.oauth, redirect_uri, &terms.scopes).await?;
        let pending = Pending {
            grant: terms.grant_to(&client),
            client,
            redirect_uri: redirect_uri.to_owned(),
            state: unguessable()?,
            verifier: unguessable()?,
        };
        let url = pending.address(page, &terms.provider, &account.oauth.authorization_params);
        Ok(Self { account, store, provider: terms.provider, pending, url })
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
        let code = self.code_in(callback)?;
        let parameters = [
            ("grant_type", Some("authorization_code")),
            ("code", Some(&*code)),
            ("code_verifier", Some(&*pending.verifier)),
            ("redirect_uri", Some(&*pending.redirect_uri)),
            ("resource", provider.resource.as_deref()),
        ];
        let issued = provider.request_tokens(&pending.client, &parameters).await?;
        let renewable_scopes = scopes::renewable(&pending.grant.scopes, &issued.scopes, provider);
        // The keyring is shared by all of a user's homes, and `state` is random.
        let entry = format!("{}-{}", account.server, digest([&pending.state]));
        let login = Login {
            grant: Grant { renewable_scopes, ..pending.grant.clone() },
            tokens: issued.tokens,
            keyring_entry: (wanted == Storage::Keyring).then_some(entry),
        };
        keep(login, account, store).await
    }

    fn code_in(&self, callback: &str) -> Result<String, LoginError> {
        let answer = self.url.join(callback.trim()).or(Err(LoginError::ForeignCallback))?;
        let answer: HashMap<_, _> = answer.query_pairs().collect();
        let field = |name: &str| answer.get(name).map(AsRef::as_ref);
        let outcome = field("code").or(field("error"));
        let outcome = outcome.filter(|_| field("state") == Some(&self.pending.state));
        let outcome = outcome.ok_or(LoginError::ForeignCallback)?;
        // Not even an error may be shown if it could be another issuer's.
        if !self.provider.has_sent(field("iss")) {
            let reason = "the answer is not from its authorization server";
            return Err(LoginError::Protocol(reason.to_owned()));
        }
        match field("code") {
            Some(code) => Ok(code.to_owned()),
            None => Err(LoginError::Declined(
                self.provider.explain(outcome, field("error_description")),
            )),
        }
    }
}

impl Pending {
    fn address(&self, mut page: Url, provider: &Provider, more: &BTreeMap<String, String>) -> Url {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&self.verifier));
        let own = [
            ("response_type", "code"),
            ("client_id", &self.client.id),
            ("redirect_uri", &self.redirect_uri),
            ("state", &self.state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let usual = GOOGLE_PARAMETERS.iter().filter(|_| provider.is_google());
        page.query_pairs_mut()
            .extend_pairs(own)
            .extend_pairs(scopes::parameter(&self.grant.scopes).map(|it| ("scope", it)))
            .extend_pairs(provider.resource.iter().map(|it| ("resource", it)))
            .extend_pairs(usual.filter(|(name, _)| !more.contains_key(*name)))
            .extend_pairs(more.iter().filter(|(_, value)| !value.is_empty()));
        page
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
    let vault = Vault::new(engine.store(), &account);
    let lock = vault.lock().await?;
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
    drop(lock);
    tokio::time::sleep(TRUSTED_FOR).await;
    Ok(true)
}

fn account_to_log_in(server: &ServerConfig) -> Result<Account, LoginError> {
    let account = Account::of(server)?;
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
    tokio::time::sleep(TRUSTED_FOR).await;
    let storage = if login.keyring_entry.is_some() { Storage::Keyring } else { Storage::Store };
    Ok(LoggedIn { storage })
}

/// 256 bits, as RFC 7636 recommends.
fn unguessable() -> Result<String, LoginError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| LoginError::Protocol(format!("the system has no randomness: {error}")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
