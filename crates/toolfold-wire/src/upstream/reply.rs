//! The one place that decides what an HTTP reply means, for every request of both HTTP transports.
//!
//! The body counts before the status. Frameworks give a tool's own answer whatever status the tool
//! chose, and a request that has been answered has run.

use std::time::Duration;

use bytes::Bytes;
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE},
};

use super::{
    excerpt::excerpt,
    failure::Failure,
    remote_client::{EVENT_STREAM, Events, without_tokens},
    switchboard::{Outcome, read_id},
};
use crate::{
    Fault, Malformed, Message, RpcError, headers::SESSION_ID, http::Response, sse::Decoder,
};

/// What servers send in place of the specification's 404 for a session that they do not know.
const SESSION_COMPLAINTS: [&str; 2] = ["session", "not initialized"];
/// The body of a failure comes with its status, or not at all.
const BODY_PATIENCE: Duration = Duration::from_secs(5);
/// A complaint about the session is one sentence.
const COMPLAINT_BYTES: usize = 4096;

/// What is known of the request, as far as the meaning of its reply depends on it.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    /// The JSON-RPC id, if it is a request.
    pub(super) id: Option<u64>,
    pub(super) is_in_session: bool,
    pub(super) max_message_bytes: usize,
}

/// A reply that is no refusal. Of the failures, [`Failure::Closed`] says that the session is gone.
pub(super) enum Reply {
    Events(Box<Events>),
    /// Success, with the body unread.
    Accepted(Response),
    /// The request's own answer, under a status of failure.
    Answered(Outcome),
    /// The request's own error, under the status of an expired session. It comes from the
    /// transport of some servers, and from the tools of others.
    Doubtful(RpcError),
}

pub(super) async fn interpret(mut response: Response, asked: Asked) -> Result<Reply, Failure> {
    let status = response.status();
    if status.is_success() && is_event_stream(&response) {
        return Ok(Reply::Events(Box::new(Events::new(response, asked.max_message_bytes))));
    }
    if status.is_success() {
        return Ok(Reply::Accepted(response));
    }
    let body = read_what_comes(&mut response, asked.max_message_bytes).await;
    let answer = asked.id.and_then(|id| messages(&response, &body).find_map(|it| answer(it, id)));
    let says_expired = asked.is_in_session
        && (status == StatusCode::NOT_FOUND
            || status == StatusCode::BAD_REQUEST && complains(&body));
    match answer {
        None | Some(Err(Failure::Answered(_))) if wants_login(&response) => {
            Err(refusal(&response, &body))
        }
        Some(Err(Failure::Answered(error))) if !error.has_own_status() => {
            let message = format!("{} (HTTP {})", error.message(), status.as_u16());
            let error = error.with_message(&message);
            Ok(if says_expired {
                Reply::Doubtful(error)
            } else {
                Reply::Answered(Err(Failure::Answered(error)))
            })
        }
        Some(outcome) => Ok(Reply::Answered(outcome)),
        None if says_expired => {
            let (code, excerpt) = (status.as_u16(), excerpt(status, &body));
            Err(Failure::Closed(format!("its session expired (HTTP {code} {excerpt})")))
        }
        None => {
            let mut excerpt = excerpt(status, &body);
            if let Some(proxy) = response.possible_author() {
                excerpt = format!("through {proxy}, which NO_PROXY would avoid: {excerpt}");
            }
            if let Some(place) = destination(&response) {
                excerpt = format!("to {place}; if it has moved there, change its `url`: {excerpt}");
            }
            let retry_after = response.retry_after();
            Err(Failure::Status { status: status.as_u16(), excerpt, retry_after })
        }
    }
}

/// A REST service's reply is the call's result, unless it asks for other credentials.
pub(super) async fn unless_refused(
    mut response: Response,
    limit: usize,
) -> Result<Response, Failure> {
    if !wants_login(&response) {
        return Ok(response);
    }
    let body = read_what_comes(&mut response, limit).await;
    Err(refusal(&response, &body))
}

/// The failure for a successful reply that lacks what was asked for.
pub(super) fn unexpected(status: StatusCode, body: &[u8]) -> Failure {
    Failure::Status { status: status.as_u16(), excerpt: excerpt(status, body), retry_after: None }
}

/// Whether this status, without an answer, shows that the request did not run.
pub(super) fn turns_away(status: u16) -> bool {
    match status {
        // Frameworks send 408 for a handler that ran too long, 424 is about work that was tried,
        // and nginx's 444 stands for a closed connection.
        408 | 424 | 444 => false,
        // With 302 and 303 a server points to the result of a POST that it has processed.
        301 | 307 | 308 | 400..=451 => true,
        _ => false,
    }
}

