//! A tool as a model API declares it. One schema that an API dislikes fails the whole request, so
//! beyond the catalog's repairs, the forms known to be refused are rewritten to mean the same.

use std::collections::{BTreeMap, BTreeSet};

use toolfold_json::{Json, Object};

use crate::json::{Members, ToJson, object};

/// Deeper than real schemas go. It bounds the recursion; what lies below is passed on as it is.
const MAX_DEPTH: usize = 32;
/// Anthropic's limit on the name of a parameter.
const MAX_PARAMETER_NAME: usize = 64;

/// A tool, in the terms that all the APIs share.
pub(crate) struct Function {
    name: String,
    description: Option<Json>,
    schema: Object,
}

impl Function {
    /// Reads a definition as an MCP tool list carries it.
    pub(crate) fn from_native(definition: &str) -> Self {
        let definition = Object::parse(definition).unwrap_or_default();
        let mut schema = definition.object_at("inputSchema");
        schema.remove("$schema");
        let description = definition.get("description").filter(|text| text.as_str().is_some());
        Self {
            name: definition.text_at("name"),
            description: description.cloned(),
            schema: modernise(schema, MAX_DEPTH),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn declaration(self, schema_member: &str) -> Object {
        let mut declaration = object! { "name": self.name };
        if let Some(description) = self.description {
            declaration.set("description", description);
        }
        declaration.with(schema_member, self.schema)
    }

    /// Renames the parameters that Anthropic refuses, such as `$filter` or `ids[]`.
    pub(super) fn with_plain_names(mut self) -> Self {
        let aliases = self.aliases();
        if aliases.is_empty() {
            return self;
        }
        let mut properties = Object::new();
        for (name, schema) in self.schema.object_at("properties").iter() {
            match aliases.get(name) {
                // The title keeps the real name in the model's sight.
                Some(alias) => {
                    let schema = schema.as_object().unwrap_or_default();
                    properties.set(alias, schema.with("title", name.to_json()));
                }
                None => properties.set(name, schema.clone()),
            }
        }
        self.schema.set("properties", properties);
        if let Some(required) = self.schema.decode::<Vec<String>>("required") {
            let required: Vec<_> =
                required.iter().map(|name| aliases.get(name).unwrap_or(name)).collect();
            self.schema.set("required", required.to_json());
        }
        self
    }

    /// Undoes [`Self::with_plain_names`] in a call's arguments, if they use any of its names.
    pub(super) fn restore_names(&self, arguments: &Json) -> Option<Object> {
        let aliases = Some(self.aliases()).filter(|aliases| !aliases.is_empty())?;
        let arguments = arguments.as_object()?;
        let names: BTreeMap<&str, &str> =
            aliases.iter().map(|(name, alias)| (&**alias, &**name)).collect();
        arguments.iter().any(|(alias, _)| names.contains_key(alias)).then(|| {
            arguments.iter().fold(Object::new(), |restored, (alias, value)| {
                restored.with(names.get(alias).unwrap_or(&alias), value.clone())
            })
        })
    }

    fn aliases(&self) -> BTreeMap<String, String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
        let properties = self.schema.object_at("properties");
        let (mut taken, refused): (BTreeSet<String>, BTreeSet<String>) =
            properties.iter().map(|(name, _)| name.to_owned()).partition(|name| {
                (1..=MAX_PARAMETER_NAME).contains(&name.len()) && name.chars().all(is_plain)
            });
        let mut aliases = BTreeMap::new();
        for (position, name) in refused.into_iter().enumerate() {
            let stem = name.replace(|c| !is_plain(c), "_");
            let numbered = |number: usize| {
                let suffix = format!("_{number}");
                format!("{stem:.*}{suffix}", MAX_PARAMETER_NAME - suffix.len())
            };
            let free = (position + 1..).map(numbered).find(|alias| taken.insert(alias.clone()));
            aliases.extend(free.map(|alias| (name, alias)));
        }
        aliases
    }
}

/// Rewrites the forms of older drafts that JSON Schema 2020-12 forbids, which Anthropic checks.
fn modernise(mut schema: Object, depth: usize) -> Object {
    let Some(depth) = depth.checked_sub(1) else { return schema };
    if let Some(tuple) = schema.get("items").filter(|items| items.text().starts_with('[')).cloned()
    {
        schema.set("prefixItems", tuple);
        let rest = schema.remove("additionalItems").unwrap_or_else(|| Object::new().text());
        schema.set("items", rest);
    }
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = schema.decode::<bool>(flag) {
            schema.remove(flag);
            if let Some(limit) = is_exclusive.then(|| schema.remove(bound)).flatten() {
                schema.set(flag, limit);
            }
        }
    }
    let one =
        |json: &Json| json.as_object().map_or(json.clone(), |inner| modernise(inner, depth).text());
    for (keyword, value) in schema.clone().iter() {
        match keyword {
            "items" | "additionalProperties" | "not" | "contains" | "if" | "then" | "else" => {
                schema.set(keyword, one(value));
            }
            "anyOf" | "oneOf" | "allOf" | "prefixItems" => {
                let items = value.as_array().map(|items| Json::array(items.iter().map(one)));
                schema.set(keyword, items.unwrap_or_else(|| value.clone()));
            }
            "properties" | "patternProperties" | "$defs" | "definitions" => {
                let Some(mut named) = value.as_object() else { continue };
                for (name, inner) in named.clone().iter() {
                    let modern = one(inner);
                    if modern != *inner {
                        named.set(name, modern);
                    }
                }
                schema.set(keyword, named);
            }
            _ => {}
        }
    }
    schema
}
