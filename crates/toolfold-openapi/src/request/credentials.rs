//! Adds what the entry gives to a request, over anything that the model wrote.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::COOKIE;
use http::{HeaderMap, HeaderName, HeaderValue};

use super::Parts;
use super::style::{Escaping, pair};
use crate::route::{Place, Scheme};
use crate::{Access, CallError};

impl Parts<'_> {
    pub(super) fn add_credentials(
        &mut self,
        schemes: &[Scheme],
        access: &Access,
    ) -> Result<(), CallError> {
        for scheme in schemes {
            let Some(secret) = access.credentials.get(&scheme.name) else { continue };
            let unsendable = || CallError::Credential(scheme.name.clone());
            match scheme.place {
                _ if access.sets(scheme.place, &scheme.key) => {}
                Place::Header => {
                    let name = HeaderName::try_from(&scheme.key).map_err(|_| unsendable())?;
                    let value = header_text(scheme, secret).try_into().map_err(|_| unsendable())?;
                    self.headers.insert(name, sensitive(value));
                }
                Place::Cookie => {
                    // It is sent as the server issued it, so it is checked and not encoded.
                    HeaderValue::try_from(secret).map_err(|_| unsendable())?;
                    self.cookies.push(pair(&scheme.key, secret, Escaping::Cookie));
                }
                Place::Query | Place::Path => {
                    self.query.push(pair(
                        &scheme.key,
                        &Escaping::Full.apply(secret),
                        Escaping::Full,
                    ));
                }
            }
        }
        Ok(())
    }

    pub(super) fn into_headers(self, access: &Access) -> HeaderMap {
        let Parts { mut headers, cookies, .. } = self;
        let mut own = access.headers.clone();
        own.values_mut().for_each(|value| value.set_sensitive(true));
        headers.extend(own);
        if !cookies.is_empty() {
            let own = access.headers.get_all(COOKIE).into_iter().map(HeaderValue::as_bytes);
            let all: Vec<&[u8]> = own.chain(cookies.iter().map(String::as_bytes)).collect();
            let line = HeaderValue::from_bytes(&all.join(&b"; "[..]));
            headers.insert(COOKIE, sensitive(line.expect("each cookie is encoded or checked")));
        }
        headers
    }
}

fn header_text(scheme: &Scheme, secret: &str) -> String {
    let Some(prefix) = &scheme.prefix else { return secret.to_owned() };
    match secret.split_once(' ') {
        Some((first, _)) if first.eq_ignore_ascii_case(prefix) => secret.to_owned(),
        _ if prefix == "Basic" => {
            // Services that take a key as the user's name want an empty password.
            let colon = if secret.contains(':') { "" } else { ":" };
            format!("Basic {}", BASE64_STANDARD.encode([secret, colon].concat()))
        }
        _ => format!("{prefix} {secret}"),
    }
}

fn sensitive(mut value: HeaderValue) -> HeaderValue {
    value.set_sensitive(true);
    value
}
