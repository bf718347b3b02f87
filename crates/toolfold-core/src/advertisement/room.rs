//! How large the advertisement may be, in characters for hosts and in tokens for the user's bill.

use crate::words::{pieces, runs};

/// Hosts cut a description at 4,096 characters, and the instruction comes first.
const MAX_CHARS: usize = 3800;

/// With the four tools around it, this keeps an ordinary setup at about 450 tokens.
const BASE_TOKENS: usize = 195;

/// So many servers share [`BASE_TOKENS`]; more would leave each only its name.
const BASE_SERVERS: usize = 14;

/// A name and its keywords.
const TOKENS_PER_FURTHER_SERVER: usize = 24;

/// About what [`MAX_CHARS`] cost.
const MAX_TOKENS: usize = 900;

/// What is left to give out.
pub(super) struct Room {
    chars: usize,
    tokens: usize,
}

impl Room {
    pub(super) fn for_servers(count: usize) -> Room {
        let further = count.saturating_sub(BASE_SERVERS) * TOKENS_PER_FURTHER_SERVER;
        Room { chars: MAX_CHARS, tokens: MAX_TOKENS.min(BASE_TOKENS + further) }
    }

    pub(super) fn has_tokens(&self, tokens: usize) -> bool {
        self.tokens >= tokens
    }

    /// Takes room for `text` if there is enough. What somebody wrote for this purpose is limited in
    /// characters only.
    pub(super) fn take(&mut self, text: &str, is_authored: bool) -> bool {
        let billed = if is_authored { "" } else { text };
        self.has_tokens(estimated_tokens(billed)) && self.take_anyway(text, billed)
    }

    /// Takes the characters of `text` if there are enough, and the tokens of `billed` as far as there are any.
    pub(super) fn take_anyway(&mut self, text: &str, billed: &str) -> bool {
        // Hosts measure in UTF-16 units.
        let Some(chars) = self.chars.checked_sub(text.encode_utf16().count()) else { return false };
        *self = Room { chars, tokens: self.tokens.saturating_sub(estimated_tokens(billed)) };
        true
    }
}

/// About what today's tokenisers count, without their megabytes of vocabulary.
pub(super) fn estimated_tokens(text: &str) -> usize {
    // A line starts with a name, and names are seldom words that a tokeniser knows whole.
    let letters_per_token = if text.starts_with('\n') { 6 } else { 10 };
    let marks = text.chars().filter(|&c| c != ' ' && !c.is_alphanumeric()).map(char::len_utf16);
    let words = runs(text).flat_map(pieces).map(|word| match word.is_ascii() {
        true if word.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            word.len().div_ceil(letters_per_token)
        }
        true => word.len().div_ceil(2) + 1,
        false => word.len().div_ceil(5),
    });
    marks.chain(words).sum()
}
