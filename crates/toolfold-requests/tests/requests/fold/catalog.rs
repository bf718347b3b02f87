//! Groups, search and the results of the activate tool.

use serde_json::{Value, json};
use toolfold_requests::{Api, Fold};

use super::{agent::declare, *};

const MORE_THINGS: &str = "issue branch commit release channel message thread calendar dashboard \
    alert incident page database comment cluster node secret bucket queue domain certificate volume \
    snapshot firewall image tag label milestone project team role token webhook workflow artifact \
    runner package gist wiki folder document sheet slide form survey contact deal campaign lead \
    meeting recording playlist track album podcast recipe booking flight hotel route";

fn activate(fold: &Fold, arguments: Value) -> String {
    fold.activate(&arguments.to_string())
}

#[test]
fn sixty_functions_and_three_hundred_tools_are_named_by_topic_within_320_tokens() {
    let things: Vec<&str> = MORE_THINGS.split(' ').collect();
    let servers = ["forge", "ops", "cloud", "builds", "office", "leisure"];
    let by_server = servers.into_iter().zip(things.chunks(10).map(tools_for));
    let grouped: Value = by_server.chain([("", functions())]).collect();
    let flat = [functions(), tools_for(&things)].concat();
    let tokeniser = tiktoken_rs::o200k_base_singleton();
    for (tools, least_named) in [(grouped, 30), (flat.into(), 55)] {
        let fold = fold_of(tools, json!({}));
        assert_eq!(fold.folded().len(), 360);
        for api in Api::ALL {
            assert!(tokeniser.encode_ordinary(&fold.tool_for(api)).len() <= 320);
        }
        let named = things.iter().chain(&THINGS).filter(|it| fold.advertisement().contains(**it));
        assert!(named.count() >= least_named, "{}", fold.advertisement());
        let result = activate(&fold, json!({ "group": "coupons" }));
        let all = "create_coupon, get_coupon, update_coupon, delete_coupon, list_coupon";
        assert!(result.starts_with(&receipt(all)), "{result}");
    }
}

fn few_functions() -> Vec<Value> {
    vec![
        tool("get_weather", "Get the weather of a city."),
        tool("send_email", "Send an email."),
        tool("issue_voucher", "Issue a voucher."),
    ]
}

#[test]
fn a_few_functions_are_hinted_at_beside_three_hundred_tools_in_their_list_or_an_unnamed_server() {
    let many = tools_for(&Vec::from_iter(MORE_THINGS.split(' ').skip(1)));
    let unnamed = |tools: &[Value]| json!({ "unnamed": true, "tools": tools });
    let (some, others) = many.split_at(150);
    let cases = [
        json!([few_functions(), many.clone()].concat()),
        json!({ "npx private": unnamed(&many), "": few_functions() }),
        json!({ "npx private": unnamed(some), "2": unnamed(others), "": few_functions() }),
    ];
    for tools in cases {
        let fold = fold_of(tools, json!({}));
        let text = fold.advertisement();
        assert!(["weather", "email", "voucher"].iter().all(|it| text.contains(it)), "{text}");
        assert!(!text.contains("private") && fold.folded().len() == many.len() + 3, "{text}");
        let tokens = tiktoken_rs::o200k_base_singleton().encode_ordinary(&fold.tool_for(Api::Chat));
        assert!(tokens.len() <= 320, "{} tokens: {text}", tokens.len());
    }
    let alone = fold_of(json!({ "1": unnamed(&many) }), json!({}));
    assert_eq!(alone.tool(), fold_of(many, json!({})).tool());
}

#[test]
fn no_group_is_advertised_without_tools() {
    for tools in [json!([]), json!({}), json!({ "shop": [] })] {
        let fold = fold_of(tools, json!({}));
        assert_eq!(fold.advertisement(), "");
        let result = activate(&fold, json!({ "query": "order" }));
        assert_eq!(result, format!("{}\nThere are no tools to load.", receipt("")));
    }
}

#[test]
fn a_name_with_commas_is_loaded_by_name() {
    let fold = fold_of(["a, b", "a", "c"].map(|name| tool(name, "Does it.")), json!({}));
    let result = activate(&fold, json!({ "tools": ["c", "a, b"] }));
    assert_eq!(result, format!("{}\nCall the loaded tools directly.", receipt("c, a, a%2C%20b")));
}

