//! What a config says about reaching one server, and what of that stays within its origin.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{Certificates, Error, cookies::Jar};

/// A server as its entry describes it. It may hold secrets, so it cannot be printed.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Site {
    /// Its address. A user and password in it are sent as `Basic` credentials, unless there is
    /// another `Authorization`.
    pub url: String,
    /// Sent with every request to its origin, unless the request has a header of that name.
    pub headers: Vec<(String, String)>,
    /// Whom to trust besides the usual authorities, and who we are.
    pub certificates: Certificates,
}

/// What a client sends to one origin alone.
pub(super) struct Home {
    url: Url,
    pub(super) headers: HeaderMap,
    pub(super) cookies: Jar,
}

impl Site {
    /// A site with no headers and no certificates of its own.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// Its `url`, parsed.
    pub fn address(&self) -> Result<Url, Error> {
        Url::parse(&self.url)
            .map_err(|error| Error::Setting(format!("its `url` is not valid: {error}")))
    }
}

impl Home {
    pub(super) fn of(site: &Site) -> Result<Self, Error> {
        let mut url = site.address()?;
        let mut headers = HeaderMap::new();
        headers.extend(take_credentials(&mut url).map(|basic| (AUTHORIZATION, basic)));
        for (name, value) in &site.headers {
            let invalid = || Error::Setting(format!("its header `{name}` is not valid in HTTP"));
            let value = sensitive(value.trim()).ok_or_else(invalid)?;
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        Ok(Self { url, headers, cookies: Jar::default() })
    }

    /// Compares origins without building them, since every request asks.
    pub(super) fn has(&self, url: &Url) -> bool {
        url.scheme() == self.url.scheme()
            && url.host() == self.url.host()
            && url.port() == self.url.port()
    }
}

/// Moves the user and password out of `url`, into the value of an `Authorization` header.
pub(crate) fn take_credentials(url: &mut Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and(url.set_password(None)).ok()?;
    let pair = Vec::from_iter(percent_decode_str(&pair));
    sensitive(&format!("Basic {}", BASE64_STANDARD.encode(pair)))
}

/// A header's value that is never printed.
pub(crate) fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}
