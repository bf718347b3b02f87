//! Loading tools into a conversation, within its budget and the API's cap.

use std::collections::BTreeSet;

use toolfold_core::{Activation, ActivationReply, Catalog, Tool};

use super::{Place, Shown, Status, Toolbox, declare, estimate_tokens, pointed_at};
use crate::{
    Method,
    allowance::{Allowance, NOT_LOADED},
    api::{NOTE, Outbox},
    json::Verbatim,
};

/// When tools are loaded, which decides what the API allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoadTime {
    /// Before the first request, when `tools` is still free to choose.
    Opening,
    /// In the result of the activate tool.
    Activation,
    /// At any other time.
    Later,
}

/// What a load did, by the names under which the model calls the tools.
#[derive(Debug, Default)]
pub(crate) struct Loading {
    /// Callable now, whether new or not.
    pub(crate) callable: Vec<String>,
    /// What the activation's result must refer to.
    pub(crate) references: Vec<String>,
    /// What the model is told, line by line.
    pub(crate) lines: Vec<String>,
    left_out: BTreeSet<String>,
}

impl Toolbox {
    /// Loads the tools of the catalog's reply to an activation.
    pub(crate) fn activate(
        &mut self,
        catalog: &Catalog,
        activation: &Activation,
        reply: &ActivationReply,
        outbox: &mut Outbox,
    ) -> Loading {
        let tools: Vec<&Tool> =
            reply.tools().into_iter().filter_map(|id| catalog.visible_tool(id)).collect();
        let mut loading = Loading::default();
        if self.options.method == Method::Stable {
            // The reply itself holds their definitions.
            for tool in tools {
                let name = tool.listed_name();
                if !self.shown.contains_key(name) {
                    let declaration = declare(self.options.api, tool);
                    self.insert(name, declaration, Place::Text, Status::AsDeclared);
                }
                loading.callable.push(name.to_owned());
            }
        } else {
            let allowance = Allowance::for_activation(self.options.token_budget, activation);
            loading =
                self.load(catalog, &tools, self.place_for(LoadTime::Activation), allowance, outbox);
        }
        self.text_tokens += estimate_tokens(&reply.text());
        let mut reply = reply.clone();
        reply.retain_tools(|id| !loading.left_out.contains(id));
        loading.lines.insert(0, reply.text());
        loading
    }

    /// Loads the tools that a user's message points at, and returns the names of the new ones.
    pub(crate) fn preactivate(
        &mut self,
        catalog: &Catalog,
        message: &str,
        load_time: LoadTime,
        outbox: &mut Outbox,
    ) -> Vec<String> {
        // A guess is not worth a cache miss.
        let would_miss = self.options.method == Method::Append && load_time != LoadTime::Opening;
        if !self.options.preactivate || self.is_flat || would_miss {
            return Vec::new();
        }
        let mut tools = pointed_at(catalog, message);
        // With the best match at hand, the others are not worth a load.
        if tools.first().is_none_or(|best| self.shown.contains_key(best.listed_name())) {
            return Vec::new();
        }
        tools.retain(|tool| !self.shown.contains_key(tool.listed_name()));
        let allowance = Allowance::for_search(self.options.token_budget);
        let loading = self.load(catalog, &tools, self.place_for(load_time), allowance, outbox);
        if !loading.lines.is_empty() {
            outbox.texts.push(format!("{NOTE} {}", loading.lines.join("\n")));
        }
        loading.callable
    }

    pub(super) fn place_for(&self, load_time: LoadTime) -> Place {
        match (Place::of_activated(self.options.api, self.options.method), load_time) {
            (Place::Referenced, LoadTime::Opening) => Place::Fixed,
            // A reference can only answer a call, and we never forge one.
            (Place::Referenced, _) if load_time == LoadTime::Later || self.is_flat => Place::Text,
            (place, _) => place,
        }
    }

