//! Decides what a server's summary leads with: what it is for, in words that a stranger knows.
//!
//! Names tell what tools act on (`objects`, `keys`). That the objects are contacts in a CRM, or the
//! keys in a database, the descriptions say only in passing.

use std::collections::{BTreeSet, HashSet};

use super::drafts::Sources;
use super::everyday::{Everyday, everyday_words};
use super::lexicon::{ranked, tally};
use super::summaries::Area;
use super::word_class::listed;
use crate::line::first_sentence;
use crate::parsed::ParsedTool;

/// What any program has.
pub(super) const VAGUE: &str =
    "data elements entities entries fields items objects properties resources values";

/// What each tool of an area counts for, by the area's best word. Each step doubles it.
const VAGUE_WEIGHT: usize = 1;
const WEIGHT: usize = 2;
const THING_WEIGHT: usize = 4;
const FIELD_WEIGHT: usize = 8;

/// A description names its product within so many words, or not at all.
const NAMING_WORDS: usize = 60;

/// A field that one description in so many names is a part of what the server does.
const FIELD_SHARE: usize = 20;

/// Two descriptions share a word by chance.
const LEAST_MENTIONS: usize = 3;

/// Things come up in passing far more often than fields do.
const THING_SHARE: usize = 8;

/// Any server has a parameter or two about email or dates, so it takes this many tools to show a field.
const LEAST_TAKERS: usize = 8;

/// Parameters that list things for one tool in so many give the kinds of object that the server holds.
const KINDS_SHARE: usize = 3;

/// More would push out what the names say.
const MAX_WORDS: usize = 3;

pub(super) struct Emphasis<'a> {
    sources: &'a Sources<'a>,
    /// The everyday words of the descriptions' first sentences, with how many have each.
    openings: Vec<(Everyday, usize)>,
}

impl<'a> Emphasis<'a> {
    pub(super) fn new(sources: &'a Sources<'a>) -> Self {
        Emphasis { sources, openings: mentions(sources.tools, opening_words) }
    }

    /// Adds what the descriptions keep coming back to, unless `statement` says it, and weighs each area.
    pub(super) fn weigh(&self, areas: &mut Vec<Area>, statement: &str) {
        self.widen_products(areas);
        let said = everyday_words(statement).chain(everyday_words(self.sources.server));
        let said: HashSet<_> = said.map(|word| word.text).collect();
        for (word, count) in themes(self.sources, &self.openings) {
            // A small area with the word among others is one case of it, and cannot stand for it.
            let stands_for = |(area, size): &&mut Area| {
                everyday_words(area).any(|own| own == word)
                    && (!area.contains(' ') || !word.is_field || 2 * *size >= count)
            };
            match areas.iter_mut().filter(stands_for).max_by_key(|(_, size)| *size) {
                Some((area, size)) if !area.contains(' ') => *size = count.max(*size),
                None if !said.contains(word.text) => areas.push((word.text.to_owned(), count)),
                _ => {}
            }
        }
        for area in areas {
            area.1 *= weight(area);
        }
    }

    /// The thing that most of `tools` are about, and few of the server's others.
    pub(super) fn thing_of(&self, tools: &[usize]) -> Option<&'static str> {
        let tools: Vec<_> = tools.iter().map(|&tool| self.sources.tools[tool]).collect();
        let is_own = |&(word, count): &(Everyday, usize)| {
            count > 1
                && 2 * count >= tools.len()
                && self.openings.iter().any(|&(other, all)| other == word && 3 * count >= all)
        };
        let found = mentions(&tools, opening_words).into_iter().filter(is_own);
        found.min_by_key(|(word, _)| word.is_field).map(|(word, _)| word.text)
    }

    /// An area that other tools' descriptions name too, with a capital, is a product that spans them all.
    fn widen_products(&self, areas: &mut [Area]) {
        let names = tally(self.sources.tools.iter().flat_map(|tool| {
            let words: Vec<_> = tool.description.split_whitespace().take(NAMING_WORDS).collect();
            let inner = words.windows(2).filter(|pair| pair[0].ends_with(char::is_lowercase));
            let inner = inner.map(|pair| pair[1].trim_end_matches(['.', ',']));
            inner.filter(|word| word.starts_with(char::is_uppercase)).collect::<BTreeSet<_>>()
        }));
        for (area, size) in areas.iter_mut().filter(|(a, _)| everyday_words(a).next().is_none()) {
            let (first, rest) = area.split_at(area.ceil_char_boundary(1));
            let name = first.to_uppercase() + rest;
            if let Some(&count) = names.get(name.as_str()).filter(|&&n| n > LEAST_TAKERS.max(*size))
            {
                (*area, *size) = (name, count);
            }
        }
    }
}

