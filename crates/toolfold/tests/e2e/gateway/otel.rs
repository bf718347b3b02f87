//! Traces and metrics, as a collector and an upstream get them.

use std::{
    io::{BufRead, BufReader, Read},
    net::TcpListener,
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Gateway, TOKEN, rig_with_server};
use crate::rig::{Era, Rig, assert_mentions, eventually, http_server};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const HOSTS_SPAN: &str = "b7ad6b7169203331";

struct Collector {
    url: String,
    /// The path, the `x-key` header and the body of each request.
    received: Arc<Mutex<Vec<(String, Value, Value)>>>,
}

impl Collector {
    /// Answers with `statuses` first, and then with 200.
    fn start(statuses: &'static [u16]) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let (kept, statuses) = (received.clone(), Mutex::new(statuses.iter().copied()));
        let url = http_server(move |request| {
            let status = statuses.lock().next().unwrap_or(200);
            if status == 200 {
                let key = json!(request.header("x-key"));
                kept.lock().push((request.path.clone(), key, request.json.clone()));
            }
            request.respond(status, &[], "{}");
        });
        Self { url, received }
    }

    fn gateway(&self, rig: &Rig, more: &[(&str, &str)]) -> Gateway {
        let json = [(ENDPOINT, &*self.url), ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")];
        gateway_with(rig, &[&json, more].concat())
    }

    fn all(&self, pointer: &str) -> Vec<Value> {
        let received = self.received.lock();
        let lists = received.iter().filter_map(|(.., body)| body.pointer(pointer)?.as_array());
        lists.flatten().cloned().collect()
    }

    fn spans(&self) -> Vec<Value> {
        self.all("/resourceSpans/0/scopeSpans/0/spans")
    }

    fn span(&self, name: &str) -> Value {
        let spans = self.spans();
        spans.iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("{spans:?}")).clone()
    }

    /// As it was last sent.
    fn metric(&self, name: &str) -> Value {
        let metrics = self.all("/resourceMetrics/0/scopeMetrics/0/metrics");
        metrics.into_iter().rfind(|it| it["name"] == name).unwrap()
    }
}

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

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

fn attributes(holder: &Value) -> Value {
    let all = holder["attributes"].as_array().unwrap().iter();
    all.map(|it| (it["key"].as_str().unwrap(), it["value"]["stringValue"].clone())).collect()
}

