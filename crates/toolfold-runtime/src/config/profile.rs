//! A profile: a selection of servers and tools, and what a project changes in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toolfold_core::{Filter, Risk, Rules, local_server_name};

use super::node::Node;
use super::variables::Variables;
use super::{Config, Listed, Problem, ServerConfig, keys};

/// A selection of servers and their tools, as it is in the folder that Toolfold was started for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// Those of the file, and those that a program may install. `None` selects every server.
    pub servers: Option<BTreeSet<String>>,
    /// For each of its servers.
    pub filter: Filter,
    /// It has no tool of a stronger risk.
    pub up_to: Option<Risk>,
    /// Globs on ids. A server that any of them names has only the tools that they match.
    pub keep: Vec<String>,
    /// Globs of the tools that are listed natively, besides those that their servers' entries pin.
    pub pin: Vec<String>,
    /// Globs on the ids of the tools that run unasked, besides those that their servers' entries allow.
    pub allow: Vec<String>,
}

/// A profile's name that could be taken for a combination's.
#[derive(Debug, thiserror::Error)]
#[error("has a name that is `*` or holds a `+`, so its profiles cannot be combined; rename {0:?}")]
pub struct Uncombinable(String);

/// In a mapping and in a combination, all that there is without a profile.
pub(super) const EVERY_SERVER: &str = "*";
/// Between the profiles in the name of a combination.
const AND: &str = " + ";
const LIMITS: &[(&str, Risk)] = &[("read", Risk::Read), ("write", Risk::Write)];
const KEYS: &[&str] =
    &["servers", "localServers", "only", "keep", "deny", "upTo", "pin", "allow", "projects"];
const PROJECT_KEYS: &[&str] = &["servers", "without", "keep", "deny", "pin", "allow", "allowBelow"];

impl Config {
    /// The name under which a session has what any of these profiles has, such as `a + b`.
    pub fn combination_of(&self, profiles: &[String]) -> Result<String, Uncombinable> {
        if profiles.len() > 1 {
            check_combinable(self.profiles.keys().map(String::as_str))?;
        }
        Ok(combination(profiles.iter().map(String::as_str)))
    }

    /// The profiles that `name` stands for. One that has left the config is left out.
    pub(crate) fn profiles_in<'a>(&self, name: &'a str) -> Vec<&'a str> {
        let exists = |name: &str| self.profiles.contains_key(name);
        if exists(name) {
            return vec![name];
        }
        let members = name.split(AND).filter(|_| name != EVERY_SERVER);
        members.filter(|member| *member == EVERY_SERVER || exists(member)).collect()
    }

    /// Those of them that have `server`.
    pub(crate) fn profiles_with<'a>(&self, name: Option<&'a str>, server: &str) -> Vec<&'a str> {
        let mut members = name.map(|name| self.profiles_in(name)).unwrap_or_default();
        members.retain(|member| self.profiles.get(*member).is_none_or(|it| it.has(server)));
        members
    }

    /// Whether a session could have several profiles.
    pub(crate) fn has_combinations(&self) -> bool {
        self.profiles.len() > 1 || self.gateway.oidc.iter().any(|oidc| oidc.mapping.combines)
    }
}

impl Profile {
    fn has(&self, server: &str) -> bool {
        self.servers.iter().all(|servers| servers.contains(server))
    }

    /// The `general` rules of `server` under this profile, or `None` if it leaves them as they are.
    pub fn rules_of(&self, server: &str, general: &Rules) -> Option<Rules> {
        let mut rules = general.clone();
        let prefix = format!("{server}__");
        let kept: Vec<_> = self.keep.iter().filter(|id| id.starts_with(&prefix)).cloned().collect();
        let is_selected = self.has(server);
        if let Some(limit) = self.up_to.filter(|_| is_selected) {
            rules.up_to = rules.up_to.min(limit);
        }
        if is_selected && self.filter != Filter::default() {
            rules.filters.push(self.filter.clone());
        }
        rules.filters.extend((!kept.is_empty()).then(|| Filter { only: Some(kept), deny: vec![] }));
        let concerns = |glob: &&String| can_match_ids_from(&prefix, glob);
        let is_bare = |glob: &&String| !glob.contains("__");
        rules.pin.extend(self.pin.iter().filter(|glob| concerns(glob) || is_bare(glob)).cloned());
        rules.allow_ids.extend(self.allow.iter().filter(concerns).cloned());
        (rules != *general).then_some(rules)
    }
}

/// The same profiles have the same name in any order.
pub(super) fn combination<'a>(profiles: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(profiles)).join(AND)
}

pub(super) fn check_combinable<'a>(
    mut names: impl Iterator<Item = &'a str>,
) -> Result<(), Uncombinable> {
    let is_ambiguous = |name: &&str| *name == EVERY_SERVER || name.contains('+');
    names.find(is_ambiguous).map_or(Ok(()), |name| Err(Uncombinable(name.to_owned())))
}

