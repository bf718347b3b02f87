//! Loading deferred tools on Anthropic, where a tool's result refers to them.

use toolfold_json::{Json, Object};

use super::{NOTE, texts, tools::CACHE_CONTROL};
use crate::json::{Members, ToJson, object};

/// Makes a `tool_result` block load these tools. Text beside references is refused, so `text` is
/// returned as a block that must follow the results.
pub(super) fn refer(result: &mut Object, names: &[String], text: &str) -> Object {
    let reference = |name| object! { "type": "tool_reference", "tool_name": name };
    result.set("content", names.iter().map(reference).collect::<Vec<_>>().to_json());
    note(text)
}

/// Makes the result of this call, in a message that another wrote, load these tools. It returns the
/// blocks that must follow the results.
pub(crate) fn refer_in(message: &mut Object, call_id: &str, names: &[String]) -> Vec<Object> {
    let mut blocks = message.objects_at("content");
    let Some(result) = blocks.iter_mut().find(|block| block.is("tool_use_id", call_id)) else {
        return Vec::new();
    };
    let mut inner = result.objects_at("content");
    if let Some(breakpoint) = inner.iter_mut().filter_map(|it| it.remove(CACHE_CONTROL)).last() {
        result.set_default(CACHE_CONTROL, breakpoint);
    }
    inner.retain(|block| !block.is("type", "text") && !block.is("type", "tool_reference"));
    // A failure may hold only text.
    if result.decode("is_error") == Some(true) {
        result.remove("is_error");
    }
    let text = texts(result, "content").join("\n");
    inner.insert(0, refer(result, names, &text));
    message.set("content", blocks.to_json());
    inner
}

/// A block of ours in a user's message.
pub(crate) fn note(text: &str) -> Object {
    object! { "type": "text", "text": format!("{NOTE} {text}") }
}

/// Puts blocks after the last result in a message, since results must come first.
pub(crate) fn insert_after_results(message: &mut Object, inserted: Vec<Object>) {
    let mut blocks = message.objects_at("content");
    let end = blocks.iter().rposition(is_result).map_or(0, |last| last + 1);
    blocks.splice(end..end, inserted);
    message.set("content", blocks.to_json());
}

/// Whether a message goes on with the results of the one before. The API joins such messages.
pub(crate) fn continues_results(message: &Object) -> bool {
    let blocks = message.get("content").and_then(Json::as_objects);
    blocks.is_some_and(|blocks| blocks.first().is_some_and(is_result))
}

fn is_result(block: &Object) -> bool {
    block.is("type", "tool_result")
}
