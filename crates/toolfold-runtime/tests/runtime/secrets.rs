//! What the config gives a server stays out of messages and catalogs.

use serde_json::json;

use crate::config::server;

#[test]
fn a_message_loses_every_value_of_a_local_server() {
    let args = [
        "--api-key",
        "marker-1",
        "--password=marker-2",
        "postgres://db:marker-3@127.0.0.1/x",
        "${TOKEN}",
        "--root",
        "/srv/files",
    ];
    let env = json!({"PROJECT": "marker-4", "QUOTED": "say \"marker-5\"", "DEBUG": "1", "PATH": "/opt/bin"});
    let server = server(json!({"command": "x", "args": args, "env": env}));
    let said = r#"marker-1 marker-2 marker-3 t0ken-value marker-4 {"k":"say \"marker-5\""} exit 1 in /srv/files, /opt/bin"#;
    assert_eq!(
        server.secrets.hide(said),
        r#"*** *** *** *** *** {"k":"***"} exit 1 in /srv/files, /opt/bin"#
    );
    assert!(!format!("{server:?}").contains("marker"));
}

#[test]
fn a_message_loses_the_private_parts_of_a_remote_server() {
    let url = "https://marker-user:marker-pass@127.0.0.1/s/marker-path/mcp?k=marker-query";
    let server = server(json!({"url": url, "headers": {"Authorization": "Bearer marker-token"}}));
    assert_eq!(
        server.secrets.hide(&format!("{url} refused marker-token")),
        "https://***:***@127.0.0.1/***?*** refused ***"
    );
}

#[test]
fn overlapping_secrets_leave_no_piece() {
    let server = server(json!({"command": "x", "env": {"A": "abcdef", "B": "defghi"}}));
    assert_eq!(server.secrets.hide("<abcdefghi>"), "<***>");
}

#[test]
fn a_catalog_loses_credentials_and_nothing_else() {
    let env = json!({"API_KEY": "sk/12345678", "PIN_SECRET": "123456789", "PROJECT": "warehouse", "DB_PASSWORD": "postgres"});
    let secrets = server(json!({"command": "x", "env": env})).secrets;
    let listed = r#"{"name": "postgres_query", "description": "\"warehouse\" with sk\/12345678", "maximum": 123456789}"#;
    let hidden = r#"{"name": "postgres_query", "description": "\"warehouse\" with ***", "maximum": 123456789}"#;
    assert_eq!(secrets.hide_credentials(listed), hidden);
}
