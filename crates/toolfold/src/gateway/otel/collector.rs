//! Where one signal goes, and how a message gets there.

use std::{
    io::Write,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use flate2::{Compression, write::GzEncoder};
use tokio::time::Instant;
use toolfold_runtime::blocking::off_thread;
use toolfold_wire::http::{Certificates, Client, HeaderValue, Request, Site, Url, header};

use super::{encoding::Message, variables};

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// It doubles with each further try.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A reply is read only so that its connection can be used again.
const MAX_REPLY_BYTES: usize = 64 << 10;
const USER_AGENT: &str = concat!("toolfold/", env!("CARGO_PKG_VERSION"));

pub(super) struct Collector {
    /// `traces` or `metrics`.
    signal: String,
    client: Client,
    url: Url,
    is_json: bool,
    is_compressed: bool,
    /// For one message, with all its tries.
    timeout: Duration,
    /// So that an outage is logged once.
    is_failing: AtomicBool,
}

/// Why one try failed.
struct Setback {
    why: String,
    /// The least time before the next, if OTLP allows another.
    pause: Option<Duration>,
}

impl Collector {
    /// The collector of `TRACES` or `METRICS`, if that signal is on.
    pub(super) fn of(signal: &str) -> Option<Self> {
        Self::from_variables(signal).unwrap_or_else(|why| {
            tracing::warn!("no {} are exported: {why}", signal.to_lowercase());
            None
        })
    }

    /// Says whether the collector took the message, which is made off the async threads.
    pub(super) async fn export(&self, message: impl FnOnce() -> Message + Send + 'static) -> bool {
        let (is_json, is_compressed) = (self.is_json, self.is_compressed);
        let body = off_thread(move || {
            let body = if is_json { message().json() } else { message().protobuf() };
            if is_compressed { gzip(&body) } else { body }
        });
        let outcome = self.deliver(&body.await).await;
        let was_failing = self.is_failing.swap(outcome.is_err(), Ordering::Relaxed);
        if let (Err(why), false) = (&outcome, was_failing) {
            tracing::warn!("the collector is not taking {}: {why}", self.signal);
        }
        outcome.is_ok()
    }

    fn from_variables(signal: &str) -> Result<Option<Self>, String> {
        // A signal's own variable wins over the one for all signals.
        let variable = |setting: &str| {
            let own = format!("OTEL_EXPORTER_OTLP_{signal}_{setting}");
            variables::text(&own).map_or_else(|| format!("OTEL_EXPORTER_OTLP_{setting}"), |_| own)
        };
        let (exporters, endpoint) = (format!("OTEL_{signal}_EXPORTER"), variable("ENDPOINT"));
        match variables::text(&exporters).map(|it| it.to_lowercase()).as_deref() {
            Some("none") => return Ok(None),
            Some(list) if list.split(',').any(|it| it.trim() == "otlp") => {}
            Some(_) => return Err(format!("{exporters} must be otlp or none")),
            None if variables::text(&endpoint).is_none() => return Ok(None),
            None => {}
        }
        let protocol = variable("PROTOCOL");
        if variables::text(&protocol).is_some_and(|it| it.eq_ignore_ascii_case("grpc")) {
            return Err(format!(
                "Toolfold does not speak gRPC. Set {protocol} to http/protobuf, and {endpoint} to \
                 the collector's HTTP port, which is usually 4318"
            ));
        }
        let url = Url::parse(&variables::text(&endpoint).unwrap_or(DEFAULT_ENDPOINT.to_owned()));
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or(format!("{endpoint} must be a URL such as {DEFAULT_ENDPOINT}"))?;
        let is_base = !endpoint.contains(signal);
        let signal = signal.to_lowercase();
        if is_base {
            url.set_path(&format!("{}/v1/{signal}", url.path().trim_end_matches('/')));
        }
        let file = |setting| variables::text(&variable(setting)).map(PathBuf::from);
        let site = Site {
            headers: variables::pairs(&variable("HEADERS")),
            certificates: Certificates {
                ca: file("CERTIFICATE"),
                cert: file("CLIENT_CERTIFICATE"),
                key: file("CLIENT_KEY"),
            },
            ..Site::new(url.as_str())
        };
        let protocol = variables::choice(&protocol, &["http/protobuf", "http/json"]);
        let compression = variables::choice(&variable("COMPRESSION"), &["gzip", "none"]);
        Ok(Some(Self {
            client: Client::for_site(&site).map_err(|error| error.to_string())?,
            is_json: protocol == Some("http/json"),
            is_compressed: compression == Some("gzip"),
            timeout: variables::timeout(&variable("TIMEOUT")).unwrap_or(DEFAULT_TIMEOUT),
            is_failing: AtomicBool::new(false),
            signal,
            url,
        }))
    }

    async fn deliver(&self, body: &[u8]) -> Result<(), String> {
        let began = Instant::now();
        let time_left = || self.timeout.saturating_sub(began.elapsed());
        let mut backoff = FIRST_PAUSE;
        while let Err(Setback { why, pause }) = self.post(body, time_left()).await {
            let jittered = backoff.mul_f64(0.5 + fastrand::f64());
            let pause = pause.map(|least| least.max(jittered)).filter(|it| *it < time_left());
            tokio::time::sleep(pause.ok_or(why)?).await;
            backoff *= 2;
        }
        Ok(())
    }

    async fn post(&self, body: &[u8], limit: Duration) -> Result<(), Setback> {
        let media_type = if self.is_json { "application/json" } else { "application/x-protobuf" };
        let mut request = Request::post(self.url.clone(), body.to_vec())
            .with_header(header::CONTENT_TYPE, HeaderValue::from_static(media_type))
            .with_header(header::USER_AGENT, HeaderValue::from_static(USER_AGENT))
            .with_time_limit(limit);
        if self.is_compressed {
            let gzip = HeaderValue::from_static("gzip");
            request = request.with_header(header::CONTENT_ENCODING, gzip);
        }
        let sent = self.client.send(request).await;
        let mut reply =
            sent.map_err(|error| Setback { why: error.to_string(), pause: Some(Duration::ZERO) })?;
        reply.bytes(MAX_REPLY_BYTES).await.ok();
        if reply.status().is_success() {
            return Ok(());
        }
        let is_passing = matches!(reply.status().as_u16(), 429 | 502 | 503 | 504);
        Err(Setback {
            why: format!("it answered HTTP {}", reply.status()),
            pause: is_passing.then(|| reply.retry_after().unwrap_or_default()),
        })
    }
}

fn gzip(body: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body).and_then(|()| encoder.finish()).expect("a vector takes any bytes")
}
