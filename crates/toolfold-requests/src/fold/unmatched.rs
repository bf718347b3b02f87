//! Pins and groups that name no tool, which are usually mistakes.

use std::collections::HashSet;

use toolfold_core::{Catalog, Filter, Rules, Tool};

use super::ungrouped;

/// A sentence on each.
pub(super) fn find(catalog: &Catalog, rules: &Rules) -> Vec<String> {
    let names: HashSet<&str> = catalog.tools().map(Tool::name).collect();
    let mut found = Vec::new();
    for pin in rules.pin.iter().filter(|pin| !names.contains(pin.as_str())) {
        // A pin matches as a denial does, in any spelling of a name.
        let others = Filter { only: None, deny: vec![pin.clone()] };
        let mut pinned = catalog.tools().filter(|tool| tool.is_pinned());
        if pinned.all(|tool| others.admits(tool.server(), tool.name())) {
            found.push(format!("the pin {pin:?} matches no tool{}", advice(catalog, pin)));
        }
    }
    for group in &rules.groups {
        let name = &group.name;
        if group.tools.is_empty() {
            found.push(format!("the group {name:?} lists no tool"));
        }
        for member in group.tools.iter().filter(|member| !names.contains(member.as_str())) {
            let members = Filter { only: Some(vec![member.clone()]), deny: Vec::new() };
            if !catalog.tools().any(|tool| members.admits(tool.server(), tool.name())) {
                let advice = advice(catalog, member);
                found.push(format!("{member:?} in the group {name:?} matches no tool{advice}"));
            }
        }
    }
    found
}

/// What to write in place of a group's name.
fn advice(catalog: &Catalog, name: &str) -> String {
    match catalog.group(name).or_else(|| ungrouped::topic(catalog, name)) {
        Some(group) if group.parent().is_none() => {
            format!(" (it is a group, whose tools are \"{}__*\")", group.name())
        }
        Some(_) => " (it is a group; give the names or globs of its tools)".to_owned(),
        None => String::new(),
    }
}
