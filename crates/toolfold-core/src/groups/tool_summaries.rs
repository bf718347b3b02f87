//! Reads `toolSummaries`, whose published shape does not say which tools belong to a group.
//!
//! A group has the tools that it lists; else those whose names start with its own; and then, until
//! it has its `toolCount`, those that match its words best.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Map, Value};

use super::lexicon::{Lexicon, Term};
use crate::parsed::{ParsedTool, without_lone_surrogates};
use crate::words::words;
use crate::{DeclaredGroup, Listing};

/// A word of more groups than this tells nothing, and following it up would cost tools × groups.
const GROUPS_PER_WORD: usize = 16;

/// How much more a word counts in a name, of the group or of the tool, than in prose.
const NAME_WEIGHT: f32 = 3.0;

struct Entry {
    group: DeclaredGroup,
    /// It lists its tools, so no other rule adds any.
    is_closed: bool,
    tool_count: Option<usize>,
}

/// The groups with the names of their tools. Members of the wrong type are taken as absent.
pub(super) fn groups(
    listing: &Listing,
    tools: &[&ParsedTool],
    lexicon: &Lexicon,
) -> Vec<DeclaredGroup> {
    let Some(raw) = &listing.tool_summaries else { return Vec::new() };
    let written: Map<String, Value> =
        serde_json::from_str(&without_lone_surrogates(raw.get())).unwrap_or_default();
    let mut entries: Vec<_> = written.iter().filter_map(Entry::read).collect();
    entries.sort_by(|left, right| left.group.name.cmp(&right.group.name));

    let listed: HashSet<_> = entries.iter().flat_map(|entry| &entry.group.tools).collect();
    let mut rest: Vec<_> =
        (0..tools.len()).filter(|&at| !listed.contains(&tools[at].name)).collect();
    let mut open: Vec<_> = entries.iter_mut().filter(|entry| !entry.is_closed).collect();
    if let [only] = &mut open[..]
        && only.tool_count == Some(listing.tools.len())
    {
        only.group.tools.extend(rest.drain(..).map(|tool| tools[tool].name.clone()));
    }
    let rest = place_by_prefix(&mut open, tools, rest);
    place_by_words(&mut open, tools, lexicon, &rest);
    entries.into_iter().map(|entry| entry.group).collect()
}

impl Entry {
    fn read((name, value): (&String, &Value)) -> Option<Entry> {
        let texts = |key: &str| {
            let items = value[key].as_array().into_iter().flatten();
            items.filter_map(Value::as_str).map(str::to_owned).collect()
        };
        value.is_object().then(|| Entry {
            group: DeclaredGroup {
                name: name.clone(),
                summary: value["summary"].as_str().map(str::to_owned),
                keywords: texts("keywords"),
                tools: texts("tools"),
                ..DeclaredGroup::default()
            },
            is_closed: value["tools"].is_array(),
            tool_count: value["toolCount"].as_u64().and_then(|count| count.try_into().ok()),
        })
    }

    fn is_full(&self) -> bool {
        self.tool_count.is_some_and(|count| self.group.tools.len() >= count)
    }
}

/// Places each tool under the longest name that starts its own, and returns the others.
fn place_by_prefix(
    open: &mut [&mut Entry],
    tools: &[&ParsedTool],
    mut rest: Vec<usize>,
) -> Vec<usize> {
    let by_letters: HashMap<String, usize> = open
        .iter()
        .enumerate()
        .map(|(at, entry)| (words(&entry.group.name).collect(), at))
        .collect();
    rest.retain(|&tool| {
        let mut start = String::new();
        let starts = words(&tools[tool].name).filter_map(|word| {
            start.push_str(&word);
            by_letters.get(&start)
        });
        let Some(&at) = starts.last() else { return true };
        open[at].group.tools.push(tools[tool].name.clone());
        false
    });
    rest
}

/// The surest matches are made first, so that a full group turns away its most doubtful tools.
fn place_by_words(
    open: &mut [&mut Entry],
    tools: &[&ParsedTool],
    lexicon: &Lexicon,
    rest: &[usize],
) {
    let mut users: HashMap<Term, BTreeMap<usize, f32>> = HashMap::new();
    for (at, Entry { group, .. }) in open.iter().map(|entry| &**entry).enumerate() {
        let prose = group.summary.iter().chain(&group.keywords).map(|text| (text, 1.0));
        for (text, weight) in prose.chain([(&group.name, NAME_WEIGHT)]) {
            for term in words(text).flat_map(|word| lexicon.terms_in(&word)) {
                users.entry(term).or_default().insert(at, weight);
            }
        }
    }
    users.retain(|_, groups| groups.len() <= GROUPS_PER_WORD);

    let mut matches = Vec::new();
    for &tool in rest {
        let wording = &lexicon.tools[tool];
        let named: BTreeSet<_> = wording.name.iter().map(|word| word.term).collect();
        let mut scores: BTreeMap<usize, f32> = BTreeMap::new();
        for (term, groups) in wording.nouns.iter().filter_map(|term| Some((term, users.get(term)?)))
        {
            let weight = if named.contains(term) { NAME_WEIGHT } else { 1.0 };
            for (&at, group_weight) in groups {
                *scores.entry(at).or_default() += weight * group_weight / groups.len() as f32;
            }
        }
        matches.extend(scores.into_iter().map(|(at, score)| (score, tool, at)));
    }
    matches.sort_by(|left, right| right.0.total_cmp(&left.0));

    let mut placed = HashSet::new();
    // A count may be stale, so in the end it yields to a tool that is named after its group.
    for overflows_at in [f32::INFINITY, NAME_WEIGHT * NAME_WEIGHT] {
        for &(score, tool, at) in &matches {
            if (score >= overflows_at || !open[at].is_full()) && placed.insert(tool) {
                open[at].group.tools.push(tools[tool].name.clone());
            }
        }
    }
}
