//! Giving the model the tools that read a stored result, when the first one is stored.

use toolfold_core::{Builtin, Catalog, Recipient, Tool};

use super::{LoadTime, Place, Status, Toolbox, declare};
use crate::{
    Method,
    allowance::Allowance,
    api::{NOTE, Outbox},
};

/// Begins the note that goes with them, by which a transcript shows when they were loaded.
const LOADED: &str = "A result was stored. To read more of it:";

impl Toolbox {
    /// How the model can get at a stored result. One that has no way is given results whole.
    pub(crate) fn recipient(&self) -> Recipient {
        let is_stable = self.options.method == Method::Stable;
        if is_stable && !self.is_flat {
            return Recipient::ModelWithCallTools;
        }
        let has_room = self.room_beside(|place| place == Place::Fixed) >= Builtin::ALL.len();
        if has_room && !is_stable || self.shown.contains_key(&Builtin::ReadResult.id()) {
            Recipient::ModelWithRealTools
        } else {
            Recipient::Program
        }
    }

    /// Loads those that the model lacks, and tells it.
    pub(crate) fn load_builtins(&mut self, catalog: &Catalog, outbox: &mut Outbox) {
        let mut tools: Vec<&Tool> = catalog.builtins().map(Builtin::tool).collect();
        tools.retain(|tool| !self.shown.contains_key(tool.listed_name()));
        if !tools.is_empty() {
            let place = self.place_for(LoadTime::Later);
            let loading = self.load(catalog, &tools, place, Allowance::of(usize::MAX), outbox);
            let heading = format!("{NOTE} {LOADED} {}.", loading.callable.join(", "));
            outbox.texts.push([vec![heading], loading.lines].concat().join("\n"));
        }
    }

    /// Repeats a load, if `text` is the note that it left in a transcript.
    pub(crate) fn recover_builtins(&mut self, catalog: &Catalog, text: &str) {
        if text.strip_prefix(NOTE).is_some_and(|rest| rest.trim_start().starts_with(LOADED)) {
            self.load_builtins(catalog, &mut Outbox::default());
        }
    }

    /// A flat list has no call tools, so if it is never to change it needs these from the start.
    pub(super) fn list_builtins_if_stable(&mut self, catalog: &Catalog) {
        let has_room = self.room_beside(Place::is_eager) >= Builtin::ALL.len();
        if self.is_flat && self.options.method == Method::Stable && has_room {
            for tool in catalog.builtins().map(Builtin::tool) {
                let declaration = declare(self.options.api, tool);
                self.insert(tool.listed_name(), declaration, Place::Fixed, Status::AsDeclared);
            }
        }
    }

    /// Whether a tool that was shown as text is one of these, which must be declared for Claude to
    /// call it. A deferred tool can join `tools` without a cache miss.
    pub(super) fn is_deferred_builtin(&self, name: &str) -> bool {
        let place = Place::of_activated(self.options.api, self.options.method);
        place == Place::Referenced && Builtin::with_id(name).is_some()
    }
}
