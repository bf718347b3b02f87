//! What can go wrong. No error leaves a conversation unusable.

use std::time::Duration;

use toolfold_requests::Error as RequestError;

use crate::Api;

/// A failure of the library. A tool that fails is not one: the model is told, in an
/// [`Output`](crate::Output).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config cannot be read.
    #[error(transparent)]
    Config(#[from] toolfold_runtime::ConfigError),
    /// There is no folder in which to keep listings.
    #[error(transparent)]
    NoHome(#[from] toolfold_runtime::NoHome),
    /// The config has no such profile.
    #[error(transparent)]
    UnknownProfile(#[from] toolfold_runtime::UnknownProfile),
    /// The session has been closed. Calls that had not begun are still pending.
    #[error("the session is closed")]
    Closed,
    /// [`Supervisor::save`](crate::Supervisor::save) failed. Calls that had not been sent are still
    /// pending.
    #[error("cannot save the conversation")]
    NotSaved(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The config needs a cargo feature of this crate that the program was built without.
    #[error("{needed_by} needs toolfold-client's `{feature}` feature, which this program lacks")]
    MissingFeature {
        /// The feature's name.
        feature: &'static str,
        /// The part of the config.
        needed_by: String,
    },
    /// Hybrid search cannot be prepared. Search by words goes on.
    #[error(transparent)]
    Search(#[from] toolfold_runtime::SemanticError),
    /// [`Method::Native`](crate::Method::Native) was chosen for an API that has no such thing.
    #[error("{}", RequestError::NoNativeMethod(*.0))]
    NoNativeMethod(Api),
    /// More tools are pinned, or listed by the `flat` mode, than the API takes.
    #[error("{}", RequestError::TooManyTools { api: *api, count: *count, limit: *limit })]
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
    #[error("{}", RequestError::Unanswered(.0.clone()))]
    Unanswered(String),
    /// This call has been run or answered before, or belongs to another conversation.
    #[error("{}", RequestError::NotPending(.0.clone()))]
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
        source: toolfold_wire::http::Error,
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
    #[error("{}", RequestError::Provider(.0.clone()))]
    Provider(String),
    /// The stream ended before the reply was whole.
    #[error("{}", RequestError::CutShort)]
    CutShort,
    /// The response does not have this API's shape.
    #[error("{}", RequestError::Unreadable(.0.clone()))]
    Unreadable(String),
    /// The model still wanted to go on after this many requests in one turn.
    #[error("stopped after {0} steps, with the model still calling tools")]
    StepLimit(usize),
}

impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::NoNativeMethod(api) => Self::NoNativeMethod(api),
            RequestError::TooManyTools { api, count, limit } => {
                Self::TooManyTools { api, count, limit }
            }
            RequestError::Invalid(reason) => Self::Invalid(reason),
            RequestError::Unanswered(tool) => Self::Unanswered(tool),
            RequestError::NotPending(tool) => Self::NotPending(tool),
            RequestError::Provider(message) => Self::Provider(message),
            RequestError::CutShort => Self::CutShort,
            RequestError::Unreadable(reason) => Self::Unreadable(reason),
        }
    }
}
