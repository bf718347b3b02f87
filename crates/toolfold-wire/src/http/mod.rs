//! The one HTTP client, for calls, logins, key sets, downloads and model APIs alike.
//!
//! ```no_run
//! use toolfold_wire::http::{Client, Redirects, Request, Site};
//!
//! # async fn example() -> Result<(), toolfold_wire::http::Error> {
//! let site = Site::new("https://wiki.example.com/api");
//! let client = Client::for_site(&site)?;
//! let request = Request::get(site.address()?).following(Redirects::WithinOrigin);
//! let body = client.send(request).await?.bytes(1 << 20).await?;
//! # Ok(()) }
//! ```

mod cookies;
mod error;
mod pool;
mod proxies;
mod request;
mod response;
mod site;
mod tls;
mod trust;

use std::{net::IpAddr, sync::Arc};

pub use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
pub use url::Url;

pub(crate) use self::site::{sensitive, take_credentials};
pub use self::{
    error::Error,
    request::{Redirects, Request},
    response::Response,
    site::Site,
    tls::Certificates,
};
use self::{pool::Pool, response::Clock, site::Home};

/// More than any server needs, and the end of a loop.
const MAX_REDIRECTS: usize = 10;

/// Sends requests through the proxies, and under the authorities, that the environment names.
///
/// Making one costs next to nothing: connections are shared, and certificates are read at the
/// first handshake. The default client belongs to no site, and keeps no cookies. Clones share
/// their cookies, so **each session and each caller needs a client of its own**.
#[derive(Clone, Default)]
pub struct Client {
    home: Option<Arc<Home>>,
    /// `None` stands for the pool of the whole process.
    own_pool: Option<Arc<Pool>>,
}

impl Client {
    /// A client whose headers, cookies and URL credentials go to the site's origin and to no
    /// other. Its certificates apply to every request, so that they cover the site's login.
    pub fn for_site(site: &Site) -> Result<Self, Error> {
        Ok(Self { home: Some(Arc::new(Home::of(site)?)), ..Self::under(&site.certificates) })
    }

    /// A client that belongs to no site, and has these certificates.
    pub fn under(certificates: &Certificates) -> Self {
        let own = Some(certificates).filter(|it| **it != Certificates::default());
        Self { home: None, own_pool: own.map(|it| Arc::new(Pool::new(it.clone(), None))) }
    }

    /// Connects only to the addresses that `allows` accepts, also after a redirect. It is for URLs
    /// that a server has chosen. Behind a proxy, which looks up names itself, it judges only an
    /// address that the URL spells out.
    #[must_use]
    pub fn only_to(self, allows: impl Fn(IpAddr) -> bool + Send + Sync + 'static) -> Self {
        let pool = Pool::new(self.pool().certificates.clone(), Some(Arc::new(allows)));
        Self { own_pool: Some(Arc::new(pool)), ..self }
    }

    /// Gives the response as soon as its head has come, whatever its status. A redirect that is
    /// not followed is a response like any other.
    pub async fn send(&self, mut request: Request) -> Result<Response, Error> {
        let clock = Clock::start(&request);
        let mut credentials = take_credentials(&mut request.url);
        let mut redirects = 0;
        loop {
            let response =
                clock.bound(self.exchange(&request, credentials.as_ref(), clock)).await?;
            let target = request.redirected_by(&response).filter(|_| redirects < MAX_REDIRECTS);
            let Some(mut target) = target else { return Ok(response) };
            take_credentials(&mut target);
            if target.origin() != request.url.origin() {
                let accept = request.headers.remove(header::ACCEPT);
                request.headers = accept.map(|it| (header::ACCEPT, it)).into_iter().collect();
                credentials = None;
            }
            request.url = target;
            redirects += 1;
        }
    }

    /// What the site's cookies hold, which may be as good as a password.
    pub(crate) fn cookie_values(&self) -> Vec<String> {
        self.home.as_ref().map(|home| home.cookies.values()).unwrap_or_default()
    }

    async fn exchange(
        &self,
        request: &Request,
        credentials: Option<&HeaderValue>,
        clock: Clock,
    ) -> Result<Response, Error> {
        let home = self.home.as_ref().filter(|home| home.has(&request.url));
        let mut headers = home.map(|home| home.headers.clone()).unwrap_or_default();
        headers.extend(request.headers.clone());
        if let Some(credentials) = credentials {
            headers.entry(header::AUTHORIZATION).or_insert_with(|| credentials.clone());
        }
        if let Some(home) = home {
            home.cookies.add_to(&mut headers, &request.url);
        }
        let mut outgoing = reqwest::Request::new(request.method.clone(), request.url.clone());
        *outgoing.headers_mut() = headers;
        *outgoing.body_mut() = request.body.clone().map(Into::into);
        let (response, proxy) = self.pool().execute(outgoing).await?;
        if let Some(home) = home.filter(|_| request.takes_cookies) {
            home.cookies.take_from(response.headers(), &request.url);
        }
        Ok(Response::new(response, proxy, clock))
    }

    fn pool(&self) -> &Pool {
        self.own_pool.as_deref().unwrap_or_else(|| Pool::shared())
    }
}
