//! Where a summary may stop short and still read as a whole.

use crate::clean_line;
use crate::words::{is_stop_word, is_unspaced};

/// A phrase of fewer words before a preposition says too little: "Fetches a URL" from where?
const LEAST_WORDS: usize = 4;

/// A clause longer than this may be cut after any word that means something.
const MOST_WORDS: usize = 8;

/// In a script without spaces, about as much as [`LEAST_WORDS`].
const UNSPACED_CHARS: usize = 12;

/// Words that start a part which the sentence can do without.
const CONNECTIVES: &[&str] = &[
    "and",
    "based",
    "by",
    "for",
    "from",
    "in",
    "including",
    "or",
    "that",
    "through",
    "to",
    "using",
    "via",
    "when",
    "whenever",
    "which",
    "with",
    "—",
];

/// `text` as a clean line of at most `max_chars`, ending with a clause if it has one that fits.
pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    let mut line = clean_line(text, 2 * max_chars);
    let limit = line.char_indices().nth(max_chars).map_or(line.len(), |(at, _)| at);
    match stops(&line).into_iter().rfind(|&stop| stop <= limit) {
        Some(stop) => line.truncate(stop),
        None => line = clean_line(&line, max_chars),
    }
    line
}

/// The byte offsets at which a clean line may end, in order. The last is its length.
pub(crate) fn stops(line: &str) -> Vec<usize> {
    let mut stops: Vec<usize> = Vec::new();
    let (mut depth, mut words, mut unspaced, mut word_start) = (0_usize, 0, 0, 0);
    for (at, c) in line.char_indices() {
        let rest = &line[at + c.len_utf8()..];
        let is_stop = match c {
            '(' | '[' | '（' => {
                depth += 1;
                false
            }
            ')' | ']' | '）' => {
                depth = depth.saturating_sub(1);
                false
            }
            ',' | ';' | ':' | '.' if rest.starts_with(' ') => {
                words = 0;
                !line[..at].ends_with("e.g")
            }
            '，' | '、' | '；' | '。' => true,
            ' ' => {
                let word = &line[std::mem::replace(&mut word_start, at + 1)..at];
                let next = rest.split(' ').next().unwrap_or_default();
                words += usize::from(!word.ends_with([',', ';', ':', '.']));
                let is_optional = CONNECTIVES.contains(&next) || next.starts_with('(');
                let unbroken = line[stops.last().copied().unwrap_or(0)..at].split_whitespace();
                (unbroken.take(MOST_WORDS).count() == MOST_WORDS
                    || (words >= LEAST_WORDS && is_optional))
                    && !is_stop_word(word)
                    && !CONNECTIVES.contains(&word)
            }
            _ => {
                unspaced += usize::from(is_unspaced(c));
                unspaced > UNSPACED_CHARS
            }
        };
        if is_stop && depth == 0 && at > 0 {
            stops.push(at);
            unspaced = 0;
        }
    }
    stops.push(line.len());
    stops
}
