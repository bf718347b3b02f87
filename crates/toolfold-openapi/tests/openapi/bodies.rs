use serde_json::json;

use crate::rig::{check, input_schema, openapi, swagger};

fn taking(content: &str) -> String {
    openapi(&format!("paths: {{/a: {{post: {{requestBody: {{content: {{{content}}}}}}}}}}}"))
}

/// A multipart request with these parts, each from its name on.
fn multipart(parts: &[&str]) -> String {
    let part = |part| format!("--B\r\nContent-Disposition: form-data; name={part}\r\n");
    let parts: String = parts.iter().map(part).collect();
    format!("POST /a\ncontent-type: multipart/form-data; boundary=B\n\n{parts}--B--\r\n")
}

#[test]
fn json_is_preferred_and_keeps_every_digit() {
    let body = r#"{"id":12345678901234567890123,"price":1.10,"none":null}"#;
    for (content, sent) in [
        (
            "application/xml: {}, application/x-www-form-urlencoded: {}, application/json: {}",
            "json",
        ),
        ("application/json-patch+json: {}, application/merge-patch+json: {}", "merge-patch+json"),
        ("application/*+json: {}", "json"),
        ("'*/*': {schema: {type: object}}", "json"),
    ] {
        let expected = format!("POST /a\ncontent-type: application/{sent}\n\n{body}");
        check(&taking(content), &format!(r#"{{"body":{body}}}"#), &expected);
    }
}

#[test]
fn a_write_without_a_body_says_so() {
    check(&taking("application/json: {}"), "{}", "POST /a\ncontent-length: 0");
}

#[test]
fn a_body_that_can_hold_nothing_is_no_argument() {
    let document =
        taking("application/json: {schema: {properties: {}, additionalProperties: false}}");
    assert_eq!(input_schema(&document)["properties"], json!({}));
}

#[test]
fn a_form_follows_its_encoding() {
    let document = taking(
        "application/x-www-form-urlencoded: {encoding: {d: {style: deepObject}, c: {explode: false}}}",
    );
    check(
        &document,
        r#"{"body":{"a":"x&y=é","l":[1,2],"c":[1,2],"o":{"k": 1},"d":{"k":[{"n":1}]},"z":null}}"#,
        "POST /a\ncontent-type: application/x-www-form-urlencoded\n\n\
         a=x%26y%3D%C3%A9&l=1&l=2&c=1,2&o=%7B%22k%22%3A1%7D&d%5Bk%5D%5B0%5D%5Bn%5D=1",
    );
    check(&document, r#"{"body":"a=1"}"#, "`body` must be an object of the form's fields");
}

#[test]
fn multipart_carries_fields_and_files() {
    let document = taking(
        "application/json: {}, multipart/form-data: {encoding: {one: {contentType: 'image/*, image/png'}},
          schema: {allOf: [{properties: {
            one: {type: string, format: binary},
            many: {anyOf: [{type: array, items: {contentMediaType: application/octet-stream}}]}}}]}}",
    );
    check(
        &document,
        r#"{"body":{"n":[1,"é"],"one":{"base64":"aGk=","filename":"a\"\r\n.png"},"o":{"k":1},
            "many":["x",{"text":"y","contentType":"text/csv"}]}}"#,
        &multipart(&[
            "\"n\"\r\n\r\n1",
            "\"n\"\r\n\r\né",
            "\"o\"\r\nContent-Type: application/json\r\n\r\n{\"k\":1}",
            "\"one\"; filename=\"a%22%0D%0A.png\"\r\nContent-Type: image/png\r\n\r\nhi",
            "\"many\"; filename=\"many\"\r\nContent-Type: application/octet-stream\r\n\r\nx",
            "\"many\"; filename=\"many\"\r\nContent-Type: text/csv\r\n\r\ny",
        ]),
    );
    check(
        &document,
        r#"{"body":{"one":{"base64":"*"}}}"#,
        "`body` has a `base64` that is not valid",
    );
    check(
        &document,
        r#"{"body":{"one":{"text":"","contentType":"a/b\r\nX: y"}}}"#,
        "`body` has a `contentType` that is not a media type",
    );
    let file = &input_schema(&document)["properties"]["body"]["allOf"][0]["properties"]["one"];
    assert_eq!(file["properties"]["base64"], json!({"type": "string"}));
}

#[test]
fn a_file_that_the_document_gives_no_field_is_sent_as_file() {
    check(
        &taking("multipart/form-data: {schema: {type: string, format: binary}}"),
        r#"{"body":{"file":"x"}}"#,
        &multipart(&[
            "\"file\"; filename=\"file\"\r\nContent-Type: application/octet-stream\r\n\r\nx",
        ]),
    );
}

#[test]
fn text_and_files_are_sent_as_they_are() {
    let sent = |media_type, body| format!("POST /a\ncontent-type: {media_type}\n\n{body}");
    check(
        &taking("text/plain: {}"),
        r#"{"body":"é\n"}"#,
        &sent("text/plain; charset=utf-8", "é\n"),
    );
    check(&taking("application/xml: {}"), r#"{"body":{"a":1}}"#, "`body` must be given as text");
    check(&taking("application/xml: {}"), r#"{"body":"<a/>"}"#, &sent("application/xml", "<a/>"));
    check(
        &taking("application/pdf: {}"),
        r#"{"body":{"base64":"aGk"}}"#,
        &sent("application/pdf", "hi"),
    );
    let image = r#"{"body":{"base64":"aGk=","contentType":"image/gif"}}"#;
    check(&taking("image/*: {}"), image, &sent("image/gif", "hi"));
    let form = image.replace("image/gif", "Multipart/Form-Data; boundary=a");
    check(
        &taking("image/*: {}"),
        &form,
        "`body` is a file, so its `contentType` cannot be that of a form",
    );
}

#[test]
fn swagger_s_body_and_form_parameters_are_the_body() {
    let with =
        |parameters| swagger(&format!("paths: {{/a: {{post: {{parameters: [{parameters}]}}}}}}"));
    let document = with("{name: pet, in: body, required: true, schema: {type: object}}");
    check(&document, r#"{"body":{}}"#, "POST /a\ncontent-type: application/json\n\n{}");
    check(&document, "{}", "a value is required for `body`");

    let document = with("{name: l, in: formData, type: array, required: true}");
    let expected = "POST /a\ncontent-type: application/x-www-form-urlencoded\n\nl=1,2";
    check(&document, r#"{"body":{"l":[1,2]}}"#, expected);
    assert_eq!(input_schema(&document)["properties"]["body"]["required"], json!(["l"]));

    check(
        &with("{name: f, in: formData, type: file}"),
        r#"{"body":{"f":"x"}}"#,
        &multipart(&["\"f\"; filename=\"f\"\r\nContent-Type: application/octet-stream\r\n\r\nx"]),
    );
}
