//! The gateway: the proxy over Streamable HTTP.

mod origins;

use std::{convert::Infallible, net::IpAddr, sync::Arc};

use anyhow::{Context, ensure};
use http::StatusCode;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use toolfold_runtime::Engine;
use toolfold_wire::{
    Signer,
    host::http::{Endpoint, Inbound, Refusal, Reply},
    random_token,
};

use crate::{proxy::Proxy, terminal};

/// Serves `/mcp` on a loopback address to whoever connects.
pub(crate) async fn serve(
    engine: &Engine,
    address: &str,
    profile: Option<&str>,
) -> anyhow::Result<()> {
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("listening on {address}"))?;
    let address = listener.local_addr()?;
    ensure!(address.ip().is_loopback(), "--no-auth is allowed only on a loopback address");
    let proxy = Proxy::for_one_host(engine.caller_session("anonymous", profile)?);
    let signer = Signer::new(random_token().as_bytes());
    let endpoint = Arc::new(Endpoint::new(Box::new(move || proxy.clone()), &signer));
    let limit = engine.config().max_message_bytes;
    terminal::note(format!("toolfold: listening on http://{address}/mcp"));
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true).ok();
        let endpoint = endpoint.clone();
        tokio::spawn(async move {
            let service = service_fn(|request| async {
                let reply = respond(&endpoint, request, address.ip(), limit).await;
                Ok::<_, Infallible>(reply.unwrap_or_else(Refusal::into_reply))
            });
            http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok();
        });
    }
}

async fn respond(
    endpoint: &Endpoint,
    request: http::Request<Incoming>,
    own_address: IpAddr,
    limit: usize,
) -> Result<Reply, Refusal> {
    origins::check(request.headers(), own_address)?;
    if request.uri().path() != "/mcp" {
        return Err(Refusal::new(StatusCode::NOT_FOUND, "The MCP endpoint is /mcp."));
    }
    endpoint.respond(Inbound::read(request, limit).await?, ()).await
}
