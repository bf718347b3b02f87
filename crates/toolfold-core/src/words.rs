//! Turns identifiers and prose into comparable words.

use rust_stemmers::{Algorithm, Stemmer};

/// English words that say nothing of a topic, sorted for binary search. Particles that tell one
/// action from another (up, down, out, off, back) are not among them.
const STOP_WORDS: &[&str] = &[
    "a", "about", "after", "again", "all", "also", "am", "an", "and", "any", "are", "as", "at",
    "be", "because", "been", "before", "being", "between", "both", "but", "by", "can", "could",
    "d", "did", "do", "does", "doing", "don", "during", "e", "each", "eg", "either", "etc", "for",
    "from", "g", "had", "has", "have", "having", "he", "hello", "her", "here", "hey", "hi", "him",
    "his", "how", "i", "ie", "if", "in", "into", "is", "it", "its", "itself", "just", "kindly",
    "ll", "m", "may", "me", "might", "more", "most", "much", "must", "my", "myself", "no", "nor",
    "not", "of", "on", "only", "onto", "or", "other", "our", "ours", "own", "please", "re",
    "really", "s", "same", "shall", "she", "should", "so", "some", "such", "t", "than", "thanks",
    "that", "the", "their", "them", "then", "there", "these", "they", "this", "those", "through",
    "to", "too", "until", "upon", "us", "ve", "very", "via", "was", "we", "were", "what", "when",
    "where", "whether", "which", "while", "who", "whom", "whose", "why", "will", "with", "within",
    "would", "you", "your", "yours",
];

/// The lower-cased words of `text`, in order, stop words included.
///
/// Identifiers are split at punctuation and changes of case (`getHTTPServer_v2` gives `get`, `http`,
/// `server`, `v2`). Scripts that are written without spaces give overlapping pairs of characters.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    runs(text).flat_map(pieces).map(str::to_lowercase)
}

/// The stretches of letters and digits in `text`, each in one kind of script.
pub(crate) fn runs(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let unspaced = is_unspaced(text.chars().next()?);
        let end = text
            .find(|c: char| !c.is_alphanumeric() || is_unspaced(c) != unspaced)
            .unwrap_or(text.len());
        let (run, rest) = text.split_at(end);
        text = rest;
        Some(run)
    })
}

/// The words of one of [`runs`], in their original case.
pub(crate) fn pieces(mut run: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = run.chars().next()?;
        let (end, next) = if is_unspaced(first) {
            run.char_indices()
                .nth(2)
                .map_or((run.len(), run.len()), |(end, _)| (end, first.len_utf8()))
        } else {
            let end = case_boundary(run);
            (end, end)
        };
        let piece = &run[..end];
        run = &run[next..];
        Some(piece)
    })
}

/// A run of just two words, such as `GitHub` or `MySQL`, which people also write as one.
pub(crate) fn compound(run: &str) -> Option<&str> {
    (!run.starts_with(is_unspaced) && pieces(run).take(3).count() == 2).then_some(run)
}

/// The stem of a lower-case word, shared by its inflections. It is for comparing, not for showing.
pub(crate) fn stem(word: &str) -> String {
    match word {
        // Snowball leaves the plurals of acronyms without an early vowel alone.
        "prs" | "vms" | "dbs" | "pdfs" | "csvs" | "sdks" | "vpcs" | "llms" | "dms" | "ips"
        | "apis" | "uris" | "skus" | "cpus" | "gpus" | "kpis" | "wikis" | "emojis" | "menus" => {
            word[..word.len() - 1].to_owned()
        }
        "indices" => "index".to_owned(),
        "children" => "child".to_owned(),
        "people" => "person".to_owned(),
        "aliases" => "alia".to_owned(),
        "analysis" | "analyses" | "analyse" => "analyz".to_owned(),
        _ => Stemmer::create(Algorithm::English).stem(word).into_owned(),
    }
}

/// Whether a lower-case word is too common to name a topic.
pub(crate) fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.binary_search(&word).is_ok()
}

/// Whether `c` belongs to a script in which spaces do not mark off words: Thai, Lao, kana, Han and Hangul.
#[inline(always)]
pub(crate) fn is_unspaced(c: char) -> bool {
    !c.is_ascii()
        && matches!(c, '\u{E00}'..='\u{EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}'
            | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// Where the first word of a run of letters and digits ends.
fn case_boundary(run: &str) -> usize {
    if run.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) {
        return run.len();
    }
    let pairs = run.chars().zip(run.char_indices().skip(1));
    let mut capitals = pairs.filter(|(_, (_, c))| c.is_uppercase());
    let boundary = capitals.find(|&(previous, (at, capital))| {
        let mut after = run[at + capital.len_utf8()..].chars();
        let (next, later) = (after.next(), after.next());
        // The last capital of an acronym starts the next word, unless only a plural `s` follows.
        let is_plural = next == Some('s') && !later.is_some_and(char::is_lowercase);
        !previous.is_uppercase() || (next.is_some_and(char::is_lowercase) && !is_plural)
    });
    boundary.map_or(run.len(), |(_, (at, _))| at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_and_unspaced_scripts_split_into_words() {
        let split = words("getHTTPServer_v2 list-URLsByID S3Bucket k8s 搜索网页API 图")
            .collect::<Vec<_>>()
            .join(" ");
        assert_eq!(split, "get http server v2 list urls by id s3 bucket k8s 搜索 索网 网页 api 图");
    }

    #[test]
    fn stop_words_are_sorted() {
        assert!(STOP_WORDS.is_sorted());
    }
}
