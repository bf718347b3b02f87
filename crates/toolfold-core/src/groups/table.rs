//! The groups of a whole catalog, each under a name that no other has.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Group, slug};
use crate::{Catalog, Server, Tool};

#[derive(Debug)]
pub(crate) struct GroupTable {
    groups: Vec<Group>,
    /// By the slug of each group's name, and of `<server>-<name>` where that is free.
    positions: HashMap<String, usize>,
}

impl GroupTable {
    /// A server always has its own name. A group keeps its own unless another wants it too.
    pub(crate) fn new(servers: &[Arc<Server>]) -> GroupTable {
        let mut groups: Vec<_> =
            servers.iter().flat_map(|server| server.grouping.groups.clone()).collect();
        let wishes: Vec<_> = groups.iter().map(|group| slug(&group.name)).collect();
        let mut wanted: HashMap<&str, usize> = HashMap::new();
        for wish in &wishes {
            *wanted.entry(wish).or_default() += 1;
        }
        let (kept, contested): (Vec<_>, Vec<_>) = (0..groups.len())
            .partition(|&at| groups[at].parent.is_none() || wanted[&*wishes[at]] == 1);
        let mut positions: HashMap<_, _> =
            kept.iter().map(|&at| (wishes[at].clone(), at)).collect();
        for at in contested {
            let base = qualified(&groups[at].server, &wishes[at]);
            let mut name = base.clone();
            for number in 2.. {
                if !positions.contains_key(&name) {
                    break;
                }
                name = format!("{base}-{number}");
            }
            positions.insert(name.clone(), at);
            groups[at].name = name;
            for child in children(&groups, at) {
                groups[child].parent = Some(groups[at].name.clone());
            }
        }
        for at in kept.into_iter().filter(|&at| groups[at].parent.is_some()) {
            positions.entry(qualified(&groups[at].server, &wishes[at])).or_insert(at);
        }
        GroupTable { groups, positions }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&slug(name)).copied()
    }
}

impl Catalog {
    /// Server by server, each group before those under it.
    pub fn groups(&self) -> &[Group] {
        &self.group_table.groups
    }

    /// The group of that name, whatever its letter case and separators.
    pub fn group(&self, name: &str) -> Option<&Group> {
        self.group_table.position(name).map(|at| &self.groups()[at])
    }

    /// The groups directly under `group`.
    pub fn subgroups(&self, group: &Group) -> Vec<&Group> {
        let position = self.group_table.position(group.name());
        let children = position.into_iter().flat_map(|at| children(self.groups(), at));
        children.map(|at| &self.groups()[at]).collect()
    }

    /// The tools whose narrowest group this is.
    pub fn tools_in(&self, group: &Group) -> Vec<&Tool> {
        self.tools_at(group, group.members.iter())
    }

    /// The tools of `group` and of every group under it, each once.
    pub fn tools_under(&self, group: &Group) -> Vec<&Tool> {
        let mut seen = HashSet::new();
        let positions = self.subtree(group).iter().flat_map(|g| g.members.iter().chain(&g.guests));
        self.tools_at(group, positions.filter(|&&position| seen.insert(position)))
    }

    /// The narrowest group of `tool`, unless that is its server's own.
    pub(crate) fn topic_of(&self, tool: &Tool) -> Option<&Group> {
        let tools = self.server(tool.server())?.tools();
        let position = (0..).zip(tools).find(|(_, each)| std::ptr::eq(*each, tool))?.0;
        let mut topics = self.subtree(self.group(tool.server())?).iter().skip(1);
        topics.find(|group| group.members.binary_search(&position).is_ok())
    }

    /// `group` and then every group under it.
    pub(crate) fn subtree(&self, group: &Group) -> &[Group] {
        let groups = self.groups();
        let position = self.group_table.position(group.name());
        position.map_or(&[], |at| &groups[at..=at + groups[at].descendants])
    }

    fn tools_at<'a>(&self, group: &Group, positions: impl Iterator<Item = &'a u32>) -> Vec<&Tool> {
        let tools = self.server(group.server()).map_or(&[][..], Server::tools);
        positions.filter_map(|&position| tools.get(position as usize)).collect()
    }
}

fn children(groups: &[Group], parent: usize) -> Vec<usize> {
    let last = parent + groups[parent].descendants;
    let within = |at: usize| (at <= last).then_some(at);
    std::iter::successors(within(parent + 1), |&at| within(at + groups[at].descendants + 1))
        .collect()
}

fn qualified(server: &str, name: &str) -> String {
    match name.strip_prefix(server).is_some_and(|rest| rest.starts_with('-')) {
        true => name.to_owned(),
        false => format!("{server}-{name}"),
    }
}
