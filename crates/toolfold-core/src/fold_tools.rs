//! The four tools that stand in for all the others. Every word here is paid for in every prompt.

use serde_json::json;

use crate::{Catalog, Risk};

/// The tool that finds and describes all the others.
pub const ACTIVATE_TOOL: &str = "activate_mcp_tools";

impl Catalog {
    /// The activate tool's definition as JSON text, for an agent that adds the real tools on activation.
    pub fn activate_tool_for_agents(&self) -> String {
        self.activate_tool("Load tools from the groups below: by query, group or names.")
    }

    pub(crate) fn fold_tools(&self) -> Vec<String> {
        let activate = self
            .activate_tool("Get tool definitions from the groups below: by query, group or names.");
        [activate].into_iter().chain(Risk::ALL.map(call_tool)).collect()
    }

    fn activate_tool(&self, instruction: &str) -> String {
        json!({
            "name": ACTIVATE_TOOL,
            "description": format!("{instruction}\n{}", self.advertisement()),
            "inputSchema": { "type": "object", "properties": {
                "query": { "type": "string" },
                "group": { "type": "string" },
                "tools": { "type": "array", "items": { "type": "string" } },
                "page": { "type": "integer" },
            } },
            "annotations": { "readOnlyHint": true, "openWorldHint": false },
            "_meta": { "anthropic/alwaysLoad": true },
        })
        .to_string()
    }
}

fn call_tool(risk: Risk) -> String {
    json!({
        "name": risk.caller(),
        "description": format!("Run a [{risk}] tool."),
        "inputSchema": { "type": "object", "properties": {
            "name": { "type": "string" },
            "arguments": { "type": "object", "additionalProperties": true },
        }, "required": ["name"] },
        "annotations": { "readOnlyHint": risk == Risk::Read },
        "_meta": { "anthropic/alwaysLoad": true },
    })
    .to_string()
}
