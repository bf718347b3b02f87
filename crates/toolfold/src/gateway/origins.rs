//! Keeps web pages out: a page can make a browser send a request, but cannot choose its `Host` or
//! `Origin`.

use std::net::IpAddr;

use http::{
    HeaderMap, StatusCode,
    header::{HOST, ORIGIN},
    uri::{Authority, Uri},
};
use toolfold_wire::host::http::Refusal;

/// Passes a request that is addressed to us, and comes from no page but our own.
pub(super) fn check(headers: &HeaderMap, own_address: IpAddr) -> Result<(), Refusal> {
    let is_ours = |name: &str| {
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|it| it.is_loopback() || it == own_address.to_canonical())
    };
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host.filter(|host| is_ours(host.host())) else {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "This Host is not allowed."));
    };
    let is_own_page =
        |origin: Uri| origin.host().is_some_and(is_ours) && origin.port_u16() == host.port_u16();
    match headers.get(ORIGIN) {
        Some(origin) if !Uri::try_from(origin.as_bytes()).is_ok_and(is_own_page) => {
            Err(Refusal::new(StatusCode::FORBIDDEN, "This Origin is not allowed."))
        }
        _ => Ok(()),
    }
}
