//! Finds the provider of a REST service, few of which publish what an MCP server does.

use url::Url;

use super::{
    Account, LoginError,
    discovery::{self, Metadata},
    web::Web,
};

/// The provider that `oauth.issuer` names, or else the one at the service's own origin. If that
/// publishes no metadata, the service's document may have its endpoints.
pub(super) async fn provider(web: &Web, account: &Account) -> Result<Metadata, LoginError> {
    let origin = account.address.origin().ascii_serialization();
    let issuer = account.oauth.issuer.as_ref().unwrap_or(&origin);
    let invalid = |_| LoginError::Off("its `oauth.issuer` is not a URL".to_owned());
    let address = Url::parse(issuer).map_err(invalid)?;
    if let Some(document) = discovery::look_under(web, &address).await? {
        return discovery::checked(document, &[issuer], account);
    }
    #[cfg(feature = "openapi")]
    if let Some(metadata) = super::schemes::provider(web, account, &address).await? {
        return Ok(metadata);
    }
    Err(LoginError::NoProvider)
}
