//! Chooses the definitions that go into each tool.
//!
//! A tool must stand alone, so it repeats every definition that it reaches. Where most schemas
//! reach each other, that would be the whole document for each tool, so the farthest are left out.

use std::collections::{HashSet, VecDeque};

use super::{Definition, Schemas, Use};
use crate::{ReferenceError, json};

/// The most that one tool's definitions take. It is far more than a model is ever shown at once.
const MAX_ROOM: usize = 512 << 10;

/// What the definitions in all tools may take together, before those of fields are left out.
const SHARED_ROOM: usize = 16 << 20;

/// A short list of choices takes little more than the note that would stand for it.
const SLIGHT_BYTES: usize = 200;

const LEFT_OUT: &str = r#"{"description":"Too deep to show."}"#;

impl Schemas<'_> {
    /// A reference that leads nowhere, and without which an argument has no shape at all.
    pub(crate) fn fault(&self, uses: &[Use]) -> Option<ReferenceError> {
        let shown = self.select(uses, 0).into_iter().filter(|(_, text)| *text != LEFT_OUT);
        shown.filter_map(|(definition, _)| definition.fault.clone()).next()
    }

    /// The most room that each of `tools` can be given. It is a power of two, so that a new
    /// operation seldom changes the definitions of others.
    pub(crate) fn room(&self, tools: &[&[Use]]) -> usize {
        let fits = |room: &usize| {
            let mut texts = tools.iter().flat_map(|uses| self.select(uses, *room));
            texts
                .try_fold(SHARED_ROOM, |left, (it, text)| {
                    left.checked_sub(it.name.len() + text.len())
                })
                .is_some()
        };
        let halves = std::iter::successors(Some(MAX_ROOM), |room| Some(room / 2));
        halves.take_while(|room| *room >= 2 << 10).find(fits).unwrap_or(1 << 10)
    }

    /// The value of a tool's `$defs`, if it needs any.
    pub(crate) fn definitions(&self, uses: &[Use], room: usize) -> Option<String> {
        let selected = self.select(uses, room).into_iter();
        (!uses.is_empty()).then(|| json::object(selected.map(|(it, text)| (&it.name, text))))
    }

    /// The nearest first. What an argument itself is comes before its fields, and needs no `room`.
    fn select(&self, uses: &[Use], room: usize) -> Vec<(&Definition, &str)> {
        let (mut direct, mut others): (VecDeque<Use>, VecDeque<Use>) =
            uses.iter().partition(|used| used.is_direct);
        let (mut selected, mut seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
        while let Some(used) = direct.pop_front().or_else(|| others.pop_front()) {
            if !seen.insert(used.definition) {
                continue;
            }
            let definition = &self.definitions[used.definition];
            let limit = if used.is_direct { MAX_ROOM } else { room };
            let is_shown = definition.is_slight() || bytes + definition.text.len() <= limit;
            for inner in definition.uses.iter().filter(|_| is_shown) {
                let is_direct = used.is_direct && inner.is_direct;
                let queue = if is_direct { &mut direct } else { &mut others };
                queue.push_back(Use { is_direct, ..*inner });
            }
            let text = if is_shown { &definition.text } else { LEFT_OUT };
            bytes += text.len();
            selected.push((definition, text));
        }
        selected
    }
}

impl Definition {
    fn is_slight(&self) -> bool {
        self.text.len() <= SLIGHT_BYTES && self.uses.is_empty() && self.fault.is_none()
    }
}
