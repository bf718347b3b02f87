//! What the user's entry says, and so where requests may go.

use std::collections::BTreeMap;
use std::fmt;

use http::{HeaderMap, header::COOKIE};
use url::Url;

use crate::ServerError;
use crate::route::Place;

/// How a service is reached. `Debug` shows none of it, since any part may be a secret.
#[derive(Clone, Default)]
pub struct Access {
    /// Where the document came from, or `None` for a file.
    pub document_url: Option<Url>,
    /// Replaces every server of the document, path included. Its query is sent with each call.
    pub base_url: Option<Url>,
    pub headers: HeaderMap,
    /// A secret for each of some security schemes, by the document's name for the scheme.
    pub credentials: BTreeMap<String, String>,
}

impl Access {
    /// The address under which an operation is called whose document names `server`.
    ///
    /// The user chose a file, so it may name any server. A fetched document can change at any
    /// time, so it may name only its own origin.
    pub(crate) fn base(&self, server: Option<&str>) -> Result<Url, ServerError> {
        if let Some(base) = &self.base_url {
            return Some(base.clone()).filter(is_http).ok_or(ServerError::BadBaseUrl);
        }
        let named = server.and_then(|server| self.locate(server)).ok_or(ServerError::Unnamed)?;
        let Some(document) = &self.document_url else { return Ok(named) };
        // A service behind a proxy that ends TLS believes that its own address is plain HTTP.
        let mut base = named.clone();
        let is_usable = document.scheme() != "https" || base.set_scheme("https").is_ok();
        if is_usable && base.origin() == document.origin() {
            Ok(base)
        } else {
            Err(ServerError::OtherOrigin(named.origin().ascii_serialization()))
        }
    }

    /// The first of `servers` that may be called, unless `baseUrl` replaces them.
    pub(crate) fn choose(&self, servers: &[String]) -> Result<Option<String>, ServerError> {
        if self.base_url.is_some() {
            return self.base(None).map(|_| None);
        }
        let mut refusal = ServerError::Unnamed;
        for server in servers {
            match self.base(Some(server)) {
                Ok(_) => return Ok(Some(server.clone())),
                Err(error) if refusal == ServerError::Unnamed => refusal = error,
                Err(_) => {}
            }
        }
        Err(refusal)
    }

    /// Whether the entry gives this header, cookie or query key a value.
    pub(crate) fn sets(&self, place: Place, key: &str) -> bool {
        match place {
            Place::Path => false,
            Place::Header => self.headers.keys().any(|own| same_key(own.as_str(), key)),
            Place::Query => {
                self.base_url.iter().flat_map(Url::query_pairs).any(|(own, _)| same_key(&own, key))
            }
            Place::Cookie => {
                let lines = self.headers.get_all(COOKIE).into_iter();
                let cookies = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
                cookies
                    .filter_map(|cookie| cookie.split(|byte| *byte == b'=').next())
                    .any(|own| same_key(&String::from_utf8_lossy(own), key))
            }
        }
    }

    fn locate(&self, server: &str) -> Option<Url> {
        let url = match &self.document_url {
            Some(document) => document.join(server),
            None if server.starts_with("//") => Url::parse(&format!("https:{server}")),
            None => Url::parse(server),
        };
        url.ok().filter(is_http)
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Access").finish_non_exhaustive()
    }
}

/// Whether some server would read `key` as `own` or as a part of it. ASP.NET ignores case, PHP
/// reads dots and spaces as underscores, and many read `key[…]` into `key`.
pub(crate) fn same_key(own: &str, key: &str) -> bool {
    let folded = |byte: u8| match byte {
        b'.' | b' ' | b'-' => b'_',
        _ => byte.to_ascii_lowercase(),
    };
    let (own, key) = (own.trim().as_bytes(), key.trim().as_bytes());
    key.split_at_checked(own.len()).is_some_and(|(start, rest)| {
        matches!(rest, [] | [b'[', ..])
            && start.iter().copied().map(folded).eq(own.iter().copied().map(folded))
    })
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
