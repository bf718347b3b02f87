//! HTTP replies: one JSON body where that is all there is to say, and otherwise a stream of events.

use std::{
    convert::Infallible,
    fmt,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{
    StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::{self, BoxStream},
};
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{ACCEPT, ALLOW, CACHE_CONTROL, CONTENT_TYPE},
};
use http_body_util::{Either, Full};
use hyper::body::{Frame, SizeHint};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Json, Message, Response, RpcError,
    outbox::{self, Outbox, Outgoing},
};

/// Well under the 60 s of silence after which nginx and cloud load balancers give up.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
const JSON: &str = "application/json";

/// An HTTP response.
pub type HttpResponse = http::Response<Body>;

/// A body that is whole, or a stream of events.
pub struct Body(Either<Full<Bytes>, BoxStream<'static, Framed>>);

type Framed = Result<Frame<Bytes>, Infallible>;

/// Why a request was turned away before any of it ran.
#[derive(Debug)]
pub struct Refusal(Box<Refused>);

#[derive(Debug)]
struct Refused {
    status: StatusCode,
    response: Response,
    headers: HeaderMap,
    notes: http::Extensions,
}

/// The last message of an exchange, as one line, and the status if it is also the first.
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) line: String,
}

/// What a host means by closing the connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnDisconnect {
    /// From 2026-07-28 that is how a request is cancelled.
    Cancel,
    /// Until 2025-11-25 it "SHOULD NOT be interpreted as the client cancelling its request".
    Finish,
}

/// The work on one HTTP request, and the messages that it sends meanwhile.
pub(super) struct Exchange<Held: Send + 'static> {
    /// `None` once it has ended.
    work: Option<BoxFuture<'static, Option<Answer>>>,
    answer: Option<Answer>,
    messages: Outgoing,
    on_disconnect: OnDisconnect,
    held: Option<Held>,
}

enum Step {
    Message(Message),
    Silence,
    Answer(Answer),
    End,
}

/// A reply whose body is whole.
pub fn reply(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> HttpResponse {
    let mut reply = HttpResponse::new(Body(Either::Left(Full::new(body.into()))));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}

pub(super) fn accepted() -> HttpResponse {
    let mut reply = HttpResponse::new(Body(Either::Left(Full::default())));
    *reply.status_mut() = StatusCode::ACCEPTED;
    reply
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Framed>> {
        match &mut self.0 {
            Either::Left(whole) => Pin::new(whole).poll_frame(context),
            Either::Right(events) => events.poll_next_unpin(context),
        }
    }

    fn size_hint(&self) -> SizeHint {
        if let Either::Left(whole) = &self.0 { whole.size_hint() } else { SizeHint::new() }
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.0, Either::Left(whole) if whole.is_end_stream())
    }
}

impl Refusal {
    /// A refusal whose body is a JSON-RPC error with this message.
    pub fn new(status: StatusCode, message: impl fmt::Display) -> Self {
        let is_ours = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        let code = if is_ours { RpcError::INTERNAL_ERROR } else { RpcError::INVALID_REQUEST };
        let mut refusal = Self::from(RpcError::new(code, message));
        refusal.0.status = status;
        refusal
    }

    /// The same refusal with one more header.
    #[must_use]
    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.0.headers.insert(name, value);
        self
    }

    /// The same refusal as the answer to the request with this id.
    #[must_use]
    pub fn of_request(mut self, id: Json) -> Self {
        self.0.response.id = id;
        self
    }

    /// Attaches something for our own records, which the host is not sent.
    pub fn with_note(mut self, note: impl Clone + Send + Sync + 'static) -> Self {
        self.0.notes.insert(note);
        self
    }

    /// The note of this type.
    pub fn note<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.0.notes.get()
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.0.status
    }

    /// What the host is sent.
    pub fn into_reply(self) -> HttpResponse {
        let Refused { status, response, headers, .. } = *self.0;
        let mut reply = reply(status, JSON, Message::from(response).to_line());
        reply.headers_mut().extend(headers);
        reply
    }

    pub(super) fn answering(response: Response) -> Self {
        Self(Box::new(Refused {
            status: StatusCode::BAD_REQUEST,
            response,
            headers: HeaderMap::new(),
            notes: http::Extensions::new(),
        }))
    }

    pub(super) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn method_not_allowed(message: &str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, message)
            .with_header(ALLOW, HeaderValue::from_static("GET, POST"))
    }
}

