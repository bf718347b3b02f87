//! What is derived from all the tools of a catalog: once, and only when it is needed.

use std::sync::{Arc, OnceLock};

use toolfold_core::{Catalog, Tool};
use toolfold_json::Object;

use super::{declare, estimate_tokens};
use crate::Api;

/// A catalog, with what all its conversations share. It is not saved.
#[derive(Clone)]
pub(crate) struct View {
    catalog: Arc<Catalog>,
    derived: Arc<Derived>,
}

#[derive(Default)]
struct Derived {
    /// For each API.
    declarations: [OnceLock<Vec<(String, Object)>>; Api::ALL.len()],
    whole_tokens: OnceLock<usize>,
}

impl View {
    pub(crate) fn of(catalog: &Arc<Catalog>) -> Self {
        Self { catalog: Arc::clone(catalog), derived: catalog.memo() }
    }

    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// About how many tokens it would take to show the model every tool.
    pub(crate) fn whole_tokens(&self) -> usize {
        let of_tool = |tool: &Tool| {
            let definition = Object::parse(tool.json()).unwrap_or_default();
            let shown =
                ["description", "inputSchema"].into_iter().filter_map(|name| definition.get(name));
            estimate_tokens(tool.id())
                + shown.map(|json| estimate_tokens(json.text())).sum::<usize>()
        };
        *self.derived.whole_tokens.get_or_init(|| self.catalog.tools().map(of_tool).sum())
    }

    /// Every tool as a declaration, by name.
    pub(super) fn declarations(&self, api: Api) -> &[(String, Object)] {
        let of_tool = |tool: &Tool| {
            (tool.listed_name().to_owned(), declare(api, tool).as_object().unwrap_or_default())
        };
        self.derived.declarations[api as usize]
            .get_or_init(|| self.catalog.tools().map(of_tool).collect())
    }
}
