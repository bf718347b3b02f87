//! What a fold refuses, so that no tool goes missing unnoticed.

use serde_json::json;
use toolfold_requests::{Api, Fold, FoldError};

use super::{ACTIVATE, agent::*};

#[test]
fn bad_tools_and_options_are_refused_by_kind_with_their_cause() {
    let deep = format!("{}{}", r#"{"items":"#.repeat(200), "}".repeat(200)).replace(":}", ":{}}");
    let deep = format!(r#"[{{"name":"a","parameters":{deep}}}]"#);
    let large = json!([{ "name": "a", "description": "x".repeat(5 << 20) }]).to_string();
    let cases = [
        (
            r#"{"x":[{"name":"a"}],"y":[{"name":"a"}]}"#,
            "{}",
            "duplicate_tool",
            "named a, in the groups x and y;",
        ),
        (r#"[{"name":"a"},{"name":"a"}]"#, "{}", "duplicate_tool", "named a;"),
        (r#"[{"name":"a"}]"#, r#"{"pin":["a","b*"]}"#, "invalid", r#"pin "b*" matches no tool"#),
        (r#"{"x":[{"name":"a"}]}"#, r#"{"pin":["x"]}"#, "invalid", r#"whose tools are "x__*""#),
        (
            r#"[{"name":"a"}]"#,
            r#"{"groups":{"g":["a","b"]}}"#,
            "invalid",
            r#""b" in the group "g""#,
        ),
        (r#"[{"name":"a"}]"#, r#"{"groups":{"g":[]}}"#, "invalid", "lists no tool"),
        (r#"[{"name":"activate_mcp_tools"}]"#, "{}", "duplicate_tool", "the fold's own"),
        (&deep, "{}", "schema", r#"tool "a""#),
        (&large, "{}", "schema", "larger than 4 MiB"),
        (r#"[{"name":"a","inputSchema":7}]"#, "{}", "schema", "not a schema"),
        (r#"[{"name":"a"},7]"#, "{}", "schema", "number 2"),
        ("7", "{}", "invalid", "must be a list"),
        (r#"{"name":"a"}"#, "{}", "invalid", r#"group "name""#),
        ("[]", r#"{"pins":[]}"#, "invalid", "unknown field `pins`"),
        ("[]", r#"{"method":"stable"}"#, "invalid", "native or append"),
        ("[]", r#"{"saved":"{}"}"#, "invalid", "not what a fold saved"),
        ("[]", r#"{"saved":"{\"version\":2}"}"#, "invalid", "version 2"),
    ];
    for (tools, options, kind, cause) in cases {
        let error = Fold::new(tools, options).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn pins_match_by_group_or_respelled_and_those_that_do_not_can_be_allowed() {
    let tools = json!({ "x": [{ "name": "a" }], "y": [{ "name": "b.c" }, { "name": "d" }] });
    let options = json!({ "pin": ["x__*", "b_c", "e"], "allowUnmatched": true });
    let fold = super::fold_of(tools, options);
    assert_eq!(fold.folded(), ["d"]);
    assert_eq!(fold.unmatched(), [r#"the pin "e" matches no tool"#]);
}

#[test]
fn a_body_that_cannot_be_understood_is_refused() {
    for api in Api::ALL {
        let agent = Agent::new(api);
        let mut bodies = ["", "[]", "{", r#"{"tools":7}"#].map(str::to_owned).to_vec();
        for history in [json!(7), json!([7])] {
            bodies.push(json!({ "tools": agent.tools, agent.member(): history }).to_string());
        }
        for body in bodies {
            assert_eq!(agent.fold.rewrite(api, &body).unwrap_err().kind(), "body");
        }
    }
}

#[test]
fn a_request_that_declares_a_name_twice_is_refused() {
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.tools.push(agent.tools[1].clone());
        assert_eq!(agent.rewrite(), Err(FoldError::DuplicateTool("create_invoice".into())));
    }
}

#[test]
fn an_agent_that_was_given_only_the_activate_tool_hears_of_it() {
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.tools.truncate(1);
        agent.load("get_order");
        let message = agent.rewrite().unwrap_err().to_string();
        assert!(message.ends_with(&format!("all of them, as well as {ACTIVATE}")), "{message}");
    }
}

#[test]
fn rewriting_twice_changes_nothing_more() {
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.load("get_order");
        agent.call("get_order", "done");
        let once = agent.request().to_string();
        assert_eq!(agent.fold.rewrite(api, &once).unwrap(), once);
    }
}
