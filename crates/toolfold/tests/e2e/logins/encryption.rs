//! Logins and results in a real redis-server, which holds them encrypted.

use std::process::Command;

use serde_json::{Value, json};
use toolfold_runtime::{
    Config, Home,
    store::{Key, Store},
};

use super::{Provider, log_in, provider::MARKER, refusal, token_used};
use crate::{
    gateway::replicas::{Daemon, rig_with_redis, start_and_stop_gateway},
    results::{READ_RESULT, lines, log, logging, stored_id, whole},
    rig::{Rig, assert_mentions},
};

const OLD: &str = "the-old-key-of-at-least-32-characters";
const NEW: &str = "the-new-key-of-at-least-32-characters";

fn logged_in_under(gateway: Value) -> (Rig, Provider, Daemon) {
    let ((mut rig, redis), provider) = (rig_with_redis(), Provider::start());
    rig.config["gateway"] = gateway;
    rig.entry("wiki", json!({"url": provider.url()}));
    log_in(&rig, &provider);
    (rig, provider, redis)
}

fn use_keys(rig: &mut Rig, keys: &[&str]) {
    rig.config["gateway"] =
        if keys.is_empty() { json!({}) } else { json!({"encryptionKeys": keys}) };
    rig.save();
}

/// Bytes that are not text come escaped.
fn redis(rig: &Rig, args: &[&str]) -> String {
    let mut command = Command::new("redis-cli");
    command.args(["--no-raw", "-u", rig.config["store"].as_str().unwrap()]).args(args);
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

fn names(rig: &Rig, pattern: &str) -> Vec<String> {
    let listed = redis(rig, &["KEYS", pattern]);
    listed.lines().filter_map(|line| line.split('"').nth(1)).map(str::to_owned).collect()
}

fn dump_has(rig: &Rig, text: &str) -> bool {
    redis(rig, &["CONFIG", "SET", "rdbcompression", "no"]);
    assert_eq!(redis(rig, &["SAVE"]), "OK\n");
    String::from_utf8_lossy(&std::fs::read(rig.path("redis/dump.rdb")).unwrap()).contains(text)
}

#[test]
fn a_dump_holds_no_token_and_no_result_under_a_key_or_the_secret() {
    for (gateway, is_clear) in [
        (json!({"encryptionKeys": [NEW]}), false),
        (json!({"secret": OLD}), false),
        (json!({}), true),
    ] {
        let (mut rig, provider, _redis) = logged_in_under(gateway);
        rig.server("s", logging());
        let mut host = rig.host();
        provider.revoke_access();
        assert_eq!(token_used(&mut host, &provider), 2);
        let id = stored_id(&host.call("s__work", lines(90_000)));
        assert!(host.call(READ_RESULT, whole(&id)).success() == log(90_000));
        let line = log(1);
        assert_eq!([dump_has(&rig, MARKER), dump_has(&rig, line.trim())], [is_clear; 2]);
        assert!(!dump_has(&rig, NEW) && !dump_has(&rig, OLD));
    }
}

#[test]
fn a_login_that_the_first_release_put_in_redis_is_encrypted_when_a_gateway_starts() {
    const ORIGIN: &str = "http://127.0.0.1:40123";
    let released: Value = serde_json::from_str(include_str!("released/redis.json")).unwrap();
    let (released_name, fields) = released.as_object().unwrap().iter().next().unwrap();
    let [value, stamp] = ["value", "stamp"].map(|field| fields[field].as_str().unwrap());
    let (mut rig, provider, _redis) = logged_in_under(json!({}));
    // The provider has another port in each run, and the login's name follows from that.
    let (name, moved) =
        (&names(&rig, "*logins/*.json")[0], value.replace(ORIGIN, &provider.origin));
    redis(&rig, &["HSET", name, "value", &moved, "stamp", stamp]);
    redis(&rig, &["HSET", released_name, "value", value, "stamp", stamp]);
    provider.state().access_tokens.insert(format!("{MARKER}-access-70"), "read".into());
    provider.state().refresh_tokens = [(format!("{MARKER}-refresh-70"), "read".into())].into();
    assert_eq!(token_used(&mut rig.host(), &provider), 70);

    rig.config["gateway"] = json!({"secret": OLD});
    assert!(dump_has(&rig, MARKER));
    start_and_stop_gateway(&rig);
    assert!(!dump_has(&rig, MARKER));
    let mut host = rig.host();
    assert_eq!(token_used(&mut host, &provider), 70);
    provider.revoke_access();
    assert_eq!(token_used(&mut host, &provider), 2);
    host.close();
    rig.entry("wiki", json!({"url": format!("{ORIGIN}/mcp")}));
    assert_eq!(rig.run(&["logout", "wiki"]).stdout, "Logged out of wiki.\n");
}

#[test]
fn an_old_key_still_reads_and_can_go_after_a_rekey() {
    let (mut rig, provider, _redis) = logged_in_under(json!({"secret": OLD}));
    rig.server("s", logging());
    let id = stored_id(&rig.host().call("s__work", lines(5000)));
    use_keys(&mut rig, &[NEW, OLD]);
    assert_eq!(token_used(&mut rig.host(), &provider), 1);
    for count in [2, 0] {
        let ran = rig.run(&["rekey"]);
        assert_eq!(
            ran.stdout,
            format!("Values encrypted with the first key: {count}\n"),
            "{ran:?}"
        );
    }
    use_keys(&mut rig, &[NEW]);
    let mut host = rig.host();
    assert_eq!(token_used(&mut host, &provider), 1);
    assert_eq!(host.call(READ_RESULT, whole(&id)).success(), log(5000));
    let expiry = redis(&rig, &["TTL", &names(&rig, "*results:value:*")[0]]);
    assert!(expiry.starts_with("(integer) 86"), "{expiry}");
}

#[test]
fn a_wrong_or_missing_key_is_named_and_costs_no_login() {
    let (mut rig, provider, _redis) = logged_in_under(json!({"encryptionKeys": [OLD]}));
    rig.sync();
    let stored = |rig: &Rig| redis(rig, &["HGETALL", &names(rig, "*logins/*.json")[0]]);
    let before = stored(&rig);
    for keys in [&[][..], &[NEW]] {
        use_keys(&mut rig, keys);
        assert_mentions(&refusal(&mut rig.host()), &["gateway.encryptionKeys"]);
        for command in [&["logout", "wiki"][..], &["login", "wiki", "--no-browser"], &["rekey"]] {
            let ran = rig.run(command);
            assert_ne!(ran.code, Some(0), "{ran:?}");
            assert_mentions(&ran.stderr, &["gateway.encryptionKeys"]);
        }
        assert_eq!(stored(&rig), before);
    }
    use_keys(&mut rig, &[OLD]);
    assert_eq!(token_used(&mut rig.host(), &provider), 1);

    use_keys(&mut rig, &[NEW]);
    assert_mentions(&rig.run(&["rekey", "--delete-unreadable"]).stdout, &["Deleted: ", "wiki"]);
    log_in(&rig, &provider);
    assert_eq!(token_used(&mut rig.host(), &provider), 2);
}

#[tokio::test]
async fn a_callers_login_needs_a_key_and_opens_only_under_its_own_name() {
    let (mut rig, _redis) = rig_with_redis();
    let home = Home::at(rig.path(""));
    let mut store_with = |keys: &[&str]| {
        use_keys(&mut rig, keys);
        Store::open(&Config::parse(&rig.config.to_string()).unwrap(), &home)
    };
    let [keyless, right, wrong] = [&[][..], &[OLD], &[NEW]].map(&mut store_with);
    let [ada, bo] = ["ada", "bo"].map(|name| Key::state(format!("logins/callers/{name}.json")));
    let refused = keyless.put(&ada, b"token").await.unwrap_err();
    assert_mentions(&refused.to_string(), &["must set `gateway.encryptionKeys`"]);
    assert_eq!(names(&rig, "*"), [""; 0]);

    right.put(&ada, b"token").await.unwrap();
    wrong.put(&ada, b"another").await.unwrap_err();
    assert_eq!(right.get(&ada).await.unwrap().unwrap(), b"token");
    let name = &names(&rig, "*")[0];
    redis(&rig, &["RENAME", name, &name.replace("ada", "bo")]);
    redis(&rig, &["HSET", name, "value", "in the clear"]);
    for key in [ada, bo] {
        assert_mentions(&right.get(&key).await.unwrap_err().to_string(), &["damaged"]);
    }
}
