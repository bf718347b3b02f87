//! The ways back to a stored result: matches, pages and a script's value.

use serde_json::{Value, json};
use toolfold_core::results::{self, NoSuchPage, Reader, ScriptValue};

use super::{assert_has, lines, object, orders, promises::ID, result_of};

fn find(text: &str, wanted: &str) -> String {
    results::find(&result_of(text), ID, wanted, 1, Reader::default()).unwrap()
}

fn blocks(texts: &[&str]) -> Value {
    texts.iter().map(|text| json!({ "type": "text", "text": text })).collect()
}

#[test]
fn a_match_in_text_comes_with_the_exact_lines_around_it() {
    let text = lines(9000, |n| format!("\tStep {n}."));
    let around = lines(11, |n| format!("\tStep {}.", 694 + n));
    let expected = format!("[1 match for \"step 700.\"]\n[Lines 695-705]\n{around}");
    assert_eq!(find(&text, "step 700."), expected);
    assert_has(&find(&text, "00."), &["90 matches", "[Line 700]\n\tStep 700.\n[Line 800]"]);
    assert_has(&find(&text, "Step 12.|Step 8000."), &["2 matches", "Step 12.", "Step 8000."]);
    assert_has(&find(&text, "Step \\d+"), &["No match", "not as a pattern"]);
}

#[test]
fn a_match_in_a_short_entry_comes_with_all_of_it_and_no_other() {
    for (entry, label) in [
        ("Commit: c#\nAuthor: A\nDate: D\nRefs: R\nMessage: fix #.", "Lines 457-461"),
        ("commit c#\nAuthor: A\nDate: D\n\n    Subject\n\n    fix #.", "Lines 609-615"),
    ] {
        for line_end in ["\n", "\r\n"] {
            let entry = |n: usize| entry.replace('#', &n.to_string());
            let log = lines(500, |n| entry(n) + "\n").replace('\n', line_end);
            let entry = entry(77).replace('\n', line_end);
            let expected = format!("[1 match for \"fix 77.\"]\n[{label}]\n{entry}\n");
            assert_eq!(find(&log, "fix 77."), expected);
        }
    }
}

#[test]
fn every_match_in_a_long_text_is_counted_once_wherever_it_falls() {
    for (text, wanted, count) in [
        ("Überall".repeat(30_000), "üBERALL", "[30000 matches"),
        ("a".repeat(210_000), "AAAAAAA", "[30000 matches"),
        ("Straße 界 ".repeat(15_000), "straße|界", "[30000 matches"),
        (lines(30_000, |n| n.to_string()), &lines(10_000, |n| (n + 5000).to_string()), "[1 match"),
    ] {
        assert_has(&find(&text, wanted), &[count]);
    }
}

#[test]
fn small_pages_cut_off_no_match() {
    let result = result_of(&lines(25, |n| format!("hit {n}; {}", "1,".repeat(40))));
    let reader = Reader { threshold: 500, ..Reader::default() };
    let pages: String =
        (1..).map_while(|page| results::find(&result, ID, "hit ", page, reader).ok()).collect();
    (1..=25).for_each(|n| assert_has(&pages, &[&format!("hit {n};")]));
}

#[test]
fn a_match_in_json_comes_with_its_record_and_path() {
    let expected = r#"[1 match for "23749081"]
[At .orders[2999]]
{"id":2999,"title":"Order 23749081","state":"done","shop":{"country":"NO"}}
"#;
    assert_eq!(find(&orders(3000).to_string(), "23749081"), expected);
}

