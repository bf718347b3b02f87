//! The other tests rely on the mock model to refuse a wrong request. This shows that it does.

use serde_json::{Value, json};
use toolfold_client::{Api, Options};

use crate::{
    fixture::*,
    mock_model::{Step, call, rules},
};

#[tokio::test]
async fn the_mock_model_refuses_what_the_providers_refuse() {
    let text = json!({ "type": "text", "text": "Loaded." });
    let cases: [(Api, &str, Value, &str); 12] = [
        (
            Api::Anthropic,
            "/tools/0/description",
            json!("Reworded."),
            "bound to a different conversation",
        ),
        (Api::Anthropic, "/tools/1/name", json!("renamed"), "a reference names no tool"),
        (Api::Anthropic, "/messages/2/content/0/content/0", text.clone(), "cannot be mixed"),
        (Api::Anthropic, "/messages/2/content/0", text, "results must come first"),
        (Api::Responses, "/tools/0/strict", json!(true), "not a strict schema"),
        (Api::Responses, "/input/1/encrypted_content", json!("partial"), "cannot be decrypted"),
        (Api::Responses, "/input/6/namespace", Value::Null, "lacks its namespace"),
        (Api::Chat, "/tools/0/function/name", json!("a.b"), "does not match the pattern"),
        (Api::Chat, "/messages/2/tool_call_id", json!("other"), "a result has no call"),
        (Api::Chat, "/messages/1/tool_calls/0/function/arguments", json!("{"), "cannot be parsed"),
        (Api::Gemini, "/contents/1/parts/1/thoughtSignature", Value::Null, "signature is missing"),
        (Api::Gemini, "/tools/0/functionDeclarations/0/name", json!("1a"), "begins badly"),
    ];
    let office = Office::open().await;
    for (api, pointer, value, complaint) in cases {
        let mut talk = office.talk(
            Options::new(api),
            [activate(r#"{"group":"slack"}"#), call(POST, GREETING), Step::Say("Ok.")],
        );
        talk.turn("Post").await;
        let mut request = talk.last_request();
        *request.pointer_mut(pointer).unwrap() = value;
        let broken = rules::check(api, &request).unwrap_err();
        assert!(broken.contains(complaint), "{pointer}: {broken}");
    }
}
