//! Signs a person in at a gateway's own provider, by OpenID Connect's code flow.

use serde::{Deserialize, Serialize};

use super::{LoginError, client::Client, code::Attempt, provider::Provider, scopes};

/// The gateway as a client of its provider. It cannot be printed.
#[derive(Clone)]
pub struct SignInClient {
    /// Exactly as the provider publishes it.
    pub issuer: String,
    /// As registered there.
    pub client_id: String,
    /// `None` for a public client.
    pub client_secret: Option<String>,
    /// As registered there.
    pub redirect_uri: String,
    /// Those to ask for besides `openid`.
    pub scopes: Vec<String>,
    /// What the token is to be for (RFC 8707).
    pub resource: Option<String>,
}

/// A sign-in that waits for its person. Keep it where only their browser can bring it back.
#[derive(Serialize, Deserialize)]
pub struct SignIn(Attempt);

impl SignIn {
    /// Also gives the address to send the person to.
    pub async fn begin(client: &SignInClient) -> Result<(Self, String), LoginError> {
        let (provider, attempt) = (client.provider().await?, Attempt::new(&client.redirect_uri)?);
        let scopes = scopes::union(["openid".to_owned()].into_iter().chain(client.scopes.clone()));
        let page = attempt.address(&provider, &client.client_id, &scopes)?;
        Ok((Self(attempt), page.into()))
    }

    /// Takes the address that the browser was sent back to, or only its path and query. Gives the
    /// access token, which has not been verified.
    pub async fn finish(
        &self,
        client: &SignInClient,
        callback: &str,
    ) -> Result<String, LoginError> {
        if !self.0.is_answered_by(callback) {
            return Err(LoginError::ForeignCallback);
        }
        let provider = client.provider().await?;
        let client = Client { id: client.client_id.clone(), secret: client.client_secret.clone() };
        Ok(self.0.redeem(callback, &provider, &client).await?.tokens.access)
    }
}

impl SignInClient {
    async fn provider(&self) -> Result<Provider, LoginError> {
        Ok(Provider { resource: self.resource.clone(), ..Provider::of_issuer(&self.issuer).await? })
    }
}
