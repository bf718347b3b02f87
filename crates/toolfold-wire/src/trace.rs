//! The debug log of a request's way through. It holds methods, ids and error codes, and never
//! arguments, results, addresses, headers or an error's text, any of which may be a secret.
//!
//! Fields are worked out only when the log is on. A [`Watcher`] lets the code above trace as well.

use tracing::{Span, debug, debug_span};

use crate::{Json, Object, Request, Response, Revision, RpcError};

/// Room for any method of MCP, or a UUID. The host chooses both, so they are also escaped.
const MAX_FIELD_BYTES: usize = 64;

/// Is told how a request ended. If it is dropped uncalled, the request was cancelled.
pub type Watch<E> = Box<dyn FnOnce(&Result<Object, E>) + Send + Sync>;

/// Sees each request of a host, those that the link answers itself included.
pub trait Watcher: Send + Sync {
    /// It may put a trace context of its own in the request's `_meta`, and must not block.
    fn arrived(&self, request: &mut Request, revision: Option<Revision>)
    -> Option<Watch<RpcError>>;
}

/// Gives the span in which the host's request is to be handled.
pub(crate) fn arrived(request: &Request) -> Span {
    let span =
        debug_span!("request", method = ?brief(&request.method), id = ?brief(request.id.text()));
    debug!(parent: &span, "arrived from the host");
    span
}

pub(crate) fn answered(response: &Response) {
    debug!(error_code = response.outcome.as_ref().err().map(|it| it.code()), "answering the host");
}

pub(crate) fn cancelled(id: &Json) {
    debug!(id = ?brief(id.text()), "the host cancelled a request");
}

pub(crate) fn sending_upstream(method: &str, upstream_id: u64) {
    debug!(method = ?brief(method), upstream_id, "sending upstream");
}

pub(crate) fn ended_upstream(upstream_id: u64, has_result: bool) {
    debug!(upstream_id, has_result, "the upstream's request ended");
}

fn brief(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_FIELD_BYTES)]
}
