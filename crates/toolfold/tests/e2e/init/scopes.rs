//! Each host and project keeps exactly the servers that it had.

use serde_json::json;

use super::{CLAUDE, CURSOR, GEMINI, OPENCODE, User, servers};
use crate::rig::assert_mentions;

const PROJECT: &str = "shop/.cursor/mcp.json";

#[test]
fn different_servers_of_one_name_stay_apart() {
    let user = User::with(CURSOR, servers(&["mail", "日程"]));
    user.write(GEMINI, json!({"mcpServers": {"Mail": {"command": "absent-other"}}}));
    user.init(&[]);
    let expected = json!({
        "mcpServers": {"mail": {"command": "absent-mail"}, "server": {"command": "absent-日程"}, "mail-gemini": {"command": "absent-other"}},
        "profiles": {"cursor": {"servers": ["mail", "server"]}, "gemini": {"servers": ["mail-gemini"]}},
    });
    assert_eq!(user.config(), expected);
}

#[test]
fn a_projects_private_servers_switches_and_denials_stay_in_it() {
    let user = User::new();
    let mut file = servers(&["mail", "notes", "wiki"]);
    file["projects"][user.shop()] =
        json!({"mcpServers": {"db": {"command": "absent-db"}}, "disabledMcpServers": ["notes"]});
    file["projects"][user.shop() + "-plain"] = json!({"mcpServers": {}});
    user.write(CLAUDE, file);
    user.write("shop/.mcp.json", servers(&["wiki"]));
    user.write("shop/.claude/settings.json", json!({"permissions": {"deny": ["mcp__mail__send"]}}));
    user.init(&[]);
    let private = json!({"servers": ["mail", "db"], "deny": ["mail__send"]});
    assert_eq!(
        user.config()["profiles"],
        json!({"claude-code": {"servers": ["mail", "notes", "wiki"]}, "claude-code-shop-private": private})
    );
    let entry =
        user.entry("claude-code-shop-private", json!({"type": "stdio", "alwaysLoad": true}));
    let projects = json!({user.shop(): {"mcpServers": {"toolfold": entry}, "disabledMcpServers": ["notes"]}, user.shop() + "-plain": {"mcpServers": {}}});
    assert_eq!(user.json(CLAUDE)["projects"], projects);
    assert_eq!(user.json("shop/.mcp.json"), servers(&["wiki"]));
}

#[test]
fn a_shared_file_changes_only_with_the_flag_and_its_overrides_hold_meanwhile() {
    let user = User::with(CURSOR, servers(&["mail", "wiki"]));
    let shared = json!({"mcpServers": {"wiki": {"command": "absent-team-wiki"}}});
    user.write(PROJECT, &shared);
    assert_mentions(
        &user.init(&[]).stdout,
        &["overrides it, and the file is shared", "add --project"],
    );
    assert_eq!(
        (user.json(PROJECT), &user.config()["profiles"]),
        (shared, &json!({"cursor": {"servers": ["mail"]}}))
    );

    user.init(&["--project"]);
    assert_eq!(
        user.config()["profiles"],
        json!({"cursor": {"servers": ["mail", "wiki"]}, "cursor-shop": {"servers": ["mail", "wiki-cursor"]}})
    );
    assert_eq!(
        user.json(PROJECT),
        json!({"mcpServers": {"toolfold": user.entry("cursor-shop", json!({}))}})
    );
}

#[test]
fn an_entry_that_a_project_merges_into_stays() {
    let user = User::with(OPENCODE, json!({"mcp": {"mail": {"command": ["absent"]}}}));
    user.write("shop/opencode.json", json!({"mcp": {"mail": {"enabled": false}}}));
    let files = user.files();
    assert_mentions(&user.init(&["--project"]).stdout, &["changes its settings"]);
    assert_eq!(user.files(), files);
}

#[test]
fn a_later_run_moves_what_is_new_and_keeps_the_users_additions() {
    let user = User::with(CURSOR, servers(&["mail"]));
    user.write(GEMINI, servers(&["other"]));
    user.init(&["--host", "cursor"]);
    let mut file = user.json(CURSOR);
    file["mcpServers"]["toolfold"]["env"]["MINE"] = json!("1");
    file["mcpServers"]["wiki"] = json!({"command": "absent-wiki", "args": ["${env:SPACE}"]});
    user.write(CURSOR, file);
    user.init(&["--host", "cursor"]);
    assert_eq!(user.config()["profiles"], json!({"cursor": {"servers": ["mail", "wiki"]}}));
    let entry = user.entry("cursor", json!({"env": {"MINE": "1", "SPACE": "${env:SPACE}"}}));
    assert_eq!(
        [user.json(CURSOR), user.json(GEMINI)],
        [json!({"mcpServers": {"toolfold": entry}}), servers(&["other"])]
    );
}

#[test]
fn a_pasted_toolfold_entry_is_not_imported_and_gains_no_other_hosts_servers() {
    let pasted = json!({"mcpServers": {"fold": {"command": "npx", "args": ["-y", "toolfold@latest", "serve"]}}});
    let user = User::with(CURSOR, pasted);
    user.write("config.json", servers(&["mine"]));
    user.write(GEMINI, servers(&["other"]));
    user.init(&[]);
    let mut expected = servers(&["mine", "other"]);
    expected["profiles"] =
        json!({"cursor": {"servers": ["mine"]}, "gemini": {"servers": ["other"]}});
    assert_eq!(user.config(), expected);
    assert_eq!(
        user.json(CURSOR)["mcpServers"]["fold"]["args"],
        json!(["-y", "toolfold@latest", "serve", "--profile", "cursor"])
    );
}

#[test]
fn a_project_that_is_met_later_gets_its_narrower_view_back() {
    let user = User::with(GEMINI, servers(&["mail", "wiki"]));
    user.init(&[]);
    let project = "shop/.gemini/settings.json";
    user.write(
        project,
        json!({"mcp": {"allowed": ["mail"]}, "tools": {"exclude": ["mcp_mail_send"]}}),
    );
    user.init(&["--project"]);
    assert_eq!(
        user.config()["profiles"]["gemini-shop"],
        json!({"servers": ["mail"], "deny": ["mail__send"]})
    );
    assert_eq!(user.json(project)["mcp"], json!({"allowed": ["mail", "toolfold"]}));
}
