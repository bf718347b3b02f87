//! A server's authorization server: who it is, where its endpoints are, and how it wants to be asked.

use url::Url;

use super::{
    Account, LoginError,
    discovery::{self, Metadata},
    error::printable,
    rest,
    vault::Grant,
    web::{Document, Reply, Web},
};
use crate::{
    Secrets,
    config::{Oidc, Resource},
};

/// Entra ID's clouds, and the domain of its external tenants.
const ENTRA_DOMAINS: &[&str] = &[
    "login.microsoftonline.com",
    "login.microsoftonline.us",
    "login.partner.microsoftonline.cn",
    "login.chinacloudapi.cn",
    "ciamlogin.com",
];
const GOOGLE_DOMAINS: &[&str] = &["accounts.google.com"];

pub(super) struct Provider {
    pub(super) web: Web,
    pub(super) metadata: Metadata,
    /// What every request gives as `resource`.
    pub(super) resource: Option<String>,
    /// The scopes that the server lists as its own.
    pub(super) server_scopes: Vec<String>,
    /// What its errors must not repeat.
    pub(super) secrets: Secrets,
}

impl Provider {
    /// Follows the server's metadata, from the document that its challenge named if it named one.
    pub(super) async fn discover(
        account: &Account,
        resource_metadata: Option<&str>,
    ) -> Result<Self, LoginError> {
        let web = Web::of(account).await?;
        let server = match account.named_provider() {
            Some(_) => None,
            None => discovery::of_server(&web, account, resource_metadata).await?,
        };
        let metadata = match &server {
            Some(server) => discovery::of_provider(&web, account, server).await?,
            None if account.rest.is_some() => rest::provider(&web, account).await?,
            None => discovery::of_own_provider(&web, account).await?,
        };
        let server = server.unwrap_or_default();
        let server_scopes = server.words("scopes_supported").map(str::to_owned).collect();
        let secrets = account.secrets.clone();
        let provider = Self { web, metadata, resource: None, server_scopes, secrets };
        Ok(Self { resource: provider.choose_resource(account, &server)?, ..provider })
    }

    /// A gateway's own provider.
    pub(super) async fn of_issuer(issuer: &str) -> Result<Self, LoginError> {
        let web = Web::of_issuer();
        let metadata = discovery::of_issuer(&web, issuer).await?;
        let secrets = Secrets::default();
        Ok(Self { web, metadata, resource: None, server_scopes: Vec::new(), secrets })
    }

    /// The endpoint of this name, if codes and tokens can be sent to it.
    pub(super) fn endpoint(&self, name: &str) -> Result<Url, LoginError> {
        let missing = || LoginError::Protocol(format!("its authorization server has no {name}"));
        let url = Url::parse(self.metadata.document.text(name).ok_or_else(missing)?);
        url.ok().filter(Oidc::is_trustworthy).ok_or(LoginError::Insecure)
    }

    pub(super) fn has_issued(&self, grant: &Grant) -> bool {
        discovery::is_same_issuer(&grant.issuer, &self.metadata.identity)
    }

    pub(super) fn check_issued(&self, grant: &Grant) -> Result<(), LoginError> {
        if self.has_issued(grant) {
            return Ok(());
        }
        let [before, now] = [&grant.issuer, &self.metadata.identity].map(|it| self.printable(it));
        Err(LoginError::IssuerChanged { before, now })
    }

    /// Whether an answer with this `iss` can be the provider's (RFC 9207).
    pub(super) fn has_sent(&self, issuer: Option<&str>) -> bool {
        let Metadata { document, identity, .. } = &self.metadata;
        let Some(issuer) = issuer else {
            return !document.declares("authorization_response_iss_parameter_supported");
        };
        let Some(published) = document.text("issuer") else {
            // An OpenAPI document gives a provider's endpoints, and not its name.
            let origin = |url| Url::parse(url).ok().map(|url| url.origin());
            return origin(issuer) == origin(identity);
        };
        // A provider with many tenants publishes a placeholder, and fills it in here.
        let fits = |(own, given): (&str, &str)| own == given || own.starts_with('{');
        let [own, given] = [published, issuer].map(|it| it.split('/'));
        issuer == identity
            || own.clone().count() == given.clone().count() && own.zip(given).all(fits)
    }

    pub(super) fn is_entra(&self) -> bool {
        self.is_under(ENTRA_DOMAINS)
    }

    pub(super) fn is_google(&self) -> bool {
        self.is_under(GOOGLE_DOMAINS)
    }

    /// What a reply that lacks what was asked for says of itself.
    pub(super) fn refusal(&self, Reply { status, body }: &Reply, secrets: &Secrets) -> LoginError {
        // Some wrap the error in an object.
        let inner = Document(body.0["error"].clone());
        let code = body.text("error").or(inner.text("code")).or(inner.text("type"));
        let details = ["error_description", "message", "detail"];
        let detail = details.iter().find_map(|name| body.text(name).or(inner.text(name)));
        let [code, detail] = [code, detail].map(|text| Some(printable(text?, secrets)));
        let reason =
            self.explain(code.as_ref().unwrap_or(&format!("HTTP {status}")), detail.as_deref());
        let implied = if *status == 401 { "invalid_client" } else { "" };
        LoginError::Refused { code: code.unwrap_or_else(|| implied.to_owned()), reason }
    }

    /// An error of OAuth as one line, with the key that helps if there is one.
    pub(super) fn explain(&self, code: &str, detail: Option<&str>) -> String {
        let reason = self.printable(&detail.map_or(code.to_owned(), |it| format!("{code}: {it}")));
        let is_about_resource = matches!(code, "invalid_target" | "invalid_resource")
            || code == "invalid_request" && reason.contains("resource");
        if is_about_resource && self.resource.is_some() {
            return format!("{reason} (\"resource\": false in its `oauth` leaves that out)");
        }
        reason
    }

    fn printable(&self, text: &str) -> String {
        printable(text, &self.secrets)
    }

    fn choose_resource(
        &self,
        account: &Account,
        server: &Document,
    ) -> Result<Option<String>, LoginError> {
        match &account.oauth.resource {
            Resource::Omitted => Ok(None),
            Resource::Named(resource) => Ok(Some(resource.clone())),
            // Entra ID reads the API from the scopes, and refuses a resource that is spelled
            // otherwise. That refusal is wanted only while the server has chosen the scopes.
            Resource::Published if self.is_entra() && !account.oauth.scopes.is_empty() => Ok(None),
            Resource::Published => match server.text("resource") {
                None => Ok(Some(account.address.to_string())),
                Some(own) if discovery::covers(own, &account.address) => Ok(Some(own.to_owned())),
                Some(other) => Err(LoginError::ForeignResource(self.printable(other))),
            },
        }
    }

    fn is_under(&self, domains: &[&str]) -> bool {
        let urls = ["issuer", "authorization_endpoint"].map(|it| self.metadata.document.text(it));
        urls.into_iter().filter_map(|url| Url::parse(url?).ok()).any(|url| {
            let host = format!(".{}", url.host_str().unwrap_or_default());
            domains.iter().any(|domain| host.ends_with(&format!(".{domain}")))
        })
    }
}
