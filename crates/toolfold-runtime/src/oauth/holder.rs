//! What a gateway tells the runtime so that a caller can act as themselves.

use parking_lot::Mutex;
use url::Url;

/// One caller of a gateway, as the holder of logins. It cannot be printed.
pub struct LoginHolder {
    pub(super) proof: Proof,
    page: Url,
    tag: String,
    provider_token: Mutex<Option<String>>,
}

/// How a caller proves their name. The same name under another proof has other logins.
pub enum Proof {
    /// A token of the gateway's own, with this fingerprint.
    Token([u8; 32]),
    /// A token from the gateway's provider, which has this issuer.
    Provider(String),
}

#[cfg_attr(not(feature = "oauth"), expect(dead_code))]
impl LoginHolder {
    /// `page` is where callers manage their logins. `tag` tells it whom a link was given to.
    pub fn new(proof: Proof, page: Url, tag: String) -> Self {
        Self { proof, page, tag, provider_token: Mutex::default() }
    }

    /// Notes the token of the caller's newest request, for exchanges. Only the provider's is kept.
    pub fn present(&self, token: &str) {
        let mut kept = self.provider_token.lock();
        if matches!(self.proof, Proof::Provider(_)) && kept.as_deref() != Some(token) {
            *kept = Some(token.to_owned());
        }
    }

    /// Where callers manage their logins.
    pub fn page(&self) -> &Url {
        &self.page
    }

    /// The issuer of the caller's token, which alone may see it, and that token.
    pub(super) fn provider_token(&self) -> Option<(&str, String)> {
        let Proof::Provider(issuer) = &self.proof else { return None };
        Some((issuer, self.provider_token.lock().clone()?))
    }

    /// Where this caller logs in to `server`.
    pub(super) fn link(&self, server: &str) -> String {
        let mut link = self.page.clone();
        link.query_pairs_mut().append_pair("server", server).append_pair("for", &self.tag);
        link.into()
    }

    /// Each server has its own, so that no provider can have another's code sent to it (RFC 9700,
    /// section 4.4.2.2).
    pub(super) fn redirect_uri(&self, server: &str) -> String {
        format!("{}/callback/{server}", self.page)
    }
}
