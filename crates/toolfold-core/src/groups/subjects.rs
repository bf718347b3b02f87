//! Finds the noun that each tool is about, from the way that its siblings are named.

use std::collections::{BTreeMap, BTreeSet};

use super::lexicon::{Lexicon, Term, Word, tally};
use super::word_class::WordClass;

/// The share of names that must agree before a pattern counts as a convention. It leaves room for
/// the few odd names that every server has.
pub(super) const CONVENTION: f32 = 0.8;

/// Prose is noisier than names, so it takes this many descriptions to make a subject.
pub(super) const SHARED_BY_DESCRIPTIONS: usize = 3;

/// What follows so many words of a description is about options.
const MAIN_CLAUSE_WORDS: usize = 9;

/// A set of tools, each with its subject.
pub(super) struct Subjects {
    /// Nouns that nearly every name has, and that therefore tell no tool from another.
    pub(super) common: Vec<Term>,
    /// Names start with their area (`billing_invoice_get`), which is then the maker's own grouping.
    pub(super) is_namespaced: bool,
    pub(super) tools: Vec<Placed>,
}

pub(super) struct Placed {
    pub(super) tool: usize,
    /// The nouns of its name, in order.
    pub(super) nouns: Vec<Term>,
    pub(super) subject: Option<Term>,
}

impl Subjects {
    /// The subjects of `tools`, none of which is one of `ignored`.
    pub(super) fn find(lexicon: &Lexicon, tools: &[usize], ignored: &[Term]) -> Self {
        let name = |tool: usize| lexicon.tools[tool].name.iter();
        let uses = tally(tools.iter().flat_map(|&tool| {
            let nouns = name(tool).filter(|word| word.is_noun());
            nouns.map(|word| word.term).collect::<BTreeSet<_>>()
        }));
        let is_common = |count: usize| count > 1 && count as f32 >= CONVENTION * tools.len() as f32;
        let common = uses.iter().filter(|&(term, &n)| is_common(n) && !ignored.contains(term));
        let common: Vec<_> = common.map(|(&term, _)| term).collect();

        let is_telling = |word: &&Word| {
            word.class != WordClass::Filler
                && !(word.is_noun()
                    && (ignored.contains(&word.term) || common.contains(&word.term)))
        };
        let names: Vec<Vec<_>> =
            tools.iter().map(|&tool| name(tool).filter(is_telling).collect()).collect();
        let prefixed = names.iter().filter(|name| name.len() > 1 && name[0].is_noun());
        let is_namespaced = is_common(prefixed.count());

        let mut nouns: Vec<_> = names.iter().map(|name| nouns_of(name, is_namespaced)).collect();
        drop_unlisted_verbs(&names, &mut nouns);
        let leads = tally(nouns.iter().filter_map(|nouns| nouns.first().copied()));
        let tools = tools.iter().zip(&names).zip(nouns).map(|((&tool, name), nouns)| {
            let led = |term: &Term| leads.get(term).copied().unwrap_or(0);
            let used = |term: &Term| uses.get(term).copied().unwrap_or(1);
            let is_established =
                |term: &&Term| led(term) > 1 && (name[0].is_noun() || 2 * led(term) >= used(term));
            // A noun that leads many names, and seldom trails, is an area rather than a part.
            let standing = |term: &&Term| 1000 * led(term) * led(term) / used(term);
            let first = nouns.first().filter(|term| is_namespaced || is_established(term));
            let subject = first.or_else(|| nouns.iter().rev().max_by_key(standing)).copied();
            Placed { tool, nouns, subject }
        });
        let mut subjects = Self { common, is_namespaced, tools: tools.collect() };
        if !is_namespaced {
            subjects.unite_loners(lexicon, ignored);
        }
        subjects
    }

    /// The tools of each subject, the largest set first.
    pub(super) fn sets(&self) -> Vec<(Term, Vec<usize>)> {
        let mut sets: BTreeMap<Term, Vec<usize>> = BTreeMap::new();
        for placed in &self.tools {
            if let Some(subject) = placed.subject {
                sets.entry(subject).or_default().push(placed.tool);
            }
        }
        let mut sets: Vec<_> = sets.into_iter().collect();
        sets.sort_by_key(|(_, tools)| std::cmp::Reverse(tools.len()));
        sets
    }

    /// How many tools each subject has.
    pub(super) fn sizes(&self) -> BTreeMap<Term, usize> {
        tally(self.tools.iter().filter_map(|placed| placed.subject))
    }

    /// Gives tools that are alone a noun that they share: `bar_chart` and `pie_chart` are charts.
    /// A name that is one word of jargon, such as `hdel`, is read through its description.
    fn unite_loners(&mut self, lexicon: &Lexicon, ignored: &[Term]) {
        let (sizes, total) = (self.sizes(), self.tools.len());
        let is_alone = |placed: &&mut Placed| placed.subject.is_some_and(|s| sizes[&s] == 1);
        let loners: Vec<_> = self.tools.iter_mut().filter(is_alone).collect();
        let candidates = |placed: &Placed| {
            let wording = &lexicon.tools[placed.tool];
            let is_jargon = wording.name.len() == 1
                && wording.prose.iter().all(|word| Some(word.term) != placed.subject);
            let is_specific =
                |term: &&Term| 3 * lexicon.spread(**term) <= total && !ignored.contains(term);
            match is_jargon {
                true => {
                    let nouns = wording
                        .prose
                        .iter()
                        .take(MAIN_CLAUSE_WORDS)
                        .skip(1)
                        .filter(|word| word.is_noun());
                    let nouns = nouns.map(|word| &word.term).filter(is_specific).copied().collect();
                    (nouns, SHARED_BY_DESCRIPTIONS)
                }
                false => (BTreeSet::from_iter(placed.nouns.iter().copied()), 2),
            }
        };
        let candidates: Vec<_> = loners.iter().map(|placed| candidates(placed)).collect();
        let shared = tally(candidates.iter().flat_map(|(terms, _)| terms));
        for (placed, (terms, least)) in loners.into_iter().zip(&candidates) {
            let best = terms.iter().rev().max_by_key(|term| shared[term]);
            placed.subject = best.filter(|term| shared[term] >= *least).copied().or(placed.subject);
        }
    }
}

/// Among namespaces, `search_index_query` is in the area `search`.
fn nouns_of(name: &[&Word], is_namespaced: bool) -> Vec<Term> {
    let is_area = |at: usize, word: &Word| {
        is_namespaced && at == 0 && name.len() > 1 && word.class == WordClass::VerbOrNoun
    };
    let nouns = name.iter().enumerate().filter(|&(at, word)| word.is_noun() || is_area(at, word));
    nouns.map(|(_, word)| word.term).collect()
}

/// No list has every verb. A word is taken for one if it only ever starts names that have no other
/// verb, and is followed by a subject that other tools have: `reboot_server`.
fn drop_unlisted_verbs(names: &[Vec<&Word>], nouns: &mut [Vec<Term>]) {
    let has_verb = |name: &[&Word]| name.iter().any(|word| !word.is_noun());
    let mut proven = BTreeSet::new();
    let mut leading = Vec::new();
    for (name, nouns) in names.iter().zip(&*nouns) {
        proven.extend(nouns.iter().skip(usize::from(!has_verb(name))).copied());
        leading.extend(nouns.first().filter(|_| has_verb(name)).copied());
    }
    let leads = tally(leading);
    for nouns in nouns {
        if let [first, rest @ ..] = &nouns[..]
            && !proven.contains(first)
            && rest.iter().any(|term| leads.get(term).is_some_and(|&count| count > 1))
        {
            nouns.remove(0);
        }
    }
}