/// Reads a profile. `listed` are all the file's servers, and `on` those that are switched on.
pub(super) fn read(
    object: &Node,
    listed: &[Listed<'_>],
    on: &BTreeMap<String, ServerConfig>,
    variables: &Variables,
) -> Result<Profile, Problem> {
    let mut profile = Profile::default();
    let mut local = None;
    for (name, node) in object.members()? {
        match name.as_str() {
            "servers" => profile.servers = Some(server_names(node, listed)?),
            "localServers" => local = Some(local_server_names(node)?),
            "only" => profile.filter.only = Some(node.strings()?),
            "keep" => profile.keep = node.strings()?,
            "deny" => profile.filter.deny = node.strings()?,
            "upTo" => profile.up_to = Some(node.choice(LIMITS)?),
            "pin" => profile.pin = node.strings()?,
            "allow" => profile.allow = node.strings()?,
            "projects" => node.members()?.iter().try_for_each(check_project)?,
            _ => return Err(keys::unknown(name, node, KEYS)),
        }
    }
    if let Some(local) = &local {
        profile.servers.get_or_insert_with(|| on.keys().cloned().collect()).extend(local.clone());
    }
    if let Some(projects) = object.get("projects")
        && let Some((project, is_below)) = project_here(projects, variables)?
    {
        let list = |key| project.get(key).and_then(|list| list.strings().ok()).unwrap_or_default();
        let without = list("without");
        // A server that has been removed since is no reason to stop every other.
        let servers = profile.servers.get_or_insert_with(|| on.keys().cloned().collect());
        servers.extend(list("servers"));
        servers.retain(|name| !without.contains(name));
        profile.allow.retain(|id| !without.contains(id));
        profile.allow.extend(list("allowBelow"));
        profile.allow.extend(if is_below { Vec::new() } else { list("allow") });
        profile.pin.extend(list("pin"));
        profile.filter.deny.extend(list("deny"));
        // A project's list for a server takes the place of the profile's.
        let kept = list("keep");
        let server_of = |id: &str| id.split_once("__").map(|(server, _)| server.to_owned());
        profile.keep.retain(|id| kept.iter().all(|own| server_of(own) != server_of(id)));
        profile.keep.extend(kept);
    }
    let exists = |name: &String| on.contains_key(name) || local.iter().any(|it| it.contains(name));
    profile.servers.iter_mut().for_each(|servers| servers.retain(exists));
    Ok(profile)
}

fn server_names(list: &Node, listed: &[Listed<'_>]) -> Result<BTreeSet<String>, Problem> {
    let name = |item: &Node| {
        let given = item.string()?;
        let server = Listed::find(listed, given).map(|server| server.name.clone());
        server.ok_or_else(|| {
            let name = toolfold_core::server_name(given);
            item.problem(format!(
                "names the server {name}, which is not in this file; one that your own program \
                 installs goes in `localServers`"
            ))
        })
    };
    list.list()?.iter().map(name).collect()
}

/// They are installed after the file is read, so they cannot be checked.
fn local_server_names(list: &Node) -> Result<BTreeSet<String>, Problem> {
    Ok(list.strings()?.iter().map(|name| local_server_name(name)).collect())
}

/// A slip in one project's part is reported in every folder.
fn check_project((folder, project): &(String, Node)) -> Result<(), Problem> {
    if !Path::new(folder).has_root() {
        return Err(project.problem("must be the whole path of a folder"));
    }
    project.members()?.iter().try_for_each(|(name, node)| match PROJECT_KEYS.contains(&&**name) {
        true => node.strings().map(drop),
        false => Err(keys::unknown(name, node, PROJECT_KEYS)),
    })
}

/// The nearest project at or above the workspace, and whether it is above.
fn project_here<'a>(
    projects: &'a Node,
    variables: &Variables,
) -> Result<Option<(&'a Node, bool)>, Problem> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let workspace = variables.workspace();
    let workspace =
        real(&workspace.map_err(|why| projects.problem(format!("cannot be applied: {why}")))?);
    let known = projects.members()?.iter();
    let known: BTreeMap<PathBuf, _> = known.map(|(at, node)| (real(at.as_ref()), node)).collect();
    let home = variables.user_home().ok().map(|home| real(home.as_ref()));
    for (height, folder) in workspace.ancestors().enumerate() {
        // What is private to the home folder is not meant for everything in it.
        if height > 0 && (Some(folder) == home.as_deref() || folder.parent().is_none()) {
            break;
        }
        if let Some(project) = known.get(folder) {
            return Ok(Some((project, height > 0)));
        }
        // Another checkout is another project. In a worktree, `.git` is a file.
        if folder.join(".git").is_dir() {
            break;
        }
    }
    Ok(None)
}

/// A server that a profile's globs cannot concern is not prepared again for that profile.
fn can_match_ids_from(prefix: &str, glob: &str) -> bool {
    match glob.split_once(['*', '?']) {
        Some((start, _)) => start.starts_with(prefix) || prefix.starts_with(start),
        None => glob.starts_with(prefix),
    }
}
