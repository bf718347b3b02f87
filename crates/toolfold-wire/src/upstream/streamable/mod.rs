//! The Streamable HTTP transport, with a session until 2025-11-25 and without one after.

mod standing;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{
    HeaderMap, HeaderValue, Method,
    header::{ACCEPT, CONTENT_TYPE},
};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::{
    endpoint::Remote,
    failure::Failure,
    posting::{POST_TIMEOUT, post_all, post_until_accepted},
    remote_client::{Events, JSON, RemoteClient, read_body},
    reopening::Reopening,
    reply::{Asked, Reply, unexpected},
    switchboard::Switchboard,
};
use crate::{
    Json, Message, Object, Request, Revision, RpcError, headers, http::Request as HttpRequest,
    outbox::Outgoing,
};

/// For courtesies that must not hold up a start or a shutdown.
const COURTESY_TIMEOUT: Duration = Duration::from_secs(1);
/// A transport that does not know a session says so at once.
const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// Before resuming a stream whose server gave no `retry`.
const RESUME_PAUSE: Duration = Duration::from_millis(500);
/// Tries in a row that fail to resume a stream, after which its call is given up.
const MAX_FAILED_RESUMPTIONS: usize = 5;
/// The requests that open a connection, and so are no caller's.
const GREETINGS: [&str; 2] = ["initialize", "server/discover"];

pub(super) struct Streamable {
    inner: Arc<Inner>,
    _poster: AbortOnDropHandle<()>,
    standing_stream: OnceLock<AbortOnDropHandle<()>>,
}

struct Inner {
    client: RemoteClient,
    switchboard: Arc<Switchboard>,
    session_id: OnceLock<HeaderValue>,
    session_revision: OnceLock<Revision>,
}

impl Streamable {
    pub(super) fn new(
        remote: &Remote,
        switchboard: Arc<Switchboard>,
        outgoing: Outgoing,
    ) -> Result<Self, Failure> {
        let client = RemoteClient::new(remote)?;
        let inner = Arc::new(Inner {
            client,
            switchboard,
            session_id: OnceLock::new(),
            session_revision: OnceLock::new(),
        });
        let posting = inner.clone();
        let poster = tokio::spawn(async move {
            let http = &*posting;
            let post = |message: Message| {
                let send = move || http.post(message.clone(), None, http.session_headers());
                post_until_accepted(&http.switchboard, send)
            };
            post_all(outgoing, post).await;
        });
        Ok(Self {
            inner,
            _poster: AbortOnDropHandle::new(poster),
            standing_stream: OnceLock::new(),
        })
    }

    /// Posts a request and hands the switchboard all that comes back, up to the response.
    pub(super) async fn request(
        &self,
        id: u64,
        request: Request,
        revision: Revision,
        tool_json: Option<&str>,
    ) -> Result<(), Failure> {
        let Inner { switchboard, session_id, .. } = &*self.inner;
        let mut headers = self.inner.session_headers();
        if revision.is_stateless() {
            headers = routing_headers(&request, revision, tool_json);
        }
        let opens_session = request.method == "initialize";
        let reply = self.inner.post(request.into(), Some(id), headers).await;
        if opens_session && let Some(given) = reply.as_ref().ok().and_then(Reply::session_id) {
            session_id.get_or_init(|| given.clone());
        }
        let outcome = match reply {
            Ok(Reply::Events(events)) => return self.inner.follow(id, *events, revision).await,
            Ok(Reply::Accepted(response)) => {
                let status = response.status();
                let body = read_body(response, switchboard.max_message_bytes).await?;
                switchboard.deliver(body.clone(), Some(id)).await;
                return if switchboard.is_pending(id) {
                    Err(unexpected(status, &body))
                } else {
                    Ok(())
                };
            }
            Ok(Reply::Answered(outcome)) => outcome,
            Ok(Reply::Doubtful(error)) => Err(Box::pin(self.inner.settle_doubt(error)).await),
            Err(failure) => Err(failure),
        };
        if let Err(Failure::Closed(reason)) = &outcome {
            switchboard.retire(reason);
        }
        switchboard.finish(id, outcome);
        Ok(())
    }

    /// Servers that refuse a notification mostly work all the same, so that is no failure.
    pub(super) async fn post(&self, message: Message) -> Result<(), Failure> {
        let posting = self.inner.post(message, None, self.inner.session_headers());
        match tokio::time::timeout(POST_TIMEOUT, posting).await {
            Ok(Ok(_) | Err(Failure::Status { .. } | Failure::Closed(_))) => Ok(()),
            Ok(Err(failure)) => Err(failure),
            Err(_) => Err(Failure::TimedOut(POST_TIMEOUT)),
        }
    }

    pub(super) fn begin_session(&self, revision: Revision) {
        self.inner.session_revision.get_or_init(|| revision);
    }

    pub(super) fn has_session(&self) -> bool {
        self.inner.session_id.get().is_some()
    }

    /// Opens the GET stream on which a session's server sends what belongs to no request. Servers
    /// drop such messages while there is none, so the first call waits for it briefly.
    pub(super) async fn open_standing_stream(&self) {
        let (opened, is_open) = oneshot::channel();
        let task = tokio::spawn(standing::keep_open(self.inner.clone(), opened));
        self.standing_stream.get_or_init(|| AbortOnDropHandle::new(task));
        tokio::time::timeout(COURTESY_TIMEOUT, is_open).await.ok();
    }

