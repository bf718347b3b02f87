//! Which of one request's tools its history has loaded, and what the request needs for that.

use std::{
    collections::{BTreeMap, HashMap},
    iter,
};

use toolfold_core::ACTIVATE_TOOL;
use toolfold_json::Object;

use super::{
    history::{Event, Kind},
    receipt::label,
};
use crate::api::{
    additional_tools, references,
    tools::{Place, Placed},
};

/// The tools of one request.
pub(super) struct Loads {
    /// Where a folded tool goes when it is loaded.
    place: Place,
    tools: Vec<Entry>,
    /// The positions of the folded tools, by label.
    folded: HashMap<String, usize>,
    steps: Vec<Step>,
    /// Orders loads and uses.
    clock: u64,
    /// When the latest activation began. What it loaded is never evicted.
    last_activation: u64,
}

struct Entry {
    /// Empty unless the tool is folded.
    name: String,
    declaration: Object,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// In sight from the start.
    Shown,
    Hidden,
    /// Still hidden though the model has called it, which it has been told.
    Reported,
    Loaded {
        arrived: u64,
        used: u64,
    },
}

/// A result at which tools are first loaded.
struct Step {
    message: usize,
    /// That of the activation. Without one, the result is of a call to a tool that was not loaded.
    call_id: Option<String>,
    tools: Vec<usize>,
}

impl Loads {
    /// Each declaration comes with its name if it is folded.
    pub(super) fn new(place: Place, tools: impl Iterator<Item = (Option<String>, Object)>) -> Self {
        let mut folded = HashMap::new();
        let entries = tools.enumerate().map(|(position, (name, declaration))| {
            folded.extend(name.as_deref().map(|name| (label(name), position)));
            let standing = if name.is_some() { Standing::Hidden } else { Standing::Shown };
            Entry { name: name.unwrap_or_default(), declaration, standing }
        });
        let tools = entries.collect();
        Self { place, tools, folded, steps: Vec::new(), clock: 0, last_activation: u64::MAX }
    }

    /// Whether the request declares no folded tool.
    pub(super) fn is_empty(&self) -> bool {
        self.folded.is_empty()
    }

    /// Loads what the activations name, if the request still declares it. A tool that the model
    /// has called is loaded too, since its activation may have been trimmed from the history.
    pub(super) fn follow(&mut self, events: &[Event]) {
        for event in events {
            let (call_id, tools) = match &event.kind {
                Kind::Activation { call_id, labels } => {
                    self.last_activation = self.clock;
                    (Some(call_id.clone()), labels.iter().filter_map(|it| self.load(it)).collect())
                }
                // Only an activation's result can hold a reference, and to show the tool in `tools`
                // would undo the signatures of the model's thinking.
                Kind::Use(name) if self.place == Place::Referenced => {
                    (None, Vec::from_iter(self.report(name)))
                }
                Kind::Use(name) => (None, Vec::from_iter(self.load(&label(name)))),
                Kind::Load(name) => {
                    self.load(&label(name));
                    continue;
                }
                Kind::Unproven => continue,
            };
            if !tools.is_empty() {
                self.steps.push(Step { message: event.message, call_id, tools });
            }
        }
    }

    /// Puts the tools that the model must choose from in sight, whatever that costs the cache.
    pub(super) fn show(&mut self, names: &[String]) {
        for &position in names.iter().filter_map(|name| self.folded.get(&label(name))) {
            match &mut self.tools[position].standing {
                Standing::Loaded { used, .. } => *used = u64::MAX,
                hidden => *hidden = Standing::Shown,
            }
        }
    }

