//! Writes the summary of a server or group that has none: what it is, its areas, what it can do.
//!
//! The most telling part comes first, because the advertisement keeps as much as it has room for.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::drafts::{Draft, SUMMARY_CHARS, Sources};
use super::emphasis::{Emphasis, VAGUE};
use super::everyday::everyday_words;
use super::labels::Label;
use super::lexicon::{BIG_SERVER, Lexicon, Term, ranked};
use super::statement::statement;
use super::subjects::Subjects;
use super::word_class::{WordClass, listed};
use crate::clauses::shorten;
use crate::line::first_sentence;
use crate::words::{stem, words};

/// A group's summary is one of many in a list.
const GROUP_SUMMARY_CHARS: usize = 110;

/// So few tools are best described by their own first sentences.
const FEW_TOOLS: usize = 3;

/// More areas than this never fit a summary.
const MAX_AREAS: usize = 32;

/// So many areas stand for all the basic tools that are in no group.
const BASIC_AREAS: usize = 3;

/// After so many verbs the rest are rare.
const MAX_VERBS: usize = 6;

/// Verbs that go without saying where a tool has others.
const READING_VERBS: &str = "describe fetch get handle list manage retrieve show";

/// Some part of a group in words, with the number of its tools.
pub(super) type Area = (String, usize);

