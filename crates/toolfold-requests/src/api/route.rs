//! Which API an HTTP request is for.

use super::Api;

/// What a method and a URL say of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// It asks a model of this API, or counts the tokens for that.
    Model(Api),
    /// It may do so, but other services have such paths too.
    Possible(Api),
    /// It fetches a response that OpenAI has stored.
    StoredResponse,
}

impl Route {
    /// Only the end of the path counts, since gateways and clouds put their own parts before it.
    pub(crate) fn of(method: &str, url: &str) -> Option<Self> {
        let path = url.split(['?', '#']).next()?.trim_end_matches('/');
        let backwards: Vec<&str> = path.rsplit(['/', ':']).take(4).collect();
        if method.eq_ignore_ascii_case("GET") {
            return matches!(backwards[..], [id, "responses", ..] if id.starts_with("resp"))
                .then_some(Self::StoredResponse);
        }
        if !method.eq_ignore_ascii_case("POST") {
            return None;
        }
        let (api, is_certain) = match backwards[..] {
            ["messages", _, "threads", ..] => return None,
            ["messages", before, ..] => (Api::Anthropic, before == "v1"),
            ["count_tokens", "messages", ..] => (Api::Anthropic, true),
            ["responses", before, ..] => (Api::Responses, matches!(before, "v1" | "openai")),
            ["input_tokens" | "compact", "responses", ..] => (Api::Responses, true),
            ["completions", "chat", ..] => (Api::Chat, true),
            ["generateContent" | "streamGenerateContent" | "countTokens", ..] => {
                (Api::Gemini, true)
            }
            // Vertex and Bedrock serve each maker's own API.
            ["rawPredict" | "streamRawPredict", ..] if path.contains("/publishers/mistralai/") => {
                (Api::Chat, true)
            }
            ["rawPredict" | "streamRawPredict", ..] => {
                (Api::Anthropic, path.contains("/publishers/anthropic/"))
            }
            ["invoke" | "invoke-with-response-stream", ..] if path.contains("/model/") => {
                (Api::Anthropic, path.contains("anthropic."))
            }
            _ => return None,
        };
        Some(if is_certain { Self::Model(api) } else { Self::Possible(api) })
    }
}

impl Api {
    /// The API of a request that asks a model or counts tokens, by its method and the end of its
    /// URL's path. It knows the paths of Azure, Vertex, Bedrock's `invoke` and compatible servers.
    pub fn of_request(method: &str, url: &str) -> Option<Self> {
        match Route::of(method, url)? {
            Route::Model(api) | Route::Possible(api) => Some(api),
            Route::StoredResponse => None,
        }
    }
}
