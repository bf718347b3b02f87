//! The authorization-code grant itself: the address for a person, and tokens for their answer.

use std::collections::HashMap;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use super::{LoginError, client::Client, provider::Provider, scopes, token_endpoint::Issued};

/// What ties a provider's answer to one request.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attempt {
    redirect_uri: String,
    pub(super) state: String,
    /// Of PKCE (RFC 7636).
    verifier: String,
}

impl Attempt {
    pub(super) fn new(redirect_uri: &str) -> Result<Self, LoginError> {
        let (state, verifier) = (unguessable()?, unguessable()?);
        Ok(Self { redirect_uri: redirect_uri.to_owned(), state, verifier })
    }

    /// The page on which the person approves.
    pub(super) fn address(
        &self,
        provider: &Provider,
        client_id: &str,
        scopes: &[String],
    ) -> Result<Url, LoginError> {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&self.verifier));
        let own = [
            ("response_type", "code"),
            ("client_id", client_id),
            ("redirect_uri", &self.redirect_uri),
            ("state", &self.state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let mut page = provider.endpoint("authorization_endpoint")?;
        page.query_pairs_mut()
            .extend_pairs(own)
            .extend_pairs(scopes::parameter(scopes).map(|it| ("scope", it)))
            .extend_pairs(provider.resource.iter().map(|it| ("resource", it)));
        Ok(page)
    }

    pub(super) fn is_answered_by(&self, callback: &str) -> bool {
        let answer = fields(callback);
        answer.get("state") == Some(&self.state)
            && (answer.contains_key("code") || answer.contains_key("error"))
    }

    pub(super) async fn redeem(
        &self,
        callback: &str,
        provider: &Provider,
        client: &Client,
    ) -> Result<Issued, LoginError> {
        if !self.is_answered_by(callback) {
            return Err(LoginError::ForeignCallback);
        }
        let answer = fields(callback);
        let field = |name: &str| answer.get(name).map(String::as_str);
        // Not even an error may be shown if it could be another issuer's.
        if !provider.has_sent(field("iss")) {
            let reason = "the answer is not from its authorization server";
            return Err(LoginError::Protocol(reason.to_owned()));
        }
        if field("code").is_none() {
            let error = field("error").unwrap_or_default();
            return Err(LoginError::Declined(provider.explain(error, field("error_description"))));
        }
        let parameters = [
            ("grant_type", Some("authorization_code")),
            ("code", field("code")),
            ("code_verifier", Some(&*self.verifier)),
            ("redirect_uri", Some(&*self.redirect_uri)),
            ("resource", provider.resource.as_deref()),
        ];
        provider.request_tokens(client, &parameters).await
    }
}

/// 256 bits, as RFC 7636 recommends.
fn unguessable() -> Result<String, LoginError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| LoginError::Protocol(format!("the system has no randomness: {error}")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// The query of an address, which may lack its origin.
fn fields(callback: &str) -> HashMap<String, String> {
    let before_fragment = callback.trim().split('#').next().unwrap_or_default();
    let query = before_fragment.split_once('?').map_or("", |(_, query)| query);
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}
