//! What spans and durations say of a request, by OpenTelemetry's semantic conventions for MCP.
//!
//! They hold names and codes. Arguments, results, a resource's URI, a session's id and an error's
//! text are left out, since any of them may be a secret.

use std::{borrow::Cow, sync::Arc, time::Instant};

use opentelemetry::{
    metrics::{Histogram, MeterProvider},
    trace::SpanKind,
};
use opentelemetry_sdk::metrics::SdkMeterProvider;
use toolfold_core::OwnTool;
use toolfold_runtime::{CallEvent, CallOutcome, CallWatch};
use toolfold_wire::{
    Object, Request, Revision, RpcError, Watch,
    upstream::{Call, Failure},
};

use super::{Telemetry, spans::Span};
use crate::gateway::metrics::{labels, seconds};

/// A host may send any other, which must not become a label.
const METHODS: [&str; 21] = [
    "tools/call",
    "tools/list",
    "initialize",
    "server/discover",
    "ping",
    "logging/setLevel",
    "completion/complete",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "resources/templates/list",
    "groups/get",
    "groups/list",
    "tasks/cancel",
    "tasks/get",
    "tasks/list",
    "tasks/result",
    "tasks/update",
];
/// The host asked for what cannot be served, which is no failure of the server's.
const HOSTS_FAULTS: [i64; 5] = [-32700, -32600, -32601, -32602, -32002];
const BUCKETS: &[f64] =
    &[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

/// The conventions' two metrics.
pub(super) struct Durations {
    server: Histogram<f64>,
    client: Histogram<f64>,
}

/// A request from a host or to an upstream. It is recorded when it is dropped.
struct Operation {
    telemetry: Arc<Telemetry>,
    kind: SpanKind,
    span: Option<Span>,
    began: Instant,
    method: &'static str,
    /// Empty unless the name is one that no caller chose.
    tool: String,
    /// The caller's profile, or the upstream's name.
    party: String,
    /// Empty after a success.
    error_type: Cow<'static, str>,
}

impl Durations {
    pub(super) fn new(provider: &SdkMeterProvider) -> Self {
        let meter = provider.meter("toolfold");
        let histogram = |name, help| seconds(&meter, name, help, BUCKETS);
        Self {
            server: histogram("mcp.server.operation.duration", "Time to answer a host"),
            client: histogram("mcp.client.operation.duration", "Time for an upstream to answer"),
        }
    }
}

impl Telemetry {
    pub(in crate::gateway) fn arrived(
        self: &Arc<Self>,
        caller: &str,
        profile: &str,
        request: &mut Request,
        revision: Option<Revision>,
    ) -> Option<Watch<RpcError>> {
        // It lasts as long as the host stays, so its time says nothing.
        if request.method == "subscriptions/listen" {
            return None;
        }
        let mut span = self.tracer.as_ref().and_then(|tracer| tracer.enter(&mut request.params));
        if let Some(span) = &mut span {
            let id = &request.id;
            span.set("jsonrpc.request.id", &id.as_str().unwrap_or(id.text().into()));
            span.set("mcp.protocol.version", revision.map_or("", Revision::as_str));
            span.set("network.transport", "tcp");
            span.set("network.protocol.name", "http");
            span.set("enduser.id", caller);
            span.set("toolfold.profile", profile);
        }
        let mut operation =
            self.begin(SpanKind::Server, span, &request.method, &request.params, profile);
        if OwnTool::named(&operation.tool).is_none() {
            operation.tool.clear();
        }
        Some(Box::new(move |outcome| match outcome {
            Ok(result) => operation.succeed(result),
            Err(error) => operation.refuse(error.code(), !HOSTS_FAULTS.contains(&error.code())),
        }))
    }

    /// The span that names the tool behind a call tool, and holds the calls of a script.
    pub(in crate::gateway) fn calling(&self, params: &mut Object) -> Option<CallWatch> {
        let mut span = self.tracer.as_ref()?.nest(SpanKind::Internal, params)?;
        Some(Box::new(move |call: &CallEvent<'_>| {
            let id = call.tool.map(|tool| tool.id());
            span.name("execute_tool", id.unwrap_or_default());
            span.set("gen_ai.operation.name", "execute_tool");
            span.set("gen_ai.tool.name", id.unwrap_or(call.name));
            span.set("toolfold.server", call.tool.map_or("", |tool| tool.server()));
            span.set("toolfold.outcome", call.outcome.as_str());
            if call.outcome != CallOutcome::Ok {
                span.fail(call.outcome.as_str());
            }
        }))
    }

    pub(in crate::gateway) fn sending(
        self: &Arc<Self>,
        server: &str,
        call: &mut Call<'_>,
    ) -> Watch<Failure> {
        let tracer = self.tracer.as_ref();
        let mut span = tracer.and_then(|tracer| tracer.nest(SpanKind::Client, &mut call.params));
        if let Some(span) = &mut span {
            span.set("toolfold.server", server);
        }
        let operation = self.begin(SpanKind::Client, span, call.method, &call.params, server);
        Box::new(move |outcome| match outcome {
            Ok(result) => operation.succeed(result),
            Err(Failure::Answered(error)) => operation.refuse(error.code(), true),
            Err(failure) => operation.end(error_type(failure)),
        })
    }

    fn begin(
        self: &Arc<Self>,
        kind: SpanKind,
        mut span: Option<Span>,
        method: &str,
        params: &Object,
        party: &str,
    ) -> Operation {
        let known = METHODS.into_iter().find(|known| *known == method).unwrap_or("_OTHER");
        let name_in = |wanted| params.string("name").filter(|_| method == wanted);
        let (tool, prompt) = (name_in("tools/call"), name_in("prompts/get"));
        if let Some(span) = &mut span {
            span.name(known, tool.as_deref().or(prompt.as_deref()).unwrap_or_default());
            span.set("mcp.method.name", method);
            span.set("gen_ai.prompt.name", &prompt.unwrap_or_default());
            if let Some(tool) = &tool {
                span.set("gen_ai.operation.name", "execute_tool");
                span.set("gen_ai.tool.name", tool);
            }
        }
        Operation {
            telemetry: self.clone(),
            kind,
            span,
            began: Instant::now(),
            method: known,
            tool: tool.unwrap_or_default().into_owned(),
            party: party.to_owned(),
            error_type: "cancelled".into(),
        }
    }
}

