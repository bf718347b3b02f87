//! The result of the activate tool.

use toolfold_core::{Activation, ActivationContext, ActivationReply, Tool};

use super::{Fold, receipt, ungrouped};
use crate::{
    Api,
    allowance::{Allowance, NOT_LOADED},
    toolbox::declare,
};

/// Half of what Chat takes in a request, so that one activation never crowds out the last.
pub(super) const MAX_LOADED: usize = 64;
/// It points to the receipt alone, from which a rewrite may have to withdraw a tool.
const CALL_DIRECTLY: &str = "Call the loaded tools directly.";
/// The catalog would speak of the command's config.
const NO_TOOLS: &str = "There are no tools to load.";
const QUOTES_RECEIPT: &str =
    "Do not repeat an earlier result. Say in a few words what you want to do.";

impl Fold {
    /// Runs the activate tool, whose arguments are JSON text. The result names the tools that it
    /// loads, so no later request depends on how tools are ranked. Bad arguments give a text that
    /// tells the model what to do.
    pub fn activate(&self, arguments: &str) -> String {
        let (labels, text) = match Activation::from_json(arguments) {
            _ if self.ids.is_empty() => (Vec::new(), NO_TOOLS.to_owned()),
            _ if receipt::is_quoted_in(arguments) => (Vec::new(), QUOTES_RECEIPT.to_owned()),
            Ok(activation) => self.load(&self.in_terms_of_catalog(activation)),
            Err(error) => (Vec::new(), error.to_string()),
        };
        format!("{}\n{text}", receipt::write(&labels)).trim_end().to_owned()
    }

    /// The labels of the tools that are loaded, and what else the model is told.
    fn load(&self, activation: &Activation) -> (Vec<String>, String) {
        let context = ActivationContext { loads_tools: true, ..ActivationContext::default() };
        let mut reply = self.catalog.activate(activation, &context);
        let mut allowance =
            Allowance::for_activation(self.token_budget, activation).with_room_for(MAX_LOADED);
        let tools = reply.tools().into_iter().filter_map(|id| self.catalog.visible_tool(id));
        // The catalog also offers the tools that read stored results, which no framework holds.
        let (loaded, left_out): (Vec<&Tool>, Vec<&Tool>) = tools
            .filter(|tool| self.ids.contains_key(tool.name()))
            .partition(|tool| tool.is_pinned() || allowance.take(&declare(Api::Chat, tool)));
        reply.retain_tools(|_| false);
        let mut lines = vec![reply.text().replace(ActivationReply::LOADED, CALL_DIRECTLY)];
        lines.extend((!left_out.is_empty()).then(|| NOT_LOADED.to_owned()));
        lines.extend(left_out.iter().map(|tool| self.catalog.signature(tool)));
        let labels = loaded.iter().map(|tool| receipt::label(tool.name())).collect();
        (labels, self.with_own_names(&lines.join("\n")))
    }

    /// Names tools by their ids, and a group that only a restored advertisement has by its tools.
    fn in_terms_of_catalog(&self, mut activation: Activation) -> Activation {
        self.rejoin_names(&mut activation.tools);
        for name in &mut activation.groups {
            if let Some(topic) = ungrouped::topic(&self.catalog, name) {
                *name = topic.name().to_owned();
            }
        }
        let former = |name: &String| {
            self.advertised.groups.get(name).filter(|_| self.catalog.group(name).is_none())
        };
        let mut members: Vec<String> =
            activation.groups.iter().filter_map(former).flatten().cloned().collect();
        members.retain(|name| self.ids.contains_key(name));
        if !members.is_empty() {
            activation.groups.retain(|name| former(name).is_none());
            // A query says more than a list that may be cut short.
            let count = if activation.query.is_some() { 0 } else { MAX_LOADED };
            activation.tools.extend(members.into_iter().take(count));
        }
        for name in &mut activation.tools {
            if let Some(id) = self.ids.get(name) {
                name.clone_from(id);
            } else if let Some(topic) = ungrouped::topic(&self.catalog, name) {
                *name = topic.name().to_owned();
            }
        }
        activation
    }

    /// Arguments are read leniently, which parts a name at its commas and trims it.
    fn rejoin_names(&self, names: &mut Vec<String>) {
        let asked = names.clone();
        for whole in self.catalog.tools().map(Tool::name) {
            let parts = whole.split([',', '\n']).map(str::trim).filter(|part| !part.is_empty());
            let parts: Vec<&str> = parts.collect();
            let is_parted = !parts.is_empty() && parts != [whole];
            if is_parted && asked.windows(parts.len()).any(|run| run == parts) {
                names.retain(|name| self.ids.contains_key(name) || !parts.contains(&name.as_str()));
                names.push(whole.to_owned());
            }
        }
    }

    /// The catalog speaks of tools by id, but the model must call them by their own names.
    fn with_own_names(&self, text: &str) -> String {
        let mut named = String::with_capacity(text.len());
        for piece in text.split_inclusive(|c| !is_in_name(c)) {
            let word = piece.trim_end_matches(|c| !is_in_name(c)).trim_end_matches('.');
            let own_name = match word {
                _ if self.ids.contains_key(word) => word,
                _ if word.contains("__") => {
                    self.catalog.visible_tool(word).map_or(word, Tool::name)
                }
                _ => ungrouped::short_name(&self.catalog, word),
            };
            named.extend([own_name, &piece[word.len()..]]);
        }
        named
    }
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-./".contains(c)
}
