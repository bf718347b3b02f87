//! The provider in the `oauth2` and `openIdConnect` schemes of a REST service's document.

use serde_json::json;
use toolfold_openapi::Login;
use url::Url;

use super::{
    Account, LoginError,
    discovery::{self, Metadata},
    web::{Document, Web},
};
use crate::rest::read_document;

/// The first that serves the account's grant. `expected` is where the entry has its provider.
pub(super) async fn provider(
    web: &Web,
    account: &Account,
    expected: &Url,
) -> Result<Option<Metadata>, LoginError> {
    let Some(rest) = &account.rest else { return Ok(None) };
    let read = Box::pin(read_document(rest, &account.site.certificates, None, None)).await;
    let unread = |failure| account.printable(&format!("{failure}"));
    let mut logins = read.map_err(unread).map_err(LoginError::Unreachable)?.service.logins;
    let is_for_services = |it: &Login| matches!(it, Login::OAuth2 { authorization_url: None, .. });
    logins.retain(|login| account.is_service() || !is_for_services(login));
    logins.sort_by_key(|login| !is_for_services(login));

    // The user has chosen a file. A fetched document could send the client's secret anywhere.
    let is_trusted = |url: &Url| {
        url.origin() == expected.origin()
            || account.oauth.issuer.is_none()
                && rest.document.url().is_none_or(|it| it.origin() == url.origin())
    };
    let mut refusal = None;
    for login in &logins {
        match addresses(login).find(|url| !is_trusted(url)) {
            Some(url) => refusal = refusal.or(Some(url.origin().ascii_serialization())),
            None => return metadata(web, account, login).await,
        }
    }
    refusal.map_or(Ok(None), |origin| Err(LoginError::ForeignProvider(origin)))
}

fn addresses(login: &Login) -> impl Iterator<Item = &Url> {
    let (first, second) = match login {
        Login::OpenId { url } => (url, None),
        Login::OAuth2 { authorization_url, token_url } => (token_url, authorization_url.as_ref()),
    };
    std::iter::once(first).chain(second)
}

async fn metadata(
    web: &Web,
    account: &Account,
    login: &Login,
) -> Result<Option<Metadata>, LoginError> {
    match login {
        Login::OpenId { url } => {
            let issuer = url.as_str().split("/.well-known/").next().unwrap_or_default();
            let published = web.document(url).await?;
            published.map(|it| discovery::checked(it, &[issuer], account)).transpose()
        }
        Login::OAuth2 { authorization_url, token_url } => {
            let document = Document(json!({
                "authorization_endpoint": authorization_url.as_ref().map(Url::as_str),
                "token_endpoint": token_url.as_str(),
            }));
            Ok(Some(Metadata { document, identity: token_url.to_string(), is_published: true }))
        }
    }
}
