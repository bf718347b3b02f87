//! Finds the provider of a REST service, few of which publish what an MCP server does.

use url::Url;

use super::{
    Account, LoginError,
    discovery::{self, Metadata},
    web::Web,
};

/// The provider that `oauth.issuer` names, or else the one at the service's own origin.
pub(super) async fn provider(web: &Web, account: &Account) -> Result<Metadata, LoginError> {
    let origin = account.address.origin().ascii_serialization();
    let issuer = account.oauth.issuer.as_ref().unwrap_or(&origin);
    let invalid = |_| LoginError::Off("its `oauth.issuer` is not a URL".to_owned());
    match discovery::look_under(web, &Url::parse(issuer).map_err(invalid)?).await? {
        Some(document) => discovery::checked(document, &[issuer], account),
        None => Err(LoginError::NoProvider),
    }
}
