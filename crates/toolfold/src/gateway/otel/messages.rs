//! OTLP's export requests, with the fields of `opentelemetry-proto` that we fill.

use std::{collections::BTreeMap, time::SystemTime};

use toolfold_wire::random_token;

use super::{
    encoding::{Message, Value},
    spans::Span,
    variables,
};
use crate::gateway::{
    metrics::Metrics,
    series::{Kind, Metric, Point},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CUMULATIVE: Value = Value::Enum(2);
const STATUS_UNSET: Value = Value::Enum(0);
const STATUS_ERROR: Value = Value::Enum(2);

/// The attributes of this process.
pub(super) struct Resource(BTreeMap<String, String>);

impl Resource {
    pub(super) fn from_variables() -> Self {
        let defaults = [
            ("service.name", "toolfold".to_owned()),
            ("service.version", VERSION.to_owned()),
            // Without it, the totals of several replicas would be taken for one series.
            ("service.instance.id", random_token()),
        ];
        let mut all = BTreeMap::from(defaults.map(|(key, value)| (key.to_owned(), value)));
        all.extend(variables::pairs("OTEL_RESOURCE_ATTRIBUTES"));
        all.extend(variables::text("OTEL_SERVICE_NAME").map(|it| ("service.name".to_owned(), it)));
        Self(all)
    }

    /// The beginning of a `ResourceSpans` or a `ResourceMetrics`.
    fn opening(&self) -> Message {
        let attributes = self.0.iter().map(|(key, value)| attribute(key, value));
        Message::of(1, "resource", Message::default().with_all(1, "attributes", attributes))
    }
}

pub(super) fn traces(resource: &Resource, spans: &[Span]) -> Message {
    let scoped = scope().with_all(2, "spans", spans.iter().map(span));
    let all = resource.opening().with_all(2, "scopeSpans", [scoped]);
    Message::default().with_all(1, "resourceSpans", [all])
}

pub(super) fn metrics(resource: &Resource, metrics: &Metrics, began: SystemTime) -> Message {
    let scoped = scope().with_all(2, "metrics", metrics.all().filter_map(|it| metric(it, began)));
    let all = resource.opening().with_all(2, "scopeMetrics", [scoped]);
    Message::default().with_all(1, "resourceMetrics", [all])
}

/// The beginning of a `ScopeSpans` or a `ScopeMetrics`.
fn scope() -> Message {
    Message::of(1, "scope", Message::of(1, "name", "toolfold").with(2, "version", VERSION))
}

fn span(span: &Span) -> Message {
    let parent = span.parent.map(|id| id.to_be_bytes().to_vec()).unwrap_or_default();
    let status = if span.has_failed { STATUS_ERROR } else { STATUS_UNSET };
    Message::of(1, "traceId", Value::Id(span.context.trace.to_be_bytes().into()))
        .with(2, "spanId", Value::Id(span.context.span.to_be_bytes().into()))
        .with(4, "parentSpanId", Value::Id(parent))
        .with(5, "name", &*span.name)
        .with(6, "kind", Value::Enum(span.kind as u8))
        .with(7, "startTimeUnixNano", nanos(span.start))
        .with(8, "endTimeUnixNano", nanos(span.start + span.elapsed))
        .with_all(9, "attributes", span.attributes.iter().map(|(key, value)| attribute(key, value)))
        .with(15, "status", Message::of(3, "code", status))
}

/// `None` for one that has no series yet.
fn metric(metric: &Metric, began: SystemTime) -> Option<Message> {
    let points = Some(metric.points()).filter(|points| !points.is_empty())?;
    let period = [began, SystemTime::now()];
    let points = points.iter().map(|point| data_point(metric.kind, point, period));
    let data = Message::default().with_all(1, "dataPoints", points);
    let cumulative = |data: Message| data.with(2, "aggregationTemporality", CUMULATIVE);
    let named = Message::of(1, "name", metric.name).with(2, "description", metric.help);
    Some(match metric.kind {
        Kind::Gauge => named.with(5, "gauge", data),
        Kind::Counter => {
            named.with(7, "sum", cumulative(data).with(3, "isMonotonic", Value::Bool(true)))
        }
        Kind::Seconds(_) => named.with(3, "unit", "s").with(9, "histogram", cumulative(data)),
    })
}

fn data_point(kind: Kind, point: &Point, [began, now]: [SystemTime; 2]) -> Message {
    let attributes = point.labels.iter().map(|(key, value)| attribute(key, value));
    let timed =
        Message::of(2, "startTimeUnixNano", nanos(began)).with(3, "timeUnixNano", nanos(now));
    match kind {
        Kind::Counter | Kind::Gauge => timed
            .with(6, "asInt", Value::SignedFixed(point.value))
            .with_all(7, "attributes", attributes),
        Kind::Seconds(bounds) => timed
            .with(4, "count", Value::Fixed(point.buckets.iter().sum()))
            .with(5, "sum", Value::Double(point.seconds()))
            .with_all(6, "bucketCounts", point.buckets.iter().copied().map(Value::Fixed))
            .with_all(7, "explicitBounds", bounds.iter().copied().map(Value::Double))
            .with_all(9, "attributes", attributes),
    }
}

fn attribute(key: &str, value: &str) -> Message {
    Message::of(1, "key", key).with(2, "value", Message::of(1, "stringValue", value))
}

fn nanos(time: SystemTime) -> Value {
    Value::Fixed(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64)
}
