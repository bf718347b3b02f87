//! Servers behind a proxy. Only the proxy could look up `wiki.invalid`.

use serde_json::json;

use super::{
    assert_reached,
    certificates::Identity,
    plain_server, refusal,
    relays::{http_proxy, socks_proxy},
};
use crate::rig::{Rig, assert_mentions, http_server};

/// `ada:p@ss/word`.
const CREDENTIALS: &str = "Basic YWRhOnBAc3Mvd29yZA==";

fn rig_for(url: &str, env: &[(&'static str, &str)]) -> Rig {
    let mut rig = Rig::new();
    rig.entry("s", json!({"url": url, "headers": {"X-Key": "dummy-key"}}));
    rig.env.extend(env.iter().map(|&(name, value)| (name, value.to_owned())));
    rig
}

#[test]
fn each_variable_names_a_proxy_with_or_without_its_scheme() {
    let (proxy, heard) = http_proxy(plain_server(), CREDENTIALS);
    for (name, scheme) in
        [("http_proxy", "http://"), ("HTTP_PROXY", ""), ("all_proxy", ""), ("ALL_PROXY", "http://")]
    {
        let value = format!("{scheme}ada:p%40ss%2Fword@{proxy}");
        assert_reached(&rig_for("http://wiki.invalid/mcp", &[(name, &value)]));
    }
    assert!(heard.lock().iter().all(|head| head.contains(" http://wiki.invalid/mcp ")));
}

#[test]
fn https_is_tunnelled_and_the_proxy_sees_none_of_its_headers() {
    let root = Identity::authority("root");
    let (proxy, heard) = http_proxy(root.issue("wiki.invalid").serve(None), CREDENTIALS);
    let proxy = format!("http://ada:p%40ss%2Fword@{proxy}");
    let mut rig = rig_for("https://wiki.invalid/mcp", &[("HTTPS_PROXY", &proxy)]);
    rig.env.push(("NODE_EXTRA_CA_CERTS", root.save(&rig, "root")));
    assert_reached(&rig);
    let is_bare =
        |it: &String| it.starts_with("CONNECT wiki.invalid:443 ") && !it.contains("dummy");
    assert!(heard.lock().iter().all(is_bare), "{heard:?}");
}

#[test]
fn a_socks_proxy_gets_its_password_and_the_name() {
    let (proxy, heard) = socks_proxy(plain_server());
    let proxy = format!("socks5h://ada:p%40ss@{proxy}");
    assert_reached(&rig_for("http://wiki.invalid:81/mcp", &[("ALL_PROXY", &proxy)]));
    assert_eq!(heard.lock()[0], "ada p@ss wiki.invalid 81");
}

#[test]
fn this_machine_is_never_reached_through_a_proxy() {
    let (server, (proxy, heard)) = (plain_server(), http_proxy(plain_server(), ""));
    for host in ["127.0.0.1", "localhost"] {
        assert_reached(&rig_for(&server.replace("127.0.0.1", host), &[("HTTP_PROXY", &proxy)]));
    }
    assert!(heard.lock().is_empty());
}

#[test]
fn a_failure_names_the_proxy_and_what_to_set_but_not_its_password() {
    let (guarded, _) = http_proxy(plain_server(), CREDENTIALS);
    let (lost, _) = http_proxy(http_server(|it| it.respond(502, &[], "no such host")), "");
    for (scheme, proxy, advice) in [
        ("http", &guarded, "USER:PASSWORD@"),
        ("https", &guarded, "NO_PROXY"),
        ("http", &lost, "NO_PROXY"),
    ] {
        let value = format!("http://ada:wrong-password@{proxy}");
        let said = refusal(&rig_for(&format!("{scheme}://wiki.invalid"), &[("ALL_PROXY", &value)]));
        assert_mentions(&said, &[&format!("the proxy http://{proxy} (from ALL_PROXY)"), advice]);
        assert!(!said.contains("wrong-password"), "{said}");
    }
}

#[test]
fn a_proxy_that_cannot_be_understood_is_not_bypassed() {
    for value in ["ftp://127.0.0.1:9", "http://localhost:9/word@127.0.0.1:9"] {
        let said = refusal(&rig_for("http://wiki.invalid", &[("HTTP_PROXY", value)]));
        assert_mentions(&said, &["HTTP_PROXY is not the address of a proxy"]);
        assert!(!said.contains("word@"), "{said}");
    }
}
