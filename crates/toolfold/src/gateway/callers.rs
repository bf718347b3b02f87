//! What the gateway holds for each caller, none of which another caller can reach.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use parking_lot::Mutex;
use tokio::{sync::OwnedSemaphorePermit, time::Instant};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};
use toolfold_core::Mode;
use toolfold_runtime::{
    Engine, Session,
    config::Gateway as Settings,
    oauth::{CallerLogins, LoginHolder, Proof},
};
use toolfold_wire::{
    Signer,
    host::{
        Service,
        http::{Endpoint, Refusal},
    },
    http::Url,
};

use super::{
    audit::Audit,
    auth::{Credential, Identity},
    limits::{self, Allowance},
    metrics::Metrics,
    otel::Telemetry,
    pacing::Pace,
    script_limits::ScriptLimits,
    sealing::Sealed,
    watching::CallerObserver,
};
use crate::proxy::{Proxy, SharedLists};

pub(super) struct Callers {
    engine: Engine,
    settings: Arc<Settings>,
    signer: Signer,
    logins_page: Url,
    metrics: Arc<Metrics>,
    audit: Arc<Audit>,
    telemetry: Option<Arc<Telemetry>>,
    lists: Arc<SharedLists>,
    /// By [`Identity::key`], each with the time of its last request.
    known: Mutex<HashMap<String, (Arc<CallerState>, Instant)>>,
    /// Requests in flight, and the stopping of servers whose callers have left.
    work: TaskTracker,
}

/// One caller's endpoint, session and limits.
pub(super) struct CallerState {
    pub(super) endpoint: Endpoint,
    identity: Arc<Identity>,
    session: Session,
    pub(super) allowance: Arc<Allowance>,
    pub(super) pace: Pace,
}

/// Held for as long as a request or stream lasts.
pub(super) struct Admission {
    _caller: Arc<CallerState>,
    _room: OwnedSemaphorePermit,
    _work: TaskTrackerToken,
}

impl Callers {
    pub(super) fn new(
        engine: Engine,
        settings: Arc<Settings>,
        address: SocketAddr,
        signer: Signer,
        metrics: Arc<Metrics>,
        audit: Arc<Audit>,
        telemetry: Option<Arc<Telemetry>>,
    ) -> Self {
        Self {
            logins_page: logins_page(&settings, address),
            engine,
            settings,
            signer,
            metrics,
            audit,
            telemetry,
            lists: Arc::default(),
            known: Mutex::default(),
            work: TaskTracker::new(),
        }
    }

    pub(super) fn get(&self, identity: &Arc<Identity>) -> Result<Arc<CallerState>, Refusal> {
        let mut known = self.known.lock();
        if let Some((caller, last_seen)) = known.get_mut(&identity.key) {
            *last_seen = Instant::now();
            return Ok(caller.clone());
        }
        if known.len() >= self.settings.max_callers {
            return Err(limits::overloaded("callers", "maxCallers"));
        }
        let caller = Arc::new(self.welcome(identity)?);
        known.insert(identity.key.clone(), (caller.clone(), Instant::now()));
        Ok(caller)
    }

    /// Where callers manage their logins.
    pub(super) fn logins_page(&self) -> &Url {
        &self.logins_page
    }

    /// Says in a link whom it was given to, without their name. It proves nothing of who opens it.
    pub(super) fn link_tag(&self, caller: &str) -> String {
        self.signer.scoped("login link").scoped(caller).seal("").trim_end_matches('.').to_owned()
    }

    pub(super) async fn admit(
        &self,
        caller: &Arc<CallerState>,
        requests: usize,
    ) -> Result<Admission, Refusal> {
        let room = caller.allowance.take(requests, &caller.identity.name, self.engine.store());
        Ok(Admission { _room: room.await?, _caller: caller.clone(), _work: self.work.token() })
    }

    pub(super) fn len(&self) -> usize {
        self.known.lock().len()
    }

