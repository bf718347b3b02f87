//! A reply of Chat Completions.

use serde_json::{Value, json};

use super::{Reply, THOUGHT, Written, halves, pieces, with};
use crate::rules::{self, SEALED};

pub(super) fn write(reply: &Reply, request: &Value) -> Written {
    let text = Some(reply.text).filter(|text| !text.is_empty());
    let mut message = json!({ "role": "assistant", "content": text });
    let mut deltas = vec![json!({ "role": "assistant", "content": null })];
    if rules::has_quirks(request) {
        let detail = json!({ "type": "reasoning.text", "text": THOUGHT, "signature": SEALED });
        message["reasoning_content"] = SEALED.into();
        message["reasoning_details"] = json!([detail]);
        deltas.extend(halves(SEALED).map(|piece| json!({ "reasoning_content": piece })));
        let mut details = pieces(THOUGHT, "reasoning.text", "text");
        details.push(json!({ "type": "reasoning.text", "signature": SEALED }));
        deltas.extend(details.iter().map(|detail| json!({ "reasoning_details": [detail] })));
    }
    deltas.extend(halves(reply.text).map(|piece| json!({ "content": piece })));
    for (index, (id, name, _)) in reply.calls().enumerate() {
        deltas
            .push(json!({ "tool_calls": [with(&call(&id, name, ""), json!({ "index": index }))] }));
    }
    for (index, (_, _, arguments)) in reply.calls().enumerate() {
        let delta = |piece| json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] });
        deltas.extend(halves(arguments).map(delta));
    }
    if !reply.calls.is_empty() {
        message["tool_calls"] =
            reply.calls().map(|(id, name, arguments)| call(&id, name, arguments)).collect();
    }

    let reason = reply.reason(["stop", "tool_calls", "length"]);
    let usage = json!({
        "prompt_tokens": 100, "prompt_tokens_details": { "cached_tokens": 60 }, "completion_tokens": 5, "total_tokens": 105,
    });
    let empty = json!({
        "id": format!("chat_{}", reply.number), "object": "chat.completion.chunk", "created": 1,
        "model": request["model"], "choices": [], "usage": null,
    });
    let chunk = |delta: Value, reason: Option<&str>| {
        with(
            &empty,
            json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] }),
        )
    };
    let counted = with(&empty, json!({ "usage": usage }));
    let choices = json!([{ "index": 0, "message": message, "finish_reason": reason }]);
    Written {
        whole: with(&counted, json!({ "object": "chat.completion", "choices": choices })),
        events: deltas.into_iter().map(|delta| chunk(delta, None)).collect(),
        last_events: vec![chunk(json!({}), Some(reason)), counted, json!("[DONE]")],
    }
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}