impl Operation {
    fn succeed(self, result: &Object) {
        self.end(if result.decode("isError") == Some(true) { "tool_error" } else { "" }.into());
    }

    fn refuse(mut self, code: i64, is_error: bool) {
        let code = code.to_string();
        if let Some(span) = &mut self.span {
            span.set("rpc.response.status_code", &code);
        }
        self.end(if is_error { code.into() } else { "".into() });
    }

    fn end(mut self, error_type: Cow<'static, str>) {
        self.error_type = error_type;
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        let (durations, party) = match self.kind {
            SpanKind::Server => (&self.telemetry.durations.server, "toolfold.profile"),
            _ => (&self.telemetry.durations.client, "toolfold.server"),
        };
        let labels = labels([
            ("mcp.method.name", self.method),
            ("gen_ai.tool.name", &self.tool),
            (party, &self.party),
            ("error.type", &self.error_type),
        ]);
        durations.record(self.began.elapsed().as_secs_f64(), &labels);
        if let Some(span) = self.span.as_mut().filter(|_| !self.error_type.is_empty()) {
            span.fail(&self.error_type);
        }
    }
}

fn error_type(failure: &Failure) -> Cow<'static, str> {
    match failure {
        Failure::Unauthorized { status, .. } | Failure::Status { status, .. } => {
            status.to_string().into()
        }
        Failure::TimedOut(_) => "timeout".into(),
        Failure::NotDelivered(_) | Failure::Closed(_) => "not_delivered".into(),
        Failure::Broken(_) => "connection_broken".into(),
        _ => "_OTHER".into(),
    }
}
