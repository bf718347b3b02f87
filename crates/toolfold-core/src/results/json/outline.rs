//! The preview of JSON: what surrounds its bulk, and then the bulk as suits it.

use super::{
    Document,
    abridge::{abridged, abridged_around},
    path::{Step, accessor, follow},
    records::Records,
    tree::{Kind, NESTED, Value},
};
use crate::results::{
    escapes::unquoted,
    estimated_tokens,
    exactness::Exactness,
    preview::Preview,
    script::Expression,
    tally::clipped,
    text,
    tokens::{prefix_within, suffix_within},
};

/// With fewer items, each is shown for itself.
const MIN_LIST_ITEMS: usize = 4;
const MAX_ITEM_BYTES: usize = 400;
const LAST_ITEMS: usize = 2;
const MAX_PATH_BYTES: usize = 200;

/// The value that holds most of a document.
struct Bulk<'a> {
    value: Value<'a>,
    path: Vec<Step<'a>>,
    records: Option<Records<'a>>,
}

pub(in crate::results) fn outline(
    document: &Document<'_>,
    root: &Expression,
    room: usize,
) -> Preview {
    let bulk = Bulk::of(document.root());
    let mut script = bulk.script(document, root);
    let mut text = caveats(document, root);
    let (before, after) = (document.before().trim(), document.after().trim());
    if !before.is_empty() {
        text += &(within(before, room / 8) + "\n");
    }
    let after = if after.is_empty() || document.is_broken() {
        String::new()
    } else {
        within(after, room / 6)
    };
    let left = |text: &str| room.saturating_sub(estimated_tokens(text) + estimated_tokens(&after));

    let is_string = bulk.value.kind() == Kind::String && !bulk.path.contains(&Step::Name(NESTED));
    let is_list = bulk.value.kind() == Kind::List && bulk.value.len() >= MIN_LIST_ITEMS;
    if bulk.records.is_none() && !is_string && !is_list {
        text += "[Each … marks a cut.]\n";
        text += &(abridged_around(document.root(), None, left(&text)) + "\n");
        return Preview { kind: "JSON", text: text + &after, script };
    }
    if !bulk.path.is_empty() {
        text += &(abridged_around(document.root(), Some(bulk.value), room / 5) + "\n");
    }
    if let Some(records) = &bulk.records {
        text += &bulk.heading();
        text += &records.preview(left(&text));
    } else if is_list {
        text += &bulk.heading();
        text += &ends(bulk.value, left(&text) * 2 / 3);
    } else {
        let string = unquoted(&document.source[bulk.value.source()]);
        let mut expression = document.expression(root).map(|it| follow(&it, &bulk.path));
        expression.iter_mut().for_each(|it| it.is_parsed = false);
        text += &format!("[{} is a long string.]\n", bulk.name());
        // It may well be a file, so only a web page is shown in another form.
        let exactness = if text::is_html(&string) { Exactness::Free } else { Exactness::File };
        let inner =
            text::preview(&string, exactness, expression.as_ref().unwrap_or(root), left(&text));
        text += &inner.text;
        script = inner.script;
    }
    Preview { kind: "JSON", text: text + &after, script }
}

/// Only what a script must know, to go with an exact beginning.
pub(in crate::results) fn shape(
    document: &Document<'_>,
    root: &Expression,
    room: usize,
) -> Preview {
    let bulk = Bulk::of(document.root());
    let mut text = caveats(document, root);
    if let Some(records) = &bulk.records {
        text += &bulk.heading();
        text += &records.field_list(room.saturating_sub(estimated_tokens(&text)));
    } else {
        text += "[The whole in outline, where each … marks a cut:]\n";
        text +=
            &abridged_around(document.root(), None, room.saturating_sub(estimated_tokens(&text)));
    }
    Preview { kind: "JSON", text, script: bulk.script(document, root) }
}

