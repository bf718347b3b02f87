//! The gateway's metrics, as instruments that both `/metrics` and OTLP read.
//! No label holds text that a caller chose.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use http::StatusCode;
use opentelemetry::{
    KeyValue,
    metrics::{Counter, Gauge, Histogram, Meter, MeterProvider, UpDownCounter},
};
use opentelemetry_sdk::metrics::{Instrument, MeterProviderBuilder, SdkMeterProvider, Stream};
use parking_lot::Mutex;
use prometheus::{Registry, TextEncoder};
use toolfold_core::Catalog;
use toolfold_runtime::{CallEvent, CallOutcome, ResultTokens, Session, blocking::off_thread};

/// From a server on loopback to one that runs a build.
const CALL_BUCKETS: &[f64] =
    &[0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0, 300.0];
const CALLS: &str = "toolfold.calls";
/// Servers × outcomes × profiles may pass the SDK's own limit of 2,000.
const MAX_CALL_SERIES: usize = 20_000;
/// The server of a call that was refused, and so reached none.
const NO_SERVER: &str = "(none)";

pub(super) struct Metrics {
    pub(super) callers: Gauge<u64>,
    pub(super) store_up: Gauge<u64>,
    pub(super) lost_audit_lines: Gauge<u64>,
    calls: Counter<u64>,
    latency: Histogram<f64>,
    activations: Counter<u64>,
    empty_activations: Counter<u64>,
    prompt_tokens_saved: Gauge<u64>,
    result_tokens_folded: Counter<u64>,
    result_tokens_saved: UpDownCounter<i64>,
    refusals: Counter<u64>,
    connections: UpDownCounter<i64>,
    /// By server. `upstream_up` observes it, so that a removed server leaves no series behind.
    health: Arc<Mutex<HashMap<String, Health>>>,
    /// The catalog that each profile's saving was last worked out for.
    measured: tokio::sync::Mutex<HashMap<Option<String>, Weak<Catalog>>>,
    registry: Registry,
    /// The instruments stop counting when it is dropped.
    _provider: SdkMeterProvider,
}

/// Whether a server is up, and how that is known.
#[derive(Clone, Copy)]
enum Health {
    ByListing(bool),
    ByLastCall(bool),
}

/// Counts a connection until it is dropped.
pub(super) struct Counted(UpDownCounter<i64>);

/// A provider whose instruments `registry` shows, under the names that Prometheus expects.
pub(super) fn provider_for(registry: &Registry) -> MeterProviderBuilder {
    let reader = opentelemetry_prometheus::exporter()
        .with_registry(registry.clone())
        .without_target_info()
        .scope_info_enabled(false)
        .build()
        .expect("the registry has no other collector");
    SdkMeterProvider::builder().with_reader(reader).with_view(|instrument: &Instrument| {
        let roomy = Stream::builder().with_cardinality_limit(MAX_CALL_SERIES);
        roomy.build().ok().filter(|_| instrument.name() == CALLS)
    })
}

/// An empty value is left out, since it means the same as none.
pub(super) fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Vec<KeyValue> {
    let filled = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    filled.map(|(key, value)| KeyValue::new(key, value.to_owned())).collect()
}

pub(super) fn seconds(
    meter: &Meter,
    name: &'static str,
    help: &'static str,
    buckets: &[f64],
) -> Histogram<f64> {
    let histogram = meter.f64_histogram(name).with_description(help).with_unit("s");
    histogram.with_boundaries(buckets.to_vec()).build()
}

impl Metrics {
    pub(super) fn new(provider: SdkMeterProvider, registry: Registry) -> Self {
        let meter = provider.meter("toolfold");
        let counter = |name, help| meter.u64_counter(name).with_description(help).build();
        let gauge = |name, help| meter.u64_gauge(name).with_description(help).build();
        let balance = |name, help| meter.i64_up_down_counter(name).with_description(help).build();
        let metrics = Self {
            callers: gauge("toolfold.callers", "Callers held by this replica"),
            store_up: gauge("toolfold.store_up", "Whether the store could be read"),
            lost_audit_lines: gauge("toolfold.audit_lines_lost", "Lines that stdout did not take"),
            calls: counter(CALLS, "Tool calls"),
            latency: seconds(&meter, "toolfold.call", "Time from a call to its end", CALL_BUCKETS),
            activations: counter("toolfold.activations", "Calls of activate_mcp_tools"),
            empty_activations: counter("toolfold.empty_activations", "Those that found nothing"),
            prompt_tokens_saved: gauge("toolfold.prompt_tokens_saved", "Estimated, per prompt"),
            result_tokens_folded: counter("toolfold.result_tokens_folded", "Estimated, as sent"),
            result_tokens_saved: balance("toolfold.result_tokens_saved", "Estimated, less reads"),
            refusals: counter("toolfold.refusals", "Requests turned away, by HTTP status"),
            connections: balance("toolfold.connections", "Open connections"),
            health: Arc::default(),
            measured: tokio::sync::Mutex::default(),
            registry,
            _provider: provider,
        };
        metrics.connections.add(0, &[]);
        let health = metrics.health.clone();
        meter
            .u64_observable_gauge("toolfold.upstream_up")
            .with_description("Whether it answered when last tried")
            .with_callback(move |gauge| {
                for (server, health) in &*health.lock() {
                    let (Health::ByListing(is_up) | Health::ByLastCall(is_up)) = *health;
                    gauge.observe(is_up.into(), &labels([("server", server)]));
                }
            })
            .build();
        metrics
    }

