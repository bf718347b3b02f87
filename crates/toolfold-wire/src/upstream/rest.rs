//! A REST service in the place of an MCP server: each `tools/call` is one HTTP request.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, StatusCode};

use super::{
    endpoint::Credentials,
    failure::Failure,
    remote_client::{read_body, send_with_token, with_renewal},
    reply,
    sent_tokens::SentTokens,
    switchboard::Outcome,
};
use crate::{
    Object, Request, RpcError,
    http::{self as client, Client, Redirects},
};

/// How to reach a REST service. Its connection answers calls and lists nothing.
#[derive(Clone)]
pub struct RestService {
    /// Sends its requests, which bring their own headers.
    pub client: Client,
    /// The source of a bearer token.
    pub credentials: Option<Arc<dyn Credentials>>,
    /// See [`Translator`].
    pub translator: Arc<dyn Translator>,
}

/// Knows what a service's tools mean in HTTP.
pub trait Translator: Send + Sync {
    /// The request for a call to the tool with this definition, or a result that says why there is none.
    fn request(&self, tool_json: &str, arguments: &Object) -> Result<client::Request, Object>;

    /// The call's result, whatever the status.
    fn result(&self, status: StatusCode, headers: HeaderMap, body: Bytes) -> BoxFuture<'_, Object>;
}

pub(super) struct Rest {
    service: RestService,
    sent_tokens: SentTokens,
    max_body_bytes: usize,
}

impl Rest {
    pub(super) fn new(service: &RestService, max_body_bytes: usize) -> Self {
        Self { service: service.clone(), sent_tokens: SentTokens::default(), max_body_bytes }
    }

    /// The request is sent again only if the service has refused its token.
    pub(super) async fn answer(&self, call: Request, tool_json: Option<&str>) -> Outcome {
        let RestService { client, credentials, translator } = &self.service;
        let Some(tool_json) = tool_json else {
            let error = RpcError::new(RpcError::METHOD_NOT_FOUND, "A REST service has only tools.");
            return Err(Failure::Answered(error));
        };
        let arguments = call.params.object("arguments").unwrap_or_default();
        let request = match translator.request(tool_json, &arguments) {
            // A session's cookie would outlast a logout, and would replace a cookie parameter.
            Ok(request) => request.following(Redirects::WithinOrigin).taking_cookies(false),
            Err(result) => return Ok(result),
        };
        if let Some(basic) = request.basic_credentials() {
            self.sent_tokens.note(&basic);
        }
        let attempt = async |token: Option<String>| {
            let response = send_with_token(client, request.clone(), token, &self.sent_tokens);
            reply::unless_refused(response.await?, self.max_body_bytes).await
        };
        let response = with_renewal(credentials.as_deref(), attempt).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = read_body(response, self.max_body_bytes).await?;
        Ok(translator.result(status, headers, body).await)
    }
}
