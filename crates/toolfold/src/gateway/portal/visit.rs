//! What is known of one browser. It is all in a signed cookie, so that any replica can go on.

use std::time::{Duration, SystemTime};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use cookie::{Cookie, SameSite};
use http::{
    HeaderMap, HeaderValue,
    header::{COOKIE, SET_COOKIE},
};
use serde::{Deserialize, Serialize};
use toolfold_runtime::oauth::SignIn;
use toolfold_wire::{Signer, http::Url, random_token};

use super::form::Link;
use crate::gateway::auth::Proof;

/// Time to connect a few servers, each with a password and a second factor.
const LIFETIME: Duration = Duration::from_secs(30 * 60);
/// Logins that one browser can have under way, in as many tabs. A cookie holds 4 KB.
const MAX_AWAITED: usize = 8;
/// Changes with the layout of [`Visit`].
const SCOPE: &str = "visit 1";

#[derive(Serialize, Deserialize)]
pub(super) struct Visit {
    /// Random, and new at each sign-in.
    id: String,
    expires: SystemTime,
    pub(super) proof: Option<Proof>,
    /// While the person is at the gateway's provider, with the link that brought them.
    pub(super) signing_in: Option<(SignIn, Option<Link>)>,
    /// The `state` of each login that this browser has begun.
    awaited: Vec<String>,
}

pub(super) struct Cookies {
    /// The name and attributes.
    blank: Cookie<'static>,
    signer: Signer,
    form_signer: Signer,
}

impl Visit {
    pub(super) fn anonymous() -> Self {
        let expires = SystemTime::now() + LIFETIME;
        Self { id: random_token(), expires, proof: None, signing_in: None, awaited: Vec::new() }
    }

    /// It does not outlast the token that was its proof.
    pub(super) fn proven(proof: Proof, token_expires: Option<SystemTime>) -> Self {
        let visit = Self::anonymous();
        let expires = token_expires.map_or(visit.expires, |it| it.min(visit.expires));
        Self { proof: Some(proof), expires, ..visit }
    }

    pub(super) fn await_answer(&mut self, state: String) {
        self.awaited.insert(0, state);
        self.awaited.truncate(MAX_AWAITED);
    }

    /// Whether this browser began the login, which it then awaits no more.
    pub(super) fn take_answer(&mut self, state: &str) -> bool {
        self.awaited.extract_if(.., |awaited| awaited == state).count() > 0
    }
}

impl Cookies {
    pub(super) fn new(home: &Url, signer: &Signer) -> Self {
        let blank = match home.scheme() {
            // No other host of the domain can set a cookie of this name, whose path must be `/`.
            "https" => Cookie::build("__Host-toolfold").secure(true).path("/"),
            _ => Cookie::build("toolfold").path(home.path().to_owned()),
        };
        // `Strict` would withhold it when a provider sends the browser back.
        let blank = blank.http_only(true).same_site(SameSite::Lax).build();
        let signer = signer.scoped(SCOPE);
        Self { blank, form_signer: signer.scoped("form"), signer: signer.scoped("cookie") }
    }

    pub(super) fn read(&self, headers: &HeaderMap) -> Option<Visit> {
        let lines = headers.get_all(COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let cookies = lines.flat_map(Cookie::split_parse).flatten();
        cookies.filter(|it| it.name() == self.blank.name()).find_map(|it| self.open(it.value()))
    }

    pub(super) fn write(&self, visit: &Visit, headers: &mut HeaderMap) {
        let json = serde_json::to_vec(visit).expect("a visit is plain data");
        let mut cookie = self.blank.clone();
        cookie.set_value(self.signer.seal(&BASE64_URL_SAFE_NO_PAD.encode(json)));
        let left = visit.expires.duration_since(SystemTime::now()).unwrap_or_default();
        cookie.set_max_age(left.try_into().ok());
        let header = HeaderValue::try_from(cookie.to_string());
        headers.insert(SET_COOKIE, header.expect("Base64 and a URL's path are visible ASCII"));
    }

    /// What each form carries, and no other site can know.
    pub(super) fn form_seal(&self, visit: &Visit) -> String {
        self.form_signer.seal(&visit.id)
    }

    pub(super) fn has_sealed(&self, visit: &Visit, seal: &str) -> bool {
        self.form_signer.open(seal) == Some(&visit.id)
    }

    fn open(&self, sealed: &str) -> Option<Visit> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(self.signer.open(sealed)?).ok()?;
        serde_json::from_slice(&json).ok().filter(|it: &Visit| it.expires > SystemTime::now())
    }
}
