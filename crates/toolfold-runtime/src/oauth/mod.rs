//! Logins to remote servers.
//!
//! Only [`Flow`] involves a person. Serving uses what a flow has stored, and never starts one.
//! A service account needs no person, so serving also gets its first token.
//! A gateway's callers make their own through [`CallerLogins`], or have their token exchanged.

#[cfg(feature = "oauth")]
mod account;
#[cfg_attr(not(feature = "oauth"), path = "no_bearer.rs")]
mod bearer;
#[cfg(feature = "oauth")]
mod callers;
#[cfg(feature = "oauth")]
mod challenge;
#[cfg(feature = "oauth")]
mod changes;
#[cfg(feature = "oauth")]
mod client;
#[cfg(feature = "oauth")]
mod code;
#[cfg(feature = "oauth")]
mod discovery;
#[cfg(feature = "oauth")]
mod error;
#[cfg(feature = "oauth")]
mod exchange;
#[cfg(feature = "oauth")]
mod flow;
mod holder;
#[cfg(feature = "oauth")]
mod keyring;
#[cfg(feature = "oauth")]
mod provider;
#[cfg(feature = "oauth")]
mod reach;
#[cfg(feature = "oauth")]
mod registration;
#[cfg(feature = "oauth")]
mod remedy;
#[cfg(feature = "oauth")]
mod renewal;
#[cfg(feature = "oauth")]
mod renewer;
#[cfg(feature = "oauth")]
mod rest;
#[cfg(all(feature = "oauth", feature = "openapi"))]
mod schemes;
#[cfg(feature = "oauth")]
mod scopes;
#[cfg(feature = "oauth")]
mod sign_in;
#[cfg(feature = "oauth")]
mod stake;
#[cfg(feature = "oauth")]
mod stored;
#[cfg(feature = "oauth")]
mod terms;
#[cfg(feature = "oauth")]
mod token_endpoint;
#[cfg(feature = "oauth")]
mod vault;
#[cfg(feature = "oauth")]
mod web;

#[cfg(feature = "oauth")]
pub use self::keyring::KeyringError;
pub(crate) use bearer::{Bearer, Bearers};
#[cfg(feature = "oauth")]
pub use callers::{CallerLogins, ServerLogin, delete_logins_of};
#[cfg(feature = "oauth")]
pub use error::LoginError;
#[cfg(feature = "oauth")]
pub use flow::{Flow, LoggedIn, Storage, log_in_service_account, logout};
pub use holder::{LoginHolder, Proof};
#[cfg(feature = "oauth")]
pub use sign_in::{SignIn, SignInClient};
#[cfg(feature = "oauth")]
pub use stake::{finish_renewals, first_renewal, stop_renewals};

#[cfg(feature = "oauth")]
use self::account::Account;
use crate::{Endpoint, OAuth, Secrets, ServerConfig, config::GrantType};

impl ServerConfig {
    /// Whether each caller of a gateway has a login of their own, if the server needs one.
    pub(crate) fn takes_callers_logins(&self) -> bool {
        self.oauth.grant == GrantType::AuthorizationCode
            && !self.lends_login()
            && !matches!(self.endpoint, Ok(Endpoint::Process { .. }) | Err(_))
            && !has_own_authorization(self)
    }
}

/// Whether the config gives the server its own `Authorization`, which a login never overrides.
/// Any other key of a REST service counts too, unless its entry has settings for a login.
fn has_own_authorization(config: &ServerConfig) -> bool {
    let is_authorization = |name: &String| name.eq_ignore_ascii_case("authorization");
    match &config.endpoint {
        Ok(Endpoint::Remote { headers, .. }) => headers.keys().any(is_authorization),
        Ok(Endpoint::Rest(rest)) => {
            let has_key = !rest.credentials.is_empty()
                || rest.headers.keys().any(|name| Secrets::is_secret_name(name));
            rest.headers.keys().any(is_authorization) || has_key && config.oauth == OAuth::default()
        }
        _ => false,
    }
}
