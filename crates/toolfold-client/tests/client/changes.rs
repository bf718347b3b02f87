//! A catalog that changes under a conversation.

use serde_json::json;
use toolfold_client::{Api, Conversation, Method, Options, Stop};

use crate::{
    fixture::*,
    mock_model::{Step, call, rules},
};

const SLACK: &str = r#"{"group":"slack"}"#;

#[tokio::test]
async fn a_changed_or_removed_tool_is_reported_once_and_nothing_sent_is_edited() {
    for options in every_way() {
        let (office, api) = (Office::open().await, options.api);
        let steps = [activate(SLACK), Step::Say("One."), Step::Say("Two."), Step::Say("Three.")];
        let mut talk = office.talk(options.clone(), steps);
        talk.turn("First").await;
        let before = talk.last_request();

        office.install(
            "slack",
            &[definition("slack_post_message", "Post it.", &["channel", "urgency"])],
        );
        talk.turn("Second").await;
        office.install("unrelated", &[definition("idle", "Do nothing.", &[])]);
        talk.turn("Third").await;

        let (after, body) = (talk.last_request(), talk.last_body());
        talk.assert_history_only_grew();
        assert!(rules::shown(api, &after).starts_with(&rules::shown(api, &before)), "{options:?}");
        assert_eq!(body.matches(&format!("{POST} has changed")).count(), 1);
        assert_eq!(body.matches(&format!("{CHANNELS} is no longer available")).count(), 1);
        let is_real =
            rules::shown(api, &after).iter().any(|tool| tool.to_string().contains("urgency"));
        assert_eq!(is_real, (api, options.method) == (Api::Responses, Method::Native));
        assert_eq!(body.contains("urgency: string"), !is_real);
    }
}

#[tokio::test]
async fn appending_takes_up_a_changed_schema_when_the_tool_is_activated_again() {
    let office = Office::open().await;
    let steps = [activate(SLACK), Step::Say("One."), activate(SLACK), Step::Say("Two.")];
    let mut talk = office.talk(Options::new(Api::Chat), steps);
    talk.turn("First").await;
    office.install("slack", &[definition("slack_post_message", "Post it.", &["urgency"])]);
    talk.turn("Second").await;
    assert!(talk.last_request()["tools"].to_string().contains("urgency"));
}

#[tokio::test]
async fn a_server_that_comes_later_can_be_activated_under_the_first_advertisement() {
    for api in Api::ALL {
        let office = Office::open().await;
        let steps = [
            Step::Say("One."),
            activate(r#"{"group":"bell"}"#),
            call("bell__ring", "{}"),
            Step::Say("Two."),
        ];
        let mut talk = office.talk(Options::new(api), steps);
        talk.turn("First").await;
        office.install("bell", &[definition("ring", "Ring it.", &[])]);
        talk.turn("Second").await;
        assert_eq!(
            rules::shown(api, &talk.last_request())[0],
            rules::shown(api, &talk.model.requests()[0])[0]
        );
        assert_eq!(office.take_calls(), [("ring".into(), "{}".into())]);
    }
}

#[tokio::test]
async fn a_new_tool_reaches_a_conversation_that_has_nothing_to_activate() {
    for options in every_way() {
        let office = Office::with_config(r#"{"mode": "flat", "mcpServers": {}}"#).await;
        let mut talk = office.talk(options, [Step::Say("One."), Step::Say("Two.")]);
        talk.turn("First").await;
        office.install("bell", &[definition("ring", "Ring the bell.", &[])]);
        talk.turn("Second").await;
        assert_eq!(talk.last_body().matches("Ring the bell.").count(), 1);
    }
}

#[tokio::test]
async fn news_goes_with_the_users_next_message_and_not_into_a_paused_reply() {
    let office = Office::with_config(r#"{"mode": "flat", "mcpServers": {}}"#).await;
    let mut conversation =
        Conversation::new(&office.session, Options::new(Api::Anthropic)).unwrap();
    conversation.say("Search the web").unwrap();
    conversation.request(&json!({})).unwrap();
    let paused = json!({ "content": [{ "type": "server_tool_use" }], "stop_reason": "pause_turn" });
    assert_eq!(conversation.receive(&paused.to_string()).unwrap().stop, Stop::Paused);
    office.install("bell", &[definition("ring", "Ring the bell.", &[])]);
    assert!(!conversation.request(&json!({})).unwrap().contains("Ring the bell."));
    conversation.append(&json!({ "role": "user", "content": "A message of my own" })).unwrap();
    let body = conversation.request(&json!({})).unwrap();
    assert!(body.contains("Ring the bell.") && body.contains("A message of my own"));
}
