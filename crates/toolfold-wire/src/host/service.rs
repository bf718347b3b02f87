//! What the code above this crate implements in order to serve hosts.

use std::{any::Any, sync::Arc};

use bytestring::ByteString;
use futures_util::future::BoxFuture;

use super::{feed::Feed, handle::Host};
use crate::{Notification, Object, RpcError, Watcher, headers::MirroredParameter};

/// The work on one request. Dropping it cancels the request.
pub type Handling = BoxFuture<'static, Result<Object, RpcError>>;

/// Keeps a resource subscribed until it is dropped.
pub type Subscription = Box<dyn Any + Send + Sync>;

/// The parameters of a tool that hosts mirror into HTTP headers.
#[derive(Default)]
pub struct Mirroring {
    /// Those annotated with `x-mcp-header`.
    pub parameters: Vec<MirroredParameter>,
    /// Whether the tool is in `tools/list`, from which a host learns of them.
    pub is_listed: bool,
}

/// What a server does, apart from everything that differs between eras.
pub trait Service: Send + Sync {
    /// The `capabilities`, and any `instructions`, for a host that is opening or discovering.
    fn describe(&self, host: &Host) -> Object;

    /// Answers a request. The era's own `_meta` keys have been removed from `params`.
    fn handle(self: Arc<Self>, method: ByteString, params: Object, host: Host) -> Handling;

    /// Makes updates to a resource appear in `feed`.
    fn subscribe(
        self: Arc<Self>,
        uri: String,
        host: Host,
        feed: Feed,
    ) -> BoxFuture<'static, Result<Subscription, RpcError>>;

    /// Makes what concerns every host appear in `feed`: changed lists, and the status of tasks.
    fn follow(&self, _feed: &Feed) {}

    /// Takes a notification from the host that the link does not act on itself.
    fn notified(&self, notification: Notification);

    /// What a `tools/call` with this name mirrors. Only HTTP asks.
    fn mirroring(&self, _tool: &str) -> Mirroring {
        Mirroring::default()
    }

    /// What sees each request first and its answer last.
    fn watcher(&self) -> Option<&dyn Watcher> {
        None
    }
}
