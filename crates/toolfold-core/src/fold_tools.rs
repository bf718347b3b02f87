//! The four tools that stand in for all the others. Every word here is paid for in every prompt.
//!
//! Their schemas use only `type`, `properties`, `items`, `required` and `additionalProperties`, which every
//! host passes on unchanged. `group` is a string and `tools` a list, though either is read both ways.

use serde_json::{Value, json};

use crate::{Catalog, Risk};

/// The tool that finds and describes all the others.
pub const ACTIVATE_TOOL: &str = "activate_mcp_tools";

/// The first line must stand alone, since a host that defers tools shows no more than that.
const FOLD_INSTRUCTION: &str = "Find tools in the user's connected services; try this first when one might help. \
    Give tool names, or a query (what to do) and/or a group:";

const AGENT_INSTRUCTION: &str = "Load tools from the connected services; try this first when one might help. \
    Give tool names, or a query (what to do) and/or a group:";

impl Catalog {
    /// The activate tool's definition as JSON text, for an agent that adds the real tools on activation.
    pub fn activate_tool_for_agents(&self) -> String {
        self.activate_tool(AGENT_INSTRUCTION)
    }

    /// `is_full` says that a growing list has had no room for some activated tools.
    pub(crate) fn fold_tools(&self, is_full: bool) -> Vec<String> {
        let callers = Risk::ALL.map(|risk| call_tool(risk, is_full));
        [self.activate_tool(FOLD_INSTRUCTION)].into_iter().chain(callers).collect()
    }

    fn activate_tool(&self, instruction: &str) -> String {
        let input = json!({ "type": "object", "properties": {
            "query": { "type": "string" },
            "group": { "type": "string" },
            "tools": { "type": "array", "items": { "type": "string" } },
            "page": { "type": "integer" },
        } });
        let hints = json!({ "readOnlyHint": true, "openWorldHint": false });
        definition(ACTIVATE_TOOL, &format!("{instruction}\n{}", self.advertisement()), input, hints)
    }
}

fn call_tool(risk: Risk, is_full: bool) -> String {
    // Without `additionalProperties`, some model endpoints only ever send `{}`.
    let input = json!({ "type": "object", "properties": {
        "name": { "type": "string" },
        "arguments": { "type": "object", "additionalProperties": true },
    }, "required": ["name"] });
    let hints = match risk {
        Risk::Read => json!({ "readOnlyHint": true }),
        // An unannotated tool may do harm, and some hosts stop asking if told that it cannot.
        Risk::Write => json!({ "readOnlyHint": false }),
        Risk::Destructive => json!({ "readOnlyHint": false, "destructiveHint": true }),
    };
    let mut description = format!("Run a [{risk}] tool.");
    if is_full {
        description +=
            " The tool list is full: activated tools that are not in it run only this way.";
    }
    definition(risk.caller(), &description, input, hints)
}

fn definition(name: &str, description: &str, input: Value, hints: Value) -> String {
    // Without the flag, Claude Code would hide the advertisement behind its own search.
    let meta = json!({ "anthropic/alwaysLoad": true });
    json!({ "name": name, "description": description, "inputSchema": input, "annotations": hints, "_meta": meta }).to_string()
}
