//! Names of tools. Rules and approvals hang on them, so none depends on the order of operations.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::operation::Operation;
use crate::json::Lenient;

/// The most that MCP recommends.
const MAX_NAME_CHARS: usize = 128;

/// An `operationId` that is unique is the name. Otherwise the method and path are added, and
/// where even that is not enough, a hash of them.
pub(super) fn tool_names(operations: &[Operation]) -> Vec<String> {
    let id = |operation: &Operation| {
        let is_kept = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/');
        joined(&operation.own.words("operationId").unwrap_or_default(), is_kept)
    };
    let ids: Vec<String> = operations.iter().map(id).collect();
    let id_counts = counts(&ids);
    let is_unique = |id: &String| !id.is_empty() && id_counts[id] == 1;

    let spelled_out = operations.iter().zip(&ids).map(|(operation, id)| {
        if is_unique(id) {
            return id.clone();
        }
        let (method, path) = (operation.method.to_lowercase(), operation.path.replace('{', " by "));
        let place = joined(&format!("{method} {path}"), char::is_alphanumeric);
        if id.is_empty() { place } else { format!("{id}_{place}") }
    });
    let names: Vec<String> = spelled_out.collect();
    let name_counts = counts(&names);

    let settled = operations.iter().zip(&ids).zip(&names).map(|((operation, id), name)| {
        if (is_unique(id) || name_counts[name] == 1) && name.chars().count() <= MAX_NAME_CHARS {
            return name.clone();
        }
        let hash = short_hash(&format!("{} {}", operation.method, operation.path));
        let start: String = name.chars().take(MAX_NAME_CHARS - hash.len() - 1).collect();
        format!("{start}_{hash}")
    });
    settled.collect()
}

pub(crate) fn short_hash(text: &str) -> String {
    Sha256::digest(text).iter().take(4).map(|byte| format!("{byte:02x}")).collect()
}

fn joined(text: &str, is_kept: impl Fn(char) -> bool) -> String {
    text.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

fn counts(names: &[String]) -> HashMap<&String, usize> {
    let mut counts = HashMap::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    counts
}