pub(super) struct Writer<'a> {
    sources: &'a Sources<'a>,
    lexicon: &'a Lexicon<'a>,
    emphasis: Emphasis<'a>,
    everything: Vec<usize>,
    /// The nouns in nearly every name of the server.
    common: Vec<Term>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(sources: &'a Sources<'a>) -> Self {
        let everything: Vec<_> = (0..sources.tools.len()).collect();
        let common = Subjects::find(sources.lexicon, &everything, &[]).common;
        Writer {
            sources,
            lexicon: sources.lexicon,
            emphasis: Emphasis::new(sources),
            everything,
            common,
        }
    }

    /// `parts` are the groups directly under the server, and `loose` the tools in none of them.
    pub(super) fn server_summary(&self, mut parts: Vec<Area>, loose: &[usize]) -> String {
        let Some(first) = self.sources.tools.first() else { return String::new() };
        let statement = statement(self.sources);
        let is_split = !parts.is_empty();
        let sections = if self.everything.len() <= FEW_TOOLS && !is_split {
            statement.map_or_else(|| self.first_sentences(&self.everything), |text| vec![text])
        } else {
            let mut areas = self.areas(loose, &self.common);
            if is_split {
                // Many tools that fit no topic are often the heart of a server.
                let label = Label { lexicon: self.lexicon, tools: loose, ignored: &self.common };
                areas.extend(label.of_miscellany().map(|area| (area, loose.len() / 2)));
                areas.extend(self.basics(loose));
            } else {
                let said = self.lexicon.terms_in(statement.as_deref().unwrap_or_default());
                let is_news =
                    |area: &str| self.lexicon.terms_in(area).iter().any(|t| !said.contains(t));
                areas.retain(|(area, _)| is_news(area));
            }
            parts.extend(areas);
            self.emphasis.weigh(&mut parts, statement.as_deref().unwrap_or_default());
            let theme = self.theme().filter(|theme| statement.is_none() && !listed(VAGUE, theme));
            parts.extend(theme.map(|theme| (theme, usize::MAX)));
            let verbs = if is_split { Vec::new() } else { self.verbs(loose).0 };
            vec![statement.unwrap_or_default(), area_list(parts), verbs.join(", ")]
        };
        let summary = joined(&sections);
        shorten(if summary.is_empty() { &first.name } else { &summary }, SUMMARY_CHARS)
    }

    /// What to call a group in plain words: its label, unless that is jargon.
    pub(super) fn title(&self, draft: &Draft) -> String {
        let title = self.plain(draft.label.clone(), &draft.tools);
        let words = Label { lexicon: self.lexicon, tools: &draft.tools, ignored: &[] };
        // A name alone says nothing to a stranger.
        let is_name = matches!(self.lexicon.terms_in(&title)[..], [term] if words.is_proper(term))
            && everyday_words(&title).next().is_none();
        match is_name.then(|| self.emphasis.thing_of(&draft.tools)).flatten() {
            Some(thing) => format!("{title} {thing}"),
            None => title,
        }
    }

    /// `parts` are the groups directly under it.
    pub(super) fn group_summary(&self, title: &str, draft: &Draft, mut parts: Vec<Area>) -> String {
        let said = self.lexicon.terms_in(&format!("{title} {}", draft.label));
        parts.extend(self.areas(&draft.tools, &[&self.common[..], &said].concat()));
        parts.retain(|(area, _)| area != title);
        let (mut verbs, reading) = self.verbs(&draft.tools);
        verbs.extend(reading.into_iter().take(1));
        let mut details = vec![area_list(parts), verbs.join(", ")];
        if draft.tools.len() == 1 || joined(&details).is_empty() {
            details = self.first_sentences(&draft.tools);
        }
        let details = joined(&details);
        // A name that somebody chose needs no title to explain it.
        let summary = if draft.is_declared { details } else { format!("{title}: {details}") };
        shorten(if summary.is_empty() { title } else { &summary }, GROUP_SUMMARY_CHARS)
    }

    /// What all of a server's tools have in common, besides its name.
    fn theme(&self) -> Option<String> {
        let label = Label { lexicon: self.lexicon, tools: &self.everything, ignored: &[] };
        let mut named = self.common.iter().filter(|term| !self.lexicon.brand.contains(term));
        match named.find(|&&term| self.lexicon.is_in_prose(term)) {
            Some(&term) => Some(label.of_subject(term)),
            None if self.everything.len() < BIG_SERVER => label.of_descriptions(),
            None => None,
        }
    }

    fn areas(&self, tools: &[usize], ignored: &[Term]) -> Vec<Area> {
        let subjects = Subjects::find(self.lexicon, tools, ignored);
        let common = subjects.common.first().map(|&term| (term, tools.to_vec()));
        let all_ignored = [ignored, &subjects.common].concat();
        let mut sets = subjects.sets();
        sets.sort_by_key(|(term, tools)| Reverse((tools.len(), self.lexicon.spread(*term))));
        let sets = sets.into_iter().map(|set| (set, &all_ignored[..]));
        let sets = common.map(|set| (set, ignored)).into_iter().chain(sets);
        let areas = sets.take(MAX_AREAS).map(|((term, tools), ignored)| {
            let label = Label { lexicon: self.lexicon, tools: &tools, ignored }.of_subject(term);
            (self.plain(label, &tools), tools.len())
        });
        areas.collect()
    }

    /// The most mentioned of the tools with a one-word name, which makers give to their basic ones.
    fn basics(&self, loose: &[usize]) -> Vec<Area> {
        let only_word = |&tool: &usize| {
            let words = self.lexicon.tools[tool].name.iter();
            let mut own = words.filter(|word| !self.common.contains(&word.term));
            own.next().filter(|word| word.is_noun() && own.next().is_none())
        };
        let mut words: Vec<_> = loose.iter().filter_map(only_word).collect();
        words.sort_by_key(|word| Reverse(self.lexicon.spread(word.term)));
        let size = words.len() / 2;
        words.iter().take(BASIC_AREAS).map(|word| (word.text.to_lowercase(), size)).collect()
    }

    fn plain(&self, label: String, tools: &[usize]) -> String {
        let words = Label { lexicon: self.lexicon, tools, ignored: &[] };
        match self.lexicon.terms_in(&label)[..] {
            [term] if words.is_jargon(term) => words.meaning_of(&label).unwrap_or(label),
            _ => label,
        }
    }

    /// The verbs that act and those that only read, the most used first.
    fn verbs(&self, tools: &[usize]) -> (Vec<String>, Vec<String>) {
        let words = tools.iter().flat_map(|&tool| &self.lexicon.tools[tool].name);
        let verbs =
            words.filter(|word| matches!(word.class, WordClass::Verb | WordClass::VerbOrNoun));
        let verbs = ranked(verbs.map(|word| word.text.to_lowercase()));
        let (reading, mut acting): (Vec<_>, Vec<_>) =
            verbs.into_iter().map(|(verb, _)| verb).partition(|verb| listed(READING_VERBS, verb));
        acting.truncate(MAX_VERBS);
        (acting, reading)
    }

    fn first_sentences(&self, tools: &[usize]) -> Vec<String> {
        let tools = tools.iter().take(FEW_TOOLS).map(|&tool| self.sources.tools[tool]);
        let sentences = tools.map(|tool| {
            let texts = [first_sentence(&tool.description), &tool.title];
            let is_usable = |text: &&str| {
                text.contains(char::is_alphanumeric) && !self.sources.hidden.shows_in(text)
            };
            let text = texts.into_iter().find(is_usable).unwrap_or(&tool.name);
            shorten(text.trim_end_matches(['.', '。', ':']), GROUP_SUMMARY_CHARS)
        });
        sentences.collect()
    }
}

/// The widest first. A product's name is given once: `wiki pages, comments`.
fn area_list(mut areas: Vec<Area>) -> String {
    areas.sort_by_key(|&(_, size)| Reverse(size));
    areas.truncate(MAX_AREAS);
    let starts = ranked(areas.iter().filter_map(|(area, _)| Some(area.split_once(' ')?.0)));
    let products: Vec<_> =
        starts.iter().filter(|&&(_, n)| n > 2).map(|&(start, _)| start).collect();
    let mut seen = HashSet::new();
    let mut list = Vec::new();
    for (area, _) in &areas {
        let area = match area.split_once(' ') {
            Some((start, rest)) if products.contains(&start) && !seen.insert(start.to_owned()) => {
                rest
            }
            _ => area,
        };
        if !area.is_empty() && seen.insert(words(area).map(|word| stem(&word)).collect()) {
            list.push(area);
        }
    }
    list.join(", ")
}

fn joined(sections: &[String]) -> String {
    let sections = sections.iter().map(String::as_str).filter(|section| !section.is_empty());
    sections.collect::<Vec<_>>().join("; ")
}
