//! What can go wrong. No error leaves a conversation unusable.

use std::time::Duration;

use crate::Api;

/// A failure of the library. A tool that fails is not one: the model is told, in an
/// [`Output`](crate::Output).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config cannot be read.
    #[error(transparent)]
    Config(#[from] toolfold_runtime::ConfigError),
    /// There is no folder in which to keep catalogs.
    #[error(transparent)]
    NoHome(#[from] toolfold_runtime::NoHome),
    /// The config has no such profile.
    #[error(transparent)]
    UnknownProfile(#[from] toolfold_runtime::UnknownProfile),
    /// [`Method::Native`](crate::Method::Native) was chosen for an API that has no such thing.
    #[error("the {0} API has no native activation; use append or stable")]
    NoNativeMethod(Api),
    /// More tools are pinned, or listed by the `flat` mode, than the API takes.
    #[error(
        "{count} tools are always listed, but the {api} API takes {limit}; \
         pin fewer, or set the mode to fold"
    )]
    TooManyTools {
        /// The API.
        api: Api,
        /// How many tools the config wants in every request.
        count: usize,
        /// How many the API takes.
        limit: usize,
    },
    /// An argument is not what it must be.
    #[error("{0}")]
    Invalid(String),
    /// A request was asked for while the model still waits for the result of this call.
    #[error("the model's call to {0} has no result yet; run it or answer it")]
    Unanswered(String),
    /// This call has been run or answered before, or belongs to another conversation.
    #[error("the call to {0} is not waiting for a result")]
    NotPending(String),
    /// The provider's own endpoint needs a key, and this variable holds none.
    #[error("no API key: set {0}")]
    MissingKey(&'static str),
    /// The endpoint cannot be reached, even after retries.
    #[error("cannot reach the model's endpoint at {origin}")]
    Unreachable {
        /// The scheme, host and port.
        origin: String,
        /// The cause.
        source: reqwest::Error,
    },
    /// The endpoint answered with an error status, and retrying is ruled out or did not help.
    #[error("the request was refused with status {status}: {message}")]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The provider's explanation.
        message: String,
        /// How long the provider asks us to wait.
        retry_after: Option<Duration>,
    },
    /// The provider reported a failure in the body of a response.
    #[error("the provider reported an error: {0}")]
    Provider(String),
    /// The stream ended before the reply was whole.
    #[error("the reply was cut short; none of it was kept, and none of its calls ran")]
    CutShort,
    /// The response does not have this API's shape.
    #[error("cannot read the response: {0}")]
    Unreadable(String),
    /// The model still wanted to go on after this many requests in one turn.
    #[error("stopped after {0} steps, with the model still calling tools")]
    StepLimit(usize),
}
