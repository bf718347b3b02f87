//! Token counts in OpenAI's o200k encoding.
//!
//! The vocabulary takes about 240 ms and 50 MB to load, at the first count. Nothing that serves a
//! host may count.

use std::collections::HashSet;

use serde_json::{Value, json};

/// The tokens of `text`. Text that spells a special token counts as ordinary text.
pub(crate) fn of_text(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().count(text, &HashSet::new()).unwrap_or_else(|_| {
        // The encoder's pattern gives up on a run of about a million like characters.
        let (left, right) = text.split_at(text.floor_char_boundary(text.len() / 2));
        of_text(left) + of_text(right)
    })
}

/// The tokens that a host spends on these MCP tool definitions, each given as JSON text.
pub(crate) fn of_tools(definitions: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    let sent: Vec<_> = definitions.into_iter().map(|json| as_sent(json.as_ref())).collect();
    if sent.is_empty() { 0 } else { of_text(&format!("[{}]", sent.join(","))) }
}

/// One tool's part of [`of_tools`].
pub(crate) fn of_tool(definition: &str) -> usize {
    of_text(&as_sent(definition))
}

/// Hosts send the model a tool's name, description and input schema, compactly, and nothing else.
fn as_sent(definition: &str) -> String {
    let Ok(tool) = serde_json::from_str::<Value>(definition) else {
        return definition.to_owned();
    };
    let description = tool["description"].as_str().unwrap_or_default();
    json!({"name": tool["name"], "description": description, "input_schema": tool["inputSchema"]})
        .to_string()
}
