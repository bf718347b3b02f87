//! Traces and metrics, as a collector and an upstream get them.

use std::{net::TcpListener, sync::Arc};

use opentelemetry_proto::tonic::{
    collector::{metrics::v1::ExportMetricsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{KeyValue, any_value},
    metrics::v1::{ResourceMetrics, metric::Data, number_data_point},
    trace::v1::Span,
};
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Value, json};

use super::{Gateway, TOKEN, rig_with_server};
use crate::rig::{Era, Rig, assert_mentions, eventually, http_server};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const HOSTS_SPAN: &str = "b7ad6b7169203331";

struct Collector {
    url: String,
    received: Arc<Mutex<Vec<Export>>>,
}

#[derive(Debug)]
struct Export {
    path: String,
    /// The `x-key` header.
    key: Option<String>,
    body: Vec<u8>,
}

impl Collector {
    /// Answers with `statuses` first, and then with 200.
    fn start(statuses: &'static [u16]) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let (kept, statuses) = (received.clone(), Mutex::new(statuses.iter().copied()));
        let url = http_server(move |request| {
            let status = statuses.lock().next().unwrap_or(200);
            if status == 200 {
                let key = request.header("x-key").map(str::to_owned);
                kept.lock().push(Export {
                    path: request.path.clone(),
                    key,
                    body: request.bytes.clone(),
                });
            }
            request.respond(status, &[], "");
        });
        Self { url, received }
    }

    fn gateway(&self, rig: &Rig, more: &[(&str, &str)]) -> Gateway {
        gateway_with(rig, &[&[(ENDPOINT, &*self.url)], more].concat())
    }

    fn sent_to<T: Message + Default>(&self, path: &str) -> Vec<T> {
        let received = self.received.lock();
        received
            .iter()
            .filter(|it| it.path == path)
            .map(|it| T::decode(&*it.body).unwrap())
            .collect()
    }

    fn spans(&self) -> Vec<Span> {
        let exports = self.sent_to::<ExportTraceServiceRequest>("/v1/traces").into_iter();
        let scopes = exports.flat_map(|it| it.resource_spans).flat_map(|it| it.scope_spans);
        scopes.flat_map(|it| it.spans).collect()
    }

    fn spans_of_trace(&self) -> Vec<Span> {
        self.spans().into_iter().filter(|span| hex(&span.trace_id) == TRACE).collect()
    }

    fn span(&self, name: &str) -> Span {
        let spans = self.spans();
        spans.iter().find(|it| it.name == name).unwrap_or_else(|| panic!("{spans:?}")).clone()
    }
}

fn gateway_with(rig: &Rig, env: &[(&str, &str)]) -> Gateway {
    let env = [&[("TOOLFOLD_TOKEN", TOKEN)], env].concat();
    Gateway::start_with(rig, &["--http", "127.0.0.1:0"], &env)
}

fn drain(mut gateway: Gateway) -> String {
    gateway.terminate();
    assert!(gateway.process.wait().unwrap().success());
    gateway.log()
}

fn traceparent(span: &str, flags: &str) -> String {
    format!("00-{TRACE}-{span}-{flags}")
}

fn echo_within(gateway: &Gateway, era: Era, traceparent: &str) {
    let call = gateway.caller(TOKEN, era).prepare_call("s__echo", json!({"password": "hunter2"}));
    call.with("traceparent", traceparent).send().reply().success();
}

fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn attributes(all: &[KeyValue]) -> Value {
    let text = |it: &KeyValue| match it.value.clone()?.value? {
        any_value::Value::StringValue(text) => Some(text),
        _ => None,
    };
    all.iter().map(|it| (it.key.clone(), text(it))).collect()
}

fn metric(export: &ResourceMetrics, name: &str) -> Data {
    let mut all = export.scope_metrics.iter().flat_map(|it| &it.metrics);
    all.find(|it| it.name == name).expect(name).data.clone().unwrap()
}

