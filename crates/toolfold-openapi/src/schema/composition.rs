//! What holds of a schema once its `$ref`s and `allOf`s are seen through.

use std::collections::HashSet;

use toolfold_json::{Json, Object};

use super::Schemas;
use crate::document::Document;
use crate::json::Lenient;
use crate::media_type;

/// More than any hierarchy of classes has. The bound also ends loops.
const MAX_PARTS: usize = 64;

impl Schemas<'_> {
    pub(super) fn is_read_only(&mut self, field: &Json) -> bool {
        field.as_object().is_some_and(|field| self.says_read_only(&field, 0))
    }

    fn says_read_only(&mut self, schema: &Object, depth: usize) -> bool {
        if let Some(is_read_only) = schema.flag("readOnly") {
            return is_read_only;
        }
        if depth == MAX_PARTS {
            return false;
        }
        let mut parts = schema.list("allOf").into_iter().filter_map(|part| part.as_object());
        parts.any(|part| self.says_read_only(&part, depth + 1))
            || schema.words("$ref").is_some_and(|target| self.leads_to_read_only(target, depth))
    }

    fn leads_to_read_only(&mut self, reference: String, depth: usize) -> bool {
        if let Some(&known) = self.read_only_references.get(&reference) {
            return known;
        }
        self.read_only_references.insert(reference.clone(), false);
        let target = self.document.resolve(&reference).ok().and_then(|target| target.as_object());
        let is_read_only = target.is_some_and(|target| self.says_read_only(&target, depth + 1));
        self.read_only_references.insert(reference, is_read_only);
        is_read_only
    }
}

/// The fields of an object, those of its bases and alternatives included.
pub(crate) fn fields(document: &Document, schema: &Json) -> Vec<(String, Json)> {
    parts(document, schema).iter().flat_map(|part| part.entries("properties")).collect()
}

/// Whether the value can be a file, or a list of them.
pub(crate) fn holds_files(document: &Document, schema: &Json) -> bool {
    parts(document, schema).iter().any(|part| {
        let items = part.get("items").map(|items| parts(document, items));
        is_file(part) || items.iter().flatten().any(is_file)
    })
}

/// Each version has its own way to say so.
pub(super) fn is_file(schema: &Object) -> bool {
    let is_raw = |media_type: String| {
        !media_type::is_json(&media_type) && schema.get("contentEncoding").is_none()
    };
    let says = |keyword, word| schema.string(keyword).is_some_and(|said| said == word);
    says("type", "file")
        || (says("format", "binary") && !says("type", "array"))
        || schema.words("contentMediaType").is_some_and(is_raw)
}

fn parts(document: &Document, schema: &Json) -> Vec<Object> {
    let mut parts: Vec<Object> = schema.as_object().into_iter().collect();
    let (mut followed, mut next) = (HashSet::new(), 0);
    while let Some(part) = parts.get(next) {
        let reference = part.words("$ref").filter(|reference| followed.insert(reference.clone()));
        let target = reference.and_then(|reference| document.resolve(&reference).ok());
        let inner = ["allOf", "oneOf", "anyOf"].map(|keyword| part.list(keyword));
        let found = target.iter().chain(inner.iter().flatten()).filter_map(Json::as_object);
        parts.extend(found.take(MAX_PARTS - parts.len()));
        next += 1;
    }
    parts
}
