//! A document as JSON text, opened only where it is read. Most of a large one is responses and
//! examples, which are passed over.

mod yaml;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use bytes::Bytes;
use bytestring::ByteString;
use percent_encoding::percent_decode_str;
use toolfold_json::{Json, Object};

use crate::json::{Lenient, members};
use crate::{DocumentError, ReferenceError, SkipReason};

/// About twice Microsoft Graph's, the largest in public.
pub const MAX_DOCUMENT_BYTES: usize = 128 << 20;

/// How much text may be read by way of references: a few seconds' work.
const MAX_FOLLOWED_BYTES: u64 = 2 << 30;

/// A longer chain of references to references is a loop.
const MAX_HOPS: usize = 16;

/// Each step of a pointer reads what it steps into, so their number is bounded.
const MAX_POINTER_STEPS: usize = 64;

pub(crate) struct Document {
    pub(crate) root: Object,
    pub(crate) is_swagger: bool,
    /// The children of each value that a pointer has led through, by the steps to it.
    opened: RefCell<HashMap<Vec<String>, HashMap<String, Json>>>,
    followed_bytes: Cell<u64>,
}

impl Document {
    pub(crate) fn parse(bytes: Vec<u8>) -> Result<Document, DocumentError> {
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(DocumentError::TooLarge);
        }
        let root = root(decode(bytes.into())?)?;
        let version =
            ["openapi", "swagger", "swaggerVersion"].iter().find_map(|key| root.words(key));
        let version = version.ok_or(DocumentError::NotOpenApi)?;
        let is_swagger = match version.split('.').next() {
            Some("2") => true,
            Some("3") => false,
            _ => return Err(DocumentError::Version(version)),
        };
        Ok(Document { root, is_swagger, opened: RefCell::default(), followed_bytes: Cell::new(0) })
    }

    /// The object that `value` is or refers to. What stands beside a `$ref` overrides its target.
    pub(crate) fn follow(&self, value: &Json, what: &'static str) -> Result<Object, SkipReason> {
        let mut object = value.as_object().ok_or(SkipReason::Malformed(what))?;
        for _ in 0..MAX_HOPS {
            let Some(reference) = object.words("$ref") else { return Ok(object) };
            let target = self.resolve(&reference)?;
            let mut target = target.as_object().ok_or(SkipReason::Malformed(what))?;
            for (name, value) in object.iter().filter(|(name, _)| *name != "$ref").take(MAX_HOPS) {
                target.set(name, value.clone());
            }
            object = target;
        }
        Err(SkipReason::Malformed(what))
    }

    /// What a `$ref` points to. No other file or address is ever read.
    pub(crate) fn resolve(&self, reference: &str) -> Result<Json, ReferenceError> {
        if !reference.starts_with('#') {
            return Err(ReferenceError::External(reference.to_owned()));
        }
        let target = steps(reference).and_then(|steps| self.at(&steps));
        let target = target.ok_or_else(|| ReferenceError::Dangling(reference.to_owned()))?;
        self.followed_bytes.update(|bytes| bytes + target.text().len() as u64);
        Ok(target)
    }

    /// Once this holds, no reference leads anywhere, and the document must be refused.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.followed_bytes.get() > MAX_FOLLOWED_BYTES
    }

    fn at(&self, steps: &[String]) -> Option<Json> {
        if self.is_exhausted() || steps.len() > MAX_POINTER_STEPS {
            return None;
        }
        let mut opened = self.opened.borrow_mut();
        let mut value = self.root.text();
        for (depth, step) in steps.iter().enumerate() {
            let above = &steps[..depth];
            if !opened.contains_key(above) {
                opened.insert(above.to_vec(), children(&value));
            }
            value = opened.get(above)?.get(step)?.clone();
        }
        Some(value)
    }
}

/// The steps of a JSON pointer that is written as a fragment.
pub(crate) fn steps(reference: &str) -> Option<Vec<String>> {
    let step = |written| {
        percent_decode_str(written).decode_utf8_lossy().replace("~1", "/").replace("~0", "~")
    };
    Some(reference.strip_prefix("#/")?.split('/').map(step).collect())
}

fn children(value: &Json) -> HashMap<String, Json> {
    if let Some(object) = value.as_object() {
        return members(&object).into_iter().collect();
    }
    let items = value.as_array().into_iter().flatten();
    items.enumerate().map(|(position, item)| (position.to_string(), item)).collect()
}

fn decode(bytes: Bytes) -> Result<ByteString, DocumentError> {
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => Err(DocumentError::NotText),
        (Cow::Owned(text), ..) => Ok(text.into()),
        (Cow::Borrowed(text), ..) => {
            bytes.slice_ref(text.as_bytes()).try_into().map_err(|_| DocumentError::NotText)
        }
    }
}

fn root(text: ByteString) -> Result<Object, DocumentError> {
    let from_yaml =
        |text: &str| Object::parse(yaml::to_json(text)?).map_err(|_| DocumentError::NotOpenApi);
    match text.trim_start().chars().next() {
        None => Err(DocumentError::Empty),
        Some('<') => Err(DocumentError::WebPage),
        // YAML can start with a brace too, and it allows the commas that people leave in JSON.
        Some('{') => Object::parse(text.clone())
            .or_else(|error| from_yaml(&text).map_err(|_| DocumentError::Json(error))),
        Some(_) => from_yaml(&text),
    }
}
