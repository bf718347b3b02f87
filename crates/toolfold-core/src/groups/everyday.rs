//! Everyday English for what software is used for, which tells plain words from jargon.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::words::runs;

/// What follows so many words of a description is usage and examples.
const READ_WORDS: usize = 40;

/// By its singular and plural in lower case.
static WORDS: LazyLock<HashMap<String, Everyday>> = LazyLock::new(|| {
    let mut words = HashMap::new();
    let mut is_field = false;
    for line in include_str!("everyday.txt").lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            is_field = line == "[fields]";
            continue;
        }
        for entry in line.split_whitespace() {
            let text = entry.split('/').next().unwrap_or(entry);
            let plural = format!("{text}s");
            let singular = text.strip_suffix('s').filter(|_| !is_field);
            let forms = entry.split('/').chain(singular).chain([plural.as_str()]);
            words.extend(forms.map(|form| (form.to_lowercase(), Everyday { text, is_field })));
        }
    }
    words
});

/// A word that needs no knowledge of the product.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Everyday {
    pub(super) text: &'static str,
    /// It names a kind of service, such as a database, and no mere thing in one.
    pub(super) is_field: bool,
}

/// The everyday words among the first of `text`. Links and identifiers are passed over.
pub(super) fn everyday_words(text: &str) -> impl Iterator<Item = Everyday> {
    let chunks = text.split_whitespace().take(READ_WORDS);
    let words = chunks.filter(|chunk| !chunk.contains(['_', '/'])).flat_map(runs);
    words.filter_map(|word| WORDS.get(&word.to_lowercase()).copied())
}
