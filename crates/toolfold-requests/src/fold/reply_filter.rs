//! The two changes to a reply of the Responses API, which a rewrite undoes when it is replayed.

use std::{collections::HashSet, mem, sync::Arc};

use toolfold_core::ACTIVATE_TOOL;
use toolfold_json::Object;

use crate::{
    api::additional_tools::{called_function, edit_output, remove_namespace},
    json::{Members, ToJson},
};

/// Begins the id of a call to the activate tool. When the provider holds the call, a request has
/// only its result, and the id is the one part of that which no tool or user writes.
pub(super) const CALL_MARK: &str = "toolfold_";

/// Filters the body of one response, whether it is an event stream or plain JSON.
///
/// It takes the `namespace` off calls to loaded tools, on which frameworks fail, and marks the ids
/// of calls to the activate tool if the provider may store them. All else keeps its bytes. A stream
/// is held back only until its line is whole.
#[derive(Debug)]
pub struct ReplyFilter {
    folded: Arc<HashSet<String>>,
    marks_calls: bool,
    /// Unknown until the first byte that is not white space.
    framing: Option<Framing>,
    held: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Framing {
    Json,
    Events,
}

impl ReplyFilter {
    pub(super) fn new(folded: Arc<HashSet<String>>, marks_calls: bool) -> Self {
        Self { folded, marks_calls, framing: None, held: Vec::new() }
    }

    /// Takes the next bytes of the decoded body, and returns those that can be handed on.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let framing = |first: &u8| if *first == b'{' { Framing::Json } else { Framing::Events };
        self.framing = self.framing.or_else(|| bytes.trim_ascii_start().first().map(framing));
        let end = bytes.iter().rposition(ends_line).filter(|_| self.framing != Some(Framing::Json));
        let (whole, rest) = bytes.split_at(end.map_or(0, |last| last + 1));
        self.held.extend_from_slice(whole);
        let ready = if whole.is_empty() { Vec::new() } else { self.finish() };
        self.held.extend_from_slice(rest);
        ready
    }

    /// Returns what is left at the end of the body.
    pub fn finish(&mut self) -> Vec<u8> {
        let held = mem::take(&mut self.held);
        if self.framing == Some(Framing::Json) {
            return self.filtered(&held).unwrap_or(held);
        }
        let mut ready = Vec::with_capacity(held.len());
        for line in held.split_inclusive(ends_line) {
            match line.strip_prefix(b"data:").and_then(|data| self.filtered(data)) {
                Some(data) => ready.extend(b"data:".iter().chain(&data)),
                None => ready.extend_from_slice(line),
            }
        }
        ready
    }

    /// A response or an event with its calls changed, if it has any.
    fn filtered(&self, json: &[u8]) -> Option<Vec<u8>> {
        let text = str::from_utf8(json).ok().filter(|text| text.contains(r#""function_call""#))?;
        let mut holder = Object::parse(text).ok()?;
        edit_output(&mut holder, &|item| self.edit(item));
        let before = &text[..text.len() - text.trim_start().len()];
        let after = &text[text.trim_end().len()..];
        Some([before, holder.text().text(), after].concat().into_bytes())
    }

    fn edit(&self, item: &mut Object) {
        match called_function(item) {
            Some(name) if self.folded.contains(&name) => remove_namespace(item),
            Some(name) if name == ACTIVATE_TOOL && self.marks_calls && item.has("call_id") => {
                item.set("call_id", format!("{CALL_MARK}{}", item.text_at("call_id")).to_json());
            }
            _ => {}
        }
    }
}

/// Gives a call or a result the id by which the provider knows it.
pub(super) fn unmark(item: &mut Object) {
    if let Some(id) = item.text_at("call_id").strip_prefix(CALL_MARK) {
        item.set("call_id", id.to_json());
    }
}

fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
