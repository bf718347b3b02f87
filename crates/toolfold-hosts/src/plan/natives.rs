//! The tools that Toolfold will list to a host under names of their own, as the planned config has it.

use std::path::Path;

use toolfold_core::{Catalog, Filter, Mode, Rules, Tool};
use toolfold_runtime::Config;
use toolfold_runtime::config::WORKSPACE_VARIABLE;
use wildmatch::WildMatch;

use super::Attempt;
use super::sites::{Served, Site};
use crate::error::HostsError;
use crate::limits::covers;
use crate::proxy_entry::listed_pattern;
use crate::rules::{Verdict, is_glob};
use crate::treatment::{Case, is_contained};

/// A tool that the host will see under a name of its own, or a class of them.
pub(super) struct Native<'a> {
    /// A name or a glob.
    pub(super) listed: String,
    pub(super) is_contained: bool,
    /// Whether the config's `allow` has it.
    is_allowed: bool,
    is_pinned: bool,
    /// What the host did with it before its server moved.
    pub(super) before: Option<(&'a Served<'a>, &'a Case)>,
}

impl Attempt<'_> {
    /// The tools that the planned config lists natively at `site`, and the globs of the ids that it allows there.
    pub(super) fn natives<'s>(
        &self,
        site: &'s Site<'s>,
        profile: &str,
    ) -> Result<(Vec<Native<'s>>, Vec<WildMatch>), HostsError> {
        let scope = &self.survey.scopes[site.scope];
        let nowhere = std::path::absolute(Path::new("/"))?;
        let folder = scope.project.as_ref().unwrap_or(&nowhere).to_string_lossy();
        let variables = [(WORKSPACE_VARIABLE, folder)].into_iter().collect();
        let mut config = Config::parse_with(&self.config.json.to_string(), &variables)?;
        let profile = config.profiles.remove(profile).unwrap_or_default();
        config.servers.retain(|name, _| profile.servers.iter().all(|all| all.contains(name)));
        for (name, server) in &mut config.servers {
            server.rules = profile.rules_of(name, &server.rules).unwrap_or(server.rules.clone());
        }
        let rules = |tool: &Tool| &config.servers[tool.server()].rules;
        let is_shown = |tool: &Tool| {
            tool.risk() <= rules(tool).up_to
                && rules(tool).filters.iter().all(|it| it.admits(tool.server(), tool.name()))
        };
        let chosen =
            self.catalog.servers().iter().filter(|it| config.servers.contains_key(it.name()));
        let catalog = Catalog::new(chosen.cloned().collect());
        let given = self.survey.proxy(site.scope).and_then(|it| it.option("--mode")?.parse().ok());
        let mode = given.unwrap_or(config.mode);
        let is_whole = catalog.servers().len() == config.servers.len() || mode != Mode::Auto;
        let lists_all = mode == Mode::Grow || is_whole && catalog.would_be_flat(mode, &is_shown);

        let mut natives = Vec::new();
        let grammar = scope.host.rules.grammar;
        for served in &site.served {
            let (name, treatment) = (&served.placed.name, &served.treatment);
            let is_listed = self.tools_of(name).is_some();
            let classes = treatment.cases.iter().filter(|(tools, case)| {
                case.risk.is_none()
                    && case.verdict != Verdict::Deny
                    && covers(&treatment.limits.pin, tools)
            });
            let mut classes: Vec<_> = classes.collect();
            // Where the last rule wins, an exception must come after its glob.
            classes.sort_by_key(|(tools, _)| !is_glob(tools));
            for (tools, case) in classes {
                let is_guard = case.verdict != Verdict::Allow && grammar.has_globs();
                let listed = match is_glob(tools) {
                    true if is_listed && !is_guard => continue,
                    true if is_listed => format!("{name}__{tools}"),
                    // The `_` may stand for a dot, and Toolfold's name for such a tool ends in a hash.
                    false if !is_listed && is_guard && tools.contains('_') => {
                        listed_pattern(name, &format!("{tools}*"))
                    }
                    _ => listed_pattern(name, tools),
                };
                let id = format!("{name}__{tools}");
                let is_allowed =
                    config.servers.get(name).is_some_and(|it| allows(&it.rules, name, tools, &id));
                let before = Some((served, case));
                natives.push(Native {
                    listed,
                    is_contained: false,
                    is_allowed,
                    is_pinned: true,
                    before,
                });
            }
        }
        for server in catalog.servers() {
            let unpinned =
                Filter { only: None, deny: config.servers[server.name()].rules.pin.clone() };
            for tool in server.tools() {
                let is_pinned = tool.is_pinned()
                    || !unpinned.deny.is_empty() && !unpinned.admits(server.name(), tool.name());
                if (lists_all || is_pinned || server.always_lists(tool)) && is_shown(tool) {
                    let served = site.find(server.name());
                    natives.push(Native {
                        listed: tool.listed_name().to_owned(),
                        is_contained: is_contained(tool),
                        is_allowed: allows(rules(tool), server.name(), tool.name(), tool.id()),
                        is_pinned,
                        before: served
                            .and_then(|it| Some((it, it.treatment.cases.get(tool.name())?))),
                    });
                }
            }
        }
        Ok((natives, profile.allow.iter().map(|glob| WildMatch::new(glob)).collect()))
    }
}

impl Native<'_> {
    pub(super) fn wanted(&self) -> Verdict {
        match self.before.map_or(Verdict::Usual, |(_, case)| case.verdict) {
            // A pin wins over `allow`, unless the host itself approved the tool.
            Verdict::Usual if self.is_allowed && !self.is_pinned => Verdict::Allow,
            Verdict::Allow if !self.is_allowed => Verdict::Usual,
            verdict => verdict,
        }
    }
}

/// Whether `allow` has the tool, pinned or not.
fn allows(rules: &Rules, server: &str, tool: &str, id: &str) -> bool {
    Filter { only: Some(rules.allow.clone()), deny: Vec::new() }.admits(server, tool)
        || rules.allow_ids.iter().any(|glob| WildMatch::new(glob).matches(id))
}
