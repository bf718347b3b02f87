//! Stands in for OpenTelemetry in a build without the `otel` feature.

use std::sync::Arc;

use opentelemetry_sdk::metrics::{MeterProviderBuilder, SdkMeterProvider};
use toolfold_runtime::CallWatch;
use toolfold_wire::{
    Object, Request, Revision, RpcError, Watch,
    upstream::{Call, Failure},
};

pub(super) enum Telemetry {}

impl Telemetry {
    pub(super) fn start(meters: MeterProviderBuilder) -> (SdkMeterProvider, Option<Arc<Self>>) {
        let is_ours = |name: &str| name.starts_with("OTEL_EXPORTER_OTLP_");
        if std::env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_ours)) {
            tracing::warn!("nothing is sent over OTLP, since this build lacks the `otel` feature");
        }
        (meters.build(), None)
    }

    pub(super) fn arrived(
        &self,
        _caller: &str,
        _profile: &str,
        _: &mut Request,
        _: Option<Revision>,
    ) -> Option<Watch<RpcError>> {
        match *self {}
    }

    pub(super) fn calling(&self, _: &mut Object) -> Option<CallWatch> {
        match *self {}
    }

    pub(super) fn sending(&self, _server: &str, _: &mut Call<'_>) -> Watch<Failure> {
        match *self {}
    }

    pub(super) fn exports_metrics(&self) -> bool {
        match *self {}
    }

    pub(super) async fn finish(&self) {}
}
