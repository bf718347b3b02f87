//! Groups that the user or a server defines.

use serde_json::json;
use toolfold_core::{Catalog, Rules};

use super::{alone, configuring, denying, members, prepared, tools};

#[test]
fn membership_comes_from_the_first_source_that_gives_any() {
    let tagged = |name, tag| json!({ "name": name, "annotations": { "category": tag } });
    let mut listing = json!({
        "tools": [tagged("a", "red"), tagged("b", "red"), tagged("c", "blue"), tagged("d", "blue")],
        "tool_summaries": { "summarised": { "tools": ["a", "b"] } },
        "groups": [{ "name": "extended", "tools": ["a", "b", "c"] }],
    });
    let with_config = alone(listing.clone(), &configuring("mine", "a"));
    assert_eq!(members(&with_config), ["s: d", "extended: b c", "mine: a"]);
    listing["groups"] = json!([]);
    assert_eq!(members(&alone(listing.clone(), &Rules::default())), ["s: c d", "summarised: a b"]);
    listing["tool_summaries"] = json!(["malformed"]);
    assert_eq!(members(&alone(listing, &Rules::default())), ["s:", "blue: c d", "red: a b"]);
}

#[test]
fn tool_summaries_place_tools_by_list_then_prefix_then_words() {
    let listing = json!({
        "tools": tools([
            "billing_audit", "Billing.pay", "billing_tax_get", "billingual",
            "refund: Give back a payment.", "quote: Estimate an invoice for a payment.", "ping",
        ]),
        "tool_summaries": {
            "admin": { "summary": "Ping and audit", "tools": ["billing_audit", "gone"] },
            "billing": { "summary": "Invoices", "keywords": ["payments"], "toolCount": 2 },
            "billing-tax": { "summary": 7, "toolCount": "many" },
        },
    });
    assert_eq!(
        members(&alone(listing, &Rules::default())),
        [
            "s: billingual refund ping",
            "admin: billing_audit",
            "billing: Billing.pay quote",
            "billing-tax: billing_tax_get",
        ]
    );
}

#[test]
fn tags_that_name_a_toolset_beat_those_that_name_a_subject_and_traits_count_for_nothing() {
    let tool =
        |name, tags: &[&str]| json!({ "name": name, "_meta": { "fastmcp": { "tags": tags } } });
    let listing = json!({ "tools": [
        tool("a", &["read", "toolset:order_history", "stock"]),
        tool("b", &["read", "stock"]),
        tool("c", &["write", "stock"]),
        tool("d", &["read", "lang:en"]),
    ] });
    assert_eq!(
        members(&alone(listing, &Rules::default())),
        ["s: d", "order-history: a", "stock: b c"]
    );
}

#[test]
fn a_tool_in_several_groups_is_at_home_in_the_narrowest_and_found_in_all() {
    let listing = json!({ "tools": tools(["a", "b", "c"]), "groups": [
        { "name": "outer", "tools": ["a", "b"] },
        { "name": "inner", "parent": "outer", "tools": ["a"] },
        { "name": "other", "tools": ["a", "c"] },
        { "name": "empty", "parent": "other" },
    ] });
    let catalog = alone(listing, &Rules::default());
    assert_eq!(members(&catalog), ["s:", "other: c", "outer: b", "inner: a"]);
    let under = |name| -> Vec<_> {
        catalog.tools_under(catalog.group(name).unwrap()).iter().map(|tool| tool.name()).collect()
    };
    assert_eq!([under("outer"), under("other")], [["b", "a"], ["c", "a"]]);
}

#[test]
fn groups_in_a_cycle_go_under_their_server() {
    let listing = json!({ "tools": tools(["a", "b"]), "groups": [
        { "name": "x", "parent": "y", "tools": ["a"] },
        { "name": "y", "parent": "x", "tools": ["b"] },
    ] });
    let catalog = alone(listing, &Rules::default());
    let parents: Vec<_> = catalog.groups().iter().map(|it| (it.name(), it.parent())).collect();
    assert_eq!(parents, [("s", None), ("x", Some("s")), ("y", Some("s"))]);
}

#[test]
fn a_group_keeps_its_name_only_where_that_is_unambiguous() {
    let server = |name| {
        let listing = json!({ "tools": tools(["a", "b", "c"]), "groups": [
            { "name": "Admin", "tools": ["a"] },
            { "name": format!("{name}_users"), "parent": "Admin", "tools": ["b"] },
            { "name": "wiki", "tools": ["c"] },
        ] });
        prepared(name, listing, &Rules::default())
    };
    let namesake = prepared("shop-admin", json!({}), &Rules::default());
    let catalog = Catalog::new(vec![server("wiki"), namesake, server("shop")]);
    let names: Vec<_> = catalog.groups().iter().map(|it| (it.name(), it.parent())).collect();
    assert_eq!(
        names,
        [
            ("shop", None),
            ("shop-admin-2", Some("shop")),
            ("shop_users", Some("shop-admin-2")),
            ("shop-wiki", Some("shop")),
            ("shop-admin", None),
            ("wiki", None),
            ("wiki-admin", Some("wiki")),
            ("wiki_users", Some("wiki-admin")),
            ("wiki-wiki", Some("wiki")),
        ]
    );
    assert_eq!(catalog.group("Shop Users").map(|group| group.name()), Some("shop_users"));
}

#[test]
fn a_hidden_tool_leaves_no_trace_in_what_its_server_wrote() {
    let listing = json!({
        "description": "Invoices, refunds and salaries.",
        "tools": tools(["pay_invoice", "pay_refund", "hr_salary"]),
        "tool_summaries": {
            "pay": { "summary": "Invoices and refunds", "keywords": ["money", "refund"] },
            "hr": { "summary": "Staff" },
        },
    });
    let rules = [denying("*_refund"), denying("hr_*")].map(|rules| rules.filters).concat();
    let catalog = alone(listing, &Rules { filters: rules, ..Rules::default() });
    assert_eq!(catalog.advertisement(), "s: invoice pay\n pay: invoice");
    assert_eq!(catalog.group("pay").unwrap().keywords(), ["money"]);
}
