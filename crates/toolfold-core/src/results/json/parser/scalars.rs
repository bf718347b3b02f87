//! The parser's reading of strings, numbers and words.

use toolfold_json::Json;

use super::{MAX_TEXT_BYTES, Parser, Purpose};
use crate::{
    line::is_hidden,
    results::{
        body::is_json,
        escapes::{escape, push_code, unquoted},
        json::{
            legend::is_reserved,
            tree::{Kind, NESTED},
        },
    },
};

/// In a shorter string, the escapes cost less than explaining their absence.
const MIN_NESTED_BYTES: usize = 200;

impl Parser<'_> {
    pub(super) fn scalar(&mut self, name_start: usize, depth: usize) -> Option<()> {
        let index = self.open(Kind::Literal, name_start);
        let is_quoted = matches!(self.peek(), Some(b'"' | b'\''));
        let (source_start, start) = (self.at, self.parsed.tree.text.len());
        let Some(is_whole) =
            (if is_quoted { self.string() } else { self.literal().map(|()| true) })
        else {
            self.parsed.tree.nodes.truncate(index);
            return None;
        };
        let is_string = self.parsed.tree.text.as_bytes()[start] == b'"';
        let node = self.close(index);
        node.is_whole = is_whole;
        if is_string {
            node.kind = Kind::String;
            self.open_nested(index, source_start, depth);
        }
        Some(())
    }

    /// Replaces the string that was just read with the JSON that it holds, if it holds any on one line.
    /// JSON with line breaks is more likely a file, and stays exact.
    fn open_nested(&mut self, index: usize, source_start: usize, depth: usize) {
        let quoted = &self.source[source_start..self.at];
        let is_candidate = quoted.len() >= MIN_NESTED_BYTES
            && matches!(quoted.as_bytes(), [b'"', b'{', .., b'}', _] | [b'"', b'[', .., b']', _]);
        if !is_candidate || self.is_nested || self.purpose != Purpose::Show || !self.has_room(false)
        {
            return;
        }
        let source = unquoted(quoted);
        if source.contains('\n')
            || source.contains(char::REPLACEMENT_CHARACTER)
            || !is_json(&source)
        {
            return;
        }
        let (tree, missing) = (&mut self.parsed.tree, self.parsed.missing.len());
        let string = tree.text.split_off(tree.nodes[index].start as usize);
        tree.text.extend(["{\"", NESTED, "\":"]);
        let name_start = tree.nodes[index].start as usize + 1;
        let mut inner = Parser {
            source: &source,
            at: 0,
            purpose: self.purpose,
            is_nested: true,
            parsed: self.parsed,
        };
        if inner.value(name_start, depth + 1).is_some() {
            self.write("}");
            self.parsed.has_nested = true;
            let is_whole = self.parsed.tree.nodes[index + 1].is_whole;
            let node = self.close(index);
            (node.kind, node.len, node.is_whole) = (Kind::Object, 1, is_whole);
        } else {
            let tree = &mut self.parsed.tree;
            tree.text.replace_range(name_start - 1.., &string);
            tree.nodes.truncate(index + 1);
            self.parsed.missing.truncate(missing);
        }
    }

    /// Writes a string with only the escapes that it needs, and says whether all of it had room.
    pub(super) fn string(&mut self) -> Option<bool> {
        let (source, bytes, start) = (self.source, self.source.as_bytes(), self.at);
        let quote = bytes[start];
        let text = &mut self.parsed.tree.text;
        let limit =
            if self.purpose == Purpose::Show { text.len() + MAX_TEXT_BYTES } else { usize::MAX };
        let mut is_whole = true;
        self.parsed.is_python |= quote != b'"';
        text.push('"');
        self.at += 1;
        loop {
            let is_special = |&byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ') || byte == quote;
            let Some(length) = bytes[self.at..].iter().position(is_special) else {
                self.at = bytes.len();
                return None;
            };
            let (run, room) =
                (&source[self.at..self.at + length], limit.saturating_sub(text.len()));
            if is_whole {
                is_whole = length < room;
                text.push_str(if is_whole { run } else { &run[..run.floor_char_boundary(room)] });
            }
            self.at += length;
            let (byte, rest) = (bytes[self.at], &source[self.at..]);
            if byte == quote && ends_string(&rest[1..]) {
                break;
            }
            let escape = (byte == b'\\').then(|| escape(rest)).flatten();
            match &escape {
                Some(escape) => self.parsed.is_python |= !escape.is_json,
                None => self.parsed.is_repaired |= byte != b'"' || byte == quote,
            }
            let (character, length) =
                escape.map_or((Some(byte.into()), 1), |it| (it.character, it.length));
            match character {
                _ if !is_whole => {}
                None => text.push_str(&source[self.at..self.at + length]),
                Some(character) => push_escaped(text, character),
            }
            self.at += length;
        }
        text.push('"');
        self.at += 1;
        if matches!(bytes[start + 1], b'$' | b'\\') && self.at - start < 100 {
            self.parsed.has_reserved |= is_reserved(&unquoted(&source[start..self.at]));
        }
        Some(is_whole)
    }

    /// What JSON has no spelling for, such as `NaN` or `Decimal('1.5')`, is written as a string.
    fn literal(&mut self) -> Option<()> {
        let (source, start) = (self.source, self.word()?);
        let word = &source[start..self.at];
        if is_number(word.as_bytes()) || matches!(word, "true" | "false" | "null") {
            // At the very end, its last digits may be cut off.
            return (self.at < source.len()).then(|| self.write(word));
        }
        self.parsed.is_python = true;
        match word {
            "True" => self.write("true"),
            "False" => self.write("false"),
            "None" => self.write("null"),
            _ => {
                if !matches!(word.trim_start_matches('-'), "NaN" | "nan" | "Infinity" | "inf") {
                    self.pass_arguments()?;
                }
                self.write(Json::of(&source[start..self.at]).text());
            }
        }
        Some(())
    }

    /// Passes the brackets of a constructor, on one line.
    fn pass_arguments(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            depth = match *self.source.as_bytes().get(self.at)? {
                b'(' => depth + 1,
                b')' => depth.checked_sub(1)?,
                byte if depth == 0 || byte == b'\n' => return None,
                _ => depth,
            };
            self.at += 1;
            if depth == 0 {
                return Some(());
            }
        }
    }

    /// Passes a word or a number, and gives its start.
    pub(super) fn word(&mut self) -> Option<usize> {
        let start = self.at;
        let is_part =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'+' | b'-');
        self.at += self.source.as_bytes()[start..].iter().take_while(is_part).count();
        (self.at > start).then_some(start)
    }
}

