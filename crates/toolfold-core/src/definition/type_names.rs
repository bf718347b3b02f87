//! Decides which shapes are written once under a name, in place of wherever they occur.

use crate::schema::{Kind, Schema, ShapeId};
use crate::words::runs;

/// A shape shorter than this, in characters, is easier to read in place than through a name.
const MIN_NAMED_WEIGHT: usize = 100;

/// Roughly what a type or a field's punctuation takes.
const SHAPE_WEIGHT: usize = 6;

/// A `$ref` can end in a generator's whole class path, of which the end says most.
const MAX_LABEL_CHARS: usize = 40;

pub(super) struct TypeNames {
    named: Vec<bool>,
}

impl TypeNames {
    /// Names each large shape that occurs twice. Any other large shape is then written once, so the text stays linear.
    pub(super) fn new(schema: &Schema) -> TypeNames {
        let mut weights: Vec<usize> = Vec::with_capacity(schema.shape_count());
        let mut uses = vec![0_usize; schema.shape_count()];
        for shape in (0..schema.shape_count()).map(|id| schema.shape(id)) {
            let own = match &shape.kind {
                Kind::Choices(choices) => {
                    choices.iter().map(|choice| choice.to_string().len() + 3).sum()
                }
                Kind::Object { fields, .. } => fields
                    .iter()
                    .map(|field| field.name.len() + field.notes.description.len())
                    .sum(),
                Kind::Reference(number) => {
                    uses[schema.target(*number)] += 1;
                    0
                }
                _ => 0,
            };
            let rules: usize = shape.limits.iter().map(String::len).sum();
            let mut weight = SHAPE_WEIGHT + own + rules + shape.notes.description.len();
            for part in shape.kind.parts() {
                uses[part] += 1;
                weight = weight.saturating_add(weights[part]);
            }
            weights.push(weight);
        }
        // A list or a nullable of something is no type of its own: whatever it wraps gets the name.
        let mut named = vec![false; schema.shape_count()];
        for id in (0..schema.shape_count()).rev().filter(|id| weights[*id] >= MIN_NAMED_WEIGHT) {
            match wrapped(schema, id)
                .filter(|inner| weights[id] - weights[*inner] < MIN_NAMED_WEIGHT)
            {
                Some(inner) => uses[inner] += uses[id].saturating_sub(1),
                None => named[id] = uses[id] > 1,
            }
        }
        TypeNames { named }
    }

    pub(super) fn is_named(&self, id: ShapeId) -> bool {
        self.named[id]
    }

    /// A type name in Pascal case, from its definition's name unless a generator merely numbered that.
    pub(super) fn label(definition: Option<&str>, field: &str) -> String {
        let is_telling =
            |name: &&str| *name != "items" && !name.ends_with(|c: char| c.is_ascii_digit());
        let name = definition.filter(is_telling).unwrap_or(field);
        let capitalised = runs(name).flat_map(|run| {
            let mut chars = run.chars();
            chars.next().into_iter().flat_map(char::to_uppercase).chain(chars)
        });
        let chars: Vec<char> = capitalised.collect();
        let label: String = chars[chars.len().saturating_sub(MAX_LABEL_CHARS)..].iter().collect();
        if label.starts_with(char::is_alphabetic) { label } else { format!("Type{label}") }
    }
}

fn wrapped(schema: &Schema, id: ShapeId) -> Option<ShapeId> {
    match &schema.shape(id).kind {
        Kind::Array(item) => Some(*item),
        Kind::Union(branches) => match branches[..] {
            [inner, null] if schema.shape(null).kind == Kind::Scalar("null") => Some(inner),
            _ => None,
        },
        _ => None,
    }
}
