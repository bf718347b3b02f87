//! The reply to `query`: the best match in full and the others as signatures, so that one step is enough.

use std::collections::HashSet;

use super::Draft;
use super::pages::Pages;
use crate::definition::{self, Loss};
use crate::line::identifier;
use crate::{Group, Hit, Tool};

/// The first page has this many matches whatever they cost.
const MIN_MATCHES: usize = 5;

/// Further matches join the first page until it has this many characters, about 260 tokens.
const FIRST_PAGE_CHARS: usize = 1050;

/// A match far behind the best one is not worth its tokens on the first page.
const MIN_SHARE_OF_BEST_SCORE: f32 = 0.3;

const MATCHES_PER_LATER_PAGE: usize = 15;

/// Beyond this many matches another query or a group is the better way on, and the last page says so.
const MAX_MATCHES: usize = 64;

/// With more servers than this out of reach, the overview tells of the rest.
const MAX_UNLISTED_REPORTS: usize = 3;

const SIGNATURE_ADVICE: &str = "All can be called now. Full definition: tools:[name].";

impl<'a> Draft<'a> {
    pub(super) fn answer(&mut self, query: &str, groups: &[&'a Group]) {
        let catalog = self.catalog;
        let mut hits = self.search(query, groups);
        if hits.is_empty() && !groups.is_empty() {
            hits = self.search(query, &[]);
            self.pages.push("Nothing in that group matches, so all groups were searched.");
        }
        let Some(best) = hits.first().map(|hit| hit.tool) else {
            self.pages.push("No tool matches. Try other words, or open one of these groups:");
            return self.overview();
        };

        let shown = self.first_matches(&hits);
        let mut tools: Vec<&Tool> = hits[..shown].iter().map(|hit| hit.tool).collect();
        if let Some((parameter, finder)) =
            catalog.finder_for(best).filter(|(_, finder)| !contains(&tools, finder))
        {
            self.offer(finder, &format!("To find {}: {}", identifier(parameter), finder.signature));
            tools.push(finder);
        }
        if let Some(server) =
            catalog.server(best.server()).filter(|server| server.instructions().is_some())
        {
            self.pages.push(&format!("group:{} has usage notes.", server.name()));
        }
        self.report_servers_of(&tools);
        self.report_unlisted(query, groups);

        let rest: Vec<&Tool> = hits[shown..]
            .iter()
            .map(|hit| hit.tool)
            .filter(|tool| !contains(&tools, tool))
            .collect();
        for page in rest.chunks(MATCHES_PER_LATER_PAGE) {
            self.pages.turn();
            self.list(page);
        }
        if hits.len() == MAX_MATCHES {
            self.pages.advise("Weaker matches are left out. Try other words, or open a group.");
        }
    }

    /// Writes each tool's signature.
    pub(super) fn list(&mut self, tools: &[&Tool]) {
        for tool in tools {
            self.offer(tool, &tool.signature);
            self.pages.advise(SIGNATURE_ADVICE);
        }
    }

    fn search(&self, query: &str, groups: &[&Group]) -> Vec<Hit<'a>> {
        let within = |group| {
            self.catalog.search(query, group, self.circumstances.similarity.as_ref(), MAX_MATCHES)
        };
        if groups.is_empty() {
            return within(None);
        }
        let mut hits: Vec<Hit> =
            groups.iter().flat_map(|group| within(Some(group.name()))).collect();
        hits.sort_by(|left, right| right.score.total_cmp(&left.score));
        let mut seen = HashSet::new();
        hits.into_iter().filter(|hit| seen.insert(hit.tool.id())).take(MAX_MATCHES).collect()
    }

    /// Writes the matches that belong on the first page, and returns how many they are.
    fn first_matches(&mut self, hits: &[Hit]) -> usize {
        let mut spent = 0;
        for (rank, hit) in hits.iter().enumerate() {
            let text = if rank == 0 { self.preview(hit.tool) } else { hit.tool.signature.clone() };
            spent += Pages::cost(&text);
            let is_worth_it = !self.circumstances.loads_tools
                && spent <= FIRST_PAGE_CHARS
                && hit.score >= hits[0].score * MIN_SHARE_OF_BEST_SCORE;
            if rank >= MIN_MATCHES && !hit.is_named && !is_worth_it {
                return rank;
            }
            self.offer(hit.tool, &text);
            self.pages.advise(SIGNATURE_ADVICE);
        }
        hits.len()
    }

    fn preview(&self, tool: &Tool) -> String {
        let preview = definition::preview(tool, self.catalog.boilerplate_of(tool));
        match preview.loss {
            Loss::None => preview.text,
            _ => preview.text + "\n  (shortened)",
        }
    }

    /// A server without a catalog may have had the right tool. Those that the request names come first.
    fn report_unlisted(&mut self, query: &str, groups: &[&Group]) {
        let query = query.to_lowercase();
        let mut unlisted: Vec<_> =
            self.catalog.servers().iter().filter(|server| !server.is_listed()).collect();
        unlisted.sort_by_cached_key(|server| {
            !query.contains(server.name())
                && !groups.iter().any(|group| group.server() == server.name())
        });
        for server in unlisted.iter().take(MAX_UNLISTED_REPORTS) {
            self.report(server);
        }
        if let Some(others @ 1..) = unlisted.len().checked_sub(MAX_UNLISTED_REPORTS) {
            self.pages.push(&format!(
                "{others} more could not be searched. Pass no arguments to see why."
            ));
        }
    }
}

fn contains(tools: &[&Tool], wanted: &Tool) -> bool {
    tools.iter().any(|tool| tool.id() == wanted.id())
}
