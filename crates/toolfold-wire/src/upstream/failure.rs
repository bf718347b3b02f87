//! How a request to an upstream can fail, told apart by whether it may have run.

use std::time::Duration;

use super::reply;
use crate::{Fault, RpcError, http};

/// Why a request gave no result. The text may quote the upstream, and so hold its secrets.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The upstream answered with an error.
    #[error("it answered: {0}")]
    Answered(RpcError),
    /// The request never reached the upstream, or was turned away unread.
    #[error("{0}")]
    NotDelivered(String),
    /// The connection had already ended, or its session had expired. The request did not run, and
    /// may be sent on a new connection.
    #[error("{0}")]
    Closed(String),
    /// The upstream wants a login, or more scopes. The request did not run.
    #[error("it refused the credentials (HTTP {status} {excerpt})")]
    Unauthorized {
        /// 401, 403, or that of a redirect to a sign-in page.
        status: u16,
        /// The `WWW-Authenticate` header, or nothing.
        challenge: String,
        /// The status's name, and what the body says.
        excerpt: String,
    },
    /// An HTTP response without a JSON-RPC answer.
    #[error("it gave no MCP answer, but HTTP {status} {excerpt}")]
    Status {
        /// The status code.
        status: u16,
        /// The status's name, and what the body says.
        excerpt: String,
        /// How long the server wants to be left alone.
        retry_after: Option<Duration>,
    },
    /// The connection broke after the request was sent.
    #[error("{0}")]
    Broken(String),
    /// The upstream stayed silent, and was told to stop.
    #[error("it gave no answer within {} s; `timeoutSeconds` raises the limit", .0.as_secs_f32())]
    TimedOut(Duration),
    /// The upstream's answer could not be read.
    #[error("its answer was dropped: {0}")]
    Unreadable(Fault),
    /// The upstream asked the host something and got no answer, so it did not finish.
    #[error("it needs an answer from the host: {0}")]
    Unanswered(String),
}

impl From<http::Error> for Failure {
    fn from(error: http::Error) -> Self {
        match error {
            http::Error::TooLarge(limit) => Self::Unreadable(Fault::TooLarge(limit)),
            _ if error.is_unsent() => Self::NotDelivered(error.to_string()),
            _ => Self::Broken(error.to_string()),
        }
    }
}

impl Failure {
    /// Whether the request may have had its effect although no answer says so.
    pub fn leaves_outcome_unknown(&self) -> bool {
        match self {
            Self::Broken(_) | Self::TimedOut(_) | Self::Unreadable(_) => true,
            Self::Status { status, .. } => !reply::turns_away(*status),
            _ => false,
        }
    }

    /// The failure of a later request of some work, an earlier one of which has run.
    #[must_use]
    pub fn midway(self) -> Self {
        match self {
            Self::Answered(_) | Self::Unanswered(_) => self,
            _ if self.leaves_outcome_unknown() => self,
            _ => Self::Broken(format!("it had begun the work, and then {self}")),
        }
    }

    /// Whether trying again later may well succeed.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::NotDelivered(_) | Self::Broken(_) | Self::TimedOut(_) => true,
            Self::Status { status, .. } => reply::is_passing(*status),
            _ => false,
        }
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        if let Self::Status { retry_after, .. } = self { *retry_after } else { None }
    }
}
