//! Recovers the top level of a message that is too large to hold, or too damaged to parse.
//! The id may come after the payload, so the whole text is followed, in constant memory.

use crate::Object;

/// An envelope without its payload is a few dozen bytes; anything much longer is not one.
const MAX_KEPT_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Outline {
    /// The top level so far, with each nested value as `0`.
    kept: Vec<u8>,
    /// Where the last whole member ends in `kept`.
    last_comma: usize,
    depth: usize,
    place: Place,
}

#[derive(Default, Clone, Copy)]
enum Place {
    #[default]
    BetweenStrings,
    InString,
    AfterBackslash,
}

impl Outline {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(bytes);
        outline
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let mut kept = (self.depth <= 1).then_some(byte);
            match (self.place, byte) {
                (Place::AfterBackslash, _) | (Place::BetweenStrings, b'"') => {
                    self.place = Place::InString;
                }
                (Place::InString, b'\\') => self.place = Place::AfterBackslash,
                (Place::InString, b'"') => self.place = Place::BetweenStrings,
                (Place::BetweenStrings, b'{' | b'[') => {
                    self.depth += 1;
                    kept = if self.depth == 2 { Some(b'0') } else { kept };
                }
                (Place::BetweenStrings, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                (Place::BetweenStrings, b',') if self.depth == 1 && self.has_room() => {
                    self.last_comma = self.kept.len();
                }
                _ => {}
            }
            self.kept.extend(kept.filter(|_| self.has_room()));
        }
    }

    /// The top-level members that can be read. Text that was cut short is closed first.
    pub(crate) fn finish(self) -> Object {
        let closed_at = |end: usize, closing: &str| {
            Object::parse(String::from_utf8_lossy(&self.kept[..end]).into_owned() + closing).ok()
        };
        closed_at(self.kept.len(), "")
            .or_else(|| closed_at(self.kept.len(), "}"))
            .or_else(|| closed_at(self.last_comma, "}"))
            .unwrap_or_default()
    }

    fn has_room(&self) -> bool {
        self.kept.len() < MAX_KEPT_BYTES
    }
}
