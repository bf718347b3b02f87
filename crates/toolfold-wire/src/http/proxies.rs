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

static PROXIES: LazyLock<Proxies> =
    LazyLock::new(|| Proxies::read(|name| env::var(name).ok(), Matcher::from_system()));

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
    PROXIES.route(url)
}

/// Whether the user has named a proxy, but not for the scheme of `url`.
pub(super) fn lacks_https_proxy(url: &Url) -> bool {
    let is_outside = url.host().is_some_and(|host| !is_this_machine(&host));
    is_outside && url.scheme() == "https" && PROXIES.http.is_some() && PROXIES.https.is_none()
}

impl Proxies {
    fn read(variable: impl Fn(&str) -> Option<String>, system: Matcher) -> Self {
        // Under CGI, whoever sends a request can set `HTTP_PROXY` by a header.
        let is_forged = |name: &str| name == "HTTP_PROXY" && variable("REQUEST_METHOD").is_some();
        let first_of = |names: &[&'static str]| {
            let names = names.iter().filter(|name| !is_forged(name));
            let mut set = names.filter_map(|&name| Some((name, variable(name)?.trim().to_owned())));
            set.find(|(_, value)| !value.is_empty())
        };
        Self {
            http: first_of(&["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]),
            https: first_of(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
            exceptions: first_of(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1.to_lowercase(),
            system,
        }
    }

    fn route(&self, url: &Url) -> Result<Option<Proxy>, Error> {
        let Some(host) = url.host().filter(|host| !is_this_machine(host)) else { return Ok(None) };
        let mut exceptions = self.exceptions.split([',', ' ']).filter(|entry| !entry.is_empty());
        if exceptions.any(|entry| covers(entry, &host, url.port_or_known_default())) {
            return Ok(None);
        }
        if let Some((setting, value)) =
            if url.scheme() == "http" { &self.http } else { &self.https }
        {
            return Proxy::parse(setting, value).map(Some);
        }
        let origin = url.origin().ascii_serialization().parse().ok();
        let found = origin.and_then(|origin| self.system.intercept(&origin));
        found.map(|it| Proxy::parse("the system's settings", &it.uri().to_string())).transpose()
    }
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

/// Going direct cannot be tested from outside without leaving the machine.
#[cfg(test)]
mod tests {
    use super::*;

    /// The variable whose proxy `url` would use.
    fn chosen(url: &str, variables: &[(&str, &str)]) -> Option<&'static str> {
        let variable = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
        let proxies = Proxies::read(variable, Matcher::builder().build_lossy());
        proxies.route(&url.parse().unwrap()).unwrap().map(|proxy| proxy.setting)
    }

    #[test]
    fn the_nearest_variable_that_says_anything_decides() {
        let (http, https) = ("http://wiki.example", "https://wiki.example");
        assert_eq!(
            chosen(https, &[("HTTPS_PROXY", "a"), ("https_proxy", "b")]),
            Some("https_proxy")
        );
        assert_eq!(
            chosen(https, &[("HTTPS_PROXY", "a"), ("https_proxy", "")]),
            Some("HTTPS_PROXY")
        );
        assert_eq!(chosen(https, &[("HTTPS_PROXY", "a"), ("all_proxy", "b")]), Some("HTTPS_PROXY"));
        assert_eq!(chosen(https, &[("HTTP_PROXY", "a")]), None);
        assert_eq!(chosen(http, &[("HTTP_PROXY", "a"), ("REQUEST_METHOD", "GET")]), None);
        for own in ["http://[::1]", "http://127.8.0.1", "http://0.0.0.0", "http://app.localhost."] {
            assert_eq!(chosen(own, &[("ALL_PROXY", "a")]), None, "{own}");
        }
    }

    #[test]
    fn no_proxy_is_read_in_every_usual_spelling() {
        for (exceptions, url, is_direct) in [
            ("*", "https://192.0.2.1", true),
            ("other.example, Wiki.Example", "https://wiki.example", true),
            ("other.example wiki.example", "https://a.wiki.example", true),
            (".wiki.example", "https://wiki.example", true),
            ("*.wiki.example", "https://a.wiki.example", true),
            ("wiki.example", "https://mywiki.example", false),
            ("wiki.example:443", "https://wiki.example", true),
            ("wiki.example:8443", "https://wiki.example", false),
            ("192.0.2.0/24", "https://192.0.2.9", true),
            ("192.0.2.0/24,2.9", "https://198.51.2.9", false),
            ("2001:db8::1", "https://[2001:db8::1]", true),
            ("[2001:db8::1]:443", "https://[2001:db8::1]", true),
            ("2001:db8::/32", "https://[2001:db8::1]", true),
            (",.,", "https://wiki.example", false),
        ] {
            let setting = chosen(url, &[("ALL_PROXY", "a"), ("NO_PROXY", exceptions)]);
            assert_eq!(setting.is_none(), is_direct, "{exceptions} for {url}");
        }
    }
}
