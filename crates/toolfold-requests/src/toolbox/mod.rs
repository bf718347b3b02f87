//! Which tools one conversation has shown the model, and how. It does no I/O.
//!
//! Invariant: a declaration that has been sent is sent again unchanged, whatever becomes of the
//! catalog. Only [`Method::Append`] edits `tools`, and only when it loads a tool.

mod builtins;
mod changes;
mod loading;
mod preactivation;
mod recovery;
mod view;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolfold_core::{Catalog, Mode, Tool};
use toolfold_json::Json;

use self::preactivation::pointed_at;
pub(crate) use self::{loading::LoadTime, view::View};
use crate::{
    Api, Error, Method, Options,
    allowance::estimate_tokens,
    api::{
        Function,
        tools::{Place, Placed},
    },
    json::Verbatim,
};

/// Half of the 32 MB that Anthropic takes in a request, leaving the rest to the conversation.
const MAX_DEFERRED_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Toolbox {
    pub(crate) options: Options,
    /// Whether every tool is listed, and there is nothing to activate.
    is_flat: bool,
    /// By the name under which the model calls them.
    shown: BTreeMap<String, Shown>,
    /// Orders arrivals and uses.
    clock: u64,
    /// What definitions and activation results have cost as text.
    text_tokens: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shown {
    declaration: Verbatim,
    place: Place,
    #[serde(rename = "told")]
    status: Status,
    arrived: u64,
    used: u64,
}

/// What the model last heard of a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    /// The tool is not from the catalog, so there is never news of it.
    Untracked,
    AsDeclared,
    /// This newer declaration, as text.
    Revised(Verbatim),
    Withdrawn,
}

impl Toolbox {
    /// Freezes what every request will begin with, the advertisement above all.
    pub(crate) fn open(options: Options, catalog: &Catalog, mode: Mode) -> Result<Self, Error> {
        let api = options.api;
        let method = options.method;
        if !method.suits(api) {
            return Err(Error::NoNativeMethod(api));
        }
        let is_flat = catalog.is_flat(mode);
        let mut toolbox =
            Self { options, is_flat, shown: BTreeMap::new(), clock: 0, text_tokens: 0 };
        let own_tools = match method {
            _ if is_flat => Vec::new(),
            Method::Stable => catalog.tool_list(Mode::Fold, &[]).own_definitions(),
            Method::Native | Method::Append => vec![catalog.activate_tool_for_agents()],
        };
        let own_tools = own_tools.iter().map(|definition| Function::from_native(definition));
        for function in own_tools {
            let name = function.name().to_owned();
            toolbox.insert(
                &name,
                api.dialect().declare(function).text(),
                Place::Fixed,
                Status::Untracked,
            );
        }
        for tool in toolbox.unshown_listed_tools(catalog) {
            toolbox.insert(
                tool.listed_name(),
                declare(api, tool),
                Place::Fixed,
                Status::AsDeclared,
            );
        }
        toolbox.list_builtins_if_stable(catalog);
        let count = toolbox.shown.len();
        let limit = api.dialect().max_tools();
        if count > limit { Err(Error::TooManyTools { api, count, limit }) } else { Ok(toolbox) }
    }

    /// The tools of a request by name, each with its place.
    pub(crate) fn placed<'a>(&'a self, view: &'a View) -> Vec<(&'a str, Placed)> {
        let mut placed = BTreeMap::new();
        // A deferred tool may come, change or go until it is first referenced. So those follow the
        // catalog, and are left out altogether when there are too many.
        if self.place_for(LoadTime::Activation) == Place::Referenced {
            let all = view.declarations(self.options.api);
            let bytes: usize = all.iter().map(|(_, declaration)| declaration.size()).sum();
            if all.len() + self.shown.len() <= self.options.api.dialect().max_tools()
                && bytes <= MAX_DEFERRED_BYTES
            {
                placed.extend(all.iter().map(|(name, declaration)| {
                    let declaration = declaration.clone();
                    (&**name, Placed { declaration, place: Place::Referenced, arrived: 0 })
                }));
            }
        }
        for (name, shown) in &self.shown {
            let place = match shown.place {
                Place::Text if self.is_deferred_builtin(name) => Place::Referenced,
                Place::Text => continue,
                place => place,
            };
            let declaration = shown.declaration.0.as_object().unwrap_or_default();
            placed.insert(name, Placed { declaration, place, arrived: shown.arrived });
        }
        placed.into_iter().collect()
    }

    /// The names of the catalog's tools that the model has been given.
    pub(crate) fn active(&self) -> Vec<&str> {
        let is_active = |status: &Status| matches!(status, Status::AsDeclared | Status::Revised(_));
        self.shown
            .iter()
            .filter(|(_, shown)| is_active(&shown.status))
            .map(|(name, _)| &**name)
            .collect()
    }

    /// About how many tokens the model is shown for tools.
    pub(crate) fn tokens(&self) -> usize {
        let real = self.shown.values().filter(|shown| shown.place != Place::Text);
        self.text_tokens + real.map(Shown::tokens).sum::<usize>()
    }

    pub(crate) fn mode(&self) -> Mode {
        if self.is_flat { Mode::Flat } else { Mode::Fold }
    }

    /// Notes a use, which keeps the tool from eviction for longer.
    pub(crate) fn touch(&mut self, catalog: &Catalog, name: &str) {
        if let Some(tool) = catalog.visible_tool(name)
            && let Some(shown) = self.shown.get_mut(tool.listed_name())
        {
            self.clock += 1;
            shown.used = self.clock;
        }
    }

    /// The tools that the config wants in every request, and that the model has not been given.
    fn unshown_listed_tools<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Tool> {
        let mut tools = self.listed_tools(catalog);
        tools.retain(|tool| !self.shown.contains_key(tool.listed_name()));
        tools
    }

    fn listed_tools<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Tool> {
        catalog.tool_list(self.mode(), &[]).tools
    }

    fn insert(&mut self, name: &str, declaration: Json, place: Place, status: Status) {
        self.clock += 1;
        let declaration = Verbatim(declaration);
        let now = self.clock;
        self.shown
            .insert(name.to_owned(), Shown { declaration, place, status, arrived: now, used: now });
    }
}

impl Shown {
    fn tokens(&self) -> usize {
        estimate_tokens(self.declaration.0.text())
    }
}

pub(crate) fn declare(api: Api, tool: &Tool) -> Json {
    api.dialect().declare(Function::from_native(&tool.native_json())).text()
}
