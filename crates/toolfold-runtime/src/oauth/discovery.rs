//! Finds what a server publishes about itself (RFC 9728), and its provider's metadata (RFC 8414).

use serde_json::json;
use url::Url;

use super::{
    Account, LoginError,
    challenge::Challenge,
    web::{Document, Web},
};
use crate::config::Resource;

const RESOURCE_PATH: &str = "/.well-known/oauth-protected-resource";
const OAUTH_PATH: &str = "/.well-known/oauth-authorization-server";
const OPENID_PATH: &str = "/.well-known/openid-configuration";
/// Real servers name one or two, and each costs several requests.
const MAX_PROVIDERS: usize = 8;

/// An authorization server's metadata, with its issuer checked.
pub(super) struct Metadata {
    pub(super) document: Document,
    /// What stored logins know the provider by. Anyone can publish the issuer that `oauth.issuer`
    /// names, so such a provider is known by the address at which it was found.
    pub(super) identity: String,
    /// False if the endpoints are only the defaults of revision 2025-03-26.
    pub(super) is_published: bool,
}

/// The server's own metadata, from where its challenge has pointed or else from the usual places.
pub(super) async fn of_server(
    web: &Web,
    account: &Account,
    pointer: Option<&str>,
) -> Result<Option<Document>, LoginError> {
    if let Some(document) = pointed_to(web, account, pointer).await? {
        return Ok(Some(document));
    }
    let own_path = account.address.path().trim_end_matches('/');
    let paths = [format!("{RESOURCE_PATH}{own_path}"), format!("{own_path}{RESOURCE_PATH}")];
    for url in places(&account.address, paths.into_iter().chain([RESOURCE_PATH.to_owned()])) {
        let Some(document) = web.document(&url).await?.filter(names_provider) else { continue };
        // An origin's metadata may be that of another server on it. Where the entry decides the
        // resource, the server may go by a name that is no address of its.
        let resource = document.text("resource").unwrap_or_default();
        let is_other_name = account.oauth.resource != Resource::Published
            && !Url::parse(resource).is_ok_and(|it| it.origin() == account.address.origin());
        if is_other_name || covers(resource, &account.address) {
            return Ok(Some(document));
        }
    }
    let header = web.challenge(&account.address).await.unwrap_or_default();
    pointed_to(web, account, Challenge::parse(&header).resource_metadata.as_deref()).await
}

/// The metadata of the first provider that `server` names and that has any.
pub(super) async fn of_provider(
    web: &Web,
    account: &Account,
    server: &Document,
) -> Result<Metadata, LoginError> {
    for named in providers(server).take(MAX_PROVIDERS) {
        // Some servers name the metadata itself.
        let issuer = named.replace(OAUTH_PATH, "").replace(OPENID_PATH, "");
        let Ok(address) = account.address.join(&issuer) else { continue };
        let issuer = if Url::parse(&issuer).is_ok() { issuer } else { address.to_string() };
        if let Some(document) = look_under(web, &address).await? {
            return checked(document, &[&issuer], account);
        }
    }
    let named = Vec::from_iter(providers(server)).join(", ");
    Err(LoginError::Protocol(account.printable(&format!("no metadata was found for {named}"))))
}

/// In revision 2025-03-26 a server is its own provider, and need not publish anything.
pub(super) async fn of_own_provider(web: &Web, account: &Account) -> Result<Metadata, LoginError> {
    let origin = account.address.origin().ascii_serialization();
    if let Some(document) = look_under(web, &account.address).await? {
        return checked(
            document,
            &[&origin, account.address.as_str().trim_end_matches('/')],
            account,
        );
    }
    let document = Document(json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"),
        "code_challenge_methods_supported": ["S256"],
    }));
    Ok(Metadata { document, identity: format!("{origin}/token"), is_published: false })
}

/// The metadata of the provider that has exactly this issuer.
pub(super) async fn of_issuer(web: &Web, issuer: &str) -> Result<Metadata, LoginError> {
    let address = Url::parse(issuer).or(Err(LoginError::Insecure))?;
    let found = look_under(web, &address).await?.filter(|it| it.text("issuer") == Some(issuer));
    let missing = || LoginError::Protocol(format!("no metadata was found for {issuer}"));
    let document = found.ok_or_else(missing)?;
    Ok(Metadata { document, identity: issuer.to_owned(), is_published: true })
}

/// Whether `resource` is the server's address, or a folder that it is in.
pub(super) fn covers(resource: &str, server: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    Url::parse(resource).is_ok_and(|resource| {
        resource.origin() == server.origin()
            && resource.fragment().is_none()
            && folder(server).starts_with(&folder(&resource))
    })
}

async fn pointed_to(
    web: &Web,
    account: &Account,
    pointer: Option<&str>,
) -> Result<Option<Document>, LoginError> {
    let Some(Ok(url)) = pointer.map(|it| account.address.join(it)) else { return Ok(None) };
    Ok(web.document(&url).await?.filter(names_provider))
}

/// In the specification's order, and then where providers also put it.
pub(super) async fn look_under(web: &Web, issuer: &Url) -> Result<Option<Document>, LoginError> {
    let path = issuer.path().trim_end_matches('/');
    let paths = [
        format!("{OAUTH_PATH}{path}"),
        format!("{OPENID_PATH}{path}"),
        format!("{path}{OPENID_PATH}"),
        OAUTH_PATH.to_owned(),
        format!("{path}{OAUTH_PATH}"),
    ];
    for url in places(issuer, paths) {
        let found = web.document(&url).await?;
        if let Some(document) = found.filter(|it| it.text("token_endpoint").is_some()) {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

/// RFC 8414, section 3.3: a provider that could claim another's issuer could be sent its codes.
pub(super) fn checked(
    document: Document,
    addresses: &[&str],
    account: &Account,
) -> Result<Metadata, LoginError> {
    let Some(published) = document.text("issuer") else {
        return Err(LoginError::Protocol("its authorization server publishes no issuer".into()));
    };
    let identity = if addresses.iter().any(|address| is_same_issuer(address, published)) {
        published.to_owned()
    } else if account.oauth.issuer.as_ref().is_some_and(|it| is_same_issuer(it, published)) {
        addresses[0].to_owned()
    } else {
        let [address, published] = [addresses[0], published].map(|it| account.printable(it));
        return Err(LoginError::IssuerMismatch { address, published });
    };
    Ok(Metadata { document, identity, is_published: true })
}

/// A bare origin is written with and without its slash, by Google among others.
pub(super) fn is_same_issuer(one: &str, other: &str) -> bool {
    let is_origin = || Url::parse(one).is_ok_and(|url| url.path() == "/");
    one == other || one.trim_end_matches('/') == other.trim_end_matches('/') && is_origin()
}

/// Each of `paths` once, on the origin of `url`.
fn places(url: &Url, paths: impl IntoIterator<Item = String>) -> Vec<Url> {
    let mut places = Vec::new();
    for path in paths {
        let mut place = url.clone();
        place.set_path(&path);
        place.set_query(None);
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}

/// A draft of RFC 9728 had the singular.
fn providers(server: &Document) -> impl Iterator<Item = &str> {
    server.words("authorization_server").chain(server.words("authorization_servers"))
}

fn names_provider(server: &Document) -> bool {
    providers(server).next().is_some()
}
