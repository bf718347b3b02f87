//! The escapes of a quoted string, in JSON and in Python.

use toolfold_json::capacity::capacity_for;

/// What a backslash begins.
pub(super) struct Escape {
    /// `None` for half of a surrogate pair, which JSON allows and Rust's strings cannot hold.
    pub(super) character: Option<char>,
    pub(super) length: usize,
    pub(super) is_json: bool,
}

/// Reads the escape at the start of `text`.
pub(super) fn escape(text: &str) -> Option<Escape> {
    let hex = |at: usize, digits: usize| {
        text.get(at..at + digits)?.chars().try_fold(0, |sum, c| Some(sum << 4 | c.to_digit(16)?))
    };
    let letter = *text.as_bytes().get(1)?;
    let (code, length) = match letter {
        b'"' | b'\\' | b'/' | b'\'' => (letter.into(), 2),
        b'b' => (0x08, 2),
        b't' => (0x09, 2),
        b'n' => (0x0a, 2),
        b'f' => (0x0c, 2),
        b'r' => (0x0d, 2),
        b'x' => (hex(2, 2)?, 4),
        b'U' => (char::from_u32(hex(2, 8)?)?.into(), 10),
        b'u' => match (hex(2, 4)?, text[6..].starts_with("\\u").then(|| hex(8, 4)).flatten()) {
            (high @ 0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 12)
            }
            (unit, _) => (unit, 6),
        },
        _ => return None,
    };
    Some(Escape { character: char::from_u32(code), length, is_json: !b"'xU".contains(&letter) })
}

/// Appends what a quoted string stands for. serde_json would hold a large one three times over, and
/// refuses one that was cut inside a surrogate pair.
pub(super) fn push_unquoted(text: &mut String, quoted: &str) {
    let mut rest = &quoted[1..quoted.len() - 1];
    text.reserve(capacity_for(text.len() + rest.len()) - text.len());
    while let Some(at) = rest.bytes().position(|byte| byte == b'\\') {
        text.push_str(&rest[..at]);
        let (character, length) = match rest.as_bytes().get(at + 1) {
            // These two are nearly all, and a fifth of the bytes of some texts.
            Some(b'"') => (Some('"'), 2),
            Some(b'n') => (Some('\n'), 2),
            _ => escape(&rest[at..]).map_or((Some('\\'), 1), |it| (it.character, it.length)),
        };
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = &rest[at + length..];
    }
    text.push_str(rest);
}

pub(super) fn unquoted(quoted: &str) -> String {
    let mut text = String::new();
    push_unquoted(&mut text, quoted);
    text
}

/// Appends `character` as `\u0000`.
pub(super) fn push_code(text: &mut String, character: char) {
    for unit in character.encode_utf16(&mut [0; 2]) {
        text.push_str(&format!("\\u{unit:04x}"));
    }
}

/// The length of the string at the start of `json`, with its quotes.
pub(super) fn quoted_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    json.len()
}
