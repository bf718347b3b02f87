//! A shortened best match is still safe to call from.

use serde_json::{Value, json};

use crate::examples::*;

/// Enough prose that no definition with it is shown whole.
fn filler() -> String {
    "It matters a great deal to some of those who have ever had to think about it, or so they say when they are asked in the street on a fine day, though others have been heard to say that it matters little. ".repeat(4)
}

fn text_field(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

/// The lines of the best match, which must have been shortened.
fn preview(description: &str, schema: Value) -> Vec<String> {
    let catalog = catalog_of([tool("t", description, schema)]);
    let text = activate(&catalog, json!({ "query": "s__t" })).text();
    let (definition, _) = text.split_once("\n (shortened)").expect(&text);
    definition.lines().map(str::to_owned).collect()
}

#[test]
fn required_fields_keep_their_comments_however_many_options_there_are() {
    let option = |n| (format!("option{n}"), text_field(&filler()));
    let mut properties: Value = (0..90).map(option).collect();
    properties["action"] = text_field(&format!(
        "What is done to the queue. {} Either 'pause' or 'drain'.",
        &filler()[..200]
    ));
    let lines = preview("Steer.", json!({ "properties": properties, "required": ["action"] }));
    assert!(lines[1].starts_with(" action: string // What is done to the queue. "), "{lines:?}");
    assert!(lines[1].ends_with(" 'pause' or 'drain'"), "{lines:?}");
    assert_eq!(lines[2], " option0?: string");
    assert!(lines[10].starts_with(" option8?, option9?, ") && lines[10].ends_with("option89?"));
}

#[test]
fn values_that_hold_only_in_one_case_keep_their_whole_sentence() {
    let cases = "Card payments must be `settled`, and invoices `sent` or `overdue`";
    let payment = text_field(&format!("The payment to give back. {} {cases}.", &filler()[..200]));
    let schema = json!({ "properties": { "payment": payment }, "required": ["payment"] });
    let lines = preview(&filler(), schema);
    assert!(lines[1].ends_with(cases), "{lines:?}");
}

#[test]
fn a_warning_is_kept_whole_wherever_it_stands() {
    let description = format!(
        "Empty a bucket. {}\n\nWARNING:\nEvery object in the bucket goes, with all its versions, in every\n\
        Region that has a copy. This cannot be undone. It is quick.",
        filler()
    );
    assert_eq!(
        preview(&description, json!({})),
        ["s__t [write] Empty a bucket. WARNING: Every object in the bucket goes, with all its \
        versions, in every Region that has a copy. This cannot be undone."]
    );
}

#[test]
fn the_flags_of_a_tool_that_changes_things_are_explained_before_other_options() {
    let sentence =
        "Whether to replace a file that is already at the destination, with its history.";
    let mut properties: Value = (0..10).map(|n| (format!("o{n}"), text_field(sentence))).collect();
    properties["force"] = json!({ "type": "boolean", "description": sentence });
    let lines = preview("Copy.", json!({ "properties": properties }));
    assert_eq!(lines[1], " o0?: string");
    assert_eq!(lines[11], format!(" force?: boolean // {sentence}"));
}

#[test]
fn an_option_keeps_its_values_and_format_and_no_stump() {
    let long = &filler()[..198];
    let schema = json!({ "properties": {
        "speed": text_field(&format!("{long}. One of: slow, fast.")),
        "note": text_field(&filler()),
        "to": text_field(&format!("{long} in E.164 format (e.g. +15550100).")),
    } });
    assert_eq!(
        preview("Ship.", schema)[1..],
        [
            " speed?: string // One of: slow, fast",
            " note?: string",
            " to?: string // in E.164 format, e.g. +15550100",
        ]
    );
}

#[test]
fn links_and_a_pattern_beside_a_format_are_left_out() {
    let schema = json!({ "required": ["id", "page"], "properties": {
        "id": { "type": "string", "format": "uuid", "pattern": "^[0-9a-f-]{36}$" },
        "page": text_field("Its address, such as https://a.example/1. See https://a.example/help."),
        "code": { "type": "string", "pattern": "^[A-Z]+$" },
    } });
    assert_eq!(
        preview(&format!("Mark a [page](https://a.example/pages). {}", filler()), schema),
        [
            "s__t [write] Mark a page.",
            " id: string(uuid)",
            " page: string // Its address, such as https://a.example/1.",
            " code?: string(/^[A-Z]+$/)",
        ]
    );
}
