//! Spells a subject as a person would: `pull requests` for `pull`.

use std::collections::VecDeque;

use super::lexicon::{Lexicon, Term, Word, Wording, ranked};
use super::subjects::{CONVENTION, SHARED_BY_DESCRIPTIONS};

/// Longer phrases are no longer names of things.
const PHRASE_WORDS: usize = 3;

/// A word so short that the descriptions avoid is hardly ever a plain one.
const ACRONYM_LETTERS: usize = 3;

/// A longer word is an identifier or a hash, and would crowd out the rest of a line.
const WORD_BYTES: usize = 32;

/// A set of tools to be put into words, without using the terms in `ignored`.
pub(super) struct Label<'a> {
    pub(super) lexicon: &'a Lexicon<'a>,
    pub(super) tools: &'a [usize],
    pub(super) ignored: &'a [Term],
}

impl<'a> Label<'a> {
    /// The phrase around `term` that the names share, or else the descriptions.
    pub(super) fn of_subject(&self, term: Term) -> String {
        let named = self.phrase(term, |wording| &wording.name);
        match named.is_empty() {
            true => self.spell(&self.phrase(term, |wording| &wording.prose)),
            false => self.spell(&named),
        }
    }

    /// `term` in the longest phrase that several tools share: `knowledge graph`.
    pub(super) fn of_keyword(&self, term: Term) -> String {
        let named = self.phrase(term, |wording| &wording.name);
        let described = self.phrase(term, |wording| &wording.prose);
        let is_shared = self.tools.len() >= SHARED_BY_DESCRIPTIONS;
        let is_fuller = named.is_empty() || (is_shared && described.len() > named.len());
        let mut phrase = if is_fuller { described } else { named };
        // The neighbours that a word has in one tool are chance.
        phrase.retain(|word| self.tools.len() > 1 || word.term == term);
        self.spell(&phrase)
    }

    /// A namespace as its maker spells it. It has several words only if the descriptions agree.
    pub(super) fn of_namespace(&self, term: Term) -> String {
        let named = self.phrase(term, |wording| &wording.name);
        let is_phrase =
            |pair: &[Word]| pair.iter().map(|w| w.term).eq(named.iter().take(2).map(|w| w.term));
        let is_attested = self.wordings().any(|wording| wording.prose.windows(2).any(is_phrase));
        match named.iter().find(|word| word.term == term) {
            Some(word) if !is_attested && !self.lexicon.brand.contains(&term) => self.case(word),
            _ => self.spell(&named),
        }
    }

    /// Whether the descriptions avoid the word, as they do an abbreviation or a code name.
    pub(super) fn is_jargon(&self, term: Term) -> bool {
        let stem = self.lexicon.stem(term);
        let is_use = |word: &Word| {
            word.term == term
                || (stem.len() > ACRONYM_LETTERS && word.text.to_lowercase().contains(stem))
        };
        let uses = self.wordings().filter(|wording| wording.prose.iter().any(is_use));
        4 * uses.count() < self.tools.len()
    }

    fn wordings(&self) -> impl Iterator<Item = &'a Wording<'a>> {
        self.tools.iter().map(|&tool| &self.lexicon.tools[tool])
    }

    fn is_telling(&self, word: &Word) -> bool {
        word.is_noun()
            && !self.ignored.contains(&word.term)
            && !self.lexicon.background.contains(&word.term)
    }

    /// `term` with the neighbours that it nearly always has, each in its most frequent spelling.
    fn phrase(&self, term: Term, part: fn(&'a Wording<'a>) -> &'a [Word<'a>]) -> Vec<Word<'a>> {
        let position =
            |words: &'a [Word]| Some((words, words.iter().position(|w| w.term == term)?));
        let uses: Vec<_> = self.wordings().map(part).filter_map(position).collect();
        let least = (CONVENTION * uses.len() as f32).ceil() as usize;
        let least = least.max(self.tools.len().div_ceil(2));
        let usual = |offset: isize| {
            let words = uses.iter().filter_map(|&(words, at)| {
                let place = at.checked_add_signed(offset)?;
                let later = if offset < 0 { place + 1 } else { place };
                let word = words.get(place)?;
                (offset == 0 || (words[later].continues && self.is_telling(word))).then_some(word)
            });
            let words: Vec<_> = words.collect();
            let &(term, count) = ranked(words.iter().map(|word| word.term)).first()?;
            let spellings = words.iter().filter(|word| word.term == term).map(|word| word.text);
            let &(text, _) = ranked(spellings).first()?;
            let word = words.iter().find(|word| word.text == text)?;
            (offset == 0 || count >= least).then_some(**word)
        };
        let mut phrase = VecDeque::from_iter(usual(0));
        for step in [1, -1] {
            for word in (1..).map_while(|distance| usual(step * distance)) {
                if phrase.len() == PHRASE_WORDS || phrase.iter().any(|w| w.term == word.term) {
                    break;
                }
                match step {
                    1 => phrase.push_back(word),
                    _ => phrase.push_front(word),
                }
            }
        }
        phrase.into()
    }

    /// The phrase as text, in the plural if the tools ever put it so.
    fn spell(&self, phrase: &[Word]) -> String {
        let mut texts: Vec<_> = phrase.iter().map(|word| self.case(word)).collect();
        if let (Some(last), Some(text)) = (phrase.last(), texts.last_mut()) {
            let plural = match text.strip_suffix('y') {
                Some(start) if !start.ends_with(['a', 'e', 'o']) => format!("{start}ies"),
                _ if ["s", "x", "ch", "sh"].iter().any(|end| text.ends_with(end)) => {
                    format!("{text}es")
                }
                _ => format!("{text}s"),
            };
            // A description's first word is its verb: "Commits the staged changes".
            let words = self.wordings().flat_map(|w| w.name.iter().chain(w.prose.iter().skip(1)));
            let mut uses = words.filter(|word| word.term == last.term);
            if uses.any(|word| word.text.eq_ignore_ascii_case(&plural)) || self.is_countable(last) {
                *text = plural;
            }
        }
        texts.join(" ")
    }

    /// Whether a description has the word at the end of a phrase such as "a data source".
    fn is_countable(&self, noun: &Word) -> bool {
        let phrases = self.wordings().flat_map(|wording| {
            wording.prose.chunk_by(|left, right| {
                right.continues && right.is_noun() && (left.is_noun() || left.is_article())
            })
        });
        let mut ends = phrases.filter(|phrase| phrase[0].is_article()).filter_map(<[_]>::last);
        let mut inner = self.wordings().flat_map(|wording| wording.prose.iter().skip(1));
        let is_proper =
            inner.any(|w| w.term == noun.term && w.text.starts_with(char::is_uppercase));
        !is_proper
            && !noun.text.ends_with('s')
            && ends.any(|end| end.text == noun.text.to_lowercase())
    }

    /// Lower case, unless the descriptions write capitals inside the word: `SQL`, `OneNote`.
    fn case(&self, word: &Word) -> String {
        let prose = self.wordings().flat_map(|wording| &wording.prose);
        let same = prose.filter(|w| w.term == word.term && w.text.eq_ignore_ascii_case(word.text));
        let usual = ranked(same.map(|word| word.text)).first().map(|&(text, _)| text);
        let mut text = usual
            .filter(|text| text.chars().skip(1).any(char::is_uppercase))
            .map_or_else(|| word.text.to_lowercase(), str::to_owned);
        text.truncate(text.floor_char_boundary(WORD_BYTES));
        text
    }
}
