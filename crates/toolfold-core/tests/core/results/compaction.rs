//! JSON in fewer tokens, as a model reads it.

use serde_json::{Value, json};
use toolfold_core::results::{self, Folded, Reader};

use super::{
    DATA, assert_has, folded, lines, object, orders, promises::is_preview, result_of, shown,
    text_of,
};

fn list(count: usize, item: impl Fn(usize) -> Value) -> String {
    format!("{:#}", (0..count).map(item).collect::<Value>())
}

#[test]
fn json_without_lists_only_loses_its_spacing_and_is_not_stored() {
    let members = lines(60, |n| {
        format!(
            "    \"k{n}\": {{\n        \"price\": 19.90,\n        \"n{n}\": \"\\u8bfe\\/\"\n    }},"
        )
    });
    let text = format!("Settings:\n{{\n{members}    \"id\": 9007199254740993123\n}}\nThat is all.");
    let Folded::Compacted(result) = results::fold(&result_of(&text), DATA, Reader::default())
    else {
        panic!()
    };
    let members: String =
        (1..=60).map(|n| format!(r#""k{n}":{{"price":19.90,"n{n}":"课/"}},"#)).collect();
    assert_eq!(
        text_of(&result),
        format!("Settings:\n{{{members}\"id\":9007199254740993123}}\nThat is all.")
    );
}

#[test]
fn records_become_rows_under_a_line_that_explains_them() {
    let shown = shown(&format!("{:#}", orders(60)));
    let expected = r#"[Complete, in a shorter form. A row is a record's $columns, in order. Each record also has all of $every. For the original form: result("r123456789012345678901234") in a script, or call_read_tool {"name":"toolfold__read_result","arguments":{"id":"r123456789012345678901234","whole":true}}]
{"orders":{"$every":{"shop":{"country":"NO"}},"$columns":["id","title","state"],"$rows":[
[0,"Order 0","open"],
[1,"Order 7919","done"],
"#;
    assert!(shown.starts_with(expected), "{shown}");
    assert!(shown.ends_with("[59,\"Order 467221\",\"done\"]]},\"cursor\":\"next-9\"}"), "{shown}");
}

#[test]
fn long_text_goes_last_and_rare_fields_by_name() {
    let shown = shown(&list(60, |n| {
        let mut issue = json!({ "description": format!("{n} {}", "word ".repeat(20)), "identifier": n, "severity": n % 7, "is_archived": n == 9 });
        if n == 5 {
            issue["assignee"] = json!("ann");
        }
        issue
    }));
    let header =
        r#""$default":{"is_archived":false},"$columns":["identifier","severity","description"]"#;
    assert_has(
        &shown,
        &[header, r#"word ",{"assignee":"ann"}],"#, r#"word ",{"is_archived":true}],"#],
    );
}

#[test]
fn wide_records_keep_their_names() {
    let shown = shown(&list(10, |n| {
        (0..60).map(|field| (format!("field{field}"), json!(n * (field % 2) + field))).collect()
    }));
    assert_has(&shown, &["\n{\"field1\":2,\"field3\":4,"]);
    assert!(!shown.contains("$columns"));
}

#[test]
fn the_cells_of_a_sheet_come_a_row_to_a_line() {
    let shown = shown(&list(200, |n| json!({ "row": n / 5, "column": n % 5, "value": n * 3 })));
    assert_has(&shown, &["\n[{\"row\":1},[0,15],[1,18],[2,21],[3,24],[4,27]],\n"]);
}

#[test]
fn json_in_other_spellings_is_compacted_with_a_word_on_the_difference() {
    let rows = |row: fn(usize) -> String| lines(80, row);
    let python = rows(|n| {
        format!(
            "{{'identifier': {n}, 'note': \"it's {n}\", 'pair': (None, True), 'sum': Decimal('{n}.50')}},"
        )
    });
    let stray = rows(|n| {
        format!(r#"{{"identifier": {n}, "markup": "<a class="x{n}">", "folder": "C:\dir"}},"#)
    });
    let whole = rows(|n| format!(r#"{{"identifier": {n}, "description": "item {n}"}}"#));
    let cut = format!("[{}{{\"identifier\": 81, \"desc", whole.replace('\n', ","));
    let nested = json!({ "body": orders(60).to_string() }).to_string();

    assert_has(
        &shown(&format!("[{python}]")),
        &["Python-style", "[null,true]", r#"[7,"it's 7","Decimal('7.50')"]"#],
    );
    assert_has(
        &shown(&format!("[{stray}]")),
        &["invalid JSON", r#""C:\\dir""#, r#"[7,"<a class=\"x7\">"]"#],
    );
    assert_has(&shown(&whole), &["one list here", "[7,\"item 7\"]"]);
    assert_has(&shown(&cut), &["cut off", "[80,\"item 80\"]]}\n,{\"identifier\": 81, \"desc"]);
    assert_has(
        &shown(&nested),
        &["$json is JSON that was in a string", r#"{"body":{"$json":{"orders":{"#],
    );
}

#[test]
fn a_block_for_each_record_becomes_one_list() {
    let orders = orders(60)["orders"].as_array().unwrap().clone();
    let blocks: Vec<Value> =
        orders.iter().map(|it| json!({ "type": "text", "text": format!("{it:#}") })).collect();
    let result = folded(&object(&json!({ "content": blocks })), DATA, Reader::default());
    assert_has(&text_of(&result), &["\n[59,\"Order 467221\",\"done\"]]}"]);
}

#[test]
fn more_items_than_tokens_are_complete_if_they_come_in_runs() {
    assert_has(&shown(&list(30_000, |n| json!(n / 10_000))), &["[Complete", r#""$times":10000"#]);
    assert_has(&shown(&list(30_000, |n| json!(n % 10))), &["[Partial", "list of 30000 items"]);
}

#[test]
fn data_that_has_our_marks_is_never_written_as_rows() {
    let mut data = orders(60);
    data["cursor"] = json!("$absent");
    assert_eq!(shown(&format!("{data:#}")), data.to_string());
}

#[test]
fn what_is_too_large_to_keep_in_memory_is_never_called_complete() {
    let huge = "word ".repeat(450_000);
    for text in [json!({ "a": huge }), json!({ &huge: 1 }), json!(vec![0; 130_000])] {
        assert!(is_preview(&shown(&text.to_string())));
    }
}
