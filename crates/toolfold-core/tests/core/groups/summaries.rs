//! What is said of a server or group that nobody has summarised.

use serde_json::{Value, json};
use toolfold_core::Rules;

use super::{alone, managing, tools};

fn summary(listing: Value) -> String {
    alone(listing, &Rules::default()).groups()[0].summary().to_owned()
}

#[test]
fn areas_are_named_widest_first_and_then_what_can_be_done() {
    let listed = tools([
        "list_tickets",
        "get_ticket",
        "close_ticket",
        "create_sprint",
        "list_sprints",
        "get_time_sheet",
    ]);
    assert_eq!(summary(json!({ "tools": listed })), "tickets, sprints, time sheet; close, create");
}

#[test]
fn a_few_tools_speak_for_themselves() {
    let listed = tools(["think: Work through a problem step by step. Call it often.", "rest"]);
    assert_eq!(summary(json!({ "tools": listed })), "rest; Work through a problem step by step");
}

#[test]
fn a_servers_own_account_is_used_without_its_preamble() {
    let listed = tools(["tide: Get the tide table of a harbour."]);
    let said = |key: &str, text: &str| summary(json!({ "tools": listed, key: text }));
    for (key, text) in [
        ("description", "Tide tables by harbour."),
        (
            "description",
            "A Model Context Protocol (MCP) server that provides Tide tables by harbour for LLMs.",
        ),
        (
            "instructions",
            "# Tides\n\nThis server gives AI agents access to Tide tables by harbour.\n\n- Be brief.",
        ),
    ] {
        assert_eq!(said(key, text), "Tide tables by harbour", "{text}");
    }
    for rule in ["You must always name the harbour for a tide.", "Welcome to our fine product."] {
        assert_eq!(said("instructions", rule), "Get the tide table of a harbour", "{rule}");
    }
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
fn what_the_descriptions_say_it_is_for_leads_and_vague_words_trail() {
    let listed = tools([
        "get_item: Read an item of the payroll.",
        "list_items: List the items of the payroll.",
        "add_item: Add an item to the payroll.",
        "get_zorb: Read a zorb.",
        "list_zorbs: List the zorbs.",
        "get_receipt: Read a receipt.",
        "list_receipts: List the receipts.",
    ]);
    assert_eq!(summary(json!({ "tools": listed })), "payroll, receipts, zorbs, items; add");
}

#[test]
fn a_servers_own_account_never_starts_or_ends_in_the_middle_of_a_thought() {
    let said = |text: &str| summary(json!({ "tools": tools(["tide"]), "description": text }));
    assert_eq!(
        said(
            "This server provides tools for managing tide tables and is the best way to get them."
        ),
        "tide tables"
    );
    assert_eq!(
        said("An MCP server for creating, managing and printing tide tables."),
        "creating, managing and printing tide tables"
    );
}

#[test]
fn the_users_summary_comes_first() {
    let rules = Rules { summary: Some("Our\ttides".to_owned()), ..Rules::default() };
    let catalog = alone(json!({ "tools": tools(["tide"]), "description": "Tide tables" }), &rules);
    assert_eq!(catalog.advertisement(), "s: Our tides");
}
