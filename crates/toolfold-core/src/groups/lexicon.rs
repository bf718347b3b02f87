//! The words of one server's tools, read once for grouping and for summaries.

use std::collections::{BTreeMap, HashMap};

use super::word_class::{WordClass, is_inflected_verb};
use crate::line::first_sentence;
use crate::parsed::ParsedTool;
use crate::words::{compound, is_stop_word, is_unspaced, pieces, runs, stem};

/// A description says what its tool is about in its first words; the rest is usage.
const OPENING_WORDS: usize = 24;

/// No real name has more words, and the bound keeps the work per tool constant.
const NAME_WORDS: usize = 16;

/// Fewer tools than this are read at a glance, as one list of signatures.
pub(super) const BIG_SERVER: usize = 30;

/// A stem, numbered in order of first use.
pub(super) type Term = usize;

/// One use of a word.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    pub(super) term: Term,
    pub(super) class: WordClass,
    /// No punctuation parts it from the word before.
    pub(super) continues: bool,
}

impl Word<'_> {
    pub(super) fn is_noun(&self) -> bool {
        self.class == WordClass::Noun
    }

    pub(super) fn is_article(&self) -> bool {
        matches!(self.text, "a" | "an")
    }

    /// Whether it starts a noun phrase, so that a word right before it is likely a verb.
    pub(super) fn is_determiner(&self) -> bool {
        self.is_article() || matches!(self.text, "all" | "the" | "this" | "your")
    }
}

/// The words of one tool.
pub(super) struct Wording<'a> {
    /// Here only the word that acts as the tool's verb is left as a `VerbOrNoun`.
    pub(super) name: Vec<Word<'a>>,
    /// The opening of the description.
    pub(super) prose: Vec<Word<'a>>,
    /// The nouns of both, sorted, each once.
    pub(super) nouns: Vec<Term>,
}

/// The wording of every visible tool of a server, in the order given.
#[derive(Default)]
pub(super) struct Lexicon<'a> {
    pub(super) tools: Vec<Wording<'a>>,
    /// The words of the server's name, also run together or as initials, which a summary need not repeat.
    pub(super) brand: Vec<Term>,
    /// Those, and the nouns that most tools of a big server have.
    pub(super) background: Vec<Term>,
    stems: Vec<String>,
    terms: HashMap<String, Term>,
    /// By term, how many tools use it as a noun.
    spread: Vec<usize>,
    /// Stemming is the costly step, so each spelling is classified once.
    spellings: HashMap<&'a str, Spelling>,
}

#[derive(Clone, Copy)]
struct Spelling {
    term: Term,
    class: WordClass,
    is_inflected_verb: bool,
}

