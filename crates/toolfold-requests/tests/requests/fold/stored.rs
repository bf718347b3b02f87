//! Conversations whose earlier part the provider holds.

use serde_json::{Value, json};
use toolfold_requests::{Api, ReplyFilter};

use super::{ACTIVATE, agent::*, functions, hook::*, receipt};

/// The id under which the agent gets a call.
fn id_of_call(filter: ReplyFilter, name: &str) -> Value {
    let call = json!({ "type": "function_call", "call_id": "call_9", "name": name });
    let reply = filtered(filter, &json!({ "output": [call] }).to_string(), 50);
    reply.parse::<Value>().expect("JSON")["output"][0]["call_id"].clone()
}

/// An agent that answers a call which only the provider has.
fn answering(name: &str, member: &str) -> Agent {
    let mut agent = Agent::new(Api::Responses);
    let id = id_of_call(intercept(&agent).reply_filter.expect("a filter"), name);
    agent.history = vec![
        json!({ "type": "function_call_output", "call_id": id, "output": receipt("get_order") }),
    ];
    match member {
        "item_reference" => agent.history.insert(0, json!({ "type": member, "id": "fc_1" })),
        _ => agent.settings[member] = "id_1".into(),
    }
    agent
}

fn sent(agent: &Agent) -> Value {
    intercept(agent).body.expect("a new body").parse().expect("JSON")
}

#[test]
fn an_activation_is_known_by_its_id_and_no_other_result_passes_for_one() {
    for member in ["previous_response_id", "conversation", "item_reference"] {
        let request = sent(&answering(ACTIVATE, member));
        assert_eq!(shown_in(Api::Responses, &request), ["get_order"]);
        assert!(request.to_string().contains(r#""call_id":"call_9""#));
        assert_eq!(shown_in(Api::Responses, &sent(&answering("fetch", member))), [""; 0]);
    }
}

#[test]
fn a_response_that_is_fetched_later_is_filtered_alike() {
    let agent = answering(ACTIVATE, "conversation");
    let fetched = agent.fold.intercept("GET", "http://host/v1/responses/resp_1", "", b"").unwrap();
    assert_eq!(id_of_call(fetched.reply_filter.unwrap(), ACTIVATE), agent.history[0]["call_id"]);
}

#[test]
fn an_agent_that_takes_over_without_the_activate_tool_still_sends_the_providers_id() {
    let mut agent = answering(ACTIVATE, "previous_response_id");
    agent.tools.clear();
    assert_eq!(sent(&agent)["input"][0]["call_id"], "call_9");
}

#[test]
fn what_cannot_be_known_without_the_history_is_refused() {
    // Its replies were not filtered, so nothing tells an activation from another result.
    let unmarked = answering("fetch", "previous_response_id");
    let mut forcing = answering(ACTIVATE, "previous_response_id");
    forcing.settings["tool_choice"] = json!({ "type": "function", "name": "get_ticket" });
    let mut appending = Agent::with(Api::Responses, functions(), json!({ "method": "append" }));
    appending.settings["conversation"] = "conv_1".into();
    let mut threaded = Agent::new(Api::Anthropic);
    threaded.settings["thread"] = json!({ "previous_message_id": "msg_1" });
    for agent in [unmarked, forcing, appending, threaded] {
        assert!(agent.rewrite().unwrap_err().to_string().contains("send the whole history"));
    }
}

#[test]
fn a_hook_declines_a_thread_as_anthropic_would() {
    let mut agent = Agent::new(Api::Anthropic);
    agent.settings["thread"] = json!({});
    let body = agent.body().to_string();
    let found = agent.fold.intercept("POST", "http://host/v1/messages", "", body.as_bytes());
    let refusal: Value = found.unwrap().refusal.unwrap().parse().unwrap();
    assert_eq!(refusal["error"]["details"]["error_code"], "thread_unsupported_request");
}
