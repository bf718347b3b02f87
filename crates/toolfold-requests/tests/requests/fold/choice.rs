//! Requests that force a tool, or allow only some.

use serde_json::{Value, json};
use toolfold_requests::Api;

use super::{ACTIVATE, agent::*};

fn force(api: Api, name: &str) -> Value {
    match api {
        Api::Anthropic => json!({ "type": "tool", "name": name }),
        Api::Responses => json!({ "type": "function", "name": name }),
        Api::Chat => json!({ "type": "function", "function": { "name": name } }),
        Api::Gemini => allow(api, &[name]),
    }
}

fn allow(api: Api, names: &[&str]) -> Value {
    let tools = || names.iter().map(|name| force(api, name)).collect::<Value>();
    match api {
        Api::Gemini => json!({ "functionCallingConfig": { "allowedFunctionNames": names } }),
        Api::Chat => json!({ "type": "allowed_tools", "allowed_tools": { "tools": tools() } }),
        _ => json!({ "type": "allowed_tools", "tools": tools() }),
    }
}

fn member(api: Api) -> &'static str {
    if api == Api::Gemini { "toolConfig" } else { "tool_choice" }
}

#[test]
fn a_forced_tool_is_shown_once_whether_or_not_it_was_loaded() {
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.settings[member(api)] = force(api, "get_order");
        assert_eq!(agent.shown(), ["get_order"]);
        agent.load("get_order");
        assert_eq!(agent.shown(), ["get_order"]);
    }
}

#[test]
fn on_responses_a_forced_tool_moves_to_tools_and_its_calls_lose_their_namespace() {
    let mut agent = Agent::new(Api::Responses);
    agent.load("get_order");
    agent.call("get_order", "done");
    agent.settings["tool_choice"] = force(Api::Responses, "get_order");
    let request = agent.request();
    assert_eq!(request["tools"][1]["name"], "get_order");
    assert_eq!(request["input"], json!(agent.history));
}

#[test]
fn a_list_of_allowed_tools_is_shown_whole_unless_the_model_can_load_them() {
    for api in [Api::Responses, Api::Chat, Api::Gemini] {
        let mut agent = Agent::new(api);
        agent.load("get_ticket");
        agent.settings[member(api)] = allow(api, &["get_order", "get_ticket"]);
        assert_eq!(agent.shown(), ["get_order", "get_ticket"]);

        agent.settings[member(api)] = allow(api, &["get_order", "get_ticket", ACTIVATE]);
        assert_eq!(agent.shown(), ["get_ticket"]);
        assert_eq!(agent.request()[member(api)], allow(api, &["get_ticket", ACTIVATE]));
    }
}
