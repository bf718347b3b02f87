//! Which tools a request shows the model.

use serde_json::{Value, json};
use toolfold_requests::Api;

use super::{agent::*, *};

#[test]
fn only_pinned_tools_and_those_that_the_fold_was_not_given_are_shown_at_first() {
    for api in Api::ALL {
        let mut agent = Agent::with(api, functions(), json!({ "pin": ["get_cust*"] }));
        agent.tools.push(declare(api, &tool("transfer_to_billing", "Hand off.")));
        assert_eq!(agent.shown(), ["get_customer", "transfer_to_billing"]);
    }
}

#[test]
fn parallel_and_repeated_activations_load_each_tool_once_in_their_order() {
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        let steps = ["get_order", "get_ticket,get_order"];
        agent.take(&steps.map(|names| agent.activation(json!({ "tools": names }))));
        agent.call("get_order", "done");
        agent.load("get_invoice,get_ticket");
        let mut expected = ["get_order", "get_ticket", "get_invoice"];
        if api == Api::Anthropic {
            expected.rotate_right(1);
        }
        assert_eq!(agent.shown(), expected);
    }
}

#[test]
fn a_hosted_tool_stays_even_if_a_folded_one_has_its_name() {
    let hosted = [
        (Api::Anthropic, json!({ "type": "web_search_20250305", "name": "get_order" })),
        (Api::Responses, json!({ "type": "namespace", "name": "get_order", "tools": [] })),
        (Api::Chat, json!({ "type": "custom", "custom": { "name": "get_order" } })),
        (Api::Gemini, json!({ "googleSearch": {} })),
    ];
    for (api, entry) in hosted {
        let mut agent = Agent::new(api);
        agent.tools.push(entry.clone());
        assert!(agent.rewrite().unwrap()["tools"].as_array().unwrap().contains(&entry));
    }
}

#[test]
fn a_result_counts_however_a_framework_wraps_it() {
    let wrappers: [fn(&str) -> Value; 5] = [
        |text| json!(text).to_string().into(),
        |text| json!({ "status": "ok", "value": json!(text).to_string() }).to_string().into(),
        |text| json!([{ "type": "text", "text": text }]),
        |text| format!("<result>\n[TextContent(text={text:?})]</result>").into(),
        |_| "Loaded tools [get_order, get_ticket… (cut short)".into(),
    ];
    for api in Api::ALL {
        for wrap in wrappers {
            let mut agent = Agent::new(api);
            let (name, arguments, text) = agent.activation(json!({ "tools": "get_order" }));
            agent.take(&[(name, arguments, wrap(text.as_str().unwrap()))]);
            assert_eq!(shown_in(api, &agent.rewrite().unwrap()), ["get_order"]);
        }
    }
}

#[test]
fn a_tool_whose_name_no_provider_would_take_is_loaded_too() {
    let name = "查找, [订单]";
    let mut agent = Agent::with(Api::Chat, vec![tool(name, "Find orders.")], json!({}));
    agent.take(&[agent.activation(json!({ "query": "find orders" }))]);
    assert_eq!(shown_in(Api::Chat, &agent.rewrite().unwrap()), [name]);
}

#[test]
fn on_anthropic_a_result_becomes_references_and_its_text_follows_all_results() {
    let mut agent = Agent::new(Api::Anthropic);
    let breakpoint = json!({ "type": "ephemeral" });
    let text = receipt("get_order");
    let content = json!([{ "type": "text", "text": text, "cache_control": breakpoint }]);
    agent.take(&[(ACTIVATE.into(), json!({}), content), ("other".into(), json!({}), "4".into())]);
    // The API joins consecutive messages, so results may come one to a message.
    let second = agent.history[2]["content"].as_array_mut().unwrap().pop().unwrap();
    let said = json!({ "type": "text", "text": "Go on" });
    agent.history.push(json!({ "role": "user", "content": [second, said] }));
    agent.tools.last_mut().unwrap()["cache_control"] = breakpoint.clone();

    let request = agent.rewrite().unwrap();
    let references = json!([{ "type": "tool_reference", "tool_name": "get_order" }]);
    let first = json!({
        "type": "tool_result", "tool_use_id": "call_1", "content": references, "cache_control": breakpoint,
    });
    let note = json!({ "type": "text", "text": format!("[toolfold] {text}") });
    assert_eq!(request["messages"][2]["content"], json!([first]));
    assert_eq!(request["messages"][3]["content"], json!([second, note, said]));
    let tools = request["tools"].as_array().unwrap();
    let cached = tools.iter().filter(|tool| tool["cache_control"] == breakpoint);
    assert_eq!(cached.map(|tool| &tool["name"]).collect::<Vec<_>>(), [ACTIVATE]);
}

