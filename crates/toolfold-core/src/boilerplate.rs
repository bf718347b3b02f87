//! The text that a server repeats across its descriptions. It is the first to go when one must be short.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::line::sentences;
use crate::parsed::ParsedTool;

/// Fewer tools than this share a sentence because they are alike, not because of a template.
const MIN_REPEATS: usize = 4;

/// On a smaller server, a parameter that most tools take is what the server is about.
const MIN_TAKERS_OF_AN_OPTION: usize = 12;

/// A label in front of every description, such as `[Product] `, is no longer than this.
const MAX_LABEL_BYTES: usize = 48;

pub(crate) static NONE: Boilerplate =
    Boilerplate { sentences: BTreeSet::new(), label: String::new(), options: BTreeSet::new() };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Boilerplate {
    /// Sentences that at least a quarter of the descriptions hold.
    sentences: BTreeSet<String>,
    /// What nearly all descriptions start with, up to a separator.
    label: String,
    /// Options that the server adds to most of its tools, such as a retry count.
    options: BTreeSet<String>,
}

impl Boilerplate {
    pub(crate) fn find(tools: &[ParsedTool]) -> Boilerplate {
        let distinct_sentences = tools.iter().flat_map(|tool| {
            let parts = sentences(&tool.description).map(str::trim);
            parts.filter(|sentence| sentence.contains(char::is_alphabetic)).collect::<HashSet<_>>()
        });
        let labels = tools.iter().flat_map(|tool| labels(tool.description.trim_start()));
        let options =
            tools.iter().flat_map(|tool| &tool.parameters).filter(|parameter| !parameter.required);
        let most = MIN_TAKERS_OF_AN_OPTION.max(tools.len() / 2 + 1);
        Boilerplate {
            options: repeated(options.map(|option| option.name.as_str()), most)
                .map(str::to_owned)
                .collect(),
            sentences: repeated(distinct_sentences, tools.len().div_ceil(4))
                .map(str::to_owned)
                .collect(),
            label: repeated(labels, tools.len() * 9 / 10)
                .max_by_key(|label| label.len())
                .unwrap_or_default()
                .to_owned(),
        }
    }

    pub(crate) fn is_common_option(&self, name: &str, required: bool) -> bool {
        !required && self.options.contains(name)
    }

    /// The description without the boilerplate, unless it has nothing else.
    pub(crate) fn strip(&self, description: &str) -> String {
        let own: String = sentences(description)
            .filter(|sentence| !self.sentences.contains(sentence.trim()))
            .collect();
        let own = own.trim();
        let own = own.strip_prefix(&self.label).unwrap_or(own).trim_start();
        if own.contains(char::is_alphabetic) { own } else { description }.to_owned()
    }
}

fn repeated<'a>(
    texts: impl Iterator<Item = &'a str>,
    at_least: usize,
) -> impl Iterator<Item = &'a str> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    counts
        .into_iter()
        .filter(move |(_, count)| *count >= at_least.max(MIN_REPEATS))
        .map(|(text, _)| text)
}

/// Each start of `description` that ends in a separator. A hyphen inside a word is none.
fn labels(description: &str) -> impl Iterator<Item = &str> {
    let start = &description[..description.floor_char_boundary(MAX_LABEL_BYTES)];
    let candidates = start
        .match_indices(['|', ']', ':', '-', '–', '】'])
        .map(|(at, mark)| &start[..at + mark.len()]);
    candidates.filter(|label| {
        !label.strip_suffix('-').is_some_and(|before| before.ends_with(char::is_alphanumeric))
    })
}
