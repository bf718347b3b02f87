//! The top level of a config: Toolfold's settings, its profiles, and wherever a host keeps its servers.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use toolfold_core::{Filter, Mode, Rules, hashed_server_name, is_in_another_script, server_name};

use super::dialect::Dialect;
use super::entry::Entry;
use super::host_rules::HostRules;
use super::node::Node;
use super::variables::{self, Variables};
use super::{
    Config, DEFAULT_MODEL, Endpoint, Problem, Search, ServerConfig, Template, gateway, keys,
    profile, results,
};
use crate::Secrets;

/// Toolfold's top-level keys. A new one goes here, in `Reader::setting` and in `config.schema.json`.
pub(super) const KEYS: &[&str] = &[
    "mcpServers",
    "mode",
    "search",
    "deriveSummaries",
    "maxMessageBytes",
    "results",
    "maxStoredResultBytes",
    "scripts",
    "profiles",
    "store",
    "gateway",
];
/// Hosts' top-level keys that resemble ours.
const FOREIGN_KEYS: &[&str] = &["model", "models", "preview", "excludeTools"];
const MODES: &[(&str, Mode)] =
    &[("auto", Mode::Auto), ("fold", Mode::Fold), ("grow", Mode::Grow), ("flat", Mode::Flat)];

/// The objects in which hosts keep their servers. Toolfold's own comes first.
pub const SERVER_TABLES: &[&[&str]] = &[
    &["mcpServers"],
    &["servers"],
    &["mcp_servers"],
    &["context_servers"],
    &["mcp", "servers"],
    &["mcp"],
];

/// A server's entry and its place in a file.
pub struct Listed<'a> {
    /// One of [`SERVER_TABLES`], or nothing in a file of bare entries.
    pub table: &'static [&'static str],
    pub key: &'a str,
    pub node: &'a Node,
    /// The server's name, which is empty if the key cannot make one.
    pub name: String,
}

struct Reader<'a> {
    variables: &'a Variables,
    config: Config,
    defaults: Rules,
    /// The variables that the config uses, which only the servers that they are given to inherit.
    given: BTreeSet<String>,
}

impl<'a> Listed<'a> {
    /// The server that a user means by `given`: its key, or its name in any spelling.
    pub fn find<'all>(all: &'all [Listed<'a>], given: &str) -> Option<&'all Listed<'a>> {
        let name = server_name(given);
        let by_key = all.iter().find(|server| server.key == given);
        by_key.or_else(|| all.iter().find(|server| server.name == name))
    }
}

/// Every server entry of a file, in any host's layout.
pub fn entries(root: &Node) -> Result<Vec<Listed<'_>>, Problem> {
    let mut listed = Vec::new();
    for &table in SERVER_TABLES {
        for (key, node) in root.at(table).map(Node::members).transpose()?.unwrap_or_default() {
            // Gemini CLI and VS Code keep settings under `mcp`, where opencode keeps servers.
            if table != ["mcp"] || node.is_object() && key != "servers" {
                listed.push(Listed { table, key, node, name: server_name(key) });
            } else {
                keys::refuse_misplaced(key, node)?;
            }
        }
    }
    if !SERVER_TABLES.iter().any(|table| root.at(table).is_some()) {
        let bare = root
            .members()?
            .iter()
            .filter(|(key, node)| !KEYS.contains(&key.as_str()) && is_entry(node));
        listed.extend(bare.map(|(key, node)| Listed {
            table: &[],
            key,
            node,
            name: server_name(key),
        }));
    }
    // A key in another script may leave nothing of a name, or the same as another key.
    let (foreign, latin): (Vec<_>, Vec<_>) =
        listed.iter_mut().partition(|server| is_in_another_script(server.key));
    let mut taken: HashSet<_> = latin.iter().map(|server| server.name.clone()).collect();
    for server in foreign {
        if server.name.is_empty() || !taken.insert(server.name.clone()) {
            server.name = hashed_server_name(server.key);
        }
    }
    Ok(listed)
}

pub(super) fn read(root: &Node, variables: &Variables) -> Result<Config, Problem> {
    let mut reader = Reader {
        variables,
        config: Config::default(),
        defaults: Rules::default(),
        given: BTreeSet::new(),
    };
    let listed = entries(root)?;
    // Zed and opencode have a `search`, `profiles` or `mode` of their own.
    let is_foreign = root.get("mcpServers").is_none()
        && ["context_servers", "mcp"].iter().any(|key| root.get(key).is_some());
    let is_bare = listed.first().is_some_and(|first| first.table.is_empty());
    for (name, node) in root.members()? {
        if SERVER_TABLES.iter().any(|table| table[0] == name)
            || is_bare && is_entry(node) && !KEYS.contains(&name.as_str())
        {
            continue;
        }
        if !is_foreign || name == "mode" && !node.is_object() {
            reader.setting(name, node, root)?;
        } else {
            keys::refuse_misplaced(name, node)?;
        }
    }
    reader.servers(root, &listed)?;
    if let Some(profiles) = root.get("profiles").filter(|_| !is_foreign) {
        for (name, node) in profiles.members()? {
            let profile = profile::read(node, &listed, &reader.config.servers, variables)?;
            reader.config.profiles.insert(name.clone(), profile);
        }
    }
    Ok(reader.finish())
}

