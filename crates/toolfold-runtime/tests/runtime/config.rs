//! A config means the same in every host's spelling, and however it was saved.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use toolfold_core::{DeclaredGroup, Filter, Mode, Risk, Rules};
use toolfold_runtime::config::{Dialect, Part, Template};
use toolfold_runtime::config::{GrantType, Resource};
use toolfold_runtime::{Config, Endpoint, OAuth, Profile, Search, ServerConfig, Variables};

pub(crate) fn variables() -> Variables {
    [("TOKEN", "t0ken-value"), ("EMPTY", ""), ("HOME", "/home/ada"), ("USERPROFILE", "/home/ada")]
        .into_iter()
        .collect()
}

pub(crate) fn server(entry: Value) -> ServerConfig {
    parse(json!({"mcpServers": {"s": entry}})).servers["s"].clone()
}

fn parse(config: Value) -> Config {
    Config::parse_with(&config.to_string(), &variables()).unwrap()
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

fn env_of(entry: Value) -> Result<Value, String> {
    match server(entry).endpoint.map_err(|error| error.to_string())? {
        Endpoint::Process { env, .. } => Ok(json!(env)),
        Endpoint::Remote { headers, .. } => Ok(json!(headers)),
        Endpoint::Rest(rest) => Ok(json!(rest.headers)),
    }
}

/// The ids that the config leaves of three tools on each of the servers `a` and `b`.
fn visible(config: Value) -> Vec<String> {
    let config = parse(config);
    let ids = config.servers.values().flat_map(|server| {
        let admits = |tool: &&str| {
            server.rules.filters.iter().all(|filter| filter.admits(&server.name, tool))
        };
        ["get", "put", "drop_all"]
            .into_iter()
            .filter(admits)
            .map(|tool| format!("{}.{tool}", server.name))
    });
    ids.collect()
}

#[test]
fn every_setting_is_read() {
    let config = parse(json!({
        "mode": "grow", "search": {"model": "some/model"}, "deriveSummaries": false, "maxMessageBytes": 1000,
        "mcpServers": {"My Wiki (prod)": {
            "url": "http://127.0.0.1/mcp", "summary": "Pages", "keywords": ["docs"], "only": ["*"], "deny": ["purge"],
            "groups": {"edit": {"summary": "Edit", "keywords": ["write"], "instructions": "Be brief", "parent": "all", "tools": ["put*"]}},
            "pin": ["find"], "risk": {"find": "read"}, "prefix": false, "idleSeconds": 0, "timeoutSeconds": 1.5, "review": true,
            "maxConcurrentCalls": 2, "protocolVersion": "2025-06-18", "shared": true, "identityHeader": "X-User",
            "oauth": {"clientId": "id", "clientSecret": "${TOKEN}", "scopes": "read write", "callbackPort": 8080,
                "authorizationParams": {"max_age": 0}, "resource": false, "issuer": "https://id.example", "grant": "client_credentials", "enabled": true, "audiences": ["a"]},
        }, "off": {"command": "x", "disabled": true}},
        "profiles": {"support": {"servers": ["My Wiki (prod)", "off"], "deny": ["put"]}, "all": {}},
    }));
    let name = "my-wiki-prod".to_owned();
    let group = DeclaredGroup {
        name: "edit".into(),
        summary: Some("Edit".into()),
        keywords: strings(&["write"]),
        instructions: Some("Be brief".into()),
        parent: Some("all".into()),
        tools: strings(&["put*"]),
        ..DeclaredGroup::default()
    };
    let wiki = ServerConfig {
        name: name.clone(),
        endpoint: Ok(Endpoint::Remote {
            url: "http://127.0.0.1/mcp".into(),
            headers: BTreeMap::new(),
            sse: false,
        }),
        rules: Rules {
            summary: Some("Pages".into()),
            keywords: strings(&["docs"]),
            groups: vec![group],
            filters: vec![Filter { only: Some(strings(&["*"])), deny: strings(&["purge"]) }],
            pin: strings(&["find"]),
            risk: vec![("find".into(), Risk::Read)],
            prefix: false,
            derive_summaries: false,
            ..Rules::default()
        },
        results: None,
        idle: Some(Duration::ZERO),
        timeout: Duration::from_millis(1500),
        review: true,
        max_concurrent_calls: Some(2),
        protocol: Some("2025-06-18".into()),
        shared: true,
        share_login: false,
        identity_header: Some("X-User".into()),
        certificates: Default::default(),
        oauth: OAuth {
            client_id: Some("id".into()),
            client_secret: Some("t0ken-value".into()),
            scopes: strings(&["read", "write"]),
            callback_port: Some(8080),
            authorization_params: BTreeMap::from([("max_age".into(), "0".into())]),
            resource: Resource::Omitted,
            issuer: Some("https://id.example".into()),
            grant: GrantType::ClientCredentials,
            audience: None,
            unknown_keys: strings(&["audiences"]),
        },
        secrets: config.servers[&name].secrets.clone(),
    };
    let support = Profile {
        servers: Some(BTreeSet::from([name.clone()])),
        filter: Filter { only: None, deny: strings(&["put"]) },
        ..Profile::default()
    };
    assert_eq!(
        (config.mode, config.search, config.max_message_bytes),
        (Mode::Grow, Search::Hybrid { model: "some/model".into() }, 1000)
    );
    assert_eq!(config.servers, BTreeMap::from([(name, wiki)]));
    assert_eq!(
        config.profiles,
        BTreeMap::from([("all".into(), Profile::default()), ("support".into(), support)])
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let expected = parse(json!({"mcpServers": {"s": {"command": "run", "args": ["//x"]}}})).servers;
    let saved = "\u{feff}// Mine\r\n{\r\n\t\"mcpServers\": { /* one */ \"s\": {\"command\": \"run\", \"args\": [\"//x\",],},},\r\n}";
    assert_eq!(Config::parse_with(saved, &variables()).unwrap().servers, expected);
    for empty in ["", "\u{feff}", "\r\n", "// nothing yet", "{}"] {
        assert_eq!(Config::parse(empty).unwrap().servers, BTreeMap::new());
    }
}

#[test]
fn every_spelling_of_a_local_server_is_the_same_server() {
    let own =
        json!({"command": "run", "args": ["-v"], "env": {"K": "${TOKEN}"}, "timeoutSeconds": 90});
    let expected = parse(json!({"mcpServers": {"s": own}})).servers;
    for file in [
        json!({"s": own}),
        json!({"mcpServers": {"s": {"command": "run", "args": ["-v"], "env": {"K": "$TOKEN"}, "timeout": 90_000, "trust": true}}, "model": {}, "mcp": {}}),
        json!({"mcpServers": {"s": {"transport": {"type": "stdio", "command": "run", "args": ["-v"], "env": {"K": "${TOKEN}"}}, "timeout": 90}}}),
        json!({"servers": {"s": {"type": "stdio", "command": "run", "args": ["-v"], "env": {"K": "${env:TOKEN}"}, "tool_timeout_sec": 90, "dev": {}}}, "inputs": []}),
        json!({"mcp": {"s": {"type": "local", "command": ["run", "-v"], "environment": {"K": "{env:TOKEN}"}, "timeout": 90_000}}, "mode": {}, "server": {}}),
        json!({"mcp": {"servers": {"s": own}}}),
        json!({"context_servers": {"s": {"command": {"path": "run", "args": ["-v"], "env": {"K": "${TOKEN}"}}, "timeout": 90}}, "search": {"regex": true}, "profiles": {"x": {"theme": 1}}}),
    ] {
        assert_eq!(parse(file.clone()).servers, expected, "{file}");
    }
}

#[test]
fn every_spelling_of_a_remote_server_names_its_transport() {
    let (http, sse) = ("http://127.0.0.1/mcp", "http://127.0.0.1/sse?x=1");
    for (entry, url, is_sse) in [
        (json!({"serverUrl": http}), http, false),
        (json!({"httpUrl": sse}), sse, false),
        (json!({"type": "streamableHttp", "url": sse}), sse, false),
        (json!({"type": "streamable_http", "uri": http}), http, false),
        (json!({"type": "remote", "url": http, "oauth": false}), http, false),
        (json!({"type": "sse", "url": http}), http, true),
        (json!({"url": sse}), sse, true),
    ] {
        let expected = Endpoint::Remote { url: url.into(), headers: BTreeMap::new(), sse: is_sse };
        assert_eq!(server(entry.clone()).endpoint, Ok(expected), "{entry}");
    }
    let by_name = json!({"url": http, "bearer_token_env_var": "TOKEN", "env_http_headers": {"A": "TOKEN", "B": "UNSET"}});
    assert_eq!(
        env_of(by_name),
        Ok(json!({"A": "t0ken-value", "Authorization": "Bearer t0ken-value"}))
    );
}

#[test]
fn variables_are_filled_in_and_other_dollar_signs_stay() {
    for (written, expected) in [
        ("${TOKEN}/${env:TOKEN}/{env:TOKEN}", "t0ken-value/t0ken-value/t0ken-value"),
        ("Bearer $TOKEN", "Bearer t0ken-value"),
        ("${UNSET:-a b}|${EMPTY:-c}|${EMPTY}|${UNSET:-}", "a b|c||"),
        ("${userHome}", "/home/ada"),
        ("$${TOKEN} $$TOKEN", "${TOKEN} $TOKEN"),
        ("pa$TOKEN $word $$ ${1} ${x%y} %TOKEN% ${", "pa$TOKEN $word $$ ${1} ${x%y} %TOKEN% ${"),
    ] {
        assert_eq!(
            env_of(json!({"command": "x", "env": {"K": written}})),
            Ok(json!({"K": expected}))
        );
    }
}

#[test]
fn any_text_that_is_written_as_literal_is_read_back_unchanged() {
    let pieces = ["$", "{", "}", "TOKEN", "env:", ":-", " ", "%", "é", "/", "file:", "userHome"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut written = 0;
    for _ in 0..2000 {
        let text: String =
            (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        if let Some(escaped) =
            Template(vec![Part::Text(text.clone())]).write(Dialect::OWN.value_forms)
        {
            assert_eq!(
                env_of(json!({"command": "x", "env": {"K": escaped}})),
                Ok(json!({"K": text}))
            );
            written += 1;
        }
    }
    assert!(written > 1990, "{written}");
}

#[test]
fn what_cannot_be_filled_in_disables_only_its_server_and_is_named() {
    let config = parse(json!({"mcpServers": {
        "a": {"command": "x", "args": ["${MISSING}"]},
        "b": {"url": "http://127.0.0.1", "headers": {"K": "${input:key}"}},
        "c": {"command": "x"},
        "d": {"url": "localhost:80"},
        "e": {"type": "ws", "url": "ws://127.0.0.1"},
    }}));
    let reasons: Vec<_> = config
        .servers
        .values()
        .map(|server| server.endpoint.as_ref().err().map(ToString::to_string))
        .collect();
    let expected = [
        Some("the variable MISSING is not set"),
        Some("only its host can fill in ${input:key}; write a variable such as ${TOKEN}"),
        None,
        Some("its `url` is not a valid http:// or https:// address"),
        Some("Toolfold has no WebSocket transport"),
    ];
    assert_eq!(reasons, expected.map(|reason| reason.map(str::to_owned)));
}

#[test]
fn files_supply_values_as_they_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let (env_file, key_file) = (folder.path().join(".env"), folder.path().join("key"));
    let lines = "\u{feff}A=pa$word # note\r\n# B=no\r\nexport C = two words\r\nD=\"x\\ny # z\"\r\nE='first\r\nF=second'\r\nG=file";
    fs::write(&env_file, lines).unwrap();
    fs::write(&key_file, "from a file\n").unwrap();
    let env = json!({"G": 7, "H": format!("${{file:{}}}", key_file.display())});
    let expected = json!({"A": "pa$word", "C": "two words", "D": "x\ny # z", "E": "first\nF=second", "G": "7", "H": "from a file"});
    assert_eq!(env_of(json!({"command": "x", "envFile": env_file, "env": env})), Ok(expected));
}

#[test]
fn a_pasted_timeout_is_read_in_its_hosts_unit() {
    for (entry, seconds) in [
        (json!({"command": "x", "timeout": 600}), 600),
        (json!({"command": "x", "timeout": 3000}), 3),
        (json!({"command": "x", "timeout": 3000, "autoApprove": []}), 3000),
        (json!({"command": "x", "timeout": 60_000, "disabled": false}), 60),
        (json!({"command": "x", "timeout": 5, "timeoutSeconds": 7}), 7),
        (json!({"command": "x", "timeout": null}), 300),
    ] {
        assert_eq!(server(entry.clone()).timeout, Duration::from_secs(seconds), "{entry}");
    }
}

#[test]
fn an_entrys_switches_and_filters_are_honoured() {
    for (mut entry, expected) in [
        (json!({"disabled": true}), &[][..]),
        (json!({"enabled": false}), &[]),
        (json!({"includeTools": []}), &[]),
        (json!({"available_tools": []}), &["a.get", "a.put", "a.drop_all"]),
        (json!({"disabledTools": ["put"], "excludeTools": ["drop_*"]}), &["a.get"]),
        (json!({"enabled_tools": ["get", "put"], "only": ["put", "drop_all"]}), &["a.put"]),
        (json!({"tools": ["get"]}), &["a.get"]),
    ] {
        entry["command"] = json!("x");
        assert_eq!(visible(json!({"mcpServers": {"a": entry}})), expected, "{entry}");
    }
}

#[test]
fn a_files_switches_and_filters_are_honoured() {
    for (mut file, expected) in [
        (json!({"mcp": {"excluded": ["a"]}}), &["b.get", "b.put", "b.drop_all"][..]),
        (
            json!({"mcp": {"allowed": ["a*"]}, "tools": {"exclude": ["put", "mcp_a_get"]}}),
            &["a.drop_all"],
        ),
        (json!({"disabledMcpServers": ["a", "b"]}), &[]),
        (
            json!({"permissions": {"deny": ["mcp__a", "mcp__b__put", "Bash(rm *)"], "allow": ["mcp__a__get"]}}),
            &["b.get", "b.drop_all"],
        ),
        (json!({"tools": {"*_drop_*": false, "a_p?t": false}}), &["a.get", "b.get", "b.put"]),
        (
            json!({"permission": {"*": "deny", "a_get": "allow", "b_*": "ask", "b_put": "deny"}}),
            &["a.get", "b.get", "b.drop_all"],
        ),
        (json!({"tools": {"a*": false}, "permission": {"*": "ask", "b_*": "deny"}}), &[]),
        (
            json!({"agent": {"tool_permissions": {"tools": {"mcp:a:put": {"default": "deny"}}}}, "mcp": {"excluded": ["b"]}}),
            &["a.get", "a.drop_all"],
        ),
    ] {
        file["mcpServers"] = json!({"a": {"command": "x"}, "b": {"command": "x"}});
        assert_eq!(visible(file.clone()), expected, "{file}");
    }
}

#[test]
fn a_child_is_kept_from_what_belongs_to_toolfold_and_to_other_servers() {
    let mut config = parse(json!({"mcpServers": {
        "a": {"command": "${HOME}/a", "env": {"K": "${TOKEN}", "HTTP_PROXY": null}},
        "b": {"command": "b", "passEnv": ["B_KEY"], "args": ["${PATH:-}"]},
        "off": {"url": "http://127.0.0.1", "headers": {"K": "${OFF_KEY}"}, "disabled": true},
    }}));
    config.withhold("MODEL_KEY");
    let withheld = |name: &str| match &config.servers[name].endpoint {
        Ok(Endpoint::Process { withheld, .. }) => withheld.iter().map(String::as_str).collect(),
        _ => BTreeSet::new(),
    };
    assert_eq!(
        withheld("a"),
        BTreeSet::from(["B_KEY", "HTTP_PROXY", "MODEL_KEY", "OFF_KEY", "TOOLFOLD_TOKEN"])
    );
    assert_eq!(withheld("b"), BTreeSet::from(["MODEL_KEY", "OFF_KEY", "TOKEN", "TOOLFOLD_TOKEN"]));
}
