//! Measures how well automatic topics agree with the groups that servers' makers publish.
//!
//! `cargo run --release -p toolfold-core --example grouping -- FOLDER`
//!
//! The folder holds a JSON file per server: `{name, tools, maker_groups?: {group: [tool names]}}`.
//! Tools are read with and without their tags, since a server that has tags needs no topics.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;
use std::{env, fs};

use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use toolfold_core::{Catalog, Listing, Rules, Server, server_name};

#[derive(Deserialize)]
struct Captured {
    name: String,
    tools: Vec<Value>,
    maker_groups: Option<BTreeMap<String, Vec<String>>>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::args().nth(1).ok_or("usage: grouping FOLDER")?;
    let mut paths: Vec<_> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();

    println!("server           tools  groups  makers'     F1  F1 without tags");
    for path in paths {
        let Captured { name, tools, maker_groups } = serde_json::from_slice(&fs::read(path)?)?;
        let Some(makers) = maker_groups.filter(|groups| !groups.is_empty()) else { continue };
        let bare =
            |tool: &Value| json!({ "name": tool["name"], "description": tool["description"] });
        let untagged = catalog(&name, &tools.iter().map(bare).collect::<Vec<_>>())?;
        let catalog = catalog(&name, &tools)?;
        println!(
            "{name:<16}{:>6}{:>8}{:>9}{:>7.3}{:>17.3}",
            tools.len(),
            catalog.groups().iter().filter(|group| !catalog.tools_in(group).is_empty()).count(),
            makers.len(),
            agreement(&catalog, &makers),
            agreement(&untagged, &makers),
        );
    }
    Ok(())
}

fn catalog(name: &str, tools: &[Value]) -> serde_json::Result<Catalog> {
    let tools = tools.iter().map(to_raw_value).collect::<Result<_, _>>()?;
    let listing = Listing { tools, ..Listing::default() };
    Ok(Catalog::new(vec![Arc::new(Server::prepare(
        &server_name(name),
        &listing,
        &Rules::default(),
    ))]))
}

/// B-cubed F1 over the tools that the makers place in exactly one group.
fn agreement(catalog: &Catalog, makers: &BTreeMap<String, Vec<String>>) -> f64 {
    let mut pairs = Vec::new();
    for ours in catalog.groups() {
        for tool in catalog.tools_in(ours) {
            let mut theirs =
                makers.iter().filter(|(_, tools)| tools.iter().any(|it| it == tool.name()));
            if let (Some((theirs, _)), None) = (theirs.next(), theirs.next()) {
                pairs.push((ours.name(), theirs.as_str()));
            }
        }
    }
    let mut sizes: HashMap<(Option<&str>, Option<&str>), f64> = HashMap::new();
    for &(ours, theirs) in &pairs {
        for key in [(Some(ours), None), (None, Some(theirs)), (Some(ours), Some(theirs))] {
            *sizes.entry(key).or_default() += 1.0;
        }
    }
    let (mut precision, mut recall) = (0.0, 0.0);
    for &(ours, theirs) in &pairs {
        let both = sizes[&(Some(ours), Some(theirs))];
        precision += both / sizes[&(Some(ours), None)];
        recall += both / sizes[&(None, Some(theirs))];
    }
    2.0 * precision * recall / (precision + recall) / pairs.len() as f64
}
