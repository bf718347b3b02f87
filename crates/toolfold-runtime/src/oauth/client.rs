//! The client that Toolfold is to a provider.

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolfold_wire::http::{Request, header::CONTENT_TYPE};

use super::{LoginError, provider::Provider, vault::Grant, web::JSON};
use crate::OAuth;

/// It cannot be printed.
#[derive(Serialize, Deserialize)]
pub(super) struct Client {
    pub(super) id: String,
    pub(super) secret: Option<String>,
}

impl Client {
    pub(super) fn configured(oauth: &OAuth) -> Option<Self> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        Some(Self { id: given(&oauth.client_id)?, secret: given(&oauth.client_secret) })
    }

    /// In the specification's order: pre-registered, a metadata document, or else `None`, which
    /// calls for dynamic registration.
    pub(super) fn choose(provider: &Provider, oauth: &OAuth) -> Result<Option<Self>, LoginError> {
        let metadata = &provider.metadata.document;
        let can_register = metadata.text("registration_endpoint").is_some();
        let configured = Self::configured(oauth);
        if configured.is_none() && !can_register {
            return Err(LoginError::NoClient("its provider takes no registrations".to_owned()));
        }
        // Large providers leave the declaration out. Whoever registered a client there has chosen them.
        let methods = "code_challenge_methods_supported";
        let is_vouched_for = configured.is_some() && metadata.words(methods).next().is_none();
        if !metadata.lists(methods, "S256") && !is_vouched_for {
            return Err(LoginError::NoPkce);
        }
        let registers_instead = is_metadata_document(oauth)
            && !metadata.declares("client_id_metadata_document_supported")
            && can_register;
        Ok(configured.filter(|_| !registers_instead))
    }

    /// RFC 7591.
    pub(super) async fn register(
        provider: &Provider,
        redirect_uri: &str,
        scopes: &[String],
    ) -> Result<Self, LoginError> {
        let mut description = json!({
            "client_name": "Toolfold",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
            // OpenID providers allow a redirect to loopback only to a native client (SEP-837).
            "application_type": if redirect_uri.starts_with("https:") { "web" } else { "native" },
        });
        if !scopes.is_empty() {
            description["scope"] = json!(scopes.join(" "));
        }
        let url = provider.endpoint("registration_endpoint")?;
        let request = Request::post(url.clone(), description.to_string());
        let reply = provider.web.send(&url, request.with_header(CONTENT_TYPE, JSON)).await?;
        let Some(id) = reply.body.text("client_id").filter(|_| reply.status.is_success()) else {
            let refusal = provider.refusal(&reply, &provider.secrets);
            return Err(LoginError::NoClient(format!("Toolfold could not register, as {refusal}")));
        };
        Ok(Self { id: id.to_owned(), secret: reply.body.text("client_secret").map(str::to_owned) })
    }
}

/// Whether the config names the client of `grant`, and that client is one provider's alone.
pub(super) fn is_preregistered(oauth: &OAuth, grant: &Grant) -> bool {
    oauth.client_id.as_ref() == Some(&grant.client_id) && !is_metadata_document(oauth)
}

/// A document's URL is a client id at any provider.
fn is_metadata_document(oauth: &OAuth) -> bool {
    oauth.client_secret.is_none()
        && oauth.client_id.as_ref().is_some_and(|id| id.starts_with("https://"))
}
