//! One host's connection, whatever carries it: its era, its requests in flight and its session.

use std::{
    collections::{HashMap, hash_map::Entry},
    panic::AssertUnwindSafe,
    sync::{Arc, Once},
};

use futures_util::{
    FutureExt,
    future::{AbortHandle, Abortable},
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    feed::Feed,
    handle::{Host, Route, Shared, Turn},
    kept::{self, CAPABILITIES_BYTES, Quota, Share},
    listen::MAX_SUBSCRIPTIONS,
    service::{Service, Subscription},
    stateless::{self, Stateless},
};
use crate::{
    Json, Notification, Object, Request, Response, Revision, RpcError, implementation,
    outbox::Outbox, revision::VERSION_KEY, roots, trace,
};

/// Far above what a host has open, and small enough that a runaway one cannot exhaust memory.
const MAX_IN_FLIGHT: usize = 10_000;
/// Hosts are known by how their names begin, and over HTTP the name travels in the session's id.
const MAX_NAME_CHARS: usize = 32;

/// Serves one host. Each request chooses its own era, so a host may discover and then initialize.
pub(super) struct Link {
    pub(super) service: Arc<dyn Service>,
    stateless: Stateless,
    closing: CancellationToken,
    shared: Arc<Shared>,
    handshake: Mutex<Option<Handshake>>,
    in_flight: Mutex<HashMap<Json, AbortHandle>>,
    subscriptions: Mutex<HashMap<String, (Subscription, Share)>>,
    quota: Quota,
    /// It outlasts each stream, so that a host that reconnects hears what changed meanwhile.
    feed: Feed,
    following: Once,
}

/// What `initialize` settled.
#[derive(Clone, Debug)]
pub(super) struct Handshake {
    /// The revision agreed on.
    pub(super) revision: Revision,
    /// The host's capabilities.
    pub(super) capabilities: Json,
    /// The host's `clientInfo`, of which only the name is kept.
    pub(super) client_info: Option<Json>,
}

/// Frees a request's id when its work ends, however it ends.
struct InFlight {
    link: Arc<Link>,
    id: Json,
}

impl Link {
    /// A link to a host that has said nothing yet, or that resumes an earlier handshake.
    pub(super) fn new(
        service: Arc<dyn Service>,
        handshake: Option<Handshake>,
        quota: Quota,
    ) -> Arc<Self> {
        let closing = CancellationToken::new();
        Arc::new(Self {
            stateless: Stateless::new(service.clone(), quota.clone(), closing.clone()),
            service,
            closing,
            shared: Arc::default(),
            handshake: Mutex::new(handshake),
            in_flight: Mutex::default(),
            subscriptions: Mutex::default(),
            quota,
            feed: Feed::default(),
            following: Once::new(),
        })
    }

    /// What `initialize` settled, if the host has sent it.
    pub(super) fn handshake(&self) -> Option<Handshake> {
        self.handshake.lock().clone()
    }

    /// Answers a request, or gives `None` if the host cancels it. It can be cancelled from the
    /// moment of this call, before the future is first polled.
    pub(super) fn answer(
        self: &Arc<Self>,
        request: Request,
        outbox: Outbox,
    ) -> impl Future<Output = Option<Response>> + Send + use<> {
        let (abort, registration) = AbortHandle::new_pair();
        let admitted = self.admit(&request.id, abort);
        let span = trace::arrived(&request);
        let answering = async move {
            let id = request.id.clone();
            let outcome = match admitted {
                Ok(in_flight) => {
                    let bytes = request.params.size();
                    let work = surviving(in_flight.link.dispatch(request, bytes, outbox));
                    Abortable::new(work, registration).await.ok()?
                }
                Err(error) => Err(error),
            };
            let response = Response { id, outcome };
            trace::answered(&response);
            Some(response)
        };
        answering.instrument(span)
    }

