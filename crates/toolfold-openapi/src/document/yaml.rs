//! Writes YAML as JSON text, event by event, so that numbers keep their digits and no tree is built.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use toolfold_json::Json;

use crate::{DocumentError, json};

/// Deeper than any example, and far short of the stack's end.
const MAX_DEPTH: usize = 200;

/// How much text anchors, aliases and merge keys may copy. A few lines could ask for terabytes.
const MAX_COPIED_BYTES: usize = 64 << 20;

struct Writer<'a> {
    parser: Parser<'a, StrInput<'a>>,
    line: usize,
    json: String,
    anchors: HashMap<usize, String>,
    copied_bytes: usize,
}

/// The first document in `yaml` that is not empty.
pub(super) fn to_json(yaml: &str) -> Result<String, DocumentError> {
    let mut writer = Writer {
        parser: Parser::new_from_str(yaml),
        line: 1,
        json: String::new(),
        anchors: HashMap::new(),
        copied_bytes: 0,
    };
    while matches!(writer.json.as_str(), "" | "null") {
        writer.json.clear();
        match writer.next()? {
            Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. } => {
            }
            Event::StreamEnd { .. } => return Err(DocumentError::Empty),
            event => writer.node(event, 0)?,
        }
    }
    Ok(writer.json)
}

impl<'a> Writer<'a> {
    fn next(&mut self) -> Result<Event<'a>, DocumentError> {
        let parsed = self.parser.next_event().ok_or_else(|| self.fault("it ends early"))?;
        let (event, span) = parsed.map_err(|error| DocumentError::Yaml {
            line: error.marker().line(),
            cause: crate::error::printable(&error.info()),
        })?;
        self.line = span.start.line();
        Ok(event)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<(), DocumentError> {
        let start = self.json.len();
        let anchor = match event {
            _ if depth > MAX_DEPTH => return Err(self.fault("it is nested too deeply")),
            Event::Scalar { value: text, style, anchor_id: anchor, tag, .. } => {
                let is_string = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.suffix() == "str");
                let typed = if is_string { None } else { typed(&text) };
                self.json.push_str(&typed.unwrap_or_else(|| json::string(&text)));
                anchor
            }
            Event::SequenceStart { anchor_id: anchor, .. } => {
                self.sequence(depth).map(|()| anchor)?
            }
            Event::MappingStart { anchor_id: anchor, .. } => {
                self.mapping(depth).map(|()| anchor)?
            }
            Event::Alias { anchor_id: anchor, .. } => {
                // An alias within its own anchor is a recursion, which JSON cannot spell.
                self.json.push_str(self.anchors.get(&anchor).map_or("{}", String::as_str));
                return self.count_copy(start);
            }
            _ => return Err(self.fault("a value is missing")),
        };
        if anchor != 0 {
            self.count_copy(start)?;
            self.anchors.insert(anchor, self.json[start..].to_owned());
        }
        Ok(())
    }

    fn sequence(&mut self, depth: usize) -> Result<(), DocumentError> {
        self.json.push('[');
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => break,
                item => self.node(item, depth + 1)?,
            }
            self.json.push(',');
        }
        self.close(']');
        Ok(())
    }

    fn mapping(&mut self, depth: usize) -> Result<(), DocumentError> {
        let (start, mut merged) = (self.json.len(), Vec::new());
        self.json.push('{');
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => break,
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<" => {
                    let value = self.next().and_then(|event| self.aside(event, depth))?;
                    merged.extend(value.as_array().unwrap_or_else(|| vec![value]));
                    continue;
                }
                Event::Scalar { value, anchor_id: 0, .. } => value,
                other => {
                    json::scalar(&self.aside(other, depth)?).unwrap_or_default().into_owned().into()
                }
            };
            self.json.extend([&json::string(&key), ":"]);
            self.next().and_then(|value| self.node(value, depth + 1))?;
            self.json.push(',');
        }
        self.close('}');
        if merged.is_empty() { Ok(()) } else { self.merge(start, merged) }
    }

    /// The mapping's own keys win, and then those of the earlier of the `merged`.
    fn merge(&mut self, start: usize, merged: Vec<Json>) -> Result<(), DocumentError> {
        let own = self.take_from(start)?;
        let objects = [own].into_iter().chain(merged).filter_map(|value| value.as_object());
        let mut seen = HashSet::new();
        let members = objects.flat_map(|object| json::members(&object));
        self.json.push_str(&json::object(members.filter(|(name, _)| seen.insert(name.clone()))));
        Ok(())
    }

    /// Reads a node without leaving it in the text.
    fn aside(&mut self, event: Event<'a>, depth: usize) -> Result<Json, DocumentError> {
        let start = self.json.len();
        self.node(event, depth + 1)?;
        self.take_from(start)
    }

    fn take_from(&mut self, start: usize) -> Result<Json, DocumentError> {
        self.count_copy(start)?;
        Json::parse(&self.json.split_off(start)).map_err(DocumentError::Json)
    }

    fn count_copy(&mut self, start: usize) -> Result<(), DocumentError> {
        self.copied_bytes += self.json.len() - start;
        if self.copied_bytes > MAX_COPIED_BYTES {
            Err(DocumentError::TooRepetitive)
        } else {
            Ok(())
        }
    }

    fn close(&mut self, bracket: char) {
        if self.json.ends_with(',') {
            self.json.pop();
        }
        self.json.push(bracket);
    }

    fn fault(&self, cause: &str) -> DocumentError {
        DocumentError::Yaml { line: self.line, cause: cause.to_owned() }
    }
}

/// A plain scalar as JSON, unless it is a string. As in YAML 1.2, `no` and dates are strings. So
/// is `007`, on whose value the versions of YAML disagree.
fn typed(text: &str) -> Option<String> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some("null".to_owned()),
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Some(text.to_ascii_lowercase()),
        _ if text.starts_with("0x") => Some(u128::from_str_radix(&text[2..], 16).ok()?.to_string()),
        _ if text.starts_with(|first| matches!(first, '0'..='9' | '-' | '.')) => {
            let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
            let zero = if digits.starts_with('.') { "0" } else { "" };
            Some([sign, zero, digits].concat()).filter(|number| Json::parse(number).is_ok())
        }
        _ => None,
    }
}
