//! The user's rules for one server: which tools exist for the model, and how they are treated.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use wildmatch::WildMatch;

use crate::names::{is_portable, respelled, tool_id};
use crate::{DeclaredGroup, Risk};

/// Everything besides its listing that decides how a server is prepared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rules {
    pub summary: Option<String>,
    pub keywords: Vec<String>,
    pub groups: Vec<DeclaredGroup>,
    /// A tool exists only if all of these admit it.
    pub filters: Vec<Filter>,
    /// A tool of a stronger risk does not exist.
    pub up_to: Risk,
    /// If there are any, a tool exists only if one of these admits it too. Those that do can also
    /// pin or allow it.
    pub any_of: Vec<Rules>,
    /// Globs of the tools that are always listed natively.
    pub pin: Vec<String>,
    /// Globs, on a bare name or an id, of the tools that the user lets run unasked. A pin wins.
    pub allow: Vec<String>,
    /// More of those, on the id alone. A profile's span servers, where one could name a tool `github__x`.
    pub allow_ids: Vec<String>,
    /// Corrections of a tool's risk, by glob. An exact name beats a glob; among globs the strongest risk wins.
    pub risk: Vec<(String, Risk)>,
    /// Whether natively listed tools carry their server's name.
    pub prefix: bool,
    /// When false, a server that describes no groups is listed whole.
    pub derive_summaries: bool,
    /// Approved risks by tool name: a tool is never weaker, unless `risk` says so.
    pub floors: BTreeMap<String, Risk>,
    /// Names of the tools that await review. They are hidden, and a call to one is refused.
    pub held: BTreeSet<String>,
}

/// Globs on a tool's bare name or its id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Filter {
    /// `None` admits every tool, and an empty list admits none.
    pub only: Option<Vec<String>>,
    pub deny: Vec<String>,
}

impl Default for Rules {
    fn default() -> Self {
        Rules {
            summary: None,
            keywords: Vec::new(),
            groups: Vec::new(),
            filters: Vec::new(),
            up_to: Risk::Destructive,
            any_of: Vec::new(),
            pin: Vec::new(),
            allow: Vec::new(),
            allow_ids: Vec::new(),
            risk: Vec::new(),
            prefix: true,
            derive_summaries: true,
            floors: BTreeMap::new(),
            held: BTreeSet::new(),
        }
    }
}

impl Rules {
    /// Whether they could allow a tool.
    pub(crate) fn allow_any(&self) -> bool {
        !self.allow.is_empty()
            || !self.allow_ids.is_empty()
            || self.any_of.iter().any(Self::allow_any)
    }
}

impl Filter {
    /// Whether the tool `name` of `server` matches `only` and not `deny`.
    pub fn admits(&self, server: &str, name: &str) -> bool {
        CompiledFilter::new(self).admits(name, &tool_id(server, name))
    }
}

/// [`Rules`] compiled once, to be asked about every tool of a server.
pub(crate) struct Policy<'a> {
    rules: &'a Rules,
    filters: Vec<CompiledFilter<'a>>,
    alternatives: Vec<Policy<'a>>,
    pins: Patterns<'a>,
    allowed: Patterns<'a>,
    allowed_ids: Patterns<'a>,
    /// Strongest risk first.
    corrections: [(Risk, Patterns<'a>); 3],
}

/// Names and globs. Plain names are hashed, so that a long list of them costs no more than a short one.
pub(crate) struct Patterns<'a> {
    names: HashSet<&'a str>,
    globs: Vec<WildMatch>,
}

struct CompiledFilter<'a> {
    only: Option<Patterns<'a>>,
    deny: Patterns<'a>,
}

impl<'a> Policy<'a> {
    pub(crate) fn new(rules: &'a Rules) -> Self {
        let corrected_to = |risk| {
            Patterns::new(rules.risk.iter().filter(|rule| rule.1 == risk).map(|rule| &rule.0))
        };
        Policy {
            rules,
            filters: rules.filters.iter().map(CompiledFilter::new).collect(),
            alternatives: rules.any_of.iter().map(Policy::new).collect(),
            pins: Patterns::new(&rules.pin),
            allowed: Patterns::new(&rules.allow),
            allowed_ids: Patterns::new(&rules.allow_ids),
            corrections: [Risk::Destructive, Risk::Write, Risk::Read]
                .map(|risk| (risk, corrected_to(risk))),
        }
    }

    pub(crate) fn admits(&self, name: &str, id: &str, risk: Risk) -> bool {
        risk <= self.rules.up_to
            && self.filters.iter().all(|filter| filter.admits(name, id))
            && (self.alternatives.is_empty()
                || self.alternatives.iter().any(|it| it.admits(name, id, risk)))
    }

    pub(crate) fn pins(&self, name: &str, id: &str, risk: Risk) -> bool {
        self.pins.matches_in_any_spelling(name, id)
            || self
                .alternatives
                .iter()
                .any(|it| it.admits(name, id, risk) && it.pins(name, id, risk))
    }

    pub(crate) fn allows(&self, name: &str, id: &str, risk: Risk) -> bool {
        self.allowed.matches(name, id)
            || self.allowed_ids.matches(id, id)
            || self
                .alternatives
                .iter()
                .any(|it| it.admits(name, id, risk) && it.allows(name, id, risk))
    }

    pub(crate) fn risk(&self, name: &str, id: &str, declared: Risk) -> Risk {
        let exact = self.corrections.iter().find(|(_, patterns)| patterns.spells_out(name, id));
        match exact
            .or_else(|| self.corrections.iter().find(|(_, patterns)| patterns.matches(name, id)))
        {
            Some((risk, _)) => *risk,
            None => self.rules.floors.get(name).map_or(declared, |floor| declared.max(*floor)),
        }
    }
}

impl<'a> Patterns<'a> {
    pub(crate) fn new(patterns: impl IntoIterator<Item = &'a String>) -> Self {
        let (globs, names): (Vec<&str>, Vec<&str>) = patterns
            .into_iter()
            .map(String::as_str)
            .partition(|pattern| pattern.contains(['*', '?']));
        Patterns {
            names: names.into_iter().collect(),
            globs: globs.into_iter().map(WildMatch::new).collect(),
        }
    }

    pub(crate) fn matches(&self, name: &str, id: &str) -> bool {
        self.spells_out(name, id)
            || self.globs.iter().any(|glob| glob.matches(name) || glob.matches(id))
    }

    /// Hosts spell a dot or a space as an underscore, and so do the guards that come from them.
    fn matches_in_any_spelling(&self, name: &str, id: &str) -> bool {
        self.matches(name, id)
            || !name.chars().all(is_portable) && self.matches(&respelled(name), &respelled(id))
    }

    fn spells_out(&self, name: &str, id: &str) -> bool {
        self.names.contains(name) || self.names.contains(id)
    }
}

impl<'a> CompiledFilter<'a> {
    fn new(filter: &'a Filter) -> Self {
        CompiledFilter {
            only: filter.only.as_ref().map(Patterns::new),
            deny: Patterns::new(&filter.deny),
        }
    }

    fn admits(&self, name: &str, id: &str) -> bool {
        let is_denied = self.deny.matches_in_any_spelling(name, id);
        self.only.as_ref().is_none_or(|only| only.matches(name, id)) && !is_denied
    }
}
