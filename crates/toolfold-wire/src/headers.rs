//! The headers of Streamable HTTP, including those by which 2026-07-28 mirrors a request's body.

use std::{borrow::Cow, collections::HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderName, HeaderValue};
use serde_json::Value;

use crate::{Json, Object};

/// Names the revision, on every request after the handshake or without one.
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// Names a session of the handshake era.
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
/// Mirrors `method`.
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
/// Mirrors [`subject`].
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");

const ANNOTATION: &str = "x-mcp-header";
const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";

/// A tool parameter that is mirrored into an `Mcp-Param-*` header.
#[derive(Debug)]
pub struct MirroredParameter {
    /// The header.
    pub header: HeaderName,
    path: Vec<String>,
}

/// An `x-mcp-header` annotation that the specification forbids, which makes its tool invalid.
#[derive(Debug, thiserror::Error)]
#[error("its x-mcp-header annotation {0}")]
pub struct InvalidAnnotation(&'static str);

/// The tool, prompt, resource or task that a request is about.
pub fn subject<'a>(method: &str, params: &'a Object) -> Option<Cow<'a, str>> {
    params.string(match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return None,
    })
}

/// A value as a header, in Base64 where it would not survive otherwise.
pub fn encode(value: &str) -> HeaderValue {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value.trim() == value
        && encoded_part(value).is_none();
    let encoded = || format!("{ENCODED_START}{}{ENCODED_END}", BASE64_STANDARD.encode(value));
    let header = if is_plain { value.try_into() } else { encoded().try_into() };
    header.expect("both forms are visible ASCII")
}

/// The reverse of [`encode`]. `None` if the header is malformed.
pub fn decode(header: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = header.to_str().ok()?;
    let Some(encoded) = encoded_part(text) else { return Some(text.into()) };
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned)
}

/// The parameters that a tool's definition wants mirrored.
pub fn mirrored_parameters(tool_json: &str) -> Result<Vec<MirroredParameter>, InvalidAnnotation> {
    let mut found = Vec::new();
    if tool_json.contains(ANNOTATION) {
        let tool: Value = serde_json::from_str(tool_json).unwrap_or_default();
        collect(&tool["inputSchema"], Some(&[]), &mut found)?;
    }
    if found.iter().map(|it| &it.header).collect::<HashSet<_>>().len() < found.len() {
        return Err(InvalidAnnotation("names one header twice"));
    }
    Ok(found)
}

impl MirroredParameter {
    /// What the header must say for a call with these `params`; `None` if it must be absent.
    pub fn value(&self, params: &Object) -> Option<String> {
        let (last, parents) = self.path.split_last()?;
        let arguments = params.object("arguments")?;
        let parent = parents.iter().try_fold(arguments, |object, name| object.object(name))?;
        let value: &Json = parent.get(last).filter(|value| !value.is_null())?;
        Some(value.as_str().unwrap_or(value.text().into()).into_owned())
    }
}

fn encoded_part(text: &str) -> Option<&str> {
    text.strip_prefix(ENCODED_START)?.strip_suffix(ENCODED_END)
}

/// `path` is `None` once the walk has left the chain of `properties`.
fn collect(
    schema: &Value,
    path: Option<&[String]>,
    found: &mut Vec<MirroredParameter>,
) -> Result<(), InvalidAnnotation> {
    if let Value::Array(items) = schema {
        return items.iter().try_for_each(|item| collect(item, None, found));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            (ANNOTATION, name) => found.push(mirrored(name, schema, path)?),
            ("properties", Value::Object(properties)) => {
                for (name, inner) in properties {
                    let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                    collect(inner, path.as_deref(), found)?;
                }
            }
            ("const" | "default" | "enum" | "examples", _) => {}
            (_, inner) => collect(inner, None, found)?,
        }
    }
    Ok(())
}

fn mirrored(
    name: &Value,
    schema: &Value,
    path: Option<&[String]>,
) -> Result<MirroredParameter, InvalidAnnotation> {
    let path = path.filter(|path| !path.is_empty());
    let path = path.ok_or(InvalidAnnotation("is not on a plain property"))?.to_vec();
    let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), |it| it);
    // An optional parameter may also be null, but `null` is no primitive of its own.
    let mut types = types.iter().filter(|it| *it != "null").peekable();
    if types.peek().is_none()
        || !types.all(|it| matches!(it.as_str(), Some("string" | "integer" | "boolean")))
    {
        return Err(InvalidAnnotation("is not on a string, an integer or a boolean"));
    }
    let name = name.as_str().filter(|name| !name.is_empty());
    let header = name.and_then(|name| format!("mcp-param-{name}").try_into().ok());
    Ok(MirroredParameter { header: header.ok_or(InvalidAnnotation("is no header name"))?, path })
}
