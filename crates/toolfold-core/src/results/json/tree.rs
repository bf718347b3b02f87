//! JSON that has been read: its text without spacing, and where each value is in it.
//!
//! Every value is a slice of that text, so comparing or copying one takes no walk, and digits are
//! never touched.

use std::ops::Range;

/// The name under which the JSON inside a string is opened.
pub(super) const NESTED: &str = "$json";

#[derive(Default)]
pub(super) struct Tree {
    pub(super) text: String,
    /// Each value comes before those that it holds.
    pub(super) nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// False if the parser has had no room for some of it.
    pub(super) is_whole: bool,
    /// Where its quoted name begins. Without one, this is `start`.
    pub(super) name_start: u32,
    pub(super) start: u32,
    pub(super) end: u32,
    /// The node after all that it holds.
    pub(super) next: u32,
    /// How many items or members it has, whether they were kept or not.
    pub(super) len: u32,
    pub(super) source_start: u32,
    pub(super) source_end: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A number, a boolean or null.
    Literal,
    String,
    List,
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    tree: &'a Tree,
    index: u32,
}

impl Tree {
    pub(super) fn root(&self) -> Value<'_> {
        Value { tree: self, index: 0 }
    }
}

impl<'a> Value<'a> {
    pub(super) fn kind(self) -> Kind {
        self.node().kind
    }

    pub(super) fn is_whole(self) -> bool {
        self.node().is_whole
    }

    pub(super) fn len(self) -> usize {
        self.node().len as usize
    }

    #[inline]
    pub(super) fn text(self) -> &'a str {
        let node = self.node();
        &self.tree.text[node.start as usize..node.end as usize]
    }

    /// As JSON spells it, without its quotes. Empty for an item of a list.
    #[inline]
    pub(super) fn name(self) -> &'a str {
        let node = self.node();
        let (start, end) = (node.name_start as usize + 1, (node.start as usize).saturating_sub(2));
        self.tree.text.get(start..end).unwrap_or_default()
    }

    /// Where it stood in the text that was read: for what was inside a string, in that string.
    pub(super) fn source(self) -> Range<usize> {
        self.node().source_start as usize..self.node().source_end as usize
    }

    /// An object with members.
    #[inline]
    pub(super) fn is_record(self) -> bool {
        self.kind() == Kind::Object && self.len() > 0
    }

    /// Whether `other` is this very value, or one inside it.
    pub(super) fn holds(self, other: Value<'_>) -> bool {
        (self.index..self.node().next).contains(&other.index)
    }

    pub(super) fn precedes(self, other: Value<'_>) -> bool {
        self.index < other.index
    }

    /// The items or members that were kept, which are the first.
    pub(super) fn children(self) -> impl Iterator<Item = Value<'a>> + Clone {
        let (mut index, end) = (self.index + 1, self.node().next);
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Value { tree: self.tree, index })?;
            index = child.node().next;
            Some(child)
        })
    }

    #[inline]
    fn node(self) -> &'a Node {
        &self.tree.nodes[self.index as usize]
    }
}
