//! OpenTelemetry over OTLP/HTTP. Nothing here exists unless a variable asks for it.
//!
//! The trace context travels in `_meta`, inside the gateway as well: each span takes its parent from
//! the parameters, and puts itself there for whatever is done with them next.

mod collector;
mod conventions;
mod spans;

use std::{sync::Arc, time::Duration};

use opentelemetry::{InstrumentationScope, KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::{
    Resource,
    metrics::{MeterProviderBuilder, SdkMeterProvider},
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::SdkTracerProvider,
};
use toolfold_runtime::blocking::off_thread;
use toolfold_wire::random_token;

use self::{collector::Collector, conventions::Durations, spans::Tracer};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A collector that has stalled must not keep the process from ending.
const FLUSHING_TIME: Duration = Duration::from_secs(3);

pub(super) struct Telemetry {
    durations: Durations,
    tracer: Option<Tracer>,
    /// The providers of the signals that are exported.
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
}

impl Telemetry {
    /// Completes `meters`. There is no telemetry unless the environment turns a signal on.
    pub(super) fn start(mut meters: MeterProviderBuilder) -> (SdkMeterProvider, Option<Arc<Self>>) {
        let for_traces =
            Collector::exporter("TRACES", SpanExporter::builder().with_http(), |it| it.build());
        let for_metrics =
            Collector::exporter("METRICS", MetricExporter::builder().with_http(), |it| it.build());
        if for_traces.is_none() && for_metrics.is_none() {
            return (meters.build(), None);
        }
        let (resource, exports_metrics) = (resource(), for_metrics.is_some());
        if let Some(exporter) = for_metrics {
            meters = meters.with_periodic_exporter(exporter);
        }
        let meters = meters.with_resource(resource.clone()).build();
        // That is where the SDK counts the spans that it drops.
        opentelemetry::global::set_meter_provider(meters.clone());
        let traces = for_traces.map(|exporter| {
            SdkTracerProvider::builder()
                .with_batch_exporter(exporter)
                .with_resource(resource)
                .build()
        });
        let scope = InstrumentationScope::builder("toolfold").with_version(VERSION).build();
        let telemetry = Self {
            durations: Durations::new(&meters),
            tracer: traces.as_ref().map(|traces| Tracer(traces.tracer_with_scope(scope))),
            traces,
            metrics: exports_metrics.then(|| meters.clone()),
        };
        (meters, Some(Arc::new(telemetry)))
    }

    pub(super) fn exports_metrics(&self) -> bool {
        self.metrics.is_some()
    }

    /// Sends what is still waiting. [`Collector`] has logged any failure.
    pub(super) async fn finish(&self) {
        let (traces, metrics) = (self.traces.clone(), self.metrics.clone());
        let flushing = futures_util::future::join(
            off_thread(move || traces.map(|it| it.shutdown())),
            off_thread(move || metrics.map(|it| it.shutdown())),
        );
        if tokio::time::timeout(FLUSHING_TIME, flushing).await.is_err() {
            tracing::warn!(
                "the last telemetry is lost, since the collector did not take it in time"
            );
        }
    }
}

/// The attributes of this process. Later ones win.
fn resource() -> Resource {
    Resource::builder_empty()
        .with_service_name("toolfold")
        .with_attribute(KeyValue::new("service.version", VERSION))
        // Without it, the totals of several replicas would be taken for one series.
        .with_attribute(KeyValue::new("service.instance.id", random_token()))
        .with_detectors(&[
            Box::new(TelemetryResourceDetector),
            Box::new(EnvResourceDetector::new()),
        ])
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|it| KeyValue::new("service.name", it)))
        .build()
}

/// As OpenTelemetry's specification says, an empty one is unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
