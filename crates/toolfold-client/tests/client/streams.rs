//! Reading responses and their streams, with no HTTP.

use serde_json::{Value, json};
use toolfold_client::{Api, Conversation, Options, Stop, StreamReader};

use crate::fixture::*;

/// The text and the response, from events that arrive in pieces of random length.
fn read(api: Api, events: &[Value]) -> (String, Value) {
    let stream: String =
        events.iter().map(|event| format!(": comment\r\ndata: {event}\r\n\r\n")).collect();
    let (mut reader, mut text, mut rest) =
        (StreamReader::new(api), String::new(), stream.as_bytes());
    let mut random = fastrand::Rng::with_seed(5);
    while !rest.is_empty() {
        let piece = rest.split_off(..random.usize(1..=rest.len().min(4))).unwrap_or_default();
        text += &reader.push(piece).expect("valid events");
    }
    (text, serde_json::from_str(&reader.finish().expect("a whole stream")).expect("JSON"))
}

#[test]
fn anthropic_blocks_of_every_kind_come_out_whole() {
    let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta =
        |index, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let events = [
        start(0, json!({ "type": "thinking", "thinking": "" })),
        delta(0, json!({ "type": "signature_delta", "signature": "s" })),
        start(1, json!({ "type": "future_kind", "weight": 0.5 })),
        start(2, json!({ "type": "text", "text": "Ça " })),
        delta(2, json!({ "type": "text_delta", "text": "va 🙂" })),
        delta(2, json!({ "type": "citations_delta", "citation": { "url": "a" } })),
        json!({ "type": "message_stop" }),
    ];
    let content = json!([
        { "type": "thinking", "thinking": "", "signature": "s" },
        { "type": "future_kind", "weight": 0.5 },
        { "type": "text", "text": "Ça va 🙂", "citations": [{ "url": "a" }] },
    ]);
    assert_eq!(
        read(Api::Anthropic, &events),
        ("Ça va 🙂".into(), json!({ "content": content, "usage": {} }))
    );
}

#[test]
fn chat_calls_are_told_apart_by_id_where_a_server_gives_no_index() {
    let chunk =
        |call| json!({ "choices": [{ "delta": { "role": "assistant", "tool_calls": [call] } }] });
    let events = [
        chunk(json!({ "id": "1", "function": { "name": "a", "arguments": "{" } })),
        chunk(json!({ "id": "", "function": { "name": "", "arguments": "}" } })),
        chunk(
            json!({ "id": "2", "function": { "name": "b", "arguments": "{}" }, "extra_content": { "signature": "s" } }),
        ),
        json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] }),
    ];
    let calls = json!([
        { "id": "1", "type": "function", "function": { "name": "a", "arguments": "{}" } },
        { "id": "2", "type": "function", "function": { "name": "b", "arguments": "{}" }, "extra_content": { "signature": "s" } },
    ]);
    assert_eq!(
        read(Api::Chat, &events).1["choices"][0]["message"],
        json!({ "role": "assistant", "tool_calls": calls })
    );
}

#[tokio::test]
async fn a_reply_that_the_provider_blocks_says_why_and_adds_nothing() {
    let office = Office::open().await;
    let cases = [
        (json!({ "content": [], "stop_reason": "refusal" }), "refusal"),
        (
            json!({ "output": [], "status": "incomplete", "incomplete_details": { "reason": "content_filter" } }),
            "content_filter",
        ),
        (
            json!({ "choices": [{ "message": { "role": "assistant" }, "finish_reason": "content_filter" }] }),
            "content_filter",
        ),
        (
            read(Api::Gemini, &[json!({ "promptFeedback": { "blockReason": "SAFETY" } })]).1,
            "SAFETY",
        ),
    ];
    for (api, (response, reason)) in Api::ALL.into_iter().zip(cases) {
        let mut conversation = Conversation::new(&office.session, Options::new(api)).unwrap();
        assert_eq!(
            conversation.receive(&response.to_string()).unwrap().stop,
            Stop::Blocked(reason.into())
        );
        assert_eq!(conversation.transcript(), "[]");
    }
}

#[tokio::test]
async fn a_response_of_another_shape_is_an_error_that_changes_nothing() {
    let office = Office::open().await;
    for api in Api::ALL {
        let mut conversation = Conversation::new(&office.session, Options::new(api)).unwrap();
        conversation.say("Hello").unwrap();
        let before = serde_json::to_string(conversation.state()).unwrap();
        for (response, start) in [
            ("<html>", "cannot read the response: it is not a JSON object"),
            (r#"{"data": []}"#, "cannot read the response: it has no `"),
            (r#"{"error": "no such model"}"#, "the provider reported an error: no such model"),
        ] {
            assert!(conversation.receive(response).unwrap_err().to_string().starts_with(start));
        }
        assert_eq!(serde_json::to_string(conversation.state()).unwrap(), before);
    }
}
