//! How files are treated: as people save them, only after a yes, and with their secrets kept.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::dialects::every_host;
use super::{CLAUDE, CODEX, CURSOR, GEMINI, GOOSE, User, servers};
use crate::rig::assert_mentions;

#[test]
fn marks_line_ends_and_comments_stay_and_change_nothing_else() {
    let (clean, saved) = (User::new(), User::new());
    let resave = |file: &str, text: &str| {
        let comment = if file.ends_with(".json") { "//" } else { "#" };
        format!("\u{feff}{comment} café\n{text}").replace('\n', "\r\n")
    };
    for (_, file, text) in every_host() {
        clean.write(&file, &text);
        saved.write(&file, resave(&file, &text));
    }
    let before = saved.files();
    clean.init(&[]);
    saved.init(&[]);
    assert_eq!(saved.config(), clean.config());
    let name = |user: &User| user.home().file_name().unwrap().to_str().unwrap().to_owned();
    for (_, file, _) in every_host() {
        assert_eq!(
            saved.text(&file),
            resave(&file, &clean.text(&file)).replace(&name(&clean), &name(&saved))
        );
    }
    saved.run(&["init", "--undo"]);
    assert_eq!(saved.files(), before);
}

#[test]
fn json_of_any_layout_keeps_every_comment_and_gains_no_trailing_comma() {
    let mut random = fastrand::Rng::with_seed(3);
    let tokens = r#"{ "a" : [ 1 ] , "mcpServers" : { "x" : { "command" : "absent" } , "stays" : { "type" : "sdk" } , "y" : { "command" : "absent" } } }"#;
    for _ in 0..20 {
        let (mut text, mut comments) = (String::new(), Vec::new());
        for (index, token) in tokens.split(' ').enumerate() {
            let comment =
                [format!("/*<{index}>*/"), format!("//<{index}>\n")][random.usize(..2)].clone();
            let gap = ["", " ", "\n", "\n\t", &comment][random.usize(..5)];
            text.extend([token, gap]);
            comments.extend((gap == comment).then_some(comment));
        }
        let user = User::with(CURSOR, &text);
        user.init(&[]);
        let bare = comments.iter().fold(user.text(CURSOR), |rest, comment| {
            assert!(rest.contains(comment), "{text}");
            rest.replace(comment, "")
        });
        let expected = json!({"a": [1], "mcpServers": {"stays": {"type": "sdk"}, "toolfold": user.entry("cursor", json!({}))}});
        assert_eq!(serde_json::from_str::<serde_json::Value>(&bare).ok(), Some(expected), "{text}");
    }
}

#[test]
fn the_summary_of_a_large_set_up_fits_a_screen() {
    let names: Vec<_> = (0..40).map(|number| format!("server-{number}")).collect();
    let mut file = servers(&Vec::from_iter(names.iter().map(String::as_str)));
    let user = User::new();
    [CURSOR, GEMINI, ".qwen/settings.json"].iter().for_each(|host| user.write(host, &file));
    for number in 0..30 {
        file["projects"][format!("{}-{number}", user.shop())] = servers(&["db"]);
    }
    user.write(CLAUDE, file);
    let allow = Vec::from_iter(names.iter().map(|name| format!("mcp__{name}")));
    user.write(".claude/settings.json", json!({"permissions": {"allow": allow}}));
    let shown = user.run(&["init", "--dry-run"]).stdout;
    let height: usize = shown.lines().map(|line| line.len().div_ceil(80)).sum();
    assert!(height <= 24, "{shown}");
    assert_mentions(&shown, &["and 36 more move", "still runs unasked", "30 other projects"]);
}

#[test]
fn empty_files_are_left_alone() {
    let user = User::new();
    every_host().iter().for_each(|(_, file, _)| user.write(file, ""));
    let files = user.files();
    assert_mentions(&user.init(&[]).stdout, &["Nothing to change"]);
    assert_eq!(user.files(), files);
}

#[test]
fn a_broken_file_is_named_with_its_line_and_the_other_hosts_go_ahead() {
    let user = User::with(GEMINI, servers(&["mail"]));
    let broken = [
        (CURSOR, "{\n\"k\": hunter2}"),
        (CODEX, "a = 1\n\nk = hunter2\n"),
        (GOOSE, "a: 1\nk: hunter2: x\n"),
        (".claude/settings.json", "{"),
    ];
    broken.iter().for_each(|(file, text)| user.write(file, text));
    user.write(CLAUDE, servers(&["ruled"]));
    let ran = user.run(&["init", "--yes"]);
    assert_mentions(
        &ran.stderr,
        &[
            "mcp.json, line 2",
            "config.toml, line 3",
            "config.yaml, line 2",
            "settings.json, line 1",
        ],
    );
    assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
    assert_eq!(
        (ran.code, &user.config()["profiles"]),
        (Some(1), &json!({"gemini": {"servers": ["mail"]}}))
    );
    assert_eq!(broken.map(|(file, _)| user.text(file)), broken.map(|(_, text)| text));
}