#[test]
fn one_trace_runs_from_the_host_to_the_upstream_and_a_drain_sends_it() {
    for era in [Era::Handshake, Era::Stateless] {
        let ((rig, upstream), collector) = (rig_with_server(), Collector::start(&[]));
        let gateway = collector.gateway(&rig, &[("OTEL_BSP_SCHEDULE_DELAY", "3600000")]);
        echo_within(&gateway, era, &traceparent(HOSTS_SPAN, "01"));
        drain(gateway);
        let names = ["tools/call call_write_tool", "execute_tool s__echo", "tools/call echo"];
        let mut spans = collector.spans_of_trace();
        spans.reverse();
        let mut parent = HOSTS_SPAN.to_owned();
        assert_eq!(spans.len(), names.len(), "{spans:?}");
        for ((span, name), kind) in spans.iter().zip(names).zip([2, 1, 3]) {
            assert_eq!((&*span.name, span.kind, hex(&span.parent_span_id)), (name, kind, parent));
            parent = hex(&span.span_id);
        }
        let sent = &upstream.seen("tools/call")[0];
        assert_mentions(&sent.to_string(), &[&traceparent(&parent, "01")]);
        let client = json!({
            "toolfold.server": "s", "mcp.method.name": "tools/call",
            "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "echo",
        });
        assert_eq!(attributes(&spans[2].attributes), client);
        assert_eq!(attributes(&spans[0].attributes)["enduser.id"], "token:operator");
        for export in &*collector.received.lock() {
            let text = String::from_utf8_lossy(&export.body);
            assert!(!text.contains("hunter2") && !text.contains(TOKEN));
        }
    }
}

#[cfg(feature = "scripts")]
#[test]
fn the_calls_of_a_script_nest_in_its_span_and_a_failure_shows() {
    let (mut rig, collector) = (Rig::new(), Collector::start(&[]));
    rig.config["scripts"] = json!("all");
    let _upstream = rig.server("s", crate::scripts::server());
    let gateway = collector.gateway(rig.sync(), &[]);
    let source = "await call('s__peek'); await call('s__wipe')";
    let call = crate::scripts::script_call("call_write_tool", source);
    gateway.caller(TOKEN, Era::Stateless).request("tools/call", call).failure();
    drain(gateway);
    let script = collector.span("execute_tool toolfold__run_script");
    let inner = ["execute_tool s__peek", "execute_tool"].map(|name| collector.span(name));
    let seen = inner.map(|it| (it.parent_span_id, it.status.unwrap().code));
    assert_eq!(seen, [(script.span_id.clone(), 0), (script.span_id, 2)]);
    let request = collector.span("tools/call call_write_tool");
    assert_eq!(attributes(&request.attributes)["error.type"], "tool_error");
}

#[test]
fn the_sampler_decides_and_the_upstream_hears_of_it() {
    let cases = [
        ("", traceparent(HOSTS_SPAN, "00"), 0),
        ("always_on", traceparent(HOSTS_SPAN, "00"), 3),
        ("traceidratio", traceparent(HOSTS_SPAN, "01"), 0),
        ("parentbased_traceidratio", traceparent(HOSTS_SPAN, "01"), 3),
        ("parentbased_traceidratio", traceparent("0000000000000000", "01"), 0),
    ];
    for (sampler, parent, spans) in cases {
        let ((rig, upstream), collector) = (rig_with_server(), Collector::start(&[]));
        let env = [("OTEL_TRACES_SAMPLER", sampler), ("OTEL_TRACES_SAMPLER_ARG", "0")];
        let gateway = collector.gateway(&rig, &env);
        echo_within(&gateway, Era::Stateless, &parent);
        drain(gateway);
        assert_eq!(collector.spans_of_trace().len(), spans);
        let flags = if spans == 0 { "-00\"" } else { "-01\"" };
        assert_mentions(&upstream.seen("tools/call")[0].to_string(), &[flags]);
    }
}

