//! The answer to an activation, as data. A front edits that, and renders it last.

use crate::OwnTool;
use crate::line::{encoded_length, line_within};

/// A notice and the footer share what a page leaves of a reply.
const NOTICE_ROOM: usize = 300;

/// Hosts cut a longer result: see `pages::PAGE_ROOM`.
const REPLY_ROOM: usize = 7500;

/// About a dozen ids.
const LEFT_OUT_ROOM: usize = 500;

/// One page of the answer to an [`Activation`](crate::Activation).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ActivationReply {
    pub is_error: bool,
    /// The tool and group names that were not found. A fresher catalog might know them.
    pub unknown: Vec<String>,
    /// Those of its tools for which a growing list had no room: see [`Catalog::left_out`](crate::Catalog::left_out).
    pub left_out: Vec<String>,
    pub(super) notice: Option<String>,
    pub(super) blocks: Vec<Block>,
    /// What the model can do next with what is on this page.
    pub(super) advice: Option<&'static str>,
    /// The call tools that run the page's tools. A model that is not told calls them directly, which some hosts do not survive.
    pub(super) call_tools: Vec<OwnTool>,
    pub(super) next_page: Option<NextPage>,
}

/// Lines that belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub(super) text: String,
    /// The id of the tool that they make callable.
    pub(super) tool: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NextPage {
    pub(super) number: usize,
    pub(super) last: usize,
}

impl ActivationReply {
    /// Follows the names of the tools, for a front that loads them. It may list others below.
    pub const LOADED: &str = "The tools named above are loaded: call them directly.";

    /// The ids that the reply makes callable, best first.
    pub fn tools(&self) -> Vec<&str> {
        self.blocks.iter().filter_map(|block| block.tool.as_deref()).collect()
    }

    /// Takes out the tools whose ids are not to be kept, with what the reply says of them.
    pub fn retain_tools(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.blocks.retain(|block| block.tool.as_deref().is_none_or(&is_kept));
    }

    /// What the model reads: at most 7,500 characters once JSON-encoded, which is below every host's cut.
    pub fn text(&self) -> String {
        let notice = self.notice.as_deref().map(|notice| line_within(notice, NOTICE_ROOM));
        let blocks: Vec<&str> = self.blocks.iter().map(|block| block.text.as_str()).collect();
        let mut parts = vec![notice.unwrap_or_default(), blocks.join("\n"), self.footer()];
        parts.retain(|part| !part.is_empty());
        let mut text = parts.join("\n");
        if !self.left_out.is_empty() {
            text.push('\n');
            let room = REPLY_ROOM.saturating_sub(encoded_length(&text)).min(LEFT_OUT_ROOM);
            text += &line_within(&self.left_out_note(), room);
        }
        text
    }

    pub(super) fn error(text: String) -> ActivationReply {
        let blocks = vec![Block { text, tool: None }];
        ActivationReply { blocks, is_error: true, ..ActivationReply::default() }
    }

    fn footer(&self) -> String {
        let more =
            self.next_page.map(|next| format!("More: page:{} of {}.", next.number, next.last));
        let running = self.how_to_run();
        let sentences: Vec<&str> =
            [running.as_deref(), self.advice, more.as_deref()].into_iter().flatten().collect();
        sentences.join(" ")
    }

    fn how_to_run(&self) -> Option<String> {
        let (last, others) = self.call_tools.split_last()?;
        let others: Vec<&str> = others.iter().map(|tool| tool.name()).collect();
        Some(match last {
            _ if others.is_empty() => format!("Run with {last}."),
            OwnTool::CallAllowed => {
                format!("Run [allowed] tools with {last}, others with {}.", others.join(" or "))
            }
            _ => format!("Run with {} or {last}, as marked.", others.join(", ")),
        })
    }

    fn left_out_note(&self) -> String {
        let count = tool_count(self.left_out.len());
        format!(
            "The tool list is full. Use the call tools for {count}: {}",
            self.left_out.join(", ")
        )
    }
}

/// "1 tool" or "2 tools".
pub(super) fn tool_count(count: usize) -> String {
    format!("{count} tool{}", if count == 1 { "" } else { "s" })
}
