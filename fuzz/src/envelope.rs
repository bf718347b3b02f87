//! The envelope agrees with serde_json, survives being written, and is framed the same however it arrives.

use bytes::Bytes;
use futures_util::FutureExt;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{Fault, Json, Malformed, Message, Object, chunks, wire::lines::Lines};

/// Small enough for the fuzzer to pass it often.
const LINE_LIMIT: usize = 64;
/// Enough to meet doubled and escaped names, without a quadratic run.
const EDITED_MEMBERS: usize = 6;

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    // serde_json cannot hold huge numbers, lone surrogates or deep nesting, all of which must pass.
    let is_json = serde_json::from_str::<IgnoredAny>(&text).is_ok();
    let value = serde_json::from_str::<Value>(&text).ok();
    match Message::parse(Bytes::copy_from_slice(input)) {
        Ok(message) => {
            assert!(is_json);
            check_written(&message, value.as_ref());
        }
        Err(malformed) => {
            assert_eq!(malformed.fault == Fault::NotJson, !is_json);
            assert!(!value.as_ref().is_some_and(is_plain_request) || has_doubles(&text));
            check_written(&malformed.response().into(), None);
        }
    }
    for message in Message::parse_batch(input).into_iter().flatten().flatten() {
        check_written(&message, None);
    }
    let object = Object::parse(&*text);
    assert_eq!(object.is_ok(), is_json && text.trim_start().starts_with('{'));
    if let (Ok(object), Some(Value::Object(map))) = (object, value) {
        assert_eq!(object.text().text(), text.trim());
        check_members(&object, &map);
        check_edits(object, map);
    }
    check_framing(input);
}

/// One line, which says what `original` said and reads back as itself.
fn check_written(message: &Message, original: Option<&Value>) {
    let line = message.to_line();
    assert_eq!(line.find(['\n', '\r']), Some(line.len() - 1));
    assert_eq!(Message::parse(line.clone().into()).unwrap().to_line(), line);
    let Some(original) = original else { return };
    let written: Value = serde_json::from_str(&line).unwrap();
    let members = match message {
        Message::Response(response) if response.id.is_null() => &[][..],
        Message::Response(response) if response.outcome.is_ok() => &["id", "result"],
        Message::Response(_) => &["id", "error"],
        _ if original["params"].is_null() => &["id", "method"],
        _ => &["id", "method", "params"],
    };
    for name in members {
        assert_eq!(written.get(name), original.get(name));
    }
}

fn is_plain_request(value: &Value) -> bool {
    value["jsonrpc"] == "2.0"
        && value["method"].is_string()
        && value["id"].is_number()
        && value["params"].is_object()
}

fn has_doubles(text: &str) -> bool {
    let object = Object::parse(text).unwrap();
    ["id", "method", "params"].iter().any(|name| object.doubles(name))
}

fn check_members(object: &Object, map: &Map<String, Value>) {
    assert!(object.iter().all(|(name, _)| map.contains_key(name)));
    for (name, value) in map.iter().take(EDITED_MEMBERS) {
        assert_eq!(object.decode::<Value>(name).as_ref(), Some(value));
        assert_eq!(object.string(name).as_deref(), value.as_str());
        assert_eq!(object.object(name).is_some(), value.is_object());
        if let (Some(inner), Some(map)) = (object.object(name), value.as_object()) {
            assert_eq!(Some(&inner.text()), object.get(name));
            check_members(&inner, map);
        }
    }
}

/// The same edits give the same value as on serde_json's map. The input's own text chooses them.
fn check_edits(mut object: Object, mut map: Map<String, Value>) {
    for (name, value) in map.clone().into_iter().take(EDITED_MEMBERS) {
        match value.as_str() {
            Some(new_name) => {
                object.set(new_name, Json::of(&name));
                map.insert(new_name.to_owned(), json!(name));
            }
            None if name.len() % 2 == 0 => {
                assert_eq!(object.remove(&name).and_then(|it| it.decode()), map.remove(&name));
            }
            None => {
                // As a host's arguments are given back: the last value, over any earlier one.
                let (Some(last), Some(inner)) = (object.get(&name).cloned(), object.object(&name))
                else {
                    continue;
                };
                object.set(&name, last);
                object.set(&name, inner.with("_meta", Json::of(&1)));
                map[&name]["_meta"] = json!(1);
            }
        }
        assert_eq!(object.text().decode::<Map<_, _>>().as_ref(), Some(&map));
    }
}

/// Any chunking gives the lines that splitting does, and a line past the limit keeps its id.
fn check_framing(input: &[u8]) {
    // A chain of readers recurses once for each.
    let input = &input[..input.len().min(16 * LINE_LIMIT)];
    let empty: Box<dyn AsyncRead + Unpin> = Box::new(&[][..]);
    let reader = chunks(input).into_iter().rfold(empty, |rest, chunk| Box::new(chunk.chain(rest)));
    let mut lines = Lines::new(reader, LINE_LIMIT);
    for line in input.split(|&byte| byte == b'\n') {
        if line.len() > LINE_LIMIT {
            let Malformed { id, fault, .. } =
                lines.next().now_or_never().unwrap().unwrap().unwrap_err();
            assert_eq!(fault, Fault::TooLarge(LINE_LIMIT));
            if let Ok(Message::Request(request)) = Message::parse(Bytes::copy_from_slice(line)) {
                assert_eq!(id, Some(request.id));
            }
        } else if !line.trim_ascii().is_empty() {
            let read = lines.next().now_or_never().unwrap().unwrap().unwrap();
            assert_eq!(read, line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
        }
    }
    assert!(lines.next().now_or_never().unwrap().is_none());
}
