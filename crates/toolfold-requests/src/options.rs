//! What is decided once for a conversation.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Api, Error};

/// Some thirty tools of ordinary size: a whole group of most servers, or several searches.
pub(crate) const DEFAULT_TOKEN_BUDGET: usize = 8_000;

/// How activated tools reach the model. It is never guessed from a response, because servers that
/// cannot defer tools accept the fields for it all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// Real tools, added at the end of the conversation, which keeps the prompt cache and the
    /// model's reasoning: `tool_reference` on Anthropic, `additional_tools` on Responses.
    Native,
    /// Real tools, added to `tools`. Each activation costs a cache miss.
    Append,
    /// Definitions as text, run through three call tools, as in the proxy. It keeps the cache on
    /// every API, but the provider does not see the tools' schemas.
    Stable,
}

/// The choices for a conversation. They are saved with it.
///
/// ```
/// use toolfold_requests::{Api, Method, Options};
///
/// let options = Options::new(Api::Gemini).with_method(Method::Stable).with_system("Be brief.");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// The shape of requests and responses.
    pub api: Api,
    /// How activated tools reach the model.
    pub method: Method,
    /// The system prompt.
    pub system: Option<String>,
    /// About how many tokens of real tools one activation may load; a search loads an eighth.
    /// With [`Method::Append`] it also bounds all of them together: the least recently used make room. The other methods
    /// evict nothing, since what they load is part of the history.
    pub token_budget: usize,
    /// Whether tools that a user's message clearly points at are loaded along with it. It is off
    /// by default, since a third of its guesses are wrong and it does not reliably lower the cost.
    pub preactivate: bool,
    /// Whether the model is shown the images and PDFs in results. Otherwise it is told of them.
    pub media: bool,
}

impl Options {
    /// The defaults for the provider's own endpoint: [`Method::Native`] where the API has it, and
    /// otherwise [`Method::Append`]. The client's `Provider::options` has those for
    /// any endpoint.
    pub fn new(api: Api) -> Self {
        let method = Method::Native.or_append(api);
        let token_budget = DEFAULT_TOKEN_BUDGET;
        Self { api, method, system: None, token_budget, preactivate: false, media: true }
    }

    /// Sets [`Self::method`].
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets [`Self::system`].
    #[must_use]
    pub fn with_system(self, system: impl Into<String>) -> Self {
        Self { system: Some(system.into()), ..self }
    }

    /// Sets [`Self::token_budget`].
    #[must_use]
    pub fn with_token_budget(self, token_budget: usize) -> Self {
        Self { token_budget, ..self }
    }

    /// Sets [`Self::preactivate`].
    #[must_use]
    pub fn with_preactivation(self, preactivate: bool) -> Self {
        Self { preactivate, ..self }
    }

    /// Sets [`Self::media`].
    #[must_use]
    pub fn with_media(self, media: bool) -> Self {
        Self { media, ..self }
    }
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 3] = [Self::Native, Self::Append, Self::Stable];

    /// The name by which it is parsed and displayed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Append => "append",
            Self::Stable => "stable",
        }
    }

    /// Whether an activation gives the model real tools, so that its text need only name them.
    pub fn loads_tools(self) -> bool {
        self != Self::Stable
    }

    /// Whether `api` has this method.
    pub fn suits(self, api: Api) -> bool {
        self != Self::Native || matches!(api, Api::Anthropic | Api::Responses)
    }

    /// This method if `api` has it, and otherwise [`Self::Append`].
    pub(crate) fn or_append(self, api: Api) -> Self {
        if self.suits(api) { self } else { Self::Append }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = || Error::Invalid("the method is native, append or stable".into());
        Self::ALL.into_iter().find(|method| method.name() == name).ok_or_else(unknown)
    }
}