#[test]
fn metrics_go_where_the_variables_say_and_outlast_a_busy_collector() {
    let ((rig, upstream), collector) = (rig_with_server(), Collector::start(&[503]));
    let own_endpoint = format!("{}/own", collector.url);
    let env = [
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &own_endpoint),
        ("OTEL_EXPORTER_OTLP_HEADERS", "a=b, x-key=top%20secret"),
        ("OTEL_RESOURCE_ATTRIBUTES", "team=platform,service.name=loser"),
        ("OTEL_SERVICE_NAME", "tools"),
    ];
    let gateway = collector.gateway(&rig, &env);
    echo_within(&gateway, Era::Stateless, &traceparent(HOSTS_SPAN, "01"));
    assert!(!format!("{:?}", upstream.surroundings()).contains("OTEL_EXPORTER_OTLP_HEADERS"));
    drain(gateway);
    assert_mentions(&upstream.seen("tools/call")[0].to_string(), &[HOSTS_SPAN]);
    for export in &*collector.received.lock() {
        assert_eq!((&*export.path, export.key.as_deref()), ("/own", Some("top secret")));
    }
    let mut exports = collector.sent_to::<ExportMetricsServiceRequest>("/own");
    let last = exports.pop().unwrap().resource_metrics.remove(0);
    let resource = attributes(&last.resource.as_ref().unwrap().attributes);
    assert_eq!([&resource["service.name"], &resource["team"]], ["tools", "platform"]);
    let names = ["toolfold.calls", "toolfold.upstream_up", "mcp.client.operation.duration"];
    let [Data::Sum(calls), Data::Gauge(up), Data::Histogram(sent)] =
        names.map(|it| metric(&last, it))
    else {
        panic!("{last:?}")
    };
    let (calls, one) = (&calls.data_points[0], Some(number_data_point::Value::AsInt(1)));
    assert_eq!(attributes(&calls.attributes), json!({"server": "s", "outcome": "ok"}));
    assert_eq!((calls.value, up.data_points[0].value, sent.data_points[0].count), (one, one, 1));
}

#[test]
fn nothing_is_sent_or_changed_when_it_is_disabled_or_cannot_work() {
    let cases = [
        ("OTEL_SDK_DISABLED", "TRUE", "listening"),
        (ENDPOINT, "", "listening"),
        (ENDPOINT, "collector:4318", "must be a URL"),
        (ENDPOINT, "http://collector/hunter2 ?", "must be a URL"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "does not speak gRPC"),
    ];
    for (name, value, message) in cases {
        let ((rig, upstream), collector) = (rig_with_server(), Collector::start(&[]));
        let gateway = collector.gateway(&rig, &[(name, value)]);
        echo_within(&gateway, Era::Stateless, &traceparent(HOSTS_SPAN, "01"));
        let log = drain(gateway);
        assert!(log.contains(message) && !log.contains("hunter2"), "{log}");
        assert_mentions(&upstream.seen("tools/call")[0].to_string(), &[HOSTS_SPAN]);
        assert!(collector.received.lock().is_empty());
    }
}

#[test]
fn a_collector_that_never_answers_costs_spans_and_no_call() {
    let ((rig, _upstream), silent) = (rig_with_server(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", silent.local_addr().unwrap());
    let env = [
        (ENDPOINT, &*url),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "3"),
    ];
    let gateway = gateway_with(&rig, &env);
    (0..10).for_each(|_| echo_within(&gateway, Era::Stateless, &traceparent(HOSTS_SPAN, "01")));
    eventually(|| {
        let text = gateway.get("/metrics").bearing(TOKEN).send().text();
        let lost = text.lines().find(|it| it.contains(r#"error_type="queue_full""#)).unwrap();
        assert!(lost.starts_with("otel_sdk_processor_span_processed_total{"), "{lost}");
        lost.rsplit(' ').next().unwrap().parse::<usize>().unwrap() >= 24
    });
    assert_mentions(&drain(gateway), &["the last telemetry is lost"]);
}

#[test]
fn an_outage_is_logged_once_and_without_the_collectors_secrets() {
    let ((rig, _upstream), collector) = (rig_with_server(), Collector::start(&[503, 503, 401]));
    let endpoint = collector.url.replace("//", "//ada:hunter2@") + "/hunter2";
    let env = [
        (ENDPOINT, &*endpoint),
        ("OTEL_METRICS_EXPORTER", "none"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=hunter2,hunter2"),
        ("TOOLFOLD_LOG", "trace"),
    ];
    let gateway = gateway_with(&rig, &env);
    echo_within(&gateway, Era::Stateless, &traceparent(HOSTS_SPAN, "01"));
    let log = drain(gateway);
    assert_eq!(log.matches("the collector is not taking traces").count(), 1, "{log}");
    assert!(!log.contains("hunter2"), "{log}");
}
