//! Writes the summary of a server or group that has none: what its tools are about, and what they do.
//!
//! The most telling part comes first, because the advertisement keeps as much as it has room for.

use super::drafts::{Draft, SUMMARY_CHARS, Sources};
use super::keywords::Keywords;
use super::labels::Label;
use super::lexicon::{Term, ranked};
use super::word_class::{WordClass, listed};
use crate::clauses::shorten;
use crate::clean_line;
use crate::line::first_sentence;
use crate::words::words;

/// A group's summary is one of many in a list.
const GROUP_SUMMARY_CHARS: usize = 110;

/// More than this never fit a server's summary.
const SERVER_KEYWORDS: usize = 28;

/// A group has one subject, so its verbs soon say more than further nouns.
const GROUP_KEYWORDS: usize = 4;

/// So few tools, with fewer keywords still, are best described by their own first sentences.
const FEW_TOOLS: usize = 3;

/// A server introduces itself at the start of its text, or not at all.
const INTRODUCTION_CHARS: usize = 300;

/// After so many verbs the rest are rare.
const MAX_VERBS: usize = 6;

/// Verbs that go without saying where a tool has others.
const READING_VERBS: &str = "describe fetch get handle list manage retrieve show";

/// Words of a rule for the model, as against a description.
const RULES: &str = "always first important must never should when whenever you";

pub(super) fn server_summary(sources: &Sources) -> String {
    let Sources { lexicon, listing, .. } = sources;
    let tools = &Vec::from_iter(0..sources.tools.len());
    let introductions = [&listing.description, &listing.instructions].into_iter().flatten();
    let introduced = &Vec::from_iter(
        introductions.flat_map(|text| lexicon.terms_in(&clean_line(text, INTRODUCTION_CHARS))),
    );
    let keywords =
        Keywords { sources, tools, ignored: &lexicon.brand, introduced }.pick(SERVER_KEYWORDS);
    let is_sparse = keywords.len() < FEW_TOOLS && tools.len() <= FEW_TOOLS;
    let prefers_sentences = keywords.is_empty() || is_sparse;
    shorten(&details(sources, tools, &keywords, prefers_sentences), SUMMARY_CHARS)
}

/// `tools` are the group's own and those of the groups under it.
pub(super) fn group_summary(sources: &Sources, draft: &Draft, tools: &[usize]) -> String {
    let lexicon = sources.lexicon;
    let named = lexicon.terms_in(&draft.label);
    let ignored = &[&lexicon.background[..], &named].concat();
    let mut keywords = Keywords { sources, tools, ignored, introduced: &[] }.pick(GROUP_KEYWORDS);

    // Where the descriptions avoid the label, what they say instead is its meaning.
    let is_jargon = |&term: &Term| Label { lexicon, tools, ignored }.is_jargon(term);
    let is_plain = |keyword: &String| !lexicon.terms_in(keyword).iter().any(is_jargon);
    let is_explained = !draft.is_declared
        && matches!(&named[..], [term] if is_jargon(term))
        && keywords.first().is_some_and(is_plain);
    let title = if is_explained { keywords.remove(0) } else { draft.label.clone() };

    let details = details(sources, tools, &keywords, tools.len() == 1);
    // A name that somebody chose needs no title to explain it.
    let summary = if draft.is_declared { details } else { format!("{title}: {details}") };
    shorten(&summary, GROUP_SUMMARY_CHARS)
}

/// The keywords and verbs or the first sentences, whichever there are, and else the tools' names.
fn details(
    sources: &Sources,
    tools: &[usize],
    keywords: &[String],
    prefers_sentences: bool,
) -> String {
    let lists = [keywords.join(", "), verbs(sources, tools, keywords).join(", ")];
    let lists = Vec::from_iter(lists.into_iter().filter(|list| !list.is_empty()));
    let few = &tools[..tools.len().min(FEW_TOOLS)];
    let names = few.iter().map(|&tool| sources.tools[tool].name.clone()).collect();
    let mut choices = [lists, first_sentences(sources, few), names];
    if prefers_sentences {
        choices.swap(0, 1);
    }
    choices.into_iter().find(|parts| !parts.is_empty()).unwrap_or_default().join("; ")
}

/// The verbs that act, the most used first, and then the commonest of those that only read.
fn verbs(sources: &Sources, tools: &[usize], keywords: &[String]) -> Vec<String> {
    let lexicon = sources.lexicon;
    let said = [lexicon.terms_in(&keywords.join(" ")), lexicon.brand.clone()].concat();
    let words = tools.iter().flat_map(|&tool| &lexicon.tools[tool].name);
    let verbs = words.filter(|word| {
        matches!(word.class, WordClass::Verb | WordClass::VerbOrNoun) && !said.contains(&word.term)
    });
    let verbs = ranked(verbs.map(|word| word.text.to_lowercase()));
    let (reading, acting): (Vec<_>, Vec<_>) =
        verbs.into_iter().map(|(verb, _)| verb).partition(|verb| listed(READING_VERBS, verb));
    acting.into_iter().take(MAX_VERBS).chain(reading.into_iter().take(1)).collect()
}

/// What each tool says that it does, unless that is an order or has been said.
fn first_sentences(sources: &Sources, tools: &[usize]) -> Vec<String> {
    let is_usable = |text: &&str| {
        text.contains(char::is_alphanumeric)
            && !sources.hidden.shows_in(text)
            && !words(text).any(|word| listed(RULES, &word))
            && words(text).next().is_none_or(|word| word != "use")
    };
    let mut sentences = Vec::new();
    for tool in tools.iter().map(|&tool| sources.tools[tool]) {
        let text = [first_sentence(&tool.description), &tool.title].into_iter().find(is_usable);
        let text =
            text.map(|it| shorten(it.trim_end_matches(['.', '。', ':']), GROUP_SUMMARY_CHARS));
        sentences.extend(text.filter(|text| !sentences.contains(text)));
    }
    sentences
}
