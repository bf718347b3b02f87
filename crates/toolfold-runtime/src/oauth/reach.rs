//! Which addresses a server may send a login to: none that is nearer to the user than itself.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// From the farthest to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Network {
    Public,
    Private,
    Loopback,
    /// No provider's place. A cloud machine's own credentials are at a link-local address.
    Reserved,
}

/// The addresses that one server's login may connect to.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    nearest: Network,
    /// The address that the user has written into the server's URL.
    spelled_out: Option<IpAddr>,
}

impl Reach {
    pub(super) async fn of(server: &Url) -> Self {
        let nearest = match server.host() {
            Some(Host::Ipv4(address)) => return Self::of_address(address.into()),
            Some(Host::Ipv6(address)) => return Self::of_address(address.into()),
            Some(Host::Domain(name)) if name == "localhost" || name.ends_with(".localhost") => {
                Network::Loopback
            }
            Some(Host::Domain(name)) => {
                let found = tokio::net::lookup_host((name, 0)).await.into_iter().flatten();
                let farthest = found.map(|it| Network::of(it.ip())).min();
                // A name's owner decides what it resolves to, so no name opens this machine.
                farthest.unwrap_or(Network::Public).min(Network::Private)
            }
            None => Network::Public,
        };
        Self { nearest, spelled_out: None }
    }

    pub(super) fn allows(self, address: IpAddr) -> bool {
        self.spelled_out == Some(address) || Network::of(address) <= self.nearest
    }

    fn of_address(address: IpAddr) -> Self {
        let nearest = match Network::of(address) {
            Network::Reserved => Network::Private,
            network => network,
        };
        Self { nearest, spelled_out: Some(address) }
    }
}

impl Network {
    fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [127, ..] => Self::Loopback,
            [0 | 224.., ..] | [169, 254, ..] => Self::Reserved,
            // Mesh VPNs hand out the first, and tunnelling proxies the second.
            [100, 64..=127, ..] | [198, 18 | 19, ..] => Self::Private,
            _ if address.is_private() => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let carried = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
        match address.segments() {
            _ if address.is_loopback() => Self::Loopback,
            _ if address.is_unique_local() => Self::Private,
            // NAT64 and 6to4 lead to an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                Self::of_v4(carried(high, low))
            }
            // So does Teredo, which hides it.
            [0x2001, 0, ..] => Self::Reserved,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Reserved,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_leads_to_no_network_that_is_nearer_than_its_own() {
        let allows = |server: &str, target: &str| {
            Reach::of_address(server.parse().unwrap()).allows(target.parse().unwrap())
        };
        let servers = ["203.0.113.1", "10.0.0.1", "127.0.0.1"];
        for (targets, expected) in [
            (&["198.51.100.1", "2001:db8::1", "64:ff9b::198.51.100.1"][..], [true, true, true]),
            (&["192.168.0.1", "100.64.0.1", "fd00::1", "64:ff9b::10.0.0.2"], [false, true, true]),
            (&["127.0.0.2", "::1", "::ffff:127.0.0.2"], [false, false, true]),
            (&["169.254.0.1", "0.0.0.0", "::", "fe80::1", "2002:a9fe:1::"], [false, false, false]),
        ] {
            for target in targets {
                assert_eq!(servers.map(|server| allows(server, target)), expected, "{target}");
            }
        }
    }
}