#[test]
fn a_text_is_found_as_a_preview_showed_it() {
    for (original, wanted) in [
        (r#"{"a": "\u8BFE\u7a0b"}"#, "课程"),
        (r#"{"a": "http:\/\/x\/y"}"#, "http://x/y"),
        (r#"{"a": "say \"hi\""}"#, "say \"hi\""),
        (r#"{"id": 5}"#, "\"id\":5"),
        ("<p>Tea &amp; milk</p>", "tea & milk"),
        ("İ ÄRGER", "ärger"),
        ("one\r\ntwo", "one\ntwo"),
    ] {
        assert_has(&find(original, wanted), &["1 match", original]);
    }
}

#[test]
fn the_pages_of_matches_hold_every_match_once() {
    let result = result_of(&lines(1500, |n| format!("hit {n};\nmiss")));
    let pages: Vec<String> = (1..)
        .map_while(|page| results::find(&result, ID, "hit ", page, Reader::default()).ok())
        .collect();
    assert_has(&pages[0], &["1500 matches", r#""find":"hit ","page":2}}"#]);
    let hits: Vec<&str> = pages
        .iter()
        .flat_map(|page| page.lines())
        .filter(|line| line.starts_with("hit "))
        .collect();
    assert_eq!(hits, (1..=1500).map(|n| format!("hit {n};")).collect::<Vec<_>>());
}

#[test]
fn a_page_ends_with_a_line_and_says_how_to_go_on() {
    let result = result_of(&lines(2500, |n| format!("Step {n}")));
    let page = |number| results::page(&result, ID, number, Reader::default());
    assert_has(
        &page(1).unwrap(),
        &[
            "[Page 1 of 2, from line 1]\nStep 1\n",
            "\n\n[The next page: call_read_tool {",
            "\"page\":2}}]",
        ],
    );
    assert!(page(2).unwrap().ends_with("Step 2500\n\n[This is the last page.]"));
    assert_eq!([page(0), page(3)], [0, 3].map(|page| Err(NoSuchPage { page, pages: 2 })));
}

#[test]
fn matches_and_pages_cover_structured_content_that_differs() {
    let result = object(
        &json!({ "content": blocks(&["Found it."]), "structuredContent": { "serial": "XK-42" } }),
    );
    assert_has(&results::find(&result, ID, "xk-42", 1, Reader::default()).unwrap(), &["XK-42"]);
    assert_has(&results::page(&result, ID, 1, Reader::default()).unwrap(), &["Found it.", "XK-42"]);
}

#[test]
fn a_script_gets_json_where_the_result_is_json_and_else_the_text() {
    let (json, text) =
        (|it: &str| ScriptValue::Json(it.into()), |it: &str| ScriptValue::Text(it.into()));
    let file =
        json!([{ "type": "resource", "resource": { "uri": "file:///a", "text": "inside" } }]);
    for (content, structured, expected) in [
        (blocks(&["{\"id\": 9007199254740993}"]), json!(null), json("{\"id\": 9007199254740993}")),
        (blocks(&["\u{feff}[1, 2]\r\n"]), json!(null), json("[1,2]")),
        (blocks(&["{\"a\":1}", "{\"a\":2}"]), json!(null), json("[{\"a\":1},{\"a\":2}]")),
        (
            blocks(&["[{'a': None, 'b': (1.50,)}]"]),
            json!(null),
            json("[{\"a\":null,\"b\":[1.50]}]"),
        ),
        (
            blocks(&["{\"a\": \"say \"hi\" now\"}"]),
            json!(null),
            text("{\"a\": \"say \"hi\" now\"}"),
        ),
        (blocks(&["Found:", "[1]"]), json!(null), text("Found:\n[1]")),
        (blocks(&["plain"]), json!({ "result": "plain" }), text("plain")),
        (blocks(&[]), json!({ "a": 1 }), json("{\"a\":1}")),
        (blocks(&["One found."]), json!({ "a": 1 }), json("{\"_text\":\"One found.\",\"a\":1}")),
        (file, json!(null), text("inside")),
    ] {
        let result = object(&json!({ "content": content, "structuredContent": structured }));
        assert_eq!(results::script_value(&result), expected);
    }
}

#[test]
fn half_of_a_surrogate_pair_does_not_hide_a_text() {
    let result =
        toolfold_json::Object::parse(r#"{"content":[{"type":"text","text":"cut \ud83d"}]}"#)
            .unwrap();
    assert_eq!(results::script_value(&result), ScriptValue::Text("cut \u{fffd}".into()));
}
