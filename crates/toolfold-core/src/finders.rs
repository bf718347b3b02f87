//! Pairs a tool that requires an id with the tool that lists such things, where the names make it evident.
//!
//! A user says "post in #general", but the tool wants `channel_id`. Showing `list_channels` at once saves a search.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Risk;
use crate::parsed::ParsedTool;
use crate::words::{is_stop_word, stem, words};

const ID_WORDS: [&str; 8] = ["id", "ids", "gid", "guid", "key", "sid", "slug", "uuid"];

/// `get` lists only when its object is plural.
const LISTING_VERBS: [&str; 4] = ["list", "search", "find", "get"];

/// With more tools than this for one kind of thing, only those with the shortest names are weighed.
const MAX_CANDIDATES: usize = 24;

/// Where to get the id that a tool requires.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finder {
    pub(crate) parameter: String,
    /// Among its server's tools.
    pub(crate) position: usize,
}

/// A tool that lists some kind of thing.
struct Lister {
    position: usize,
    /// The stems of its name besides the verb and the thing, such as a product's.
    qualifiers: Vec<String>,
}

/// For each of one server's tools, a finder for one of the ids that it requires.
pub(crate) fn finders(tools: &[ParsedTool]) -> Vec<Option<Finder>> {
    let mut listers: HashMap<String, Vec<Lister>> = HashMap::new();
    for (position, tool) in
        tools.iter().enumerate().filter(|(_, tool)| tool.risk != Risk::Destructive)
    {
        if let Some((thing, qualifiers)) = listed_thing(&tool.name) {
            listers.entry(thing).or_default().push(Lister { position, qualifiers });
        }
    }
    for candidates in listers.values_mut() {
        candidates.sort_by_key(|lister| lister.qualifiers.len());
        candidates.truncate(MAX_CANDIDATES);
    }
    let mut takers: HashMap<&str, usize> = HashMap::new();
    for parameter in tools.iter().flat_map(required) {
        *takers.entry(parameter).or_default() += 1;
    }
    // An id that every tool requires, such as the account's, is the one that the model most likely has.
    let rarest = |tool| {
        finders_of(tool, tools, &listers).min_by_key(|finder| takers[finder.parameter.as_str()])
    };
    tools.iter().map(rarest).collect()
}

fn finders_of(
    tool: &ParsedTool,
    tools: &[ParsedTool],
    listers: &HashMap<String, Vec<Lister>>,
) -> impl Iterator<Item = Finder> {
    let own_words = stems(&tool.name);
    required(tool).filter_map(move |parameter| {
        let mut named: Vec<String> = words(parameter).collect();
        named.pop().filter(|last| ID_WORDS.contains(&last.as_str()))?;
        let named: Vec<String> = named.iter().map(|word| stem(word)).collect();
        // A bare `id` is that of the last thing in the tool's own name.
        let thing = named
            .last()
            .or_else(|| own_words.iter().rev().find(|word| listers.contains_key(*word)))?;
        let fitting = listers.get(thing)?.iter().filter(|lister| {
            let candidate = &tools[lister.position];
            candidate.name != tool.name
                && required(candidate).all(|name| name != parameter)
                && lister
                    .qualifiers
                    .iter()
                    .all(|word| own_words.contains(word) || named.contains(word))
        });
        let best = fitting.min_by_key(|lister| {
            (std::cmp::Reverse(lister.qualifiers.len()), required(&tools[lister.position]).count())
        })?;
        Some(Finder { parameter: parameter.to_owned(), position: best.position })
    })
}

/// The stem of what a tool lists, and the other stems of its name. `list_sprints_for_board` lists sprints.
fn listed_thing(name: &str) -> Option<(String, Vec<String>)> {
    let words: Vec<String> =
        words(name).filter(|word| word != "all").take_while(|word| !is_stop_word(word)).collect();
    let (verbs, mut others): (Vec<String>, Vec<String>) =
        words.into_iter().partition(|word| LISTING_VERBS.contains(&word.as_str()));
    let thing = others.pop()?;
    let lists = verbs.iter().any(|verb| verb != "get" || thing.ends_with('s'));
    lists.then(|| (stem(&thing), others.iter().map(|word| stem(word)).collect()))
}

fn stems(name: &str) -> Vec<String> {
    words(name).map(|word| stem(&word)).collect()
}

fn required(tool: &ParsedTool) -> impl Iterator<Item = &str> {
    tool.parameters
        .iter()
        .filter(|parameter| parameter.required)
        .map(|parameter| parameter.name.as_str())
}
