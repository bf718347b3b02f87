//! A document's schemas as JSON Schema 2020-12. Each one that is referred to is converted once,
//! and a tool's `$defs` are copies of that text.

mod composition;
mod dialect;
mod selection;

use std::collections::HashMap;

use toolfold_json::Json;

pub(crate) use self::composition::{fields, holds_files};
pub(crate) use self::dialect::{FILE, short_example};
use crate::ReferenceError;
use crate::document::{Document, steps};
use crate::service::short_hash;

pub(crate) struct Schemas<'a> {
    document: &'a Document,
    definitions: Vec<Definition>,
    positions: HashMap<(String, Binary), usize>,
    /// Definitions that have a place and no text yet. A queue, so that no chain deepens the stack.
    unconverted: Vec<(usize, Json, Binary)>,
    read_only_references: HashMap<String, bool>,
}

/// What a binary string is to the model.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    String,
    /// In a multipart body.
    File,
}

/// One schema's use of a definition.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    definition: usize,
    /// It says what the value itself is, and not what one of its fields is.
    is_direct: bool,
}

#[derive(Default)]
struct Definition {
    name: String,
    text: String,
    uses: Vec<Use>,
    fault: Option<ReferenceError>,
}

impl<'a> Schemas<'a> {
    pub(crate) fn new(document: &'a Document) -> Self {
        Schemas {
            document,
            definitions: Vec::new(),
            positions: HashMap::new(),
            unconverted: Vec::new(),
            read_only_references: HashMap::new(),
        }
    }

    /// The text of an argument's schema. The definitions that it refers to are added to `uses`.
    pub(crate) fn convert(&mut self, schema: &Json, binary: Binary, uses: &mut Vec<Use>) -> String {
        let text = dialect::convert(self, schema, binary, uses);
        while let Some((position, schema, binary)) = self.unconverted.pop() {
            let mut uses = Vec::new();
            self.definitions[position].text = dialect::convert(self, &schema, binary, &mut uses);
            self.definitions[position].uses = uses;
        }
        text
    }

    fn position_of(&mut self, reference: &str, binary: Binary) -> usize {
        let key = (definition_name(reference), binary);
        if let Some(&position) = self.positions.get(&key) {
            return position;
        }
        let position = self.definitions.len();
        let mut definition = Definition { name: key.0.clone(), ..Definition::default() };
        match self.document.resolve(reference) {
            Ok(schema) => self.unconverted.push((position, schema, binary)),
            Err(fault) => {
                definition.text = r#"{"description":"The document does not define this."}"#.into();
                definition.fault = Some(fault);
            }
        }
        self.definitions.push(definition);
        self.positions.insert(key, position);
        position
    }
}

/// A component keeps its name if that needs no escaping. Anything else is told apart by a hash.
fn definition_name(reference: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let steps = steps(reference).unwrap_or_default();
    match steps.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["components", "schemas", name] | ["definitions", name] if name.chars().all(is_plain) => {
            name.to_owned()
        }
        _ => {
            let last = steps.last().map(String::as_str).or(reference.rsplit('/').next());
            let words = last.unwrap_or_default().split(|c| !is_plain(c));
            words.filter(|word| !word.is_empty()).flat_map(|word| [word, "_"]).collect::<String>()
                + &short_hash(reference)
        }
    }
}
