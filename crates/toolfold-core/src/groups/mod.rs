//! Groups of tools: one for each server, and narrower ones under it.
//!
//! A tool belongs where the user's config puts it. The others are placed by the first of: the groups
//! extension, `toolSummaries`, tags on the tools, and automatic topics.

mod drafts;
mod hidden;
mod keywords;
mod labels;
mod lexicon;
mod subjects;
mod summaries;
mod table;
mod tags;
mod tool_summaries;
mod topics;
mod tree;
mod word_class;

use serde::{Deserialize, Serialize};

pub(crate) use self::table::GroupTable;
pub(crate) use self::tree::Grouping;
use crate::Provenance;
use crate::words::runs;

/// A server, or a part of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    name: String,
    server: String,
    parent: Option<String>,
    summary: String,
    keywords: Vec<String>,
    instructions: Option<String>,
    /// The positions, among its server's tools, of those whose narrowest group this is.
    pub(crate) members: Vec<u32>,
    /// Those of the tools that it lists but that have a narrower group elsewhere.
    pub(crate) guests: Vec<u32>,
    /// Whether the user or the server's author declared it, as against its being derived.
    /// For a server's own group, whether one of them wrote its summary for the purpose.
    pub(crate) authored: bool,
    /// Whether it is a server: one of ours, or one behind another Toolfold.
    pub(crate) is_server: bool,
    /// How many groups are under it at any depth. They follow it directly.
    pub(crate) descendants: usize,
}

impl Group {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn server(&self) -> &str {
        &self.server
    }

    /// `None` for a server's own group.
    pub fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }

    /// One clean line. It is empty only for a server without tools that nobody has summarised.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    pub fn keywords(&self) -> &[String] {
        &self.keywords
    }

    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    pub fn provenance(&self) -> Provenance {
        Provenance { is_server: self.is_server, is_derived: !self.authored }
    }
}

/// The form in which names are compared: lower-case words between single hyphens.
pub(crate) fn slug(name: &str) -> String {
    runs(&name.to_lowercase()).collect::<Vec<_>>().join("-")
}
