//! Writes shapes as types, with their descriptions as comments.

mod comments;
mod fields;

use std::collections::HashMap;

use serde_json::Value;

use super::importance::Importance;
use super::notation::{Detail, Notation};
use super::type_names::TypeNames;
use crate::clean_line;
use crate::line::{encoded_length, literal};
use crate::schema::{Kind, Schema, Shape, ShapeId};

/// Deeper than this a shape is named and written apart, which bounds both the stack and the indentation.
const MAX_NESTING: usize = 32;

/// Where rules and defaults are shortened, this leaves any that a person would write by hand.
const SHORT_LITERAL_CHARS: usize = 80;

/// A line for each top-level field, then each named type. `None` if that passes `room` once JSON-encoded.
pub(super) fn write_fields(notation: &Notation, detail: Detail, room: usize) -> Option<String> {
    let mut writer = Writer {
        notation,
        schema: notation.schema,
        detail,
        labels: HashMap::new(),
        label_counts: HashMap::new(),
        named: Vec::new(),
        room,
    };
    let mut text = writer.top_level()?;
    let mut written = 0;
    while let Some(&(id, place)) = writer.named.get(written) {
        let body = writer.body(id, Place { indent: 1, nesting: 0, ..place })?;
        text += &writer.line(format!("type {} = ", writer.labels[&id]), body, Place::TOP)?;
        written += 1;
    }
    (encoded_length(&text) <= room).then_some(text)
}

struct Writer<'s, 'a> {
    schema: &'s Schema<'a>,
    notation: &'s Notation<'s, 'a>,
    detail: Detail,
    labels: HashMap<ShapeId, String>,
    label_counts: HashMap<String, usize>,
    /// The types that have been referred to by name, in that order.
    named: Vec<(ShapeId, Place<'a>)>,
    room: usize,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    /// The nearest field, which lends its name to a type that has none.
    field: &'a str,
    required: bool,
    importance: Importance,
    level: usize,
    indent: usize,
    nesting: usize,
}

impl Place<'_> {
    const TOP: Place<'static> = Place {
        field: "Value",
        required: false,
        importance: Importance::Needed,
        level: 0,
        indent: 1,
        nesting: 0,
    };

    /// One space is a part of the next word's token, and two are a token of their own.
    fn margin(self) -> String {
        " ".repeat(2 * self.indent - 1)
    }
}

/// A written type, with the descriptions that have not found the end of a line yet.
#[derive(Default)]
struct Written {
    code: String,
    comments: Vec<String>,
    /// Whether it has a `|` or `&` outside any brackets.
    compound: bool,
}

impl Written {
    fn enclosed(mut self) -> Written {
        if std::mem::take(&mut self.compound) {
            self.code = format!("({})", self.code);
        }
        self
    }
}

