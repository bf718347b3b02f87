//! Which login belongs to a server, and under which settings it is made and renewed.

use serde_json::json;
use toolfold_wire::http::Site;
use url::Url;

use super::{LoginError, error::printable};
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
        Ok(Self {
            server: config.name.clone(),
            address,
            id: format!("{:.40}-{}", config.name, digest(id_parts)),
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

    pub(super) fn is_service(&self) -> bool {
        self.oauth.grant == GrantType::ClientCredentials
    }

    pub(super) fn printable(&self, text: &str) -> String {
        printable(text, &self.secrets)
    }
}
