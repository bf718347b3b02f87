//! OpenTelemetry over OTLP/HTTP. Nothing here exists unless a variable asks for it.
//!
//! The trace context travels in `_meta`, inside the gateway as well: each span takes its parent from
//! the parameters, and puts itself there for whatever is done with them next.

mod collector;
mod context;
mod conventions;
mod encoding;
mod messages;
mod spans;
mod variables;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use self::{collector::Collector, messages::Resource, spans::Tracer};
use super::metrics::Metrics;

pub(super) struct Telemetry {
    metrics: Arc<Metrics>,
    tracer: Option<Arc<Tracer>>,
    meter: Option<Meter>,
}

/// Where and how often the metrics go.
struct Meter {
    collector: Collector,
    resource: Arc<Resource>,
    interval: Duration,
    began: SystemTime,
}

impl Telemetry {
    /// `None` unless the environment turns a signal on.
    pub(super) fn start(metrics: &Arc<Metrics>) -> Option<Arc<Self>> {
        if variables::is_disabled() {
            return None;
        }
        let (for_traces, for_metrics) = (Collector::of("TRACES"), Collector::of("METRICS"));
        if for_traces.is_none() && for_metrics.is_none() {
            return None;
        }
        let resource = Arc::new(Resource::from_variables());
        let tracer = for_traces.map(|it| Tracer::start(it, resource.clone(), metrics.clone()));
        let meter = for_metrics.map(|collector| {
            // They are always cumulative, so this is read only to warn of another wish.
            variables::choice("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", &["cumulative"]);
            let interval = variables::period("OTEL_METRIC_EXPORT_INTERVAL", 60_000);
            Meter { collector, resource, interval, began: SystemTime::now() }
        });
        Some(Arc::new(Self { metrics: metrics.clone(), tracer, meter }))
    }

    /// `None` if metrics are not exported.
    pub(super) fn metrics_interval(&self) -> Option<Duration> {
        self.meter.as_ref().map(|meter| meter.interval)
    }

    /// A failure loses nothing, since the next export has the same totals.
    pub(super) async fn export_metrics(&self) {
        let Some(meter) = &self.meter else { return };
        let (metrics, resource, began) =
            (self.metrics.clone(), meter.resource.clone(), meter.began);
        meter.collector.export(move || messages::metrics(&resource, &metrics, began)).await;
    }

    /// Sends the spans that are still waiting.
    pub(super) async fn finish_spans(&self) {
        if let Some(tracer) = &self.tracer {
            tracer.finish().await;
        }
    }
}
