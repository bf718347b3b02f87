use serde_json::json;
use toolfold_openapi::{Access, Group, MAX_DOCUMENT_BYTES, read};

use crate::rig::{input_schema, openapi, service, tools};

#[track_caller]
fn check_refusal(document: impl Into<Vec<u8>>, expected: &str) {
    let refusal = read(document.into(), &Access::default()).expect_err("refused").to_string();
    assert!(refusal.starts_with(expected), "{refusal}");
}

#[test]
fn a_document_reads_the_same_however_it_was_saved() {
    let yaml = "swagger: 2.0\nhost: a.test\npaths:\n  /é:\n    get:\n      description: |-\n        a\n        b\n      responses:\n        200: {}\n";
    let value = json!({"swagger": "2.0", "host": "a.test", "paths": {"/é": {"get": {"description": "a\nb"}}}});
    let pretty = serde_json::to_string_pretty(&value).unwrap();
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 8] = [
        yaml.into(),
        format!("\u{feff}{}", yaml.replace('\n', "\r\n")).into(),
        format!("# Note\n---\n{yaml}...\n").into(),
        yaml.replace("|-\n        a\n        b", "'a\n\n      b'").into(),
        utf16(yaml),
        format!("\u{feff}{}", pretty.replace('\n', "\r\n")).into(),
        pretty.replace("b\"", "b\",").into(),
        utf16(&pretty),
    ];
    for bytes in saved {
        assert_eq!(
            tools(&read(bytes, &Access::default()).unwrap()),
            tools(&service(&value.to_string()))
        );
    }
}

#[test]
fn yaml_s_scalars_keep_their_digits_and_their_meaning() {
    let service = service(&openapi(
        "info: {version: 1.10}
paths: {/a: {get: {parameters: [
  {name: a, in: query, schema: {enum: [123456789012345678901234567890, 1.50, .5, 0x10, no, 007, 2024-01-01, ~, !!str 1]}},
  {name: 2, in: query, schema: {type: string, enum: [1.0, true]}}
]}}}",
    ));
    assert_eq!(service.version.as_deref(), Some("1.10"));
    let tool = service.tools[0].get();
    let choices =
        r#"[123456789012345678901234567890,1.50,0.5,16,"no","007","2024-01-01",null,"1"]"#;
    assert!(
        tool.contains(choices) && tool.contains(r#""2":{"type":"string","enum":["1.0","true"]}"#),
        "{tool}"
    );
}

#[test]
fn anchors_and_merge_keys_are_expanded() {
    let document = openapi(
        "x-a: &a {name: a, in: query, description: first}
x-b: &b {description: second, required: true}
paths: {/a: {get: {parameters: [*a, {name: own, <<: [*a, *b]}]}}}",
    );
    let first = json!({"description": "first"});
    assert_eq!(
        input_schema(&document),
        json!({"type": "object", "properties": {"a": first, "own": first}, "required": ["own"]})
    );
}

#[test]
fn what_is_no_usable_document_is_refused_with_its_cause() {
    check_refusal(" \n", "it is not an OpenAPI document: it is empty");
    check_refusal("<!DOCTYPE html>", "it is not an OpenAPI document but a web page");
    check_refusal("Not Found", "it is not an OpenAPI document: it has no `openapi`");
    check_refusal(
        r#"{"message":"Unauthorized"}"#,
        "it is not an OpenAPI document: it has no `openapi`",
    );
    check_refusal(r#"{"openapi":"3.0.0","#, "it is not valid JSON: EOF");
    check_refusal("openapi: 3.0.0\na: [", "it is neither JSON nor valid YAML");
    check_refusal(b"openapi: \xe9".to_vec(), "it is not UTF-8 text");
    check_refusal("swaggerVersion: 1.2", "its version is `1.2`");
    check_refusal(openapi("paths: {}"), "it has no operations");
    check_refusal(openapi("paths: {/a: {$ref: a.yaml}}"), "none of its operations can be used: /a");
    check_refusal(vec![0; MAX_DOCUMENT_BYTES + 1], "it is larger than 128 MiB");
    check_refusal(format!("a: {}", "[".repeat(100_000)), "it is neither JSON nor valid YAML");
    let doubling = (0..64).map(|n| format!("a{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1));
    let bomb = format!("a0: &a0 x\n{}", doubling.collect::<String>());
    check_refusal(bomb, "its aliases or references repeat too much");
}

#[test]
fn an_operation_that_cannot_be_expressed_costs_only_itself() {
    let service = service(&openapi(
        r##"x-loop: {$ref: '#/x-loop'}
paths:
  /good: {get: {}, trace: {}, put: 7}
  /a: {get: {parameters: [{$ref: 'file:///etc/passwd'}]}}
  /b: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/none'}}}}}}
  /c: {post: {requestBody: {content: {multipart/mixed: {}}}}}
  /d: {get: {parameters: [{name: "a\r\nb", in: header, required: true}]}}
  /e: {get: {parameters: [{$ref: '#/x-loop'}]}}
  /f/{id: {get: {}}
  /%2e%2E/g: {get: {}}"##,
    ));
    assert_eq!(service.tools.len(), 1);
    assert_eq!(
        service.skipped.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "PUT /good is skipped: the operation is malformed",
            "TRACE /good is skipped: its reply would show the credentials",
            "GET /a is skipped: it refers to `file:///etc/passwd`, outside the document; bundle the files into one",
            "POST /b is skipped: it refers to `#/none`, which the document lacks",
            "POST /c is skipped: its body is `multipart/mixed`, which cannot be written",
            r"GET /d is skipped: its parameter `a\r\nb` has a name, place or style that cannot be sent",
            "GET /e is skipped: a parameter is malformed",
            "GET /f/{id is skipped: its path is malformed",
            "GET /%2e%2E/g is skipped: its path leads out of the server's address",
        ]
    );
}

#[test]
fn tags_are_groups_and_methods_give_the_risk() {
    let service = service(&openapi(
        "tags: [{name: unused}, {name: pets, description: Our animals}]
paths:
  /a:
    get: {tags: [pets, shop, pets], summary: List pets, description: Newest first.}
    head: {summary: Count, description: Count them., deprecated: true}
    put: {tags: [pets]}
    delete: {}",
    ));
    let group = |name: &str, summary: Option<&str>, tools: &[&str]| Group {
        name: name.to_owned(),
        summary: summary.map(str::to_owned),
        tools: tools.iter().map(ToString::to_string).collect(),
    };
    let pets = group("pets", Some("Our animals"), &["get_a", "put_a"]);
    assert_eq!(service.groups, [pets, group("shop", None, &["get_a"])]);
    let seen = tools(&service).into_iter().map(|it| json!([it["description"], it["annotations"]]));
    assert_eq!(
        seen.collect::<Vec<_>>(),
        [
            json!(["List pets.\n\nNewest first.", {"readOnlyHint": true}]),
            json!(["(Deprecated) Count them.", {"readOnlyHint": true}]),
            json!(["PUT /a", null]),
            json!(["DELETE /a", {"destructiveHint": true}]),
        ]
    );
}
