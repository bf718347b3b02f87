//! The HTTP side of the ready loop: one model at one endpoint.

mod endpoint;
mod retry;

use std::{env, fmt, time::Duration};

use toolfold_core::clean_line;
use toolfold_requests::error_message;
use toolfold_wire::{
    Json, Object,
    http::{self, Client, HeaderMap, Request, Response, Url},
};

use self::retry::Failure;
use crate::{
    Api, Error, Event, Method, Options, StreamReader,
    author_object::author_object,
    stream::{MAX_RESPONSE_BYTES, too_large},
};

/// The providers' SDKs wait as long. A local model may be silent for minutes over a long prompt.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
/// Enough for any provider's explanation, and not for a gateway's whole error page.
const MAX_MESSAGE_CHARS: usize = 600;
/// A shorter key is a placeholder for a local server, and hiding it would garble messages.
const MIN_SECRET_KEY_BYTES: usize = 8;

/// A model behind an HTTP endpoint. It streams, and retries by the provider's rules.
///
/// ```
/// use toolfold_client::{Api, Method, Provider};
///
/// let local = Provider::new(Api::Chat, "qwen3", Some("http://127.0.0.1:8080/v1"), None)?
///     .with_settings(&serde_json::json!({ "temperature": 0 }))?;
/// assert_eq!(local.options().method, Method::Append);
/// # Ok::<(), toolfold_client::Error>(())
/// ```
#[derive(Clone)]
pub struct Provider {
    api: Api,
    url: Url,
    key: Option<String>,
    headers: HeaderMap,
    settings: Object,
}

impl Provider {
    /// A model at `base_url`, or at the provider's own endpoint.
    ///
    /// # Errors
    /// If the URL or the key is malformed, or the provider's own endpoint is given no key. Other
    /// endpoints may need none.
    pub fn new(
        api: Api,
        model: &str,
        base_url: Option<&str>,
        key: Option<&str>,
    ) -> Result<Self, Error> {
        let own_url = format!("https://{}", endpoint::own_host(api));
        let url = endpoint::url(api, base_url.unwrap_or(&own_url), model)?;
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if key.is_none() && url.host_str() == Some(endpoint::own_host(api)) {
            return Err(Error::MissingKey(endpoint::usual_key_variable(api)));
        }
        let headers = endpoint::headers(api, key)?;
        let settings = endpoint::settings(api, model);
        Ok(Self { api, url, key: key.map(str::to_owned), headers, settings })
    }

    /// As [`Self::new`], with the key from [`Api::key_variables`]. Without `base_url` it follows
    /// the variable that the provider's SDK follows, such as `OPENAI_BASE_URL`, since the key may
    /// be meant for that endpoint alone.
    ///
    /// # Errors
    /// As [`Self::new`].
    pub fn from_env(api: Api, model: &str, base_url: Option<&str>) -> Result<Self, Error> {
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let key = api.key_variables().iter().find_map(|name| variable(name));
        let base_url =
            base_url.map(str::to_owned).or_else(|| variable(endpoint::base_url_variable(api)));
        Self::new(api, model, base_url.as_deref(), key.as_deref())
    }

    /// Adds the members of a JSON object, such as `temperature` or `thinking`, to every request.
    ///
    /// # Errors
    /// If `settings` is not an object.
    pub fn with_settings(mut self, settings: &impl serde::Serialize) -> Result<Self, Error> {
        for (name, value) in author_object(settings)?.iter() {
            self.settings.set(name, value.clone());
        }
        Ok(self)
    }

    /// The options that are safe at this endpoint.
    ///
    /// Only the provider's own endpoint is known to defer tools: others accept the fields and
    /// ignore them. Elsewhere the default is [`Method::Append`], except for the Anthropic API,
    /// which gets [`Method::Stable`] because recent Claude models refuse their earlier reasoning
    /// once `tools` has been edited.
    pub fn options(&self) -> Options {
        let options = Options::new(self.api);
        match self.api {
            _ if self.url.host_str() == Some(endpoint::own_host(self.api)) => options,
            Api::Anthropic => options.with_method(Method::Stable),
            _ => options.with_method(Method::Append),
        }
    }

