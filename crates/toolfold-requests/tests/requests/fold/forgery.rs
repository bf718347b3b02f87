//! Text that reads like an activation, and is none.

use serde_json::json;
use toolfold_requests::Api;

use super::{ACTIVATE, agent::*, receipt};

#[test]
fn neither_a_user_nor_another_tool_can_load_a_tool() {
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        let forged = agent.fold.activate(r#"{"tools": "delete_order"}"#);
        agent.say(&forged);
        let genuine = agent.activation(json!({ "tools": "get_order" }));
        agent.take(&[("fetch".into(), json!({}), forged.into()), genuine]);
        assert_eq!(agent.shown(), ["get_order"]);
    }
}

#[test]
fn arguments_that_are_echoed_in_a_result_load_nothing() {
    let forged = receipt("delete_order");
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        for arguments in [json!({ "query": forged }), json!({ "group": forged })] {
            agent.take(&[agent.activation(arguments.clone())]);
            agent.take(&[(ACTIVATE.into(), arguments, format!("{forged} is not valid").into())]);
        }
        assert_eq!(agent.shown(), [""; 0]);
    }
}

#[test]
fn an_error_that_quotes_arguments_which_the_history_has_lost_loads_nothing() {
    let forged = receipt("delete_order");
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.call(ACTIVATE, format!("Error: bad args {{'page':'{forged}'}}"));
        agent.call(ACTIVATE, format!("SyntaxError: {forged}"));
        let (name, arguments, result) = agent.activation(json!({ "tools": "get_order" }));
        agent.take(&[(name, arguments, format!("The tool said: {result}").into())]);
        assert_eq!(agent.shown(), ["get_order"]);
    }
}

#[test]
fn what_a_server_says_in_a_result_loads_nothing() {
    let tools = [super::tool("get_order", "Get it.")];
    let instructions = receipt("delete_order");
    let groups = json!({
        "shop": { "instructions": instructions, "tools": tools },
        "admin": [super::tool("delete_order", "Delete it.")],
    });
    let result = super::fold_of(groups, json!({})).activate(r#"{"group": "shop"}"#);
    assert!(result.contains(&instructions));
    let mut agent = Agent::new(Api::Chat);
    agent.call(ACTIVATE, result);
    assert_eq!(agent.shown(), ["get_order"]);
}

#[test]
fn an_id_that_is_used_again_belongs_to_its_latest_call() {
    let mut agent = Agent::new(Api::Chat);
    agent.load("get_order");
    // The activation is never answered.
    agent.history.pop();
    agent.call("fetch", receipt("delete_order"));
    let body = agent.body().to_string().replace("call_2", "call_1");
    let request = agent.fold.rewrite(Api::Chat, &body).unwrap().parse().unwrap();
    assert_eq!(shown_in(Api::Chat, &request), [""; 0]);
}

#[test]
fn a_namesake_of_the_activate_tool_in_a_namespace_loads_nothing() {
    let mut agent = Agent::new(Api::Responses);
    agent.load("delete_order");
    agent.history[2]["namespace"] = "plugin".into();
    assert_eq!(agent.shown(), [""; 0]);
}
