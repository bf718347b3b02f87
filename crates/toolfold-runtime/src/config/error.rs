//! Why a config cannot be used. No message holds a value from the file, since any value may be a secret.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

/// A config that cannot be read, or says something that cannot be meant.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}, {problem}", path.as_deref().unwrap_or("config".as_ref()).display())]
    Invalid { path: Option<PathBuf>, problem: Problem },
}

/// One fault and its place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub line: usize,
    /// The keys that lead to the fault, joined by dots; empty for a fault of syntax.
    pub key: String,
    pub message: String,
}

/// Why one server's entry cannot be used. The rest of the config can.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EntryError {
    #[error("the variable {0} is not set")]
    UnsetVariable(String),
    #[error("only its host can fill in ${{{0}}}; write a variable such as ${{TOKEN}}")]
    HostOnlyVariable(String),
    /// A file of secrets or variables.
    #[error(transparent)]
    File(Arc<ConfigError>),
    #[error("cannot find the working folder: {0}")]
    NoWorkingFolder(Arc<io::Error>),
    /// The key that holds it.
    #[error("its `{0}` is not a valid http:// or https:// address")]
    InvalidAddress(&'static str),
    #[error("its header `{0}` is not valid in HTTP")]
    InvalidHeader(String),
    /// The entry cannot be read.
    #[error("{}, {problem}", file.display())]
    Faulty { file: PathBuf, problem: Problem },
    /// See [`Entry::obstacle`](super::Entry::obstacle).
    #[error("{0}")]
    Obstacle(String),
}

/// A reload keeps a server whose entry fails as before, and I/O errors have only their text to compare.
impl PartialEq for EntryError {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl ConfigError {
    /// Whether there is no such file.
    pub fn is_missing(&self) -> bool {
        matches!(self, ConfigError::Unreadable { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}

impl Problem {
    /// This fault, as one of the file at `path`.
    pub fn in_file(self, path: impl Into<PathBuf>) -> ConfigError {
        ConfigError::Invalid { path: Some(path.into()), problem: self }
    }
}

impl std::error::Error for Problem {}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Room for any real key and advice, but not for a pasted page.
        const MAX_CHARS: usize = 400;
        let text = if self.key.is_empty() {
            self.message.clone()
        } else {
            format!("`{}` {}", self.key, self.message)
        };
        write!(formatter, "line {}: {}", self.line, toolfold_core::clean_line(&text, MAX_CHARS))
    }
}