/// Whether a quote before `rest` closes its string. Servers that paste text into JSON leave others inside.
#[inline(always)]
fn ends_string(rest: &str) -> bool {
    let spaces = rest.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match rest.as_bytes().get(spaces) {
        None | Some(b',' | b':' | b'}' | b']' | b')' | b'\n' | b'\r') => true,
        Some(next) => spaces > 0 && matches!(next, b'"' | b'\''),
    }
}

/// What cannot be seen stays escaped.
fn push_escaped(text: &mut String, character: char) {
    match character {
        '"' => text.push_str("\\\""),
        '\\' => text.push_str("\\\\"),
        '\n' => text.push_str("\\n"),
        '\r' => text.push_str("\\r"),
        '\t' => text.push_str("\\t"),
        _ if is_hidden(character) => push_code(text, character),
        _ => text.push(character),
    }
}

/// By RFC 8259's grammar.
fn is_number(word: &[u8]) -> bool {
    #[inline(always)]
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &bytes[count..])
    }
    let unsigned = word.strip_prefix(b"-").unwrap_or(word);
    let rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned));
    match rest.and_then(|rest| rest.strip_prefix(b".").map_or(Some(rest), after_digits)) {
        Some([b'e' | b'E', b'+' | b'-', digits @ ..] | [b'e' | b'E', digits @ ..]) => {
            after_digits(digits) == Some(&[])
        }
        rest => rest == Some(&[]),
    }
}
