//! What a hook in an HTTP client is told to do.

use serde_json::json;
use toolfold_requests::{Api, Fold, Intercepted, ReplyFilter};

use super::agent::*;

const RESPONSES: &str = "http://host/v1/responses";

pub(super) fn intercept(agent: &Agent) -> Intercepted {
    let body = agent.body().to_string();
    agent.fold.intercept("POST", RESPONSES, "", body.as_bytes()).expect("a request")
}

pub(super) fn filtered(mut filter: ReplyFilter, reply: &str, piece: usize) -> String {
    let mut bytes: Vec<u8> =
        reply.as_bytes().chunks(piece).flat_map(|it| filter.push(it)).collect();
    bytes.extend(filter.finish());
    String::from_utf8(bytes).expect("text")
}

#[test]
fn the_api_is_known_by_the_end_of_the_path() {
    let cases = [
        ("/v1/messages?beta=true", Some(Api::Anthropic)),
        ("/anthropic/v1/messages/count_tokens", Some(Api::Anthropic)),
        ("/v1/projects/p/publishers/anthropic/models/c@1:streamRawPredict", Some(Api::Anthropic)),
        ("/model/us.anthropic.claude-v1:0/invoke-with-response-stream", Some(Api::Anthropic)),
        ("/openai/responses?api-version=1", Some(Api::Responses)),
        ("/v1/responses/input_tokens", Some(Api::Responses)),
        ("/openai/deployments/d/chat/completions?api-version=1", Some(Api::Chat)),
        ("/v1beta/openai/chat/completions/", Some(Api::Chat)),
        ("/v1beta/models/g:streamGenerateContent?alt=sse", Some(Api::Gemini)),
        ("/v1/projects/p/publishers/google/models/g:countTokens", Some(Api::Gemini)),
        ("/v1/messages/batches", None),
        ("/v1/threads/t/messages", None),
        ("/v1/responses/resp_1/cancel", None),
        ("/v1/embeddings?next=/v1/messages", None),
        ("/model/anthropic.claude/converse", None),
    ];
    for (path, api) in cases {
        let url = format!("https://host:8443{path}");
        assert_eq!(Api::of_request("POST", &url), api, "{path}");
        assert_eq!(Fold::handles("POST", &url), api.is_some(), "{path}");
        assert!(!Fold::handles("DELETE", &url));
    }
}

#[test]
fn an_unreadable_body_is_refused_on_a_models_path_and_passed_on_any_other() {
    let fold = Agent::new(Api::Anthropic).fold;
    let post = |url| fold.intercept("POST", url, "", b"\x1f\x8b");
    assert_eq!(post("http://host/v1/messages").unwrap_err().kind(), "body");
    assert_eq!(post("http://host/channels/7/messages").unwrap().body, None);
}

#[test]
fn a_body_that_aws_has_signed_is_refused_only_if_it_must_change() {
    let mut agent = Agent::new(Api::Anthropic);
    let post = |agent: &Agent, authorization| {
        let url = "http://host/model/anthropic.claude/invoke";
        agent.fold.intercept("POST", url, authorization, agent.body().to_string().as_bytes())
    };
    assert!(post(&agent, "Bearer key").unwrap().body.is_some());
    assert!(post(&agent, "AWS4-HMAC-SHA256 x").unwrap_err().to_string().contains("signed"));
    agent.tools.clear();
    assert_eq!(post(&agent, "AWS4-HMAC-SHA256 x").unwrap().body, None);
}

#[test]
fn a_reply_is_filtered_only_if_it_can_hold_something_to_change() {
    let mut agent = Agent::new(Api::Responses);
    assert!(intercept(&agent).reply_filter.is_some());
    agent.settings["store"] = false.into();
    assert!(intercept(&agent).reply_filter.is_none());
    agent.load("get_order");
    assert!(intercept(&agent).reply_filter.is_some());
}

#[test]
fn only_the_namespaces_of_loaded_tools_leave_a_reply_however_it_is_cut() {
    let mut agent = Agent::new(Api::Responses);
    agent.load("get_order");
    let reply = |namespace: &str| {
        let ours = format!(r#"{{"type":"function_call","name":"get_order"{namespace},"n":1.50}}"#);
        let authors = r#"{"type": "function_call", "name": "get_order", "namespace": "shop"}"#;
        let text = json!({ "type": "message", "text": "é \"namespace\":\"get_order\"" });
        let response = format!(r#"{{"id":"resp_1","output":[{ours},{authors},{text}]}}"#);
        let events = format!(
            ": ping\n\nevent: added\r\ndata: {{\"item\":{ours}}}\r\n\r\ndata:{{ \"item\": {authors} }}\r\r\
             data: {{\"response\":{response}}}\n\ndata: [DONE]"
        );
        [format!("\n {response}\n"), events]
    };
    for (sent, expected) in reply(r#","namespace":"get_order""#).iter().zip(reply("")) {
        for piece in [1, 7, 100, 10_000] {
            assert_eq!(filtered(intercept(&agent).reply_filter.unwrap(), sent, piece), expected);
        }
    }
}

#[test]
fn a_stream_is_handed_on_line_by_line() {
    let mut filter = intercept(&Agent::new(Api::Responses)).reply_filter.unwrap();
    assert_eq!(filter.push(b"data: {}\n\ndata: {"), b"data: {}\n\n");
    assert_eq!(filter.push(b"}\n"), b"data: {}\n");
}
