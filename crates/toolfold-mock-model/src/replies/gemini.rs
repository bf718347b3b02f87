//! A reply of Gemini's `generateContent`.

use serde_json::{Value, json};

use super::{Reply, THOUGHT, Written, halves};
use crate::rules::{self, SEALED_BYTES};

pub(super) fn write(reply: &Reply, request: &Value) -> Written {
    // Parts are written as text, since a `Value` would round large numbers.
    let thought = json!({ "text": THOUGHT, "thought": true }).to_string();
    let text = |text: &str| json!({ "text": text }).to_string();
    let calls = reply.calls().enumerate().map(|(index, (_, name, arguments))| {
        // Only the first call is signed.
        let signature = if index == 0 {
            format!(r#","thoughtSignature":"{SEALED_BYTES}""#)
        } else {
            String::new()
        };
        format!(r#"{{"functionCall":{{"name":"{name}","args":{arguments}}}{signature}}}"#)
    });
    let calls: Vec<String> = calls.collect();

    let mut parts = vec![thought.clone()];
    parts.extend((!reply.text.is_empty()).then(|| text(reply.text)));
    parts.extend(calls.clone());
    let whole = last_chunk(reply, request, &parts.join(",")).parse().unwrap_or_default();

    let mut parts = vec![thought];
    parts.extend(halves(reply.text).map(text).chain(calls));
    parts.extend(rules::has_quirks(request).then(|| text("")));
    let last = last_chunk(reply, request, &parts.pop().unwrap_or_default());
    let chunk = |part: &String| json!(format!(r#"{{"candidates":[{{{}}}]}}"#, content(part)));
    Written { whole, events: parts.iter().map(chunk).collect(), last_events: vec![last.into()] }
}

fn content(parts: &str) -> String {
    format!(r#""content":{{"role":"model","parts":[{parts}]}}"#)
}

fn last_chunk(reply: &Reply, request: &Value, parts: &str) -> String {
    let reason = reply.reason(["STOP", "STOP", "MAX_TOKENS"]);
    let candidate = format!(r#"{{{},"finishReason":"{reason}"}}"#, content(parts));
    let usage = json!({
        "promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 3,
        "thoughtsTokenCount": 2, "totalTokenCount": 105,
    });
    let model = &request["model"];
    format!(r#"{{"candidates":[{candidate}],"usageMetadata":{usage},"modelVersion":{model}}}"#)
}
