//! Which groups there are, what they are said to hold, and how they are advertised.

mod advertisement;
mod declared;
mod summaries;
mod topics;

use std::sync::Arc;

use serde_json::{Value, json};
use toolfold_core::{Catalog, DeclaredGroup, Filter, Listing, Rules, Server};

/// Tools from `name` or `name: description`.
fn tools<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> Vec<Value> {
    let tool = |line: T| {
        let (name, description) = line.as_ref().split_once(": ").unwrap_or((line.as_ref(), ""));
        json!({ "name": name, "description": description })
    };
    lines.into_iter().map(tool).collect()
}

/// Five tools for each of `nouns`, named verb first.
fn managing(nouns: &[&str]) -> Vec<Value> {
    let verbs = ["create", "get", "list", "update", "delete"];
    let line = |verb, noun: &str| format!("{verb}_{noun}: {verb} the {}.", noun.replace('_', " "));
    tools(nouns.iter().flat_map(|noun| verbs.map(|verb| line(verb, noun))))
}

fn prepared(name: &str, listing: Value, rules: &Rules) -> Arc<Server> {
    let listing: Listing =
        serde_json::from_str(&listing.to_string()).expect("the test wrote a listing");
    crate::examples::server(name, &listing, rules)
}

/// The catalog of one server, `s`.
fn alone(listing: Value, rules: &Rules) -> Catalog {
    Catalog::new(vec![prepared("s", listing, rules)])
}

fn denying(glob: &str) -> Rules {
    Rules { filters: vec![Filter { only: None, deny: vec![glob.to_owned()] }], ..Rules::default() }
}

fn configuring(name: &str, glob: &str) -> Rules {
    let group = DeclaredGroup { name: name.into(), tools: vec![glob.into()], ..Default::default() };
    Rules { groups: vec![group], ..Rules::default() }
}

/// `group: tool tool` for each group, with the tools whose narrowest group it is.
fn members(catalog: &Catalog) -> Vec<String> {
    let line = |group| {
        let names: Vec<_> = catalog.tools_in(group).iter().map(|tool| tool.name()).collect();
        format!("{}: {}", group.name(), names.join(" ")).trim_end().to_owned()
    };
    catalog.groups().iter().map(line).collect()
}

fn sizes(catalog: &Catalog) -> Vec<(&str, usize)> {
    catalog.groups().iter().map(|group| (group.name(), catalog.tools_in(group).len())).collect()
}
