//! Ranks tools for a query.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::groups::Grouping;
use crate::names::name_words;
use crate::parsed::ParsedTool;
use crate::{Catalog, Listing, Rules, Server, Tool};

/// A tool that matches a query.
#[derive(Clone, Copy, Debug)]
pub struct Hit<'a> {
    pub tool: &'a Tool,
    pub score: f32,
}

/// How near in meaning the query is to each tool, in the order of [`Catalog::tools`].
#[derive(Clone, Debug, Default)]
pub struct Similarity(pub Vec<f32>);

/// One server's searchable words. Built once, when the server is prepared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ServerIndex {
    words: Vec<BTreeSet<String>>,
}

/// What search needs to know about a whole catalog.
#[derive(Debug)]
pub(crate) struct SearchIndex {
    tool_count: usize,
}

impl ServerIndex {
    /// `tools` are the server's visible tools, in the order of [`Server::tools`].
    pub(crate) fn build(
        server: &str,
        _listing: &Listing,
        _rules: &Rules,
        tools: &[ParsedTool],
        grouping: &Grouping,
    ) -> ServerIndex {
        let own_words = |tool: &ParsedTool| {
            let parameters = tool
                .parameters
                .iter()
                .flat_map(|each| each.choices.iter().chain([&each.name, &each.description]));
            let texts = [&tool.name, &tool.title, &tool.description].into_iter().chain(parameters);
            texts.map(String::as_str).chain([server]).flat_map(name_words).collect()
        };
        let mut words: Vec<BTreeSet<String>> = tools.iter().map(own_words).collect();
        for group in grouping.groups.iter().filter(|group| group.authored) {
            let written =
                name_words(&[group.name(), group.summary(), &group.keywords().join(" ")].join(" "));
            for position in &group.members {
                words[*position as usize].extend(written.iter().cloned());
            }
        }
        ServerIndex { words }
    }
}

impl SearchIndex {
    pub(crate) fn new(servers: &[Arc<Server>]) -> SearchIndex {
        SearchIndex { tool_count: servers.iter().map(|server| server.tools().len()).sum() }
    }
}

impl Catalog {
    /// The best `limit` matches, best first, among the tools under `group` if one is named.
    pub fn search(
        &self,
        query: &str,
        group: Option<&str>,
        similarity: Option<&Similarity>,
        limit: usize,
    ) -> Vec<Hit<'_>> {
        let wanted = name_words(query);
        let server = group.and_then(|name| self.group(name)).map(|group| group.server());
        let indexed =
            self.tools().zip(self.servers().iter().flat_map(|server| &server.index.words));
        let mut hits = Vec::with_capacity(self.search_index.tool_count);
        for (position, (tool, words)) in indexed.enumerate() {
            let nearness =
                similarity.and_then(|similarity| similarity.0.get(position)).unwrap_or(&0.0);
            let score =
                wanted.iter().filter(|word| words.contains(*word)).count() as f32 + nearness;
            if score > 0.0 && server.is_none_or(|server| server == tool.server()) {
                hits.push(Hit { tool, score });
            }
        }
        hits.sort_by(|left, right| right.score.total_cmp(&left.score));
        hits.truncate(limit);
        hits
    }
}
