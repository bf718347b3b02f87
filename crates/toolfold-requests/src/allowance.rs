//! How many tools one load may give the model.

use toolfold_core::Activation;
use toolfold_json::Json;

/// Comes before the signatures of the tools that did not fit.
pub(crate) const NOT_LOADED: &str = "Not loaded; pass tools:[name] to load one:";
/// Most of a search's matches are never called, and real tools cost ten times their signatures. So
/// a search loads only its best, within this part of the budget, and gives signatures for the rest.
const SEARCHES_PER_BUDGET: usize = 8;
/// Of definitions without their white space, under o200k: within a tenth on real catalogs.
/// An estimate spares authors a tokeniser.
const BYTES_PER_TOKEN: usize = 4;

/// What is left for one load.
pub(crate) struct Allowance {
    tokens: usize,
    spent: usize,
    room: usize,
    count: usize,
}

impl Allowance {
    pub(crate) fn of(tokens: usize) -> Self {
        Self { tokens, spent: 0, room: usize::MAX, count: 0 }
    }

    pub(crate) fn for_search(budget: usize) -> Self {
        Self::of(budget / SEARCHES_PER_BUDGET)
    }

    pub(crate) fn for_activation(budget: usize, activation: &Activation) -> Self {
        let is_search = activation.query.is_some() && activation.tools.is_empty();
        if is_search { Self::for_search(budget) } else { Self::of(budget) }
    }

    /// Also limits the number of tools.
    pub(crate) fn with_room_for(self, room: usize) -> Self {
        Self { room, ..self }
    }

    /// Pays for a tool, if it fits. The first always does, so that no tool is out of reach.
    pub(crate) fn take(&mut self, declaration: &Json) -> bool {
        let spent = self.spent + estimate_tokens(declaration.text());
        let fits = self.count == 0 || (spent <= self.tokens && self.count != self.room);
        if fits {
            self.spent = spent;
            self.count += 1;
        }
        fits
    }
}

pub(crate) fn estimate_tokens(text: &str) -> usize {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count().div_ceil(BYTES_PER_TOKEN)
}
