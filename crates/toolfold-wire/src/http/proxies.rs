//! Which proxy a request goes through.
//!
//! The variables are read as curl and Node read them. reqwest's own reading sends loopback to the
//! proxy, lets an empty variable hide a set one, and goes direct past one that it cannot parse.

use std::{env, fmt, net::IpAddr, sync::LazyLock};

use hyper_util::client::proxy::matcher::Matcher;
use ipnet::IpNet;
use url::{Host, Url};

use super::Error;

const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

static PROXIES: LazyLock<Proxies> = LazyLock::new(|| Proxies {
    http: variable(&["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]),
    https: variable(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
    exceptions: variable(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1.to_lowercase(),
    system: Matcher::from_system(),
});

/// It prints without its password.
pub(super) struct Proxy {
    pub(super) url: Url,
    /// The variable that names it.
    setting: &'static str,
}

struct Proxies {
    http: Option<(&'static str, String)>,
    https: Option<(&'static str, String)>,
    exceptions: String,
    /// The network settings of macOS and Windows.
    system: Matcher,
}

/// The proxy for `url`, if it has one.
pub(super) fn route(url: &Url) -> Result<Option<Proxy>, Error> {
    let Some(host) = url.host().filter(|host| !is_this_machine(host)) else { return Ok(None) };
    let Proxies { http, https, exceptions, system } = &*PROXIES;
    let mut exceptions = exceptions.split([',', ' ']).filter(|entry| !entry.is_empty());
    if exceptions.any(|entry| covers(entry, &host, url.port_or_known_default())) {
        return Ok(None);
    }
    if let Some((setting, value)) = if url.scheme() == "http" { http } else { https } {
        return Proxy::parse(setting, value).map(Some);
    }
    let found =
        url.origin().ascii_serialization().parse().ok().and_then(|it| system.intercept(&it));
    found.map(|it| Proxy::parse("the system's settings", &it.uri().to_string())).transpose()
}

/// Whether the user has named a proxy, but not for the scheme of `url`.
pub(super) fn lacks_https_proxy(url: &Url) -> bool {
    let is_outside = url.host().is_some_and(|host| !is_this_machine(&host));
    is_outside && url.scheme() == "https" && PROXIES.http.is_some() && PROXIES.https.is_none()
}

impl Proxy {
    fn parse(setting: &'static str, value: &str) -> Result<Self, Error> {
        let scheme = if value.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{value}")).ok().filter(|url| {
            // An `@` behind the host is what a `/`, `?` or `#` in a password leaves.
            let is_whole = !url[url::Position::BeforePath..].contains('@');
            SCHEMES.contains(&url.scheme()) && url.has_host() && is_whole
        });
        url.map(|url| Self { url, setting }).ok_or_else(|| {
            Error::Setting(format!(
                "{setting} is not the address of a proxy; write it as http://USER:PASSWORD@HOST:PORT \
                 or socks5h://HOST:PORT, with the password percent-encoded"
            ))
        })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = &self.url[url::Position::BeforeHost..url::Position::AfterPort];
        write!(formatter, "the proxy {}://{place} (from {})", self.url.scheme(), self.setting)
    }
}

/// The first of `names` that says anything, and what it says.
fn variable(names: &[&'static str]) -> Option<(&'static str, String)> {
    // Under CGI, whoever sends a request can set `HTTP_PROXY` by a header.
    let is_forged = |name: &str| name == "HTTP_PROXY" && env::var_os("REQUEST_METHOD").is_some();
    names.iter().filter(|name| !is_forged(name)).find_map(|&name| {
        Some((name, env::var(name).ok()?.trim().to_owned())).filter(|(_, value)| !value.is_empty())
    })
}

pub(super) fn address_of(host: &Host<&str>) -> Option<IpAddr> {
    match *host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

/// A proxy would take such a name to mean itself.
fn is_this_machine(host: &Host<&str>) -> bool {
    match host {
        Host::Domain(name) => is_within(name, "localhost"),
        _ => address_of(host).is_some_and(|it| it.is_loopback() || it.is_unspecified()),
    }
}

/// Whether an entry of `NO_PROXY` is about this host and port.
fn covers(entry: &str, host: &Host<&str>, port: Option<u16>) -> bool {
    // The last colon of a bare IPv6 address is not followed by a port.
    let with_port = entry.rsplit_once(':').filter(|(it, _)| !it.contains(':') || it.ends_with(']'));
    if with_port.is_some_and(|(_, wanted)| wanted.parse().ok() != port) {
        return false;
    }
    let place = with_port.map_or(entry, |(place, _)| place).trim_matches(['[', ']']);
    match host {
        _ if place == "*" => true,
        Host::Domain(name) => is_within(name, place.trim_start_matches('*').trim_matches('.')),
        _ => address_of(host).is_some_and(|address| {
            place.parse() == Ok(address)
                || place.parse().is_ok_and(|it: IpNet| it.contains(&address))
        }),
    }
}

fn is_within(name: &str, domain: &str) -> bool {
    let rest = name.trim_end_matches('.').strip_suffix(domain);
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