#[test]
fn nothing_changes_without_a_yes_and_the_diff_shows_no_secret() {
    let entries = json!({
        "a": {"command": "absent\u{1b}[2J", "args": ["--token", "marker-1"], "env": {"ANY": "marker-2", "REF": "${KEY}"}},
        "b": {"url": "http://127.0.0.1:9/marker-3/mcp?k=marker-4", "headers": {"Authorization": "Bearer marker-5"}},
    });
    let user = User::with(CLAUDE, json!({"mcpServers": entries, "primaryApiKey": "marker-6"}));
    let files = user.files();
    let (dry, unanswered) =
        (user.run(&["init", "--dry-run", "--diff", "--yes"]), user.run(&["init"]));
    assert_eq!(
        (dry.code, unanswered.code, user.files(), user.0.files("state")),
        (Some(0), Some(1), files, Vec::new())
    );
    assert_mentions(&dry.stdout, &["+++ ", r#""REF": "${KEY}""#, "a, b move"]);
    assert!(!dry.stdout.contains("marker") && !dry.stdout.contains('\u{1b}'), "{}", dry.stdout);

    let mut asked = user
        .0
        .command(&["init"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    asked.stdin.take().unwrap().write_all(b"d\ny\n").unwrap();
    let shown = String::from_utf8(asked.wait_with_output().unwrap().stdout).unwrap();
    assert!(shown.contains("+++ ") && !unanswered.stdout.contains("+++ "), "{shown}");
    assert_eq!(user.config()["profiles"], json!({"claude-code": {"servers": ["a", "b"]}}));
}

#[test]
fn a_file_that_changes_while_the_question_is_open_is_not_overwritten() {
    let user = User::with(CURSOR, servers(&["mail"]));
    let mut asked = user
        .0
        .command(&["init"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(asked.stderr.as_mut().unwrap(), &mut [0]).unwrap();
    user.write(CURSOR, servers(&["mail", "newer"]));
    let files = user.files();
    asked.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert_eq!((asked.wait().unwrap().code(), user.files()), (Some(1), files));
}

#[cfg(unix)]
#[test]
fn links_stay_links_and_copies_of_secrets_are_owner_only() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let user = User::with("dot files/é", servers(&["mail"]));
    user.write("config.json", "// Mine\n");
    fs::set_permissions(user.0.path("dot files/é"), fs::Permissions::from_mode(0o664)).unwrap();
    symlink("dot files/é", user.0.path(CLAUDE)).unwrap();
    user.init(&[]);
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert!(user.0.path(CLAUDE).is_symlink() && user.text("dot files/é").contains("toolfold"));
    assert_eq!(
        [CLAUDE, "config.json", "state/backups"].map(|file| mode(user.0.path(file))),
        [0o664, 0o600, 0o700]
    );
    assert_eq!(
        user.0.files("state/backups/0001").into_iter().map(mode).collect::<Vec<_>>(),
        [0o600; 3]
    );
}

#[test]
fn a_read_only_file_is_left_alone_and_the_other_hosts_go_ahead() {
    let user = User::with(CURSOR, servers(&["mail"]));
    user.write(GEMINI, servers(&["wiki"]));
    let mut permissions = std::fs::metadata(user.0.path(CURSOR)).unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(user.0.path(CURSOR), permissions).unwrap();
    assert_mentions(&user.init(&[]).stdout, &["mail stays: the file is read-only", "wiki moves"]);
    assert_eq!(user.json(CURSOR), servers(&["mail"]));
}

#[test]
fn the_diff_hides_secrets_in_comments_command_lines_and_escaped_text() {
    let text = r#"{"mcpServers": {"mail": {
        // "API_KEY": "hunter2-old", or hunter2abcdefghij0123456789
        "command": "absent --token hunter2-flag",
        "args": ["Server=mailhost;Password=hunter2-db;", "{\"apiKey\":\"hunter2-json\"}"],
        "env": {"GREETING": "hunter2-\u00e9", "TOKEN": "${env:MAIL_TOKEN}"}
    }}}"#;
    let shown = User::with(CURSOR, text).run(&["init", "--dry-run", "--diff"]).stdout;
    assert!(!shown.contains("hunter2"), "{shown}");
    assert_mentions(&shown, &["absent --token ***", "Server=mailhost", "${env:MAIL_TOKEN}"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_system_without_certificates_is_told_what_to_install() {
    let mut user =
        User::with(CURSOR, json!({"mcpServers": {"wiki": {"url": crate::remote::https_server()}}}));
    user.write("none.pem", "");
    user.0.env.push(("SSL_CERT_FILE", user.0.path("none.pem").display().to_string()));
    let (files, ran) = (user.files(), user.run(&["init", "--yes"]));
    assert_mentions(&ran.stderr, &["install the system's CA certificates"]);
    assert_eq!((ran.code, user.files()), (Some(1), files));
}