impl<'a> Bulk<'a> {
    fn of(root: Value<'a>) -> Self {
        let (mut value, mut path) = (root, Vec::new());
        while value.kind() == Kind::Object || value.len() < MIN_LIST_ITEMS {
            let largest =
                value.children().enumerate().max_by_key(|(_, child)| child.source().len());
            let Some((index, child)) = largest.filter(|(_, child)| {
                2 * child.source().len() > value.source().len() || value.len() == 1
            }) else {
                break;
            };
            path.push(match value.kind() {
                Kind::Object => Step::Name(child.name()),
                _ => Step::Index(index),
            });
            value = child;
        }
        let records = (value.len() >= MIN_LIST_ITEMS).then(|| Records::of(value)).flatten();
        Bulk { value, path, records }
    }

    fn name(&self) -> String {
        if self.path.is_empty() {
            "It".to_owned()
        } else {
            clipped(&accessor(&self.path), MAX_PATH_BYTES)
        }
    }

    fn heading(&self) -> String {
        let (name, count) = (self.name(), self.value.len());
        match (&self.records, self.value.kind()) {
            (Some(_), Kind::Object) => {
                format!("[{name} is an object of {count} records, each under its key.]\n")
            }
            (Some(_), _) => format!("[{name} is a list of {count} records.]\n"),
            (None, _) => format!("[{name} is a list of {count} items.]\n"),
        }
    }

    fn script(&self, document: &Document<'_>, root: &Expression) -> Expression {
        // With such a name in the data, the path might be read as passing through a string.
        let value = document.expression(root).filter(|_| !document.parsed.has_reserved);
        let Some(bulk) = value.map(|value| follow(&value, &self.path)) else {
            return root.beginning();
        };
        match (&self.records, self.value.kind()) {
            (Some(records), _) => records.script(&bulk),
            (None, Kind::Object) => bulk.passed_to("Object.keys").then(".slice(0, 100)"),
            (None, Kind::List) => bulk.then(".slice(0, 20)"),
            (None, Kind::String) => bulk.then(".slice(0, 4000)"),
            (None, Kind::Literal) => bulk,
        }
    }
}

/// What a model must know of how the text differs from plain JSON.
fn caveats(document: &Document<'_>, root: &Expression) -> String {
    let mut text = String::new();
    if document.is_broken() {
        let end = suffix_within(document.source.trim_end(), 20).replace(['\n', '\r'], " ");
        text += &format!(
            "[The JSON is cut off or invalid, so only what comes before the fault is described. It ends: {end}]\n"
        );
    }
    if document.is_run() && !root.is_parsed {
        text += "[It is separate JSON values, taken here as one list.]\n";
    }
    if document.parsed.is_repaired {
        text += "[It is invalid JSON, since some strings lack their escapes. A script gets it as text.]\n";
    } else if document.parsed.is_python {
        let given = if root.is_parsed { "parsed" } else { "as text" };
        text += &format!("[It is Python-style, not strict JSON. A script gets it {given}.]\n");
    }
    if document.parsed.has_nested {
        text +=
            &format!("[{NESTED} marks JSON inside a string, which a script must JSON.parse.]\n");
    }
    text
}

/// The first items of a list and the last, a line each.
fn ends(list: Value<'_>, room: usize) -> String {
    let item_bytes = MAX_ITEM_BYTES.min(room / 2);
    let line = |item| abridged(item, item_bytes) + "\n";
    let last_count = if list.is_whole() { LAST_ITEMS } else { 0 };
    let last: String = list.children().skip(list.len() - last_count).map(line).collect();
    let (mut first, mut shown, mut left) =
        (String::new(), last_count, room.saturating_sub(estimated_tokens(&last)));
    for line in list.children().take(list.len() - last_count).map(line) {
        let Some(rest) = left.checked_sub(estimated_tokens(&line)) else { break };
        (first, shown, left) = (first + &line, shown + 1, rest);
    }
    match list.len() - shown {
        0 => first + &last,
        hidden => format!("{first}[… {hidden} items …]\n{last}"),
    }
}

fn within(prose: &str, tokens: usize) -> String {
    clipped(prose, prefix_within(prose, tokens).len())
}