    pub(super) async fn end_session(&self) {
        if let Some(task) = self.standing_stream.get() {
            task.abort();
        }
        if self.has_session() {
            let request = HttpRequest::new(Method::DELETE, self.inner.client.url.clone());
            let deletion = self.inner.send(request, self.inner.session_headers(), None);
            tokio::time::timeout(COURTESY_TIMEOUT, deletion).await.ok();
        }
    }
}

impl Inner {
    async fn send(
        &self,
        request: HttpRequest,
        headers: HeaderMap,
        id: Option<u64>,
    ) -> Result<Reply, Failure> {
        let asked = Asked {
            id,
            is_in_session: headers.contains_key(headers::SESSION_ID),
            max_message_bytes: self.switchboard.max_message_bytes,
        };
        self.client.send(request.with_headers(headers), asked).await
    }

    async fn post(
        &self,
        message: Message,
        id: Option<u64>,
        mut headers: HeaderMap,
    ) -> Result<Reply, Failure> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        // A cookie that one caller has earned must not go with the calls of another.
        let is_greeting =
            matches!(&message, Message::Request(it) if GREETINGS.contains(&&*it.method));
        let request = HttpRequest::post(self.client.url.clone(), message.to_line())
            .taking_cookies(is_greeting || !self.switchboard.is_shared);
        self.send(request, headers, id).await
    }

    /// An error came from the transport, before anything ran, only if a ping gets the same one.
    async fn settle_doubt(&self, error: RpcError) -> Failure {
        let Ok(ticket) = self.switchboard.enter("ping", None, &mut Object::new()) else {
            return Failure::Answered(error);
        };
        let ping =
            Request { id: Json::of(&ticket.id), method: "ping".into(), params: Object::new() };
        let pinging = self.post(ping.into(), Some(ticket.id), self.session_headers());
        match tokio::time::timeout(PING_TIMEOUT, pinging).await {
            Ok(Ok(Reply::Doubtful(same))) if same.code() == error.code() => {
                return Failure::Closed(format!("its session expired: {}", error.message()));
            }
            Ok(Err(Failure::Closed(reason))) => self.switchboard.retire(&reason),
            _ => {}
        }
        Failure::Answered(error)
    }

    async fn get(&self, last_event_id: Option<&str>) -> Result<Events, Failure> {
        let mut headers = self.session_headers();
        if let Some(id) = last_event_id.and_then(|id| id.try_into().ok()) {
            headers.insert("last-event-id", id);
        }
        let request = self.client.stream_request().taking_cookies(!self.switchboard.is_shared);
        self.send(request, headers, None).await?.into_events()
    }

    /// Reads a request's stream. A session's server may end it early, to be resumed (SEP-1699).
    async fn follow(&self, id: u64, mut events: Events, revision: Revision) -> Result<(), Failure> {
        let (mut last_id, mut retry) = (None, RESUME_PAUSE);
        let mut pauses = Reopening::awaited();
        loop {
            let failure = match self.pump(&mut events, Some(id)).await {
                Ok(()) if !self.switchboard.is_pending(id) => {
                    events.release();
                    return Ok(());
                }
                Ok(()) => Failure::Broken("it ended the stream without an answer".into()),
                Err(failure @ Failure::Broken(_)) => failure,
                Err(failure) => return Err(failure),
            };
            last_id = events.decoder.last_id().map(str::to_owned).or(last_id);
            retry = events.decoder.retry().unwrap_or(retry);
            let Some(last_id) = last_id.as_deref().filter(|_| !revision.is_stateless()) else {
                return Err(failure);
            };
            if events.has_carried_message {
                pauses.reset();
            }
            events = Box::pin(self.resume(last_id, retry, &mut pauses)).await.ok_or(failure)?;
        }
    }

    async fn resume(
        &self,
        last_id: &str,
        retry: Duration,
        pauses: &mut Reopening,
    ) -> Option<Events> {
        let mut pause = retry;
        for _ in 0..MAX_FAILED_RESUMPTIONS {
            pauses.wait(Some(pause)).await;
            match self.get(Some(last_id)).await {
                Err(failure) if failure.is_passing() => {
                    pause = failure.retry_after().unwrap_or(retry)
                }
                outcome => return outcome.ok(),
            }
        }
        None
    }

    /// Delivers events until the stream ends, or until `request` has its answer.
    async fn pump(&self, events: &mut Events, request: Option<u64>) -> Result<(), Failure> {
        while request.is_none_or(|id| self.switchboard.is_pending(id))
            && let Some(event) = events.next().await?
        {
            if event.name == "message" && !event.data.is_empty() {
                self.switchboard.deliver(event.data, request).await;
            }
        }
        Ok(())
    }

    fn session_headers(&self) -> HeaderMap {
        let mut map = HeaderMap::new();
        if let Some(id) = self.session_id.get() {
            map.insert(headers::SESSION_ID, id.clone());
        }
        if let Some(revision) = self.session_revision.get() {
            map.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        map
    }
}

/// The headers that mirror a stateless request's body (SEP-2243).
fn routing_headers(request: &Request, revision: Revision, tool_json: Option<&str>) -> HeaderMap {
    let mut map = HeaderMap::new();
    map.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
    map.insert(headers::METHOD, headers::encode(&request.method));
    if let Some(subject) = headers::subject(&request.method, &request.params) {
        map.insert(headers::NAME, headers::encode(&subject));
    }
    let mirrored = tool_json.and_then(|it| headers::mirrored_parameters(it).ok());
    for parameter in mirrored.unwrap_or_default() {
        if let Some(value) = parameter.value(&request.params) {
            map.insert(parameter.header, headers::encode(&value));
        }
    }
    map
}
