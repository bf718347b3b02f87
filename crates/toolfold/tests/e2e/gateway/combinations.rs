//! A caller with several profiles has what any of them has, and `upTo` hides stronger tools.

use serde_json::{Value, json};

use super::{Caller, Gateway, new_token};
use crate::rig::{Era, Rig, Script, assert_mentions, eventually, tool};

const TOOLS: [&str; 5] = ["peek", "scan", "send", "post", "wipe"];

/// `peek` and `scan` read, `send` and `post` write, and `wipe` destroys.
fn script() -> Script {
    script_with(&TOOLS)
}

fn script_with(names: &[&str]) -> Script {
    Script::with_tools(names.iter().map(|&name| {
        let mut tool = tool(name);
        tool["annotations"] = json!({"readOnlyHint": matches!(name, "peek" | "scan")});
        tool
    }))
    .answering("tools/call", json!({"content": []}))
    .declaring("prompts", json!({}))
    .answering("prompts/list", json!({"prompts": [{"name": "greet"}]}))
}

fn rig_with(profiles: Value) -> Rig {
    let mut rig = Rig::new();
    rig.server("a", script());
    rig.server("b", script());
    rig.config["profiles"] = profiles;
    rig.sync();
    rig
}

fn token_of(rig: &Rig, profiles: &[&str]) -> String {
    let name = profiles.concat();
    let flags = profiles.iter().flat_map(|profile| ["--profile", profile]);
    new_token(rig, &Vec::from_iter([name.as_str()].into_iter().chain(flags)))
}

/// The ids for which `works` holds.
fn those(works: impl Fn(&str) -> bool) -> Vec<String> {
    let ids = ["a", "b"].into_iter().flat_map(|server| TOOLS.map(|it| format!("{server}__{it}")));
    ids.filter(|id| works(id)).collect()
}

fn runs(caller: &Caller, call_tool: &str, id: &str) -> bool {
    let params = json!({"name": call_tool, "arguments": {"name": id, "arguments": {}}});
    !caller.request("tools/call", params).failed()
}

fn callable(caller: &Caller) -> Vec<String> {
    those(|id| !caller.request("tools/call", json!({"name": id})).failed())
}

#[test]
fn each_pair_of_profiles_has_exactly_the_tools_and_prompts_of_both() {
    let rig = rig_with(json!({
        "reader": {"upTo": "read", "deny": ["b__scan"]},
        "writer": {"servers": ["a"], "upTo": "write", "deny": ["peek", "post"]},
        "wiper": {"servers": ["b"], "only": ["wipe", "scan"]},
        "keeper": {"servers": ["a"], "keep": ["a__p*"]},
    }));
    let alone: [(&str, &[&str]); 4] = [
        ("reader", &["a__peek", "a__scan", "b__peek"]),
        ("writer", &["a__scan", "a__send"]),
        ("wiper", &["b__scan", "b__wipe"]),
        ("keeper", &["a__peek", "a__post"]),
    ];
    let pairs =
        (0..4).flat_map(|first| (first..4).map(move |second| (alone[first], alone[second])));
    let pairs: Vec<_> =
        pairs.map(|(x, y)| (token_of(&rig, &[x.0, y.0]), [x.1, y.1].concat())).collect();
    let gateway = Gateway::start(&rig);
    for (token, expected) in pairs {
        let caller = gateway.caller(&token, Era::Stateless);
        let expected = those(|id| expected.contains(&id));
        assert_eq!(callable(&caller), expected);
        let shown = ["a", "b"].map(|it| caller.activate(json!({"groups": [it]}))).concat();
        let shown = shown + &caller.tools();
        assert_eq!(those(|id| shown.contains(id)), expected);
        let prompts = caller.request("prompts/list", json!({})).result().to_string();
        for server in ["a__", "b__"] {
            assert_eq!(prompts.contains(server), expected.iter().any(|id| id.starts_with(server)));
        }
    }
}

#[test]
fn only_a_profile_that_has_a_tool_can_allow_or_pin_it() {
    let mut rig = rig_with(json!({
        "x": {"servers": ["a"], "only": ["send", "peek"], "allow": ["*"], "pin": ["peek", "scan"]},
        "y": {"deny": ["a__send"], "allow": ["a__peek"]},
    }));
    rig.config["mode"] = json!("fold");
    let token = token_of(&rig, &["x", "y"]);
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(&token, Era::Handshake);
    assert_eq!(callable(&caller).len(), 10);
    let only_reads = |id: &str| id.ends_with("peek") || id.ends_with("scan");
    assert_eq!(those(|id| !only_reads(id) && runs(&caller, "call_allowed_tool", id)), ["a__send"]);
    let listed = caller.tools();
    assert_eq!(those(|id| listed.contains(&format!(r#""name":"{id}""#))), ["a__peek"]);
    assert_mentions(&rig.run(&["token", "list"]).stdout, &["x + y"]);
}

#[test]
fn a_combination_follows_edits_and_holds_what_awaits_review() {
    let mut rig = Rig::new();
    let upstream = rig.server_with("a", script(), json!({"review": true}));
    rig.config["profiles"] = json!({"x": {"only": ["peek"]}, "y": {"only": ["send", "fly"]}});
    rig.sync();
    upstream.rescript(script_with(&["peek", "send", "fly"]));
    rig.sync();
    let token = token_of(&rig, &["x", "y"]);
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(&token, Era::Handshake);
    assert_mentions(&caller.call("a__fly", json!({})).failure(), &["toolfold approve a"]);
    assert_eq!(rig.run(&["approve", "a"]).code, Some(0));
    caller.call("a__fly", json!({})).success();
    rig.config["profiles"] = json!({"x": {"only": ["peek"]}});
    rig.save();
    eventually(|| callable(&caller) == ["a__peek"]);
}

#[test]
fn up_to_follows_corrected_risks_and_refuses_other_words() {
    let mut rig = Rig::new();
    rig.server_with("a", script(), json!({"risk": {"scan": "write", "post": "read"}}));
    rig.config["profiles"] = json!({"x": {"upTo": "read", "pin": ["*"], "allow": ["*"]}});
    let token = token_of(rig.sync(), &["x"]);
    let gateway = Gateway::start(&rig);
    assert_eq!(callable(&gateway.caller(&token, Era::Stateless)), ["a__peek", "a__post"]);
    rig.config["profiles"]["x"]["upTo"] = json!("Reading");
    rig.save();
    assert_mentions(&rig.run(&["token", "list"]).stderr, &["upTo", "read", "write"]);
}

#[cfg(feature = "scripts")]
#[test]
fn a_script_reaches_nothing_above_up_to() {
    let mut rig = Rig::new();
    let upstream = rig.server("a", script());
    (rig.config["scripts"], rig.config["profiles"]) =
        (json!("all"), json!({"x": {"upTo": "write"}}));
    let token = token_of(rig.sync(), &["x"]);
    let gateway = Gateway::start(&rig);
    let source = "await call('a__send'); await call('a__wipe')";
    let params = crate::scripts::script_call("call_destructive_tool", source);
    gateway.caller(&token, Era::Stateless).request("tools/call", params).failure();
    let ran: Vec<_> = upstream.seen("tools/call").iter().map(Value::to_string).collect();
    assert!(ran.len() == 1 && ran[0].contains("send"), "{ran:?}");
}
