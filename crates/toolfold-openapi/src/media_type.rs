//! What a `Content-Type` says of a body.

pub(crate) const JSON: &str = "application/json";
pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
pub(crate) const MULTIPART: &str = "multipart/form-data";
pub(crate) const BYTES: &str = "application/octet-stream";

/// Subtypes and suffixes outside `text/` that are text all the same.
const TEXT_FORMATS: [&str; 11] = [
    "json",
    "jsonl",
    "ndjson",
    "xml",
    "yaml",
    "toml",
    "csv",
    "sql",
    "graphql",
    "javascript",
    "jwt",
];

/// The type and subtype alone, in lower case.
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(crate) fn charset(media_type: &str) -> Option<&str> {
    let mut parameters = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(value.trim().trim_matches('"'))
}

pub(crate) fn is_json(media_type: &str) -> bool {
    let essence = essence(media_type);
    format(&essence) == "json" || essence.starts_with("application/x-amz-json")
}

pub(crate) fn is_text(media_type: &str) -> bool {
    let essence = essence(media_type);
    essence.starts_with("text/") || TEXT_FORMATS.contains(&format(&essence))
}

/// Whether it names one type and fits in a header.
pub(crate) fn is_sendable(media_type: &str) -> bool {
    media_type.contains('/')
        && media_type.bytes().all(|byte| matches!(byte, b' '..=b'~' if byte != b'*'))
}

fn format(essence: &str) -> &str {
    essence.rsplit(['/', '+']).next().unwrap_or_default().trim_start_matches("x-")
}
