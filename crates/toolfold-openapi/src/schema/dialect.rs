//! Rewrites one schema of Swagger 2.0, OpenAPI 3.0 or 3.1 as the JSON Schema of a request.

use std::collections::HashSet;

use toolfold_json::{Json, Object};

use super::composition::{fields, is_file};
use super::{Binary, Schemas, Use};
use crate::json::{self, Lenient, compact, members};

/// How a model gives a file.
pub(crate) const FILE: &str = concat!(
    r#"{"type":["string","object"],"properties":{"text":{"type":"string"},"#,
    r#""base64":{"type":"string"},"filename":{"type":"string"},"contentType":{"type":"string"}}}"#
);
const FILE_NOTE: &str = "A file: its text, or an object with `text` or `base64`.";

/// Keeps a definition within the 128 levels that JSON parsers allow. Below it, anything goes.
const MAX_DEPTH: usize = 28;

/// An example of a value's form is short. A longer one repeats the schema.
const MAX_EXAMPLE_BYTES: usize = 120;

/// A base class with more kinds than this is the base of everything, and they are no guide.
const MAX_KINDS: usize = 40;

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

struct Converter<'s, 'd> {
    schemas: &'s mut Schemas<'d>,
    binary: Binary,
    uses: &'s mut Vec<Use>,
}

#[derive(Clone, Copy)]
struct Position<'a> {
    depth: usize,
    is_direct: bool,
    /// The schema of which this one is a part, by `allOf` or the like.
    whole: Option<&'a Json>,
}

pub(super) fn convert(
    schemas: &mut Schemas,
    schema: &Json,
    binary: Binary,
    uses: &mut Vec<Use>,
) -> String {
    let top = Position { depth: 0, is_direct: true, whole: None };
    Converter { schemas, binary, uses }.schema(schema, top)
}

/// The value of `examples` for a schema or parameter with a short one.
pub(crate) fn short_example(holder: &Object) -> Option<String> {
    let listed = || holder.list("examples").into_iter().next();
    let example = holder.get("example").or(holder.get("x-example")).cloned().or_else(listed)?;
    let is_telling = holder.get("enum").is_none() && json::scalar(&example).is_some();
    (is_telling && example.text().len() <= MAX_EXAMPLE_BYTES)
        .then(|| format!("[{}]", example.text()))
}