impl From<RpcError> for Refusal {
    fn from(error: RpcError) -> Self {
        Self::answering(Response { id: Json::literal("null"), outcome: Err(error) })
    }
}

impl Answer {
    pub(super) fn ok(response: Response) -> Self {
        Self { status: StatusCode::OK, line: Message::from(response).to_line() }
    }
}

impl<Held: Send + 'static> Exchange<Held> {
    pub(super) fn begin<Work: Future<Output = Option<Answer>> + Send + 'static>(
        start: impl FnOnce(Outbox) -> Work,
        on_disconnect: OnDisconnect,
        held: Held,
    ) -> Self {
        let (outbox, messages) = outbox::open();
        let work = Some(Box::pin(start(outbox)) as _);
        Self { work, answer: None, messages, on_disconnect, held: Some(held) }
    }

    /// Waits for the first thing to say, which decides between JSON and a stream.
    pub(super) async fn reply(mut self, headers: &HeaderMap) -> HttpResponse {
        let accepts_events = accepts_events(headers);
        if !accepts_events {
            // A question then goes to the session's stream, or fails at once.
            self.messages.close();
        }
        loop {
            match self.step().await {
                Step::Answer(answer) if answer.status == StatusCode::ACCEPTED => return accepted(),
                Step::Answer(answer) => return reply(answer.status, JSON, answer.line),
                Step::Silence if !accepts_events => {}
                first => return self.stream(first.into_event()),
            }
        }
    }

    /// A stream that begins with `first`, or with a comment so that its headers are sent at once.
    pub(super) fn stream(mut self, first: Option<Bytes>) -> HttpResponse {
        // A body is polled only as fast as its host reads, and the work may hold a place in a
        // queue that others wait in.
        self.work = self.work.take().map(|work| {
            let task = AbortOnDropHandle::new(tokio::spawn(work));
            Box::pin(async { task.await.ok().flatten() }) as _
        });
        let rest = stream::unfold(self, |mut exchange| async {
            Some((exchange.step().await.into_event()?, exchange))
        });
        let events = stream::iter(first.or(Step::Silence.into_event())).chain(rest);
        let frames = events.map(|event| Ok(Frame::data(event))).boxed();
        let mut reply = HttpResponse::new(Body(Either::Right(frames)));
        let headers = reply.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
        reply
    }

    async fn step(&mut self) -> Step {
        if self.work.is_some() {
            // All are safe to cancel: the work is only borrowed, and `next` loses nothing.
            tokio::select! {
                biased;
                answer = OptionFuture::from(self.work.as_mut()) => {
                    self.work = None;
                    self.answer = answer.flatten();
                    self.messages.close();
                }
                message = self.messages.next() => return Step::Message(message),
                () = tokio::time::sleep(KEEP_ALIVE_INTERVAL) => return Step::Silence,
            }
        }
        match self.messages.try_next() {
            Some(message) => Step::Message(message),
            None => self.answer.take().map_or(Step::End, Step::Answer),
        }
    }
}

impl<Held: Send + 'static> Drop for Exchange<Held> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take().filter(|_| self.on_disconnect == OnDisconnect::Finish)
        {
            // It ends at the call's time-out at the latest, and whoever gave `held` can wait for it.
            let held = self.held.take();
            tokio::spawn(async move {
                work.await;
                drop(held);
            });
        }
    }
}

impl Step {
    fn into_event(self) -> Option<Bytes> {
        let line = match self {
            Self::Message(message) => message.to_line(),
            Self::Answer(answer) => answer.line,
            Self::Silence => return Some(Bytes::from_static(b":\n\n")),
            Self::End => return None,
        };
        Some(["event: message\ndata: ", &line, "\n"].concat().into())
    }
}

fn accepts_events(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|it| it.to_str().ok()).peekable();
    accepted.peek().is_none()
        || accepted.any(|it| ["text/event-stream", "text/*", "*/*"].iter().any(|k| it.contains(k)))
}
