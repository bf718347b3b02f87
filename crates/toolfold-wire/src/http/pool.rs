//! The one place where a reqwest client is built.

use std::{
    net::IpAddr,
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use http::StatusCode;
use reqwest::{
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use url::Url;

use super::{
    Certificates, Error,
    proxies::{self, Proxy},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Shorter than the 5 s after which Node and uvicorn close an idle connection. A request sent just
/// as they do would have an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// After this much silence TCP begins to probe, so that a stream to a peer that has vanished ends.
const KEEP_ALIVE_TIME: Duration = Duration::from_secs(15);

type AddressFilter = Arc<dyn Fn(IpAddr) -> bool + Send + Sync>;

/// Connections that were made under the same rules, and so can serve each other's requests.
#[derive(Default)]
pub(super) struct Pool {
    pub(super) certificates: Certificates,
    filter: Option<AddressFilter>,
    direct: OnceLock<reqwest::Client>,
    proxied: OnceLock<reqwest::Client>,
}

/// Filters a name's addresses as it connects, so that no second look-up can give others.
struct FilteringResolver(AddressFilter);

impl Pool {
    pub(super) fn new(certificates: Certificates, filter: Option<AddressFilter>) -> Self {
        Self { certificates, filter, ..Self::default() }
    }

    pub(super) fn shared() -> &'static Self {
        static SHARED: LazyLock<Pool> = LazyLock::new(Pool::default);
        &SHARED
    }

    /// Gives the response, and the proxy that it came through.
    pub(super) async fn execute(
        &self,
        request: reqwest::Request,
    ) -> Result<(reqwest::Response, Option<Proxy>), Error> {
        self.check_address(request.url())?;
        let proxy = proxies::route(request.url())?;
        let sent = self.client(proxy.is_some())?.execute(request).await;
        let response = sent.map_err(|error| Error::of_request(error, proxy.as_ref()))?;
        match proxy {
            Some(proxy) if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED => {
                Err(Error::refused_by(&proxy))
            }
            _ => Ok((response, proxy)),
        }
    }

    fn check_address(&self, url: &Url) -> Result<(), Error> {
        let address = url.host().as_ref().and_then(proxies::address_of);
        match self.filter.as_ref().zip(address) {
            Some((allows, address)) if !allows(address) => Err(Error::Barred(address)),
            _ => Ok(()),
        }
    }

    /// A failure is not kept, so a file of certificates can be put right while we run.
    fn client(&self, is_proxied: bool) -> Result<&reqwest::Client, Error> {
        let slot = if is_proxied { &self.proxied } else { &self.direct };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        #[expect(clippy::disallowed_methods, reason = "this is the one client")]
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("toolfold/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(KEEP_ALIVE_TIME)
            .pool_idle_timeout(IDLE_TIMEOUT)
            // Each hop has its own headers, cookies and proxy, so `Client::send` follows them.
            .redirect(redirect::Policy::none())
            .tls_backend_preconfigured(self.certificates.configure()?)
            .no_proxy();
        if is_proxied {
            builder =
                builder.proxy(reqwest::Proxy::custom(|url| Some(proxies::route(url).ok()??.url)));
        } else if let Some(filter) = &self.filter {
            builder = builder.dns_resolver(FilteringResolver(filter.clone()));
        }
        let client = builder.build().map_err(|error| Error::of_request(error, None))?;
        Ok(slot.get_or_init(|| client))
    }
}

impl Resolve for FilteringResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allows = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let (allowed, barred): (Vec<_>, Vec<_>) =
                found.partition(|it| allows(it.ip().to_canonical()));
            match barred.first() {
                Some(first) if allowed.is_empty() => Err(Error::Barred(first.ip()).into()),
                _ => Ok(Box::new(allowed.into_iter()) as Addrs),
            }
        })
    }
}
