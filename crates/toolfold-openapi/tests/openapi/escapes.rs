//! Whatever a model writes stays in its place.

use fastrand::Rng;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use toolfold_json::Object;
use toolfold_openapi::{Access, Request, request};

use crate::rig::{check, openapi, service};

const FRAGMENTS: [&str; 28] = [
    "a",
    "é",
    ".",
    "..",
    "/",
    "\\",
    "%2e",
    "%2F",
    "%",
    "?",
    "#",
    "&",
    "=",
    ";",
    ",",
    " ",
    "\t",
    "\r\n",
    "\n",
    "\0",
    "\"",
    "--",
    "@",
    ":",
    "[",
    "{p}",
    "other",
    "Content-Disposition: ",
];

fn text(random: &mut Rng) -> String {
    (0..random.usize(..4)).map(|_| FRAGMENTS[random.usize(..FRAGMENTS.len())]).collect()
}

fn value(random: &mut Rng) -> Value {
    match random.u8(..4) {
        0 => json!([text(random), text(random)]),
        1 => json!({text(random): text(random)}),
        _ => json!(text(random)),
    }
}

/// Calls with random values in each style, and gives `holds` those that are sent.
fn for_each_request(
    path: &str,
    place: &str,
    styles: &[&str],
    holds: impl Fn(&Value, &str, &Request),
) {
    let mut random = Rng::with_seed(18);
    for (style, explode) in styles.iter().flat_map(|style| [(style, false), (style, true)]) {
        let parameter = format!("{{name: p, in: {place}, style: {style}, explode: {explode}}}");
        let other = "{name: other, in: query}, {name: other, in: cookie}";
        let paths = format!("paths: {{'{path}': {{get: {{parameters: [{parameter}, {other}]}}}}}}");
        let tool = service(&openapi(&paths)).tools.remove(0);
        let mut sent = 0;
        for value in (0..400).map(|_| value(&mut random)) {
            let arguments = Object::new().with("p", value.clone());
            if let Ok(request) = request(tool.get(), &arguments, &Access::default()) {
                assert_eq!(
                    (request.url.host_str(), request.url.fragment()),
                    (Some("api.test"), None)
                );
                holds(&value, style, &request);
                sent += 1;
            }
        }
        assert!(sent > 200, "only {sent} calls were sent for {parameter}");
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[test]
fn no_value_leaves_its_path_segment() {
    for_each_request("/a/{p}/z", "path", &["simple", "label", "matrix"], |value, style, sent| {
        let segments: Vec<&str> = sent.url.path().split('/').collect();
        let ["", "v1", "a", own, "z"] = segments[..] else { panic!("{value} gave {}", sent.url) };
        assert!(!own.is_empty() && sent.url.query().is_none());
        assert!(decoded(own).split(['/', '\\']).all(|part| part != ".." && part != "."), "{own}");
        if style == "simple" && value.is_string() {
            assert_eq!(*value, decoded(own));
        }
    });
}

#[test]
fn no_value_sets_another_parameter_of_the_query() {
    let styles = ["form", "form, allowReserved: true", "pipeDelimited", "deepObject"];
    for_each_request("/a", "query", &styles, |value, _, sent| {
        let pairs: Vec<_> = sent.url.query_pairs().collect();
        assert_eq!(sent.url.path(), "/v1/a");
        assert!(pairs.len() <= value.as_array().map_or(1, Vec::len), "{value} gave {}", sent.url);
        assert!(pairs.iter().all(|(key, _)| key != "other"), "{value} gave {}", sent.url);
        if let Some(text) = value.as_str() {
            assert_eq!(pairs, [("p".into(), text.into())]);
        }
    });
}

#[test]
fn no_value_adds_a_header_or_a_cookie() {
    for_each_request("/a", "header", &["simple"], |_, _, sent| {
        assert_eq!(sent.headers.len(), 2);
        assert!(!sent.headers["p"].as_bytes().iter().any(|byte| b"\r\n\0".contains(byte)));
    });
    for_each_request("/a", "cookie", &["form"], |value, _, sent| {
        let line = sent.headers["cookie"].to_str().unwrap();
        assert!(line.split(';').count() <= value.as_array().map_or(1, Vec::len), "{line}");
        assert!(line.split(';').all(|cookie| !cookie.trim().starts_with("other=")), "{line}");
    });
}

#[test]
fn no_value_adds_a_part_or_a_header_to_a_multipart_body() {
    let tool = service(&openapi(
        "paths: {/a: {post: {requestBody: {content: {multipart/form-data:
          {schema: {properties: {file: {format: binary}}}}}}}}}",
    ))
    .tools
    .remove(0);
    let (mut random, mut delimiter) = (Rng::with_seed(18), String::new());
    for _ in 0..1000 {
        // Each call tries the boundary of the one before.
        let content = format!("{}\r\n{delimiter}\r\n", text(&mut random));
        let file = json!({"text": content, "filename": text(&mut random)});
        let arguments =
            Object::new().with("body", json!({text(&mut random): content, "file": file}));
        let sent = request(tool.get(), &arguments, &Access::default()).unwrap();

        let (_, boundary) = sent.headers["content-type"].to_str().unwrap().split_once('=').unwrap();
        delimiter = format!("--{boundary}");
        let body = String::from_utf8(sent.body.unwrap().into()).unwrap();
        let parts = body.split(&delimiter).filter_map(|part| part.split_once("\r\n\r\n"));
        let seen = parts.map(|(head, rest)| (head.matches(['\n', '"']).count(), rest.to_owned()));
        assert_eq!(seen.collect::<Vec<_>>(), [3, 6].map(|marks| (marks, format!("{content}\r\n"))));
    }
}

#[test]
fn a_value_that_would_climb_or_vanish_is_refused() {
    let document = openapi("paths: {'/a/{p}': {delete: {}}}");
    for value in [".", "..", "../b", "b/../../c", r"..\b", "%2e%2e", "..;x"] {
        let refusal =
            "`p` cannot be `.` or `..`, or have them between slashes, as it is in the path";
        check(&document, &json!({"p": value}).to_string(), refusal);
    }
    check(&document, r#"{"p":""}"#, "`p` cannot be empty, as it is in the path");
    check(&document, r#"{"p":"docs/.a..b"}"#, "DELETE /a/docs%2F.a..b");
}
