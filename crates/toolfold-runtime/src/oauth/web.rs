//! The HTTP requests of one server's login, all of which go where that server has pointed.

use std::time::Duration;

use serde_json::Value;
use toolfold_wire::http::{
    self, Client, HeaderValue, Redirects, Request, Response, StatusCode,
    header::{ACCEPT, WWW_AUTHENTICATE},
};
use url::{Url, form_urlencoded};

use super::{Account, LoginError, reach::Reach};
use crate::config::Oidc;

/// A person or a call is waiting.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Real documents and tokens are a few kilobytes.
const MAX_REPLY_BYTES: usize = 1 << 20;
pub(super) const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub(super) struct Web {
    /// It shows the server's headers and cookies to the server's origin alone.
    client: Client,
    is_encrypted: bool,
}

/// A provider's answer.
pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) body: Document,
}

/// A JSON object, read member by member, so that an odd member that we do not need does no harm.
#[derive(Default)]
pub(super) struct Document(pub(super) Value);

impl Web {
    pub(super) async fn of(account: &Account) -> Result<Self, LoginError> {
        let reach = Reach::of(account.named_provider().as_ref().unwrap_or(&account.address)).await;
        let client =
            Client::for_site(&account.site).map_err(|it| LoginError::Off(it.to_string()))?;
        Ok(Self {
            client: client.only_to(move |address| reach.allows(address)),
            is_encrypted: account.address.scheme() == "https",
        })
    }

    /// For the provider that a gateway's own config names, of which no server has a say.
    pub(super) fn of_issuer() -> Self {
        Self { client: Client::default(), is_encrypted: true }
    }

    /// The metadata at `url`, if there is any. An outage is an error, and no sign that there is none.
    pub(super) async fn document(&self, url: &Url) -> Result<Option<Document>, LoginError> {
        if self.is_encrypted && !Oidc::is_trustworthy(url) {
            return Err(LoginError::Insecure);
        }
        let Reply { status, body } = self.send(url, Request::get(url.clone())).await?;
        Ok(status.is_success().then_some(body))
    }

    /// The `WWW-Authenticate` with which a GET is answered. The body may be a stream, and is not read.
    pub(super) async fn challenge(&self, url: &Url) -> Option<String> {
        let response = self.begin(Request::get(url.clone()), TIME_LIMIT).await.ok()?;
        let values = response.headers().get_all(WWW_AUTHENTICATE).iter();
        Some(Vec::from_iter(values.filter_map(|it| it.to_str().ok())).join(", "))
    }

    /// Sends a request for `url`. A status that speaks of an outage is an error.
    pub(super) async fn send(&self, url: &Url, request: Request) -> Result<Reply, LoginError> {
        self.send_within(url, request, TIME_LIMIT).await
    }

    pub(super) async fn send_within(
        &self,
        url: &Url,
        request: Request,
        limit: Duration,
    ) -> Result<Reply, LoginError> {
        let origin = url.origin().ascii_serialization();
        let failed = |error: http::Error| {
            let kind =
                if error.is_unsent() { LoginError::Protocol } else { LoginError::Unanswered };
            kind(format!("the request to {origin} failed: {error}"))
        };
        let mut response = self.begin(request, limit).await.map_err(failed)?;
        let status = response.status();
        if status.is_server_error() || matches!(status.as_u16(), 408 | 425 | 429) {
            // With these two a proxy says that it has lost the provider's answer.
            let is_lost = matches!(status.as_u16(), 502 | 504);
            let kind = if is_lost { LoginError::Unanswered } else { LoginError::Protocol };
            return Err(kind(format!("{origin} answered HTTP {status}")));
        }
        let body = response.bytes(MAX_REPLY_BYTES).await.map_err(failed)?;
        Ok(Reply { status, body: Document::parse(&body) })
    }

    async fn begin(&self, request: Request, limit: Duration) -> Result<Response, http::Error> {
        let request = request.with_header(ACCEPT, JSON).following(Redirects::WithinOrigin);
        self.client.send(request.with_time_limit(limit)).await
    }
}

impl Document {
    /// A member that is a string with something in it.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    /// The words of a list of strings, or of one string.
    pub(super) fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        let member = &self.0[name];
        let items = member.as_array().map_or(std::slice::from_ref(member), Vec::as_slice);
        items.iter().filter_map(Value::as_str).flat_map(str::split_whitespace)
    }

    pub(super) fn lists(&self, name: &str, word: &str) -> bool {
        self.words(name).any(|it| it == word)
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.0[name] == true
    }

    /// Providers that predate RFC 6749 answer with a form.
    fn parse(body: &[u8]) -> Self {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let form = |_| form_urlencoded::parse(body.trim_ascii()).into_owned().collect();
        Self(serde_json::from_slice(body).unwrap_or_else(form))
    }
}
