//! What the model is shown before any activation, in the form that an author keeps.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolfold_core::{Catalog, Tool};
use toolfold_json::Object;

use super::{
    FoldError,
    activation::{MAX_LOADED, is_in_name},
    ungrouped,
};
use crate::json::{Members, Verbatim, object};

/// Raised whenever a text written by this code would be misread by older code.
const VERSION: u64 = 1;

/// It is part of every cached prefix, so a conversation must keep the one that it began with.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Advertised {
    version: u64,
    pub(super) tool: Verbatim,
    pub(super) advertisement: String,
    /// What each advertised group loads, so that its name still works when groups are derived differently.
    pub(super) groups: BTreeMap<String, Vec<String>>,
}

impl Advertised {
    pub(super) fn of(catalog: &Catalog, ungrouped_tools: Vec<Box<RawValue>>) -> Self {
        let whole = Object::parse(catalog.activate_tool_for_agents()).unwrap_or_default();
        let general = catalog.advertisement();
        let loose = ungrouped::summarise_loose(catalog, ungrouped_tools);
        let advertisement = ungrouped::advertise(catalog, &general, &loose);
        let tool = object! {
            "name": whole.text_at("name"),
            "description": whole.text_at("description").replacen(&general, &advertisement, 1),
            "inputSchema": whole.object_at("inputSchema"),
        };
        let words: HashSet<&str> = advertisement.split(|c| !is_in_name(c)).collect();
        let groups = catalog.groups().iter().filter_map(|group| {
            let name = words.get(ungrouped::short_name(catalog, group.name()))?;
            let tools = catalog.tools_under(group).into_iter().take(MAX_LOADED);
            Some(((*name).to_owned(), tools.map(Tool::name).map(str::to_owned).collect()))
        });
        let groups = groups.collect();
        Self { version: VERSION, tool: Verbatim(tool.text()), advertisement, groups }
    }

    pub(super) fn restore(text: &str) -> Result<Self, FoldError> {
        let unreadable =
            |error| FoldError::Invalid(format!("`saved` is not what a fold saved: {error}"));
        let text = text.trim_start_matches('\u{feff}');
        match Object::parse(text).map_err(unreadable)?.decode::<u64>("version") {
            Some(other) if other != VERSION => Err(FoldError::Invalid(format!(
                "the fold was saved in version {other} of the format, and this Toolfold reads {VERSION}"
            ))),
            _ => serde_json::from_str(text).map_err(unreadable),
        }
    }
}
