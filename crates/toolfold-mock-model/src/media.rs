//! What each provider refuses in the media of a request. The only images that it knows are PNGs.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use toolfold_requests::Api;

use crate::rules::{Verdict, holds, list, require};

pub(crate) fn check(api: Api, request: &Value) -> Verdict {
    let mut sides = Vec::new();
    let mut bytes = 0;
    for (mime_type, data) in media(request) {
        bytes += data.len();
        let file = STANDARD.decode(data).map_err(|_| "invalid base64")?;
        let start: &[u8] = if mime_type == "application/pdf" { b"%PDF-" } else { b"\x89PNG" };
        require(file.starts_with(start), "the medium cannot be processed")?;
        if mime_type != "application/pdf" {
            require(mime_type == "image/png", "the image does not match its media type")?;
            let size = file.get(16..24).ok_or("the medium cannot be processed")?;
            sides.push(size.as_chunks().0.iter().map(|side| u32::from_be_bytes(*side)).max());
        }
    }
    match api {
        Api::Anthropic => {
            let max_side = if sides.len() > 20 { 2000 } else { 8000 };
            require(sides.iter().all(|side| *side <= Some(max_side)), "an image is too large")?;
            require(sides.len() <= 100, "too many images")?;
            require(bytes <= 32_000_000, "the request is too large")?;
            let is_mixed_failure = |block: &Value| {
                block["is_error"] == true
                    && list(&block["content"]).iter().any(|it| it["type"] != "text")
            };
            require(!holds(&request["messages"], &is_mixed_failure), "a failure holds only text")
        }
        Api::Gemini => {
            require(bytes <= 20_000_000, "the request is too large")?;
            let has_parts = |part: &Value| part["functionResponse"].get("parts").is_some();
            require(!holds(&request["contents"], &has_parts), "this model takes no response parts")
        }
        _ => require(bytes <= 50_000_000, "the request is too large"),
    }
}

/// The type and base64 of each medium, in the shape of any API.
fn media(value: &Value) -> Vec<(&str, &str)> {
    let inline =
        value["media_type"].as_str().or(value["mimeType"].as_str()).zip(value["data"].as_str());
    let url = value.as_str().and_then(|text| text.strip_prefix("data:")?.split_once(";base64,"));
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    inline.or(url).into_iter().chain(members.chain(list(value)).flat_map(media)).collect()
}