    /// Shows one tool, and returns its definition if that has to be given as text.
    pub(super) fn show(
        &mut self,
        catalog: &Catalog,
        tool: &Tool,
        place: Place,
        outbox: &mut Outbox,
    ) -> Option<String> {
        let declaration = declare(self.options.api, tool);
        if place == Place::Inserted {
            outbox.inserted.push(Verbatim(declaration.clone()));
        }
        self.insert(tool.listed_name(), declaration, place, Status::AsDeclared);
        (place == Place::Text).then(|| self.definition_as_text(catalog, tool))
    }

    pub(super) fn definition_as_text(&mut self, catalog: &Catalog, tool: &Tool) -> String {
        let definition = catalog.definition(tool).to_string();
        self.text_tokens += estimate_tokens(&definition);
        definition
    }

    /// How many more tools `tools` can hold beside those in this place.
    pub(super) fn room_beside(&self, is_kept: impl Fn(Place) -> bool) -> usize {
        let kept = self.shown.values().filter(|shown| is_kept(shown.place)).count();
        self.options.api.dialect().max_tools().saturating_sub(kept)
    }

    /// Loads as many of `tools` as fit in `allowance`, the earlier first.
    pub(super) fn load(
        &mut self,
        catalog: &Catalog,
        tools: &[&Tool],
        place: Place,
        allowance: Allowance,
        outbox: &mut Outbox,
    ) -> Loading {
        let room = self.room_beside(|kept| matches!(kept, Place::Fixed | Place::Referenced));
        let place = if room == 0 { Place::Text } else { place };
        let began = self.clock;
        let mut loading = Loading::default();
        let mut definitions = Vec::new();
        let mut signatures = Vec::new();
        let mut allowance = allowance.with_room_for(room);
        let mut has_added = false;
        for tool in tools {
            let name = tool.listed_name();
            let kept = self.shown.get(name).filter(|shown| shown.serves_as(place));
            let kept = kept.map(|shown| shown.place);
            // What stays for good is paid for, but an appended tool goes on holding its share.
            let is_paid_for = kept.is_some_and(|kept| kept != Place::Appended);
            if !is_paid_for && !allowance.take(&declare(self.options.api, tool)) {
                if kept.is_none() {
                    loading.left_out.insert(tool.id().to_owned());
                    signatures.push(catalog.signature(tool));
                }
                continue;
            }
            if kept.is_some() {
                self.touch(catalog, name);
            } else {
                has_added = true;
                definitions.extend(self.show(catalog, tool, place, outbox));
                loading.references.extend((place == Place::Referenced).then(|| name.to_owned()));
            }
            loading.callable.push(name.to_owned());
        }
        self.text_tokens += estimate_tokens(&signatures.concat());
        let evicted = if has_added { self.evict(room, began) } else { Vec::new() };
        let sections = [
            ("You can call these tools now:", definitions),
            (NOT_LOADED, signatures),
            ("Unloaded to make room:", evicted),
        ];
        for (heading, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            loading.lines.extend([heading.to_owned()].into_iter().chain(lines));
        }
        loading
    }

    /// Drops the appended tools that were used least recently, and not since `began`. It runs only
    /// when `tools` is being edited anyway, so it never costs a cache miss of its own.
    fn evict(&mut self, room: usize, began: u64) -> Vec<String> {
        let appended = self.shown.iter().filter(|(_, shown)| shown.place == Place::Appended);
        let mut appended: Vec<_> = appended.collect();
        appended.sort_by_key(|(_, shown)| shown.used);
        let mut tokens: usize = appended.iter().map(|(_, shown)| shown.tokens()).sum();
        let mut evicted = Vec::new();
        for (name, shown) in &appended {
            let fits =
                tokens <= self.options.token_budget && appended.len() - evicted.len() <= room;
            if fits || shown.used > began {
                break;
            }
            tokens -= shown.tokens();
            evicted.push((*name).clone());
        }
        for name in &evicted {
            self.shown.remove(name);
        }
        evicted
    }
}

impl Shown {
    /// Whether loading the tool again, into `place`, would add nothing.
    fn serves_as(&self, place: Place) -> bool {
        match self.place {
            Place::Text => place == Place::Text,
            // A server that constrains the model to the declared schema needs the revised one.
            Place::Appended => self.status == Status::AsDeclared,
            Place::Fixed | Place::Referenced | Place::Inserted => true,
        }
    }
}
