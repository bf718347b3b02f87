//! Getting tokens without a person: with a refresh token, or as a service account.

use std::sync::Arc;

use super::{
    Account, LoginError,
    client::Client,
    provider::Provider,
    scopes::{self, OFFLINE_ACCESS},
    terms::Terms,
    vault::{Grant, Login, Tokens},
};
use crate::store::Store;

/// Errors with which providers refuse a parameter, and leave the refresh token unspent.
const PARAMETER_ERRORS: &[&str] =
    &["invalid_request", "invalid_scope", "invalid_target", "invalid_resource"];
/// RFC 6749's error for a refresh token that is of no more use, and Entra ID's, GitHub's and Slack's.
const EXPIRY_ERRORS: &[&str] =
    &["invalid_grant", "interaction_required", "bad_refresh_token", "invalid_refresh_token"];

/// A provider that has been found, and is about to be asked. Finding it needs no lock.
pub(super) enum Renewal {
    Refresh { provider: Provider, client: Client },
    ServiceAccount { provider: Provider, client: Client, grant: Grant },
}

impl Renewal {
    /// Renews `stale`. Only a service account can do without one.
    pub(super) async fn prepare(
        account: &Account,
        store: &Arc<Store>,
        stale: Option<&Login>,
    ) -> Result<Self, LoginError> {
        let configured = Client::configured(&account.oauth).filter(|it| it.secret.is_some());
        if account.is_service() {
            let client = configured.ok_or(LoginError::NoServiceAccount)?;
            let mut terms = Terms::find(account, store).await?;
            terms.scopes.retain(|scope| scope != OFFLINE_ACCESS);
            let grant = terms.grant_to(&client);
            return Ok(Self::ServiceAccount { provider: terms.provider, client, grant });
        }
        let stale = stale.filter(|it| it.tokens.refresh.is_some()).ok_or(LoginError::Expired)?;
        let Login { grant, tokens, .. } = stale;
        let mut provider = Provider::discover(account, grant.resource_metadata.as_deref()).await?;
        provider.secrets.add_credential(&tokens.access);
        // Secrets expire, and the config has the newer one.
        let client = configured.filter(|it| it.id == grant.client_id).unwrap_or_else(|| Client {
            id: grant.client_id.clone(),
            secret: tokens.client_secret.clone(),
        });
        Ok(Self::Refresh { provider, client })
    }

    /// This may spend the refresh token of `stale`, which must have been read under the vault's
    /// lock. That lock must be held until the result is stored.
    pub(super) async fn run(self, stale: Option<&Login>) -> Result<Login, LoginError> {
        match self {
            Self::Refresh { provider, client } => {
                let stale = stale.ok_or(LoginError::Expired)?;
                provider.check_issued(&stale.grant)?;
                Ok(Login { tokens: refresh(&provider, &client, stale).await?, ..stale.clone() })
            }
            Self::ServiceAccount { provider, client, grant } => {
                let scope = scopes::parameter(&grant.scopes);
                let parameters = [
                    ("grant_type", Some("client_credentials")),
                    ("scope", scope.as_deref()),
                    ("resource", provider.resource.as_deref()),
                ];
                let issued = provider.request_tokens(&client, &parameters).await?;
                // The config has all that the next token takes, so nothing lasting is stored.
                let tokens = Tokens { refresh: None, client_secret: None, ..issued.tokens };
                Ok(Login { grant, tokens, keyring_entry: None })
            }
        }
    }
}

/// Without `scope`, Entra ID silently gives a token for another API; Salesforce refuses it, and
/// others refuse `resource`. So both are sent, and then fewer. The grant stays what it was.
async fn refresh(
    provider: &Provider,
    client: &Client,
    Login { grant, tokens, .. }: &Login,
) -> Result<Tokens, LoginError> {
    let scope = scopes::parameter(grant.renewable_scopes.as_ref().unwrap_or(&grant.scopes));
    let (scope, resource) = (scope.as_deref(), provider.resource.as_deref());
    let attempts = [(scope, resource), (None, resource), (scope, None), (None, None)];
    let mut first_refusal = None;
    for (index, attempt @ (scope, resource)) in attempts.into_iter().enumerate() {
        if attempts[..index].contains(&attempt) {
            continue;
        }
        let parameters = [
            ("grant_type", Some("refresh_token")),
            ("refresh_token", tokens.refresh.as_deref()),
            ("scope", scope),
            ("resource", resource),
        ];
        let error = match provider.request_tokens(client, &parameters).await {
            // A provider that does not rotate its refresh token does not repeat it either.
            Ok(issued) => {
                let refresh = issued.tokens.refresh.or_else(|| tokens.refresh.clone());
                return Ok(Tokens { refresh, ..issued.tokens });
            }
            Err(LoginError::Unanswered(reason)) => return Err(LoginError::Unconfirmed(reason)),
            Err(error) => error,
        };
        match error {
            LoginError::Refused { code, reason } if EXPIRY_ERRORS.contains(&&*code) => {
                return Err(LoginError::Rejected(reason));
            }
            _ if error.code().is_some_and(|code| PARAMETER_ERRORS.contains(&code)) => {
                first_refusal.get_or_insert(error)
            }
            _ => return Err(error),
        };
    }
    Err(first_refusal.expect("the first attempt is always made"))
}
