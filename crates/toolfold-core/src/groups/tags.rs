//! Groups from the tags and categories that some frameworks put on tools.

use std::collections::{BTreeMap, BTreeSet};

use super::lexicon::tally;
use super::slug;
use super::subjects::CONVENTION;
use super::word_class::listed;
use crate::parsed::ParsedTool;

/// Keys of `key:value` tags whose value is a group.
const GROUP_KEYS: &str = "category group toolset";

/// Tags that say how a tool behaves or how mature it is, and nothing of its subject.
const TRAITS: &str = "alpha beta create dangerous delete deprecated destructive experimental get \
    idempotent internal list mutation preview private public read read-only readonly safe stable \
    update write";

/// The tools of each tag among `rest`, or nothing if tags do not divide at least half of them.
pub(super) fn groups(tools: &[&ParsedTool], rest: &[usize]) -> BTreeMap<String, Vec<usize>> {
    let tagged: Vec<_> = rest.iter().map(|&tool| (tool, subjects(tools[tool]))).collect();
    let counts = tally(tagged.iter().flat_map(|(_, tags)| tags));
    let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (tool, tags) in &tagged {
        // The narrowest tag that the tool shares with another; one that nearly all have comes last.
        let is_general = |count: usize| count as f32 >= CONVENTION * rest.len() as f32;
        let rank = |tag: &&String| (is_general(counts[tag]), counts[tag] == 1, counts[tag]);
        if let Some(tag) = tags.iter().min_by_key(rank) {
            groups.entry(tag.clone()).or_default().push(*tool);
        }
    }
    let placed: usize = groups.values().map(Vec::len).sum();
    let divides = groups.len() > 1 && groups.len() < placed && 2 * placed >= rest.len();
    if divides { groups } else { BTreeMap::new() }
}

fn subjects(tool: &ParsedTool) -> BTreeSet<String> {
    let keyed = tool.tags.iter().filter_map(|tag| tag.split_once(':'));
    let explicit: BTreeSet<_> =
        keyed.filter(|(key, _)| listed(GROUP_KEYS, key)).map(|(_, value)| slug(value)).collect();
    if !explicit.is_empty() {
        return explicit;
    }
    let plain = tool.tags.iter().filter(|tag| !tag.contains(':')).map(|tag| slug(tag));
    plain.filter(|tag| !tag.is_empty() && !listed(TRAITS, tag)).collect()
}
