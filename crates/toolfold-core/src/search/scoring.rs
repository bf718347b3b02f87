//! Adds up the evidence of a query's words for every tool.

use std::sync::Arc;

use super::index::{ServerRole, ToolTraits};
use super::matching::{self, Likeness, Match};
use super::query::{Concept, Query};
use super::vocabulary::Action;
use crate::Server;

/// A concept counts through the best of a tool's terms for it; the others add this part of theirs.
const OTHER_TERMS_WEIGHT: f32 = 0.1;

/// `sql` says little for `MySQL`, where the catalog has the whole word.
const HALF_WORD_WEIGHT: f32 = 0.5;

const PAIR_WEIGHT: f32 = 0.15;

/// Enough to break a tie, against about two for a rare word in a name.
const SPELLING_BONUS: f32 = 0.15;

/// What a word in a server's name or description gives each of its tools, per unit of rarity.
const SERVER_NAME_WEIGHT: f32 = 0.6;
const SERVER_DESCRIPTION_WEIGHT: f32 = 0.1;

/// A tool that repeats its server's name is hardly a better match for that.
const REPEATED_SERVER_NAME_WEIGHT: f32 = 0.5;

/// A server whose tools speak of a concept is about it: each gets this part of their mean.
const SIBLING_WEIGHT: f32 = 0.3;

/// A tool whose whole name the query accounts for beats its longer-named variants by this part.
const NAME_COVERAGE_BONUS: f32 = 0.5;
const NAME_COVERAGE_EXPONENT: f32 = 1.5;

/// For a tool that deletes, say, when the query creates.
const OTHER_ACTION_WEIGHT: f32 = 0.8;

/// For a tool that does more than read, when the query has no verb.
const UNASKED_WRITE_WEIGHT: f32 = 0.91;

struct Scoreboard<'a> {
    servers: &'a [Arc<Server>],
    /// Where each server's tools start in `tools`.
    starts: Vec<usize>,
    tools: Vec<ToolEvidence>,
    of_servers: Vec<ServerEvidence>,
    /// Scratch for one concept, by tool; all zero in between.
    current: Vec<ConceptEvidence>,
}

#[derive(Clone, Copy, Default)]
struct ToolEvidence {
    /// A tool is a match only by its own words or its server's. The rest only ranks matches.
    words: f32,
    phrasing: f32,
    name_coverage: f32,
}

#[derive(Clone, Copy, Default)]
struct ServerEvidence {
    words: f32,
    siblings: f32,
}

#[derive(Clone, Copy, Default)]
struct ConceptEvidence {
    best: f32,
    sum: f32,
    name_coverage: f32,
}

/// A score for each tool, in the order of [`Catalog::tools`](crate::Catalog::tools). Zero is no match.
pub(super) fn scores(servers: &[Arc<Server>], query: &Query) -> Vec<f32> {
    let mut board = Scoreboard::new(servers);
    for concept in &query.concepts {
        board.add_concept(concept);
    }
    for pair in &query.pairs {
        let found = matching::exact(servers, pair);
        board.add_phrasing(&found, PAIR_WEIGHT * board.rarity_among_tools(&found));
    }
    for spelling in &query.spellings {
        board.add_phrasing(&matching::exact(servers, spelling), SPELLING_BONUS);
    }
    board.totals(query.action)
}

