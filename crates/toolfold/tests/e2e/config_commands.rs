//! The commands that list and edit the config: `add`, `remove`, `list`, `enable`, `disable`, `allow` and `schema`.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Rig, Script, assert_mentions, tool};

const CONFIG: &str = r#"// My servers
{
  "mcpServers": {
    "Old Mail": {
      "command": "mail" // from the intranet
    }
  },
  "profiles": { "work": { "servers": ["old-mail"] } }
}
"#;

#[test]
fn add_and_remove_keep_the_comments_and_the_profiles_in_step() {
    let rig = Rig::new();
    fs::write(rig.path("config.json"), CONFIG).unwrap();
    let added = rig.run(&[
        "add",
        "git",
        "--profile",
        "work",
        "-e",
        "KEY=${GIT_KEY}",
        "--deny",
        "push,reset",
        "--",
        "uvx",
        "-q",
        "git-mcp",
    ]);
    let removed = rig.run(&["remove", "old-mail"]);
    assert_eq!((added.code, removed.code), (Some(0), Some(0)), "{added:?} {removed:?}");
    let expected = r#"// My servers
{
  "mcpServers": {
    // from the intranet
    "git": {
      "command": "uvx",
      "args": ["-q", "git-mcp"],
      "env": {
        "KEY": "${GIT_KEY}"
      },
      "deny": ["push", "reset"]
    }
  },
  "profiles": { "work": { "servers": ["git"] } }
}
"#;
    assert_eq!(fs::read_to_string(rig.path("config.json")).unwrap(), expected);
}

