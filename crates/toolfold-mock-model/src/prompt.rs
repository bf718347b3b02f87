//! A request as the model reads it, which is what caches and signatures depend on.

use serde_json::{Map, Value, json};
use toolfold_requests::Api;

use crate::rules::{self, list};

/// Whether the later request begins with the whole of the earlier one.
pub fn continues(api: Api, earlier: &Value, later: &Value) -> bool {
    parts(api, later).starts_with(&parts(api, earlier))
}

/// Without what makes no difference: key order, `cache_control`, and a string for one text block.
pub(crate) fn canonical(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(key, _)| *key != "cache_control");
            let mut object: Map<_, _> = kept
                .map(|(key, value)| match value {
                    Value::String(text) if key == "content" && members.contains_key("role") => {
                        (key.clone(), json!([{ "text": text, "type": "text" }]))
                    }
                    _ => (key.clone(), canonical(value)),
                })
                .collect();
            object.sort_keys();
            object.into()
        }
        _ => value.clone(),
    }
}

/// The tools that stand at the start and the instructions, then each message.
fn parts(api: Api, request: &Value) -> Vec<Value> {
    let (instructions, history) = match api {
        Api::Anthropic => ("system", "messages"),
        Api::Responses => ("instructions", "input"),
        Api::Chat => ("", "messages"),
        Api::Gemini => ("systemInstruction", "contents"),
    };
    let without_history = json!({ "tools": request["tools"] });
    let start = json!([rules::shown(api, &without_history), request[instructions]]);
    [&start].into_iter().chain(list(&request[history])).map(canonical).collect()
}
