//! The host's tool list in each mode. It depends on the catalog alone, never on health or use.

use std::collections::HashSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::line::clean_text;
use crate::parsed::parse_definition;
use crate::{ACTIVATE_TOOL, Catalog, Tool, clean_line};

/// About 1,500 tokens of JSON, below which folding saves less than an activation costs.
const MAX_FLAT_BYTES: usize = 6500;
const MAX_FLAT_TOKENS: usize = 1500;

/// With the four fold tools this makes 40, the lowest cap reported for any host.
const MAX_GROWN_TOOLS: usize = 36;

/// Codex shows this much of a deferred server's instructions.
const MAX_HEADLINE_CHARS: usize = 250;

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
        let instructions =
            self.servers().iter().filter_map(|server| server.instructions()).map(str::len);
        let mut sizes = instructions.chain(self.tools().map(prompt_bytes));
        self.servers().iter().all(|server| server.is_listed())
            && sizes.try_fold(MAX_FLAT_BYTES, usize::checked_sub).is_some()
    }

    /// About how many tokens the list for `mode` saves in each prompt, judging by its size alone.
    pub fn tokens_saved(&self, mode: Mode) -> usize {
        if self.is_flat(mode) {
            return 0;
        }
        let folded = self.servers().iter().flat_map(|server| {
            server.tools().iter().filter(|tool| !server.always_lists(tool)).map(prompt_bytes)
        });
        let own_bytes = self.fold_tools(false).iter().map(String::len).sum();
        folded.sum::<usize>().saturating_sub(own_bytes) * MAX_FLAT_TOKENS / MAX_FLAT_BYTES
    }

    /// The list for `mode`. `grown` holds the ids activated so far, oldest first, and counts only in `Grow`.
    pub fn tool_list(&self, mode: Mode, grown: &[String]) -> ToolList {
        let flat = self.is_flat(mode);
        let (mut listed, left_out) =
            self.listed(flat, if mode == Mode::Grow { grown } else { &[] });
        let ids: HashSet<&str> = listed.iter().map(|tool| tool.id()).collect();

        // A view needs its server's app-only tools. Without one they would only be shown to the model by mistake.
        let with_view: HashSet<&str> =
            listed.iter().filter(|tool| tool.has_view).map(|tool| tool.server()).collect();
        let apps = self.servers().iter().filter(|server| with_view.contains(server.name()));
        listed.extend(apps.flat_map(|server| &server.app_tools));

        let mut tools = if flat { Vec::new() } else { self.fold_tools(!left_out.is_empty()) };
        tools.extend(listed.into_iter().map(Tool::native_json));
        ToolList { tools, summaries: self.tool_summaries(&ids) }
    }

    /// Those of the `activated` ids that are among `grown` and yet not in the list, because it is full.
    pub fn left_out<'a>(&self, grown: &[String], activated: &'a [String]) -> Vec<&'a str> {
        let left_out: HashSet<&str> =
            self.listed(false, grown).1.into_iter().map(Tool::id).collect();
        activated.iter().map(String::as_str).filter(|id| left_out.contains(id)).collect()
    }

    /// The handshake's instructions: those of the servers whose tools need no activation, which would bring them.
    pub fn instructions(&self, mode: Mode) -> Option<String> {
        let flat = self.is_flat(mode);
        let unfolded = self.servers().iter().filter(|server| flat || server.listed_whole);
        let sections = unfolded.filter_map(|server| {
            Some(format!("## {}\n{}", server.name(), clean_text(server.instructions()?)))
        });
        Some(sections.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
    }

    /// One line that names the servers, for the instructions of a host that hides even the activate tool at first.
    pub fn headline(&self) -> String {
        let names: Vec<&str> = self.servers().iter().map(|server| server.name()).collect();
        clean_line(
            &format!("Call {ACTIVATE_TOOL} to find tools for: {}", names.join(", ")),
            MAX_HEADLINE_CHARS,
        )
    }

    /// The upstreams' tools in the list, and those of `grown` for which it has no room.
    fn listed(&self, flat: bool, grown: &[String]) -> (Vec<&Tool>, Vec<&Tool>) {
        let mut listed: Vec<&Tool> = Vec::new();
        for server in self.servers() {
            listed.extend(server.tools().iter().filter(|tool| flat || server.always_lists(tool)));
        }
        let mut ids: HashSet<&str> = listed.iter().map(|tool| tool.id()).collect();

        // Grown tools are only ever appended, so none vanishes and a provider's cache keeps what it can.
        let grown = grown.iter().flat_map(|id| self.tools_named(id));
        let mut grown: Vec<&Tool> = grown.filter(|tool| ids.insert(tool.id())).collect();
        let left_out = grown.split_off(grown.len().min(MAX_GROWN_TOOLS));
        listed.extend(grown);
        (listed, left_out)
    }

    fn is_flat(&self, mode: Mode) -> bool {
        mode == Mode::Flat || (mode == Mode::Auto && self.fits_flat())
    }

    /// A group whose tools are all in the list also names them, so that a host need not guess its members.
    fn tool_summaries(&self, listed: &HashSet<&str>) -> String {
        let summaries = self.groups().iter().map(|group| {
            let tools = self.tools_under(group);
            let mut summary = json!({ "summary": group.summary(), "keywords": group.keywords(), "toolCount": tools.len() });
            if !tools.is_empty() && tools.iter().all(|tool| listed.contains(tool.id())) {
                summary["tools"] = tools.iter().map(|tool| tool.listed_name()).collect();
            }
            (group.name().to_owned(), summary)
        });
        Value::from(summaries.collect::<Map<_, _>>()).to_string()
    }
}

/// The size of what a host sends the model for a tool. An output schema, icons and the like are not sent.
fn prompt_bytes(tool: &Tool) -> usize {
    let definition = parse_definition(tool.json()).unwrap_or_default();
    let (description, input) = (&definition["description"], &definition["inputSchema"]);
    json!({ "name": tool.listed_name(), "description": description, "input_schema": input })
        .to_string()
        .len()
}
