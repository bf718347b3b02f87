//! The host's tool list in each mode. It depends on the catalog alone, never on health or use.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use crate::{Catalog, Tool};

/// About 1,500 tokens of JSON, below which folding saves less than an activation costs.
const MAX_FLAT_BYTES: usize = 6500;

/// How tools reach the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// `Flat` for a small catalog, else `Fold`.
    #[default]
    Auto,
    /// The activate tool, the three call tools and pinned tools.
    Fold,
    /// As `Fold`, and activation adds the real tools.
    Grow,
    /// Every tool.
    Flat,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown mode \"{0}\": use auto, fold, grow or flat")]
pub struct UnknownMode(String);

/// The two members of a `tools/list` result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolList {
    /// Each definition as JSON text.
    pub tools: Vec<String>,
    /// `toolSummaries` as JSON text.
    pub summaries: String,
}

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(text: &str) -> Result<Mode, UnknownMode> {
        match text {
            "auto" => Ok(Mode::Auto),
            "fold" => Ok(Mode::Fold),
            "grow" => Ok(Mode::Grow),
            "flat" => Ok(Mode::Flat),
            _ => Err(UnknownMode(text.to_owned())),
        }
    }
}

impl Catalog {
    /// Whether every catalog is known and all of them together are too small to be worth folding.
    pub fn fits_flat(&self) -> bool {
        self.servers().iter().all(|server| server.is_listed())
            && self.tools().map(|tool| tool.json().len()).sum::<usize>() <= MAX_FLAT_BYTES
    }

    /// The list for `mode`. `grown` holds the ids activated so far, oldest first, and counts only in `Grow`.
    pub fn tool_list(&self, mode: Mode, grown: &[String]) -> ToolList {
        let flat = mode == Mode::Flat || (mode == Mode::Auto && self.fits_flat());
        let mut tools = if flat { Vec::new() } else { self.fold_tools() };
        for server in self.servers() {
            let is_native = |tool: &&Tool| {
                flat || server.listed_whole
                    || tool.is_pinned()
                    || (mode == Mode::Grow && grown.iter().any(|id| id == tool.id()))
            };
            tools.extend(
                server
                    .tools()
                    .iter()
                    .filter(is_native)
                    .chain(&server.app_tools)
                    .map(Tool::native_json),
            );
        }
        let summaries = self.groups().iter().map(|group| {
            let count = self.tools_in(group).len();
            let summary = json!({ "summary": group.summary(), "keywords": group.keywords(), "toolCount": count });
            (group.name().to_owned(), summary)
        });
        ToolList { tools, summaries: json!(summaries.collect::<Map<_, _>>()).to_string() }
    }
}
