//! What an upstream says about itself, before any policy is applied.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// An upstream's handshake text and every page of its `tools/list`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub title: Option<String>,
    pub description: Option<String>,
    pub instructions: Option<String>,
    /// Each definition as the upstream wrote it, so that one bad tool cannot spoil the others.
    pub tools: Vec<Box<RawValue>>,
    pub tool_summaries: Option<Box<RawValue>>,
    /// From the `io.modelcontextprotocol/groups` extension.
    pub groups: Vec<DeclaredGroup>,
}

/// A group that a server or the user defines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeclaredGroup {
    pub name: String,
    pub summary: Option<String>,
    pub keywords: Vec<String>,
    pub instructions: Option<String>,
    pub parent: Option<String>,
    /// Tool names, or globs when the group comes from the config.
    pub tools: Vec<String>,
}
