//! The three kinds of tool, and how a definition tells which one it is.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::words::words;

/// Verbs that undo or discard something, whatever the server claims about the tool.
pub(crate) const DESTRUCTIVE_VERBS: [&str; 24] = [
    "clear",
    "del",
    "delete",
    "destroy",
    "discard",
    "drop",
    "erase",
    "expunge",
    "flush",
    "flushall",
    "flushdb",
    "kill",
    "prune",
    "purge",
    "remove",
    "reset",
    "revoke",
    "rm",
    "rmdir",
    "terminate",
    "truncate",
    "uninstall",
    "unlink",
    "wipe",
];

/// What a tool may do. Each kind has a call tool of its own, which runs that kind and weaker ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Read,
    Write,
    Destructive,
}

impl Risk {
    /// Weakest first.
    pub const ALL: [Risk; 3] = [Risk::Read, Risk::Write, Risk::Destructive];

    /// The name of the call tool for this kind.
    pub fn caller(self) -> &'static str {
        match self {
            Risk::Read => "call_read_tool",
            Risk::Write => "call_write_tool",
            Risk::Destructive => "call_destructive_tool",
        }
    }

    /// The kind that a call tool stands for, if `name` is one.
    pub fn from_caller(name: &str) -> Option<Risk> {
        Risk::ALL.into_iter().find(|risk| risk.caller() == name)
    }

    /// A tool that claims to be both read-only and destructive is taken at its worse word.
    pub(crate) fn declared(name: &str, read_only_hint: bool, destructive_hint: bool) -> Risk {
        if read_only_hint && !destructive_hint {
            Risk::Read
        } else if destructive_hint
            || words(name).any(|word| DESTRUCTIVE_VERBS.contains(&word.as_str()))
        {
            Risk::Destructive
        } else {
            Risk::Write
        }
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Risk::Read => "read",
            Risk::Write => "write",
            Risk::Destructive => "destructive",
        })
    }
}
