//! `toolfold add`, `remove` and `schema`.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Rig, assert_mentions};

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
