//! What goes with a request to a remote server, and how its answer is decoded.

use std::{io::Write, sync::Arc};

use flate2::{
    Compression,
    write::{GzEncoder, ZlibEncoder},
};
use parking_lot::Mutex;
use serde_json::json;

use super::{assert_reached, is_call, refusal, rig_with};
use crate::rig::{Rig, Script, assert_mentions, http_server};

fn encode(encoding: &str, plain: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    match encoding {
        "gzip" => GzEncoder::new(&mut encoded, Compression::fast()).write_all(plain).unwrap(),
        "deflate" => ZlibEncoder::new(&mut encoded, Compression::fast()).write_all(plain).unwrap(),
        // RFC 7932, section 9: one stored meta-block, and an empty last one.
        _ => {
            let head = (u32::try_from(plain.len() - 1).unwrap() << 4 | 1 << 20).to_le_bytes();
            encoded = [&head[..3], plain, &[3]].concat();
        }
    }
    encoded
}

fn rig_encoding(encoding: &'static str, script: Script) -> Rig {
    rig_with(move |exchange| {
        let Some(answer) = exchange.scripted(&script) else {
            return exchange.follow(&script, &[("content-encoding", encoding)]);
        };
        let headers = [("content-type", "application/json"), ("content-encoding", encoding)];
        exchange.respond(200, &headers, "");
        exchange.write(encode(encoding, answer.to_string().as_bytes()));
    })
}

#[test]
fn an_encoded_answer_is_decoded_and_an_unknown_encoding_is_named() {
    for encoding in ["gzip", "deflate", "br"] {
        assert_reached(&rig_encoding(encoding, Script::default()));
    }
    for encoding in ["zstd", "x-gzip"] {
        assert_mentions(&refusal(&rig_encoding(encoding, Script::default())), &[encoding]);
    }
}

#[test]
fn the_limit_on_a_message_counts_its_decoded_bytes() {
    let large = json!({"content": [{"type": "text", "text": "x".repeat(4 << 20)}]});
    let mut rig = rig_encoding("gzip", Script::default().answering("tools/call", large));
    rig.config["maxMessageBytes"] = json!(1 << 20);
    rig.save();
    assert_mentions(&rig.host().call("s__echo", json!({})).failure(), &["maxMessageBytes"]);
}

#[test]
fn an_event_of_a_compressed_stream_arrives_before_the_streams_end() {
    let rig = rig_with(|exchange| {
        let Some(answer) = exchange.scripted(&Script::default()) else {
            return exchange.follow(&Script::default(), &[]);
        };
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        write!(encoder, "data: {answer}\n\n").and_then(|()| encoder.flush()).unwrap();
        let headers = [("content-type", "text/event-stream"), ("content-encoding", "gzip")];
        exchange.respond(200, &headers, "");
        exchange.write(encoder.get_ref());
        exchange.is_closed_by_client();
    });
    assert_reached(&rig);
}

#[test]
fn credentials_in_the_url_are_sent_unless_a_header_has_others_and_are_never_repeated() {
    let server = http_server(|exchange| match exchange.header("authorization") {
        Some(given) if is_call(&exchange) => exchange.respond(400, &[], &format!("got {given}.")),
        Some("Basic YWRhOnBAc3Mvd29yZA==" | "Own") => exchange.follow(&Script::default(), &[]),
        _ => exchange.respond(403, &[], ""),
    });
    let (mut rig, url) = (Rig::new(), server.replace("//", "//ada:p%40ss%2Fword@"));
    rig.entry("s", json!({"url": url}));
    assert_mentions(&refusal(&rig), &["got Basic ***."]);
    rig.entry("s", json!({"url": url, "headers": {"Authorization": "Own"}}));
    assert_mentions(&refusal(&rig), &["got Own."]);
}

#[test]
fn cookies_join_the_configured_ones_and_end_with_their_session() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let server = http_server(move |exchange| {
        let method = exchange.json["method"].as_str().unwrap_or_default();
        let set: &[_] = match method {
            "initialize" => &["node=a", "old=new", "brief=1", "deep=1; Path=/other"],
            "tools/call" => &["node=b", "brief=; Max-Age=0"],
            _ => &[],
        };
        if !set.is_empty() {
            log.lock().push(exchange.header("cookie").unwrap().to_owned());
        }
        if exchange.json["params"]["arguments"]["expires"] == true && log.lock().len() == 4 {
            return exchange.respond(404, &[], "");
        }
        let cookies = set.iter().map(|&cookie| ("set-cookie", cookie));
        exchange
            .follow(&Script::default(), &Vec::from_iter(cookies.chain([("mcp-session-id", "1")])));
    });
    let mut rig = Rig::new();
    rig.entry("s", json!({"url": server + "/mcp", "headers": {"Cookie": "own=1; old=1"}}));
    let mut host = rig.sync().host();
    seen.lock().clear();
    for expires in [false, false, true] {
        host.call("s__echo", json!({"expires": expires})).success();
    }
    let (fresh, first, later) =
        ("own=1; old=1", "own=1; node=a; old=new; brief=1", "own=1; old=new; node=b");
    assert_eq!(*seen.lock(), [fresh, first, later, later, fresh, first]);
}

#[test]
fn a_redirect_within_the_origin_keeps_the_call_and_takes_up_a_cookie() {
    let rig = rig_with(|exchange| match (&*exchange.path, exchange.header("cookie")) {
        ("/mcp/", Some("door=open")) if exchange.header("x-key").is_some() => {
            exchange.follow(&Script::default(), &[]);
        }
        _ => exchange.respond(307, &[("location", "/mcp/"), ("set-cookie", "door=open")], ""),
    });
    assert_reached(&rig);
}

#[test]
fn an_error_page_that_repeats_a_password_or_a_cookie_shows_neither() {
    let server = http_server(|exchange| {
        if !is_call(&exchange) {
            return exchange.follow(&Script::default(), &[("set-cookie", "sid=dummy-session")]);
        }
        let cookie = exchange.header("cookie").unwrap();
        exchange.respond(500, &[], &format!("ada:dummy@word, {cookie}"));
    });
    let mut rig = Rig::new();
    rig.entry("s", json!({"url": server.replace("//", "//ada:dummy%40word@")}));
    assert_mentions(&refusal(&rig), &["ada:***, sid=***"]);
}

#[test]
fn a_redirect_that_a_call_cannot_follow_says_what_to_change() {
    let rig = rig_with(|exchange| exchange.respond(301, &[("location", "/mcp/")], ""));
    assert_mentions(&refusal(&rig), &["HTTP 301 to the same address with a final /", "`url`"]);
}
