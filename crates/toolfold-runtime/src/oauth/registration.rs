//! The one client that a gateway registers for a server, for all of its callers and replicas.

use serde::{Deserialize, Serialize};

use super::{
    Account, LoginError,
    client::Client,
    provider::Provider,
    scopes,
    vault::{read_versioned, write_versioned},
};
use crate::store::{Key, Store};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Registration {
    issuer: String,
    redirect_uri: String,
    /// A provider may hold the client to these.
    scopes: Vec<String>,
    client: Client,
}

/// The stored client, or a new one if that does not fit. Logins keep the one that they were made with.
pub(super) async fn client(
    store: &Store,
    account: &Account,
    provider: &Provider,
    redirect_uri: &str,
    scopes: &[String],
) -> Result<Client, LoginError> {
    let (key, issuer) = (key(account), &provider.metadata.identity);
    let _lock = store.lock(&key).await?;
    let stored = read(store, &key).await?;
    let stored = stored.filter(|it| it.issuer == *issuer && it.redirect_uri == redirect_uri);
    let earlier_scopes = match stored {
        Some(it) if scopes.iter().all(|scope| it.scopes.contains(scope)) => return Ok(it.client),
        Some(it) => it.scopes,
        None => Vec::new(),
    };
    let scopes = scopes::union(scopes.iter().cloned().chain(earlier_scopes));
    let client = Client::register(provider, redirect_uri, &scopes).await?;
    let (issuer, redirect_uri) = (issuer.clone(), redirect_uri.to_owned());
    let registration = Registration { issuer, redirect_uri, scopes, client };
    write_versioned(store, &key, &registration).await?;
    Ok(registration.client)
}

/// Has the next login register anew, if `is_void` says so of the stored client's id.
pub(super) async fn forget(
    store: &Store,
    account: &Account,
    is_void: impl Fn(&str) -> bool,
) -> Result<(), LoginError> {
    let key = key(account);
    if read(store, &key).await?.is_some_and(|it| is_void(&it.client.id)) {
        store.put(&key, b"").await?;
    }
    Ok(())
}

async fn read(store: &Store, key: &Key) -> Result<Option<Registration>, LoginError> {
    match read_versioned(store, key).await {
        Err(LoginError::Unreadable) => Ok(None),
        outcome => outcome,
    }
}

fn key(account: &Account) -> Key {
    Key::state(format!("logins/clients/{}.json", account.server_id))
}