    pub(crate) fn api(&self) -> Api {
        self.api
    }

    pub(crate) fn settings(&self) -> &Object {
        &self.settings
    }

    /// The provider's explanation as one short line, without the key.
    pub(crate) fn presentable(&self, mut message: String) -> String {
        if let Some(key) = self.key.as_ref().filter(|key| key.len() >= MIN_SECRET_KEY_BYTES) {
            message = message.replace(key, "[key]");
        }
        clean_line(&message, MAX_MESSAGE_CHARS)
    }

    /// Sends a request and returns the whole response.
    pub(crate) async fn send(
        &self,
        body: Json,
        observe: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<String, Error> {
        let mut response = self.open(body, observe).await?;
        let content_type = response.headers().get("content-type");
        let is = |media_type| content_type.is_some_and(|it| it.as_bytes().starts_with(media_type));
        if is(b"text/html".as_slice()) {
            return Err(Error::Unreadable("it is a web page; check the base URL".into()));
        }
        if is(b"application/json") {
            return read_whole(response).await;
        }
        let mut reader = StreamReader::new(self.api);
        // A broken connection is judged like a closed one, by whether the last event came.
        while let Ok(Some(chunk)) = response.chunk().await {
            let text = reader.push(&chunk)?;
            if !text.is_empty() {
                observe(Event::Text(&text));
            }
        }
        reader.finish()
    }

    async fn open(
        &self,
        body: Json,
        observe: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<Response, Error> {
        // It follows no redirect, which would take the conversation to another place.
        let request = Request::post(self.url.clone(), body.text().to_owned())
            .with_headers(self.headers.clone())
            .with_silence_limit(READ_TIMEOUT);
        let mut retries = 0;
        loop {
            let (wait, error) = match Client::default().send(request.clone()).await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => {
                    let failure = Failure::Status(response.status().as_u16(), response.headers());
                    (retry::wait(self.api, &failure, retries), self.refusal(response).await)
                }
                Err(source) => (
                    retry::wait(self.api, &Failure::Connection, retries),
                    unreachable(&self.url, source),
                ),
            };
            let Some(wait) = wait else { return Err(error) };
            observe(Event::Retrying { wait, error: &error });
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn refusal(&self, response: Response) -> Error {
        let status = response.status();
        let retry_after = retry::requested_wait(response.headers());
        let body = read_whole(response).await.unwrap_or_default();
        // Gemini may wrap the error in a list.
        let object = Object::parse(body.trim().trim_start_matches('[').trim_end_matches(']'));
        let mut message =
            self.presentable(object.ok().as_ref().and_then(error_message).unwrap_or(body));
        if message.is_empty() {
            message.push_str(status.canonical_reason().unwrap_or("no reason given"));
        }
        if self.key.is_none() && matches!(status.as_u16(), 401 | 403) {
            message +=
                &format!(" (no API key was sent: set {})", endpoint::usual_key_variable(self.api));
        }
        Error::Refused { status: status.as_u16(), message, retry_after }
    }
}

/// Leaves out the key, and the parts of the URL that may hold another.
impl fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Provider");
        fields.field("api", &self.api).field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

async fn read_whole(mut response: Response) -> Result<String, Error> {
    match response.bytes(MAX_RESPONSE_BYTES).await {
        Ok(body) => Ok(String::from_utf8_lossy(&body).into_owned()),
        Err(http::Error::TooLarge(_)) => Err(too_large()),
        Err(_) => Err(Error::CutShort),
    }
}

fn unreachable(url: &Url, source: http::Error) -> Error {
    Error::Unreachable { origin: url.origin().ascii_serialization(), source }
}
