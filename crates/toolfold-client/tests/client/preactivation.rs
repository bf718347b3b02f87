//! Loading the tools that the user's message points at.

use toolfold_client::{Api, Conversation, Method, Options};

use crate::{fixture::*, mock_model::Step};

const CLEAR: &str = "Post a message to the general channel on Slack";

#[tokio::test]
async fn a_clear_first_message_needs_no_activation() {
    let office = Office::open().await;
    for options in every_way() {
        let steps = [write_call(&options, POST, GREETING), Step::Say("Posted.")];
        let mut talk = office.talk(options.with_preactivation(true), steps);
        talk.turn(CLEAR).await;
        assert!(talk.model.bodies()[0].contains("Post a message to a channel."));
        assert_eq!(office.take_calls().len(), 1);
    }
}

#[tokio::test]
async fn a_later_message_never_edits_tools_and_gets_text_where_no_real_tool_can_be_appended() {
    let office = Office::open().await;
    for options in every_way() {
        let (api, method) = (options.api, options.method);
        let steps = [
            Step::Say("Hello."),
            Step::Say("Ready."),
            activate(r#"{"group":"slack"}"#),
            write_call(&options, POST, GREETING),
            Step::Say("Posted."),
        ];
        let mut talk = office.talk(options.with_preactivation(true), steps);
        talk.turn("Good morning").await;
        talk.turn(CLEAR).await;
        let is_text = method == Method::Stable || (api, method) == (Api::Anthropic, Method::Native);
        assert_eq!(
            shown_names(api, &talk.last_request()).contains(&POST),
            (api, method) == (Api::Responses, Method::Native)
        );
        assert_eq!(talk.last_request()["tools"], talk.model.requests()[0]["tools"]);
        assert_eq!(talk.last_body().contains("channel: string"), is_text);
        talk.turn("Go ahead").await;
        talk.assert_history_only_grew();
    }
}

#[tokio::test]
async fn nothing_is_loaded_for_small_talk_or_a_second_time() {
    let office = Office::open().await;
    let mut conversation =
        Conversation::new(&office.session, Options::new(Api::Chat).with_preactivation(true))
            .unwrap();
    assert_eq!(conversation.say("Thanks, that was all I needed today").unwrap(), [""; 0]);
    assert_eq!(conversation.say(CLEAR).unwrap()[0], POST);
    assert_eq!(conversation.say(CLEAR).unwrap(), [""; 0]);
}