impl<'a> Writer<'_, 'a> {
    fn shape(&mut self, id: ShapeId, place: Place<'a>) -> Option<Written> {
        match self.schema.shape(id).kind {
            Kind::Reference(number) => self.by_name(self.schema.target(number), place),
            _ if self.notation.type_names.is_named(id) || place.nesting > MAX_NESTING => {
                self.by_name(id, place)
            }
            _ => self.body(id, Place { nesting: place.nesting + 1, ..place }),
        }
    }

    fn by_name(&mut self, id: ShapeId, place: Place<'a>) -> Option<Written> {
        if !self.labels.contains_key(&id) {
            if place.level > self.detail.levels
                && matches!(self.schema.shape(id).kind, Kind::Object { .. })
            {
                return self.word("{…}".to_owned());
            }
            let mut label = TypeNames::label(self.schema.name(id), place.field);
            let count =
                self.label_counts.entry(label.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                label += &format!("_{count}");
            }
            self.labels.insert(id, label);
            self.named.push((id, place));
        }
        self.word(self.labels[&id].clone())
    }

    fn body(&mut self, id: ShapeId, place: Place<'a>) -> Option<Written> {
        let shape = self.schema.shape(id);
        let mut written = match &shape.kind {
            Kind::Any => self.word("any".to_owned())?,
            Kind::Never => self.word("never".to_owned())?,
            Kind::Scalar(name) => self.word((*name).to_owned())?,
            Kind::Choices(choices) => self.choices(choices)?,
            Kind::Reference(number) => self.by_name(self.schema.target(*number), place)?,
            Kind::Array(item) => {
                let item = self.shape(*item, place)?.enclosed();
                Written { code: item.code + "[]", ..item }
            }
            Kind::Tuple { leading, rest } => {
                let mut items = self.shapes(leading, place)?;
                if let Some(rest) = rest {
                    let rest = self.shape(*rest, place)?.enclosed();
                    items.push(Written { code: format!("...{}[]", rest.code), ..rest });
                }
                let items = joined(items, ", ");
                Written { code: format!("[{}]", items.code), compound: false, ..items }
            }
            Kind::Object { fields, rest } => self.object(fields, *rest, place)?,
            Kind::Union(branches) => self.alternatives(branches, place)?,
            Kind::Intersection(parts) if parts.len() == 1 => self.shape(parts[0], place)?,
            Kind::Intersection(parts) => joined(
                self.shapes(parts, place)?.into_iter().map(Written::enclosed).collect(),
                " & ",
            ),
        };
        let limits = self.limits(shape)?;
        if !limits.is_empty() {
            let limits = format!("({limits})");
            // The rules of a nullable type are about its other values.
            match written.code.strip_suffix(" | null").filter(|other| !other.contains(" | ")) {
                Some(other) => written.code.insert_str(other.len(), &limits),
                None => {
                    written = written.enclosed();
                    written.code += &limits;
                }
            }
        }
        let own_comment =
            self.comment(&shape.notes.description, place).map(|comment| match shape.kind {
                Kind::Choices([only]) => format!("{}: {comment}", literal(only)),
                _ => comment,
            });
        written.comments.splice(..0, own_comment);
        Some(written)
    }

    fn is_any(&self, id: ShapeId) -> bool {
        *self.schema.shape(id) == Shape::default()
    }

    fn shapes(&mut self, ids: &[ShapeId], place: Place<'a>) -> Option<Vec<Written>> {
        ids.iter().map(|id| self.shape(*id, place)).collect()
    }

    fn alternatives(&mut self, branches: &[ShapeId], place: Place<'a>) -> Option<Written> {
        let mut branches = self.shapes(branches, place)?;
        if branches.iter().filter(|branch| branch.code != "null").count() > 1 {
            for branch in branches.iter_mut().filter(|branch| branch.code.contains('\n')) {
                self.settle_comments(branch, place)?;
            }
        }
        Some(joined(branches, " | "))
    }

    fn choices(&mut self, choices: &[Value]) -> Option<Written> {
        let shown = choices.iter().take(self.detail.choices);
        let mut words = shown
            .map(|choice| self.word(self.shortened(&literal(choice))))
            .collect::<Option<Vec<_>>>()?;
        if choices.len() > words.len() {
            words.push(self.word(format!("…{} more", choices.len() - words.len()))?);
        }
        Some(joined(words, " | "))
    }

    fn limits(&mut self, shape: &Shape) -> Option<String> {
        let is_dispensable = |limit: &String| {
            limit.len() > SHORT_LITERAL_CHARS || (shape.has_format && limit.starts_with('/'))
        };
        let kept =
            shape.limits.iter().filter(|limit| !self.notation.is_terse() || !is_dispensable(limit));
        self.spend(kept.map(|limit| self.shortened(limit)).collect::<Vec<_>>().join(", "))
    }

    fn shortened(&self, text: &str) -> String {
        if self.detail.choices == usize::MAX {
            text.to_owned()
        } else {
            clean_line(text, SHORT_LITERAL_CHARS)
        }
    }

    fn word(&mut self, code: String) -> Option<Written> {
        Some(Written { code: self.spend(code)?, ..Written::default() })
    }

    /// Gives up as soon as the text cannot fit, so that trying a detail costs no more than the room.
    fn spend(&mut self, text: String) -> Option<String> {
        self.room = self.room.checked_sub(text.chars().count())?;
        Some(text)
    }
}

fn joined(parts: Vec<Written>, separator: &str) -> Written {
    let compound = parts.len() > 1 || parts.iter().any(|part| part.compound);
    let (codes, comments): (Vec<_>, Vec<_>) =
        parts.into_iter().map(|part| (part.code, part.comments)).unzip();
    Written { code: codes.join(separator), comments: comments.concat(), compound }
}