/// Whether the same request may well succeed later.
pub(super) fn is_passing(status: u16) -> bool {
    matches!(status, 408 | 409 | 425 | 429 | 500 | 502..)
}

impl Reply {
    /// The id that a server gives with its answer to `initialize`.
    pub(super) fn session_id(&self) -> Option<&HeaderValue> {
        match self {
            Self::Events(events) => events.response.headers().get(SESSION_ID),
            Self::Accepted(response) => response.headers().get(SESSION_ID),
            Self::Answered(_) | Self::Doubtful(_) => None,
        }
    }

    /// The reply to a GET, which must be a stream.
    pub(super) fn into_events(self) -> Result<Events, Failure> {
        match self {
            Self::Events(events) => Ok(*events),
            Self::Accepted(response) => Err(unexpected(response.status(), b"")),
            Self::Answered(_) | Self::Doubtful(_) => unreachable!("a GET has no id to answer"),
        }
    }
}

fn wants_login(response: &Response) -> bool {
    let status = response.status();
    // An access proxy puts its challenge on the redirect to its sign-in page.
    let may_challenge = status == StatusCode::FORBIDDEN || status.is_redirection();
    status == StatusCode::UNAUTHORIZED || may_challenge && !challenge(response).is_empty()
}

fn refusal(response: &Response, body: &[u8]) -> Failure {
    let (status, challenge) = (response.status(), challenge(response));
    Failure::Unauthorized { status: status.as_u16(), challenge, excerpt: excerpt(status, body) }
}

fn challenge(response: &Response) -> String {
    let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter();
    challenges.filter_map(|it| it.to_str().ok()).collect::<Vec<_>>().join(", ")
}

/// Where a redirect leads, in words that leave out the path, which may be a secret.
fn destination(response: &Response) -> Option<String> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
    let (from, to) = (response.url(), response.url().join(location?.to_str().ok()?).ok()?);
    Some(if to.origin() != from.origin() {
        to.origin().ascii_serialization()
    } else if to.path().strip_suffix('/') == Some(from.path()) {
        "the same address with a final /".to_owned()
    } else {
        "another path of its own".to_owned()
    })
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default();
    let essence = kind.get(..EVENT_STREAM.len()).unwrap_or_default();
    essence.eq_ignore_ascii_case(EVENT_STREAM.as_bytes())
}

/// A body that breaks off, stalls or is too large does not hide the status.
async fn read_what_comes(response: &mut Response, limit: usize) -> Bytes {
    let mut body = Vec::new();
    let reading = async {
        while body.len() <= limit
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    tokio::time::timeout(BODY_PATIENCE, reading).await.ok();
    without_tokens(response, body.into())
}

fn messages(response: &Response, body: &Bytes) -> impl Iterator<Item = Bytes> {
    let mut decoder = Decoder::new(usize::MAX);
    if is_event_stream(response) {
        decoder.push(body).and_then(|()| decoder.push(b"\n\n")).ok();
    }
    std::iter::from_fn(move || Some(decoder.pop()?.data)).chain([body.clone()])
}

/// What `message` says of the request with this id, if anything.
fn answer(message: Bytes, id: u64) -> Option<Outcome> {
    let parsed =
        Message::parse_batch(&message).unwrap_or_else(|| vec![Message::parse(message.clone())]);
    let has_result = || memchr::memmem::find(&message, br#""result""#).is_some();
    parsed.into_iter().find_map(|parsed| match parsed {
        Ok(Message::Response(response)) => {
            // These say what to change in the request, whether or not the server read its id.
            let is_about_form = response.outcome.as_ref().is_err_and(RpcError::is_about_form);
            let is_own = read_id(&response.id) == Some(id) || is_about_form;
            is_own.then(|| response.outcome.map_err(Failure::Answered))
        }
        Err(Malformed { id: given, is_response: true, fault }) => {
            // The id may stand behind the place where the text broke off.
            let is_own = given.map_or(fault == Fault::NotJson, |given| read_id(&given) == Some(id));
            (is_own && has_result()).then_some(Err(Failure::Unreadable(fault)))
        }
        _ => None,
    })
}

fn complains(body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&body[..body.len().min(COMPLAINT_BYTES)]).to_lowercase();
    SESSION_COMPLAINTS.iter().any(|complaint| text.contains(complaint))
}
