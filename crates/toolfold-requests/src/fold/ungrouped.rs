//! Tools that come without a group. The catalog has them as one server, whose name says nothing, so
//! the model knows their topics without it: `invoices`, and not `tools-invoices`.

use std::cmp::Reverse;

use toolfold_core::{Catalog, Group};

/// The name of that server.
pub(super) const NAME: &str = "tools";
const PREFIX: &str = "tools-";
/// A name in a list costs about half the tokens of a line, and has two thirds of its characters.
const LIST_CHARS_PER_FOUR_OF_LINES: usize = 5;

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
pub(super) fn advertise(catalog: &Catalog, advertisement: &str) -> String {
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
    lines.join("\n")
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
