//! Groups of tools: one for each server, and narrower ones under it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::parsed::ParsedTool;
use crate::{Catalog, Listing, Rules, Server, Tool, clean_line};

/// A server, or a part of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    name: String,
    server: String,
    parent: Option<String>,
    summary: String,
    keywords: Vec<String>,
    instructions: Option<String>,
    /// The positions, among its server's tools, of those whose narrowest group this is.
    pub(crate) members: Vec<u32>,
    /// Whether a server's author or the user wrote its name, summary and keywords.
    pub(crate) authored: bool,
}

/// One server's groups, its own first. Built once, when the server is prepared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Grouping {
    pub(crate) groups: Vec<Group>,
}

/// The groups of a whole catalog, under their final names.
#[derive(Debug)]
pub(crate) struct GroupTable {
    groups: Vec<Group>,
}

impl Group {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn server(&self) -> &str {
        &self.server
    }

    /// `None` for a server's own group.
    pub fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }

    pub fn summary(&self) -> &str {
        &self.summary
    }

    pub fn keywords(&self) -> &[String] {
        &self.keywords
    }

    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }
}

impl Grouping {
    /// `tools` are the server's visible tools, in the order of [`Server::tools`].
    pub(crate) fn build(
        server: &str,
        listing: &Listing,
        rules: &Rules,
        tools: &[ParsedTool],
    ) -> Grouping {
        let written = rules.summary.as_ref().or(listing.description.as_ref());
        let titles =
            tools.iter().map(|tool| tool.name.as_str()).take(3).collect::<Vec<_>>().join(", ");
        let mut keywords = rules.keywords.clone();
        keywords.extend(tools.iter().flat_map(|tool| tool.tags.first().cloned()).take(3));
        let own = Group {
            name: server.to_owned(),
            server: server.to_owned(),
            parent: None,
            summary: clean_line(written.unwrap_or(&titles), 80),
            keywords,
            instructions: None,
            members: (0..).take(tools.len()).collect(),
            authored: written.is_some(),
        };
        Grouping { groups: vec![own] }
    }
}

impl GroupTable {
    pub(crate) fn new(servers: &[Arc<Server>]) -> GroupTable {
        GroupTable {
            groups: servers.iter().flat_map(|server| server.grouping.groups.clone()).collect(),
        }
    }
}

impl Catalog {
    /// Server by server, each group before those under it.
    pub fn groups(&self) -> &[Group] {
        &self.group_table.groups
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups().iter().find(|group| group.name == name)
    }

    /// The groups directly under `group`.
    pub fn subgroups(&self, group: &Group) -> Vec<&Group> {
        self.groups().iter().filter(|other| other.parent() == Some(group.name())).collect()
    }

    /// The tools whose narrowest group this is.
    pub fn tools_in(&self, group: &Group) -> Vec<&Tool> {
        let tools = self.server(group.server()).map_or(&[][..], Server::tools);
        group.members.iter().filter_map(|position| tools.get(*position as usize)).collect()
    }

    /// The tools of `group` and of every group under it.
    pub fn tools_under(&self, group: &Group) -> Vec<&Tool> {
        let below =
            self.subgroups(group).into_iter().flat_map(|subgroup| self.tools_under(subgroup));
        self.tools_in(group).into_iter().chain(below).collect()
    }
}
