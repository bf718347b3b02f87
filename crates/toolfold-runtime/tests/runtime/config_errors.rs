//! A config that cannot be meant is refused, with its file, line and key, and without its values.

use std::fs;

use toolfold_runtime::Config;

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(Config::parse(text).unwrap_err().to_string(), format!("config, {expected}"));
}

/// The same for `member` of a valid entry, on line 2.
#[track_caller]
fn check_member(member: &str, expected: &str) {
    check(
        &format!("{{\"mcpServers\": {{\"s\": {{\"command\": \"x\",\r\n{member}}}}}}}"),
        &format!("line 2: `mcpServers.s.{expected}"),
    );
}

#[test]
fn a_near_miss_names_the_key_that_was_meant() {
    for (slip, meant) in [
        ("denny", "deny"),
        ("Deny", "deny"),
        ("dney", "deny"),
        ("blocklist", "deny"),
        ("onyl", "only"),
        ("allowlist", "only"),
        ("pinned", "pin"),
        ("disable", "disabled"),
        ("disabledTool", "disabledTools"),
        ("exclude_tools", "excludeTools"),
        ("timeout_seconds", "timeoutSeconds"),
        ("header", "headers"),
    ] {
        check_member(
            &format!("\"{slip}\": []"),
            &format!("{slip}` is not a key; did you mean `{meant}`?"),
        );
    }
    check(r#"{"mcpservers": {}}"#, "line 1: `mcpservers` is not a key; did you mean `mcpServers`?");
    check(
        r#"{"profiles": {"p": {"server": []}}}"#,
        "line 1: `profiles.p.server` is not a key; did you mean `servers`?",
    );
}

#[test]
fn a_safety_key_of_the_wrong_type_is_refused() {
    check_member(r#""deny": "purge""#, "deny` must be a list of strings, not a string");
    check_member(r#""only": null"#, "only` must be a list of strings, not null");
    check_member(r#""pin": [1]"#, "pin[0]` must be a string, not a number");
    check_member(r#""disabled": "true""#, "disabled` must be true or false, not a string");
    check_member(r#""review": 1"#, "review` must be true or false, not a number");
    check_member(
        r#""risk": {"t": "safe"}"#,
        r#"risk.t` must be one of "read", "write", "destructive""#,
    );
}

#[test]
fn a_safety_key_at_the_wrong_level_is_refused() {
    let advice = |key: &str| format!("has no effect here; put `{key}` inside a server's entry");
    check(r#"{"deny": ["x"], "mcpServers": {}}"#, &format!("line 1: `deny` {}", advice("deny")));
    check(r#"{"denny": ["x"], "mcp": {}}"#, &format!("line 1: `denny` {}", advice("deny")));
    check(
        r#"{"mcpServers": {"only": ["x"]}}"#,
        &format!("line 1: `mcpServers.only` {}", advice("only")),
    );
    check(
        r#"{"profiles": {"p": {"risk": {}}}}"#,
        &format!("line 1: `profiles.p.risk` {}", advice("risk")),
    );
    check_member(r#""groups": {"g": {"deny": []}}"#, &format!("groups.g.deny` {}", advice("deny")));
    check_member(r#""tools": {"deny": ["x"]}"#, &format!("tools.deny` {}", advice("deny")));
    check_member(
        r#""tools": {"exclude": ["x"]}"#,
        "tools.exclude` is a list, where one tool's settings belong; use `only` or `deny`",
    );
    check_member(r#""settings": {"deny": ["x"]}"#, &format!("settings.deny` {}", advice("deny")));
    check_member(
        r#""scripts": false"#,
        "scripts` has no effect here; put `scripts` at the top of the config",
    );
    check_member(r#""env": {"deny": ["x"]}"#, "env.deny` must be a string, not a list");
}

#[test]
fn what_is_given_twice_is_refused() {
    check_member(r#""deny": ["a"], "deny": []"#, "deny` is given twice; keep one");
    check(
        "{\"mcpServers\": {\"My Wiki\": {\"command\": \"x\"}},\n\"servers\": {\"my_wiki\": {\"command\": \"y\"}}}",
        "line 2: `servers.my_wiki` and `mcpServers.My Wiki` on line 1 both name the server my-wiki; rename one",
    );
}

#[test]
fn an_entry_has_to_make_sense() {
    check(
        r#"{"mcpServers": {"s": {}}}"#,
        "line 1: `mcpServers.s` needs a `command` to run or a `url` to reach, or an `openapi` document",
    );
    check(
        r#"{"mcpServers": {"s": {"command": "x", "url": "y"}}}"#,
        "line 1: `mcpServers.s` has both `command` and `url`; keep one",
    );
    check(
        r#"{"mcpServers": {}, "s": {"command": "x"}}"#,
        "line 1: `s` looks like a server; put it inside `mcpServers`",
    );
    check(
        r#"{"profiles": {"p": {"servers": ["s"]}}}"#,
        "line 1: `profiles.p.servers[0]` names the server s, which is not in this file; one that your \
         own program installs goes in `localServers`",
    );
    check_member(r#""timeoutSeconds": -1"#, "timeoutSeconds` must not be negative");
    check("[]", "line 1: the file must hold one object, in braces");
}

#[test]
fn a_broken_file_is_named_with_its_line_and_is_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.json");
    for (bytes, expected) in [
        (
            &b"{\n\"env\": {\"K\": \"hunter2\" \"L\": 1}}"[..],
            "line 2: not valid JSON at column 23: Expected comma",
        ),
        (b"{\n\n\"a\": \"caf\xe9\"}", "line 3: not UTF-8; save the file with that encoding"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(
            Config::load(&path).unwrap_err().to_string(),
            format!("{}, {expected}", path.display())
        );
    }
    assert!(Config::load(&folder.path().join("none.json")).unwrap_err().is_missing());
}

#[test]
fn damaged_text_never_panics_and_never_shows_a_value() {
    let valid = r#"{"mode": "fold", "mcpServers": {"é": {"command": ["x", "${A:-é}"], "env": {"K": "hunter2"}, "timeout": 1e999},
        "b": {"url": "http://u:hunter2@127.0.0.1/?k=1", "deny": ["*"]}}, "tools": {"b_*": false}} // end"#;
    let valid: Vec<char> = valid.replacen('é', "a", 1).chars().collect();
    let mut random = fastrand::Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut text = valid.clone();
        let at = random.usize(..text.len());
        text[at] = valid[random.usize(..valid.len())];
        let outcome = Config::parse(&String::from_iter(text));
        refused += usize::from(outcome.is_err());
        assert!(!format!("{outcome:?}").contains("hunter2"), "{outcome:?}");
    }
    assert!((1000..3000).contains(&refused), "{refused}");
}