    /// Takes a notification from the host.
    pub(super) fn notified(&self, notification: Notification) {
        if notification.method == roots::CHANGED {
            *self.shared.roots.lock() = None;
        }
        if notification.method != "notifications/cancelled" {
            return self.service.notified(notification);
        }
        let Some(id) = notification.params.get("requestId") else { return };
        trace::cancelled(id);
        if let Some(work) = self.in_flight.lock().get(&respelled(id)) {
            work.abort();
        }
    }

    /// Takes the host's answer to a question, and says whether that question was open here.
    pub(super) fn answered(&self, response: Response) -> bool {
        self.shared.questions.answer(response)
    }

    /// Sends a session's host what belongs to none of its requests, until the link closes.
    pub(super) async fn stream_changes(&self, outbox: Outbox) {
        self.following.call_once(|| self.service.follow(&self.feed));
        self.shared.add_standing_outbox(outbox);
        let forward = async {
            // While the host is slow, changes stay in the feed, where they merge.
            while let Some(outbox) = self.shared.standing_outbox() {
                outbox.room().await;
                let change = self.feed.next().await;
                let has_session = self.handshake.lock().is_some();
                if has_session && let Some(newest) = self.shared.standing_outbox() {
                    newest.send(change.into()).await.ok();
                }
            }
        };
        self.closing.run_until_cancelled(forward).await;
    }

    /// Ends the streams of changes and the open questions. Other requests may still finish.
    pub(super) fn close(&self) {
        self.closing.cancel();
        self.shared.questions.abandon_all();
        self.subscriptions.lock().clear();
    }

    pub(super) fn has_log_level(&self) -> bool {
        self.shared.log_level.lock().is_some()
    }

    pub(super) fn has_subscriptions(&self) -> bool {
        !self.subscriptions.lock().is_empty()
    }

    /// Answers a request that has a connection to itself. Its id may be another host's too, and
    /// dropping the future is the only way to cancel it. Whoever accepts connections limits these.
    pub(super) fn answer_alone(
        self: &Arc<Self>,
        request: Request,
        message_bytes: usize,
        outbox: Outbox,
    ) -> impl Future<Output = Response> + Send + use<> {
        let link = self.clone();
        let span = trace::arrived(&request);
        let answering = async move {
            let id = request.id.clone();
            let outcome = surviving(link.dispatch(request, message_bytes, outbox)).await;
            let response = Response { id, outcome };
            trace::answered(&response);
            response
        };
        answering.instrument(span)
    }

    fn admit(self: &Arc<Self>, id: &Json, abort: AbortHandle) -> Result<InFlight, RpcError> {
        let mut in_flight = self.in_flight.lock();
        if in_flight.len() >= MAX_IN_FLIGHT {
            let why = format_args!("{MAX_IN_FLIGHT} requests are in flight, which is the limit.");
            return Err(RpcError::internal(why));
        }
        let id = respelled(id);
        let Entry::Vacant(slot) = in_flight.entry(id.clone()) else {
            let why = "A request with this id is still in flight.";
            return Err(RpcError::new(RpcError::INVALID_REQUEST, why));
        };
        slot.insert(abort);
        Ok(InFlight { link: self.clone(), id })
    }

    async fn dispatch(
        &self,
        mut request: Request,
        message_bytes: usize,
        outbox: Outbox,
    ) -> Result<Object, RpcError> {
        let routed_on = ["name", "arguments", "uri", "taskId", "_meta"];
        if let Some(name) = routed_on.iter().find(|name| request.params.doubles(name)) {
            return Err(RpcError::invalid_params(format_args!("`{name}` is given twice.")));
        }
        let watch = self.service.watcher().and_then(|watcher| {
            let revision = self.revision_of(&request);
            watcher.arrived(&mut request, revision)
        });
        let meta = request.params.object("_meta").unwrap_or_default();
        let outcome = if stateless::applies(&request.method, &meta) {
            Box::pin(self.stateless.answer(request, message_bytes, meta, outbox)).await
        } else {
            self.answer_in_session(request, Turn::new(outbox, self.quota.company(), &meta)).await
        };
        if let Some(watch) = watch {
            watch(&outcome);
        }
        outcome
    }

