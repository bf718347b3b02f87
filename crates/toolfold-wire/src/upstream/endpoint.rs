//! Where an upstream is, and what is needed to start or reach it.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;

use super::rest::RestService;
use crate::http::Site;

/// Where an upstream is. It may hold secrets, so it cannot be printed.
#[derive(Clone)]
pub enum Endpoint {
    /// A child process, over stdio.
    Process(Program),
    /// Streamable HTTP, or the deprecated HTTP+SSE where the server turns out to need it.
    Http(Remote),
    /// The deprecated HTTP+SSE transport.
    Sse(Remote),
    /// A service that speaks no MCP.
    Rest(RestService),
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
    /// The MCP endpoint. Nothing of the host's own request is sent to it.
    pub site: Site,
    /// The source of a bearer token, where the site's headers have no `Authorization`.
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
