//! The token budget, and each API's cap on tools.

use serde_json::Value;
use toolfold_client::{ACTIVATE_TOOL, Api, Conversation, Options};

use crate::{
    fixture::*,
    mock_model::{Step, call},
};

/// Tools of about 100 tokens each.
fn heavy_tools(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| definition(name, &"word ".repeat(70), &[])).collect()
}

fn many_tools(count: usize) -> Vec<Value> {
    (0..count).map(|number| definition(&format!("t{number}"), "A tool.", &[])).collect()
}

fn by_name(names: impl IntoIterator<Item = impl std::fmt::Display>) -> Step {
    let ids: Vec<String> = names.into_iter().map(|name| format!("shed__{name}")).collect();
    activate(&serde_json::json!({ "tools": ids }).to_string())
}

#[tokio::test]
async fn appending_evicts_the_least_recently_used_and_the_native_methods_nothing() {
    let office = Office::open().await;
    office.install("shed", &heavy_tools(&["axe", "broom", "chisel"]));
    for (api, kept) in [
        (Api::Chat, &["shed__axe", "shed__chisel"][..]),
        (Api::Gemini, &["shed__axe", "shed__chisel"]),
        (Api::Anthropic, &["shed__axe", "shed__broom", "shed__chisel"]),
        (Api::Responses, &["shed__axe", "shed__broom", "shed__chisel"]),
    ] {
        let steps = [
            by_name(["axe"]),
            by_name(["broom"]),
            call("shed__axe", "{}"),
            by_name(["chisel"]),
            Step::Say("Done."),
        ];
        let mut talk = office.talk(Options::new(api).with_token_budget(280), steps);
        talk.turn("Tidy up").await;
        assert_eq!(shown_names(api, &talk.last_request())[1..], *kept);
    }
}

#[tokio::test]
async fn an_activation_past_the_budget_loads_its_best_tool_and_names_the_rest() {
    let office = Office::open().await;
    office.install("shed", &heavy_tools(&["axe", "broom"]));
    for api in Api::ALL {
        let mut talk = office.talk(
            Options::new(api).with_token_budget(1),
            [by_name(["broom", "axe"]), Step::Say("Done.")],
        );
        talk.turn("Tidy up").await;
        assert_eq!(shown_names(api, &talk.last_request()), [ACTIVATE_TOOL, "shed__broom"]);
        assert!(talk.last_body().contains(r"to load one:\nshed__axe()"));
    }
}

#[tokio::test]
async fn a_search_loads_less_than_a_group_and_calls_loaded_only_what_is() {
    let office = Office::open().await;
    office.install("shed", &heavy_tools(&["axe", "axe_file", "axe_oil"]));
    for (activation, loaded) in [(r#"{"query":"axe"}"#, 1), (r#"{"group":"shed"}"#, 3)] {
        let steps = [activate(activation), Step::Say("Done.")];
        let mut talk = office.talk(Options::new(Api::Chat).with_token_budget(1000), steps);
        talk.turn("Chop").await;
        let request = talk.last_request();
        let told = history(&request)[2]["content"].as_str().unwrap().lines();
        let named: Vec<&str> =
            told.filter(|line| line.starts_with("shed__") && !line.contains('(')).collect();
        assert_eq!(named, shown_names(Api::Chat, &request)[1..]);
        assert_eq!(named.len(), loaded);
    }
}

#[tokio::test]
async fn appending_stays_within_the_cap_of_chat_completions() {
    let office = Office::open().await;
    office.install("shed", &many_tools(200));
    let numbered =
        |numbers: std::ops::Range<usize>| by_name(numbers.map(|number| format!("t{number}")));
    let steps =
        [numbered(0..100), numbered(100..200), call("shed__t199", "{}"), Step::Say("Done.")];
    let mut talk = office.talk(Options::new(Api::Chat).with_token_budget(usize::MAX), steps);
    talk.turn("Load it all").await;
    assert_eq!(shown_names(Api::Chat, &talk.last_request()).len(), 128);
}

#[tokio::test]
async fn a_catalog_too_large_to_defer_declares_only_what_is_referenced() {
    let office = Office::open().await;
    office.install("shed", &many_tools(10_000));
    let mut talk = office.talk(
        Options::new(Api::Anthropic),
        [by_name(["t7"]), call("shed__t7", "{}"), Step::Say("Done.")],
    );
    talk.turn("Use the seventh").await;
    assert_eq!(talk.last_request()["tools"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_flat_list_past_the_cap_is_refused() {
    let office = Office::with_config(r#"{"mode": "flat", "mcpServers": {}}"#).await;
    office.install("shed", &many_tools(124));
    assert_eq!(
        Conversation::new(&office.session, Options::new(Api::Chat)).unwrap_err().to_string(),
        "129 tools are always listed, but the chat API takes 128; pin fewer, or set the mode to fold"
    );
}

#[tokio::test]
async fn the_saving_is_the_hidden_tools_less_the_extra_step() {
    let office = Office::open().await;
    let names: Vec<String> = (0..50).map(|number| format!("tool{number}")).collect();
    office.install("shed", &heavy_tools(&names.iter().map(String::as_str).collect::<Vec<_>>()));
    let mut talk =
        office.talk(Options::new(Api::Chat), [Step::Say("Hi."), activate("{}"), Step::Say("Hi.")]);
    let hidden = talk.turn("Hello").await.usage.saved;
    assert!((4_000..5_500).contains(&hidden), "{hidden}");
    let with_a_step = talk.turn("Look around").await.usage.saved;
    assert!((hidden - 400..hidden - 100).contains(&with_a_step), "{with_a_step}");
}
