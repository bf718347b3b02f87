//! Adding the loads to a history, on the APIs that have them there.

use std::{collections::BTreeMap, iter};

use toolfold_core::ACTIVATE_TOOL;
use toolfold_json::{Json, Object};

use super::{Entry, Loads, Standing, Step, label};
use crate::api::{additional_tools, references, tools::Place};

impl Loads {
    /// Returns whether there were any to add.
    pub(crate) fn write_into(&self, messages: &mut Vec<Object>) -> bool {
        match self.place {
            _ if self.steps.is_empty() => return false,
            Place::Referenced => self.write_references(messages),
            Place::Inserted => self.write_additional_tools(messages),
            Place::Fixed | Place::Appended | Place::Text => return false,
        }
        true
    }

    /// Without those that stand in `tools` after all.
    fn tools_of(&self, step: &Step) -> impl Iterator<Item = &Entry> {
        let tools = step.tools.iter().map(|&position| &self.tools[position]);
        tools.filter(|tool| tool.standing != Standing::Shown)
    }

    fn write_references(&self, messages: &mut [Object]) {
        let mut following: BTreeMap<usize, Vec<Object>> = BTreeMap::new();
        for step in &self.steps {
            let names: Vec<String> = self.tools_of(step).map(|tool| tool.name.clone()).collect();
            let blocks = match (&step.call_id, &names[..]) {
                (_, []) => continue,
                (Some(id), _) => references::refer_in(&mut messages[step.message], id, &names),
                (None, [name, ..]) => vec![references::note(&format!(
                    "{name} is not loaded. Before you call it again, load it with {ACTIVATE_TOOL}."
                ))],
            };
            let last = last_result(messages, step.message, references::continues_results);
            following.entry(last).or_default().extend(blocks);
        }
        for (position, blocks) in following {
            references::insert_after_results(&mut messages[position], blocks);
        }
    }

    fn write_additional_tools(&self, items: &mut Vec<Object>) {
        let mut following: BTreeMap<usize, Vec<Json>> = BTreeMap::new();
        for step in &self.steps {
            let last = last_result(items, step.message, additional_tools::is_result);
            for declaration in self.tools_of(step).map(|tool| tool.declaration.text()) {
                let declarations = following.entry(last).or_default();
                if !declarations.contains(&declaration) {
                    declarations.push(declaration);
                }
            }
        }
        let written = items.drain(..).enumerate().flat_map(|(position, mut item)| {
            let called = additional_tools::called_function(&item);
            match called.and_then(|name| self.folded.get(&label(&name))).map(|&at| &self.tools[at])
            {
                Some(Entry { name, standing: Standing::Loaded { .. }, .. }) => {
                    additional_tools::restore_namespace(&mut item, name);
                }
                Some(_) => additional_tools::remove_namespace(&mut item),
                None => {}
            }
            let loaded = following.remove(&position).map(Vec::into_iter);
            iter::once(item).chain(loaded.map(additional_tools::item))
        });
        *items = written.collect();
    }
}

/// The position of the last message in the run of results that the one at `position` belongs to.
fn last_result(messages: &[Object], position: usize, is_result: fn(&Object) -> bool) -> usize {
    position + messages[position + 1..].iter().take_while(|message| is_result(message)).count()
}
