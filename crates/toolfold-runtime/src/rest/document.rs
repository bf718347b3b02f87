//! Fetches or reads a service's OpenAPI document, within its limits.

use std::{fs, io, path::Path, time::Duration};

use toolfold_openapi::{self as openapi, Access, MAX_DOCUMENT_BYTES, Service};
use toolfold_wire::{
    http::{
        self, Certificates, Client, HeaderMap, HeaderName, HeaderValue, Redirects, Request,
        Response, StatusCode,
        header::{ACCEPT, WWW_AUTHENTICATE},
    },
    upstream::{Credentials, Failure},
};
use url::Url;

use crate::{
    blocking::off_thread,
    config::{Document, EntryError, Rest},
};

/// As for all the pages of an MCP server's listing.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// A framework may write its document only when it is first asked for.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
/// Some frameworks choose the format by this, and give a web page to whoever takes anything.
const FORMATS: HeaderValue = HeaderValue::from_static(
    "application/vnd.oai.openapi+json, application/json, application/yaml;q=0.9, */*;q=0.1",
);

/// What a document says.
pub(crate) struct Described {
    pub(crate) service: Service,
    /// Whether it took the login to get the document.
    pub(super) is_under_login: bool,
}

/// No tool gets a parameter for `identity_header`.
pub(crate) async fn read(
    rest: &Rest,
    certificates: &Certificates,
    identity_header: Option<&str>,
    login: Option<&dyn Credentials>,
) -> Result<Described, Failure> {
    let mut access = access(rest, identity_header.zip(Some(""))).map_err(unusable)?;
    let (bytes, is_under_login) = match &rest.document {
        Document::File(path) => {
            let owned = path.clone();
            let read = off_thread(move || read_file(&owned)).await;
            let unreadable = |cause| unusable(format!("cannot read {}: {cause}", path.display()));
            (read.map_err(unreadable)?, false)
        }
        Document::Url(url) => {
            let (mut response, is_under_login) = fetch(rest, certificates, url, login).await?;
            // Relative addresses start where the document is, but no redirect widens its origin.
            if response.url().origin() == url.origin() {
                access.document_url = Some(response.url().clone());
            }
            (response.bytes(MAX_DOCUMENT_BYTES).await.map_err(unfetched)?.into(), is_under_login)
        }
    };
    let service = off_thread(move || openapi::read(bytes, &access)).await;
    Ok(Described { service: service.map_err(unusable)?, is_under_login })
}

/// What the entry says about calls. `identity` is one more header, which names the caller.
pub(super) fn access(rest: &Rest, identity: Option<(&str, &str)>) -> Result<Access, EntryError> {
    Ok(Access {
        document_url: rest.document.url().cloned(),
        base_url: rest.base_url.clone(),
        headers: headers(rest, identity)?,
        credentials: rest.credentials.clone(),
    })
}

fn headers(rest: &Rest, identity: Option<(&str, &str)>) -> Result<HeaderMap, EntryError> {
    let given = rest.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let mut map = HeaderMap::new();
    for (name, value) in given.chain(identity) {
        let invalid = || EntryError::InvalidHeader(name.to_owned());
        let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
        value.set_sensitive(true);
        map.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    Ok(map)
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if metadata.len() > MAX_DOCUMENT_BYTES as u64 {
        return Err(io::Error::other(too_large()));
    }
    fs::read(path)
}

/// The entry's headers and its login go only to the service's own origin. The login is tried
/// last, since a gateway shows what it took to list only to those who may use it.
async fn fetch(
    rest: &Rest,
    certificates: &Certificates,
    url: &Url,
    login: Option<&dyn Credentials>,
) -> Result<(Response, bool), Failure> {
    let is_own = rest.address().is_some_and(|address| address.origin() == url.origin());
    let own = if is_own { headers(rest, None).map_err(unusable)? } else { HeaderMap::new() };
    let request = Request::get(url.clone())
        .with_headers(own)
        .with_header(ACCEPT, FORMATS)
        .following(Redirects::Anywhere)
        .with_silence_limit(SILENCE_LIMIT)
        .with_time_limit(TIME_LIMIT);
    let client = Client::under(certificates);
    let mut response = client.send(request.clone()).await.map_err(unfetched)?;
    let mut token = None;
    if let Some(login) = login.filter(|_| is_own && !response.status().is_success()) {
        token = login.token().await;
        if let Some(token) = &token {
            response = client.send(request.clone().with_bearer(token)).await.map_err(unfetched)?;
        }
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(renewed) = login.renew(token.as_deref(), &challenge(&response)).await
        {
            response = client.send(request.with_bearer(&renewed)).await.map_err(unfetched)?;
            token = Some(renewed);
        }
    }
    match response.status() {
        status if status.is_success() => Ok((response, token.is_some())),
        StatusCode::UNAUTHORIZED if is_own => Err(Failure::Unauthorized {
            status: StatusCode::UNAUTHORIZED.as_u16(),
            challenge: challenge(&response),
            excerpt: "for its document".to_owned(),
        }),
        status => {
            let is_refusal = matches!(status.as_u16(), 401 | 403) && !is_own;
            let note = if is_refusal { "; its `headers` go only to its `baseUrl`" } else { "" };
            Err(unusable(format!("its document could not be fetched: HTTP {status}{note}")))
        }
    }
}

fn challenge(response: &Response) -> String {
    let header = response.headers().get(WWW_AUTHENTICATE);
    header.and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned()
}

fn unfetched(error: http::Error) -> Failure {
    let is_too_large = matches!(error, http::Error::TooLarge(_));
    let reason = if is_too_large { too_large() } else { error.to_string() };
    unusable(format!("its document could not be fetched: {reason}"))
}

fn too_large() -> String {
    format!("it is larger than {} MiB, which is the limit", MAX_DOCUMENT_BYTES >> 20)
}

pub(super) fn unusable(reason: impl ToString) -> Failure {
    Failure::NotDelivered(reason.to_string())
}
