//! Spans whose parent is named in `_meta`, and which name themselves there in turn.

use std::collections::HashMap;

use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanContext, SpanKind, Status, TraceContextExt, TraceState, Tracer as _},
};
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracer};
use toolfold_core::clean_line;
use toolfold_wire::{Json, Object};

const PARENT: &str = "traceparent";
/// Room for any tool's id. It bounds what a host's made-up name or id can make us hold.
const MAX_TEXT_CHARS: usize = 256;

pub(super) struct Tracer(pub(super) SdkTracer);

/// A span that is sampled. It ends when it is dropped.
pub(super) struct Span(opentelemetry_sdk::trace::Span);

impl Tracer {
    /// Begins the span of a host's request. Its context goes on even if it is not sampled, so that
    /// the upstream decides alike.
    pub(super) fn enter(&self, params: &mut Object) -> Option<Span> {
        let mut meta = params.object("_meta").unwrap_or_default();
        let parent = parent_in(&meta);
        if !parent.is_valid() {
            meta.remove("tracestate");
        }
        self.begin(SpanKind::Server, parent, meta, params)
    }

    /// Begins a span inside the one of ours that `params` names, if that is sampled.
    pub(super) fn nest(&self, kind: SpanKind, params: &mut Object) -> Option<Span> {
        let meta = params.object("_meta")?;
        let read = Some(parent_in(&meta)).filter(SpanContext::is_sampled)?;
        let (trace, span, flags) = (read.trace_id(), read.span_id(), read.trace_flags());
        let is_remote = false;
        let parent = SpanContext::new(trace, span, flags, is_remote, TraceState::NONE);
        self.begin(kind, parent, meta, params)
    }

    fn begin(
        &self,
        kind: SpanKind,
        parent: SpanContext,
        meta: Object,
        params: &mut Object,
    ) -> Option<Span> {
        let builder = self.0.span_builder("").with_kind(kind);
        let span = builder.start_with_context(&self.0, &within(parent));
        let mut fields = HashMap::<String, String>::new();
        TraceContextPropagator::new()
            .inject_context(&within(span.span_context().clone()), &mut fields);
        params.set("_meta", meta.with(PARENT, Json::of(fields.get(PARENT)?)));
        span.is_recording().then_some(Span(span))
    }
}

impl Span {
    /// An empty value is left out.
    pub(super) fn set(&mut self, key: &'static str, value: &str) {
        if !value.is_empty() {
            self.0.set_attribute(KeyValue::new(key, clean_line(value, MAX_TEXT_CHARS)));
        }
    }

    pub(super) fn name(&mut self, operation: &str, target: &str) {
        let name = format!("{operation} {}", clean_line(target, MAX_TEXT_CHARS));
        self.0.update_name(name.trim_end().to_owned());
    }

    pub(super) fn fail(&mut self, error_type: &str) {
        self.set("error.type", error_type);
        self.0.set_status(Status::error(""));
    }
}

/// The SDK's sampler would take an invalid parent for one that is not sampled.
fn within(span: SpanContext) -> Context {
    if span.is_valid() { Context::new().with_remote_span_context(span) } else { Context::new() }
}

/// The host's `tracestate` is not read, and so reaches the upstream as it came.
fn parent_in(meta: &Object) -> SpanContext {
    let text = meta.string(PARENT).filter(|text| text.len() <= MAX_TEXT_CHARS).unwrap_or_default();
    let fields = HashMap::from([(PARENT.to_owned(), text.into_owned())]);
    TraceContextPropagator::new().extract(&fields).span().span_context().clone()
}
