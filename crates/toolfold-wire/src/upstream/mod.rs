//! The side that we call. A [`Connection`] speaks either era over any transport.

mod connection;
mod failure;
mod http_client;
mod legacy_sse;
mod opening;
mod process;
mod rounds;
mod sent_tokens;
mod streamable;
mod subscriptions;
mod switchboard;
mod transport;
mod tree;
#[cfg(unix)]
mod warden;

use std::{ffi::OsString, path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

pub use connection::Connection;
pub use failure::Failure;
pub use opening::Greeting;

use crate::{Host, Notification, Object, Revision};

/// Where an upstream is. It may hold secrets, so it cannot be printed.
#[derive(Clone)]
pub enum Endpoint {
    /// A child process, over stdio.
    Process(Program),
    /// Streamable HTTP, or the deprecated HTTP+SSE where the server turns out to need it.
    Http(Remote),
    /// The deprecated HTTP+SSE transport.
    Sse(Remote),
}

/// How to start a child process.
#[derive(Clone)]
pub struct Program {
    /// A path, or a name that is looked up on the `PATH` of `env`.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The whole environment. Of a doubled name the last counts.
    pub env: Vec<(OsString, OsString)>,
    /// The working directory, if not ours.
    pub cwd: Option<PathBuf>,
}

/// How to reach a server over HTTP.
#[derive(Clone)]
pub struct Remote {
    /// The MCP endpoint.
    pub url: String,
    /// Sent with every request. Nothing of the host's own request is.
    pub headers: Vec<(String, String)>,
    /// The source of a bearer token, where `headers` has no `Authorization`.
    pub credentials: Option<Arc<dyn Credentials>>,
}

/// Supplies and renews the bearer token for one upstream.
pub trait Credentials: Send + Sync {
    /// The token to send now, if there is one.
    fn token(&self) -> BoxFuture<'_, Option<String>>;

    /// The server refused `token` with this `WWW-Authenticate` challenge. Gives a token that is
    /// worth one more try.
    fn renew<'a>(
        &'a self,
        token: Option<&'a str>,
        challenge: &'a str,
    ) -> BoxFuture<'a, Option<String>>;
}

/// Hears what an upstream says outside any request.
pub trait Listener: Send + Sync {
    /// A changed list, an updated resource, a task's status, or anything else unasked for.
    fn notified(&self, _: Notification) {}

    /// A line of the process's stderr, or of its stdout that is no message.
    fn printed(&self, _line: &str) {}

    /// A log message as the host may see it.
    fn masked(&self, params: Object) -> Object {
        params
    }
}

/// Hears nothing.
impl Listener for () {}

/// How to open a [`Connection`].
#[derive(Clone)]
pub struct Options {
    /// The revision that the upstream spoke last time. One with a handshake saves the probe.
    pub revision: Option<Revision>,
    /// The host whose capabilities are claimed, and that gets the questions asked outside any
    /// request. A connection that several callers share must be given [`Host::absent`].
    pub host: Host,
    /// Whether several callers share the connection, so that nothing may go to a guessed one.
    pub is_shared: bool,
    /// How long the upstream may take to start.
    pub start_timeout: Duration,
    /// A larger message fails its own request.
    pub max_message_bytes: usize,
    /// See [`Listener`].
    pub listener: Arc<dyn Listener>,
}

/// One request to an upstream.
#[derive(Clone)]
pub struct Call<'a> {
    /// The method's name.
    pub method: &'a str,
    /// Sent as they are, apart from the `_meta` that the upstream's revision requires.
    pub params: Object,
    /// Gets the progress, log messages and questions.
    pub host: &'a Host,
    /// How long the upstream may stay silent. Progress and open questions restart it.
    pub timeout: Duration,
    /// For `tools/call`: the tool's definition, which may ask for headers.
    pub tool_json: Option<&'a str>,
}

impl<'a> Call<'a> {
    /// A request that is not about a tool.
    pub fn new(method: &'a str, params: Object, host: &'a Host, timeout: Duration) -> Self {
        Self { method, params, host, timeout, tool_json: None }
    }
}
