//! One server's inverted index, in a few flat arrays so that it is small and decodes quickly.

use serde::{Deserialize, Serialize};

use super::vocabulary::Action;

/// The stored value that stands for one, in a [`Posting`]. Both of its numbers are at most one.
const FULL_SCALE: f32 = u8::MAX as f32;

/// One server's searchable terms. Built once, when the server is prepared.
///
/// A term is a stem, a [`spelling_term`] or a [`pair_term`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ServerIndex {
    /// The terms, sorted and joined.
    text: String,
    bounds: Vec<Bounds>,
    postings: Vec<Posting>,
    /// The long stems of tool names, joined by spaces, for finding a word inside one.
    pub(super) long_name_stems: String,
    /// In the order of [`Server::tools`](crate::Server::tools).
    pub(super) traits: Vec<ToolTraits>,
}

/// A term and what one server has under it.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) term: &'a str,
    pub(super) role: ServerRole,
    pub(super) postings: &'a [Posting],
}

/// A term's presence in one tool.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Posting {
    /// The position among the server's tools.
    pub(super) tool: u32,
    strength: u8,
    name_share: u8,
}

/// What a term says of the server as a whole, weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum ServerRole {
    #[default]
    Nothing,
    Describes,
    Names,
}

/// What ranking needs of a tool besides its words.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct ToolTraits {
    pub(super) action: Option<Action>,
    /// How likely the tool is to be wanted, whatever the query. One is ordinary.
    pub(super) prior: f32,
}

/// Where a term's text and postings end. They start where those of the term before end.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Bounds {
    text: u32,
    postings: u32,
    role: ServerRole,
}

/// The term for a word of a tool's name as it is spelled, which tells `list_users` from `get_user`.
pub(super) fn spelling_term(word: &str) -> String {
    ["=", word].concat()
}

/// The term for two stems that stand side by side.
pub(super) fn pair_term(first: &str, second: &str) -> String {
    ["+", first, " ", second].concat()
}

impl ServerIndex {
    /// Terms must be pushed in sorted order.
    pub(super) fn push(&mut self, entry: Entry) {
        let ends = (self.text.len() + entry.term.len(), self.postings.len() + entry.postings.len());
        if let (Ok(text), Ok(postings)) = (ends.0.try_into(), ends.1.try_into()) {
            self.text.push_str(entry.term);
            self.postings.extend_from_slice(entry.postings);
            self.bounds.push(Bounds { text, postings, role: entry.role });
        }
    }

    pub(super) fn get(&self, term: &str) -> Option<Entry<'_>> {
        self.starting_with(term).next().filter(|entry| entry.term.len() == term.len())
    }

    pub(super) fn starting_with<'a>(&'a self, prefix: &str) -> impl Iterator<Item = Entry<'a>> {
        let (mut low, mut high) = (0, self.bounds.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.term_bytes(middle) < Some(prefix.as_bytes()) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        (low..)
            .map_while(|at| self.entry(at))
            .take_while(move |entry| entry.term.starts_with(prefix))
    }

    fn term_bytes(&self, at: usize) -> Option<&[u8]> {
        let (start, end) = self.span(at)?;
        self.text.as_bytes().get(start.text as usize..end.text as usize)
    }

    fn entry(&self, at: usize) -> Option<Entry<'_>> {
        let (start, end) = self.span(at)?;
        Some(Entry {
            term: self.text.get(start.text as usize..end.text as usize)?,
            role: end.role,
            postings: self.postings.get(start.postings as usize..end.postings as usize)?,
        })
    }

    fn span(&self, at: usize) -> Option<(Bounds, Bounds)> {
        let end = *self.bounds.get(at)?;
        Some((at.checked_sub(1).map_or(Bounds::default(), |before| self.bounds[before]), end))
    }
}

impl Posting {
    pub(super) fn new(tool: u32, strength: f32, name_share: f32) -> Posting {
        let stored = |fraction: f32| (fraction * FULL_SCALE).ceil() as u8;
        Posting { tool, strength: stored(strength), name_share: stored(name_share) }
    }

    /// The saturated, field-weighted frequency of the term.
    pub(super) fn strength(self) -> f32 {
        f32::from(self.strength) / FULL_SCALE
    }

    /// How much of the tool's name the term accounts for.
    pub(super) fn name_share(self) -> f32 {
        f32::from(self.name_share) / FULL_SCALE
    }
}
