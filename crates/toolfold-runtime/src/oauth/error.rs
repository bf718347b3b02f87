//! Why a login could not be made, read or renewed.

use toolfold_core::clean_line;

use super::keyring::KeyringError;
use crate::{Secrets, store::StoreError};

/// Room for a chain of causes, but not for a provider's error page.
const REASON_CHARS: usize = 600;

/// Why a login could not be made, read or renewed. `Display` holds no secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// The server is a child process.
    #[error("only a server with a `url` has a login; a program gets its key through `env`")]
    NotRemote,
    /// Only a file says where the REST service is, and an edit must not send a token elsewhere.
    #[error("a login needs its `baseUrl`, since its document is a file")]
    NoBaseUrl,
    /// Neither the REST service nor its document says who gives out its tokens.
    #[error(
        "no provider of logins was found for it; name one in `oauth.issuer`, or put its key in \
         `headers` or `credentials`"
    )]
    NoProvider,
    /// A REST service's document names a provider on an origin that the entry does not.
    #[error(
        "its document names a provider of logins at {0}; if that is yours, put its address in \
         `oauth.issuer`"
    )]
    ForeignProvider(String),
    /// The server's entry cannot be used.
    #[error("{0}")]
    Off(String),
    /// The config sets `Authorization` itself, or gives a REST service another key.
    #[error("its entry has an `Authorization` or another key; remove that to use a login instead")]
    OwnAuthorization,
    /// The server neither refused us nor names an authorization server.
    #[error("it asks for no login")]
    NotNeeded,
    /// The server could not be asked what it wants.
    #[error("{0}")]
    Unreachable(String),
    /// The authorization server has no dynamic registration, or it failed.
    #[error(
        "{0}. Register a client with the provider, with the redirect URI \
         http://localhost:PORT/callback, and add \
         \"oauth\": {{\"clientId\": \"…\", \"callbackPort\": PORT}} to the server's entry"
    )]
    NoClient(String),
    /// The server names another authorization server than the one that the credentials are from.
    #[error(
        "its authorization server has changed from {before} to {now}; if you expect that, check \
         its `oauth` settings and run `toolfold logout` for it before you log in again"
    )]
    IssuerChanged {
        /// The issuer of the stored login.
        before: String,
        /// The issuer that the server names now.
        now: String,
    },
    /// The authorization server's metadata claims another issuer than the one that the server names.
    #[error(
        "issuer mismatch: its authorization server at {address} publishes the issuer {published}. \
         If both are your provider's, set `oauth.issuer` in the server's entry: \
         \"oauth\": {{\"issuer\": \"{published}\"}}"
    )]
    IssuerMismatch {
        /// Where the metadata was looked for.
        address: String,
        /// The issuer in it.
        published: String,
    },
    /// The server asks for tokens that are meant for something else.
    #[error(
        "it asks for a token for {0}, which is not its address. If that is its name at the \
         provider, set `oauth.resource` in its entry to that, or to false"
    )]
    ForeignResource(String),
    /// A service account lacks its id or its secret.
    #[error("the grant `client_credentials` needs a `clientId` and a `clientSecret`")]
    NoServiceAccount,
    /// A token exchange lacks its client.
    #[error(
        "the grant `token_exchange` needs the `clientId` of a client at the gateway's provider"
    )]
    NoExchangeClient,
    /// The server's tokens come from exchanges.
    #[error("its `grant` is `token_exchange`, so a gateway gets its tokens, for each caller")]
    Exchanged,
    /// A gateway's caller has named a server that is not theirs to log in to.
    #[error("you have no server of that name that takes a login of your own")]
    NoSuchServer,
    /// The provider registers no client for a gateway, which has this redirect URI.
    #[error(
        "{0}. The gateway's operator must register a client with the provider, with the redirect \
         URI {1}, and set `clientId` and `clientSecret` in the server's `oauth`"
    )]
    NoGatewayClient(String, String),
    /// An endpoint would carry a code or token unencrypted.
    #[error("its authorization server has an endpoint that is not HTTPS")]
    Insecure,
    /// The authorization server does not promise to bind a code to its requester.
    #[error("its authorization server does not declare PKCE, without which a code can be stolen")]
    NoPkce,
    /// The address does not answer this flow, which can still be finished.
    #[error("that address is not the answer to this login")]
    ForeignCallback,
    /// The user or the provider said no.
    #[error("the login was declined: {0}")]
    Declined(String),
    /// The provider has answered a request with an error.
    #[error("its authorization server refused: {reason}")]
    Refused {
        /// Such as `invalid_scope`. Empty if the provider gave none.
        code: String,
        /// All that it said.
        reason: String,
    },
    /// The provider no longer takes the refresh token, for this reason.
    #[error("its login has expired or is blocked (its authorization server says: {0})")]
    Rejected(String),
    /// A request was sent, and what became of it is unknown.
    #[error("{0}")]
    Unanswered(String),
    /// That request held a refresh token, which the provider may have replaced.
    #[error("it is unknown whether its login still holds, since its renewal got no answer ({0})")]
    Unconfirmed(String),
    /// The provider gave no refresh token.
    #[error("its login has expired")]
    Expired,
    /// Any other failure of OAuth. Trying again may help.
    #[error("{0}")]
    Protocol(String),
    /// The stored login is damaged, or from a newer Toolfold.
    #[error("its stored login is damaged, or was written by a newer Toolfold")]
    Unreadable,
    /// The keyring that holds the tokens cannot be used.
    #[error(
        "its tokens are in the system keyring, which failed ({0}); unlock it, or log in with \
         --no-keyring"
    )]
    Keyring(KeyringError),
    /// The store failed.
    #[error("the store failed: {0}")]
    Store(#[from] StoreError),
}

impl LoginError {
    pub(super) fn code(&self) -> Option<&str> {
        if let Self::Refused { code, .. } = self { Some(code) } else { None }
    }

    pub(super) fn is_about_client(&self) -> bool {
        matches!(self.code(), Some("invalid_client" | "unauthorized_client"))
    }
}

/// Providers quote what they were sent, so their text is cleaned of `secrets`.
pub(super) fn printable(text: &str, secrets: &Secrets) -> String {
    clean_line(&secrets.hide(text), REASON_CHARS)
}
