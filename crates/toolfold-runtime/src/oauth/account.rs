//! Which login belongs to a server, and under which settings it is made and renewed.

use std::sync::Arc;

use serde_json::json;
use toolfold_wire::http::Site;
use url::Url;

use super::{LoginError, LoginHolder, Proof, error::printable};
use crate::{
    Endpoint, OAuth, Secrets, ServerConfig,
    config::{GrantType, Resource, Rest},
    store::digest,
};

/// A remote server that a login can be for.
#[derive(Clone)]
pub(super) struct Account {
    pub(super) server: String,
    /// The server's address, without the parts that may be secrets.
    pub(super) address: Url,
    /// Names the stored login. It covers the address, so a token never follows an edit to another server.
    pub(super) id: String,
    /// The same for all of a gateway's callers.
    pub(super) server_id: String,
    /// The caller whose login this is. `None` for the operator's.
    pub(super) holder: Option<Arc<LoginHolder>>,
    pub(super) has_identity_header: bool,
    pub(super) oauth: OAuth,
    pub(super) secrets: Secrets,
    pub(super) site: Site,
    pub(super) is_sse: bool,
    pub(super) rest: Option<Rest>,
    pub(super) protocol: Option<String>,
}

impl Account {
    pub(super) fn of(config: &ServerConfig) -> Result<Self, LoginError> {
        let endpoint = config.endpoint.as_ref().map_err(|it| LoginError::Off(it.to_string()))?;
        let site = config.site().ok_or(match endpoint {
            Endpoint::Rest(_) => LoginError::NoBaseUrl,
            _ => LoginError::NotRemote,
        })?;
        let mut address = site.address().map_err(|error| LoginError::Off(error.to_string()))?;
        let mut id_parts = vec![config.name.clone(), address.to_string()];
        if config.oauth.grant == GrantType::ClientCredentials {
            // Nobody logs in again after an edit, so other terms must lead to another token.
            let OAuth { client_id, scopes, resource, .. } = &config.oauth;
            let resource = match resource {
                Resource::Published => json!(true),
                Resource::Named(name) => json!(name),
                Resource::Omitted => json!(false),
            };
            id_parts.push(json!([client_id, scopes, resource]).to_string());
        }
        address.set_query(None);
        address.set_fragment(None);
        address.set_username("").ok();
        address.set_password(None).ok();
        let id = format!("{:.40}-{}", config.name, digest(id_parts));
        Ok(Self {
            server: config.name.clone(),
            address,
            server_id: id.clone(),
            id,
            holder: None,
            has_identity_header: config.identity_header.is_some(),
            oauth: config.oauth.clone(),
            secrets: config.secrets.clone(),
            site,
            is_sse: matches!(endpoint, Endpoint::Remote { sse: true, .. }),
            rest: config.rest().cloned(),
            protocol: config.protocol.clone(),
        })
    }

    /// For a REST service, `oauth.issuer` also says where the provider is.
    pub(super) fn named_provider(&self) -> Option<Url> {
        Url::parse(self.rest.as_ref().and(self.oauth.issuer.as_ref())?).ok()
    }

    /// The account of the gateway's caller of this name.
    pub(super) fn held_by(self, name: &str, holder: &Arc<LoginHolder>) -> Self {
        let proof = match &holder.proof {
            Proof::Token(fingerprint) => fingerprint,
            Proof::Provider(issuer) => issuer.as_bytes(),
        };
        let own = digest([self.server_id.as_bytes(), proof]);
        let id = format!("{}/{:.40}-{own}", folder_of(name), self.server);
        Self { id, holder: Some(holder.clone()), ..self }
    }

    /// Whether the server is told the caller's name, and the entry has no sign of a login.
    pub(super) fn is_known_by_header(&self) -> bool {
        self.holder.is_some() && self.has_identity_header && self.oauth.client_id.is_none()
    }

    pub(super) fn is_exchanged(&self) -> bool {
        self.oauth.grant == GrantType::TokenExchange
    }

    pub(super) fn is_service(&self) -> bool {
        self.oauth.grant == GrantType::ClientCredentials
    }

    pub(super) fn printable(&self, text: &str) -> String {
        printable(text, &self.secrets)
    }
}

/// Begins the id of each account of a gateway's caller.
pub(super) fn folder_of(caller: &str) -> String {
    format!("callers/{}", digest([caller]))
}
