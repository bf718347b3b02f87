//! All that a hook in an HTTP client has to decide.

use toolfold_core::ACTIVATE_TOOL;

use super::{Fold, FoldError, ReplyFilter, reply_filter::CALL_MARK, rewrite::Replies};
use crate::api::Route;

/// Begins the `Authorization` of a request whose signature covers its body.
const AWS_SIGNATURE: &str = "AWS4-";

/// What a hook must change in a request and its response.
#[derive(Debug, Default)]
pub struct Intercepted {
    /// The body to send, unless it is the original.
    pub body: Option<String>,
    /// What the body of a successful response must go through, unless it is handed on untouched.
    pub reply_filter: Option<ReplyFilter>,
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
                return Ok(Intercepted { body: None, reply_filter });
            }
            Some(Route::Possible(_)) | None => return Ok(Intercepted::default()),
        };
        let text =
            text.map_err(|_| FoldError::Body("it is not UTF-8; is it compressed?".into()))?;
        let intercepted = self.fold_body(api, text, Replies::Filtered)?;
        if intercepted.body.is_some() && authorization.starts_with(AWS_SIGNATURE) {
            return Err(FoldError::Body(
                "AWS has signed its body; use a Bedrock API key, or call rewrite before it is signed"
                    .into(),
            ));
        }
        Ok(intercepted)
    }
}
