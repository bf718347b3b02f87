//! Reads JSON as servers really write it: also in Python's spelling, one value after another, with
//! stray quotes, or cut off.
//!
//! What it writes is always strict JSON. Past a bound it goes on checking and counting, but keeps
//! nothing, so that the memory does not grow with the input.

mod scalars;

use super::tree::{Kind, Node, Tree};

/// Everything that walks a tree recurses, so this bounds the stack.
const MAX_DEPTH: usize = 64;
/// Far more than any model could be sent, and still only a few megabytes.
const MAX_NODES: usize = 100_000;
const MAX_TEXT_BYTES: usize = 2 << 20;
/// So many first children of a value may pass those bounds by a quarter, so that what follows a long list,
/// such as a cursor, is seen.
const FAVOURED_ITEMS: u32 = 3;
const FAVOURED_MEMBERS: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A tree of bounded size, with the JSON inside strings opened.
    Show,
    /// All of the text, with strings left as they are. Only the outermost values have nodes.
    Convert,
}

/// What a run of values has given.
#[derive(Default)]
pub(super) struct Parsed {
    /// Its root is a list of those values.
    pub(super) tree: Tree,
    /// How far the source has been looked at, which is past the tree's end if it broke off.
    pub(super) scanned: usize,
    /// The brackets that were still open where it broke off.
    pub(super) missing: String,
    pub(super) is_python: bool,
    /// Whether a quote or a backslash in a string was not escaped, so that its end is a guess.
    pub(super) is_repaired: bool,
    pub(super) is_too_deep: bool,
    pub(super) has_nested: bool,
    /// Whether some string could be taken for one of the marks that compaction writes.
    pub(super) has_reserved: bool,
}

/// Each method gives `None` where the source stops being JSON.
struct Parser<'a> {
    source: &'a str,
    at: usize,
    purpose: Purpose,
    is_nested: bool,
    parsed: &'a mut Parsed,
}

/// Reads the objects and lists that follow each other from `start`. `source` is under 2 GB.
pub(super) fn parse(source: &str, start: usize, purpose: Purpose) -> Parsed {
    let mut parsed = Parsed::default();
    let mut parser = Parser { source, at: start, purpose, is_nested: false, parsed: &mut parsed };
    let root = parser.open(Kind::List, 0);
    parser.children(root, None, 0);
    parsed.scanned = parser.at;
    parsed
}

