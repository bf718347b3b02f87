//! Finds the sentences that a server repeats across its descriptions, and takes them out.

use std::collections::{HashMap, HashSet};

use crate::line::sentence_ends;
use crate::parsed::ParsedTool;

/// Fewer tools than this share a sentence because they are alike, not because of a template.
const MIN_REPEATS: usize = 4;

/// Removes each sentence that half of the descriptions hold, unless a description has nothing else.
pub(crate) fn strip(tools: &mut [ParsedTool]) {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for tool in tools.iter() {
        for sentence in sentences(&tool.description).map(str::trim).collect::<HashSet<_>>() {
            *counts.entry(sentence).or_default() += 1;
        }
    }
    let often = MIN_REPEATS.max(tools.len().div_ceil(2));
    let repeated: HashSet<String> = counts
        .into_iter()
        .filter(|(sentence, count)| *count >= often && !sentence.is_empty())
        .map(|(sentence, _)| sentence.to_owned())
        .collect();
    for tool in tools {
        let own: String =
            sentences(&tool.description).filter(|part| !repeated.contains(part.trim())).collect();
        if !own.trim().is_empty() {
            tool.description = own.trim().to_owned();
        }
    }
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    sentence_ends(text)
        .chain([text.len()])
        .map(move |end| &text[std::mem::replace(&mut start, end)..end])
}
