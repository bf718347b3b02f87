//! An HTTP reply as a tool's result.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use http::header::{CONTENT_TYPE, ETAG};
use http::{HeaderMap, HeaderValue, StatusCode};
use toolfold_json::{Json, Object};

use crate::media_type;

/// The images that model APIs take. Any other would fail the host's next request.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Services answer 302 both after a write and to send a stranger to their sign-in page.
const MAY_BE_DONE: &str = "If this was a write, it may have taken effect.";

/// Headers that say where or when to go on.
const LEADING_HEADERS: [&str; 5] =
    ["link", "content-range", "location", "operation-location", "retry-after"];

/// No header for paging is standard but `Link`, so the others are known by a word in their name.
const PAGING_WORDS: [&str; 15] = [
    "continuation",
    "continuationtoken",
    "count",
    "cursor",
    "hasmore",
    "more",
    "next",
    "nextpagetoken",
    "offset",
    "page",
    "pages",
    "pagination",
    "paging",
    "total",
    "totalpages",
];

/// All that a reply to `HEAD` has to say.
const DESCRIBING_HEADERS: [&str; 4] = ["content-type", "content-length", "etag", "last-modified"];

/// Marks a block that stands beside the data, so that folding and scripts do not take it for data.
const ASIDE: &str = r#"{"toolfold/aside":true}"#;

/// The `CallToolResult` of a reply. A success starts with its body alone, so that JSON stays JSON.
pub fn tool_result(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Object {
    let reason = status.canonical_reason().unwrap_or_default();
    let status_line = format!("HTTP {} {reason}", status.as_u16()).trim_end().to_owned();
    // A 303 points to the outcome of a write that is done, which a model must not repeat.
    let is_error = !status.is_success() && !matches!(status.as_u16(), 303 | 304);
    let describes = body.is_empty() && status == StatusCode::OK;
    let mut notes: Vec<String> = shown_headers(headers, describes).collect();
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or(media_type::BYTES);

    let mut content = Vec::new();
    if !status.is_success() || body.is_empty() {
        notes.insert(0, status_line);
        notes.extend((status == StatusCode::FOUND).then(|| MAY_BE_DONE.to_owned()));
        if !body.is_empty() {
            let size = || format!("({} bytes of {content_type})", body.len()).into();
            notes.push(format!("\n{}", text(content_type, body).unwrap_or_else(size)));
        }
    } else {
        // These mean that the body is not yet, or not all of, what was asked for.
        if matches!(status.as_u16(), 202 | 206 | 207) {
            notes.insert(0, status_line);
        }
        content.push(block(content_type, body));
    }
    if !notes.is_empty() {
        let mut block = text_block(&notes.join("\n"));
        if !content.is_empty() {
            block.set("_meta", Json::literal(ASIDE));
        }
        content.push(block.text());
    }
    let result = Object::new().with("content", Json::array(content));
    if is_error { result.with("isError", Json::literal("true")) } else { result }
}

fn shown_headers(headers: &HeaderMap, describes: bool) -> impl Iterator<Item = String> {
    let is_shown = move |name: &str| {
        let is_about_paging = name.split(['-', '_']).any(|word| PAGING_WORDS.contains(&word))
            && !["rate", "time", "retry", "hop"].iter().any(|word| name.contains(word));
        is_about_paging
            || LEADING_HEADERS.contains(&name)
            || (describes && DESCRIBING_HEADERS.contains(&name))
    };
    // A later write may need a strong tag for `If-Match`, where a weak one is of no use.
    let is_strong_tag =
        |name, value: &HeaderValue| name == ETAG && !value.as_bytes().starts_with(b"W/");
    let shown = headers
        .iter()
        .filter(move |(name, value)| is_shown(name.as_str()) || is_strong_tag(*name, value));
    shown.map(|(name, value)| format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())))
}

fn block(content_type: &str, body: &[u8]) -> Json {
    let essence = media_type::essence(content_type);
    let kind = match essence.as_str() {
        name if IMAGES.contains(&name) => Some("image"),
        name if name.starts_with("audio/") => Some("audio"),
        _ => None,
    };
    if kind.is_none()
        && let Some(text) = text(content_type, body)
    {
        return text_block(&text).text();
    }
    let data = Json::of(&BASE64_STANDARD.encode(body));
    let typed = |kind: &str| Object::new().with("type", Json::of(kind));
    let block = match kind {
        Some(kind) => typed(kind).with("data", data).with("mimeType", Json::of(&essence)),
        None => {
            let resource = Object::new().with("uri", Json::of("reply:body"));
            let resource = resource.with("mimeType", Json::of(&essence)).with("blob", data);
            typed("resource").with("resource", resource)
        }
    };
    block.text()
}

/// The body as text, if its type says that it is, or it reads as such without loss.
fn text<'a>(content_type: &str, body: &'a [u8]) -> Option<Cow<'a, str>> {
    let named = media_type::charset(content_type).and_then(|it| Encoding::for_label(it.as_bytes()));
    let (text, _, is_lossy) = named.unwrap_or(UTF_8).decode(body);
    (media_type::is_text(content_type) || !(is_lossy || text.contains('\0'))).then_some(text)
}

fn text_block(text: &str) -> Object {
    Object::new().with("type", Json::literal(r#""text""#)).with("text", Json::of(text))
}