impl Reader<'_> {
    fn setting(&mut self, name: &str, node: &Node, root: &Node) -> Result<(), Problem> {
        match name {
            "mode" => self.config.mode = node.choice(MODES)?,
            "search" => self.config.search = search(node)?,
            "deriveSummaries" => self.defaults.derive_summaries = node.bool()?,
            "maxMessageBytes" => self.config.max_message_bytes = node.count()?,
            "results" => self.config.results = results::read(node)?,
            "maxStoredResultBytes" => self.config.max_stored_result_bytes = node.count()?,
            "scripts" => self.config.scripts = super::scripts::read(node)?,
            "store" => self.config.store = gateway::store(node, &mut |it| self.expand(it))?,
            "gateway" => {
                let profiles = root.get("profiles");
                self.config.gateway = gateway::read(node, profiles, &mut |it| self.expand(it))?;
            }
            // Profiles name servers, so they are read after them.
            "profiles" => {}
            "command" | "url" => {
                return Err(node.problem("belongs in a named entry, inside `mcpServers`"));
            }
            _ if FOREIGN_KEYS.contains(&name) => {}
            _ => {
                keys::refuse_misplaced(name, node)?;
                keys::refuse_near_miss(
                    name,
                    node,
                    KEYS.iter().copied().chain(["disabledMcpServers"]).filter(|key| *key != name),
                )?;
                // Claude Code's status line and hooks are commands too.
                if is_entry(node)
                    && node.get("type").is_none_or(|kind| kind.string() != Ok("command"))
                {
                    return Err(node.problem("looks like a server; put it inside `mcpServers`"));
                }
            }
        }
        Ok(())
    }

    /// A setting's text. Its variables are Toolfold's own secrets, which no server inherits.
    fn expand(&mut self, node: &Node) -> Result<String, Problem> {
        let template = Template::parse(node.string()?, Dialect::OWN.value_forms);
        self.given.extend(template.variables().map(str::to_owned));
        let expanded = self.variables.expand(&template, &mut Secrets::default());
        expanded.map_err(|reason| node.problem(format!("cannot be filled in: {reason}")))
    }

    fn servers(&mut self, root: &Node, listed: &[Listed<'_>]) -> Result<(), Problem> {
        let mut rules = HostRules::default();
        rules.read(root)?;
        let mut names = BTreeMap::new();
        for &Listed { table, key, node, ref name } in listed {
            if !node.is_object() {
                keys::refuse_misplaced(key, node)?;
            }
            if name.is_empty() {
                return Err(node.problem("needs a letter or a digit, to make the server's name"));
            }
            if let Some(first) = names.insert(name.clone(), node) {
                let (other, line) = (&first.key, first.line);
                return Err(node.problem(format!(
                    "and `{other}` on line {line} both name the server {name}; rename one"
                )));
            }
            let timeout_unit = match table {
                ["context_servers"] => Some(Duration::from_secs(1)),
                ["mcp"] => Some(Duration::from_millis(1)),
                _ => None,
            };
            let (mut server, is_off) = match self.server(name, node, timeout_unit) {
                Ok(read) => read,
                Err(problem) => ServerConfig::faulty(name.clone(), node, problem, &mut self.given),
            };
            server.rules.filters.extend(Some(rules.filter(key)).filter(narrows));
            server.rules.keywords.extend(is_in_another_script(key).then(|| key.to_owned()));
            if is_off || rules.disables(key) {
                self.config.switched_off.insert(name.clone());
            } else {
                self.config.servers.insert(name.clone(), server);
            }
        }
        Ok(())
    }

    /// The server, and whether its entry switches it off.
    fn server(
        &mut self,
        name: &str,
        node: &Node,
        timeout_unit: Option<Duration>,
    ) -> Result<(ServerConfig, bool), Problem> {
        let entry = Entry::read(node, &Dialect { timeout_unit, ..Dialect::OWN })?;
        let Reader { defaults, variables, given, .. } = self;
        let server = ServerConfig::resolve(name.to_owned(), &entry, defaults, variables, given)?;
        Ok((server, entry.disabled))
    }

    fn finish(mut self) -> Config {
        self.given.retain(|name| !variables::is_ambient(name));
        let given = Arc::new(self.given);
        for server in self.config.servers.values_mut() {
            if let Ok(Endpoint::Process { withheld, .. }) = &mut server.endpoint {
                withheld.given = Arc::clone(&given);
            }
        }
        self.config.withhold("TOOLFOLD_TOKEN");
        self.config
    }
}

fn is_entry(node: &Node) -> bool {
    ["command", "url", "httpUrl", "serverUrl", "openapi"].iter().any(|key| node.get(key).is_some())
}

fn narrows(filter: &Filter) -> bool {
    filter.only.is_some() || !filter.deny.is_empty()
}

/// `"lexical"`, `"hybrid"`, or `{"model": NAME}` for hybrid search with another model.
fn search(node: &Node) -> Result<Search, Problem> {
    let Ok(members) = node.members() else {
        let is_hybrid = node.choice(&[("lexical", false), ("hybrid", true)])?;
        return Ok(if is_hybrid {
            Search::Hybrid { model: DEFAULT_MODEL.to_owned() }
        } else {
            Search::Lexical
        });
    };
    if let Some((name, node)) = members.iter().find(|(name, _)| name != "model") {
        return Err(keys::unknown(name, node, &["model"]));
    }
    Ok(Search::Hybrid {
        model: node.get("model").map_or(Ok(DEFAULT_MODEL), Node::string)?.to_owned(),
    })
}
