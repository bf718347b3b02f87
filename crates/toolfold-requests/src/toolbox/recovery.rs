//! Recovering what the model was shown from the traces that it leaves in a transcript.

use std::collections::{BTreeMap, BTreeSet};

use toolfold_core::{Catalog, OwnTool, Tool};
use toolfold_json::Object;

use super::{LoadTime, Place, Status, Toolbox, declare};
use crate::{
    Method,
    api::{Function, tools::DEFER},
    json::{Members, Verbatim, object},
};

impl Toolbox {
    /// Whether every load leaves its declarations in the transcript.
    pub(crate) fn inserts(&self) -> bool {
        self.place_for(LoadTime::Later) == Place::Inserted
    }

    /// Notes a `tool_reference`. One that names no declared tool would fail every request, so a
    /// tool that has left the catalog gets a declaration of its name alone.
    pub(crate) fn recover_reference(&mut self, catalog: &Catalog, name: &str) {
        if self.shown.get(name).is_some_and(|shown| shown.place != Place::Text) {
            return;
        }
        let api = self.options.api;
        let declaration = match catalog.visible_tool(name) {
            Some(tool) if tool.listed_name() == name => declare(api, tool),
            _ => {
                let bare = object! { "name": name, "inputSchema": object! { "type": "object" } };
                api.dialect().declare(Function::from_native(bare.text().text())).text()
            }
        };
        let is_native = self.place_for(LoadTime::Activation) == Place::Referenced;
        let place = if is_native { Place::Referenced } else { Place::Fixed };
        self.insert(name, declaration, place, Status::AsDeclared);
    }

    /// Notes a declaration in an `additional_tools` item.
    pub(crate) fn recover_inserted(&mut self, declaration: &Object) {
        let name = declaration.text_at("name");
        if !self.shown.get(&name).is_some_and(|shown| shown.place.is_eager()) {
            self.insert(&name, declaration.text(), Place::Inserted, Status::AsDeclared);
        }
    }

    /// Takes the `tools` of the last request as they were, in place of what the catalog suggests.
    pub(crate) fn recover_declarations(&mut self, catalog: &Catalog, sent: Vec<(String, Object)>) {
        self.is_flat = sent.iter().all(|(name, _)| OwnTool::named(name) != Some(OwnTool::Activate));
        let listed: BTreeSet<&str> =
            self.listed_tools(catalog).into_iter().map(Tool::listed_name).collect();
        let eager = self.shown.extract_if(.., |_, shown| shown.place.is_eager());
        let last_used: BTreeMap<String, u64> =
            eager.map(|(name, shown)| (name, shown.used)).collect();
        for (name, mut declaration) in sent {
            if declaration.remove(DEFER).is_some_and(|flag| flag.text() == "true") {
                let referenced =
                    self.shown.get_mut(&name).filter(|shown| shown.place == Place::Referenced);
                referenced
                    .into_iter()
                    .for_each(|shown| shown.declaration = Verbatim(declaration.text()));
                continue;
            }
            let is_in_catalog =
                catalog.visible_tool(&name).is_some_and(|tool| tool.listed_name() == name);
            let is_evictable =
                is_in_catalog && self.options.method == Method::Append && !listed.contains(&*name);
            let place = if is_evictable { Place::Appended } else { Place::Fixed };
            let status = if is_in_catalog { Status::AsDeclared } else { Status::Untracked };
            self.insert(&name, declaration.text(), place, status);
            let used = last_used.get(&name).copied().unwrap_or_default();
            self.shown.entry(name).and_modify(|shown| shown.used = used);
        }
    }
}
