//! A tool's result, as the parts that model APIs can carry.

use serde::{Deserialize, Serialize};
use toolfold_json::{Json, Object};

use crate::json::{Members, is_same_value, object};

/// Those that the specification gives a `CallToolResult`.
const KNOWN_MEMBERS: [&str; 5] = ["content", "structuredContent", "isError", "resultType", "_meta"];

/// The result of a call, as the model will get it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// The content, in the tool's order.
    pub parts: Vec<Part>,
    /// Whether the call failed.
    pub is_error: bool,
}

/// One piece of an [`Output`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Part {
    /// Text, or JSON as the tool wrote it.
    Text(String),
    /// An image, a sound or a file.
    Media {
        /// Such as `image/png`.
        mime_type: String,
        /// The bytes, in base64.
        data: String,
    },
}

impl Output {
    /// A successful result.
    pub fn text(text: impl Into<String>) -> Self {
        Self { parts: vec![Part::Text(text.into())], is_error: false }
    }

    /// A failure, with the reason for the model.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    /// The text parts, one after another.
    pub fn to_text(&self) -> String {
        self.texts().collect::<Vec<_>>().join("\n")
    }

    /// Reads an MCP `CallToolResult`. What a server has written in another shape is kept as text.
    pub fn from_result(result: &Object) -> Self {
        let content = result.get("content").filter(|content| !content.is_null());
        let blocks = content.map(|it| it.as_array().unwrap_or_else(|| vec![it.clone()]));
        let parts = blocks.iter().flatten().map(Part::from_block).collect();
        let mut output = Self { parts, is_error: result.decode("isError") == Some(true) };
        // The specification only recommends that structured content be repeated as text.
        if let Some(structured) = result.get("structuredContent").filter(|json| !json.is_null())
            && !output.texts().any(|text| is_same_value(text, structured.text()))
        {
            output.parts.push(Part::Text(structured.text().to_owned()));
        }
        let is_foreign = |name| !KNOWN_MEMBERS.contains(&name);
        if output.parts.is_empty() && result.iter().any(|(name, _)| is_foreign(name)) {
            let mut whole = result.clone();
            whole.remove("_meta");
            output.parts.push(Part::Text(whole.text().text().to_owned()));
        }
        output
    }

    /// Writes an MCP `CallToolResult`.
    pub fn to_result(&self) -> Object {
        let content = |part: &Part| match part {
            Part::Text(text) => object! { "type": "text", "text": text },
            Part::Media { mime_type, data } => match mime_type.split('/').next() {
                Some(kind @ ("image" | "audio")) => {
                    object! { "type": kind, "mimeType": mime_type, "data": data }
                }
                _ => {
                    let resource =
                        object! { "uri": "toolfold:result", "mimeType": mime_type, "blob": data };
                    object! { "type": "resource", "resource": resource }
                }
            },
        };
        object! { "content": self.parts.iter().map(content).collect::<Vec<_>>(), "isError": self.is_error }
    }

    /// Puts another part in place of each medium, given its type and data.
    pub(crate) fn map_media(&mut self, mut replace: impl FnMut(&str, &str) -> Part) {
        for part in &mut self.parts {
            if let Part::Media { mime_type, data } = part {
                *part = replace(mime_type, data);
            }
        }
    }

    /// The media parts, as type and data.
    pub(crate) fn media(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Media { mime_type, data } => Some((mime_type.as_str(), data.as_str())),
            Part::Text(_) => None,
        })
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            Part::Media { .. } => None,
        })
    }
}

impl Part {
    /// The notice that stands for a medium, ending in the reason if there is one.
    pub(crate) fn unshown(mime_type: &str, data: &str, reason: &str) -> Self {
        let bytes = data.trim_end_matches('=').len() * 3 / 4;
        Self::Text(format!("[{bytes} bytes of {mime_type}, which you cannot be shown{reason}]"))
    }

    fn from_block(written: &Json) -> Self {
        let Some(block) = &written.as_object() else {
            return Self::Text(written.decode().unwrap_or_else(|| written.text().to_owned()));
        };
        let media = |holder: &Object, member| {
            let mime_type = holder.string("mimeType");
            let mime_type = mime_type.as_deref().unwrap_or("application/octet-stream").to_owned();
            Some(Self::Media { mime_type, data: holder.string(member)?.into_owned() })
        };
        let known = match block.text_at("type").as_str() {
            "text" => block.string("text").map(|text| Self::Text(text.into_owned())),
            "image" | "audio" => media(block, "data"),
            "resource" => {
                let resource = block.object_at("resource");
                let text = resource.string("text");
                let text = text.map(|text| format!("[{}]\n{text}", resource.text_at("uri")));
                text.map(Self::Text).or_else(|| media(&resource, "blob"))
            }
            _ => None,
        };
        // Links, and kinds from later revisions, are readable as they are.
        known.unwrap_or_else(|| Self::Text(written.text().to_owned()))
    }
}
