//! All that a hook in an HTTP client has to decide.

use serde_json::json;
use toolfold_core::ACTIVATE_TOOL;

use super::{Fold, FoldError, ReplyFilter, reply_filter::CALL_MARK, rewrite::Replies};
use crate::{Api, api::Route};

/// Begins the `Authorization` of a request whose signature covers its body.
const AWS_SIGNATURE: &str = "AWS4-";

/// What a hook must change in a request and its response.
#[derive(Debug, Default)]
pub struct Intercepted {
    /// The body to send, unless it is the original.
    pub body: Option<String>,
    /// What the body of a successful response must go through, unless it is handed on untouched.
    pub reply_filter: Option<ReplyFilter>,
    /// If there is one, the hook sends nothing, and answers with status 400 and this JSON. The SDK
    /// then asks again in a form that can be folded.
    pub refusal: Option<String>,
}

impl Fold {
    /// Whether [`Self::intercept`] may change a request or its response. A hook passes any other on
    /// without reading it.
    pub fn handles(method: &str, url: &str) -> bool {
        Route::of(method, url).is_some()
    }

    /// [`Self::rewrite`] for an HTTP request. `authorization` is that header's value, or empty.
    ///
    /// # Errors
    /// As [`Self::rewrite`], and if the body has to change after it was signed.
    pub fn intercept(
        &self,
        method: &str,
        url: &str,
        authorization: &str,
        body: &[u8],
    ) -> Result<Intercepted, FoldError> {
        let text = str::from_utf8(body);
        let is_ours = |text: &str| text.contains(ACTIVATE_TOOL) || text.contains(CALL_MARK);
        let api = match Route::of(method, url) {
            Some(Route::Model(api)) => api,
            Some(Route::Possible(api)) if text.is_ok_and(is_ours) => api,
            Some(Route::StoredResponse) => {
                let reply_filter = Some(ReplyFilter::new(self.folded.clone(), true));
                return Ok(Intercepted { reply_filter, ..Intercepted::default() });
            }
            Some(Route::Possible(_)) | None => return Ok(Intercepted::default()),
        };
        let text =
            text.map_err(|_| FoldError::Body("it is not UTF-8; is it compressed?".into()))?;
        let intercepted = match self.fold_body(api, text, Replies::Filtered) {
            Err(error @ FoldError::HeldHistory(_)) if api == Api::Anthropic => {
                let refusal = Some(thread_refusal(&error));
                return Ok(Intercepted { refusal, ..Intercepted::default() });
            }
            other => other?,
        };
        if intercepted.body.is_some() && authorization.starts_with(AWS_SIGNATURE) {
            return Err(FoldError::Body(
                "AWS has signed its body; use a Bedrock API key, or call rewrite before it is signed"
                    .into(),
            ));
        }
        Ok(intercepted)
    }
}

/// How Anthropic declines a thread. Its SDKs' tool runners use one by default, and on this go on without.
fn thread_refusal(cause: &FoldError) -> String {
    let details =
        json!({ "error_code": "thread_unsupported_request", "unsupported": ["toolfold"] });
    let error = json!({ "type": "invalid_request_error", "message": cause.to_string(), "details": details });
    json!({ "type": "error", "error": error }).to_string()
}
