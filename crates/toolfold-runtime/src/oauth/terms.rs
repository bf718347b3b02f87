//! What any new login starts from: the server's provider, and the scopes to ask it for.

use std::sync::Arc;

use super::{
    Account, LoginError,
    challenge::Challenge,
    client::{Client, is_preregistered},
    provider::Provider,
    scopes,
    vault::{Grant, Vault},
};
use crate::store::Store;

pub(super) struct Terms {
    pub(super) provider: Provider,
    pub(super) scopes: Vec<String>,
    resource_metadata: Option<String>,
}

impl Terms {
    /// Asks the server what it wants, and adds what it has wanted before.
    pub(super) async fn find(account: &Account, store: &Arc<Store>) -> Result<Self, LoginError> {
        let provoked = Challenge::provoke(account).await?;
        let recalled = Challenge::recall(store, account).await;
        let challenges = || provoked.iter().chain(&recalled);
        let resource_metadata = challenges().find_map(|it| it.resource_metadata.clone());
        let provider = Provider::discover(account, resource_metadata.as_deref()).await?;
        if !provider.metadata.is_published && challenges().next().is_none() {
            return Err(LoginError::NotNeeded);
        }

        let earlier = match Vault::new(store, account).record().await {
            Err(LoginError::Unreadable) => None,
            record => record?.grant,
        };
        if let Some(grant) = earlier.as_ref().filter(|it| is_preregistered(&account.oauth, it)) {
            provider.check_issued(grant)?;
        }
        // The config's scopes replace the server's first offer, but not what it demands later.
        let demanded = challenges().next().map(|first| &first.scopes);
        let offers = [Some(&account.oauth.scopes), demanded, Some(&provider.server_scopes)];
        let first = offers.into_iter().flatten().find(|it| !it.is_empty());
        let mut scopes = first.cloned().unwrap_or_default();
        scopes.extend(
            earlier.filter(|it| provider.has_issued(it)).into_iter().flat_map(|it| it.scopes),
        );
        let recalled = recalled.filter(|it| it.is_step_up || account.oauth.scopes.is_empty());
        scopes.extend(recalled.into_iter().flat_map(|it| it.scopes));
        Ok(Self { provider, scopes: scopes::union(scopes), resource_metadata })
    }

    pub(super) fn grant_to(&self, client: &Client) -> Grant {
        Grant {
            issuer: self.provider.metadata.identity.clone(),
            resource_metadata: self.resource_metadata.clone(),
            client_id: client.id.clone(),
            scopes: self.scopes.clone(),
            renewable_scopes: None,
        }
    }
}
