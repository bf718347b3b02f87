//! Tells the metrics, the audit and OpenTelemetry what each caller does.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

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
    metrics::Metrics,
    otel::Telemetry,
};

/// A collector that has stalled must not keep the process from ending.
const FLUSHING_TIME: Duration = Duration::from_secs(3);

/// Reports what one caller does.
pub(super) struct CallerObserver {
    pub(super) identity: Arc<Identity>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) audit: Arc<Audit>,
    pub(super) telemetry: Option<Arc<Telemetry>>,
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
        self.metrics.activations.add(&[self.profile()], 1);
        self.metrics.empty_activations.add(&[self.profile()], (found == Found::Nothing).into());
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

    pub(super) async fn keep_exporting_metrics(&self) -> Infallible {
        let Some(interval) = self.telemetry.as_ref().and_then(|it| it.metrics_interval()) else {
            return std::future::pending().await;
        };
        loop {
            tokio::join!(tokio::time::sleep(interval), self.export_metrics());
        }
    }

    /// Hands over what still waits for stdout and for the collector.
    pub(super) async fn finish_reporting(&self) {
        let flushing = async {
            if let Some(telemetry) = &self.telemetry {
                tokio::join!(telemetry.finish_spans(), self.export_metrics());
            }
        };
        let ((), flushed) =
            tokio::join!(self.audit.finish(), tokio::time::timeout(FLUSHING_TIME, flushing));
        if flushed.is_err() {
            tracing::warn!(
                "the last telemetry is lost, since the collector did not take it in time"
            );
        }
    }

    async fn export_metrics(&self) {
        let exporting = self.telemetry.as_ref().filter(|it| it.metrics_interval().is_some());
        // Until the first listings have ended, every server would be reported as down.
        if let Some(telemetry) = exporting.filter(|_| self.started.is_cancelled()) {
            self.measure().await;
            telemetry.export_metrics().await;
        }
    }

    async fn measure(&self) {
        let metrics = &self.metrics;
        metrics.callers.set(&[], self.callers.len() as i64);
        metrics.lost_audit_lines.set(&[], self.audit.lost.load(Ordering::Relaxed) as i64);
        metrics.store_up.set(&[], self.authenticator.reaches_store().into());
        metrics.measure(&self.keeper).await;
    }
}
