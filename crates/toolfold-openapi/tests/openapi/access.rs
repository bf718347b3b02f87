use serde_json::json;
use toolfold_json::Object;
use toolfold_openapi::{Access, Login, read, request};

use crate::rig::{call, check, check_with, input_schema, openapi, service, tools};

const SCHEMES: &str = "components: {securitySchemes: {
  head: {type: apiKey, in: header, name: X-Key}, query: {type: apiKey, in: query, name: api_key},
  jar: {type: apiKey, in: cookie, name: sid}, basic: {type: http, scheme: basic},
  oauth: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token}, implicit: {}}}}}";

fn fetched() -> Access {
    Access { document_url: "https://own.test/docs/api.json?v=1".parse().ok(), ..Access::default() }
}

fn holding(names: &[&str]) -> Access {
    let credentials = names.iter().map(|name| ((*name).to_owned(), "a:b c".to_owned())).collect();
    Access { credentials, ..Access::default() }
}

fn secured(operation: &str) -> String {
    openapi(&format!("{SCHEMES}\npaths: {{/a: {{get: {{{operation}}}}}}}"))
}

#[test]
fn a_fetched_document_names_only_its_own_origin_and_a_file_any() {
    const UNNAMED: &str = "it gives no full HTTP address for its server; set `baseUrl`";
    let foreign = |origin| {
        format!(
            "it names the server {origin}, which is not where it came from; \
             set `baseUrl` to send requests there"
        )
    };
    let servers = |list| format!("openapi: 3.1.0\nservers: [{list}]");
    let own = |path| format!("GET https://own.test{path}");
    for (head, from_url, from_file) in [
        (servers(""), own("/a"), UNNAMED),
        (servers("{url: /v2/}"), own("/v2/a"), UNNAMED),
        (servers("{url: ./v2}"), own("/docs/v2/a"), UNNAMED),
        (servers("{url: 'file:///etc'}"), UNNAMED.to_owned(), UNNAMED),
        (servers("{url: 'https://{x}.test'}"), UNNAMED.to_owned(), UNNAMED),
        (servers("{url: 'http://own.test'}"), own("/a"), "GET http://own.test/a"),
        (servers("{url: 'https://b.test'}, {url: /v2}"), own("/v2/a"), "GET https://b.test/a"),
        (servers("{url: //b.test}"), foreign("https://b.test"), "GET https://b.test/a"),
        (
            servers("{url: 'https://own.test:{port}', variables: {port: {default: 8}}}"),
            foreign("https://own.test:8"),
            "GET https://own.test:8/a",
        ),
        ("swagger: '2.0'\nbasePath: /v2".to_owned(), own("/v2/a"), UNNAMED),
        (
            "swagger: '2.0'\nhost: b.test\nschemes: [http, https]".to_owned(),
            foreign("https://b.test"),
            "GET https://b.test/a",
        ),
    ] {
        let document = format!("{head}\npaths: {{/a: {{get: {{}}}}}}");
        check_with(&fetched(), &document, "{}", &from_url);
        check(&document, "{}", from_file);
    }
}

#[test]
fn an_operation_s_own_server_is_under_the_same_rules() {
    let document = "openapi: 3.0.0
paths: {/a: {servers: [{url: 'https://b.test'}], get: {}}, /c: {get: {}}}";
    check(document, "{}", "GET https://b.test/a");
    let service = read(document.into(), &fetched()).unwrap();
    assert_eq!((service.tools.len(), &*service.skipped[0].operation), (1, "GET /a"));

    let based = Access { base_url: "http://c.test/x/?k=1#f".parse().ok(), ..fetched() };
    check_with(&based, document, "{}", "GET http://c.test/x/a?k=1");
}

