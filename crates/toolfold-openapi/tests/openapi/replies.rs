use http::{HeaderMap, HeaderName, StatusCode};
use serde_json::{Value, json};
use toolfold_openapi::tool_result;

#[track_caller]
fn check(status: u16, headers: &[(&'static str, &str)], body: &[u8], expected: Value) {
    let headers: HeaderMap = headers
        .iter()
        .filter_map(|&(name, value)| Some((HeaderName::from_static(name), value.parse().ok()?)))
        .collect();
    let result = tool_result(StatusCode::from_u16(status).expect("a status"), &headers, body);
    assert_eq!(result.text().decode(), Some(expected));
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn failure(reason: &str) -> Value {
    json!({"content": [{"type": "text", "text": reason}], "isError": true})
}

#[test]
fn a_success_is_its_body() {
    let typed = |name| [("content-type", name)];
    check(201, &typed("application/json"), b"{\"n\": 1.10}", text("{\"n\": 1.10}"));
    check(200, &typed("text/plain; Charset=\"ISO-8859-1\""), b"caf\xe9", text("café"));
    check(200, &typed("application/octet-stream"), "# é".as_bytes(), text("# é"));
    check(200, &typed("image/svg+xml"), b"<svg/>", text("<svg/>"));
    check(204, &[("etag", "7")], b"", text("HTTP 204 No Content\netag: 7"));
    check(204, &[], b"", text("HTTP 204 No Content"));
    check(200, &[("content-length", "7")], b"", text("HTTP 200 OK\ncontent-length: 7"));
}

#[test]
fn bytes_stay_bytes() {
    let image = json!({"type": "image", "data": "AP8=", "mimeType": "image/png"});
    check(200, &[("content-type", "image/PNG; x=1")], b"\0\xff", json!({"content": [image]}));
    let resource = json!({"uri": "reply:body", "mimeType": "application/zip", "blob": "AP8="});
    let content = json!([{"type": "resource", "resource": resource}]);
    check(200, &[("content-type", "application/zip")], b"\0\xff", json!({"content": content}));
}

#[test]
fn the_headers_of_paging_stand_beside_the_body() {
    let headers = [
        ("link", "</a?page=2>; rel=next"),
        ("x-total-count", "9"),
        ("set-cookie", "sid=1"),
        ("x-ratelimit-count", "1"),
        ("x-account", "1"),
        ("etag", "W/1"),
    ];
    let notes = "link: </a?page=2>; rel=next\nx-total-count: 9";
    let aside = json!({"type": "text", "text": notes, "_meta": {"toolfold/aside": true}});
    check(200, &headers, b"[]", json!({"content": [{"type": "text", "text": "[]"}, aside]}));
}

#[test]
fn a_failure_has_its_status_and_reason() {
    check(404, &[], b"no such pet", failure("HTTP 404 Not Found\n\nno such pet"));
    check(429, &[("retry-after", "3")], b"", failure("HTTP 429 Too Many Requests\nretry-after: 3"));
    check(307, &[("location", "/b")], b"", failure("HTTP 307 Temporary Redirect\nlocation: /b"));
    check(599, &[], b"\0\xff", failure("HTTP 599\n\n(2 bytes of application/octet-stream)"));
}

#[test]
fn a_redirect_after_a_write_does_not_invite_another() {
    let moved = [("location", "/pets/7")];
    check(303, &moved, b"", text("HTTP 303 See Other\nlocation: /pets/7"));
    let doubt = "HTTP 302 Found\nlocation: /pets/7\nIf this was a write, it may have taken effect.";
    check(302, &moved, b"", failure(doubt));
}
