//! Asks each source of groups in turn which tools it claims.

use std::collections::{HashMap, HashSet};

use super::hidden::Hidden;
use super::lexicon::Lexicon;
use super::{slug, tags, tool_summaries, topics};
use crate::names::tool_id;
use crate::parsed::ParsedTool;
use crate::policy::Patterns;
use crate::words::runs;
use crate::{DeclaredGroup, Listing, Rules, clean_line};

/// The groups extension's limit, which also keeps a name from crowding the advertisement.
const NAME_CHARS: usize = 64;

/// Two sentences. More belongs in instructions, which cost nothing until the group is activated.
pub(super) const SUMMARY_CHARS: usize = 240;

/// A group before it has its place in the tree. Tools are positions in [`Sources::tools`].
#[derive(Default)]
pub(super) struct Draft {
    pub(super) name: String,
    /// How a summary calls it: `pull requests` for `forge-pull-requests`.
    pub(super) label: String,
    pub(super) summary: Option<String>,
    pub(super) keywords: Vec<String>,
    pub(super) instructions: Option<String>,
    pub(super) parent: Option<String>,
    pub(super) tools: Vec<usize>,
    pub(super) is_declared: bool,
    pub(super) is_server: bool,
}

/// Everything that is known of one server.
pub(super) struct Sources<'a> {
    pub(super) server: &'a str,
    pub(super) listing: &'a Listing,
    pub(super) rules: &'a Rules,
    /// The visible tools, sorted by name so that the upstream's order changes nothing.
    pub(super) tools: &'a [&'a ParsedTool],
    pub(super) lexicon: &'a Lexicon<'a>,
    pub(super) hidden: &'a Hidden,
}

impl Sources<'_> {
    /// The user's groups and then those of the first other source, no two with one name.
    pub(super) fn drafts(&self) -> Vec<Draft> {
        let configured: Vec<_> = self.rules.groups.iter().map(|g| self.configured(g)).collect();
        let claimed: HashSet<_> = configured.iter().flat_map(|draft| &draft.tools).collect();
        let rest: Vec<_> = (0..self.tools.len()).filter(|tool| !claimed.contains(tool)).collect();
        let others = self.declared(&rest).unwrap_or_else(|| self.derived(&rest));

        let mut drafts: Vec<Draft> = Vec::new();
        let mut positions = HashMap::new();
        for draft in configured.into_iter().chain(others).filter(|draft| !draft.name.is_empty()) {
            let position = *positions.entry(slug(&draft.name)).or_insert(drafts.len());
            match drafts.get_mut(position) {
                Some(namesake) => {
                    namesake.tools.extend(draft.tools);
                    namesake.summary = namesake.summary.take().or(draft.summary);
                }
                None => drafts.push(draft),
            }
        }
        for draft in &mut drafts {
            draft.tools.sort_unstable();
            draft.tools.dedup();
        }
        drafts
    }

    fn configured(&self, group: &DeclaredGroup) -> Draft {
        let patterns = Patterns::new(&group.tools);
        let matches = |name: &str| patterns.matches(name, &tool_id(self.server, name));
        let tools = (0..self.tools.len()).filter(|&tool| matches(&self.tools[tool].name));
        Draft::declared(group, tools.collect())
    }

    /// What the server says of its groups, unless it says nothing that places any tool.
    fn declared(&self, rest: &[usize]) -> Option<Vec<Draft>> {
        let summarised;
        let mut groups = &self.listing.groups;
        if groups.iter().all(|group| group.tools.is_empty()) {
            summarised = tool_summaries::groups(self.listing, self.tools, self.lexicon);
            groups = &summarised;
        }
        let unclaimed: HashMap<_, _> =
            rest.iter().map(|&tool| (&self.tools[tool].name, tool)).collect();
        let drafts = groups.iter().map(|group| {
            let tools = group.tools.iter().filter_map(|name| unclaimed.get(name).copied());
            let mut draft = Draft::declared(group, tools.collect());
            draft.summary.take_if(|summary| self.hidden.shows_in(summary));
            draft.keywords.retain(|keyword| !self.hidden.shows_in(keyword));
            draft
        });
        groups.iter().any(|group| !group.tools.is_empty()).then(|| drafts.collect())
    }

    fn derived(&self, rest: &[usize]) -> Vec<Draft> {
        if !self.rules.derive_summaries {
            return Vec::new();
        }
        let tagged = tags::groups(self.tools, rest);
        if !tagged.is_empty() {
            return tagged.into_iter().map(|(tag, tools)| Draft::named(&tag, tools)).collect();
        }
        let topics = topics::topics(self.lexicon, rest).into_iter().map(|topic| Draft {
            name: format!("{}-{}", self.server, slug(&topic.label)),
            label: topic.label,
            tools: topic.tools,
            ..Draft::default()
        });
        topics.collect()
    }
}

impl Draft {
    fn declared(group: &DeclaredGroup, tools: Vec<usize>) -> Draft {
        Draft {
            summary: group.summary.as_deref().and_then(written_summary),
            keywords: written_keywords(&group.keywords),
            instructions: group.instructions.clone().filter(|text| !text.trim().is_empty()),
            parent: group.parent.as_deref().map(group_name),
            is_declared: !group.provenance.is_derived,
            is_server: group.provenance.is_server,
            ..Draft::named(&group.name, tools)
        }
    }

    fn named(name: &str, tools: Vec<usize>) -> Draft {
        let name = group_name(name);
        Draft { label: runs(&name).collect::<Vec<_>>().join(" "), name, tools, ..Draft::default() }
    }
}

/// Somebody's summary as one clean line, unless nothing is left of it.
pub(super) fn written_summary(text: &str) -> Option<String> {
    Some(clean_line(text, SUMMARY_CHARS)).filter(|line| !line.is_empty())
}

pub(super) fn written_keywords(keywords: &[String]) -> Vec<String> {
    let lines = keywords.iter().map(|keyword| clean_line(keyword, NAME_CHARS));
    lines.filter(|line| !line.is_empty()).collect()
}

/// The name as written, unless it could be mistaken for several names or for a tool's id.
fn group_name(written: &str) -> String {
    let line = clean_line(written, NAME_CHARS);
    let is_plain = line.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let slug = slug(&line);
    if is_plain && !line.contains("__") && !slug.is_empty() { line } else { slug }
}
