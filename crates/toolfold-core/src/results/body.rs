//! What a model reads of a result: its text blocks, and its `structuredContent`.

use std::hash::{DefaultHasher, Hasher};

use serde::de::IgnoredAny;
use toolfold_json::{Json, Object};

use super::{
    escapes::{push_unquoted, quoted_length},
    estimated_tokens,
    returned::Returned,
};

pub(super) const STRUCTURED: &str = "structuredContent";
/// Stands between the text and a `structuredContent` that says something else.
pub(super) const STRUCTURED_LABEL: &str = "\n\nstructuredContent:\n";
/// In the `_meta` of a block that stands beside the data and is no part of it, such as the headers for paging.
const ASIDE: &str = "toolfold/aside";

/// A result, opened.
pub(super) struct Body<'a> {
    /// The text blocks, a line apart.
    pub(super) text: String,
    /// Where each of them ends in `text`.
    ends: Vec<usize>,
    result: &'a Object,
    frame: Frame,
}

/// A result without its text, which new text can be put in.
#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    /// The other blocks, which are never changed.
    others: Vec<Json>,
    /// The first text block without its text, and its place among `others`.
    first: Option<(Object, usize)>,
}

/// What a result costs a model: the larger of its text and its `structuredContent`.
pub fn result_tokens(result: &Object) -> usize {
    let body = Body::of(result);
    estimated_tokens(&body.text).max(body.structured().map_or(0, estimated_tokens))
}

impl<'a> Body<'a> {
    pub(super) fn of(result: &'a Object) -> Self {
        let (mut text, mut ends, mut frame) = (String::new(), Vec::new(), Frame::default());
        for json in result.get("content").and_then(Json::as_array).unwrap_or_default() {
            let Some((block, quoted)) = text_block(&json) else {
                frame.others.push(json);
                continue;
            };
            if !ends.is_empty() {
                text.push('\n');
            }
            push_unquoted(&mut text, quoted.text());
            ends.push(text.len());
            frame.first.get_or_insert((block, frame.others.len()));
        }
        Body { text, ends, result, frame }
    }

    pub(super) fn structured(&self) -> Option<&'a str> {
        self.result.get(STRUCTURED).filter(|json| !json.is_null()).map(Json::text)
    }

    /// The `structuredContent`, unless it repeats the text. Servers repeat it as JSON in any order and
    /// spelling, or wrap it as a string, so only the values are compared.
    pub(super) fn distinct_structured(&self) -> Option<&'a str> {
        let structured = self.structured()?;
        let values = hash_of_values(structured);
        let is_copy = !self.text.is_empty()
            && (values == self.blocks().map(hash).fold(0, u64::wrapping_add)
                || values == hash_of_values(&self.text) && self.is_json());
        (!is_copy).then_some(structured)
    }

    /// What pages and matches are taken from.
    pub(super) fn into_whole(self) -> String {
        let (structured, mut text) = (self.distinct_structured(), self.text);
        if let Some(structured) = structured {
            text.extend([if text.is_empty() { "" } else { STRUCTURED_LABEL }, structured]);
        }
        text
    }

    pub(super) fn blocks(&self) -> impl ExactSizeIterator<Item = &str> {
        self.ends.iter().enumerate().map(|(number, &end)| {
            let start = number.checked_sub(1).map_or(0, |previous| self.ends[previous] + 1);
            &self.text[start..end]
        })
    }

    /// If it is a script's result with a value: what comes before the value, and the value.
    pub(super) fn log_and_value(&self) -> Option<(&str, &str)> {
        self.returned().filter(|it| *it != Returned::Nothing && self.structured().is_none())?;
        let value = self.blocks().last()?;
        Some((&self.text[..(self.text.len() - value.len()).saturating_sub(1)], value))
    }

    pub(super) fn returned(&self) -> Option<Returned> {
        Returned::of(self.result)
    }

    /// Whether each text block is JSON.
    pub(super) fn is_json(&self) -> bool {
        !self.ends.is_empty() && self.blocks().all(is_json)
    }

    /// The texts of embedded resources, which is how some servers give a file.
    pub(super) fn resources(&self) -> impl Iterator<Item = String> {
        self.frame.others.iter().filter_map(|it| it.as_object()?.object("resource")?.decode("text"))
    }

    pub(super) fn frame(&self) -> Frame {
        self.frame.clone()
    }
}

impl Frame {
    /// `result`, with `text` in place of all its text.
    pub(super) fn fill(mut self, result: Object, text: &str) -> Object {
        let (block, place) =
            self.first.unwrap_or_else(|| (Object::new().with("type", Json::of("text")), 0));
        self.others.insert(place, block.with("text", Json::of(text)).text());
        result.with("content", Json::array(self.others))
    }
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// A text block that is data for the model, and its text, still quoted.
fn text_block(json: &Json) -> Option<(Object, Json)> {
    let mut block = json.as_object().filter(|it| it.string("type").as_deref() == Some("text"))?;
    let audience = block.object("annotations").and_then(|it| it.decode::<Vec<String>>("audience"));
    let quoted = block.remove("text").filter(|it| it.text().starts_with('"'))?;
    let is_aside = block.object("_meta").is_some_and(|meta| meta.decode(ASIDE) == Some(true));
    (audience.is_none_or(|it| it != ["user"]) && !is_aside).then_some((block, quoted))
}

/// The same for any JSON with the same strings, numbers and booleans, whatever they are named.
fn hash_of_values(json: &str) -> u64 {
    let (mut sum, mut rest, mut string) = (0_u64, json, String::new());
    let is_literal = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
    while let Some(start) = rest.bytes().position(|byte| byte == b'"' || is_literal(byte)) {
        let token;
        (token, rest) = rest[start..].split_at(match &rest.as_bytes()[start..] {
            quoted @ [b'"', ..] => quoted_length(quoted),
            literal => literal.iter().take_while(|&&byte| is_literal(byte)).count(),
        });
        if rest.trim_ascii_start().starts_with(':') || token == "null" {
            continue;
        }
        let is_string = token.len() > 1 && token.starts_with('"') && token.ends_with('"');
        if is_string {
            string.clear();
            push_unquoted(&mut string, token);
        }
        sum = sum.wrapping_add(hash(if is_string { &string } else { token }));
    }
    sum
}

fn hash(value: &str) -> u64 {
    // A copy may hold whole blocks, each with this as its type.
    if value == "text" {
        return 0;
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(value.strip_suffix(".0").unwrap_or(value).as_bytes());
    hasher.finish()
}
