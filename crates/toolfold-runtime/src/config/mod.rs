//! Toolfold's config: JSON with comments, in the shapes that hosts already use.
//!
//! Text becomes a [`Node`] tree, each server's node an [`Entry`] in one spelling, and that a [`ServerConfig`] with its
//! variables filled in. `toolfold init` reads hosts' files through the first two steps.

mod dialect;
mod entry;
mod error;
mod faulty;
mod file;
mod gateway;
mod host_rules;
mod keys;
mod mapping;
mod node;
mod oauth;
mod options;
mod profile;
mod rest;
mod results;
mod scripts;
mod server;
mod template;
mod tls;
mod variables;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use toolfold_core::{Mode, Scripts};

pub use self::dialect::Dialect;
pub use self::entry::{Entry, Transport};
pub use self::error::{ConfigError, EntryError, Problem};
pub use self::file::{Listed, SERVER_TABLES, entries};
pub use self::gateway::{Confidential, Gateway, Oidc};
pub use self::host_rules::{ALLOWED_LISTS, Effect, HostRules, Naming, ToolRule, remainders};
pub use self::mapping::{Mapping, Unmapped};
pub use self::node::{JSON_SYNTAX, Lines, Node, Value};
pub use self::oauth::{GrantType, OAuth, Resource};
pub use self::profile::{Profile, Uncombinable};
pub use self::rest::{Document, Rest, RestEntry};
pub use self::results::{DEFAULT_MAX_STORED_RESULT_BYTES, Results};
pub use self::server::{DEFAULT_TIMEOUT, Endpoint, ServerConfig};
pub use self::template::{Form, Part, Template};
pub(crate) use self::variables::canonical as canonical_variable;
pub use self::variables::{Variables, WORKSPACE_VARIABLE, Withheld, is_ambient};
pub use self::write::Inexpressible;

/// The JSON Schema of the config, for editors.
pub const SCHEMA: &str = include_str!("../../config.schema.json");
/// Room for a large screenshot or file in base64, and still a bound on what one upstream can make us hold.
pub const DEFAULT_MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The embedding model of `"search": "hybrid"`.
pub const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";
/// Claude Code keeps history beside its servers, which takes its file to tens of megabytes; no config is larger.
const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file that it was loaded from.
    pub path: Option<PathBuf>,
    pub mode: Mode,
    pub search: Search,
    pub max_message_bytes: usize,
    /// For the servers that do not say.
    pub results: Results,
    pub max_stored_result_bytes: usize,
    /// A build without the feature `scripts` has none, whatever this says.
    pub scripts: Scripts,
    /// By server name. Those that are switched off are left out.
    pub servers: BTreeMap<String, ServerConfig>,
    /// The names of those.
    pub switched_off: BTreeSet<String>,
    pub profiles: BTreeMap<String, Profile>,
    /// The address of the Redis or Valkey server that is the store. `None` is files.
    pub store: Option<Confidential>,
    pub gateway: Gateway,
    /// Why this is not what the file now says. The model is told, and no call is sent.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Search {
    #[default]
    Lexical,
    /// Words and an embedding model together.
    Hybrid { model: String },
}

impl Config {
    /// Reads the file at `path`, with this process's variables.
    pub fn load(path: &Path) -> Result<Config, ConfigError> {
        let config = read(&read_text(path)?, &Variables::of_process())
            .map_err(|problem| problem.in_file(path))?;
        Ok(config.kept_at(path))
    }

    /// Reads `text`, with this process's variables.
    pub fn parse(text: &str) -> Result<Config, ConfigError> {
        Config::parse_with(text, &Variables::of_process())
    }

    pub fn parse_with(text: &str, variables: &Variables) -> Result<Config, ConfigError> {
        read(text, variables).map_err(|problem| ConfigError::Invalid { path: None, problem })
    }

    /// Keeps child processes from inheriting `variable`, such as a model's key. An entry's `env` can still pass it.
    pub fn withhold(&mut self, variable: &str) {
        for server in self.servers.values_mut() {
            if let Ok(Endpoint::Process { withheld, .. }) = &mut server.endpoint {
                withheld.always.insert(variable.to_owned());
            }
        }
    }
}

impl Default for Config {
    fn default() -> Config {
        Config {
            path: None,
            mode: Mode::default(),
            search: Search::default(),
            max_message_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            results: Results::default(),
            max_stored_result_bytes: DEFAULT_MAX_STORED_RESULT_BYTES,
            scripts: Scripts::ReadAndAllowed,
            servers: BTreeMap::new(),
            switched_off: BTreeSet::new(),
            profiles: BTreeMap::new(),
            store: None,
            gateway: Gateway::default(),
            fault: None,
        }
    }
}

/// The text of a config file, which must be UTF-8.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let unreadable = |cause| ConfigError::Unreadable { path: path.to_owned(), cause };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(unreadable(io::Error::other(format!(
            "it is larger than {} MiB",
            MAX_FILE_BYTES >> 20
        ))));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line =
            memchr::memchr_iter(b'\n', &error.as_bytes()[..error.utf8_error().valid_up_to()])
                .count()
                + 1;
        Problem {
            line,
            key: String::new(),
            message: "not UTF-8; save the file with that encoding".to_owned(),
        }
        .in_file(path)
    })
}

fn read(text: &str, variables: &Variables) -> Result<Config, Problem> {
    file::read(&Node::from_json(text)?, variables)?.without_faults()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schema_has_every_key_of_toolfolds_own() {
        let schema: serde_json::Value = serde_json::from_str(SCHEMA).unwrap();
        let lacks = |at: &str, keys: &[&'static str]| -> Vec<_> {
            keys.iter()
                .copied()
                .filter(|key| schema.pointer(&format!("{at}/properties/{key}")).is_none())
                .collect()
        };
        let own = lacks("/definitions/server", &[options::KEYS, rest::KEYS].concat());
        assert_eq!([own, lacks("", file::KEYS)].concat(), [""; 0]);
    }
}
