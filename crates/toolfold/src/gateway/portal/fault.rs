//! Why a page was refused, in words for the person in the browser.

use http::StatusCode;
use toolfold_runtime::oauth::LoginError;
use toolfold_wire::host::http::Refusal;

use super::form::Link;

#[derive(thiserror::Error, Debug)]
pub(super) enum Fault {
    #[error("There is no page at this address.")]
    NoSuchPage,
    #[error("The form was too large, or did not arrive whole.")]
    UnreadableForm,
    #[error(
        "The form has expired, or came from another site. These pages need a cookie, and work only \
         at the address below."
    )]
    ForeignForm,
    #[error("Your sign-in has ended. Sign in again.")]
    SignedOut,
    #[error("The gateway does not accept that token.")]
    WrongToken(Option<Link>),
    #[error(
        "The gateway does not accept the access token that its provider gave for you. It must be a \
         JWT for the audience of `gateway.oidc`, which the operator can check."
    )]
    UnfitToken,
    #[error(
        "You have no access to this gateway: your token lacks a scope, or has no profile here."
    )]
    NoAccess(Refusal),
    #[error("You have made too many requests. Try again in a minute.")]
    TooManyRequests,
    #[error("The gateway cannot do that at the moment. Try again soon.")]
    Unavailable,
    #[error("The operator has no logins here, and uses the command `toolfold login`.")]
    Operator,
    #[error(
        "This link was made for someone else, and nothing has been connected. If it came from your \
         own assistant, sign out and sign in as the caller that it uses."
    )]
    ForeignLink(Link),
    #[error("You have no server of that name to connect.")]
    NoSuchServer,
    #[error(
        "This answer is not for a login that you began in this browser, or it has expired or been \
         used. Nothing has been changed."
    )]
    ForeignAnswer,
    #[error("The login was declined. The provider says: {0}")]
    Declined(String),
    #[error("The login failed: {0}.")]
    Login(LoginError),
}

impl Fault {
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::NoSuchPage => StatusCode::NOT_FOUND,
            Self::UnreadableForm => StatusCode::PAYLOAD_TOO_LARGE,
            Self::ForeignForm
            | Self::SignedOut
            | Self::WrongToken(_)
            | Self::UnfitToken
            | Self::NoAccess(_)
            | Self::Operator
            | Self::ForeignLink(_)
            | Self::NoSuchServer
            | Self::ForeignAnswer
            | Self::Declined(_) => StatusCode::FORBIDDEN,
            Self::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable | Self::Login(LoginError::Store(_)) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::Login(_) => StatusCode::BAD_GATEWAY,
        }
    }

    /// For the audit.
    pub(super) fn into_refusal(self) -> Refusal {
        match self {
            // It names a caller who could not be signed in.
            Self::NoAccess(refusal) => refusal,
            fault => Refusal::new(fault.status(), fault),
        }
    }

    /// The link to come back to after another sign-in.
    pub(super) fn link(&self) -> Option<&Link> {
        match self {
            Self::WrongToken(link) => link.as_ref(),
            Self::ForeignLink(link) => Some(link),
            _ => None,
        }
    }
}

impl From<LoginError> for Fault {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::NoSuchServer => Self::NoSuchServer,
            LoginError::ForeignCallback => Self::ForeignAnswer,
            LoginError::Declined(reason) => Self::Declined(reason),
            error => Self::Login(error),
        }
    }
}

/// By the rules and limits that also guard `/mcp`.
impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        match refusal.status() {
            StatusCode::UNAUTHORIZED => Self::UnfitToken,
            StatusCode::FORBIDDEN => Self::NoAccess(refusal),
            StatusCode::TOO_MANY_REQUESTS => Self::TooManyRequests,
            _ => Self::Unavailable,
        }
    }
}
