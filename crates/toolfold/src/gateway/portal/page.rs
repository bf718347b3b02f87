//! The HTML and the headers of every reply. A page loads nothing and runs nothing.

use std::sync::LazyLock;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::{HeaderValue, StatusCode, header};
use sha2::{Digest, Sha256};
use toolfold_runtime::oauth::{LoginError, ServerLogin};
use toolfold_wire::{
    host::http::{HttpResponse, reply},
    http::Url,
};

use super::{fault::Fault, form::Link};

const STYLE: &str = include_str!("page.css");

/// It has no `form-action`, which browsers also apply to each redirect on the way to a provider.
static POLICY: LazyLock<HeaderValue> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; frame-ancestors 'none'"
    );
    HeaderValue::try_from(policy).expect("Base64 is visible ASCII")
});

/// What every page needs.
pub(super) struct Page<'a> {
    pub(super) home: &'a Url,
    pub(super) caller: Option<&'a str>,
    pub(super) seal: String,
}

#[derive(Clone, Copy)]
pub(super) enum WaysIn {
    Token,
    ProviderOrToken,
    /// There is a provider, but the gateway is not registered there.
    TokenForLackOfClient,
}

impl Page<'_> {
    /// It does not name the link's server, since a stranger may have written that.
    pub(super) fn sign_in(&self, link: Option<&Link>, ways: WaysIn) -> HttpResponse {
        let link = || link.into_iter().flat_map(Link::fields);
        let field = r#"<label>Your gateway token<input name="token" type="password" autocomplete="off" required></label>
<p class="hint">The one that your assistant sends to this gateway. Never enter a token that someone else has sent you.</p>
<button class="main">Continue</button>"#;
        let by_token = self.form("token", link(), field);
        let forms = match ways {
            WaysIn::Token => by_token,
            WaysIn::ProviderOrToken => {
                let button = r#"<button class="main">Sign in with your work account</button>"#;
                let by_provider = self.form("sign-in", link(), button);
                format!(
                    "{by_provider}<details><summary>I have a token</summary>{by_token}</details>"
                )
            }
            WaysIn::TokenForLackOfClient => format!(
                r#"{by_token}<p class="hint">To sign in with your work account instead, ask the operator to set <code>gateway.oidc.clientId</code>.</p>"#
            ),
        };
        let lead = "Say who you are, and then connect your own accounts to your assistant's tools.";
        self.whole(StatusCode::OK, "Sign in", &format!("<p>{lead}</p>{forms}"))
    }

    pub(super) fn servers(
        &self,
        servers: &[ServerLogin],
        wanted: Option<&str>,
        just_connected: &str,
    ) -> HttpResponse {
        let is_news = servers.iter().any(|it| it.is_connected && it.server == just_connected);
        let lead = match wanted {
            _ if servers.is_empty() => "<p>None of your servers needs a login.</p>".to_owned(),
            _ if is_news => format!(
                r#"<p class="news" role="status"><b>{}</b> is connected. Go back to your assistant, and have it try again.</p>"#,
                escape(just_connected)
            ),
            Some(wanted) => format!(
                "<p>Your assistant needs your account at <b>{}</b>, and will act there in your name.</p>",
                escape(wanted)
            ),
            None => {
                "<p>Your assistant acts in your name at each server that you connect.</p>".into()
            }
        };
        let (first, rest): (Vec<_>, Vec<_>) =
            servers.iter().partition(|it| Some(&*it.server) == wanted);
        let rows: String = first.iter().chain(&rest).map(|it| self.row(it, wanted)).collect();
        let body = format!("{lead}<ul>{rows}</ul>{}", self.footer(None));
        self.whole(StatusCode::OK, "Your logins", &body)
    }

    pub(super) fn fault(&self, fault: &Fault) -> HttpResponse {
        let mut onward = self.home.clone();
        if let Fault::WrongToken(Some(link)) = fault {
            onward.query_pairs_mut().extend_pairs(link.fields());
        }
        let body = format!(
            r#"<p class="fault" role="alert">{}</p><p>Go on at <a href="{}">{}</a></p>{}"#,
            escape(&fault.to_string()),
            escape(onward.as_str()),
            escape(self.home.as_str()),
            self.footer(fault.link()),
        );
        self.whole(fault.status(), "That did not work", &body)
    }

    fn row(&self, login: &ServerLogin, wanted: Option<&str>) -> String {
        let name = escape(&login.server);
        let button = |step, class, verb| {
            let button =
                format!(r#"<button class="{class}" aria-label="{verb} {name}">{verb}</button>"#);
            self.form(step, [("server", &*login.server)], &button)
        };
        let is_wanted = wanted == Some(&login.server);
        let (state, buttons) = match login.is_connected {
            false if is_wanted || wanted.is_none() => ("off", button("connect", "main", "Connect")),
            false => ("off", button("connect", "plain", "Connect")),
            // The server may have asked for more scopes, or no longer take the login.
            true if is_wanted => {
                let again = button("connect", "main", "Reconnect");
                ("on", again + &button("disconnect", "plain", "Disconnect"))
            }
            true => ("on", button("disconnect", "plain", "Disconnect")),
        };
        let words = if login.is_connected { "Connected" } else { "Not connected" };
        format!(r#"<li><div><b>{name}</b><span class="{state}">{words}</span></div>{buttons}</li>"#)
    }

    fn footer(&self, link: Option<&Link>) -> String {
        let Some(caller) = self.caller else { return String::new() };
        let button = r#"<button class="quiet">Sign out</button>"#;
        let sign_out = self.form("sign-out", link.into_iter().flat_map(Link::fields), button);
        format!("<footer><span>Signed in as <b>{}</b></span>{sign_out}</footer>", escape(caller))
    }

    fn form<'a>(
        &'a self,
        step: &str,
        fields: impl IntoIterator<Item = (&'a str, &'a str)>,
        controls: &str,
    ) -> String {
        let hidden = |(name, value)| {
            format!(r#"<input type="hidden" name="{name}" value="{}">"#, escape(value))
        };
        let fields: String =
            fields.into_iter().chain([("seal", &*self.seal)]).map(hidden).collect();
        let home = escape(self.home.path());
        format!(r#"<form method="post" action="{home}/{step}">{fields}{controls}</form>"#)
    }

    fn whole(&self, status: StatusCode, title: &str, body: &str) -> HttpResponse {
        let host = escape(self.home.host_str().unwrap_or_default());
        let html = format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Toolfold</title>
<style>{STYLE}</style>
<header><b>Toolfold</b> {host}</header>
<main><h1>{title}</h1>{body}</main>
</html>"#
        );
        guarded(status, html)
    }
}

/// An address from a provider's metadata, if a browser may be sent there.
pub(super) fn provider_address(address: &str) -> Result<Url, LoginError> {
    let url = Url::parse(address).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
    url.ok_or(LoginError::Insecure)
}

pub(super) fn redirect(to: &Url) -> HttpResponse {
    let mut reply = guarded(StatusCode::SEE_OTHER, String::new());
    let location = HeaderValue::try_from(to.as_str()).expect("a web address is visible ASCII");
    reply.headers_mut().insert(header::LOCATION, location);
    reply
}

fn guarded(status: StatusCode, html: String) -> HttpResponse {
    let mut reply = reply(status, "text/html; charset=utf-8", html);
    let headers = reply.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, POLICY.clone());
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        // No other site is told. Under `no-referrer` our own forms would have the `Origin` null.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    reply
}

/// For an element's text, or an attribute in double quotes.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
