//! Tells the metrics, the audit and OpenTelemetry what each caller does.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::future::OptionFuture;
use prometheus::Registry;
use toolfold_core::{Activation, ActivationReply};
use toolfold_runtime::{CallEvent, CallWatch, Observer, ResultTokens, blocking::off_thread};
use toolfold_wire::{
    Object, Request, Revision, RpcError, Watch, Watcher,
    upstream::{Call, Failure},
};

use super::{
    Gateway,
    audit::{Audit, Found},
    auth::Identity,
    metrics::{self, Metrics},
    otel::Telemetry,
};

/// How old a gauge may be when the SDK exports it.
const MEASURING_INTERVAL: Duration = Duration::from_secs(5);

/// Reports what one caller does.
pub(super) struct CallerObserver {
    pub(super) identity: Arc<Identity>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) audit: Arc<Audit>,
    pub(super) telemetry: Option<Arc<Telemetry>>,
}

/// The metrics, and the telemetry if a variable asks for it.
pub(super) fn start() -> (Arc<Metrics>, Option<Arc<Telemetry>>) {
    let registry = Registry::new();
    let (provider, telemetry) = Telemetry::start(metrics::provider_for(&registry));
    (Arc::new(Metrics::new(provider, registry)), telemetry)
}

impl CallerObserver {
    /// What sees the caller's requests, if anything wants to.
    pub(super) fn watcher(self: &Arc<Self>) -> Option<Arc<dyn Watcher>> {
        self.telemetry.is_some().then(|| self.clone() as _)
    }

    fn profile(&self) -> &str {
        self.identity.profile.as_deref().unwrap_or_default()
    }
}

impl Observer for CallerObserver {
    fn calling(&self, params: &mut Object) -> Option<CallWatch> {
        self.telemetry.as_ref()?.calling(params)
    }

    fn sending(&self, server: &str, call: &mut Call<'_>) -> Option<Watch<Failure>> {
        self.telemetry.as_ref().map(|telemetry| telemetry.sending(server, call))
    }

    fn called(&self, event: &CallEvent<'_>) {
        self.metrics.called(self.profile(), event);
        self.audit.called(&self.identity, event);
    }

    fn activated(&self, activation: &Activation, reply: &ActivationReply) {
        let found = Found::by(activation, reply);
        self.metrics.activated(self.profile(), found == Found::Nothing);
        self.audit.activated(&self.identity, activation, reply, found);
    }

    fn folded(&self, tokens: ResultTokens) {
        self.metrics.folded(self.profile(), tokens);
    }
}

impl Watcher for CallerObserver {
    fn arrived(
        &self,
        request: &mut Request,
        revision: Option<Revision>,
    ) -> Option<Watch<RpcError>> {
        self.telemetry.as_ref()?.arrived(&self.identity.name, self.profile(), request, revision)
    }
}

impl Gateway {
    /// What `/metrics` shows.
    pub(super) async fn scrape(&self) -> String {
        self.measure().await;
        let metrics = self.metrics.clone();
        off_thread(move || metrics.text()).await
    }

    /// Keeps the gauges fresh for OTLP, whose exports come from a thread of the SDK's.
    pub(super) async fn keep_measuring(&self) -> Infallible {
        if !self.telemetry.as_ref().is_some_and(|it| it.exports_metrics()) {
            return std::future::pending().await;
        }
        // Until the first listings have ended, every server would be reported as down.
        self.started.cancelled().await;
        loop {
            self.measure().await;
            tokio::time::sleep(MEASURING_INTERVAL).await;
        }
    }

    /// Hands over what still waits for stdout and for the collector.
    pub(super) async fn finish_reporting(&self) {
        let exporting = OptionFuture::from(self.telemetry.as_ref().map(|it| it.finish()));
        tokio::join!(self.audit.finish(), exporting);
    }

    async fn measure(&self) {
        let metrics = &self.metrics;
        metrics.callers.record(self.callers.len() as u64, &[]);
        metrics.lost_audit_lines.record(self.audit.lost.load(Ordering::Relaxed), &[]);
        metrics.store_up.record(self.authenticator.reaches_store().into(), &[]);
        metrics.measure(&self.keeper).await;
    }
}
