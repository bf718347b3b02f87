//! Reads a whole document into tools and groups.

mod body;
mod names;
mod operation;
mod parameters;
mod security;
mod servers;

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde_json::value::RawValue;
use toolfold_json::{Json, Object};

pub(crate) use self::names::short_hash;
use self::operation::{Draft, Operation, Reader};
pub use self::security::Login;
use crate::document::Document;
use crate::error::printable;
use crate::json::{Lenient, members};

use crate::{Access, DocumentError, SkipReason};

/// What all tools may take together. Shared parameters and schemas count once for each use.
const MAX_TOOLS_BYTES: usize = 128 << 20;

const METHODS: [&str; 9] =
    ["GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY"];

/// What a document describes.
#[derive(Debug)]
pub struct Service {
    pub title: Option<String>,
    pub description: Option<String>,
    pub version: Option<String>,
    /// An MCP definition for each operation, in the document's order, with its route in `_meta`.
    pub tools: Vec<Box<RawValue>>,
    pub groups: Vec<Group>,
    pub logins: Vec<Login>,
    pub skipped: Vec<Skipped>,
}

/// A tag, and the names of the tools that have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub summary: Option<String>,
    pub tools: Vec<String>,
}

/// An operation that is not a tool. `Display` gives the warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// Its method and path, or the path alone if all of that is unreadable.
    pub operation: String,
    pub reason: SkipReason,
}

/// Reads a document in JSON or YAML. This takes a while for a large one.
pub fn read(document: Vec<u8>, access: &Access) -> Result<Service, DocumentError> {
    let document = Document::parse(document)?;
    let mut reader = Reader::new(&document, access)?;
    let mut skipped = Vec::new();
    let operations = operations(&document, &mut skipped);
    let names = names::tool_names(&operations);

    let mut budget = MAX_TOOLS_BYTES;
    let mut spend = |bytes: usize| {
        budget = budget.checked_sub(bytes).ok_or(DocumentError::TooRepetitive)?;
        if document.is_exhausted() { Err(DocumentError::TooRepetitive) } else { Ok(()) }
    };
    let mut drafts = Vec::new();
    for (operation, name) in operations.into_iter().zip(names) {
        let draft = reader.draft(&operation, name);
        spend(draft.as_ref().map_or(0, Draft::size))?;
        match draft {
            Ok(draft) => drafts.push(draft),
            Err(reason) => skipped.push(Skipped { operation: operation.label(), reason }),
        }
    }
    if drafts.is_empty() {
        return Err(match skipped.into_iter().next() {
            Some(Skipped { reason: SkipReason::Server(error), .. }) => error.into(),
            Some(first) => DocumentError::AllSkipped(first),
            None => DocumentError::NoOperations,
        });
    }

    let groups = groups(&document.root, &drafts);
    let room = reader.schemas.room(&drafts.iter().map(|it| &it.uses[..]).collect::<Vec<_>>());
    let mut tools = Vec::new();
    for draft in drafts {
        let tool = draft.tool(reader.schemas.definitions(&draft.uses, room));
        spend(tool.len() - draft.size())?;
        tools.push(RawValue::from_string(tool).map_err(DocumentError::Json)?);
    }
    let info = document.root.object("info").unwrap_or_default();
    let base = reader.server.and_then(|server| access.base(server.as_deref())).ok();
    Ok(Service {
        title: info.words("title"),
        description: info.words("summary").or_else(|| info.words("description")),
        version: info.words("version"),
        tools,
        groups,
        logins: security::logins(&document, base.as_ref().or(access.document_url.as_ref())),
        skipped,
    })
}

fn operations(document: &Document, skipped: &mut Vec<Skipped>) -> Vec<Operation> {
    let (mut operations, mut seen) = (Vec::new(), HashSet::new());
    // Azure keeps the paths that have a query apart.
    let paths = ["paths", "x-ms-paths"].into_iter().flat_map(|key| document.root.entries(key));
    for (path, item) in paths.filter(|(path, item)| !path.starts_with("x-") && !item.is_null()) {
        let item = match document.follow(&item, "the path") {
            Ok(item) => item,
            Err(reason) => {
                skipped.push(Skipped { operation: printable(&path), reason });
                continue;
            }
        };
        for (key, value) in members(&item) {
            let (method, path) = (key.to_ascii_uppercase(), path.clone());
            if !METHODS.contains(&method.as_str()) || !seen.insert((method.clone(), path.clone())) {
                continue;
            }
            match document.follow(&value, "the operation") {
                Ok(own) => operations.push(Operation { method, path, own, item: item.clone() }),
                Err(reason) => skipped
                    .push(Skipped { operation: printable(&format!("{method} {path}")), reason }),
            }
        }
    }
    operations
}

/// The tags that are in use, in the order of their first use.
fn groups(root: &Object, drafts: &[Draft]) -> Vec<Group> {
    let declared = root.list("tags").into_iter().filter_map(|tag| Json::as_object(&tag));
    let mut summaries: HashMap<String, String> =
        declared.filter_map(|tag| Some((tag.words("name")?, tag.words("description")?))).collect();
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for draft in drafts {
        for tag in draft.tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()) {
            let position = *positions.entry(tag).or_insert_with(|| {
                let summary = summaries.remove(tag);
                groups.push(Group { name: tag.to_owned(), summary, tools: Vec::new() });
                groups.len() - 1
            });
            if groups[position].tools.last() != Some(&draft.name) {
                groups[position].tools.push(draft.name.clone());
            }
        }
    }
    groups
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} is skipped: {}", self.operation, self.reason)
    }
}
