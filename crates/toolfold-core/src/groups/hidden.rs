//! Tells whether an upstream's own text gives away a tool that the model must not know of.

use std::collections::HashSet;

use serde::Deserialize;

use super::lexicon::Lexicon;
use super::word_class::WordClass;
use crate::Listing;
use crate::parsed::ParsedTool;
use crate::words::{stem, words};

/// What only the hidden tools of a server are called.
#[derive(Default)]
pub(super) struct Hidden {
    /// Their names, where those are more than one word.
    identifiers: HashSet<String>,
    /// The stems of their names that no visible tool uses.
    stems: HashSet<String>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Hidden {
    pub(super) fn new(listing: &Listing, visible: &[&ParsedTool], lexicon: &Lexicon) -> Hidden {
        let mut hidden = Hidden::default();
        if listing.tools.len() == visible.len() {
            return hidden;
        }
        let visible: HashSet<_> = visible.iter().map(|tool| &tool.name).collect();
        let listed = listing.tools.iter().filter_map(|raw| serde_json::from_str(raw.get()).ok());
        for Named { name } in listed.filter(|tool: &Named| !visible.contains(&tool.name)) {
            let own = words(&name).filter(|word| {
                WordClass::of(word) != WordClass::Filler && lexicon.terms_in(word).is_empty()
            });
            hidden.stems.extend(own.map(|word| stem(&word)));
            if words(&name).nth(1).is_some() {
                hidden.identifiers.insert(name);
            }
        }
        hidden
    }

    pub(super) fn shows_in(&self, text: &str) -> bool {
        let chunks = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
        chunks.map(|chunk| chunk.trim_end_matches('.')).any(|name| self.identifiers.contains(name))
            || (!self.stems.is_empty() && words(text).any(|word| self.stems.contains(&stem(&word))))
    }
}
