//! A reply of OpenAI Responses.

use serde_json::{Value, json};

use super::{Reply, Written, pieces, with};
use crate::rules;

pub(super) fn write(reply: &Reply, request: &Value) -> Written {
    let begun = json!({
        "id": format!("resp_{}", reply.number), "object": "response", "created_at": 1, "model": request["model"],
        "status": "in_progress", "output": [], "error": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    });
    let mut events = vec![json!({ "type": "response.created", "response": begun })];
    let mut items = items(reply, request);
    // This model stands for an endpoint that encrypts only when asked, and only in its last event.
    if request["model"] == "grudging" {
        items[0]["encrypted_content"] = Value::Null;
    }
    for (index, item) in items.iter_mut().enumerate() {
        item["id"] = format!("item_{}_{index}", reply.number).into();
        let place = json!({ "output_index": index });
        events.extend(item_events(item).iter().map(|event| with(event, place.clone())));
    }
    if rules::asks_for_encryption(request) {
        items[0]["encrypted_content"] = rules::SEALED.into();
    }
    let status = reply.reason(["completed", "completed", "incomplete"]);
    let ending = json!({
        "status": status, "output": items,
        "incomplete_details": reply.is_truncated.then(|| json!({ "reason": "max_output_tokens" })),
        "usage": {
            "input_tokens": 100, "input_tokens_details": { "cached_tokens": 60, "cache_write_tokens": 0 },
            "output_tokens": 5, "output_tokens_details": { "reasoning_tokens": 2 }, "total_tokens": 105,
        },
    });
    let whole = with(&begun, ending);
    let mut last_events = vec![json!({ "type": format!("response.{status}"), "response": whole })];
    for (number, event) in events.iter_mut().chain(&mut last_events).enumerate() {
        event["sequence_number"] = number.into();
    }
    Written { whole, events, last_events }
}

fn items(reply: &Reply, request: &Value) -> Vec<Value> {
    let mut items =
        vec![json!({ "type": "reasoning", "summary": [], "encrypted_content": rules::SEALED })];
    if !reply.text.is_empty() {
        let content = json!([{ "type": "output_text", "text": reply.text, "annotations": [] }]);
        items.push(
            json!({ "type": "message", "role": "assistant", "status": "completed", "content": content }),
        );
    }
    for (id, name, arguments) in reply.calls() {
        let mut item = json!({
            "type": "function_call", "call_id": id, "name": name, "arguments": arguments, "status": "completed",
        });
        if rules::inserted(rules::list(&request["input"])).any(|tool| tool["name"] == name) {
            item["namespace"] = name.into();
        }
        items.push(item);
    }
    items
}

fn item_events(item: &Value) -> Vec<Value> {
    let (blanks, inner) = if let Some(arguments) = item["arguments"].as_str() {
        let mut inner = pieces(arguments, "response.function_call_arguments.delta", "delta");
        inner.push(json!({
            "type": "response.function_call_arguments.done", "name": item["name"], "arguments": arguments,
        }));
        (json!({ "arguments": "", "status": "in_progress" }), inner)
    } else if let [part] = rules::list(&item["content"]) {
        (json!({ "content": [], "status": "in_progress" }), text_events(part))
    } else {
        (json!({ "encrypted_content": "partial" }), Vec::new())
    };
    let mut events =
        vec![json!({ "type": "response.output_item.added", "item": with(item, blanks) })];
    events.extend(inner.iter().map(|event| with(event, json!({ "item_id": item["id"] }))));
    events.push(json!({ "type": "response.output_item.done", "item": item }));
    events
}

fn text_events(part: &Value) -> Vec<Value> {
    let text = part["text"].as_str().unwrap_or_default();
    let blank = with(part, json!({ "text": "" }));
    let mut events = vec![json!({ "type": "response.content_part.added", "part": blank })];
    events.extend(pieces(text, "response.output_text.delta", "delta"));
    events.push(json!({ "type": "response.output_text.done", "text": text }));
    events.push(json!({ "type": "response.content_part.done", "part": part }));
    events.iter().map(|event| with(event, json!({ "content_index": 0, "logprobs": [] }))).collect()
}