    /// Lets go of the callers that are idle or revoked, and stops their servers.
    pub(super) fn sweep(&self, is_revoked: impl Fn(&Identity) -> bool) {
        let has_left = |_: &String, (caller, last_seen): &mut (Arc<CallerState>, Instant)| {
            // Every request and stream holds its caller.
            if Arc::strong_count(caller) > 1 {
                *last_seen = Instant::now();
            }
            caller.endpoint.release_idle_sessions();
            // The operator's own servers follow `idleSeconds`, as they do on stdio.
            let is_idle = caller.identity.credential != Credential::Operator
                && last_seen.elapsed() > self.settings.caller_idle;
            is_idle || is_revoked(&caller.identity)
        };
        let left: Vec<_> = self.known.lock().extract_if(has_left).collect();
        for (_, (caller, _)) in left {
            caller.endpoint.close();
            self.work.spawn(async move { caller.session.close().await });
        }
    }

    /// Ends the streams that would otherwise never end. Their hosts open them anew elsewhere.
    pub(super) fn end_streams(&self) {
        self.known.lock().values().for_each(|(caller, _)| caller.endpoint.close());
    }

    /// Waits for the requests in flight, those whose hosts have disconnected included.
    pub(super) async fn finished(&self) {
        self.work.close();
        self.work.wait().await;
    }

    /// `None` for the operator, whose logins are those of `toolfold login`.
    fn login_holder(&self, identity: &Identity) -> Option<LoginHolder> {
        let proof = match identity.credential {
            Credential::Operator => return None,
            Credential::Named(fingerprint) => Proof::Token(fingerprint),
            Credential::Jwt => {
                let oidc = self.settings.oidc.as_ref().expect("only a provider's JWT is accepted");
                Proof::Provider(oidc.issuer.clone())
            }
        };
        Some(LoginHolder::new(proof, self.logins_page.clone(), self.link_tag(&identity.name)))
    }

    fn welcome(&self, identity: &Arc<Identity>) -> Result<CallerState, Refusal> {
        let signer = self.signer.scoped(&identity.key);
        let caller = toolfold_runtime::Caller {
            name: identity.name.clone(),
            logins: self.login_holder(identity).map(Arc::new),
            signer: signer.clone(),
        };
        let not_served =
            |_| Refusal::new(StatusCode::FORBIDDEN, "Your profile is not served by this gateway.");
        let session =
            self.engine.caller_session(caller, identity.profile.as_deref()).map_err(not_served)?;
        let observer = Arc::new(CallerObserver {
            identity: identity.clone(),
            metrics: self.metrics.clone(),
            audit: self.audit.clone(),
            telemetry: self.telemetry.clone(),
        });
        session.observe(observer.clone());
        let allowance = Arc::new(Allowance::new(&self.settings));
        let script_limits = ScriptLimits::new(identity.name.clone(), allowance.clone());
        let served = session.with_script_gate(Arc::new(script_limits));
        let lists = self.lists.clone();
        let sealer = signer.clone();
        let new_service = move || -> Arc<dyn Service> {
            Arc::new(Sealed::new(
                Proxy::for_caller(served.clone(), lists.clone()),
                &sealer,
                observer.watcher(),
            ))
        };
        let engine = self.engine.clone();
        let common = new_service();
        // Only in `grow` does a session have a tool list of its own.
        let services =
            move || if engine.config().mode == Mode::Grow { new_service() } else { common.clone() };
        Ok(CallerState {
            pace: Pace::new(),
            endpoint: Endpoint::new(Box::new(services), &signer),
            identity: identity.clone(),
            allowance,
            session,
        })
    }
}

impl CallerState {
    /// `None` for the operator.
    pub(super) fn logins(&self) -> Option<CallerLogins> {
        CallerLogins::of(&self.session)
    }

    /// Takes the headers by which this caller has just been identified, for token exchanges.
    pub(super) fn present(&self, headers: &HeaderMap) {
        if let Some(holder) = self.session.caller().and_then(|it| it.logins.as_ref())
            && let Some(header) = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok())
            && let Some((_, token)) = header.split_once(' ')
        {
            holder.present(token.trim());
        }
    }
}

/// Beside the endpoint, so that a proxy's prefix is kept.
fn logins_page(settings: &Settings, address: SocketAddr) -> Url {
    let mut page = settings.url.clone().unwrap_or_else(|| {
        let mut url = Url::parse("http://localhost/mcp").expect("it is an address");
        if !address.ip().is_unspecified() {
            url.set_ip_host(address.ip()).ok();
        }
        url.set_port(Some(address.port())).ok();
        url
    });
    page.set_query(None);
    if let Ok(mut segments) = page.path_segments_mut() {
        segments.pop_if_empty().pop().push("logins");
    }
    page
}
