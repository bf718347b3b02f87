//! How a call can fail, and the one place where that becomes an answer.

use serde_json::json;
use toolfold_core::{CompactDefinition, InvalidArguments, Refusal};
use toolfold_wire::{Json, Object, RpcError};

use crate::{ExplainedFailure, ServerError, Suspension};

/// Why a call gave no result. `Display` is written for the model, and holds no secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// Policy stopped it, or there is no such tool.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A [`ScriptGate`](crate::ScriptGate) did not let it through, for this reason.
    #[error("{0}")]
    Stopped(String),
    /// It could not be judged.
    #[error("The call was not run, because {0}")]
    Suspended(#[from] Suspension),
    /// It was not sent, because of its arguments.
    #[error(transparent)]
    InvalidArguments(#[from] InvalidArguments),
    /// It did not run, because of its server.
    #[error("The call was not run, because the server {server} is unavailable: {cause}.")]
    Unavailable {
        /// The server's name.
        server: String,
        /// Why, and what to do.
        cause: ServerError,
    },
    /// The server does not serve this caller of a gateway. It may serve others.
    #[error("The call was not run by the server {server}: {cause}")]
    Denied {
        /// The server's name.
        server: String,
        /// Why, and what to do. It may end in an address, so no full stop follows.
        cause: Box<ServerError>,
        /// Where the caller can log in, if that would help.
        login_link: Option<String>,
    },
    /// The server began the call and did not finish it.
    #[error("The server {server} did not finish the call: {cause}.")]
    Unfinished {
        /// The server's name.
        server: String,
        /// What it waited for.
        cause: ExplainedFailure,
    },
    /// It may or may not have run.
    #[error(
        "The outcome of this call is unknown, and it was not sent again. Check whether it took \
         effect before you repeat it. The server {server} failed: {cause}."
    )]
    OutcomeUnknown {
        /// The server's name.
        server: String,
        /// What happened.
        cause: ExplainedFailure,
    },
    /// The server answered that the arguments are wrong.
    #[error("{}", rejection(error, definition))]
    ArgumentsRejected {
        /// What it said.
        error: RpcError,
        /// What the model needs to do better.
        definition: CompactDefinition,
    },
    /// The server answered with any other JSON-RPC error.
    #[error(transparent)]
    Upstream(#[from] RpcError),
}

impl CallError {
    /// The answer to a `tools/call`. An upstream's error stays one; ours are results, which every
    /// host shows to the model.
    pub fn into_tool_result(self) -> Result<Object, RpcError> {
        match self {
            Self::Upstream(_) | Self::ArgumentsRejected { .. } => Err(self.into_rpc_error()),
            own => Ok(error_result(&own.to_string())),
        }
    }

    /// All of it as text, for where there is no JSON-RPC error to hold a code and data.
    pub fn into_text(self) -> String {
        if !matches!(self, Self::Upstream(_) | Self::ArgumentsRejected { .. }) {
            return self.to_string();
        }
        let error = self.into_rpc_error();
        let data = error.data().map(|data| format!("\n{}", data.text()));
        error.to_string() + &data.unwrap_or_default()
    }

    /// The answer to any other request.
    pub fn into_rpc_error(self) -> RpcError {
        match self {
            Self::Upstream(error) => error,
            Self::ArgumentsRejected { error, definition } => rejection(&error, &definition),
            Self::Refused(_) | Self::InvalidArguments(_) => RpcError::invalid_params(self),
            _ => RpcError::internal(self),
        }
    }
}

/// A `CallToolResult` with one block of text.
pub fn text_result(text: &str) -> Object {
    Object::new().with("content", Json::array([text_block(text)]))
}

/// As [`text_result`], for a call that failed.
pub fn error_result(text: &str) -> Object {
    text_result(text).with("isError", Json::of(&true))
}

pub(super) fn text_block(text: &str) -> Json {
    json!({"type": "text", "text": text}).into()
}

pub(super) fn definition_note(definition: &CompactDefinition) -> String {
    format!("The tool's definition:\n{definition}")
}

fn rejection(error: &RpcError, definition: &CompactDefinition) -> RpcError {
    error.clone().with_message(&format!("{}\n{}", error.message(), definition_note(definition)))
}
