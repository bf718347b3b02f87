//! How a request to an upstream can fail, told apart by whether it may have run.

use std::time::Duration;

use crate::{Fault, RpcError};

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
    #[error("it refused the credentials (HTTP {status})")]
    Unauthorized {
        /// 401 or 403.
        status: u16,
        /// The `WWW-Authenticate` header, or nothing.
        challenge: String,
    },
    /// An HTTP response without a JSON-RPC answer.
    #[error("it gave no MCP answer, but HTTP {status} {excerpt}")]
    Status {
        /// The status code.
        status: u16,
        /// The start of the body.
        excerpt: String,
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

impl Failure {
    /// Whether the request may have had its effect although no answer says so.
    pub fn leaves_outcome_unknown(&self) -> bool {
        match self {
            Self::Broken(_) | Self::TimedOut(_) | Self::Unreadable(_) => true,
            // Only a redirect or a client error says that the request was turned away.
            Self::Status { status, .. } => !(300..500).contains(status),
            _ => false,
        }
    }
}