    /// Hides the tools that were used least recently, if `tools` would hold more than the API takes.
    pub(super) fn evict_beyond(&mut self, limit: usize) {
        let listed = self.tools.iter().filter(|tool| tool.standing != Standing::Hidden).count();
        if self.place != Place::Appended || listed <= limit {
            return;
        }
        let evictable = self.tools.iter_mut().filter_map(|tool| match tool.standing {
            Standing::Loaded { used, .. } if used <= self.last_activation && used < self.clock => {
                Some((used, tool))
            }
            _ => None,
        });
        for tool in BTreeMap::from_iter(evictable).into_values().take(listed - limit) {
            tool.standing = Standing::Hidden;
        }
    }

    pub(super) fn is_callable(&self, name: &str) -> bool {
        let position = self.folded.get(&label(name));
        position.is_none_or(|&position| self.tools[position].standing != Standing::Hidden)
    }

    /// Adds the loads to the history where the API has them there, and says whether there were any.
    pub(super) fn write_into(&self, messages: &mut Vec<Object>) -> bool {
        match self.place {
            _ if self.steps.is_empty() => return false,
            Place::Referenced => self.write_references(messages),
            Place::Inserted => self.write_additional_tools(messages),
            Place::Fixed | Place::Appended | Place::Text => return false,
        }
        true
    }

    pub(super) fn into_placed(self) -> Vec<Placed> {
        let placed =
            self.tools.into_iter().filter_map(|Entry { declaration, standing, .. }| {
                let (place, arrived) = match standing {
                    Standing::Shown => (Place::Fixed, 0),
                    Standing::Loaded { arrived, .. } => (self.place, arrived),
                    _ if self.place == Place::Referenced => (Place::Referenced, 0),
                    Standing::Hidden | Standing::Reported => return None,
                };
                Some(Placed { declaration, place, arrived })
            });
        placed.collect()
    }

    /// Returns the tool's position if it was hidden until now.
    fn load(&mut self, label: &str) -> Option<usize> {
        let position = *self.folded.get(label)?;
        self.clock += 1;
        let standing = &mut self.tools[position].standing;
        if let Standing::Loaded { used, .. } = standing {
            *used = self.clock;
            return None;
        }
        *standing = Standing::Loaded { arrived: self.clock, used: self.clock };
        Some(position)
    }

    /// Returns the tool's position if it is hidden and the model has yet to be told.
    fn report(&mut self, name: &str) -> Option<usize> {
        let position = *self.folded.get(&label(name))?;
        let standing = &mut self.tools[position].standing;
        (*standing == Standing::Hidden).then(|| *standing = Standing::Reported)?;
        Some(position)
    }

    fn write_references(&self, messages: &mut [Object]) {
        let mut following: BTreeMap<usize, Vec<Object>> = BTreeMap::new();
        for step in &self.steps {
            let tools = step.tools.iter().map(|&position| &self.tools[position]);
            let tools = tools.filter(|tool| tool.standing != Standing::Shown);
            let names: Vec<String> = tools.map(|tool| tool.name.clone()).collect();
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
        let mut following: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for step in &self.steps {
            let last = last_result(items, step.message, additional_tools::is_result);
            following.entry(last).or_default().extend(&step.tools);
        }
        let written = items.drain(..).enumerate().flat_map(|(position, mut item)| {
            let is_loaded = |name: &String| {
                let tool = self.folded.get(&label(name)).map(|&position| &self.tools[position]);
                tool.is_some_and(|tool| matches!(tool.standing, Standing::Loaded { .. }))
            };
            if let Some(name) = additional_tools::called_function(&item).filter(is_loaded) {
                additional_tools::restore_namespace(&mut item, &name);
            }
            let loaded = following.get(&position).map(|tools| {
                additional_tools::item(tools.iter().map(|&at| self.tools[at].declaration.text()))
            });
            iter::once(item).chain(loaded)
        });
        *items = written.collect();
    }
}

/// The position of the last message in the run of results that the one at `position` belongs to.
fn last_result(messages: &[Object], position: usize, is_result: fn(&Object) -> bool) -> usize {
    position + messages[position + 1..].iter().take_while(|message| is_result(message)).count()
}
