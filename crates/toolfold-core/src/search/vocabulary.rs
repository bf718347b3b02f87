//! General knowledge of the words in requests. None of it is about a particular server.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::words::stem;

/// Words that requests are padded with, whatever they ask for. A tool may still be named by one.
const FILLERS: &str = "able actually already always another anyone anything api appreciate assist available \
    based best better capability certain come currently data detailed different easy even ever every few \
    functionality give given go good great help include information interested kind know let like looking \
    lot make many maybe mcp need now offer one operation option particular platform possible provide quick \
    regarding related relevant right service several someone something specific still suitable sure system \
    take tell thank thing think tool try type use various want way well wish wonder work";

static FILLER_STEMS: LazyLock<HashSet<String>> =
    LazyLock::new(|| FILLERS.split(' ').map(stem).collect());

/// By stem, or by two stems with a space between them.
static EQUIVALENTS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let mut equivalents = HashMap::<String, Vec<String>>::new();
    let stems = |words: &str| -> Vec<String> {
        words
            .split_whitespace()
            .map(|word| Vec::from_iter(word.split('-').map(stem)).join(" "))
            .collect()
    };
    for line in include_str!("thesaurus.txt").lines().filter(|line| !line.starts_with('#')) {
        let (asked, offered) = line.split_once('>').unwrap_or((line, line));
        let offered = stems(offered);
        for key in stems(asked) {
            let others = offered.iter().filter(|other| **other != key && !other.contains(' '));
            equivalents.entry(key.clone()).or_default().extend(others.cloned());
        }
    }
    equivalents
});

/// What a tool does to its object, or what a query wants done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Action {
    Read,
    Create,
    Change,
    Remove,
}

impl Action {
    /// Only a verb's bare form asks for an action: `created` describes a thing.
    pub(super) fn of_verb(word: &str) -> Option<Action> {
        match word {
            "get" | "fetch" | "retrieve" | "read" | "show" | "view" | "display" | "describe"
            | "list" | "search" | "find" | "query" | "lookup" | "check" | "browse" | "inspect"
            | "count" | "download" | "see" => Some(Action::Read),
            "create" | "add" | "new" | "make" | "insert" | "append" | "post" | "send"
            | "generate" | "write" | "upload" | "register" => Some(Action::Create),
            "update" | "edit" | "modify" | "change" | "patch" | "set" | "put" | "rename"
            | "replace" | "move" => Some(Action::Change),
            "delete" | "remove" | "drop" | "destroy" | "erase" | "purge" | "clear" => {
                Some(Action::Remove)
            }
            _ => None,
        }
    }
}

/// The stems that a tool may have in place of a query's stem, or of two with a space between them.
pub(super) fn equivalents(stems: &str) -> &'static [String] {
    EQUIVALENTS.get(stems).map_or(&[], Vec::as_slice)
}

pub(super) fn is_filler(stem: &str) -> bool {
    FILLER_STEMS.contains(stem)
}
