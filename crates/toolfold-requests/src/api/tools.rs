//! The `tools` of a request: which declarations it holds, in what order, and which are deferred.

use serde::{Deserialize, Serialize};
use toolfold_json::{Json, Object};

use super::spelling;
use crate::{
    Api, Method,
    json::{Members, ToJson},
};

pub(crate) const DEFER: &str = "defer_loading";
pub(super) const CACHE_CONTROL: &str = "cache_control";

/// Where the model sees a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Place {
    /// In `tools`, for good.
    Fixed,
    /// In `tools`, until it is evicted.
    Appended,
    /// Deferred in `tools`, and seen once a `tool_reference` names it.
    Referenced,
    /// In an `additional_tools` item.
    Inserted,
    /// As text in a message.
    Text,
}

/// A declaration on its way into a request.
pub(crate) struct Placed {
    pub(crate) declaration: Object,
    pub(crate) place: Place,
    /// Orders the tools that the model sees in `tools`, so that a new one comes last.
    pub(crate) arrived: u64,
}

impl Place {
    /// Where an activation puts its tools.
    pub(crate) fn of_activated(api: Api, method: Method) -> Self {
        match (method, api) {
            (Method::Append, _) => Self::Appended,
            (Method::Native, Api::Responses) => Self::Inserted,
            (Method::Native, _) => Self::Referenced,
            (Method::Stable, _) => Self::Text,
        }
    }

    pub(crate) fn is_eager(self) -> bool {
        matches!(self, Self::Fixed | Self::Appended)
    }
}

/// The declarations for `tools`: those that the model sees, in the order of their arrival, and then
/// the deferred ones.
pub(crate) fn arrange(tools: Vec<Placed>) -> Vec<Json> {
    let (mut eager, others): (Vec<_>, Vec<_>) =
        tools.into_iter().partition(|tool| tool.place.is_eager());
    eager.sort_by_key(|tool| tool.arrived);
    let mut breakpoint = None;
    let mut deferred = Vec::new();
    for mut tool in others.into_iter().filter(|tool| tool.place == Place::Referenced) {
        breakpoint =
            tool.declaration.remove(CACHE_CONTROL).filter(|it| !it.is_null()).or(breakpoint);
        deferred.push(tool.declaration.with(DEFER, true.to_json()).text());
    }
    // A deferred tool may not end a cached prefix, so the last of the others does.
    let has_breakpoint = eager.iter().any(|tool| tool.declaration.has(CACHE_CONTROL));
    if let Some((last, breakpoint)) = eager.last_mut().zip(breakpoint).filter(|_| !has_breakpoint) {
        last.declaration.set(CACHE_CONTROL, breakpoint);
    }
    eager.iter().map(|tool| tool.declaration.text()).chain(deferred).collect()
}

/// Parts the entries of `tools` into those that stay as they are, and the declarations. On Gemini
/// the functions are listed inside entries, and any other entry is a hosted tool.
pub(crate) fn split(api: Api, entries: Vec<Object>) -> (Vec<Json>, Vec<Object>) {
    if api != Api::Gemini {
        return (Vec::new(), entries);
    }
    let mut hosted = Vec::new();
    let mut declarations = Vec::new();
    for mut entry in entries {
        let member = spelling(&entry, ["functionDeclarations", "function_declarations"]);
        if let Some(functions) = entry.get(member).and_then(Json::as_objects) {
            declarations.extend(functions);
            entry.remove(member);
        }
        hosted.extend((!entry.is_empty()).then(|| entry.text()));
    }
    (hosted, declarations)
}

/// The declarations in a request that have names, hosted tools among them.
pub(crate) fn named(api: Api, request: &Object) -> Vec<(String, Object)> {
    let (_, declarations) = split(api, request.objects_at("tools"));
    declarations.into_iter().filter_map(|entry| Some((name_in(&entry)?, entry))).collect()
}

/// Whether a declaration shows that its request hides tools in a way of its own.
pub(crate) fn defers(declaration: &Object) -> bool {
    declaration.decode(DEFER) == Some(true)
        || declaration.string("type").is_some_and(|kind| kind.starts_with("tool_search"))
}

/// The name in a declaration or a choice of any API.
pub(super) fn name_in(entry: &Object) -> Option<String> {
    entry.object("function").as_ref().unwrap_or(entry).decode("name")
}