impl<'a> Scoreboard<'a> {
    fn new(servers: &'a [Arc<Server>]) -> Scoreboard<'a> {
        let (mut starts, mut count) = (Vec::with_capacity(servers.len()), 0);
        for server in servers {
            starts.push(count);
            count += server.index.traits.len();
        }
        Scoreboard {
            servers,
            starts,
            tools: vec![ToolEvidence::default(); count],
            of_servers: vec![ServerEvidence::default(); servers.len()],
            current: vec![ConceptEvidence::default(); count],
        }
    }

    fn add_concept(&mut self, concept: &Concept) {
        let found = matching::matches(self.servers, concept);
        let by_term = || found.chunk_by(|left, right| left.entry.term == right.entry.term);
        let of_term = |term: &str| by_term().find(|matches| matches[0].entry.term == term);
        let own_rarity = self.rarity_among_tools(of_term(&concept.stem).unwrap_or_default());
        let has_whole = concept.half_of.as_deref().and_then(of_term).is_some();

        let mut touched = Vec::new();
        for matches in by_term() {
            let (term, likeness) = (matches[0].entry.term, matches[0].likeness);
            // A rare equivalent of a common word is no better evidence than the word.
            let rarity = match likeness {
                Likeness::Same | Likeness::Joined => self.rarity_among_tools(matches),
                _ => self.rarity_among_tools(matches).min(own_rarity),
            };
            let is_whole = concept.half_of.as_deref() == Some(term);
            let part = if has_whole && !is_whole { HALF_WORD_WEIGHT } else { 1.0 };
            let weight = concept.weight() * part * likeness.weight() * rarity;
            // Both words of a joined pair lay claim to its share of a name.
            let claim =
                if is_whole || likeness == Likeness::Joined { 0.5 } else { likeness.weight() };
            for Match { server, entry, .. } in matches {
                for posting in entry.postings {
                    let tool = self.starts[*server] + posting.tool as usize;
                    let Some(evidence) = self.current.get_mut(tool) else { continue };
                    if evidence.sum == 0.0 {
                        touched.push((*server, tool));
                    }
                    evidence.best = evidence.best.max(weight * posting.strength());
                    evidence.sum += weight * posting.strength();
                    evidence.name_coverage =
                        evidence.name_coverage.max(claim * posting.name_share());
                }
            }
        }

        let roles = self.add_server_words(&found, concept.weight());
        for (server, tool) in touched {
            let ConceptEvidence { best, sum, name_coverage } =
                std::mem::take(&mut self.current[tool]);
            let gain = best + OTHER_TERMS_WEIGHT * (sum - best);
            let novelty =
                if roles[server] == ServerRole::Names { REPEATED_SERVER_NAME_WEIGHT } else { 1.0 };
            self.tools[tool].words += novelty * gain;
            self.tools[tool].name_coverage += name_coverage;
            self.of_servers[server].siblings += gain;
        }
    }

    /// Credits the servers that the concept names or describes, and returns its role for each.
    fn add_server_words(&mut self, found: &[Match], weight: f32) -> Vec<ServerRole> {
        let mut roles = vec![ServerRole::Nothing; self.servers.len()];
        for each in found.iter().filter(|each| each.likeness != Likeness::Partial) {
            let ceiling = if each.likeness == Likeness::Equivalent {
                ServerRole::Describes
            } else {
                ServerRole::Names
            };
            roles[each.server] = roles[each.server].max(each.entry.role.min(ceiling));
        }
        let holders = roles.iter().filter(|role| **role != ServerRole::Nothing).count();
        let weight = weight * rarity(holders, roles.len());
        for (evidence, role) in self.of_servers.iter_mut().zip(&roles) {
            evidence.words += match role {
                ServerRole::Nothing => 0.0,
                ServerRole::Describes => SERVER_DESCRIPTION_WEIGHT * weight,
                ServerRole::Names => SERVER_NAME_WEIGHT * weight,
            };
        }
        roles
    }

    fn add_phrasing(&mut self, found: &[Match], weight: f32) {
        for Match { server, entry, .. } in found {
            for posting in entry.postings {
                if let Some(evidence) =
                    self.tools.get_mut(self.starts[*server] + posting.tool as usize)
                {
                    evidence.phrasing += weight * posting.strength();
                    evidence.name_coverage += posting.name_share();
                }
            }
        }
    }

    fn rarity_among_tools(&self, of_one_term: &[Match]) -> f32 {
        rarity(of_one_term.iter().map(|each| each.entry.postings.len()).sum(), self.tools.len())
    }

    fn totals(&self, wanted: Option<Action>) -> Vec<f32> {
        let mut totals = Vec::with_capacity(self.tools.len());
        for ((server, shared), start) in self.servers.iter().zip(&self.of_servers).zip(&self.starts)
        {
            let traits = &server.index.traits;
            let of_server = shared.words + SIBLING_WEIGHT * shared.siblings / traits.len() as f32;
            totals.extend(traits.iter().zip(&self.tools[*start..]).map(|(traits, own)| {
                if own.words + shared.words == 0.0 {
                    return 0.0;
                }
                let coverage = own.name_coverage.min(1.0).powf(NAME_COVERAGE_EXPONENT);
                let evidence = own.words + own.phrasing + of_server;
                evidence * (1.0 + NAME_COVERAGE_BONUS * coverage) * traits.weight_for(wanted)
            }));
        }
        totals
    }
}

impl Likeness {
    fn weight(self) -> f32 {
        match self {
            Likeness::Same => 1.0,
            Likeness::Joined | Likeness::Misspelled => 0.7,
            Likeness::Equivalent => 0.6,
            Likeness::Partial => 0.5,
        }
    }
}

impl ToolTraits {
    fn weight_for(self, wanted: Option<Action>) -> f32 {
        self.prior
            * match (wanted, self.action) {
                (Some(wanted), Some(action)) if wanted != action => OTHER_ACTION_WEIGHT,
                (Some(_), _) | (None, Some(Action::Read)) => 1.0,
                (None, _) => UNASKED_WRITE_WEIGHT,
            }
    }
}

/// BM25's inverse document frequency.
fn rarity(holders: usize, total: usize) -> f32 {
    ((total as f32 + 1.0) / (holders.min(total) as f32 + 0.5)).ln()
}
