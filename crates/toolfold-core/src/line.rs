//! Upstream prose as one clean line, so that it cannot pose as our own text or hide anything.

use serde_json::Value;

/// Shorter than this, a full stop more likely ends a label or an abbreviation than the thought.
const MIN_SENTENCE_BYTES: usize = 12;

/// `text` on one line of at most `max_chars` characters, without control or invisible characters.
///
/// A longer text is cut, between words where it has any, and ends in `…`.
pub fn clean_line(text: &str, max_chars: usize) -> String {
    let mut line = String::with_capacity(text.len().min(max_chars));
    let mut count = 0;
    let mut gap = false;
    for c in text.chars() {
        if c.is_whitespace() {
            gap = count > 0;
        } else if !is_hidden(c) {
            count += 1 + usize::from(gap);
            if gap {
                line.push(' ');
            }
            line.push(c);
            gap = false;
            if count > max_chars {
                return cut(line, max_chars);
            }
        }
    }
    line
}

/// As [`clean_line`], within `room` characters once JSON-encoded.
pub(crate) fn line_within(text: &str, room: usize) -> String {
    let mut chars = room;
    loop {
        let line = clean_line(text, chars);
        match encoded_length(&line) {
            length if length <= room => return line,
            length => chars = line.chars().count() * room / length,
        }
    }
}

/// `text` with its lines and indentation, and without any other control or invisible characters.
pub(crate) fn clean_text(text: &str) -> String {
    text.trim().replace('\t', "  ").chars().filter(|c| *c == '\n' || !is_hidden(*c)).collect()
}

/// `text` in sentences, paragraphs and list items, which together are all of it.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    sentence_ends(text)
        .chain([text.len()])
        .map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

/// The length of `text` inside a JSON string, in the UTF-16 units by which hosts cut a result.
pub(crate) fn encoded_length(text: &str) -> usize {
    let units = |byte| match byte {
        b'"' | b'\\' | b'\n' | 0xf0.. => 2,
        ..0x20 => 6,
        0x80..0xc0 => 0,
        _ => 1,
    };
    text.bytes().map(units).sum()
}

/// A value as JSON, exact and on one line.
pub(crate) fn literal(value: &Value) -> String {
    visible(&value.to_string())
}

pub(crate) fn quoted(text: &str) -> String {
    literal(&text.into())
}

/// A property's name, in quotes if it could be misread without them.
pub(crate) fn identifier(name: &str) -> String {
    let is_plain = |c: char| {
        (c.is_alphanumeric() && !is_hidden(c)) || matches!(c, '_' | '-' | '.' | '$' | '@')
    };
    if !name.is_empty() && name.chars().all(is_plain) { name.to_owned() } else { quoted(name) }
}

/// A field's name, with `?` if it is optional.
pub(crate) fn field_label(name: &str, required: bool) -> String {
    identifier(name) + if required { "" } else { "?" }
}

/// `text` with JSON escapes for what cannot be seen. Unlike prose, a name or a value must not lose them.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) {
            shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The start of `text`, up to the end of its first sentence or paragraph.
pub(crate) fn first_sentence(text: &str) -> &str {
    let text = text.trim();
    let end = sentence_ends(text).find(|end| *end >= MIN_SENTENCE_BYTES);
    text[..end.unwrap_or(text.len())].trim_end()
}

/// The byte offsets at which sentences, paragraphs and list items end.
fn sentence_ends(text: &str) -> impl Iterator<Item = usize> {
    let may_end = |&(_, c): &(usize, char)| !c.is_ascii_lowercase() && c != ' ';
    text.char_indices().filter(may_end).filter_map(move |(at, c)| {
        let end = at + c.len_utf8();
        let (before, after) = (&text[..at], &text[end..]);
        let ends = match c {
            '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                after.starts_with(char::is_whitespace)
                    && !ends_in_item_number(before)
                    && !["e.g", "i.e", "E.g", " vs", " eg"]
                        .iter()
                        .any(|short| before.ends_with(short))
            }
            // A line that goes on in lower case was only wrapped.
            '\n' => !after.trim_start_matches([' ', '\t']).starts_with(char::is_lowercase),
            _ => false,
        };
        ends.then_some(end)
    })
}

/// Control characters, and the format characters and blanks that a reader cannot see.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Whether the last line of `text` is only a number, which a full stop makes that of a list item.
fn ends_in_item_number(text: &str) -> bool {
    let before = text.trim_end_matches(|c: char| c.is_ascii_digit());
    before.len() < text.len()
        && before.trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n')
}

fn cut(mut line: String, max_chars: usize) -> String {
    let Some(kept) = max_chars.checked_sub(1) else { return String::new() };
    let end = line.char_indices().nth(kept).map_or(line.len(), |(at, _)| at);
    let between_words =
        if line[end..].starts_with(' ') { Some(end) } else { line[..end].rfind(' ') };
    line.truncate(between_words.filter(|at| *at >= end / 2).unwrap_or(end));
    line.truncate(line.trim_end_matches([' ', ',', ';', ':', '.']).len());
    line + "…"
}
