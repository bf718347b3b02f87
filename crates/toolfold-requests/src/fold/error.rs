//! Why a fold cannot be made, or cannot serve a request.

use toolfold_core::{ACTIVATE_TOOL, clean_line};

use crate::Error;

/// Enough of a name to find it by.
const SHOWN_NAME_CHARS: usize = 128;

/// A refusal by a [`Fold`](crate::Fold). It refuses rather than let a tool go missing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FoldError {
    /// The tools, the options, the saved text or an API's name are not what they must be.
    #[error("{0}")]
    Invalid(String),
    /// Two tools have this name, in the fold or in a request.
    #[error("two tools are named {}; {}", clean_line(.0, SHOWN_NAME_CHARS), remedy_for_duplicate(.0))]
    DuplicateTool(String),
    /// Two groups have a tool of one name.
    #[error(
        "two tools are named {}, in the groups {} and {}; {}",
        clean_line(.name, SHOWN_NAME_CHARS), .groups[0], .groups[1], remedy_for_duplicate(.name)
    )]
    SharedName {
        /// That of the tools.
        name: String,
        /// Those of their groups.
        groups: [String; 2],
    },
    /// A definition is past the limits, or is no definition.
    #[error("cannot fold {0}")]
    Schema(String),
    /// A request cannot be understood, or cannot be folded safely.
    #[error("cannot fold the request: {0}")]
    Body(String),
    /// By this member a request leaves its history to the provider, and loaded tools would be lost.
    #[error(
        "cannot fold the request: with `{0}` it does not show which tools are loaded; send the whole history"
    )]
    HeldHistory(&'static str),
}

impl FoldError {
    /// `invalid`, `duplicate_tool`, `schema` or `body`, for languages that have one type of error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "invalid",
            Self::DuplicateTool(_) | Self::SharedName { .. } => "duplicate_tool",
            Self::Schema(_) => "schema",
            Self::Body(_) | Self::HeldHistory(_) => "body",
        }
    }
}

/// For the parsing of an [`Api`](crate::Api) or a [`Method`](crate::Method).
impl From<Error> for FoldError {
    fn from(error: Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

fn remedy_for_duplicate(name: &str) -> &'static str {
    if name == ACTIVATE_TOOL {
        "that is the fold's own tool, so give it to the agent once and not to the fold"
    } else {
        "rename one, or give each server's tools a prefix"
    }
}
