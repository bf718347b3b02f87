//! Lets usage logs, metrics, traces and audits see what a session does.

use std::time::{Duration, Instant};

use toolfold_core::{Activation, ActivationReply, Tool};
use toolfold_wire::{
    Object, Watch,
    upstream::{Call, Failure},
};

use super::{CallError, Target};

/// Is called on the path of each request, so it must not block.
pub trait Observer: Send + Sync {
    /// A call is beginning. A trace context that is put in its `_meta` reaches what the call does.
    fn calling(&self, _params: &mut Object) -> Option<CallWatch> {
        None
    }

    /// A call, or a request for a prompt, a resource or a completion, is about to go to `server`.
    fn sending(&self, _server: &str, _call: &mut Call<'_>) -> Option<Watch<Failure>> {
        None
    }

    /// A call has ended, in whatever way.
    fn called(&self, event: &CallEvent<'_>);

    /// An activation has been answered.
    fn activated(&self, activation: &Activation, reply: &ActivationReply);

    /// A model has been shown a folded result, or has read some of one back.
    fn folded(&self, tokens: ResultTokens);
}

/// Is told how one call ended.
pub type CallWatch = Box<dyn FnOnce(&CallEvent<'_>) + Send + Sync>;

/// What folding has saved on one result, or what reading back has cost. Both figures are estimates.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ResultTokens {
    /// As the server sent it. Zero for what a built-in tool gives.
    pub original: usize,
    /// As the model got it.
    pub shown: usize,
}

/// One call.
#[derive(Debug)]
#[non_exhaustive]
pub struct CallEvent<'a> {
    /// The name in the call.
    pub name: &'a str,
    /// The tool, unless the call was refused.
    pub tool: Option<&'a Tool>,
    /// How it ended.
    pub outcome: CallOutcome,
    /// How long it took.
    pub elapsed: Duration,
    /// About how large its result was when it was passed on, if it had one.
    pub result_bytes: Option<usize>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    /// With a result.
    Ok,
    /// With an error from the tool or its server.
    Error,
    /// Policy stopped it, or there is no such tool.
    Refused,
    /// It was not sent, because of its arguments.
    Invalid,
    /// It did not run, because of its server.
    Unavailable,
    /// It may or may not have run.
    Unknown,
    /// Whoever made it stopped waiting.
    Cancelled,
}

impl CallOutcome {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Refused => "refused",
            Self::Invalid => "invalid",
            Self::Unavailable => "unavailable",
            Self::Unknown => "unknown",
            Self::Cancelled => "cancelled",
        }
    }

    pub(super) fn of(outcome: &Result<Object, CallError>) -> Self {
        match outcome {
            Ok(result) if result.decode("isError") == Some(true) => Self::Error,
            Ok(_) => Self::Ok,
            Err(
                CallError::Upstream(_)
                | CallError::ArgumentsRejected { .. }
                | CallError::Denied { .. }
                | CallError::Unfinished { .. },
            ) => Self::Error,
            Err(CallError::Refused(_) | CallError::Suspended(_) | CallError::Stopped(_)) => {
                Self::Refused
            }
            Err(CallError::InvalidArguments(_)) => Self::Invalid,
            Err(CallError::Unavailable { .. }) => Self::Unavailable,
            Err(CallError::OutcomeUnknown { .. }) => Self::Unknown,
        }
    }
}

/// Reports a call when it is dropped, so that a cancelled one is reported too.
pub(super) struct Observation<'a> {
    observer: Option<(&'a dyn Observer, Instant)>,
    watch: Option<CallWatch>,
    pub(super) name: &'a str,
    pub(super) target: Option<Target>,
    outcome: CallOutcome,
    result_bytes: Option<usize>,
}

impl<'a> Observation<'a> {
    pub(super) fn begin(
        observer: Option<&'a dyn Observer>,
        name: &'a str,
        params: &mut Object,
    ) -> Self {
        let watch = observer.and_then(|observer| observer.calling(params));
        let observer = observer.map(|observer| (observer, Instant::now()));
        Self {
            observer,
            watch,
            name,
            target: None,
            outcome: CallOutcome::Cancelled,
            result_bytes: None,
        }
    }

    pub(super) fn end(mut self, outcome: Result<Object, CallError>) -> Result<Object, CallError> {
        self.result_bytes = outcome.as_ref().ok().map(Object::size);
        self.outcome = CallOutcome::of(&outcome);
        outcome
    }
}

impl Drop for Observation<'_> {
    fn drop(&mut self) {
        let Self { name, outcome, result_bytes, .. } = *self;
        tracing::debug!(?outcome, "ended");
        if let Some((observer, began)) = self.observer {
            let target = self.target.as_ref().filter(|_| outcome != CallOutcome::Refused);
            let tool = target.map(Target::tool);
            let event = CallEvent { name, tool, outcome, elapsed: began.elapsed(), result_bytes };
            observer.called(&event);
            if let Some(watch) = self.watch.take() {
                watch(&event);
            }
        }
    }
}