impl<'a> Lexicon<'a> {
    /// Reads each tool's name and the first sentence of its description.
    pub(super) fn new(server: &str, tools: &[&'a ParsedTool]) -> Self {
        let mut lexicon = Self::default();
        for tool in tools {
            let name = lexicon.read_name(server, &tool.name);
            let prose = lexicon.read_prose(tool);
            let words = name.iter().chain(&prose);
            let mut nouns: Vec<_> = words.filter(|w| w.is_noun()).map(|w| w.term).collect();
            nouns.sort_unstable();
            nouns.dedup();
            for &term in &nouns {
                lexicon.spread[term] += 1;
            }
            lexicon.tools.push(Wording { name, prose, nouns });
        }
        let initials: String = runs(server).filter_map(|word| word.chars().next()).collect();
        let spellings = [server, &server.replace('-', ""), &initials];
        lexicon.brand = lexicon.terms_in(&spellings.join(" "));
        let is_usual =
            |&term: &Term| tools.len() >= BIG_SERVER && 2 * lexicon.spread[term] > tools.len();
        let usual = (0..lexicon.spread.len()).filter(is_usual);
        lexicon.background = usual.chain(lexicon.brand.clone()).collect();
        lexicon
    }

    pub(super) fn stem(&self, term: Term) -> &str {
        &self.stems[term]
    }

    pub(super) fn spread(&self, term: Term) -> usize {
        self.spread[term]
    }

    /// The terms of those words of `text` that some tool uses too.
    pub(super) fn terms_in(&self, text: &str) -> Vec<Term> {
        let known = |word: &str| self.terms.get(&stem(&word.to_lowercase())).copied();
        runs(text).filter_map(known).collect()
    }

    fn read_name(&mut self, server: &str, name: &'a str) -> Vec<Word<'a>> {
        let texts = runs(name).flat_map(pieces).take(NAME_WORDS);
        let mut words: Vec<_> = texts.map(|text| self.word(text, true).0).collect();
        let is_brand = |word: &Word| server.split('-').any(|s| s.eq_ignore_ascii_case(word.text));
        if let [first, _, ..] = &mut words[..]
            && is_brand(first)
        {
            first.class = WordClass::Filler;
        }
        let mut has_verb = words.iter().any(|word| word.class == WordClass::Verb);
        for word in words.iter_mut().filter(|word| word.class == WordClass::VerbOrNoun) {
            if std::mem::replace(&mut has_verb, true) {
                word.class = WordClass::Noun;
            }
        }
        words
    }

    /// Prose is not split at changes of case, which there mark a brand or an identifier.
    fn read_prose(&mut self, tool: &'a ParsedTool) -> Vec<Word<'a>> {
        let mut words = Vec::new();
        let mut ended_cleanly = false;
        for chunk in first_sentence(&tool.description).split_whitespace().take(OPENING_WORDS) {
            if is_code(chunk, tool) {
                ended_cleanly = false;
                continue;
            }
            let mut continues = ended_cleanly && chunk.starts_with(char::is_alphanumeric);
            for text in runs(chunk).take(NAME_WORDS) {
                let (mut word, is_verb) = self.word(text, std::mem::take(&mut continues));
                if is_verb {
                    word.class = WordClass::Verb;
                }
                words.push(word);
            }
            ended_cleanly = chunk.ends_with(char::is_alphanumeric);
        }
        for at in 1..words.len() {
            let (before, word) = (words[at - 1], words[at]);
            // "a load balancer" and "a sorted set" are things, and "a list of" is only a wrapper.
            let next = words.get(at + 1).filter(|next| next.continues).map(|next| next.text);
            let ends_phrase = before.is_noun() && next.is_none_or(is_stop_word);
            let is_thing =
                word.continues && (before.is_article() || ends_phrase) && next != Some("of");
            if is_thing && word.class != WordClass::Filler {
                words[at].class = WordClass::Noun;
            }
        }
        words
    }

    /// The word, and whether prose would read it as a verb.
    fn word(&mut self, text: &'a str, continues: bool) -> (Word<'a>, bool) {
        let spelling = *self.spellings.entry(text).or_insert_with(|| {
            let lower = text.to_lowercase();
            let term = *self.terms.entry(stem(&lower)).or_insert_with_key(|stem| {
                self.stems.push(stem.clone());
                self.spread.push(0);
                self.stems.len() - 1
            });
            // Without spaces there is no telling where a word that could be shown ends.
            let class = match text.starts_with(is_unspaced) {
                true => WordClass::Filler,
                false => WordClass::of(&lower),
            };
            Spelling { term, class, is_inflected_verb: is_inflected_verb(&lower) }
        });
        let Spelling { term, class, is_inflected_verb } = spelling;
        (Word { text, term, class, continues }, is_inflected_verb)
    }
}

/// Whether a piece of a description is a link, a path, or the name of a tool or a parameter.
fn is_code(chunk: &str, tool: &ParsedTool) -> bool {
    let bare = chunk.trim_matches(|c: char| !c.is_alphanumeric());
    let is_parameter = || tool.parameters.iter().any(|parameter| parameter.name == bare);
    let is_path = chunk.starts_with('/') || chunk.contains("://");
    is_path || chunk.contains('_') || (compound(bare).is_some() && is_parameter())
}

/// How often each item occurs.
pub(super) fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

/// The items with their counts, the most frequent first and equals in their own order.
pub(super) fn ranked<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts: Vec<_> = tally(items).into_iter().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}