impl Parser<'_> {
    fn value(&mut self, name_start: usize, depth: usize) -> Option<()> {
        let (kind, closer) = match self.peek()? {
            b'{' => (Kind::Object, b'}'),
            b'[' => (Kind::List, b']'),
            b'(' => (Kind::List, b')'),
            _ => return self.scalar(name_start, depth),
        };
        self.parsed.is_python |= closer == b')';
        self.parsed.is_too_deep |= depth >= MAX_DEPTH && !self.is_nested;
        (depth < MAX_DEPTH).then_some(())?;
        let index = self.open(kind, name_start);
        self.at += 1;
        self.children(index, Some(closer), depth + 1)
    }

    /// Reads what the node at `index` holds, and closes it whatever happens. Without a `closer`, that is
    /// a run of values with no commas.
    fn children(&mut self, index: usize, closer: Option<u8>, depth: usize) -> Option<()> {
        let Node { kind, source_start, .. } = self.parsed.tree.nodes[index];
        let (mut len, mut is_whole, mut source_end) = (0, true, self.at);
        self.parsed.tree.text.push(if kind == Kind::Object { '{' } else { '[' });
        let outcome = loop {
            match self.has_child(closer, len) {
                Some(true) => {}
                ended => break ended.map(drop),
            }
            let (child, text_length) = (self.parsed.tree.nodes.len(), self.parsed.tree.text.len());
            let favoured = if kind == Kind::Object { FAVOURED_MEMBERS } else { FAVOURED_ITEMS };
            let has_room = self.has_room(len < favoured);
            let outcome = self.child(kind, len, depth);

            let tree = &mut self.parsed.tree;
            // A child that broke off is kept only if it is the bulk: half a record would spoil a table.
            let node = tree.nodes.get(child).filter(|node| {
                let (before, own) =
                    (source_end - source_start as usize, node.source_end - node.source_start);
                outcome.is_some() || has_room && node.len > 0 && own as usize > before
            });
            match node {
                Some(node) => {
                    (len, source_end) = (len + 1, node.source_end as usize);
                    is_whole &= has_room && node.is_whole;
                }
                None => self.parsed.missing.clear(),
            }
            if node.is_none() || !has_room {
                tree.text.truncate(text_length);
                tree.nodes.truncate(child);
            } else if self.purpose == Purpose::Convert && (closer.is_some() || len > 1) {
                tree.nodes.truncate(child);
            }
            if outcome.is_none() {
                break None;
            }
        };
        let bracket = if kind == Kind::Object { '}' } else { ']' };
        self.parsed.tree.text.push(bracket);
        match (outcome, closer) {
            (Some(()), Some(_)) => source_end = self.at,
            (None, Some(_)) => self.parsed.missing.push(bracket),
            (_, None) => {}
        }
        let node = self.close(index);
        (node.len, node.is_whole, node.source_end) = (len, is_whole, source_end as u32);
        outcome
    }

    /// Passes the comma before a child, or else the closing bracket.
    fn has_child(&mut self, closer: Option<u8>, len: u32) -> Option<bool> {
        let Some(closer) = closer else { return Some(matches!(self.peek(), Some(b'{' | b'['))) };
        let has_comma = len > 0 && self.take(b',');
        if self.take(closer) {
            self.parsed.is_python |= has_comma;
            return Some(false);
        }
        (has_comma || len == 0).then_some(true)
    }

    fn child(&mut self, parent: Kind, len: u32, depth: usize) -> Option<()> {
        if len > 0 {
            self.parsed.tree.text.push(',');
        }
        let name_start = self.parsed.tree.text.len();
        if parent == Kind::Object {
            if matches!(self.peek()?, b'"' | b'\'') {
                self.string()?.then_some(())?;
            } else {
                let word = self.word()?;
                self.parsed.is_python = true;
                self.parsed.tree.text.extend(["\"", &self.source[word..self.at], "\""]);
            }
            self.take(b':').then(|| self.parsed.tree.text.push(':'))?;
        }
        self.value(name_start, depth)
    }

    /// Passes white space, and gives the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.source.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, expected: u8) -> bool {
        let is_next = self.peek() == Some(expected);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline(always)]
    fn write(&mut self, json: &str) {
        self.parsed.tree.text.push_str(json);
    }

    #[inline(always)]
    fn has_room(&self, is_favoured: bool) -> bool {
        let (tree, quarters) = (&self.parsed.tree, if is_favoured { 5 } else { 4 });
        self.purpose == Purpose::Convert
            || tree.nodes.len() < MAX_NODES / 4 * quarters
                && tree.text.len() < MAX_TEXT_BYTES / 4 * quarters
    }

    #[inline(always)]
    fn open(&mut self, kind: Kind, name_start: usize) -> usize {
        let tree = &mut self.parsed.tree;
        let (name_start, start, source_start) =
            (name_start as u32, tree.text.len() as u32, self.at as u32);
        let (end, next, len, source_end) = (start, 0, 0, source_start);
        tree.nodes.push(Node {
            kind,
            is_whole: true,
            name_start,
            start,
            end,
            next,
            len,
            source_start,
            source_end,
        });
        tree.nodes.len() - 1
    }

    #[inline(always)]
    fn close(&mut self, index: usize) -> &mut Node {
        let tree = &mut self.parsed.tree;
        let (end, next) = (tree.text.len() as u32, tree.nodes.len() as u32);
        let node = &mut tree.nodes[index];
        (node.end, node.next, node.source_end) = (end, next, self.at as u32);
        node
    }
}
