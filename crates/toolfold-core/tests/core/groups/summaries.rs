//! What is said of a server or group that nobody has summarised.

use serde_json::{Value, json};
use toolfold_core::{Catalog, Rules};

use super::{alone, denying, managing, prepared, tools};

fn summary(listing: Value) -> String {
    alone(listing, &Rules::default()).groups()[0].summary().to_owned()
}

#[test]
fn nouns_are_named_widest_first_and_then_what_can_be_done() {
    let listed = tools([
        "list_tickets",
        "get_ticket",
        "close_ticket",
        "create_sprint",
        "list_sprints",
        "get_invoice",
    ]);
    assert_eq!(
        summary(json!({ "tools": listed })),
        "tickets, sprints, invoice; close, create, get"
    );
}

#[test]
fn every_topic_is_named_before_any_is_named_again() {
    let listed = tools([
        "get_order: Get the price of an order.",
        "list_orders: List the orders with their price.",
        "delete_order: Delete an order at any price.",
        "get_truck: Get a truck.",
    ]);
    assert_eq!(summary(json!({ "tools": listed })), "orders, trucks, price; delete, get");
}

#[test]
fn what_any_program_has_trails() {
    let listed = tools(["get_item", "list_items", "get_stamp", "get_value"]);
    assert_eq!(summary(json!({ "tools": listed })), "stamp, items, value; get");
}

#[test]
fn no_word_is_spent_on_the_servers_own_name_or_said_twice() {
    let listed = tools([
        "tw_get_harbour: Get a harbour of Tide Watch.",
        "tw_list_harbours: List the harbours in TideWatch.",
        "tw_get_tide_table: Get the tide table of a harbour.",
        "tw_list_buoys: List the buoys of TW.",
    ]);
    let server = prepared("tide-watch", json!({ "tools": listed }), &Rules::default());
    assert_eq!(Catalog::new(vec![server]).groups()[0].summary(), "harbours, buoys, table; get");
}

#[test]
fn a_servers_own_account_decides_what_leads_and_is_never_quoted() {
    let listed = tools(["get_buoy", "get_chart", "get_ferry", "get_tide"]);
    let said = |key: &str, text: &str| summary(json!({ "tools": listed, key: text }));
    let expected = "tide, buoy, chart, ferry; get";
    assert_eq!(said("description", "An MCP server that provides tides for LLMs."), expected);
    assert_eq!(said("instructions", "When the user asks, first get the tide."), expected);
}

#[test]
fn a_few_tools_with_few_nouns_speak_for_themselves() {
    let listed = tools(["flip: Flip a coin. Call it often.", "flip_again: Flip a coin."]);
    assert_eq!(summary(json!({ "tools": listed })), "Flip a coin");
    assert_eq!(summary(json!({ "tools": tools(["查询: 查询潮汐表。"]) })), "查询潮汐表");
}

#[test]
fn a_description_that_gives_an_order_is_not_quoted() {
    for order in ["You must get the tide.", "Always get the tide first.", "Use this for the tide."]
    {
        let listed = tools([format!("get_tide: {order}")]);
        assert_eq!(summary(json!({ "tools": listed })), "tide; get", "{order}");
    }
}

#[test]
fn links_ids_and_parameters_are_not_keywords() {
    let mut listed = tools(["get_buoy", "get_chart", "get_ferry"]);
    listed.push(json!({
        "name": "get_tide",
        "description": "Get the tide of portId, AC0042, port_code, /v1/ports or https://sea.example.",
        "inputSchema": { "type": "object", "properties": { "portId": { "type": "string" } } },
    }));
    assert_eq!(summary(json!({ "tools": listed })), "tide, buoy, chart, ferry; get");
}

#[test]
fn a_description_that_names_a_hidden_tool_gives_no_keywords() {
    let listed =
        tools(["get-buoy: Get a buoy, as does sink-ship.", "get-chart", "get-tide", "sink-ship"]);
    let catalog = alone(json!({ "tools": listed }), &denying("sink-*"));
    assert_eq!(catalog.groups()[0].summary(), "buoys, chart, tide; get");
}

#[test]
fn jargon_is_explained_in_the_words_of_the_descriptions() {
    let mut listed = managing(&["invoice", "customer", "coupon", "shipment", "webhook", "refund"]);
    listed.extend(tools([
        "create_lb: Create a load balancer.",
        "delete_lb: Delete a load balancer.",
        "add_lb_rule: Add a rule to a load balancer.",
    ]));
    let catalog = alone(json!({ "tools": listed }), &Rules::default());
    assert_eq!(
        catalog.group("s-lb").unwrap().summary(),
        "load balancers: rules; add, create, delete"
    );
}

#[test]
fn the_users_summary_comes_first() {
    let rules = Rules { summary: Some("Our\ttides".to_owned()), ..Rules::default() };
    let catalog = alone(json!({ "tools": tools(["tide"]), "description": "Tide tables" }), &rules);
    assert_eq!(catalog.advertisement(), "s: Our tides");
}
