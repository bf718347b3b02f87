//! The two ways in which a provider's answer reaches us: a loopback port, or a pasted line.

use std::{convert::Infallible, fmt::Display, io, net::Ipv4Addr, time::Duration};

use anyhow::Context as _;
use http::{Request, Response, StatusCode, header::CONTENT_TYPE};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{mpsc, oneshot},
    task::JoinSet,
    time::timeout,
};

use crate::terminal;

/// A browser opens a few connections ahead of need.
const MAX_CONNECTIONS: usize = 32;
/// Longer than exchanging the code may take.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(60);
/// For the last page to be sent. Unused connections would never end by themselves.
const CLOSING_WAIT: Duration = Duration::from_millis(200);

pub(super) struct Callbacks {
    redirect_uri: String,
    listener: TcpListener,
    connections: JoinSet<()>,
    sender: mpsc::Sender<Callback>,
    arrivals: mpsc::Receiver<Callback>,
}

/// An address that may hold the code. A browser is told of a failure unless it is accepted.
pub(super) struct Callback {
    pub(super) address: String,
    browser: Option<oneshot::Sender<()>>,
}

impl Callbacks {
    /// Without a configured port the system picks one, so that logins never clash.
    pub(super) async fn listen(port: Option<u16>) -> anyhow::Result<Self> {
        let wanted = port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted))
            .await
            .with_context(|| format!("cannot listen on port {wanted} for the browser's return"))?;
        // RFC 8252 lets the port vary only for the IP literal. Hosts register a fixed one by name.
        let host = if port.is_some() { "localhost" } else { "127.0.0.1" };
        let redirect_uri = format!("http://{host}:{}/callback", listener.local_addr()?.port());
        let (sender, arrivals) = mpsc::channel(1);
        let pasted = sender.clone();
        std::thread::spawn(move || {
            let lines = io::stdin().lines().map_while(Result::ok);
            lines.filter(|line| !line.trim().is_empty()).try_for_each(|address| {
                pasted.blocking_send(Callback { address, browser: None }).ok()
            })
        });
        Ok(Self { redirect_uri, listener, connections: JoinSet::new(), sender, arrivals })
    }

    pub(super) fn redirect_uri(&self) -> &str {
        &self.redirect_uri
    }

    pub(super) async fn next(&mut self) -> io::Result<Callback> {
        loop {
            // Each of these loses nothing when it is cancelled.
            tokio::select! {
                Some(callback) = self.arrivals.recv() => return Ok(callback),
                Some(_ended) = self.connections.join_next() => {}
                accepted = self.listener.accept(), if self.connections.len() < MAX_CONNECTIONS => {
                    self.connections.spawn(serve(accepted?.0, self.sender.clone()));
                }
            }
        }
    }

    pub(super) async fn close(self) {
        timeout(CLOSING_WAIT, self.connections.join_all()).await.ok();
    }
}

impl Callback {
    pub(super) fn accept(self) {
        self.browser.and_then(|browser| browser.send(()).ok());
    }

    pub(super) fn reject(self, reason: &impl Display) {
        if self.browser.is_none() {
            terminal::note(format_args!("Try again, with the whole address: {reason}."));
        }
    }
}

async fn serve(stream: TcpStream, arrivals: mpsc::Sender<Callback>) {
    let answer = |request: Request<_>| {
        let (address, arrivals) = (request.uri().to_string(), &arrivals);
        async move {
            let (browser, accepted) = oneshot::channel();
            arrivals.send(Callback { address, browser: Some(browser) }).await.ok();
            Ok::<_, Infallible>(match accepted.await {
                Ok(()) => page(StatusCode::OK, "Toolfold is logged in. You can close this tab."),
                Err(_) => page(StatusCode::BAD_REQUEST, "Not logged in. See the terminal."),
            })
        }
    };
    let mut builder = http1::Builder::new();
    let serving =
        builder.keep_alive(false).serve_connection(TokioIo::new(stream), service_fn(answer));
    timeout(CONNECTION_TIMEOUT, serving).await.ok();
}

fn page(status: StatusCode, text: &str) -> Response<String> {
    let builder = Response::builder().status(status).header(CONTENT_TYPE, "text/plain");
    builder.body(text.to_owned()).expect("the header is valid")
}