#[test]
fn add_creates_the_config_and_later_serves_the_hosts_that_init_set_up() {
    let rig = Rig::new();
    fs::remove_file(rig.path("config.json")).unwrap();
    fs::write(rig.path(".claude.json"), r#"{"mcpServers": {"mail": {"command": "absent"}}}"#)
        .unwrap();
    rig.run(&["add", "first", "http://127.0.0.1:9/mcp", "-H", "X-Team: a:b"]);
    rig.run(&["init", "--yes"]);
    rig.run(&["add", "second", "absent"]);
    let expected = json!({
        "mcpServers": {"first": {"url": "http://127.0.0.1:9/mcp", "headers": {"X-Team": "a:b"}}, "mail": {"command": "absent"}, "second": {"command": "absent"}},
        "profiles": {"claude-code": {"servers": ["mail", "second"]}},
    });
    assert_eq!(
        serde_json::from_slice::<Value>(&fs::read(rig.path("config.json")).unwrap()).unwrap(),
        expected
    );
}

#[test]
fn a_request_that_cannot_be_met_changes_nothing_and_repeats_no_secret() {
    let rig = Rig::new();
    fs::write(rig.path("config.json"), CONFIG).unwrap();
    for (args, cause) in [
        (&["add", "old_mail", "x"][..], "line 4: there is already a server named old-mail"),
        (&["add", "s", "x", "--profile", "home"], "no profile named home"),
        (&["add", "s", "x", "--env", "hunter2"], "write --env as NAME=VALUE"),
        (&["add", "s", "npx -y @scope/name --key hunter2"], "as separate words"),
        (&["add", "s", "wss://127.0.0.1:9/hunter2"], "must start with http:// or https://"),
        (&["remove", "wiki"], "no server named wiki; it has: old-mail"),
    ] {
        let ran = rig.run(args);
        assert_mentions(&ran.stderr, &[cause]);
        assert!(ran.code == Some(1) && !ran.stderr.contains("hunter2"), "{ran:?}");
    }
    assert_eq!(fs::read_to_string(rig.path("config.json")).unwrap(), CONFIG);
}

#[test]
fn schema_prints_the_committed_schema() {
    assert_eq!(
        Rig::new().run(&["schema"]).stdout.trim_end(),
        toolfold_runtime::config::SCHEMA.trim_end()
    );
}

#[test]
fn add_writes_paths_that_hold_in_any_folder() {
    let rig = Rig::new();
    fs::write(rig.path("server.js"), "").unwrap();
    rig.run(&["add", "file", "node", "./server.js", ".", "@scope/name"]);
    rig.run(&["add", "folder", "--cwd", "sub", "./server.js"]);
    let here = if cfg!(unix) { rig.path("").canonicalize().unwrap() } else { rig.path("") };
    let config: Value =
        serde_json::from_slice(&fs::read(rig.path("config.json")).unwrap()).unwrap();
    let expected = json!({
        "file": {"command": "node", "args": [here.join("server.js"), ".", "@scope/name"]},
        "folder": {"command": "./server.js", "cwd": here.join("sub")},
    });
    assert_eq!(config["mcpServers"], expected);
}

fn config_text(rig: &Rig) -> String {
    fs::read_to_string(rig.path("config.json")).unwrap()
}

fn printed(rig: &Rig, args: &[&str]) -> Value {
    rig.run(&[args, &["--json"]].concat()).stdout.parse().unwrap()
}

#[test]
fn list_gives_each_servers_state_tools_and_hosts_and_starts_none() {
    let mut rig = Rig::new();
    let upstream = rig.server("mail", Script::default());
    fs::rename(rig.path("config.json"), rig.path(".claude.json")).unwrap();
    rig.run(&["init", "--yes"]);
    rig.config = config_text(&rig).parse().unwrap();
    rig.entry("fresh", json!({"command": "absent"}));
    rig.entry("idle", json!({"command": "absent", "disabled": true}));
    rig.entry("slip", json!({"command": "absent", "denny": []}));
    let left_out = |it: &&Value| it["note"].as_str().is_some_and(|it| it.contains("no host gets"));
    let before = printed(&rig, &["list"])["servers"].take();
    let names = before.as_array().unwrap().iter().filter(left_out).map(|it| &it["name"]);
    assert_eq!(Vec::from_iter(names), ["fresh", "slip"]);
    let by_hand = json!({"command": "toolfold", "args": ["serve"]});
    fs::create_dir(rig.path(".cursor")).unwrap();
    fs::write(rig.path(".cursor/mcp.json"), json!({"mcpServers": {"own": by_hand}}).to_string())
        .unwrap();
    let starts = upstream.starts();

    let servers = printed(&rig, &["list"])["servers"].take();
    let facts = |it: &Value| json!([it["name"], it["state"], it["tools"], it["hosts"]]);
    let expected = json!([
        ["fresh", "new", null, ["cursor"]],
        ["idle", "off", null, []],
        ["mail", "on", 2, ["claude-code", "cursor"]],
        ["slip", "broken", null, ["cursor"]],
    ]);
    assert_eq!(servers.as_array().unwrap().iter().map(facts).collect::<Value>(), expected);
    assert_mentions(&rig.run(&["list"]).stdout, &["claude-code, cursor", "did you mean `deny`?"]);
    assert_eq!(upstream.starts(), starts);
}

#[test]
fn disable_and_enable_give_back_the_same_file() {
    let rig = Rig::new();
    let config = CONFIG.replace("\"mail\" // from the intranet", "\"mail\"");
    fs::write(rig.path("config.json"), &config).unwrap();
    let off = json!({"version": 1, "servers": [{"name": "old-mail", "state": "off"}]});
    assert_eq!(printed(&rig, &["disable", "Old Mail", "old-mail"]), off);
    assert_eq!(printed(&rig, &["list"])["servers"][0]["state"], "off");
    assert_mentions(&rig.run(&["sync", "old-mail"]).stderr, &["`toolfold enable old-mail`"]);
    assert_eq!(rig.run(&["enable", "old-mail"]).code, Some(0));
    assert_eq!(config_text(&rig), config);
}

#[test]
fn a_broken_entry_can_be_switched_off_and_enable_claims_nothing_that_it_has_not_done() {
    let mut rig = Rig::new();
    rig.config["mcp"] = json!({"excluded": ["listed"]});
    rig.entry("listed", json!({"command": "absent"}));
    rig.entry("pasted", json!({"command": "absent", "enabled": false}));
    rig.entry("slip", json!({"command": "absent", "denny": []}));
    assert_eq!(rig.run(&["enable", "pasted"]).code, Some(0));
    assert_eq!(rig.run(&["disable", "slip"]).code, Some(0));
    let saved = config_text(&rig);
    for (server, cause) in [("listed", "outside its entry"), ("slip", "`deny`"), ("x", "it has")] {
        let ran = rig.run(&["enable", server]);
        assert_eq!((ran.code, config_text(&rig)), (Some(1), saved.clone()));
        assert_mentions(&ran.stderr, &[cause]);
    }
    let servers = printed(&rig, &["list"])["servers"].take();
    assert_eq!([0, 1, 2].map(|at| &servers[at]["state"]), ["off", "new", "off"]);
}

fn two_servers() -> Rig {
    let mut rig = Rig::new();
    rig.config["profiles"] = json!({"p": {}});
    rig.server("git", Script::with_tools(["get_log", "get_diff", "push"].map(tool)));
    rig.server_with(
        "wiki",
        Script::with_tools(["get_page", "edit"].map(tool)),
        json!({"pin": ["edit"]}),
    );
    rig.sync();
    rig
}

#[test]
fn allow_writes_globs_that_name_their_server_and_remove_takes_them_back() {
    let rig = two_servers();
    let before = config_text(&rig).parse::<Value>().unwrap();
    let allowed = printed(&rig, &["allow", "*__get_*", "git__get_*"]);
    assert_eq!(allowed["allowed"], json!(["git__get_log", "git__get_diff", "wiki__get_page"]));
    rig.run(&["allow", "push", "--profile", "p"]);
    assert_mentions(&rig.run(&["allow", "wiki__edit"]).stderr, &["Pinned", "wiki__edit"]);
    let config: Value = config_text(&rig).parse().unwrap();
    let lists =
        [&config["mcpServers"]["git"], &config["mcpServers"]["wiki"], &config["profiles"]["p"]];
    let expected = json!([["git__get_*"], ["wiki__get_*", "wiki__edit"], ["git__push"]]);
    assert_eq!(json!(lists.map(|it| &it["allow"])), expected);
    assert_eq!(printed(&rig, &["allow"])["profiles"], json!({"p": ["git__push"]}));

    let ran = rig.run(&["allow", "--remove", "git__get_log"]);
    assert_eq!(ran.code, Some(1));
    assert_mentions(&ran.stdout, &["Still allowed", "git__get_log"]);
    assert_eq!(rig.run(&["allow", "--remove", "git__*", "get_*", "edit"]).code, Some(0));
    assert_eq!(config_text(&rig).parse::<Value>().unwrap(), before);
}

#[test]
fn allow_refuses_what_could_be_a_slip() {
    let rig = two_servers();
    let before = config_text(&rig);
    for (args, cause) in [
        (&["allow", "git__get_log", "git__psuh"][..], "no tool matches git__psuh"),
        (&["allow", "gti__*"], "no tool matches"),
        (&["allow", "get_*"], "choose from git__get_*, wiki__get_*"),
        (&["allow", "push", "--profile", "q"], "no profile named"),
    ] {
        let ran = rig.run(args);
        assert_eq!((ran.code, config_text(&rig)), (Some(1), before.clone()));
        assert_mentions(&ran.stderr, &[cause]);
    }
}

#[test]
fn commands_that_edit_the_config_at_one_time_lose_no_edit() {
    let rig = Rig::new();
    let names: Vec<_> = (0..10).map(|number| format!("n{number}")).collect();
    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| assert_eq!(rig.run(&["add", name, "--", "true"]).code, Some(0)));
        }
    });
    let config: Value =
        serde_json::from_slice(&fs::read(rig.path("config.json")).unwrap()).unwrap();
    assert_eq!(config["mcpServers"].as_object().unwrap().len(), names.len());
}
