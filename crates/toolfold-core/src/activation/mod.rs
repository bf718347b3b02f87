//! The activate tool's replies. Activation only reads: the same request always gets the same reply.

mod request;

use std::collections::BTreeMap;

pub use request::{Activation, ActivationError};

use crate::{Catalog, Similarity};

/// What the runtime knows that the catalog does not.
#[derive(Debug, Default)]
pub struct Circumstances {
    /// By server: why it is down, and what to do.
    pub troubles: BTreeMap<String, String>,
    pub similarity: Option<Similarity>,
    /// A line to add to the reply.
    pub notice: Option<String>,
    /// The caller adds [`Reply::tools`] to the model's request as real tools, so the text only names them.
    pub loads_tools: bool,
}

/// The answer to an [`Activation`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub text: String,
    /// The ids that the reply makes callable, best first.
    pub tools: Vec<String>,
    pub is_error: bool,
    /// The tool and group names that were not found. A fresher catalog might know them.
    pub unknown: Vec<String>,
}

impl Catalog {
    pub fn activate(&self, activation: &Activation, circumstances: &Circumstances) -> Reply {
        let mut reply = Reply::default();
        let mut lines: Vec<String> = circumstances.notice.iter().cloned().collect();
        lines.extend(
            circumstances.troubles.iter().map(|(server, trouble)| format!("{server}: {trouble}")),
        );
        let mut tools = Vec::new();
        for name in &activation.tools {
            match self.visible_tool(name) {
                Ok(tool) => tools.push(tool),
                Err(refusal) => {
                    reply.unknown.push(name.clone());
                    lines.push(refusal.to_string());
                }
            }
        }
        if let Some(query) = &activation.query {
            let group = activation.groups.first().map(String::as_str);
            tools.extend(self.tools_named(query));
            tools.extend(
                self.search(query, group, circumstances.similarity.as_ref(), 5)
                    .iter()
                    .map(|hit| hit.tool),
            );
        } else {
            tools.extend(
                activation
                    .groups
                    .iter()
                    .filter_map(|name| self.group(name))
                    .flat_map(|g| self.tools_under(g)),
            );
        }
        for (rank, tool) in tools.iter().enumerate() {
            let in_full = rank < activation.tools.len().max(1);
            lines.push(if in_full { self.definition(tool) } else { self.signature(tool) });
            reply.tools.push(tool.id().to_owned());
        }
        if tools.is_empty() {
            lines.push(self.advertisement());
        }
        Reply {
            text: lines.join("\n"),
            is_error: tools.is_empty() && !reply.unknown.is_empty(),
            ..reply
        }
    }
}
