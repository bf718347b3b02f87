//! Tools that come without a group. The catalog has them as one server, whose name says nothing, so
//! the model knows their topics without it: `invoices`, and not `tools-invoices`.

use std::{cmp::Reverse, collections::HashSet};

use serde_json::value::RawValue;
use toolfold_core::{Catalog, Group, Listing, Rules, Server, Tool};
use toolfold_json::Object;

/// The name of that server.
pub(super) const NAME: &str = "tools";
const PREFIX: &str = "tools-";
/// A name in a list costs about half the tokens of a line, and has two thirds of its characters.
const LIST_CHARS_PER_FOUR_OF_LINES: usize = 5;
/// The least room for the words of the tools that are in no topic.
const LOOSE_WORDS: usize = 8;

/// The topic that the model calls `name`, unless another group has that name.
pub(super) fn topic<'a>(catalog: &'a Catalog, name: &str) -> Option<&'a Group> {
    catalog.group(&format!("{PREFIX}{name}")).filter(|_| catalog.group(name).is_none())
}

/// What the model calls a group. Any other word is returned as it is.
pub(super) fn short_name<'a>(catalog: &Catalog, word: &'a str) -> &'a str {
    word.strip_prefix(PREFIX).filter(|short| topic(catalog, short).is_some()).unwrap_or(word)
}

/// The catalog's advertisement under those names. Where it has no room for a line on each topic,
/// they are listed on one instead, which names about twice as many for the same tokens.
/// `loose` is from [`summarise_loose`].
pub(super) fn advertise(catalog: &Catalog, advertisement: &str, loose: &str) -> String {
    let is_derived = |group: &&Group| group.provenance().is_derived;
    let mut topics = catalog.group(NAME).map_or(Vec::new(), |all| catalog.subgroups(all));
    topics.retain(is_derived);
    let topic_of = |line: &str| {
        let name = line.strip_prefix(' ')?.split(':').next()?;
        topics.iter().copied().find(|topic| topic.name() == name)
    };
    let mut lines: Vec<String> = advertisement.lines().map(str::to_owned).collect();
    let shown: Vec<usize> = (0..lines.len()).filter(|&at| topic_of(&lines[at]).is_some()).collect();
    if let Some(&first) = shown.first().filter(|_| shown.len() < topics.len()) {
        let is_remainder = |at: &usize| lines[*at].starts_with(" +");
        let section = (first..lines.len()).take_while(|&at| lines[at].starts_with(' '));
        let replaced: Vec<usize> =
            section.filter(|at| shown.contains(at) || is_remainder(at)).collect();
        let chars: usize = shown.iter().map(|&at| lines[at].len()).sum();
        for &at in replaced.iter().rev() {
            lines.remove(at);
        }
        lines.insert(first, list(catalog, topics, chars * LIST_CHARS_PER_FOUR_OF_LINES / 4));
    } else {
        for at in shown {
            let name = topic_of(&lines[at]).map_or("", Group::name);
            lines[at] = lines[at].replacen(name, short_name(catalog, name), 1);
        }
    }
    let heading = format!("{NAME}: ");
    if let Some(line) = lines.iter_mut().find(|line| line.starts_with(&heading))
        && !loose.is_empty()
    {
        *line = format!("{heading}{}", led_by(loose, &line[heading.len()..]));
    }
    lines.join("\n")
}

/// What the tools in no topic are about, if there are topics. The server's summary has the words
/// of the most tools, which the topics say anyway, so nothing else would hint at these few.
pub(super) fn summarise_loose(catalog: &Catalog, definitions: Vec<Box<RawValue>>) -> String {
    let is_split = |all: &&Group| all.provenance().is_derived && !catalog.subgroups(all).is_empty();
    let Some(all) = catalog.group(NAME).filter(is_split) else { return String::new() };
    let loose = catalog.tools_in(all).into_iter().filter(|tool| !tool.is_pinned());
    let loose: HashSet<&str> = loose.map(Tool::name).collect();
    if loose.is_empty() {
        return String::new();
    }
    let is_loose = |definition: &RawValue| {
        let tool = Object::parse(definition.get()).unwrap_or_default();
        tool.string("name").is_some_and(|name| loose.contains(&*name))
    };
    let tools = definitions.into_iter().filter(|it| is_loose(it)).collect();
    let listing = Listing { tools, ..Listing::default() };
    let alone = Catalog::new(vec![Server::prepare(NAME, &listing, &Rules::default()).into()]);
    alone.group(NAME).map_or("", Group::summary).to_owned()
}

/// The words of `first` and then those of `summary`, no more than the latter has.
fn led_by(first: &str, summary: &str) -> String {
    let room = words(summary).count().max(LOOSE_WORDS);
    let mut said = HashSet::new();
    let all = words(first).chain(words(summary));
    all.filter(|word| said.insert(*word)).take(room).collect::<Vec<_>>().join(" ")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', ';']).filter(|word| !word.is_empty())
}

/// The largest topics that fit in so many characters, in alphabetical order.
fn list(catalog: &Catalog, mut topics: Vec<&Group>, mut chars: usize) -> String {
    topics.sort_by_cached_key(|topic| Reverse(catalog.tools_under(topic).len()));
    let names = topics.iter().map(|topic| short_name(catalog, topic.name()));
    let fitting = names.map_while(|name| {
        chars = chars.checked_sub(name.len() + ", ".len())?;
        Some(name)
    });
    let mut names: Vec<&str> = fitting.collect();
    names.sort_unstable();
    match topics.len() - names.len() {
        0 => format!(" {}", names.join(", ")),
        more => format!(" {}, +{more} more", names.join(", ")),
    }
}
