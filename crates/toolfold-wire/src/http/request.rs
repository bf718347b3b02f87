//! A request, with how long it may take and where it may be redirected.

use std::time::Duration;

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, HeaderValue, Method,
    header::{AUTHORIZATION, LOCATION, WWW_AUTHENTICATE},
};
use url::Url;

use super::{Response, sensitive, take_credentials};

/// One request. Unless told otherwise it follows no redirect, and waits without end once connected.
#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Bytes>,
    redirects: Redirects,
    pub(super) time_limit: Option<Duration>,
    pub(super) silence_limit: Option<Duration>,
    pub(super) takes_cookies: bool,
}

/// Which redirects a request follows.
///
/// None changes the method, so only 307 and 308 move anything but a GET or a HEAD. One that carries
/// a `WWW-Authenticate` is a refusal, and is never followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redirects {
    /// The redirect itself is the response.
    Never,
    /// Those that keep the scheme, host and port.
    WithinOrigin,
    /// A GET or a HEAD may also leave the origin, with no header of its own but `Accept`. It never
    /// goes from HTTPS to HTTP.
    Anywhere,
}

impl Request {
    /// A request without headers or a body. A user and password in `url` are sent as `Basic`
    /// credentials, unless there is another `Authorization`.
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: None,
            redirects: Redirects::Never,
            time_limit: None,
            silence_limit: None,
            takes_cookies: true,
        }
    }

    /// A GET.
    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    /// A POST of `body`.
    pub fn post(url: Url, body: impl Into<Bytes>) -> Self {
        Self::new(Method::POST, url).with_body(body)
    }

    /// Sets one header.
    #[must_use]
    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.insert(name, value);
        self
    }

    /// Sets these headers, and keeps those of other names.
    #[must_use]
    pub fn with_headers(mut self, headers: HeaderMap) -> Self {
        self.headers.extend(headers);
        self
    }

    /// Sets `Authorization` to a bearer token, unless no header could hold that.
    #[must_use]
    pub fn with_bearer(mut self, token: &str) -> Self {
        self.headers.extend(sensitive(&format!("Bearer {token}")).map(|it| (AUTHORIZATION, it)));
        self
    }

    /// Sets the body.
    #[must_use]
    pub fn with_body(self, body: impl Into<Bytes>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Sets which redirects are followed.
    #[must_use]
    pub fn following(self, redirects: Redirects) -> Self {
        Self { redirects, ..self }
    }

    /// Bounds all of it: connecting, redirects and reading the body.
    #[must_use]
    pub fn with_time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Bounds the wait for the head, and for each piece of the body.
    #[must_use]
    pub fn with_silence_limit(self, limit: Duration) -> Self {
        Self { silence_limit: Some(limit), ..self }
    }

    /// Whether the client keeps the cookies that the response sets, as it does by default.
    #[must_use]
    pub fn taking_cookies(self, takes_cookies: bool) -> Self {
        Self { takes_cookies, ..self }
    }

    /// Its user and password as they are sent, a spelling that the config's masks do not know.
    pub(crate) fn basic_credentials(&self) -> Option<String> {
        let given = self.headers.get(AUTHORIZATION).cloned();
        let header = given.or_else(|| take_credentials(&mut self.url.clone()))?;
        Some(header.to_str().ok()?.strip_prefix("Basic ")?.to_owned())
    }

    /// Where `response` sends this request, if it may go there.
    pub(super) fn redirected_by(&self, response: &Response) -> Option<Url> {
        let only_reads = matches!(self.method, Method::GET | Method::HEAD);
        let keeps_method = match response.status().as_u16() {
            307 | 308 => true,
            301..=303 => only_reads,
            _ => false,
        };
        if !keeps_method || response.headers().contains_key(WWW_AUTHENTICATE) {
            return None;
        }
        let location = str::from_utf8(response.headers().get(LOCATION)?.as_bytes()).ok()?;
        let mut target = self.url.join(location).ok()?;
        // Behind a proxy that ends TLS, a framework believes that its own address is plain HTTP.
        let is_same_place = target.host() == self.url.host() && target.port() == self.url.port();
        if is_same_place && target.scheme() == "http" {
            target.set_scheme(self.url.scheme()).ok()?;
        }
        let is_home = target.origin() == self.url.origin();
        let is_as_safe = [self.url.scheme(), "https"].contains(&target.scheme());
        let is_allowed = match self.redirects {
            Redirects::Never => false,
            Redirects::WithinOrigin => is_home,
            Redirects::Anywhere => is_home || only_reads && is_as_safe,
        };
        is_allowed.then_some(target)
    }
}
