//! Every metric, for `/metrics` and OTLP alike. No label holds text that a caller chose.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use http::StatusCode;
use toolfold_core::Catalog;
use toolfold_runtime::{CallEvent, CallOutcome, ResultTokens, Session, blocking::off_thread};

use super::series::{
    Kind::{Counter, Gauge, Seconds},
    Metric,
};

/// From a server on loopback to one that runs a build.
const CALL_BUCKETS: &[f64] =
    &[0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0, 300.0];
/// Those of OpenTelemetry's conventions for MCP.
const OPERATION_BUCKETS: &[f64] =
    &[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];
/// The server of a call that was refused, and so reached none.
const NO_SERVER: &str = "(none)";

/// Declares each metric once: its field, kind, name, labels and help.
macro_rules! metrics {
    ($($field:ident: $kind:expr, $name:literal, $labels:expr, $help:literal;)*) => {
        pub(super) struct Metrics {
            $(pub(super) $field: Metric,)*
            /// The catalog that each profile's saving was last worked out for.
            measured: tokio::sync::Mutex<HashMap<Option<String>, Weak<Catalog>>>,
        }

        impl Metrics {
            fn empty() -> Self {
                Self {
                    $($field: Metric::new($kind, $name, &$labels, $help),)*
                    measured: Default::default(),
                }
            }

            pub(super) fn all(&self) -> impl Iterator<Item = &Metric> {
                [$(&self.$field),*].into_iter()
            }
        }
    };
}

metrics! {
    calls: Counter, "toolfold.calls", ["server", "outcome", "profile"], "Tool calls";
    latency: Seconds(CALL_BUCKETS), "toolfold.call", ["server"], "Time from a call to its end";
    activations: Counter, "toolfold.activations", ["profile"], "Calls of activate_mcp_tools";
    empty_activations: Counter, "toolfold.empty_activations", ["profile"],
        "Activations that found nothing";
    prompt_tokens_saved: Gauge, "toolfold.prompt_tokens_saved", ["profile"],
        "Estimated, per prompt";
    result_tokens_folded: Counter, "toolfold.result_tokens_folded", ["profile"],
        "Estimated, as servers sent them";
    result_tokens_saved: Gauge, "toolfold.result_tokens_saved", ["profile"],
        "Estimated, less what was read back";
    upstream_up: Gauge, "toolfold.upstream_up", ["server"], "Whether it answered when last tried";
    refusals: Counter, "toolfold.refusals", ["status"], "Requests turned away, by HTTP status";
    connections: Gauge, "toolfold.connections", [], "Open connections";
    callers: Gauge, "toolfold.callers", [], "Callers held by this replica";
    store_up: Gauge, "toolfold.store_up", [], "Whether the store could be read";
    lost_audit_lines: Gauge, "toolfold.audit_lines_lost", [], "Lines that stdout did not take";
    lost_spans: Counter, "toolfold.spans_lost", [], "Spans that the collector did not take";
    server_operations: Seconds(OPERATION_BUCKETS), "mcp.server.operation.duration",
        ["mcp.method.name", "gen_ai.tool.name", "toolfold.profile", "error.type"],
        "Time from a host's request to its answer";
    client_operations: Seconds(OPERATION_BUCKETS), "mcp.client.operation.duration",
        ["mcp.method.name", "gen_ai.tool.name", "toolfold.server", "error.type"],
        "Time from a request to an upstream to its answer";
}

/// Counts a connection until it is dropped.
pub(super) struct Counted(Arc<Metrics>);

impl Metrics {
    pub(super) fn new() -> Self {
        let metrics = Self::empty();
        metrics.connections.set(&[], 0);
        metrics.lost_spans.set(&[], 0);
        metrics
    }

    pub(super) fn called(&self, profile: &str, event: &CallEvent<'_>) {
        let server = event.tool.map_or(NO_SERVER, |tool| tool.server());
        self.calls.add(&[server, event.outcome.as_str(), profile], 1);
        let is_up = match event.outcome {
            _ if event.tool.is_none() => return,
            CallOutcome::Ok | CallOutcome::Error => true,
            CallOutcome::Unavailable | CallOutcome::Unknown => false,
            _ => return,
        };
        self.latency.observe(&[server], event.elapsed);
        self.upstream_up.set(&[server], is_up.into());
    }

    pub(super) fn folded(&self, profile: &str, tokens: ResultTokens) {
        self.result_tokens_folded.add(&[profile], tokens.original as i64);
        self.result_tokens_saved.add(&[profile], tokens.original as i64 - tokens.shown as i64);
    }

    pub(super) fn refused(&self, status: StatusCode) {
        self.refusals.add(&[status.as_str()], 1);
    }

    pub(super) fn count_connection(self: &Arc<Self>) -> Counted {
        self.connections.add(&[], 1);
        Counted(self.clone())
    }

    /// Works out what depends on the config and the listings.
    pub(super) async fn measure(&self, keeper: &Session) {
        let config = keeper.engine().config();
        let troubles = keeper.troubles();
        // A server that has had no call yet is known only by its listing.
        for server in config.servers.keys().filter(|server| !self.latency.has(&[server])) {
            self.upstream_up.set(&[server], (!troubles.contains_key(server)).into());
        }
        let mut measured = self.measured.lock().await;
        for profile in config.profiles.keys().cloned().map(Some).chain([None]) {
            let Ok(session) = keeper.engine().session(profile.as_deref()) else { continue };
            let label = [profile.as_deref().unwrap_or_default()];
            // A rate misses the first event of a series that does not begin at zero.
            self.activations.add(&label, 0);
            self.empty_activations.add(&label, 0);
            self.result_tokens_folded.add(&label, 0);
            self.result_tokens_saved.add(&label, 0);
            let (catalog, mode) = (session.stored_catalog(), config.mode);
            let current = Arc::downgrade(&catalog);
            if measured.get(&profile).is_none_or(|before| !before.ptr_eq(&current)) {
                let saved = off_thread(move || catalog.tokens_saved(mode)).await;
                self.prompt_tokens_saved.set(&label, saved as i64);
                measured.insert(profile, current);
            }
        }
    }

    /// Every series, in the OpenMetrics text format.
    pub(super) fn text(&self) -> String {
        self.all().map(Metric::to_string).chain(["# EOF\n".to_owned()]).collect()
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.connections.add(&[], -1);
    }
}
