//! Finds where a server says what it is for, and drops the words that any server could say.

use std::collections::BTreeSet;

use super::drafts::Sources;
use super::lexicon::BIG_SERVER;
use super::word_class::{WordClass, listed};
use crate::clauses::shorten;
use crate::clean_line;
use crate::line::sentences;
use crate::words::{is_stop_word, runs, words};

/// It leaves room in a summary for the server's areas.
const STATEMENT_CHARS: usize = 150;

/// A server introduces itself at the start of its text, or not at all.
const OPENING_SENTENCES: usize = 3;

/// Enough of a sentence to hold a preamble and a statement.
const SENTENCE_CHARS: usize = 400;

/// The longest preamble: "This is an unofficial X-based Model Context Protocol (MCP) server".
const PREAMBLE_WORDS: usize = 12;

/// How a server refers to itself.
const SELF: &str = "mcp modelcontextprotocol protocol server";

/// Verbs after which a server says what it offers.
const OFFERS: &str = "allowing allows empower empowers enable enables enabling enhances exposes gives \
    helps let's lets offering offers provide provides providing";

/// The words between a preamble and the point.
const PADDING: &str = "ability access accessing adds against agents ai assistant assistants capabilities clients coding creating designed \
    implementation interact interacting interaction language large llm llms managing model models powerful \
    programmatic resources seamless set simple users working";

/// After "and", these start a second thing that is said of the server, and not of what it offers.
const PREDICATES: &str = "are can has is will";

/// Words of a rule for the model, as against a description.
const RULES: &str = "always before don guidelines if important instructions must never not prefer \
    rules should you";

/// The server's own account of its purpose, from its description or else its instructions.
pub(super) fn statement(sources: &Sources) -> Option<String> {
    let Sources { listing, lexicon, .. } = sources;
    let named: BTreeSet<_> = lexicon.tools.iter().flat_map(|w| &w.name).map(|w| w.term).collect();
    let is_small = lexicon.tools.len() < BIG_SERVER;
    let shared = |text: &str| -> Vec<_> {
        nouns(runs(text).map(str::to_lowercase), sources.server)
            .flat_map(|noun| lexicon.terms_in(&noun))
            .collect()
    };
    // The areas of a big server say more than a sentence that names none of them.
    let is_grounded = |text: &String| {
        let terms = shared(text);
        let in_names = terms.iter().filter(|term| named.contains(term)).count();
        in_names >= 2 || (is_small && in_names + terms.len() >= 2)
    };
    let described = points(listing.description.as_deref(), sources, |_| true).find(|text| {
        nouns(words(text), sources.server).count() >= 2 && (is_small || !shared(text).is_empty())
    });
    let is_description = |sentence: &str| !words(sentence).any(|word| listed(RULES, &word));
    described.or_else(|| {
        points(listing.instructions.as_deref(), sources, is_description).find(is_grounded)
    })
}

/// The point of each of the first sentences that `admits`.
fn points<'a>(
    text: Option<&'a str>,
    sources: &'a Sources,
    admits: impl Fn(&str) -> bool,
) -> impl Iterator<Item = String> {
    let sentences = sentences(text.unwrap_or_default()).map(str::trim);
    let prose = sentences.filter(|sentence| !sentence.is_empty() && !sentence.starts_with('#'));
    // Once a list starts, each sentence is about one of its items.
    let prose = prose.take(OPENING_SENTENCES).take_while(|s| s.starts_with(char::is_alphabetic));
    prose
        .map(|sentence| clean_line(sentence, SENTENCE_CHARS).replace(['*', '`'], ""))
        .map(|sentence| (point(&sentence, sources.server), sentence))
        .filter(move |(point, sentence)| {
            admits(sentence.split_once(point).map_or(point, |(preamble, _)| preamble))
                && admits(point)
                && !point.contains('_')
                && !sources.hidden.shows_in(point)
        })
        .map(|(point, _)| point)
}

/// "An MCP server that provides tools for checking links, for LLMs." is about "checking links".
fn point(sentence: &str, server: &str) -> String {
    let chunks: Vec<_> = sentence.split(' ').collect();
    let bare: Vec<_> = chunks
        .iter()
        .map(|chunk| chunk.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
        .collect();
    let is_padding = |word: &String| {
        WordClass::of(word) == WordClass::Filler
            || [SELF, OFFERS, PADDING].iter().any(|list| listed(list, word))
    };
    let opening = &bare[..bare.len().min(PREAMBLE_WORDS)];
    let is_name = |word: &String| is_padding(word) || server.split('-').any(|part| part == word);
    let is_offer =
        |&at: &usize| listed(OFFERS, &opening[at]) && (at == 0 || is_name(&opening[at - 1]));
    let is_self = |&at: &usize| listed(SELF, &opening[at]) && !bare[at..].iter().all(is_name);
    let preamble = (0..opening.len()).find(is_offer).or_else(|| (0..opening.len()).find(is_self));
    let starts = |&at: &usize| !is_padding(&bare[at]) && !chunks[at].ends_with(')');
    let start = preamble.and_then(|at| (at..bare.len()).find(starts)).unwrap_or(0);

    // In "tools to access logs and search them", the verb is the first of a list.
    let is_verb = start > 1 && bare[start - 2] == "to" && bare[start - 1] == "access";
    // So are the first two of "creating, managing and printing labels".
    let is_gerund = |word: &String| word.ends_with("ing") && !listed(OFFERS, word);
    let listed_before = bare[..start].iter().rev().take_while(|w| is_gerund(w) || *w == "and");
    let start = match bare.get(start).is_some_and(is_gerund) {
        true => start - listed_before.count(),
        false => start - usize::from(is_verb),
    };

    let postscript = |word: &String| listed(SELF, word) || listed("llm llms", word);
    let end = bare[start..].iter().position(postscript).map_or(bare.len(), |n| start + n);
    let is_aside = |pair: &[String]| {
        start > 0 && pair[0] == "and" && (listed(PREDICATES, &pair[1]) || listed(OFFERS, &pair[1]))
    };
    let end = bare[start..end].windows(2).position(is_aside).map_or(end, |n| start + n);
    let is_tail = |word: &String| is_stop_word(word) || listed(PADDING, word) || word == "context";
    let kept = bare[start..end].iter().rposition(|word| !is_tail(word)).map_or(0, |last| last + 1);
    let point = chunks[start..start + kept].join(" ");
    let point = if start > 0 { without_unspaced_preamble(&point) } else { &point };
    shorten(point.trim_end_matches(['.', '。', '!', ':', ',']), STATEMENT_CHARS)
}

/// Chinese puts "MCP" before "server, which…", so the end of the preamble is still there.
fn without_unspaced_preamble(point: &str) -> &str {
    let rest = ['，', '的'].into_iter().find_map(|mark| {
        point.split_once(mark).filter(|(start, _)| start.chars().count() <= PREAMBLE_WORDS)
    });
    rest.map_or(point, |(_, rest)| rest)
}

/// The nouns among `words` that are not in the server's name.
fn nouns(words: impl Iterator<Item = String>, server: &str) -> impl Iterator<Item = String> {
    words.filter(move |word| {
        WordClass::of(word) == WordClass::Noun && !server.split('-').any(|part| part == word)
    })
}
