//! Carries one signal's exports through our HTTP client.
//!
//! The exporter reads most of the `OTEL_*` variables. This reads those that it leaves to the
//! application: whether to export at all, the time limit and the certificates.

use std::{
    fmt,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use opentelemetry_http::{Bytes, HttpClient, HttpError};
use opentelemetry_otlp::{
    ExporterBuildError, OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, WithExportConfig, WithHttpConfig,
};
use tokio::runtime::Handle;
use toolfold_wire::http::{Certificates, Client, Request, Url};

use super::variable;

/// A reply says at most what the collector has rejected.
const MAX_REPLY_BYTES: usize = 64 << 10;

pub(super) struct Collector {
    /// `traces` or `metrics`.
    signal: String,
    client: Client,
    /// The SDK exports from threads of its own, on which our client cannot run.
    runtime: Handle,
    timeout: Duration,
    /// So that an outage is logged once.
    is_failing: AtomicBool,
}

/// Why a signal that was asked for is off. It never quotes a value, which may be a secret.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("its exporter must be otlp or none")]
    Exporter,
    #[error(
        "Toolfold does not speak gRPC. Set the protocol to http/protobuf, and the endpoint to the \
         collector's HTTP port, which is usually 4318"
    )]
    Grpc,
    #[error("the endpoint must be a URL such as http://localhost:4318")]
    Endpoint,
}

impl Collector {
    /// The exporter of `TRACES` or `METRICS`, if that signal is on.
    pub(super) fn exporter<Builder: WithHttpConfig + WithExportConfig, Exporter>(
        signal: &str,
        builder: Builder,
        build: impl FnOnce(Builder) -> Result<Exporter, ExporterBuildError>,
    ) -> Option<Exporter> {
        let exporter = Self::from_variables(signal).transpose()?.and_then(|collector| {
            let builder = builder.with_timeout(collector.timeout).with_http_client(collector);
            build(builder).map_err(|_| Unusable::Endpoint)
        });
        let signal = signal.to_lowercase();
        exporter.inspect_err(|why| tracing::warn!("no {signal} go over OTLP: {why}")).ok()
    }

    fn from_variables(signal: &str) -> Result<Option<Self>, Unusable> {
        let setting = |name: &str| {
            let own = variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}"));
            own.or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        if variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return Ok(None);
        }
        match variable(&format!("OTEL_{signal}_EXPORTER")).map(|it| it.to_lowercase()).as_deref() {
            Some("none") => return Ok(None),
            Some(list) if list.split(',').any(|it| it.trim() == "otlp") => {}
            Some(_) => return Err(Unusable::Exporter),
            None if setting("ENDPOINT").is_none() => return Ok(None),
            None => {}
        }
        if setting("PROTOCOL").is_some_and(|it| it.eq_ignore_ascii_case("grpc")) {
            return Err(Unusable::Grpc);
        }
        let is_http = |url: Url| matches!(url.scheme(), "http" | "https");
        if setting("ENDPOINT").is_some_and(|it| !Url::parse(&it).is_ok_and(is_http)) {
            return Err(Unusable::Endpoint);
        }
        let file = |name| setting(name).map(PathBuf::from);
        let millis = setting("TIMEOUT").and_then(|it| it.parse::<u32>().ok()).filter(|it| *it > 0);
        Ok(Some(Self {
            signal: signal.to_lowercase(),
            client: Client::under(&Certificates {
                ca: file("CERTIFICATE"),
                cert: file("CLIENT_CERTIFICATE"),
                key: file("CLIENT_KEY"),
            }),
            runtime: Handle::current(),
            timeout: millis
                .map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, |it| Duration::from_millis(it.into())),
            is_failing: AtomicBool::new(false),
        }))
    }
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, HttpError> {
        let (head, body) = request.into_parts();
        let request = Request::post(head.uri.to_string().parse()?, body)
            .with_headers(head.headers)
            .with_time_limit(self.timeout);
        let reply = self.runtime.spawn(exchange(self.client.clone(), request)).await?;
        let failure = match &reply {
            Ok(reply) if reply.status().is_success() => None,
            Ok(reply) => Some(format!("it answered HTTP {}", reply.status())),
            Err(error) => Some(error.to_string()),
        };
        let was_failing = self.is_failing.swap(failure.is_some(), Ordering::Relaxed);
        if let Some(why) = failure.filter(|_| !was_failing) {
            tracing::warn!("the collector is not taking {}: {why}", self.signal);
        }
        reply
    }
}

impl fmt::Debug for Collector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Collector").finish_non_exhaustive()
    }
}

async fn exchange(client: Client, request: Request) -> Result<http::Response<Bytes>, HttpError> {
    let mut reply = client.send(request).await?;
    // The status decides: an export that was taken must not be sent again for want of its reply.
    let mut response = http::Response::new(reply.bytes(MAX_REPLY_BYTES).await.unwrap_or_default());
    *response.status_mut() = reply.status();
    *response.headers_mut() = reply.headers().clone();
    Ok(response)
}
