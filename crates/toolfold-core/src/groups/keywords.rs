//! Picks the few nouns that stand for a set of tools.
//!
//! Each noun is some chance that a person who wants a tool would ask by it. The next keyword is the
//! one that adds most to those chances for its length. A tool that a keyword has covered counts for
//! less from then on, so every topic is named before any is named again.

use std::collections::{BTreeMap, BTreeSet};

use super::drafts::Sources;
use super::labels::Label;
use super::lexicon::{Term, Word, Wording};
use crate::line::first_sentence;
use crate::words::is_stop_word;

/// The chance that a tool is asked for by a noun of its name.
const NAMED: f32 = 0.6;

/// The same for a word of its name that no description uses: an abbreviation or a code name.
const JARGON: f32 = 0.2;

/// The same for a noun of its first sentence.
const DESCRIBED: f32 = 0.5;

/// The most that these add up to, for a noun that a tool has more than once.
const SUREST: f32 = 0.8;

/// How much more a noun is worth if the server introduces itself with it.
const INTRODUCED: f32 = 2.0;

/// What any program has, and so tells no server from another.
const VAGUE: &str = "content data element entity entry field item metadata object option pagination \
    property resource type value";

/// How much less such a noun is worth.
const VAGUENESS: f32 = 0.3;

/// Any word costs a token, so a short one is no cheaper than one of so many letters.
const SHORT_WORD: usize = 5;

/// What a word costs besides its letters, in letters.
const WORD_OVERHEAD: usize = 3;

/// A lower-case word so short, which no name has, is seldom a noun.
const PARTICLE_LETTERS: usize = 3;

/// What to pick keywords for.
pub(super) struct Keywords<'a> {
    pub(super) sources: &'a Sources<'a>,
    pub(super) tools: &'a [usize],
    /// Terms that go without saying.
    pub(super) ignored: &'a [Term],
    /// Terms of the server's own account of itself.
    pub(super) introduced: &'a [Term],
}

#[derive(Default)]
struct Candidate {
    /// By position in [`Keywords::tools`], the chance that the tool is asked for by this noun.
    chances: BTreeMap<usize, f32>,
    /// What its gain is multiplied by.
    worth: f32,
}

impl Keywords<'_> {
    /// At most `count` words or fixed phrases, the most telling first. No word is in two of them.
    pub(super) fn pick(&self, count: usize) -> Vec<String> {
        let lexicon = self.sources.lexicon;
        let mut candidates = self.candidates();
        let mut uncovered = vec![1.0; self.tools.len()];
        let mut said = self.ignored.to_vec();
        let mut keywords = Vec::new();
        while keywords.len() < count {
            let gains = candidates.iter().rev().map(|(&term, it)| (term, it.gain(&uncovered)));
            let Some((term, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let tools = Vec::from_iter(candidates[&term].chances.keys().map(|&at| self.tools[at]));
            let label = Label { lexicon, tools: &tools, ignored: &said };
            let keyword = label.of_keyword(term);
            for term in lexicon.terms_in(&keyword).into_iter().chain([term]) {
                for (at, chance) in candidates.remove(&term).unwrap_or_default().chances {
                    uncovered[at] *= 1.0 - chance;
                }
                said.push(term);
            }
            keywords.push(keyword);
        }
        keywords
    }

    fn candidates(&self) -> BTreeMap<Term, Candidate> {
        let Sources { lexicon, hidden, tools, .. } = self.sources;
        let wordings = || self.tools.iter().map(|&tool| &lexicon.tools[tool]);
        let in_prose: BTreeSet<_> = wordings().flat_map(|w| &w.prose).map(|w| w.term).collect();
        let things: BTreeSet<_> = wordings().flat_map(things).collect();
        let is_eligible = |word: &&Word| {
            word.is_noun() && things.contains(&word.term) && !self.ignored.contains(&word.term)
        };
        let vague = lexicon.terms_in(VAGUE);
        let mut candidates: BTreeMap<Term, Candidate> = BTreeMap::new();
        for (at, wording) in wordings().enumerate() {
            // Descriptions in another language avoid the plainest of English words too.
            let is_english = wording.prose.iter().any(|word| is_stop_word(word.text));
            let named = wording.name.iter().filter(is_eligible).map(|word| {
                (word, if is_english && !in_prose.contains(&word.term) { JARGON } else { NAMED })
            });
            let is_discreet = !hidden.shows_in(first_sentence(&tools[self.tools[at]].description));
            // A description's first word is its verb.
            let described =
                wording.prose.iter().skip(1).filter(is_eligible).filter(|_| is_discreet);
            for (word, chance) in named.chain(described.map(|word| (word, DESCRIBED))) {
                let candidate =
                    candidates.entry(word.term).or_insert_with(|| self.candidate(word, &vague));
                let known = candidate.chances.entry(at).or_default();
                *known = SUREST.min(*known + chance);
            }
        }
        candidates
    }

    fn candidate(&self, word: &Word, vague: &[Term]) -> Candidate {
        let worth = match word.term {
            term if vague.contains(&term) => VAGUENESS,
            term if self.introduced.contains(&term) => INTRODUCED,
            _ => 1.0,
        };
        let cost = word.text.len().max(SHORT_WORD) + WORD_OVERHEAD;
        Candidate { chances: BTreeMap::new(), worth: worth / cost as f32 }
    }
}

impl Candidate {
    fn gain(&self, uncovered: &[f32]) -> f32 {
        self.worth * self.chances.iter().map(|(&at, chance)| uncovered[at] * chance).sum::<f32>()
    }
}

/// The terms that a tool shows to be things: those of its name, and those that end a phrase of its
/// description. That tells the nouns from the adjectives and verbs that no list has.
fn things<'a>(wording: &'a Wording) -> impl Iterator<Item = Term> + 'a {
    let ends = wording.prose.iter().enumerate().filter(|&(at, word)| {
        let next = wording.prose.get(at + 1).filter(|next| next.continues);
        let is_last = next.is_none_or(|next| is_stop_word(next.text) && !next.is_determiner());
        is_last && could_be_a_thing(word.text)
    });
    let words = wording.name.iter().chain(ends.map(|(_, word)| word));
    words.filter(|word| word.is_noun()).map(|word| word.term)
}

/// No participle or adverb, no particle such as the `up` of `up-to-date`, and no id or number.
fn could_be_a_thing(word: &str) -> bool {
    let is_particle = word.len() <= PARTICLE_LETTERS && word.starts_with(char::is_lowercase);
    let is_id = word.matches(char::is_numeric).nth(1).is_some();
    // `good` ends a phrase as an adverb does: "delete it for good".
    let is_adverb = word.ends_with("ly") || word == "good";
    !is_particle && !is_id && !word.ends_with("ed") && !is_adverb
}
