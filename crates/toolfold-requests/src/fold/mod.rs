//! Advertise-and-activate for an agent that keeps its own tools, history and loop.
//!
//! Everything here is text in and text out, so that a binding for another language only converts.

mod activation;
mod error;
mod history;
mod hook;
mod input;
mod loads;
mod receipt;
mod reply_filter;
mod rewrite;
mod saved;
mod ungrouped;
mod unmatched;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use toolfold_core::{Catalog, Tool};
use toolfold_json::Json;

pub use self::{error::FoldError, hook::Intercepted, reply_filter::ReplyFilter};
use self::{input::Settings, saved::Advertised};
use crate::{Api, Method, api::Function, options::DEFAULT_TOKEN_BUDGET};

/// An agent's tools, folded behind one tool that loads them.
///
/// The agent declares all of its tools and [`tool`](Self::tool), and answers calls of that with
/// [`activate`](Self::activate). Each request then goes through [`rewrite`](Self::rewrite), which
/// hides the tools that its history has not loaded. A fold never changes, so one serves any number
/// of conversations, and any process can go on with one.
///
/// ```
/// use toolfold_requests::{Api, Fold};
///
/// let refund = r#"{"type": "function", "function": {"name": "refund_order"}}"#;
/// let fold = Fold::new(&format!("[{refund}]"), "{}")?;
///
/// let body = format!(r#"{{"messages": [], "tools": [{refund}, {}]}}"#, fold.tool_for(Api::Chat));
/// assert!(!fold.rewrite(Api::Chat, &body)?.contains(refund));
/// assert!(fold.activate(r#"{"query": "refund"}"#).starts_with("Loaded tools [refund_order]"));
/// # Ok::<(), toolfold_requests::FoldError>(())
/// ```
#[derive(Debug)]
pub struct Fold {
    catalog: Catalog,
    advertised: Advertised,
    /// The catalog's id for each tool, by its own name.
    ids: HashMap<String, String>,
    /// The names of the tools that are hidden until they are loaded.
    folded: Arc<HashSet<String>>,
    unmatched: Vec<String>,
    method: Method,
    token_budget: usize,
}

impl Fold {
    /// Both arguments are JSON text.
    ///
    /// `tools` is a list of definitions, in MCP's shape or that of any of the APIs, or an object of
    /// groups: each a list, or `{summary, keywords, instructions, tools}`. The key `""` is for tools of no group.
    /// With `"unnamed": true`, a group is a server that is kept apart but whose key is not shown.
    ///
    /// | Option | Meaning |
    /// |---|---|
    /// | `pin` | Names or globs of tools that are always shown |
    /// | `groups` | Further groups in the same form, whose `tools` are names or globs |
    /// | `allowUnmatched` | Whether those names and globs may match no tool, for tools that vary |
    /// | `saved` | What [`Self::save`] gave |
    /// | `method` | `native`, the default where the API has it, or `append` |
    /// | `tokenBudget` | About how many tokens of tools one activation loads; a search loads an eighth |
    ///
    /// # Errors
    /// If either has another shape, two tools share a name, a definition is past the limits, or a
    /// name or glob matches no tool.
    pub fn new(tools: &str, options: &str) -> Result<Self, FoldError> {
        let settings = Settings::read(options)?;
        let rules = settings.rules()?;
        let (catalog, ungrouped_tools) = input::catalog(tools, &rules)?;
        let unmatched = unmatched::find(&catalog, &rules);
        if !unmatched.is_empty() && settings.allow_unmatched != Some(true) {
            return Err(FoldError::Invalid(unmatched.join("; ")));
        }
        let advertised = match &settings.saved {
            Some(text) => Advertised::restore(text)?,
            None => Advertised::of(&catalog, ungrouped_tools),
        };
        let ids = catalog.tools().map(|tool| (tool.name().to_owned(), tool.id().to_owned()));
        let folded = catalog.tools().filter(|tool| !tool.is_pinned());
        Ok(Self {
            advertised,
            ids: ids.collect(),
            folded: Arc::new(folded.map(|tool| tool.name().to_owned()).collect()),
            unmatched,
            method: settings.method.unwrap_or(Method::Native),
            token_budget: settings.token_budget.unwrap_or(DEFAULT_TOKEN_BUDGET),
            catalog,
        })
    }

    /// The activate tool, as JSON text of `{name, description, inputSchema}`.
    pub fn tool(&self) -> &str {
        self.advertised.tool.0.text()
    }

    /// The activate tool, as JSON text of an entry in that API's `tools`.
    pub fn tool_for(&self, api: Api) -> String {
        let declaration = api.dialect().declare(Function::from_native(self.tool())).text();
        api.dialect().tool_entries(vec![declaration]).iter().map(Json::text).collect()
    }

    /// The line for each group, as the activate tool's description has it.
    pub fn advertisement(&self) -> &str {
        &self.advertised.advertisement
    }

    /// The names of the tools that are hidden until they are loaded: all but the pinned ones.
    pub fn folded(&self) -> Vec<&str> {
        self.catalog.tools().filter(|tool| !tool.is_pinned()).map(Tool::name).collect()
    }

    /// A sentence on each name or glob that the option `allowUnmatched` has let pass.
    pub fn unmatched(&self) -> &[String] {
        &self.unmatched
    }

    /// The names of the best `limit` matches among the tools that are not pinned, best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&str> {
        let pinned = self.ids.len() - self.folded.len();
        let hits = self.catalog.search(query, None, None, limit.saturating_add(pinned));
        let names = hits.into_iter().map(|hit| hit.tool.name());
        names.filter(|name| self.folded.contains(*name)).take(limit).collect()
    }

    /// A text for the option `saved`, with which a later fold has the same [`tool`](Self::tool)
    /// whatever has become of Toolfold or of the tools. A changed one would cost a conversation its
    /// prompt cache, and on Anthropic its signed thinking.
    pub fn save(&self) -> String {
        Json::of(&self.advertised).text().to_owned()
    }
}
