//! Automatic topics of big servers.

use serde_json::json;
use toolfold_core::Rules;

use super::{alone, configuring, managing, sizes, tools};

const NOUNS: [&str; 6] = ["invoice", "customer", "gift_card", "coupon", "shipment", "webhook"];

#[test]
fn a_big_server_is_split_by_what_its_tools_act_on() {
    let mut listed = managing(&NOUNS);
    listed.extend(tools([
        "list_latest_invoice_lines",
        "void_invoice",
        "track_parcel: Find where a shipment is.",
        "ping: Check the connection.",
    ]));
    assert_eq!(
        sizes(&alone(json!({ "tools": listed }), &Rules::default())),
        [
            ("s", 1),
            ("s-coupon", 5),
            ("s-customer", 5),
            ("s-gift-card", 5),
            ("s-invoice", 7),
            ("s-shipments", 6),
            ("s-webhook", 5),
        ]
    );
}

#[test]
fn names_that_start_with_an_area_are_grouped_by_it() {
    let names = ["mail", "search", "vc"].iter().flat_map(|area| {
        NOUNS.iter().flat_map(move |noun| {
            ["get", "list"].map(|verb| format!("acme.{area}.v2.{noun}.{verb}"))
        })
    });
    assert_eq!(
        sizes(&alone(json!({ "tools": tools(names) }), &Rules::default())),
        [("s", 0), ("s-mail", 12), ("s-search", 12), ("s-vc", 12)]
    );
}

#[test]
fn a_product_that_fills_much_of_a_server_is_split_again() {
    let named = |product: &str, nouns: &[&str]| -> Vec<_> {
        let names =
            managing(nouns).into_iter().map(|tool| tool["name"].as_str().unwrap().to_owned());
        names.map(|name| format!("{product}_{name}")).collect()
    };
    let shop = named("shop", &[&NOUNS[..], &["refund"]].concat());
    let listed = tools([shop, named("wiki", &["page", "space"])].concat());
    let catalog = alone(json!({ "tools": listed }), &Rules::default());
    assert_eq!(
        sizes(&catalog)[6..],
        [("s-shop-shipment", 5), ("s-shop-webhook", 5), ("s-wiki", 10)]
    );
}

#[test]
fn a_small_server_or_one_that_opts_out_is_not_split() {
    let small = alone(json!({ "tools": managing(&NOUNS[..5]) }), &Rules::default());
    assert_eq!(sizes(&small), [("s", 25)]);
    let rules = Rules { derive_summaries: false, ..Rules::default() };
    assert_eq!(sizes(&alone(json!({ "tools": managing(&NOUNS) }), &rules)), [("s", 30)]);
}

#[test]
fn the_tools_that_the_config_leaves_still_get_topics() {
    let listing = json!({ "tools": managing(&[&NOUNS[..], &["refund"]].concat()) });
    let catalog = alone(listing, &configuring("returns", "*_refund"));
    assert_eq!(sizes(&catalog)[..3], [("s", 0), ("returns", 5), ("s-coupon", 5)]);
}
