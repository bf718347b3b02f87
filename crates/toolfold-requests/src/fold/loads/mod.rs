//! Which of one request's tools its history has loaded.

mod writing;

use std::collections::{BTreeMap, HashMap};

use toolfold_json::Object;

use super::{
    history::{Event, Kind},
    receipt::label,
};
use crate::api::tools::{Place, Placed};

/// The tools of one request.
pub(crate) struct Loads {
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

/// How much of the history reaches the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retention {
    Whole,
    /// The provider may drop earlier loads, so each activation loads all of its tools again.
    Partial,
}

struct Entry {
    /// Empty unless the tool is folded.
    name: String,
    declaration: Object,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// In `tools`, whatever the history says.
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
    pub(super) fn follow(&mut self, events: &[Event], retention: Retention) {
        for event in events {
            let (call_id, tools) = match &event.kind {
                Kind::Activation { call_id, labels, .. } => {
                    self.last_activation = self.clock;
                    let load = |label: &String| {
                        let is_repeated = retention == Retention::Partial;
                        self.load(label).or(self.folded.get(label).copied().filter(|_| is_repeated))
                    };
                    (Some(call_id.clone()), labels.iter().filter_map(load).collect())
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

    /// Puts the tools that `tool_choice` names where the API wants them, whatever that costs the
    /// cache. Before GPT-5.6, Responses finds them only in `tools`, and refuses them in both places.
    pub(super) fn show(&mut self, names: &[String]) {
        for &position in names.iter().filter_map(|name| self.folded.get(&label(name))) {
            match &mut self.tools[position].standing {
                Standing::Loaded { used, .. } if self.place != Place::Inserted => *used = u64::MAX,
                standing => *standing = Standing::Shown,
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
}
