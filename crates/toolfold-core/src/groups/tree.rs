//! Arranges one server's groups in a tree, with each tool in its narrowest group.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::drafts::{Draft, Sources, written_keywords, written_summary};
use super::hidden::Hidden;
use super::lexicon::Lexicon;
use super::summaries::{group_summary, server_summary};
use super::{Group, slug};
use crate::parsed::ParsedTool;
use crate::{Listing, Rules};

/// A group that is deeper than this, as one in a cycle is, goes directly under its server.
const MAX_DEPTH: usize = 8;

/// One server's groups, its own first and each before those under it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Grouping {
    pub(crate) groups: Vec<Group>,
}

struct Tree<'a> {
    sources: &'a Sources<'a>,
    drafts: &'a [Draft],
    /// The drafts under each draft, or under the server (`None`), sorted by name.
    children: HashMap<Option<usize>, Vec<usize>>,
    /// By tool, its narrowest draft.
    homes: Vec<Option<usize>>,
    /// By tool, its position in the server's list.
    positions: &'a [u32],
}

impl Grouping {
    /// `tools` are the server's visible tools, in the order of [`Server::tools`](crate::Server::tools).
    pub(crate) fn build(
        server: &str,
        listing: &Listing,
        rules: &Rules,
        tools: &[ParsedTool],
    ) -> Grouping {
        let mut sorted: Vec<_> = tools.iter().zip(0..).collect();
        sorted.sort_by_key(|(tool, _)| &tool.name);
        let (tools, positions): (Vec<_>, Vec<u32>) = sorted.into_iter().unzip();
        let lexicon = &Lexicon::new(server, &tools);
        let hidden = &Hidden::new(listing, &tools, lexicon);
        let sources = Sources { server, listing, rules, tools: &tools, lexicon, hidden };
        let mut drafts = sources.drafts();

        // A lone group that is named after its server describes the server.
        let is_itself = matches!(&drafts[..], [only] if slug(&only.name) == server);
        let itself = drafts.pop_if(|_| is_itself).unwrap_or_default();
        let configured = rules.summary.as_deref().and_then(written_summary);
        let authored = configured.is_some() || (itself.is_declared && itself.summary.is_some());
        let written = configured.or(itself.summary);

        let tree = Tree::new(&sources, &drafts, &positions);
        let loose: Vec<_> = (0..tools.len()).filter(|&tool| tree.homes[tool].is_none()).collect();
        let mut groups = Vec::new();
        tree.grow(None, server, &mut groups);
        let own = Group {
            name: server.to_owned(),
            server: server.to_owned(),
            parent: None,
            authored,
            is_server: true,
            summary: written.unwrap_or_else(|| server_summary(&sources)),
            keywords: [written_keywords(&rules.keywords), itself.keywords].concat(),
            instructions: itself.instructions,
            members: tree.positions_of(loose),
            guests: Vec::new(),
            descendants: groups.len(),
        };
        groups.insert(0, own);
        Grouping { groups }
    }
}

impl<'a> Tree<'a> {
    fn new(sources: &'a Sources, drafts: &'a [Draft], positions: &'a [u32]) -> Self {
        let by_name: HashMap<_, _> =
            drafts.iter().map(|draft| slug(&draft.name)).zip(0..).collect();
        let parent = |draft: &Draft| by_name.get(&slug(draft.parent.as_ref()?)).copied();
        let parents: Vec<Option<usize>> = drafts.iter().map(parent).collect();

        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        let mut claims = vec![None; positions.len()];
        for (at, draft) in drafts.iter().enumerate() {
            let ancestors = std::iter::successors(parents[at], |&above| parents[above]);
            let depth = ancestors.take(MAX_DEPTH).count() % MAX_DEPTH;
            children.entry(parents[at].filter(|_| depth > 0)).or_default().push(at);
            for &tool in &draft.tools {
                claims[tool] = claims[tool].max(Some((depth, Reverse((draft.tools.len(), at)))));
            }
        }
        for siblings in children.values_mut() {
            siblings.sort_by_key(|&at| &drafts[at].name);
        }
        let homes = claims.into_iter().map(|claim| claim.map(|(_, Reverse((_, at)))| at)).collect();
        Tree { sources, drafts, children, homes, positions }
    }

    /// Adds the groups under `parent` that have any tool, and returns their tools.
    fn grow(&self, parent: Option<usize>, name: &str, groups: &mut Vec<Group>) -> Vec<usize> {
        let mut all = Vec::new();
        for &at in self.children.get(&parent).into_iter().flatten() {
            let draft = &self.drafts[at];
            let mut below = Vec::new();
            let mut tools = self.grow(Some(at), &draft.name, &mut below);
            tools.extend(&draft.tools);
            tools.sort_unstable();
            tools.dedup();
            if tools.is_empty() {
                continue;
            }
            let (members, guests) =
                draft.tools.iter().partition(|&&tool| self.homes[tool] == Some(at));
            let derived = || group_summary(self.sources, draft, &tools);
            groups.push(Group {
                name: draft.name.clone(),
                server: self.sources.server.to_owned(),
                parent: Some(name.to_owned()),
                summary: draft.summary.clone().unwrap_or_else(derived),
                keywords: draft.keywords.clone(),
                instructions: draft.instructions.clone(),
                members: self.positions_of(members),
                guests: self.positions_of(guests),
                authored: draft.is_declared,
                is_server: draft.is_server,
                descendants: below.len(),
            });
            groups.append(&mut below);
            all.append(&mut tools);
        }
        all
    }

    fn positions_of(&self, tools: Vec<usize>) -> Vec<u32> {
        let mut positions: Vec<_> = tools.into_iter().map(|tool| self.positions[tool]).collect();
        positions.sort_unstable();
        positions
    }
}
