//! A reply of Anthropic Messages.

use serde_json::{Value, json};

use super::{Reply, THOUGHT, Written, pieces, with};
use crate::rules;

struct Block {
    whole: Value,
    /// The members that are still empty when it starts.
    blanks: Value,
    deltas: Vec<Value>,
}

pub(super) fn write(reply: &Reply, request: &Value) -> Written {
    let usage = json!({
        "input_tokens": 10, "cache_creation_input_tokens": 30, "cache_read_input_tokens": 60, "output_tokens": 0,
    });
    let message = json!({
        "id": format!("msg_{}", reply.number), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage,
    });
    let mut events =
        vec![json!({ "type": "message_start", "message": message }), json!({ "type": "ping" })];
    let mut content = Vec::new();
    for (index, block) in blocks(reply, request).into_iter().enumerate() {
        let start = with(&block.whole, block.blanks);
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        for delta in block.deltas {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
        content.push(block.whole);
    }
    let reason = reply.reason(["end_turn", "tool_use", "max_tokens"]);
    let last_events = vec![
        json!({
            "type": "message_delta", "delta": { "stop_reason": reason, "stop_sequence": null },
            "usage": { "output_tokens": 5, "input_tokens": null },
        }),
        json!({ "type": "message_stop" }),
    ];
    let usage = with(&usage, json!({ "output_tokens": 5 }));
    let whole =
        with(&message, json!({ "content": content, "stop_reason": reason, "usage": usage }));
    Written { whole, events, last_events }
}

fn blocks(reply: &Reply, request: &Value) -> Vec<Block> {
    let mut blocks = Vec::new();
    if rules::thinks(request) {
        let signature = rules::signature(request, rules::list(&request["messages"]).len());
        let mut deltas = pieces(THOUGHT, "thinking_delta", "thinking");
        deltas.push(json!({ "type": "signature_delta", "signature": signature }));
        blocks.push(Block {
            whole: json!({ "type": "thinking", "thinking": THOUGHT, "signature": signature }),
            blanks: json!({ "thinking": "", "signature": "" }),
            deltas,
        });
    }
    if !reply.text.is_empty() || rules::has_quirks(request) {
        blocks.push(Block {
            whole: json!({ "type": "text", "text": reply.text }),
            blanks: json!({ "text": "" }),
            deltas: pieces(reply.text, "text_delta", "text"),
        });
    }
    for (id, name, arguments) in reply.calls() {
        let input: Value = arguments.parse().unwrap_or_default();
        blocks.push(Block {
            whole: json!({ "type": "tool_use", "id": id, "name": name, "input": input }),
            blanks: json!({ "input": {} }),
            deltas: pieces(arguments, "input_json_delta", "partial_json"),
        });
    }
    blocks
}