impl Converter<'_, '_> {
    fn schema(&mut self, source: &Json, at: Position) -> String {
        let Some(schema) = source.as_object().filter(|_| at.depth < MAX_DEPTH) else {
            return if source.text() == "false" { "false" } else { "{}" }.to_owned();
        };
        if self.binary == Binary::File && is_file(&schema) {
            let note =
                [schema.words("description").unwrap_or_default(), FILE_NOTE.into()].join(" ");
            return format!(r#"{{"description":{},{}"#, json::string(note.trim()), &FILE[1..]);
        }
        let mut written: Vec<(String, String)> = Vec::new();
        for (keyword, value) in members(&schema) {
            let text = self.keyword(&keyword, &value, &schema, source, at);
            written.extend(text.map(|text| (keyword, text)));
        }
        if schema.string("type").is_some_and(|name| name == "array")
            && schema.get("items").is_none()
        {
            // Some model APIs refuse an array that says nothing of its items.
            written.push(("items".to_owned(), "{}".to_owned()));
        }
        let is_composed = |(keyword, _): &(String, String)| {
            matches!(keyword.as_str(), "$ref" | "allOf" | "oneOf" | "anyOf")
        };
        if is_nullable(&schema) && written.iter().any(is_composed) {
            let branches = [json::object(written), r#"{"type":"null"}"#.to_owned()];
            written = vec![("anyOf".to_owned(), json::array(&branches))];
        }
        written
            .extend(description(&schema).map(|text| ("description".into(), json::string(&text))));
        written.extend(short_example(&schema).map(|text| ("examples".into(), text)));
        json::object(written)
    }

    /// The keyword's new value, unless it says nothing of a request or is of the wrong type.
    fn keyword(
        &mut self,
        keyword: &str,
        value: &Json,
        schema: &Object,
        source: &Json,
        at: Position,
    ) -> Option<String> {
        let whole = at.whole.unwrap_or(source);
        let item = Position { depth: at.depth + 1, whole: None, ..at };
        let part = Position { whole: Some(whole), ..item };
        let field = Position { is_direct: false, ..item };
        let as_is = |is_fit: bool| is_fit.then(|| value.text().to_owned());
        match keyword {
            "$ref" => Some(self.reference(&value.as_str()?, at)),
            "type" => types(value, is_nullable(schema)),
            "enum" => choices(value, schema),
            "required" => self.required(schema, whole),
            "properties" | "patternProperties" | "dependentSchemas" => self.fields(value, field),
            "allOf" | "anyOf" | "oneOf" => self.list(value, part),
            "prefixItems" => self.list(value, item),
            "items" => match value.as_array() {
                Some(items) => Some(self.schema(items.first()?, item)),
                None => Some(self.schema(value, item)),
            },
            "additionalProperties" | "unevaluatedProperties" if value.text() == "true" => {
                as_is(true)
            }
            "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames"
            | "contains"
            | "not"
            | "if"
            | "then"
            | "else" => Some(self.schema(value, field)),
            // Before 3.1, an exclusive bound is a flag beside the inclusive one.
            "minimum" if schema.flag("exclusiveMinimum") == Some(true) => None,
            "maximum" if schema.flag("exclusiveMaximum") == Some(true) => None,
            "exclusiveMinimum" if value.text() == "true" => number(schema.get("minimum")?),
            "exclusiveMaximum" if value.text() == "true" => number(schema.get("maximum")?),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
            | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => number(value),
            "title" | "format" | "pattern" | "contentEncoding" | "contentMediaType" => {
                as_is(value.text().starts_with('"'))
            }
            "uniqueItems" | "deprecated" => as_is(value.text() == "true"),
            "default" if value.is_null() => None,
            "default" | "const" => Some(literal(value, schema)),
            "dependentRequired" => Some(compact(value)),
            _ => None,
        }
    }

    fn reference(&mut self, reference: &str, at: Position) -> String {
        let definition = self.schemas.position_of(reference, self.binary);
        self.uses.push(Use { definition, is_direct: at.is_direct });
        format!("\"#/$defs/{}\"", self.schemas.definitions[definition].name)
    }

    fn list(&mut self, value: &Json, at: Position) -> Option<String> {
        let schemas: Vec<String> = value.as_array()?.iter().map(|it| self.schema(it, at)).collect();
        (!schemas.is_empty()).then(|| json::array(&schemas))
    }

    fn fields(&mut self, value: &Json, at: Position) -> Option<String> {
        let mut fields = members(&value.as_object()?);
        fields.retain(|(_, field)| !self.schemas.is_read_only(field));
        Some(json::object(fields.iter().map(|(name, field)| (name, self.schema(field, at)))))
    }

    /// A read-only field is required only of responses, whichever part of the whole declares it.
    fn required(&mut self, schema: &Object, whole: &Json) -> Option<String> {
        let names = schema.strings("required");
        let mut wanted: HashSet<&String> = names.iter().collect();
        let mut declared =
            if names.is_empty() { return None } else { schema.entries("properties") };
        if declared.iter().filter(|(name, _)| wanted.contains(name)).count() < wanted.len() {
            declared.extend(fields(self.schemas.document, whole));
        }
        for (name, field) in &declared {
            if wanted.contains(name) && self.schemas.is_read_only(field) {
                wanted.remove(name);
            }
        }
        let kept = names.iter().filter(|name| wanted.remove(name));
        let kept: Vec<String> = kept.map(|name| json::string(name)).collect();
        (!kept.is_empty()).then(|| json::array(&kept))
    }
}

fn is_nullable(schema: &Object) -> bool {
    schema.flag("nullable").or(schema.flag("x-nullable")) == Some(true)
}

fn types(value: &Json, is_nullable: bool) -> Option<String> {
    let mut names: Vec<String> = Vec::new();
    for written in value.as_array().unwrap_or_else(|| vec![value.clone()]) {
        // In YAML, `[string, null]` holds a null and not the word.
        let name = written.text().trim_matches('"').to_ascii_lowercase().replace("file", "string");
        TYPES.contains(&name.as_str()).then_some(())?;
        names.push(json::string(&name));
    }
    names.extend(is_nullable.then(|| json::string("null")));
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    if names.len() > 1 { Some(json::array(&names)) } else { names.pop() }
}

fn choices(value: &Json, schema: &Object) -> Option<String> {
    let mut choices: Vec<String> = value.as_array()?.iter().map(|it| literal(it, schema)).collect();
    if choices.is_empty() {
        return None;
    }
    if is_nullable(schema) && !choices.iter().any(|choice| choice == "null") {
        choices.push("null".to_owned());
    }
    Some(json::array(&choices))
}

/// Where the type is `string`, an unquoted `1.0` or `true` in YAML is meant as one.
fn literal(value: &Json, schema: &Object) -> String {
    let is_string = schema.string("type").is_some_and(|name| name == "string");
    json::scalar(value).filter(|_| is_string).map_or_else(|| compact(value), |it| json::string(&it))
}

fn number(value: &Json) -> Option<String> {
    let text = value.text();
    text.starts_with(|first| matches!(first, '0'..='9' | '-')).then(|| text.to_owned())
}

fn description(schema: &Object) -> Option<String> {
    let kinds = schema.object("discriminator").and_then(|discriminator| kinds(&discriminator));
    schema
        .words("description")
        .into_iter()
        .chain(kinds)
        .reduce(|own, kinds| format!("{own} {kinds}"))
}

/// JSON Schema has no `discriminator`, and often nothing else names the kinds, so it is put in words.
fn kinds(discriminator: &Object) -> Option<String> {
    let kind = |(value, target): (String, Json)| {
        let name = target.as_str()?.rsplit('/').next()?.to_owned();
        Some(if value.ends_with(&name) { value } else { format!("{value} ({name})") })
    };
    let kinds: Vec<String> =
        discriminator.entries("mapping").into_iter().filter_map(kind).collect();
    let field = discriminator.words("propertyName")?;
    (1..=MAX_KINDS)
        .contains(&kinds.len())
        .then(|| format!("`{field}` names the kind: {}.", kinds.join(", ")))
}
