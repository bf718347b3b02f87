//! Spans, and the bounded queue in which they wait for the collector.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use toolfold_core::clean_line;
use toolfold_wire::Object;

use super::{
    collector::Collector,
    context::{Context, Sampler},
    messages::{self, Resource},
    variables,
};
use crate::gateway::metrics::Metrics;

/// Room for any tool's id. It bounds what a host's made-up name or id can make us hold.
const MAX_TEXT_CHARS: usize = 256;

pub(super) struct Tracer {
    sampler: Sampler,
    metrics: Arc<Metrics>,
    waiting: Mutex<VecDeque<Span>>,
    max_waiting: usize,
    batch_size: usize,
    has_batch: Notify,
    finishing: CancellationToken,
    finished: CancellationToken,
}

pub(super) struct Span {
    pub(super) context: Context,
    pub(super) parent: Option<u64>,
    pub(super) kind: SpanKind,
    pub(super) name: String,
    pub(super) attributes: Vec<(&'static str, String)>,
    pub(super) has_failed: bool,
    pub(super) start: SystemTime,
    pub(super) elapsed: Duration,
    began: Instant,
}

/// With OTLP's numbers.
#[derive(Clone, Copy)]
pub(super) enum SpanKind {
    Internal = 1,
    Server = 2,
    Client = 3,
}

impl Tracer {
    /// It exports until [`Self::finish`].
    pub(super) fn start(
        collector: Collector,
        resource: Arc<Resource>,
        metrics: Arc<Metrics>,
    ) -> Arc<Self> {
        let max_waiting = variables::count("OTEL_BSP_MAX_QUEUE_SIZE", 2048);
        let batch_size = variables::count("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512).min(max_waiting);
        let tracer = Arc::new(Self {
            sampler: Sampler::from_variables(),
            metrics,
            waiting: Mutex::default(),
            max_waiting: max_waiting as usize,
            batch_size: batch_size as usize,
            has_batch: Notify::new(),
            finishing: CancellationToken::new(),
            finished: CancellationToken::new(),
        });
        let delay = variables::period("OTEL_BSP_SCHEDULE_DELAY", 5000);
        tokio::spawn(tracer.clone().export(collector, resource, delay));
        tracer
    }

    /// Begins the span of a host's request. Its context goes on even if it is not sampled, so that
    /// the upstream decides alike.
    pub(super) fn enter(&self, params: &mut Object) -> Option<Span> {
        let mut meta = params.object("_meta").unwrap_or_default();
        let parent = Context::read(&meta);
        if parent.is_none() {
            meta.remove("tracestate");
        }
        let context = self.sampler.enter(parent);
        context.write(meta, params);
        context.is_sampled().then(|| Span::new(SpanKind::Server, context, parent))
    }

    /// Begins a span inside the one that `params` names, if that is sampled.
    pub(super) fn nest(&self, kind: SpanKind, params: &mut Object) -> Option<Span> {
        let meta = params.object("_meta")?;
        let parent = Context::read(&meta).filter(|parent| parent.is_sampled())?;
        let context = parent.child();
        context.write(meta, params);
        Some(Span::new(kind, context, Some(parent)))
    }

    /// Never waits: a span for which there is no room is counted as lost.
    pub(super) fn end(&self, mut span: Span) {
        span.elapsed = span.began.elapsed();
        let mut waiting = self.waiting.lock();
        if waiting.len() >= self.max_waiting {
            return self.metrics.lost_spans.add(&[], 1);
        }
        waiting.push_back(span);
        if waiting.len() == self.batch_size {
            self.has_batch.notify_one();
        }
    }

    pub(super) async fn finish(&self) {
        self.finishing.cancel();
        self.finished.cancelled().await;
    }

    async fn export(self: Arc<Self>, to: Collector, resource: Arc<Resource>, delay: Duration) {
        let _finished = self.finished.drop_guard_ref();
        loop {
            let is_last = self.finishing.is_cancelled();
            let batch: Vec<_> = {
                let mut waiting = self.waiting.lock();
                let count = waiting.len().min(self.batch_size);
                waiting.drain(..count).collect()
            };
            let (count, resource) = (batch.len(), resource.clone());
            if count > 0 && !to.export(move || messages::traces(&resource, &batch)).await {
                self.metrics.lost_spans.add(&[], count as i64);
            }
            if is_last && count == 0 {
                return;
            }
            if self.waiting.lock().len() < self.batch_size {
                let due = tokio::time::timeout(delay, self.has_batch.notified());
                self.finishing.run_until_cancelled(due).await;
            }
        }
    }
}

impl Span {
    /// An empty value is left out.
    pub(super) fn set(&mut self, key: &'static str, value: &str) {
        if !value.is_empty() {
            self.attributes.push((key, bounded(value)));
        }
    }

    pub(super) fn name(&mut self, operation: &str, target: &str) {
        self.name = format!("{operation} {}", bounded(target)).trim_end().to_owned();
    }

    fn new(kind: SpanKind, context: Context, parent: Option<Context>) -> Self {
        Self {
            context,
            parent: parent.map(|parent| parent.span),
            kind,
            name: String::new(),
            attributes: Vec::new(),
            has_failed: false,
            start: SystemTime::now(),
            elapsed: Duration::ZERO,
            began: Instant::now(),
        }
    }
}

fn bounded(text: &str) -> String {
    clean_line(text, MAX_TEXT_CHARS)
}
