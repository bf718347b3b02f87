//! From an HTTP request to its reply: the paths, and the checks in front of `/mcp`.

use std::{pin::pin, sync::Arc};

use http::{Method, Request, StatusCode, header::ORIGIN};
use hyper::body::{Body, Incoming};
use toolfold_wire::host::http::{HttpResponse, Inbound, Refusal, reply};

use super::{Gateway, auth::Identity, limits, listener::Peer, origins, pacing::Paced, portal};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
const TEXT: &str = "text/plain; charset=utf-8";

impl Gateway {
    pub(super) async fn respond(&self, request: Request<Incoming>, peer: Peer) -> HttpResponse {
        // Probes come by any name, and learn nothing.
        match request.uri().path() {
            "/healthz" => return reply(StatusCode::OK, TEXT, "ok\n"),
            "/readyz" => return self.readiness(),
            _ => {}
        }
        let mut page = None;
        let mut identity = None;
        let routed = async {
            origins::check(request.headers(), peer.own_address.ip(), &self.settings)?;
            let is_for_portal = portal::serves(request.uri().path());
            page = request.headers().get(ORIGIN).cloned().filter(|_| !is_for_portal);
            if peer.is_surplus {
                return Err(limits::overloaded("connections", "maxConnections"));
            }
            match (request.method(), request.uri().path()) {
                _ if is_for_portal => Ok(Box::pin(portal::respond(self, request, peer)).await),
                (&Method::OPTIONS, _) if page.is_some() => {
                    Ok(origins::preflight(request.headers()))
                }
                (_, "/mcp") => {
                    let caller = self.authenticator.identify(request.headers()).await?;
                    self.serve_mcp(request, identity.insert(caller)).await
                }
                (&Method::GET, "/metrics") => {
                    self.authenticator.admit_to_metrics(request.headers()).await?;
                    Ok(reply(
                        StatusCode::OK,
                        prometheus::TEXT_FORMAT,
                        Box::pin(self.scrape()).await,
                    ))
                }
                (&Method::GET, path)
                    if path.starts_with(METADATA_PATH)
                        && let Some(metadata) = self.authenticator.resource_metadata() =>
                {
                    Ok(reply(StatusCode::OK, "application/json", metadata))
                }
                _ => Err(Refusal::new(StatusCode::NOT_FOUND, "The MCP endpoint is /mcp.")),
            }
        };
        let mut reply = routed.await.unwrap_or_else(|refusal| {
            self.refused(identity.as_deref(), peer, &refusal);
            refusal.into_reply()
        });
        if let Some(page) = page {
            origins::share_with(page, reply.headers_mut());
        }
        reply
    }

    pub(super) fn refused(&self, identity: Option<&Identity>, peer: Peer, refusal: &Refusal) {
        self.metrics.refused(refusal.status());
        self.audit.refused(identity, peer.address, refusal);
    }

    pub(super) fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// A store that is down does not count: every replica would fail at once, and calls go on without it.
    fn readiness(&self) -> HttpResponse {
        match (self.started.is_cancelled(), self.is_draining()) {
            (true, false) => reply(StatusCode::OK, TEXT, "ready\n"),
            (_, true) => reply(StatusCode::SERVICE_UNAVAILABLE, TEXT, "draining\n"),
            (false, _) => reply(StatusCode::SERVICE_UNAVAILABLE, TEXT, "starting\n"),
        }
    }

    async fn serve_mcp(
        &self,
        request: Request<Incoming>,
        identity: &Arc<Identity>,
    ) -> Result<HttpResponse, Refusal> {
        let caller = self.callers.get(identity)?;
        caller.present(request.headers());
        let bytes = request.body().size_hint().exact();
        let room = caller.allowance.reserve_body(bytes).await?;
        let paced = Paced::new(bytes, self.callers.len());
        let serving = pin!(async {
            let inbound = Inbound::read(request, self.settings.max_body_bytes).await?;
            let room = room.shrunk_to(inbound.body_bytes());
            self.started.cancelled().await;
            let admitted = self.callers.admit(&caller, inbound.weight()).await;
            let admission = admitted.map_err(|refusal| match inbound.requests().next() {
                Some(request) => refusal.of_request(request.id.clone()),
                None => refusal,
            })?;
            self.authenticator.confirm(identity)?;
            paced.begin();
            caller.endpoint.respond(inbound.until(identity.expires), (admission, room)).await
        });
        caller.pace.run(&paced, serving).await
    }
}