fn weight((area, size): &Area) -> usize {
    // The phrase of a single tool is a detail, whatever words it has.
    let words = everyday_words(area).filter(|_| *size > 1 || !area.contains(' '));
    let best = words.map(|word| if word.is_field { FIELD_WEIGHT } else { THING_WEIGHT }).max();
    best.unwrap_or(if listed(VAGUE, area) { VAGUE_WEIGHT } else { WEIGHT })
}

fn opening_words(tool: &ParsedTool) -> BTreeSet<Everyday> {
    everyday_words(first_sentence(&tool.description)).collect()
}

/// The fields and things that a server keeps coming back to, each with a number of tools that it stands for.
fn themes(sources: &Sources, openings: &[(Everyday, usize)]) -> Vec<(Everyday, usize)> {
    let Sources { tools, boilerplate, .. } = sources;
    let is_shared =
        |count: usize, share: usize| count >= LEAST_MENTIONS && count * share >= tools.len();
    let shared: BTreeSet<_> = boilerplate.sentences().flat_map(everyday_words).collect();
    let described = mentions(tools, |tool| everyday_words(&tool.description).collect());
    let taken = mentions(tools, |tool| {
        let own =
            tool.parameters.iter().filter(|p| !boilerplate.is_common_option(&p.name, p.required));
        own.flat_map(|parameter| everyday_words(&parameter.description)).collect()
    });

    let repeated = shared.iter().map(|&word| (word, tools.len() / 4));
    let described_fields = described.iter().copied().filter(|&(_, n)| is_shared(n, FIELD_SHARE));
    let mut fields: Vec<_> = repeated.chain(described_fields).filter(|(w, _)| w.is_field).collect();
    if fields.is_empty() {
        let is_field = |&(word, n): &(Everyday, usize)| word.is_field && n >= LEAST_TAKERS;
        fields.extend(taken.iter().copied().filter(is_field));
    }
    let things =
        openings.iter().copied().filter(|&(w, n)| !w.is_field && is_shared(n, THING_SHARE));
    let is_kind = |&(word, n): &(Everyday, usize)| {
        !word.is_field && n >= LEAST_TAKERS && is_shared(n, KINDS_SHARE)
    };
    let mut kinds: Vec<_> = taken.into_iter().filter(is_kind).collect();
    // One or two are only what most tools take, such as a file name, and no list of kinds.
    if kinds.len() < MAX_WORDS {
        kinds.clear();
    }
    // Of a long list, the descriptions' own examples are the ones that matter.
    kinds.retain(|&(word, _)| tools.iter().any(|t| t.description.contains(word.text)));
    let kinds = kinds.into_iter().map(|(word, count)| (word, count / KINDS_SHARE));

    let themes = fields.into_iter().take(MAX_WORDS).chain(things.take(MAX_WORDS));
    let themes = themes.chain(kinds.take(MAX_WORDS + 1));
    themes.filter(|(word, _)| !sources.hidden.shows_in(word.text)).collect()
}

/// Each word with the number of `tools` in which `read` finds it, the commonest first.
fn mentions(
    tools: &[&ParsedTool],
    read: impl Fn(&ParsedTool) -> BTreeSet<Everyday>,
) -> Vec<(Everyday, usize)> {
    ranked(tools.iter().flat_map(|tool| read(tool)))
}
