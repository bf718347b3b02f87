//! Finds the terms of a catalog that may stand for one concept of a query.

use std::sync::Arc;

use super::index::Entry;
use super::query::Concept;
use crate::Server;
use crate::words::{is_unspaced, stem};

/// Shorter stems begin too many unrelated words.
const MIN_FRAGMENT_BYTES: usize = 4;

/// Shorter stems hide in too many: `fact` in `artifact`, `port` in `report`.
const MIN_INNER_BYTES: usize = 5;

/// Nearly every shorter word is one slip from another.
const MIN_TYPO_BYTES: usize = 4;

/// From this length a word may have two slips.
const TWO_SLIPS_BYTES: usize = 9;

/// What one server has under a term that may stand for the concept.
pub(super) struct Match<'a> {
    pub(super) likeness: Likeness,
    /// The position among the catalog's servers.
    pub(super) server: usize,
    pub(super) entry: Entry<'a>,
}

/// How a term relates to the query's word, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Same,
    /// The word and its neighbour, written as one.
    Joined,
    Misspelled,
    Equivalent,
    /// One is a part of the other.
    Partial,
}

struct Finder<'a> {
    servers: &'a [Arc<Server>],
    found: Vec<Match<'a>>,
}

/// Sorted by term and then by server, each term under its closest likeness only.
pub(super) fn matches<'a>(servers: &'a [Arc<Server>], concept: &Concept) -> Vec<Match<'a>> {
    let mut finder = Finder { servers, found: Vec::new() };
    finder.add_stem_and_longer(&concept.stem);
    let is_known = finder.found.iter().any(|found| found.likeness == Likeness::Same);
    if !is_known && concept.equivalents.is_empty() && concept.word.is_ascii() {
        finder.add_misspelled(concept);
        finder.add_second_halves(&concept.word);
    }
    for term in &concept.idiom {
        finder.add(term, Likeness::Same);
    }
    for joined in &concept.joined {
        let is_written_so = concept.half_of.as_ref() == Some(joined);
        finder.add(joined, if is_written_so { Likeness::Same } else { Likeness::Joined });
    }
    for equivalent in &concept.equivalents {
        finder.add(equivalent, Likeness::Equivalent);
    }
    for shorter in
        (MIN_FRAGMENT_BYTES..concept.stem.len()).filter_map(|end| concept.stem.get(..end))
    {
        finder.add(shorter, Likeness::Partial);
    }
    finder.add_names_holding(&concept.stem);
    // Stemming turns a final `y` into `i`, which it cannot do in the middle of a name.
    if let Some(start) = concept.stem.strip_suffix('i') {
        finder.add_names_holding(&[start, "y"].concat());
    }

    let mut found = finder.found;
    found.sort_unstable_by_key(|each| (each.entry.term, each.server, each.likeness));
    found.dedup_by_key(|each| (each.entry.term, each.server));
    found
}

/// Every server's entry for exactly `term`.
pub(super) fn exact<'a>(servers: &'a [Arc<Server>], term: &str) -> Vec<Match<'a>> {
    let mut finder = Finder { servers, found: Vec::new() };
    finder.add(term, Likeness::Same);
    finder.found
}

impl<'a> Finder<'a> {
    fn add(&mut self, term: &str, likeness: Likeness) {
        for (server, each) in self.servers.iter().enumerate() {
            self.found.extend(each.index.get(term).map(|entry| Match { likeness, server, entry }));
        }
    }

    fn add_starting_with(&mut self, prefix: &str, likeness_of: impl Fn(&str) -> Option<Likeness>) {
        for (server, each) in self.servers.iter().enumerate() {
            let alike = |entry: Entry<'a>| {
                Some(Match { likeness: likeness_of(entry.term)?, server, entry })
            };
            self.found.extend(each.index.starting_with(prefix).filter_map(alike));
        }
    }

    fn add_stem_and_longer(&mut self, stem: &str) {
        if stem.len() >= MIN_FRAGMENT_BYTES || stem.starts_with(is_unspaced) {
            self.add_starting_with(stem, |term| {
                Some(if term == stem { Likeness::Same } else { Likeness::Partial })
            });
        } else {
            self.add(stem, Likeness::Same);
        }
    }

    /// A slip seldom touches the first letter, which keeps the candidates few.
    fn add_misspelled(&mut self, concept: &Concept) {
        let Concept { word, stem, .. } = concept;
        if word.len() < MIN_TYPO_BYTES || word.contains(|c: char| c.is_ascii_digit()) {
            return;
        }
        let slips = if word.len() >= TWO_SLIPS_BYTES { 2 } else { 1 };
        let letters = letter_set(stem);
        self.add_starting_with(&word[..1], |term| {
            let is_near = term.len().abs_diff(stem.len()) <= slips
                && (letter_set(term) ^ letters).count_ones() as usize <= 2 * slips
                && strsim::osa_distance(term, stem) <= slips;
            is_near.then_some(Likeness::Misspelled)
        });
    }

    /// Finds `page` for `webpage`, where the catalog has both halves.
    fn add_second_halves(&mut self, word: &str) {
        for at in MIN_FRAGMENT_BYTES - 1..=word.len().saturating_sub(MIN_FRAGMENT_BYTES) {
            let first = stem(&word[..at]);
            if self.servers.iter().any(|server| server.index.get(&first).is_some()) {
                self.add(&stem(&word[at..]), Likeness::Partial);
            }
        }
    }

    fn add_names_holding(&mut self, stem: &str) {
        if stem.len() < MIN_INNER_BYTES {
            return;
        }
        for (server, each) in self.servers.iter().enumerate() {
            let names = &each.index.long_name_stems;
            if names.contains(stem) {
                let entries = names
                    .split(' ')
                    .filter(|name| name.contains(stem))
                    .filter_map(|name| each.index.get(name));
                self.found.extend(entries.map(|entry| Match {
                    likeness: Likeness::Partial,
                    server,
                    entry,
                }));
            }
        }
    }
}

/// A bit for each letter present. One slip changes at most two bits, which rules most terms out cheaply.
fn letter_set(word: &str) -> u32 {
    word.bytes().fold(0, |set, byte| set | 1 << (byte % 32))
}