    pub(super) fn called(&self, profile: &str, event: &CallEvent<'_>) {
        let server = event.tool.map_or(NO_SERVER, |tool| tool.server());
        let outcome = event.outcome.as_str();
        let labels = labels([("server", server), ("outcome", outcome), ("profile", profile)]);
        self.calls.add(1, &labels);
        let is_up = match event.outcome {
            _ if event.tool.is_none() => return,
            CallOutcome::Ok | CallOutcome::Error => true,
            CallOutcome::Unavailable | CallOutcome::Unknown => false,
            _ => return,
        };
        self.latency.record(event.elapsed.as_secs_f64(), &labels[..1]);
        self.health.lock().insert(server.to_owned(), Health::ByLastCall(is_up));
    }

    pub(super) fn activated(&self, profile: &str, is_empty: bool) {
        let labels = labels([("profile", profile)]);
        self.activations.add(1, &labels);
        self.empty_activations.add(is_empty.into(), &labels);
    }

    pub(super) fn folded(&self, profile: &str, tokens: ResultTokens) {
        let labels = labels([("profile", profile)]);
        self.result_tokens_folded.add(tokens.original as u64, &labels);
        self.result_tokens_saved.add(tokens.original as i64 - tokens.shown as i64, &labels);
    }

    pub(super) fn refused(&self, status: StatusCode) {
        self.refusals.add(1, &labels([("status", status.as_str())]));
    }

    pub(super) fn count_connection(&self) -> Counted {
        self.connections.add(1, &[]);
        Counted(self.connections.clone())
    }

    /// Works out what depends on the config and the listings.
    pub(super) async fn measure(&self, keeper: &Session) {
        self.measure_health(keeper);
        let config = keeper.engine().config();
        let mut measured = self.measured.lock().await;
        for profile in config.profiles.keys().cloned().map(Some).chain([None]) {
            let Ok(session) = keeper.engine().session(profile.as_deref()) else { continue };
            let labels = labels([("profile", profile.as_deref().unwrap_or_default())]);
            // A rate misses the first event of a series that does not begin at zero.
            self.activations.add(0, &labels);
            self.empty_activations.add(0, &labels);
            self.result_tokens_folded.add(0, &labels);
            self.result_tokens_saved.add(0, &labels);
            let (catalog, mode) = (session.stored_catalog(), config.mode);
            let current = Arc::downgrade(&catalog);
            if measured.get(&profile).is_none_or(|before| !before.ptr_eq(&current)) {
                let saved = off_thread(move || catalog.tokens_saved(mode)).await;
                self.prompt_tokens_saved.record(saved as u64, &labels);
                measured.insert(profile, current);
            }
        }
    }

    /// Every series, in Prometheus's text format.
    pub(super) fn text(&self) -> String {
        let families = self.registry.gather();
        TextEncoder.encode_to_string(&families).expect("each family has a name and a series")
    }

    fn measure_health(&self, keeper: &Session) {
        let (config, troubles) = (keeper.engine().config(), keeper.troubles());
        let mut health = self.health.lock();
        health.retain(|server, it| {
            matches!(it, Health::ByLastCall(_)) && config.servers.contains_key(server)
        });
        for (name, server) in &config.servers {
            // The gateway lists as nobody, so a server that wants to know its caller rightly refuses.
            let is_up = troubles
                .get(name)
                .is_none_or(|trouble| trouble.is_refusal() && server.tells_callers_apart());
            health.entry(name.clone()).or_insert(Health::ByListing(is_up));
        }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.add(-1, &[]);
    }
}
