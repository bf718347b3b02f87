//! An entry that cannot be read spoils its own server, which cannot be started and says why.

use std::collections::BTreeSet;
use std::path::Path;

use super::node::{Node, Value};
use super::{
    Config, ConfigError, Dialect, EntryError, Problem, ServerConfig, Template, Variables, file,
    read_text,
};

impl Config {
    /// As [`Config::load`], but a fault inside a server's entry is that server's alone: see [`ServerConfig::fault`].
    pub fn load_leniently(path: &Path) -> Result<Config, ConfigError> {
        Config::parse_leniently(&read_text(path)?, path)
    }

    /// The same for `text`, as the file at `path` would hold it.
    pub fn parse_leniently(text: &str, path: &Path) -> Result<Config, ConfigError> {
        let read =
            Node::from_json(text).and_then(|root| file::read(&root, &Variables::of_process()));
        let mut config = read.map_err(|problem| problem.in_file(path))?;
        for server in config.servers.values_mut() {
            if let Err(EntryError::Faulty { file, .. }) = &mut server.endpoint {
                *file = path.to_owned();
            }
        }
        Ok(config.kept_at(path))
    }

    /// Fails with the first fault in a server's entry.
    pub(super) fn without_faults(self) -> Result<Config, Problem> {
        let problems = self.servers.values().filter_map(|server| match &server.endpoint {
            Err(EntryError::Faulty { problem, .. }) => Some(problem),
            _ => None,
        });
        match problems.min_by_key(|problem| problem.line) {
            Some(first) => Err(first.clone()),
            None => Ok(self),
        }
    }
}

impl ServerConfig {
    /// Why its entry cannot be read. Such a server has no tools, since a slip may have been meant to hide some.
    pub fn fault(&self) -> Option<&EntryError> {
        self.endpoint.as_ref().err().filter(|error| matches!(error, EntryError::Faulty { .. }))
    }

    /// The server of an entry that cannot be read, and whether that is switched off.
    pub(super) fn faulty(
        name: String,
        entry: &Node,
        problem: Problem,
        given: &mut BTreeSet<String>,
    ) -> (ServerConfig, bool) {
        note_variables(entry, given);
        let says = |key, value| entry.get(key).is_some_and(|switch| switch.bool() == Ok(value));
        let fault = EntryError::Faulty { file: "config".into(), problem };
        (ServerConfig::new(name, Err(fault)), says("disabled", true) || says("enabled", false))
    }
}

/// Its secrets must not reach the other servers meanwhile. Any text may name a variable, as in `passEnv`.
fn note_variables(node: &Node, given: &mut BTreeSet<String>) {
    match &node.value {
        Value::String(text) => {
            let template = Template::parse(text, Dialect::OWN.value_forms);
            given.extend(template.variables().map(str::to_owned));
            let is_name = text.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
            given.extend(is_name.then(|| text.clone()));
        }
        Value::List(items) => items.iter().for_each(|item| note_variables(item, given)),
        Value::Object(members) => members.iter().for_each(|(_, it)| note_variables(it, given)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
