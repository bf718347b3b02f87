//! A metric and its series, in a form that both `/metrics` and OTLP can read.

use std::{
    fmt::{self, Write},
    sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::RwLock;

/// Far above servers × outcomes × profiles. What would make a further series goes to [`OVERFLOW`].
const MAX_SERIES: usize = 20_000;
/// Each is some twenty lines of a scrape. It is also the default of OpenTelemetry's SDKs.
const MAX_HISTOGRAMS: usize = 2000;
const OVERFLOW: &str = "(other)";

pub(super) struct Metric {
    /// As OTLP has it. Prometheus gets the name that a collector would translate it to.
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) kind: Kind,
    labels: &'static [&'static str],
    /// In the order of their labels, so that finding one allocates nothing.
    series: RwLock<Vec<Series>>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Counter,
    Gauge,
    /// A histogram, with the upper bound of each bucket but the last.
    Seconds(&'static [f64]),
}

/// One series at one moment.
pub(super) struct Point {
    /// Without the empty ones, which mean the same as none.
    pub(super) labels: Vec<(&'static str, String)>,
    /// Of a histogram, the sum in microseconds.
    pub(super) value: i64,
    /// What fell into each bucket alone.
    pub(super) buckets: Vec<u64>,
}

struct Series {
    labels: Vec<String>,
    value: AtomicI64,
    buckets: Vec<AtomicU64>,
}

impl Metric {
    pub(super) fn new(
        kind: Kind,
        name: &'static str,
        labels: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self { name, help, kind, labels, series: RwLock::default() }
    }

    pub(super) fn add(&self, labels: &[&str], amount: i64) {
        self.update(labels, |series| _ = series.value.fetch_add(amount, Relaxed));
    }

    pub(super) fn set(&self, labels: &[&str], value: i64) {
        self.update(labels, |series| series.value.store(value, Relaxed));
    }

    pub(super) fn observe(&self, labels: &[&str], elapsed: Duration) {
        let Kind::Seconds(bounds) = self.kind else { unreachable!("only a histogram observes") };
        let bucket = bounds.partition_point(|bound| *bound < elapsed.as_secs_f64());
        self.update(labels, |series| {
            series.buckets[bucket].fetch_add(1, Relaxed);
            series.value.fetch_add(elapsed.as_micros() as i64, Relaxed);
        });
    }

    pub(super) fn has(&self, labels: &[&str]) -> bool {
        find(&self.series.read(), labels).is_ok()
    }

    pub(super) fn points(&self) -> Vec<Point> {
        let point = |series: &Series| {
            let labels = self.labels.iter().copied().zip(series.labels.iter().cloned());
            Point {
                labels: labels.filter(|(_, value)| !value.is_empty()).collect(),
                value: series.value.load(Relaxed),
                buckets: series.buckets.iter().map(|count| count.load(Relaxed)).collect(),
            }
        };
        self.series.read().iter().map(point).collect()
    }

    fn update(&self, labels: &[&str], change: impl FnOnce(&Series)) {
        let all = self.series.read();
        if let Ok(position) = find(&all, labels) {
            return change(&all[position]);
        }
        drop(all);
        let (buckets, limit) = match self.kind {
            Kind::Seconds(bounds) => (bounds.len() + 1, MAX_HISTOGRAMS),
            Kind::Counter | Kind::Gauge => (0, MAX_SERIES),
        };
        let mut all = self.series.write();
        let overflow = vec![OVERFLOW; labels.len()];
        let labels = if all.len() < limit { labels } else { &overflow };
        let position = find(&all, labels).unwrap_or_else(|position| {
            let labels = labels.iter().map(|value| (*value).to_owned()).collect();
            let buckets = (0..buckets).map(|_| AtomicU64::new(0)).collect();
            all.insert(position, Series { labels, value: AtomicI64::new(0), buckets });
            position
        });
        change(&all[position]);
    }
}

impl Point {
    pub(super) fn seconds(&self) -> f64 {
        self.value as f64 / 1e6
    }

    /// Such as `{le="0.5",server="wiki"}`, or nothing.
    fn selector(&self, bound: Option<String>) -> String {
        let bound = bound.map(|bound| ("le", bound));
        let mut text = String::new();
        for (name, value) in bound.iter().chain(&self.labels) {
            let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let separator = if text.is_empty() { '{' } else { ',' };
            write!(text, "{separator}{}=\"{value}\"", name.replace('.', "_")).ok();
        }
        if text.is_empty() { text } else { text + "}" }
    }
}

/// The OpenMetrics text format.
impl fmt::Display for Metric {
    fn fmt(&self, text: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, unit) = match self.kind {
            Kind::Counter => ("counter", ""),
            Kind::Gauge => ("gauge", ""),
            Kind::Seconds(_) => ("histogram", "_seconds"),
        };
        let name = self.name.replace('.', "_") + unit;
        writeln!(text, "# HELP {name} {}.\n# TYPE {name} {kind}", self.help)?;
        for point in self.points() {
            let selector = point.selector(None);
            match self.kind {
                Kind::Counter => writeln!(text, "{name}_total{selector} {}", point.value)?,
                Kind::Gauge => writeln!(text, "{name}{selector} {}", point.value)?,
                Kind::Seconds(bounds) => {
                    let bounds = bounds.iter().map(|it| format!("{it:?}")).chain(["+Inf".into()]);
                    let mut count = 0;
                    for (bound, more) in bounds.zip(&point.buckets) {
                        count += more;
                        writeln!(text, "{name}_bucket{} {count}", point.selector(Some(bound)))?;
                    }
                    writeln!(text, "{name}_sum{selector} {:?}", point.seconds())?;
                    writeln!(text, "{name}_count{selector} {count}")?;
                }
            }
        }
        Ok(())
    }
}

fn find(all: &[Series], labels: &[&str]) -> Result<usize, usize> {
    all.binary_search_by(|it| it.labels.iter().map(String::as_str).cmp(labels.iter().copied()))
}
