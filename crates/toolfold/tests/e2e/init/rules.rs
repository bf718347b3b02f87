//! A host's rules deny and ask as much as before, and approve no more.

use serde_json::json;

use super::{CLAUDE, GEMINI, GOOSE, OPENCODE, User, servers};
use crate::rig::assert_mentions;

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn denials_move_questions_are_renamed_and_approvals_are_not_passed_on() {
    let user = User::with(CLAUDE, servers(&["My Mail"]));
    let rules = |ask, conditional| {
        json!({"permissions": {
            "allow": ["mcp__My_Mail__list"], "ask": ["Bash(git push)", ask], "deny": ["mcp__My_Mail__purge", conditional],
        }})
    };
    user.write(SETTINGS, rules("mcp__My_Mail__send", "mcp__My_Mail__move(to:trash)"));
    let ran = user.init(&[]);
    assert_eq!(
        user.config()["mcpServers"],
        json!({"my-mail": {"command": "absent-My Mail", "deny": ["purge"], "pin": ["move", "send"]}})
    );
    assert_eq!(
        user.json(SETTINGS),
        rules("mcp__toolfold__my-mail__send", "mcp__toolfold__my-mail__move(to:trash)")
    );
    assert_mentions(&ran.stdout, &["the host will prompt: list"]);
}

#[test]
fn a_server_stays_if_its_rules_cannot_follow_it() {
    let user = User::with(CLAUDE, servers(&["asked", "hooked", "shared"]));
    user.write(SETTINGS, json!({"permissions": {"ask": ["mcp__asked"]}, "hooks": {"PreToolUse": [{"matcher": "mcp__hooked__.*"}]}}));
    user.write(
        "shop/.claude/settings.json",
        json!({"permissions": {"ask": ["mcp__shared__send"]}}),
    );
    let files = user.files();
    assert_mentions(
        &user.init(&[]).stdout,
        &[
            "asked stays: a rule asks before each",
            "hooked stays: `hooks` in",
            "shared stays: a rule for it in",
        ],
    );
    assert_eq!(user.files(), files);
}

#[test]
fn a_blanket_denial_becomes_only_and_lets_toolfold_through_on_asking() {
    let mcp = json!({"mail": {"command": ["absent"]}, "wiki": {"command": ["absent"]}});
    let permission = json!({"*": "deny", "mail_list": "allow", "mail_send*": "ask", "wiki_*": "allow", "wiki_drop_*": "deny", "wiki_drop_draft": "allow"});
    let user = User::with(OPENCODE, json!({"mcp": mcp, "permission": permission}));
    assert_mentions(&user.init(&[]).stdout, &["wiki stays: a rule makes an exception"]);
    assert_eq!(
        user.config()["mcpServers"],
        json!({"mail": {"command": "absent", "only": ["list", "send*"], "pin": ["send*"]}})
    );
    // The last rule that matches wins, so the order is part of the meaning.
    let written = user.json(OPENCODE)["permission"].to_string();
    assert_eq!(
        written,
        permission.to_string().replace('}', r#","toolfold_*":"ask","toolfold_mail__send*":"ask"}"#)
    );
}

#[test]
fn switches_and_policies_in_other_files_are_honoured() {
    let mut settings = servers(&["Off", "on", "unlisted"]);
    settings["mcp"] = json!({"allowed": ["Off", "on"]});
    let user = User::with(GEMINI, settings);
    user.write(".gemini/mcp-server-enablement.json", json!({"off": {"enabled": false}}));
    user.write(
        ".gemini/policies/mine.toml",
        "[[rule]]\nmcpName = \"on\"\ntoolName = [\"purge\"]\ndecision = \"deny\"\npriority = 9\n",
    );
    user.init(&[]);
    let expected = json!({
        "off": {"command": "absent-Off", "disabled": true},
        "on": {"command": "absent-on", "deny": ["purge"]},
        "unlisted": {"command": "absent-unlisted", "disabled": true},
    });
    assert_eq!(user.config()["mcpServers"], expected);
    assert_eq!(user.json(GEMINI)["mcp"], json!({"allowed": ["Off", "on", "toolfold"]}));
}

#[test]
fn rules_in_yaml_are_carried() {
    let user = User::with(GOOSE, "extensions:\n  mail:\n    cmd: absent\n");
    let permissions = GOOSE.replace("config.yaml", "permission.yaml");
    user.write(
        &permissions,
        "user:\n  ask_before:\n  - mail__send\n  never_allow:\n  - mail__purge\n",
    );
    user.init(&[]);
    assert_eq!(
        user.config()["mcpServers"],
        json!({"mail": {"command": "absent", "deny": ["purge"], "pin": ["send"]}})
    );
    assert_eq!(
        user.text(&permissions),
        "user:\n  ask_before: [\"toolfold__mail__send\"]\n  never_allow:\n  - mail__purge\n"
    );
}

#[test]
fn a_policy_holds_whatever_characters_the_servers_name_has() {
    let user = User::with(GEMINI, servers(&["corp.db"]));
    user.write(
        ".gemini/policies/db.toml",
        "[[rule]]\nmcpName = 'corp.db'\ntoolName = 'drop'\ndecision = 'deny'\n",
    );
    user.init(&[]);
    assert_eq!(user.config()["mcpServers"]["corp-db"]["deny"], json!(["drop"]));
}

#[test]
fn a_server_stays_if_an_agents_rules_name_it() {
    let user = User::with(CLAUDE, servers(&["db", "mail", "wiki"]));
    user.write(
        ".claude/agents/team/reader.md",
        "---\r\ndescription: Example: mcp__wiki__read\r\ndisallowedTools: Bash, mcp__db__drop\r\n---\r\ntools: mcp__wiki\r\n",
    );
    user.write("shop/.claude/agents/clerk.md", "---\ntools:\n- mcp__mail__list\n---\n");
    assert_mentions(
        &user.init(&[]).stdout,
        &["db stays: `disallowedTools` in", "mail stays: `tools` in", "wiki moves"],
    );
}
