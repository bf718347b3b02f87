//! Small documents, and requests as the text that would be sent.

use serde_json::Value;
use toolfold_json::Object;
use toolfold_openapi::{Access, Request, Service, read, request};

/// An OpenAPI 3 document with these further top-level lines.
pub(crate) fn openapi(rest: &str) -> String {
    format!("openapi: 3.0.3\nservers: [{{url: 'https://api.test/v1'}}]\n{rest}")
}

pub(crate) fn swagger(rest: &str) -> String {
    format!("swagger: 2.0\nhost: api.test\nbasePath: /v1\n{rest}")
}

pub(crate) fn service(document: &str) -> Service {
    read(document.into(), &Access::default()).expect("the document is usable")
}

pub(crate) fn tools(service: &Service) -> Vec<Value> {
    let parsed = service.tools.iter().map(|tool| serde_json::from_str(tool.get()));
    parsed.collect::<Result<_, _>>().expect("tools are JSON")
}

/// The schema of the first tool's arguments.
pub(crate) fn input_schema(document: &str) -> Value {
    tools(&service(document))[0]["inputSchema"].take()
}

/// The request of a call to the first tool, or why there is none.
pub(crate) fn call(document: &str, access: &Access, arguments: &str) -> Result<Request, String> {
    let service = read(document.into(), access).map_err(|error| error.to_string())?;
    let arguments = Object::parse(arguments).expect("the arguments are an object");
    request(service.tools[0].get(), &arguments, access).map_err(|error| error.to_string())
}

#[track_caller]
pub(crate) fn check(document: &str, arguments: &str, expected: &str) {
    check_with(&Access::default(), document, arguments, expected);
}

/// `expected` is the refusal, or the request with its headers sorted. It leaves out the usual
/// server and `accept: */*`, and has `B` for a multipart boundary.
#[track_caller]
pub(crate) fn check_with(access: &Access, document: &str, arguments: &str, expected: &str) {
    let actual = call(document, access, arguments).map_or_else(|refusal| refusal, written);
    assert_eq!(actual, expected, "for {arguments} and\n{document}");
}

fn written(Request { method, url, headers, body }: Request) -> String {
    let line = |(name, value): (_, &http::HeaderValue)| {
        format!("\n{name}: {}", String::from_utf8_lossy(value.as_bytes()))
    };
    let mut lines: Vec<String> = headers.iter().map(line).collect();
    lines.retain(|line| line != "\naccept: */*");
    lines.sort();
    let target = url.as_str().trim_start_matches("https://api.test/v1");
    let mut text = format!("{method} {target}{}", lines.concat());
    text.extend(body.map(|body| format!("\n\n{}", String::from_utf8_lossy(&body))));
    match lines.iter().find_map(|line| line.split_once("boundary=")) {
        Some((_, boundary)) => text.replace(boundary, "B"),
        None => text,
    }
}