    fn revision_of(&self, request: &Request) -> Option<Revision> {
        let own = request.params.object("_meta").and_then(|meta| meta.decode(VERSION_KEY));
        own.or_else(|| Some(self.handshake.lock().as_ref()?.revision))
    }

    async fn answer_in_session(
        &self,
        request: Request,
        mut turn: Turn,
    ) -> Result<Object, RpcError> {
        let Request { method, params, .. } = request;
        if method == "initialize" {
            *self.handshake.lock() = Some(negotiate(&params));
        }
        // Like most servers, we also answer a host that skipped the handshake.
        let Handshake { revision, capabilities, client_info } =
            self.handshake().unwrap_or_else(|| negotiate(&Object::new()));
        turn.client_info = client_info;
        let host = Host::new(capabilities, Route::Session(self.shared.clone()), turn);
        let missing =
            |name| RpcError::invalid_params(format_args!("`{name}` is missing or wrong."));
        let uri = || params.decode::<String>("uri").ok_or_else(|| missing("uri"));
        match &*method {
            "initialize" => {
                let described = self.service.describe(&host).with("serverInfo", implementation());
                return Ok(described.with("protocolVersion", Json::of(&revision)));
            }
            "ping" => {}
            "logging/setLevel" => {
                let level = params.decode("level").ok_or_else(|| missing("level"))?;
                *self.shared.log_level.lock() = Some(level);
            }
            "resources/subscribe" => self.subscribe(uri()?, host).await?,
            "resources/unsubscribe" => drop(self.subscriptions.lock().remove(&uri()?)),
            _ => return self.service.clone().handle(method, params, host).await.map(for_session),
        }
        Ok(Object::new())
    }

    async fn subscribe(&self, uri: String, host: Host) -> Result<(), RpcError> {
        if self.subscriptions.lock().len() >= MAX_SUBSCRIPTIONS {
            let why =
                format_args!("{MAX_SUBSCRIPTIONS} resources are subscribed, which is the limit.");
            return Err(RpcError::internal(why));
        }
        let share = self.quota.take_for_subscription(&uri)?;
        let subscription =
            self.service.clone().subscribe(uri.clone(), host, self.feed.clone()).await?;
        self.subscriptions.lock().insert(uri, (subscription, share));
        Ok(())
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.link.in_flight.lock().remove(&self.id);
    }
}

/// A panic fails its own request and no other.
fn surviving(
    work: impl Future<Output = Result<Object, RpcError>>,
) -> impl Future<Output = Result<Object, RpcError>> {
    let caught = AssertUnwindSafe(work).catch_unwind();
    caught.map(|outcome| outcome.unwrap_or_else(|_| Err(RpcError::internal("Toolfold hit a bug."))))
}

/// The host's revision if we speak it with a handshake, and otherwise the newest that we do.
pub(super) fn negotiate(params: &Object) -> Handshake {
    let asked = params.decode::<Revision>("protocolVersion").filter(|it| !it.is_stateless());
    let name = params.object("clientInfo").and_then(|info| info.decode::<String>("name"));
    let name = name.map(|name| Json::of(&format!("{name:.MAX_NAME_CHARS$}")));
    let capabilities = params.get("capabilities").map(|it| kept::abridged(it, CAPABILITIES_BYTES));
    Handshake {
        client_info: name.map(|name| Object::new().with("name", name).text()),
        revision: asked.unwrap_or(Revision::Nov2025),
        capabilities: capabilities.unwrap_or(Json::literal("{}")),
    }
}

/// Before 2026-07-28 `structuredContent` had to be an object, and hosts refuse a result otherwise.
fn for_session(result: Object) -> Object {
    match result.get("structuredContent").cloned() {
        Some(content) if result.get("resultType").is_some() && !content.text().starts_with('{') => {
            result.with("structuredContent", Object::new().with("result", content))
        }
        _ => result,
    }
}

/// One string can be written with different escapes.
fn respelled(id: &Json) -> Json {
    id.as_str().map_or_else(|| id.clone(), |text| Json::of(&text))
}
