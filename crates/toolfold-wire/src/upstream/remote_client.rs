//! What both HTTP transports share: a session's client, its token, and reading bodies within a bound.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    HeaderValue,
    header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION},
};
use url::Url;

use super::{
    endpoint::{Credentials, Remote},
    failure::Failure,
    reply::{self, Asked, Reply},
    sent_tokens::{MIN_TOKEN_BYTES, SentTokens},
};
use crate::{
    Fault,
    http::{Client, Redirects, Request, Response, take_credentials},
    sse::{Decoder, Event},
};

pub(super) const EVENT_STREAM: &str = "text/event-stream";
pub(super) const JSON: &str = "application/json";

/// One for each connection, so that its cookies are that connection's alone.
pub(super) struct RemoteClient {
    pub(super) url: Url,
    client: Client,
    credentials: Option<Arc<dyn Credentials>>,
    sent_tokens: SentTokens,
}

/// The events of one response.
pub(super) struct Events {
    pub(super) response: Response,
    pub(super) decoder: Decoder,
    pub(super) has_carried_message: bool,
}

impl RemoteClient {
    pub(super) fn new(Remote { site, credentials }: &Remote) -> Result<Self, Failure> {
        let has_own = site.headers.iter().any(|(name, _)| AUTHORIZATION == name.as_str());
        let (mut url, sent_tokens) = (site.address()?, SentTokens::default());
        // The client sends these in a spelling that the config's masks do not know.
        if let Some(basic) = take_credentials(&mut url) {
            sent_tokens.note(basic.to_str().unwrap_or_default().trim_start_matches("Basic "));
        }
        Ok(Self {
            url,
            client: Client::for_site(site)?,
            credentials: credentials.clone().filter(|_| !has_own),
            sent_tokens,
        })
    }

    /// The GET for a stream of events, which a server that compresses might hold back.
    pub(super) fn stream_request(&self) -> Request {
        Request::get(self.url.clone())
            .with_header(ACCEPT, HeaderValue::from_static(EVENT_STREAM))
            .with_header(ACCEPT_ENCODING, HeaderValue::from_static("identity"))
    }

    /// Sends a request, and once more if a refused token could be renewed.
    pub(super) async fn send(&self, request: Request, asked: Asked) -> Result<Reply, Failure> {
        // What a call says is as much this origin's alone as the configured headers are.
        let request = request.following(Redirects::WithinOrigin);
        let attempt = async |token: Option<String>| {
            let response = send_with_token(&self.client, request.clone(), token, &self.sent_tokens);
            reply::interpret(response.await?, asked).await.map_err(|it| self.without_cookies(it))
        };
        with_renewal(self.credentials.as_deref(), attempt).await
    }

    /// An error page may repeat the request's headers.
    fn without_cookies(&self, mut failure: Failure) -> Failure {
        if let Failure::Status { excerpt, .. } | Failure::Unauthorized { excerpt, .. } =
            &mut failure
        {
            for value in self.client.cookie_values().iter().filter(|it| it.len() >= MIN_TOKEN_BYTES)
            {
                *excerpt = excerpt.replace(value, "***");
            }
        }
        failure
    }
}

impl Events {
    pub(super) fn new(response: Response, limit: usize) -> Self {
        Self { response, decoder: Decoder::new(limit), has_carried_message: false }
    }

    /// The next event, or `None` at the stream's end.
    pub(super) async fn next(&mut self) -> Result<Option<Event>, Failure> {
        loop {
            if let Some(event) = self.decoder.pop() {
                self.has_carried_message |= event.name == "message" && !event.data.is_empty();
                return Ok(Some(Event {
                    data: without_tokens(&self.response, event.data),
                    ..event
                }));
            }
            let Some(chunk) = self.response.chunk().await? else {
                return Ok(None);
            };
            self.decoder
                .push(&chunk)
                .map_err(|limit| Failure::Unreadable(Fault::TooLarge(limit.0)))?;
        }
    }

    /// Reads on briefly in the background. A response that is dropped before its end takes its
    /// connection with it, and the next request would pay for a new one.
    pub(super) fn release(mut self) {
        let end = async move { self.response.chunk().await.ok() };
        tokio::spawn(tokio::time::timeout(Duration::from_secs(1), end));
    }
}

/// Makes the attempt with the current token, and once more if a refused token could be renewed.
pub(super) async fn with_renewal<T, Attempt: Future<Output = Result<T, Failure>>>(
    credentials: Option<&dyn Credentials>,
    attempt: impl Fn(Option<String>) -> Attempt,
) -> Result<T, Failure> {
    let Some(credentials) = credentials else { return attempt(None).await };
    let token = credentials.token().await;
    let outcome = attempt(token.clone()).await;
    if let Err(Failure::Unauthorized { challenge, .. }) = &outcome
        && let Some(renewed) = credentials.renew(token.as_deref(), challenge).await
    {
        return attempt(Some(renewed)).await;
    }
    outcome
}

/// The response knows the tokens that [`without_tokens`] takes out of its body.
pub(super) async fn send_with_token(
    client: &Client,
    mut request: Request,
    token: Option<String>,
    sent_tokens: &SentTokens,
) -> Result<Response, Failure> {
    if let Some(token) = token {
        sent_tokens.note(&token);
        request = request.with_bearer(&token);
    }
    let mut response = client.send(request).await?;
    if !sent_tokens.is_empty() {
        response.extensions_mut().insert(sent_tokens.clone());
    }
    Ok(response)
}

pub(super) async fn read_body(mut response: Response, limit: usize) -> Result<Bytes, Failure> {
    let body = response.bytes(limit).await?;
    Ok(without_tokens(&response, body))
}

pub(super) fn without_tokens(response: &Response, message: Bytes) -> Bytes {
    match response.extensions().get::<SentTokens>() {
        Some(sent) => sent.hide(message),
        None => message,
    }
}
