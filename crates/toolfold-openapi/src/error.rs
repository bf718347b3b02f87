//! Why a document, one of its operations or a call is refused.

use crate::MAX_DOCUMENT_BYTES;

/// Room for any honest name or address.
const QUOTED_CHARS: usize = 160;

/// Why a document gives no tools.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DocumentError {
    #[error("it is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20)]
    TooLarge,
    #[error("its aliases or references repeat too much of it")]
    TooRepetitive,
    #[error("it is not UTF-8 text")]
    NotText,
    #[error("it is not an OpenAPI document: it is empty")]
    Empty,
    #[error("it is not an OpenAPI document but a web page; use the JSON or YAML that it shows")]
    WebPage,
    #[error("it is not valid JSON: {0}")]
    Json(#[source] serde_json::Error),
    #[error("it is neither JSON nor valid YAML: {cause}, at line {line}")]
    Yaml { line: usize, cause: String },
    #[error("it is not an OpenAPI document: it has no `openapi` or `swagger` at its top")]
    NotOpenApi,
    #[error("its version is {}, and only Swagger 2.0 and OpenAPI 3 are read", quoted(.0))]
    Version(String),
    #[error("it has no operations under `paths`")]
    NoOperations,
    #[error("none of its operations can be used: {0}")]
    AllSkipped(crate::Skipped),
    #[error(transparent)]
    Server(#[from] ServerError),
    #[error(
        "`credentials` names {}, which is none of its usable security schemes ({})",
        quoted(.name), listed(.known)
    )]
    UnknownScheme { name: String, known: Vec<String> },
}

/// Why there is nowhere to send a request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    #[error("it gives no full HTTP address for its server; set `baseUrl`")]
    Unnamed,
    #[error(
        "it names the server {0}, which is not where it came from; \
         set `baseUrl` to send requests there"
    )]
    OtherOrigin(String),
    #[error("`baseUrl` is not an HTTP address")]
    BadBaseUrl,
}

/// Why an operation is not a tool.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SkipReason {
    #[error(transparent)]
    Reference(#[from] ReferenceError),
    #[error(transparent)]
    Server(#[from] ServerError),
    #[error("{0} is malformed")]
    Malformed(&'static str),
    #[error("its path leads out of the server's address")]
    Climbs,
    #[error("its parameter {} has a name, place or style that cannot be sent", quoted(.0))]
    Parameter(String),
    #[error("its body is {}, which cannot be written", quoted(.0))]
    MediaType(String),
    #[error("its reply would show the credentials")]
    Trace,
}

/// Why a `$ref` leads nowhere.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReferenceError {
    #[error("it refers to {}, outside the document; bundle the files into one", quoted(.0))]
    External(String),
    #[error("it refers to {}, which the document lacks", quoted(.0))]
    Dangling(String),
}

/// Why a call is not sent. `Display` gives the text for the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    #[error("its definition has no route that this version can read; list the service again")]
    NoRoute,
    #[error("there is no argument {}; the arguments are: {}", quoted(.name), listed(.known))]
    UnknownArgument { name: String, known: Vec<String> },
    #[error("a value is required for {}", listed(.0))]
    Missing(Vec<String>),
    #[error("{} {fault}", quoted(.argument))]
    Value { argument: String, fault: &'static str },
    #[error("{} cannot have the key {}, which is set elsewhere", quoted(.argument), quoted(.key))]
    TakenKey { argument: String, key: String },
    #[error("the configured credential for {} cannot be sent in a header", quoted(.0))]
    Credential(String),
    #[error("the service's document cannot be used: {0}")]
    Server(#[from] ServerError),
}

/// Somebody else's text, short and unable to steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars().take(QUOTED_CHARS) {
        match character {
            ' '..='~' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

fn quoted(text: &str) -> String {
    format!("`{}`", printable(text))
}

fn listed(names: &[String]) -> String {
    if names.is_empty() {
        return "none".to_owned();
    }
    names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}
