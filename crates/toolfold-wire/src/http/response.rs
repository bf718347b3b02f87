//! A response whose body is decoded as it is read, within the request's limits.

use std::time::Duration;

use bytes::Bytes;
use http::{
    Extensions, HeaderMap, StatusCode,
    header::{CONTENT_ENCODING, RETRY_AFTER},
};
use tokio::time::{Instant, timeout};
use url::Url;

use super::{Error, Request, proxies::Proxy};
use crate::capacity;

/// A body that is still in one of these is no text.
const ENCODINGS: [&str; 5] = ["br", "deflate", "gzip", "x-gzip", "zstd"];

/// A response whose head has come.
pub struct Response {
    inner: reqwest::Response,
    proxy: Option<Box<Proxy>>,
    clock: Clock,
}

/// The limits of a request that has begun.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    whole: Option<(Instant, Duration)>,
    silence: Option<Duration>,
}

impl Response {
    pub(super) fn new(inner: reqwest::Response, proxy: Option<Proxy>, clock: Clock) -> Self {
        Self { inner, proxy: proxy.map(Box::new), clock }
    }

    /// Its status.
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    /// Its headers. A body that is being decoded has no `Content-Length`.
    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    /// Where it came from, after any redirects, without a user or password.
    pub fn url(&self) -> &Url {
        self.inner.url()
    }

    /// How long the server wants to be left alone, if it says so in seconds.
    pub fn retry_after(&self) -> Option<Duration> {
        self.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
    }

    /// The next piece of the decoded body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        // reqwest removes the header of an encoding that it decodes. Servers also put the name of a
        // charset there, which means nothing.
        let encoding = self.headers().get(CONTENT_ENCODING).and_then(|it| it.to_str().ok());
        if let Some(encoding) = encoding.filter(|it| ENCODINGS.contains(&&*it.to_lowercase())) {
            return Err(Error::Broken(format!("it sent {encoding}, which was not asked for")));
        }
        self.clock.bound(async { self.inner.chunk().await.map_err(Error::broken) }).await
    }

    /// The rest of the body, unless it is larger than `limit` once decoded.
    pub async fn bytes(&mut self, limit: usize) -> Result<Bytes, Error> {
        if self.inner.content_length().is_some_and(|announced| announced > limit as u64) {
            return Err(Error::TooLarge(limit));
        }
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > limit {
                return Err(Error::TooLarge(limit));
            }
            capacity::append(&mut body, &chunk);
        }
        Ok(body.into())
    }

    /// Names the proxy, if this may be its answer and not the server's.
    pub(crate) fn possible_author(&self) -> Option<String> {
        self.proxy.as_ref().filter(|_| self.url().scheme() == "http").map(ToString::to_string)
    }

    pub(crate) fn extensions(&self) -> &Extensions {
        self.inner.extensions()
    }

    pub(crate) fn extensions_mut(&mut self) -> &mut Extensions {
        self.inner.extensions_mut()
    }
}

impl Clock {
    pub(super) fn start(request: &Request) -> Self {
        let whole = request.time_limit.map(|limit| (Instant::now(), limit));
        Self { whole, silence: request.silence_limit }
    }

    pub(super) async fn bound<T>(
        self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let whole = self.whole.map(|(start, limit)| (limit.saturating_sub(start.elapsed()), limit));
        match whole.into_iter().chain(self.silence.map(|limit| (limit, limit))).min() {
            Some((left, limit)) => timeout(left, work).await.unwrap_or(Err(Error::TimedOut(limit))),
            None => work.await,
        }
    }
}
