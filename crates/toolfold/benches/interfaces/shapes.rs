//! Results of every shape that has a preview of its own, and odd ones that could be slow.

use serde_json::{Value, json};

/// It is in every result once, near the end.
pub(crate) const NEEDLE: &str = "Needle";

/// A name, what begins the text, its part number `n`, and what ends it.
pub(crate) struct Shape(pub(crate) &'static str, &'static str, fn(usize) -> String, &'static str);

/// Stands between a result's blocks, in a shape that has several.
const NEW_BLOCK: char = '\u{1e}';

pub(crate) const RECORDS: Shape =
    Shape("Indented records", "[", |n| format!("{:#},\n", record(n)), r#"{"title":"Needle"}]"#);

pub(crate) const LOG: Shape = Shape(
    "Log",
    "",
    |n| format!("12:00:{:02} {} job {n} ran\n", n % 60, ["INFO", "ERROR"][n % 2]),
    NEEDLE,
);

pub(crate) const SHAPES: [Shape; 21] = [
    RECORDS,
    Shape("Dense records", r#"{"orders":["#, |n| format!("{},", record(n)), r#"{"Needle":1}]}"#),
    Shape("Tiny records", "[", |n| format!(r#"{{"a":{}}},"#, n % 10), r#"{"a":"Needle"}]"#),
    Shape("Wide records", "[", wide_record, r#"{"Needle":1}]"#),
    Shape("Tiny numbers", "[", |n| format!("{},", n % 10), r#""Needle"]"#),
    Shape("Many keys", "{", |n| format!(r#""{n:x}":0,"#), r#""Needle":0}"#),
    Shape("Deep nesting", "", |_| "[".repeat(100), NEEDLE),
    Shape("Nested lists", "[", |n| format!("{:[<50}{n}{:]<50},", "", ""), r#""Needle"]"#),
    Shape(
        "JSON in a string",
        r#"{"body":"["#,
        |n| format!(r#"{{\"id\":{n}}},"#),
        r#"0]","Needle":1}"#,
    ),
    Shape("Cut-off JSON", "Found:\n[", |n| format!("{},", record(n)), r#"{"Needle"#),
    Shape("Tiny blocks", "", |n| format!(r#"{{"id":{n}}}{NEW_BLOCK}"#), r#"{"id":"Needle"}"#),
    Shape(
        "Python",
        "[",
        |n| format!("{{'id': {n}, 'name': 'item {n}', 'done': True}}, "),
        "'Needle']",
    ),
    Shape("CSV", "id,name,state\n", |n| format!("{n},item {n},{}\n", n % 2), "0,Needle,0"),
    Shape("HTML", "<!doctype html>", |n| format!(r#"<p><a href="/{n}">Item</a> {n}</p>"#), NEEDLE),
    Shape(
        "Markdown",
        "",
        |n| format!("## Part {n}\n\nSee [it](https://example.com/{n}).\n\n"),
        NEEDLE,
    ),
    LOG,
    Shape("Snapshot", "", |n| format!("      - link \"Item {n}\" [ref=e{n}]\n"), NEEDLE),
    Shape("Code", "", |n| format!("fn step_{n}() -> usize {{\n    {n}\n}}\n\n"), NEEDLE),
    Shape("One line", "", |n| format!("word {n} "), NEEDLE),
    Shape("Short lines", "", |n| format!("{}\n", n % 10), NEEDLE),
    Shape("Chinese", "", |n| format!("第{n}条记录已经处理完毕。\n"), NEEDLE),
];

impl Shape {
    /// The JSON of a result with about so many bytes of text, or of blocks if it has several.
    pub(crate) fn result(&self, bytes: usize) -> String {
        let Shape(_, opening, part, closing) = self;
        let block = |text: &str| json!({"type": "text", "text": text}).to_string();
        let wrapping = if part(0).ends_with(NEW_BLOCK) { block("").len() } else { 0 };
        let (mut text, mut parts) = ((*opening).to_owned(), 0);
        while text.len() + parts * wrapping < bytes {
            text += &part(parts);
            parts += 1;
        }
        let blocks: Vec<_> = (text + closing).split(NEW_BLOCK).map(block).collect();
        format!(r#"{{"content":[{}]}}"#, blocks.join(","))
    }
}

fn record(n: usize) -> Value {
    let buyer = json!({"name": format!("Buyer {}", n % 97), "country": "NO"});
    let (title, state) = (format!("Order {} of spring", n * 7919), ["open", "done", "late"][n % 3]);
    json!({"id": n, "title": title, "state": state, "price": n % 500, "buyer": buyer, "tags": ["web", n % 7]})
}

/// Each has a few fields that the one before it lacks.
fn wide_record(n: usize) -> String {
    let fields: Vec<_> = (0..100).map(|at| format!(r#""f{}":{at}"#, 3 * n + at)).collect();
    format!("{{{}}},", fields.join(","))
}