#[test]
fn a_stored_tool_is_judged_again_at_each_call() {
    let tool = service(&openapi("paths: {/a: {get: {}}}")).tools.remove(0);
    let refusal =
        |tool: &str, access| request(tool, &Object::new(), &access).unwrap_err().to_string();
    assert!(refusal(tool.get(), fetched()).contains("not where it came from"));
    let newer = tool.get().replace(r#""version":1"#, r#""version":2"#);
    assert!(refusal(&newer, Access::default()).contains("no route that this version can read"));
}

#[test]
fn each_scheme_sends_its_secret_where_the_document_says() {
    for (name, expected) in [
        ("head", "GET /a\nx-key: a:b c"),
        ("query", "GET /a?api_key=a%3Ab%20c"),
        ("jar", "GET /a\ncookie: sid=a:b c"),
        ("basic", "GET /a\nauthorization: Basic YTpiIGM="),
        ("oauth", "GET /a\nauthorization: Bearer a:b c"),
        (
            "other",
            "`credentials` names `other`, which is none of its usable security schemes \
             (`head`, `query`, `jar`, `basic`, `oauth`)",
        ),
    ] {
        check_with(&holding(&[name]), &secured(""), "{}", expected);
    }
}

#[test]
fn only_the_first_satisfied_set_of_schemes_is_sent() {
    let access = holding(&["head", "jar", "oauth"]);
    let sets = "security: [{}, {basic: [], oauth: []}, {head: [], jar: []}, {oauth: []}]";
    check_with(&access, &secured(sets), "{}", "GET /a\ncookie: sid=a:b c\nx-key: a:b c");
    check_with(&access, &secured("security: []"), "{}", "GET /a");
    let declared = "security: [], parameters: [{name: x-key, in: header}]";
    check_with(&access, &secured(declared), "{}", "GET /a\nx-key: a:b c");
}

#[test]
fn credentials_are_no_parameters_and_are_in_no_definition() {
    let document = secured(
        "parameters: [{name: x-key, in: header}, {name: api_key, in: query}, {name: sid, in: cookie},
          {name: access_token, in: query}, {name: X-Team, in: header}, {name: team, in: cookie},
          {name: tenant, in: query}, {name: q, in: query}, {name: c, in: cookie}]",
    );
    let mut access = holding(&["query"]);
    access.base_url = "https://api.test/v1?tenant=hush".parse().ok();
    access.headers.insert("x-team", "hush".parse().unwrap());
    access.headers.insert("cookie", "z=1; team=hush".parse().unwrap());

    let tool = tools(&read(document.clone().into(), &access).unwrap()).remove(0);
    assert_eq!(tool["inputSchema"]["properties"], json!({"q": {}, "c": {}}));
    assert!(!tool.to_string().contains("hush") && !tool.to_string().contains("a:b"));
    check_with(
        &access,
        &document,
        r#"{"q":1,"c":2}"#,
        "GET /a?tenant=hush&q=1&api_key=a%3Ab%20c\ncookie: z=1; team=hush; c=2\nx-team: hush",
    );
    let sent = call(&document, &access, r#"{"c":2}"#).unwrap();
    assert!(sent.headers["cookie"].is_sensitive() && sent.headers["x-team"].is_sensitive());
    assert_eq!(format!("{sent:?} {access:?}"), "GET /v1/a Access { .. }");

    let keys = ["api_key", "API.KEY", "api_key[0]", "tenant", "access_token", "_method"];
    for (argument, key) in
        keys.map(|key| ("q", key)).into_iter().chain([("c", "sid"), ("c", "team")])
    {
        let refusal = format!("`{argument}` cannot have the key `{key}`, which is set elsewhere");
        check_with(&access, &document, &json!({argument: {key: 1}}).to_string(), &refusal);
    }
}

#[test]
fn a_public_operation_keeps_a_parameter_that_is_named_like_a_key() {
    let document = secured("security: [], parameters: [{name: api_key, in: query}]");
    assert_eq!(input_schema(&document)["properties"], json!({"api_key": {}}));
}

#[test]
fn logins_have_full_addresses() {
    let token_url = "https://api.test/token".parse().unwrap();
    assert_eq!(
        service(&secured("")).logins,
        [Login::OAuth2 { authorization_url: None, token_url }]
    );
}
