//! A tool's definition as a host's tool list carries it.

use serde_json::{Value, json};

use crate::Tool;
use crate::parsed::without_lone_surrogates;

pub(crate) fn definition(tool: &Tool) -> String {
    let mut definition: Value =
        serde_json::from_str(&without_lone_surrogates(tool.json())).unwrap_or_default();
    definition["name"] = tool.listed_name().into();
    if !definition["inputSchema"].is_object() {
        definition["inputSchema"] = json!({ "type": "object", "properties": {} });
    }
    definition.to_string()
}
