//! The gateway: the proxy over Streamable HTTP, for many callers and as one of many replicas.

mod audit;
mod auth;
mod callers;
mod encryption;
mod limits;
mod listener;
mod metrics;
mod origins;
#[cfg_attr(not(feature = "otel"), path = "no_otel.rs")]
mod otel;
mod pacing;
mod portal;
mod routes;
mod script_limits;
mod sealing;
mod watching;

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use tokio_util::sync::CancellationToken;
use toolfold_runtime::{Engine, Session, config::Gateway as Settings};
use toolfold_wire::Host;

pub(crate) use self::auth::NamedTokens;
use self::{
    audit::Audit, auth::Authenticator, callers::Callers, metrics::Metrics, otel::Telemetry,
    portal::Portal,
};
use crate::{proxy, terminal};

/// How soon a revoked token, an approval or a new listing reaches every replica.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);
/// Time for a load balancer to see `/readyz` fail and to stop sending.
const DEFAULT_DRAIN_DELAY: Duration = Duration::from_secs(5);

/// What the command line decides.
pub(crate) struct Options<'a> {
    pub(crate) address: &'a str,
    /// For callers whose credentials name none.
    pub(crate) profile: Option<&'a str>,
    pub(crate) is_open: bool,
}

struct Gateway {
    /// As they were at the start. Servers and profiles follow edits of the config; these do not.
    settings: Arc<Settings>,
    /// The gateway's own session, which fetches the listings that all callers are shown.
    keeper: Session,
    authenticator: Authenticator,
    callers: Callers,
    portal: Portal,
    metrics: Arc<Metrics>,
    audit: Arc<Audit>,
    telemetry: Option<Arc<Telemetry>>,
    /// Fires when the first listings have ended, or have been waited for long enough.
    started: CancellationToken,
    draining: CancellationToken,
}

/// Serves until SIGTERM or SIGINT, and then drains.
pub(crate) async fn serve(engine: &Engine, options: Options<'_>) -> anyhow::Result<()> {
    let socket = listener::bind(options.address)
        .await
        .with_context(|| format!("cannot listen on {}", options.address))?;
    let address = socket.local_addr()?;
    let is_loopback = address.ip().is_loopback();
    ensure!(
        !options.is_open || is_loopback,
        "--no-auth is allowed only on a loopback address, such as 127.0.0.1:{}",
        address.port()
    );
    let gateway = Arc::new(Gateway::open(engine, &options, address).await?);
    let default_delay = if is_loopback { Duration::ZERO } else { DEFAULT_DRAIN_DELAY };
    let lifetime = async {
        proxy::termination().await?;
        gateway.draining.cancel();
        // A second signal says not to wait.
        proxy::termination().await
    };
    let delay = gateway.settings.drain_delay.unwrap_or(default_delay);
    let announce_and_serve = async {
        terminal::note(format!("toolfold: listening on http://{address}/mcp"));
        listener::run(socket, &gateway, delay).await;
    };
    // The signals are polled first, so that they are caught from the moment the address is told.
    tokio::select! {
        biased;
        signalled = lifetime => signalled?,
        () = announce_and_serve => {}
        never = gateway.keep_up() => match never {},
        never = gateway.keep_measuring() => match never {},
        never = gateway.authenticator.follow_provider() => match never {},
    }
    engine.close().await;
    gateway.finish_reporting().await;
    Ok(())
}

impl Gateway {
    async fn open(
        engine: &Engine,
        options: &Options<'_>,
        address: SocketAddr,
    ) -> anyhow::Result<Self> {
        let settings = Arc::new(engine.config().gateway.clone());
        let authenticator = Authenticator::open(engine, &settings, options).await?;
        encryption::encrypt_clear_logins(engine.store()).await;
        let signer = sealing::signer(engine.store(), &settings).await?;
        let (metrics, telemetry) = watching::start();
        let audit = Audit::start(&settings);
        let callers = Callers::new(
            engine.clone(),
            settings.clone(),
            address,
            signer.clone(),
            metrics.clone(),
            audit.clone(),
            telemetry.clone(),
        );
        Ok(Self {
            settings,
            keeper: engine.session(None)?,
            authenticator,
            portal: Portal::new(callers.logins_page().clone(), &signer),
            callers,
            metrics,
            audit,
            telemetry,
            started: CancellationToken::new(),
            draining: CancellationToken::new(),
        })
    }

    /// Follows the store and lets go of idle callers, whether or not requests come.
    async fn keep_up(&self) -> Infallible {
        let engine = self.keeper.engine();
        self.keeper.discover(&Host::absent());
        self.keeper.ready().await;
        self.started.cancel();
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            self.authenticator.follow_store().await;
            self.callers.sweep(|identity| self.authenticator.has_revoked(identity));
            sealing::keep_secret(engine.store()).await;
            engine.follow_store().await;
            self.keeper.discover(&Host::absent());
        }
    }
}
