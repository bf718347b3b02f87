use serde_json::json;

use crate::rig::{check, input_schema, openapi, swagger};

fn with(path: &str, parameters: &str) -> String {
    openapi(&format!("paths: {{'{path}': {{get: {{parameters: [{parameters}]}}}}}}"))
}

#[test]
fn every_style_writes_a_scalar_a_list_and_a_map() {
    let values = [r#"{"c":"a b"}"#, r#"{"c":["x","y"]}"#, r#"{"c":{"R":1,"G":2}}"#];
    #[rustfmt::skip]
    let cases = [
        ("in: path", ["/a%20b", "/x,y", "/R,1,G,2"]),
        ("in: path, explode: true", ["/a%20b", "/x,y", "/R=1,G=2"]),
        ("in: path, style: label", ["/.a%20b", "/.x,y", "/.R,1,G,2"]),
        ("in: path, style: label, explode: true", ["/.a%20b", "/.x.y", "/.R=1.G=2"]),
        ("in: path, style: matrix", ["/;c=a%20b", "/;c=x,y", "/;c=R,1,G,2"]),
        ("in: path, style: matrix, explode: true", ["/;c=a%20b", "/;c=x;c=y", "/;R=1;G=2"]),
        ("in: query", ["/?c=a%20b", "/?c=x&c=y", "/?R=1&G=2"]),
        ("in: query, explode: false", ["/?c=a%20b", "/?c=x,y", "/?c=R,1,G,2"]),
        ("in: query, style: spaceDelimited", ["/?c=a%20b", "/?c=x%20y", "/?c=R%201%20G%202"]),
        ("in: query, style: pipeDelimited", ["/?c=a%20b", "/?c=x%7Cy", "/?c=R%7C1%7CG%7C2"]),
        ("in: query, style: deepObject",
            ["/?c=a%20b", "/?c%5B0%5D=x&c%5B1%5D=y", "/?c%5BR%5D=1&c%5BG%5D=2"]),
        ("in: query, content: {application/json: {}}",
            ["/?c=%22a%20b%22", "/?c=%5B%22x%22%2C%22y%22%5D", "/?c=%7B%22R%22%3A1%2C%22G%22%3A2%7D"]),
        ("in: header", ["/\nc: a b", "/\nc: x,y", "/\nc: R,1,G,2"]),
        ("in: header, explode: true", ["/\nc: a b", "/\nc: x,y", "/\nc: R=1,G=2"]),
        ("in: cookie", ["/\ncookie: c=a%20b", "/\ncookie: c=x; c=y", "/\ncookie: R=1; G=2"]),
        ("in: cookie, explode: false", ["/\ncookie: c=a%20b", "/\ncookie: c=x,y", "/\ncookie: c=R,1,G,2"]),
    ];
    for (parameter, expected) in cases {
        let path = if parameter.contains("path") { "/{c}" } else { "/" };
        for (value, expected) in values.iter().zip(expected) {
            check(
                &with(path, &format!("{{name: c, {parameter}}}")),
                value,
                &format!("GET {expected}"),
            );
        }
    }
}

#[test]
fn every_collection_format_joins_a_list() {
    for (format, query) in [
        ("", "x,y%2Cz"),
        ("collectionFormat: csv", "x,y%2Cz"),
        ("collectionFormat: ssv", "x%20y%2Cz"),
        ("collectionFormat: tsv", "x%09y%2Cz"),
        ("collectionFormat: pipes", "x%7Cy%2Cz"),
        ("collectionFormat: multi", "x&c=y%2Cz"),
    ] {
        let parameter = format!("{{name: c, in: query, type: array, {format}}}");
        let document = swagger(&format!("paths: {{/a: {{get: {{parameters: [{parameter}]}}}}}}"));
        check(&document, r#"{"c":["x","y,z"]}"#, &format!("GET /a?c={query}"));
    }
}

#[test]
fn values_arrive_as_they_were_written() {
    let document = with("/a", "{name: $q, in: query}, {name: r, in: query, allowReserved: true}");
    check(&document, r#"{"$q":12345678901234567890.10}"#, "GET /a?$q=12345678901234567890.10");
    check(&document, r#"{"$q":false,"r":""}"#, "GET /a?$q=false&r=");
    check(&document, r#"{"$q":null,"r":[]}"#, "GET /a");
    check(&document, r#"{"$q":"é+&/"}"#, "GET /a?$q=%C3%A9%2B%26%2F");
    check(&document, r#"{"r":"a/b:c&d=#%"}"#, "GET /a?r=a/b:c%26d%3D%23%25");
    check(&document, r#"{"r":"\ud800"}"#, "`r` holds half of a surrogate pair");
}

#[test]
fn parameters_of_one_name_stay_apart() {
    let document = openapi(
        "paths: {'/a/{id}': {post: {requestBody: {content: {application/json: {}}}, parameters: [
          {name: id, in: header}, {name: id, in: query}, {name: id, in: path},
          {name: id_query, in: query}, {name: body, in: query}]}}}",
    );
    check(
        &document,
        r#"{"id":1,"id_query_":2,"id_query":3,"id_header":4,"body_query":5,"body":6}"#,
        "POST /a/1?id=2&id_query=3&body=5\ncontent-type: application/json\nid: 4\n\n6",
    );
    assert_eq!(
        input_schema(&document)["properties"]["id_header"],
        json!({"description": "Sent as the header parameter `id`."})
    );
}

#[test]
fn an_operation_s_parameter_replaces_that_of_its_path() {
    let document = openapi(
        "components: {parameters: {q: {name: q, in: query, description: Far, schema: {type: integer}}}}
paths:
  /a/{undeclared}:
    parameters: [{name: q, in: query, required: true}, {name: stray, in: path}]
    get: {parameters: [{$ref: '#/components/parameters/q', description: Near}]}",
    );
    let properties =
        json!({"undeclared": {"type": "string"}, "q": {"type": "integer", "description": "Near"}});
    assert_eq!(
        input_schema(&document),
        json!({"type": "object", "properties": properties, "required": ["undeclared"]})
    );
}

#[test]
fn paths_with_more_than_a_path_are_understood() {
    check(&with("/a?acl&v=1#Action", "{name: v, in: query}"), "{}", "GET /a?acl&v=1");
    check(&with("/a?key={k}", "{name: k, in: path}"), r#"{"key":"&"}"#, "GET /a?key=%26");
    check(&with("/{+name}:stop", "{name: name, in: path}"), r#"{"name":"a:b"}"#, "GET /a%3Ab:stop");
    check(&with("/a?key={k}", "{name: '', in: header}"), r#"{"key":1}"#, "GET /a?key=1");
    check(&with("a b/{x}/{x}", ""), r#"{"x":1}"#, "GET /a%20b/1/1");
}

#[test]
fn wrong_arguments_are_named() {
    let document = with("/{id}", "{name: q, in: query, required: true}");
    check(&document, r#"{"id":null}"#, "a value is required for `id`, `q`");
    check(&document, r#"{"Q":1}"#, "there is no argument `Q`; the arguments are: `id`, `q`");
}

#[test]
fn headers_that_steer_the_request_are_no_parameters() {
    let names = ["Host", "authorization", "Content-Length", "Cookie", "X-HTTP-Method-Override"];
    let parameters = names.map(|name| format!("{{name: {name}, in: header, required: true}}"));
    let schema = input_schema(&with("/a", &parameters.join(",")));
    assert_eq!(schema, json!({"type": "object", "properties": {}}));
}

#[test]
fn json_is_asked_for_where_a_success_can_be_json() {
    let replying = |content: &str| {
        openapi(&format!(
            "paths: {{/a: {{get: {{responses: {{200: {{content: {{{content}}}}}}}}}}}}}"
        ))
    };
    check(
        &replying("text/xml: {}, application/hal+json: {}"),
        "{}",
        "GET /a\naccept: application/hal+json",
    );
    check(&replying("image/png: {}"), "{}", "GET /a");
    let document = swagger("produces: [text/html, application/json]\npaths: {/a: {get: {}}}");
    check(&document, "{}", "GET /a\naccept: application/json");
}

#[test]
fn a_whole_number_loses_its_fraction_only_where_an_integer_is_wanted() {
    let parameters = "{name: id, in: path, schema: {type: integer}}, \
        {name: version, in: query, schema: {type: number}}";
    check(&with("/{id}", parameters), r#"{"id":5.0,"version":2.0}"#, "GET /5?version=2.0");
}
