//! Where each API lives, and how it is told the key and the model.

use toolfold_wire::{
    Json, Object,
    http::{HeaderMap, HeaderValue, Url},
};

use crate::{Api, Error};

/// The version that Anthropic's SDK sends, with the key as a bearer token.
const ANTHROPIC_VERSION: &str = "2026-10-21";

/// The variable that a message asks the user to set.
pub(super) fn usual_key_variable(api: Api) -> &'static str {
    if api == Api::Gemini { "GEMINI_API_KEY" } else { api.key_variables()[0] }
}

pub(super) fn base_url_variable(api: Api) -> &'static str {
    match api {
        Api::Anthropic => "ANTHROPIC_BASE_URL",
        Api::Responses | Api::Chat => "OPENAI_BASE_URL",
        Api::Gemini => "GOOGLE_GEMINI_BASE_URL",
    }
}

pub(super) fn own_host(api: Api) -> &'static str {
    match api {
        Api::Anthropic => "api.anthropic.com",
        Api::Responses | Api::Chat => "api.openai.com",
        Api::Gemini => "generativelanguage.googleapis.com",
    }
}

/// The URL of a streamed request. The base may end with the API's version or stop short of it.
pub(super) fn url(api: Api, base: &str, model: &str) -> Result<Url, Error> {
    let parsed = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let invalid = || Error::Invalid("the base URL must begin with http:// or https://".into());
    let mut url = parsed.ok_or_else(invalid)?;
    let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let has_version = match api {
        // OpenAI's SDK adds no version, so any path is taken as it is.
        Api::Responses | Api::Chat => !last.is_empty(),
        Api::Anthropic | Api::Gemini => last.starts_with("v1"),
    };
    let method = format!("{}:streamGenerateContent", model.trim_start_matches("models/"));
    let path: &[&str] = match api {
        Api::Anthropic => &["v1", "messages"],
        Api::Responses => &["v1", "responses"],
        Api::Chat => &["v1", "chat", "completions"],
        Api::Gemini => &["v1beta", "models", &method],
    };
    url.path_segments_mut()
        .map_err(|()| invalid())?
        .pop_if_empty()
        .extend(&path[has_version.into()..]);
    if api == Api::Gemini {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    Ok(url)
}

pub(super) fn headers(api: Api, key: Option<&str>) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    headers.insert("content-type", HeaderValue::from_static("application/json"));
    if api == Api::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
    }
    if let Some(key) = key {
        let (name, value) = match api {
            Api::Gemini => ("x-goog-api-key", key.to_owned()),
            _ => ("authorization", format!("Bearer {key}")),
        };
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| Error::Invalid("the API key holds a control character".into()))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

/// The members that name the model and ask for a stream with token counts.
pub(super) fn settings(api: Api, model: &str) -> Object {
    let streamed = Object::new().with("model", Json::of(model)).with("stream", Json::of(&true));
    match api {
        Api::Chat => streamed.with("stream_options", Json::literal(r#"{"include_usage":true}"#)),
        Api::Gemini => Object::new(),
        Api::Anthropic | Api::Responses => streamed,
    }
}
