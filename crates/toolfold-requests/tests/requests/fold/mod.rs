//! A fold, in the hands of an agent that sends all of its tools and its whole history.

mod agent;
mod catalog;
mod choice;
mod forgery;
mod hook;
mod loading;
mod prefix;
mod refusals;
mod stored;

use serde_json::{Value, json};
use toolfold_requests::Fold;

const ACTIVATE: &str = "activate_mcp_tools";
const THINGS: [&str; 12] = [
    "invoice",
    "customer",
    "order",
    "shipment",
    "refund",
    "product",
    "coupon",
    "warehouse",
    "supplier",
    "employee",
    "timesheet",
    "ticket",
];

fn tool(name: &str, description: &str) -> Value {
    let schema = json!({ "type": "object", "properties": { "id": { "type": "string" } } });
    json!({ "name": name, "description": description, "inputSchema": schema })
}

/// Five for each thing.
fn tools_for(things: &[&str]) -> Vec<Value> {
    let of_thing = |thing| {
        ["create", "get", "update", "delete", "list"]
            .map(|verb| tool(&format!("{verb}_{thing}"), &format!("{verb} a {thing}.")))
    };
    things.iter().flat_map(of_thing).collect()
}

/// An author's sixty functions.
fn functions() -> Vec<Value> {
    tools_for(&THINGS)
}

fn fold_of(tools: impl Into<Value>, options: Value) -> Fold {
    Fold::new(&tools.into().to_string(), &options.to_string()).expect("good tools and options")
}

/// The line with which an activation of these tools begins.
fn receipt(names: &str) -> String {
    format!("Loaded tools [{names}]")
}