#[test]
fn a_tool_that_the_request_does_not_declare_is_not_loaded_and_the_model_is_told() {
    let correction = "Loaded tools [get_ticket]. Not available now, so do not call: get_order.";
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.tools.retain(|tool| !tool.to_string().contains("get_order"));
        agent.load("get_order,get_ticket");
        assert_eq!(agent.shown(), ["get_ticket"]);
        let earlier = agent.request();
        let text = earlier.to_string();
        assert_eq!(text.matches(correction).count(), 1, "{text}");
        assert_eq!(agent.fold.rewrite(api, &text).unwrap(), text);

        agent.load("get_order");
        let later = agent.request();
        assert!(later.to_string().contains("Loaded tools []. Not available now"), "{later}");
        assert!(toolfold_mock_model::prompt::continues(api, &earlier, &later));
    }
}

#[test]
fn a_called_tool_whose_activation_was_trimmed_is_loaded_or_the_model_is_told() {
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.call("get_order", "done");
        agent.call("get_order", "done");
        if api == Api::Anthropic {
            let text = agent.request().to_string();
            assert_eq!(text.matches("get_order is not loaded").count(), 1);
            agent.load("get_order");
        }
        assert_eq!(agent.shown(), ["get_order"]);
    }
}

#[test]
fn where_the_provider_may_compact_the_history_every_activation_loads_again() {
    for (api, load) in [(Api::Anthropic, "tool_reference"), (Api::Responses, "additional_tools")] {
        let mut agent = Agent::new(api);
        agent.load("get_order");
        agent.load("get_order");
        assert_eq!(agent.request().to_string().matches(load).count(), 1);
        agent.settings["context_management"] = json!({});
        assert_eq!(agent.request().to_string().matches(load).count(), 2);
    }
}

#[test]
fn on_chat_the_least_recently_used_tools_make_room_at_the_cap() {
    let names: Vec<String> = (0..150).map(|number| format!("tool_{number}")).collect();
    let tools = names.iter().map(|name| tool(name, "Does it.")).collect();
    let mut agent = Agent::with(Api::Chat, tools, json!({}));
    agent.load(&names[..50].join(","));
    agent.call("tool_0", "done");
    agent.load(&names[50..100].join(","));
    agent.load(&names[100..].join(","));
    assert_eq!(agent.shown(), [&names[..1], &names[24..]].concat());
}

#[test]
fn the_append_method_edits_tools_on_every_api_and_leaves_the_history() {
    for api in Api::ALL {
        let mut agent = Agent::with(api, functions(), json!({ "method": "append" }));
        agent.load("get_ticket,get_order");
        agent.call("get_order", "done");
        assert_eq!(agent.shown(), ["get_ticket", "get_order"]);
        assert_eq!(agent.request()[agent.member()], json!(agent.history));
    }
}

#[test]
fn a_request_without_the_activate_tool_or_that_already_defers_keeps_its_bytes() {
    let keeps_bytes = |agent: &Agent| {
        let text = format!("{:#}\n", agent.body());
        assert_eq!(agent.fold.rewrite(agent.api, &text).unwrap(), text);
    };
    for api in Api::ALL {
        let mut agent = Agent::new(api);
        agent.load("get_order");
        agent.tools.remove(0);
        keeps_bytes(&agent);
    }
    for api in [Api::Anthropic, Api::Responses] {
        let mut agent = Agent::new(api);
        agent.tools[1]["defer_loading"] = true.into();
        keeps_bytes(&agent);
    }
}

#[test]
fn numbers_and_escapes_keep_their_spelling() {
    const ODD: &str = r#"[99999999999999999999999,1.10,1e400,"\ud83d\u00e9"]"#;
    for api in Api::ALL {
        let mut tools = functions();
        tools[0]["inputSchema"]["examples"] = "ODD".into();
        let mut agent = Agent::with(api, tools, json!({}));
        agent.settings["metadata"] = "ODD".into();
        agent.load("create_invoice");
        agent.history.last_mut().unwrap()["extra"] = "ODD".into();
        let body = agent.body().to_string().replace(r#""ODD""#, ODD);
        assert_eq!(agent.fold.rewrite(api, &body).unwrap().matches(ODD).count(), 3);
    }
}

#[test]
fn gemini_is_read_in_snake_case_and_inside_a_count_of_tokens() {
    let mut agent = Agent::new(Api::Gemini);
    agent.load("get_order");
    let body = json!({ "generateContentRequest": agent.body() }).to_string();
    let snake = ["Declarations", "Call", "Response"].iter().fold(body, |text, word| {
        text.replace(&format!("function{word}"), &format!("function_{}", word.to_lowercase()))
    });
    let request: Value = agent.fold.rewrite(Api::Gemini, &snake).unwrap().parse().unwrap();
    assert_eq!(shown_in(Api::Gemini, &request["generateContentRequest"]), ["get_order"]);
}