#[test]
fn tools_in_the_shape_of_any_api_give_the_same_fold() {
    let expected = fold_of(functions(), json!({}));
    let tiny = json!({ "tokenBudget": 1 });
    let signatures = |tools| activate(&fold_of(tools, tiny.clone()), json!({ "group": "orders" }));
    for api in [Api::Anthropic, Api::Responses, Api::Chat] {
        let tools: Vec<Value> = functions().iter().map(|tool| declare(api, tool)).collect();
        assert_eq!(fold_of(tools.clone(), json!({})).save(), expected.save());
        assert_eq!(signatures(tools), signatures(functions()));
    }
}

#[test]
fn an_authors_groups_and_summaries_are_advertised_and_can_be_loaded() {
    let tools = json!({
        "Our Shop": { "summary": "Everything we sell", "tools": functions() },
        "our shop": [tool("ping", "Ping.")],
    });
    let groups = json!({
        "returns": { "summary": "Give money back", "tools": ["get_refund", "create_ref*"] },
    });
    let fold = fold_of(tools, json!({ "groups": groups, "pin": null }));
    assert!(fold.advertisement().starts_with("our-shop: Everything we sell\n"));
    assert!(fold.advertisement().contains("\n returns: Give money back"));
    assert!(fold.folded().contains(&"ping"));
    let result = activate(&fold, json!({ "group": "returns" }));
    assert!(result.starts_with(&receipt("create_refund, get_refund")), "{result}");
}

#[test]
fn results_speak_of_tools_only_by_their_own_names() {
    let fold = fold_of(functions(), json!({ "tokenBudget": 1 }));
    let requests = [
        json!({}),
        json!({ "group": "orders" }),
        json!({ "group": "ordres" }),
        json!({ "tools": "get_ordre" }),
        json!({ "query": "read a stored result or run a script" }),
        json!({ "tools": "toolfold__read_result" }),
    ];
    for arguments in requests {
        let result = activate(&fold, arguments);
        assert!(!result.contains("__") && !result.contains("tools-"), "{result}");
    }
    let result = activate(&fold, json!({ "group": "orders" }));
    assert!(result.starts_with(&receipt("create_order")) && result.contains("\nget_order(id?)"));
}

#[test]
fn a_name_that_is_also_another_tools_id_loads_its_own_tool() {
    let names = ["get", "shop__get", "call_read_tool"];
    let fold = fold_of(json!({ "shop": names.map(|name| tool(name, "Does it.")) }), json!({}));
    for name in names {
        assert!(activate(&fold, json!({ "tools": [name] })).starts_with(&receipt(name)));
    }
}

#[test]
fn bad_arguments_tell_the_model_what_to_do_and_load_nothing() {
    let result = fold_of(functions(), json!({})).activate("[7");
    assert!(result.starts_with(&format!("{}\nThe arguments must be an object", receipt(""))));
}

#[test]
fn half_of_a_surrogate_pair_is_no_error() {
    let fold = Fold::new(r#"[{"name":"wave","description":"Wave \ud83d","parameters":{}}]"#, "{}");
    assert!(fold.unwrap().activate(r#"{"query":"wave \ud83d"}"#).starts_with(&receipt("wave")));
}

#[test]
fn search_ranks_the_tools_that_are_not_pinned() {
    let search = |pin: Value| {
        let fold = fold_of(functions(), json!({ "pin": pin }));
        assert!(fold.search("order", usize::MAX).len() >= 4);
        fold.search("remove an order", 1).concat()
    };
    assert_eq!(search(json!([])), "delete_order");
    assert!(!["", "delete_order"].contains(&&*search(json!(["delete_order"]))));
}

#[test]
fn a_restored_fold_has_the_same_tool_and_its_groups_still_load() {
    let old = fold_of(json!({ "sales": tools_for(&["order"]) }), json!({}));
    let new = fold_of(functions(), json!({ "saved": old.save() }));
    assert_eq!((new.tool(), new.advertisement()), (old.tool(), old.advertisement()));
    assert_eq!(new.save(), old.save());
    let first_line =
        |fold| activate(fold, json!({ "group": "sales" })).lines().next().map(String::from);
    assert_eq!(first_line(&new), first_line(&old));
}

#[test]
fn the_first_version_of_the_saved_form_is_read() {
    let tool = r#"{"name":"activate_mcp_tools","description":"sales","inputSchema":{}}"#;
    let groups = json!({ "sales": ["get_order", "gone"] });
    let saved = json!({ "version": 1, "tool": tool, "advertisement": "sales", "groups": groups });
    let fold = fold_of(functions(), json!({ "saved": saved.to_string() }));
    assert_eq!(fold.tool(), tool);
    assert!(activate(&fold, json!({ "group": "sales" })).starts_with(&receipt("get_order")));
}