#[test]
fn one_trace_runs_from_the_host_to_the_upstream_and_a_drain_sends_it() {
    for era in [Era::Handshake, Era::Stateless] {
        let ((rig, upstream), collector) = (rig_with_server(), Collector::start(&[]));
        let gateway = collector.gateway(&rig, &[("OTEL_BSP_SCHEDULE_DELAY", "3600000")]);
        echo_within(&gateway, era, &traceparent(HOSTS_SPAN, "01"));
        drain(gateway);
        let names = ["tools/call call_write_tool", "execute_tool s__echo", "tools/call echo"];
        let mut spans = collector.spans();
        spans.retain(|span| span["traceId"] == TRACE);
        spans.reverse();
        let mut parent = json!(HOSTS_SPAN);
        assert_eq!(spans.len(), names.len(), "{spans:?}");
        for ((span, name), kind) in spans.iter().zip(names).zip([2, 1, 3]) {
            let seen = json!([span["name"], span["kind"], span["parentSpanId"]]);
            assert_eq!(seen, json!([name, kind, parent]));
            parent = span["spanId"].clone();
        }
        let sent = &upstream.seen("tools/call")[0];
        assert_mentions(&sent.to_string(), &[&traceparent(parent.as_str().unwrap(), "01")]);
        let client = json!({
            "toolfold.server": "s", "mcp.method.name": "tools/call",
            "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "echo",
        });
        assert_eq!(attributes(&spans[2]), client);
        assert_eq!(attributes(&spans[0])["enduser.id"], "token:operator");
        let everything = json!(*collector.received.lock()).to_string();
        assert!(!everything.contains("hunter2") && !everything.contains(TOKEN));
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
    let seen = inner.map(|it| json!([it["parentSpanId"], it["status"]["code"]]));
    assert_eq!(seen, [json!([script["spanId"], 0]), json!([script["spanId"], 2])]);
    let request = collector.span("tools/call call_write_tool");
    assert_eq!(attributes(&request)["error.type"], "tool_error");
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
        assert_eq!(collector.spans().iter().filter(|it| it["traceId"] == TRACE).count(), spans);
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
        ("OTEL_RESOURCE_ATTRIBUTES", "team=a%2Cb,service.name=loser"),
        ("OTEL_SERVICE_NAME", "tools"),
    ];
    let gateway = collector.gateway(&rig, &env);
    echo_within(&gateway, Era::Stateless, &traceparent(HOSTS_SPAN, "01"));
    assert!(!format!("{:?}", upstream.surroundings()).contains("OTEL_EXPORTER_OTLP_HEADERS"));
    drain(gateway);
    assert_mentions(&upstream.seen("tools/call")[0].to_string(), &[HOSTS_SPAN]);
    let received = collector.received.lock().clone();
    assert!(received.iter().all(|(path, key, _)| path == "/own" && key == "top secret"));
    let resource = attributes(&received[0].2["resourceMetrics"][0]["resource"]);
    assert_eq!([&resource["service.name"], &resource["team"]], ["tools", "a,b"]);
    let calls = &collector.metric("toolfold.calls")["sum"]["dataPoints"][0];
    let seen = json!([attributes(calls), calls["asInt"]]);
    assert_eq!(seen, json!([{"server": "s", "outcome": "ok"}, "1"]));
    let sent = collector.metric("mcp.client.operation.duration");
    assert_eq!([&sent["unit"], &sent["histogram"]["dataPoints"][0]["count"]], ["s", "1"]);
}

#[test]
fn nothing_is_sent_or_changed_when_it_is_disabled_or_cannot_work() {
    let cases = [
        ("OTEL_SDK_DISABLED", "TRUE", "listening"),
        (ENDPOINT, "", "listening"),
        (ENDPOINT, "collector:4318", "must be a URL"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "does not speak gRPC"),
    ];
    for (name, value, message) in cases {
        let ((rig, upstream), collector) = (rig_with_server(), Collector::start(&[]));
        let gateway = collector.gateway(&rig, &[(name, value)]);
        echo_within(&gateway, Era::Stateless, &traceparent(HOSTS_SPAN, "01"));
        assert_mentions(&drain(gateway), &[message]);
        assert_mentions(&upstream.seen("tools/call")[0].to_string(), &[HOSTS_SPAN]);
        assert_eq!(*collector.received.lock(), []);
    }
}

#[test]
fn a_collector_that_never_answers_costs_spans_and_no_call() {
    let ((rig, _upstream), silent) = (rig_with_server(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", silent.local_addr().unwrap());
    let env = [
        (ENDPOINT, &*url),
        ("OTEL_METRICS_EXPORTER", "none"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "0"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "3"),
    ];
    let gateway = gateway_with(&rig, &env);
    (0..10).for_each(|_| echo_within(&gateway, Era::Stateless, &traceparent(HOSTS_SPAN, "01")));
    eventually(|| {
        let text = gateway.get("/metrics").bearing(TOKEN).send().text();
        let lost = text.lines().find_map(|it| it.strip_prefix("toolfold_spans_lost_total "));
        lost.unwrap().parse::<usize>().unwrap() >= 24
    });
    assert_mentions(&drain(gateway), &["the last telemetry is lost"]);

    // What it was sent is protobuf, in which a span's first field is its trace's 16 bytes.
    let mut request = BufReader::new(silent.accept().unwrap().0);
    let head = request.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
    assert_mentions(&head.collect::<String>(), &["POST /v1/traces", "application/x-protobuf"]);
    let mut body = Vec::new();
    request.read_to_end(&mut body).unwrap();
    let field = [&[0x0a, 16][..], &u128::from_str_radix(TRACE, 16).unwrap().to_be_bytes()].concat();
    assert!(body.windows(field.len()).any(|bytes| bytes == field));
}
