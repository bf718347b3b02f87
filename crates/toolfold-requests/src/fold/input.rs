//! From an author's tools and options to a catalog.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use toolfold_core::{
    ACTIVATE_TOOL, Catalog, DeclaredGroup, Listing, Rules, Server, local_server_name,
};
use toolfold_json::{Json, Object};

use super::FoldError;
use crate::{Method, json::Members};

/// The group of tools that come as a plain list.
const UNGROUPED: &str = "tools";
/// Where the APIs and frameworks keep a function's schema, if not where MCP does.
const SCHEMA_MEMBERS: [&str; 4] =
    ["input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Settings {
    pin: Option<Vec<String>>,
    groups: Option<BTreeMap<String, Box<RawValue>>>,
    pub(super) saved: Option<String>,
    pub(super) method: Option<Method>,
    pub(super) token_budget: Option<usize>,
}

/// A group as the author writes it: of definitions among the tools, and of names in the options.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written<Member> {
    summary: Option<String>,
    keywords: Option<Vec<String>>,
    instructions: Option<String>,
    tools: Vec<Member>,
}

impl Settings {
    pub(super) fn read(text: &str) -> Result<Self, FoldError> {
        let settings: Self = decode("the options", text)?;
        if settings.method == Some(Method::Stable) {
            return Err(FoldError::Invalid("a fold's method is native or append".into()));
        }
        Ok(settings)
    }

    fn rules(&self) -> Result<Rules, FoldError> {
        let groups = self.groups.iter().flatten().map(|(name, text)| {
            let Written { summary, keywords, instructions, tools } =
                Written::read(name, text.get())?;
            let (name, keywords) = (name.clone(), keywords.unwrap_or_default());
            Ok(DeclaredGroup { name, summary, keywords, instructions, tools, ..Default::default() })
        });
        let groups = groups.collect::<Result<_, FoldError>>()?;
        Ok(Rules {
            groups,
            pin: self.pin.clone().unwrap_or_default(),
            prefix: false,
            ..Rules::default()
        })
    }
}

impl<Member: DeserializeOwned> Written<Member> {
    /// A list stands for a group that has nothing but its tools.
    fn read(name: &str, text: &str) -> Result<Self, FoldError> {
        let subject = format!("the group {name:?}");
        if text.starts_with('{') {
            return decode(&subject, text);
        }
        Ok(Self {
            summary: None,
            keywords: None,
            instructions: None,
            tools: decode(&subject, text)?,
        })
    }
}

/// Each of the author's groups is prepared as a server, so that a large one gets topics of its own.
pub(super) fn catalog(tools: &str, settings: &Settings) -> Result<Catalog, FoldError> {
    let shared = settings.rules()?;
    let mut names = HashSet::from([ACTIVATE_TOOL.to_owned()]);
    let mut servers: Vec<Arc<Server>> = Vec::new();
    for (key, group) in groups(tools)? {
        let name = local_server_name(&key);
        if servers.iter().any(|server| server.name() == name) {
            return Err(FoldError::Invalid(format!("two groups would both be named {name}")));
        }
        let mut listing = Listing { instructions: group.instructions, ..Listing::default() };
        for tool in group.tools {
            let (name, definition) = definition(tool);
            if let Some(name) = name.filter(|name| !names.insert(name.clone())) {
                return Err(FoldError::DuplicateTool(name));
            }
            listing.tools.push(definition);
        }
        let keywords = group.keywords.unwrap_or_default();
        let rules = Rules { summary: group.summary, keywords, ..shared.clone() };
        let server = Server::prepare(&name, &listing, &rules);
        if let Some(warning) = server.warnings().first() {
            return Err(FoldError::Schema(warning.trim_start_matches("skipped ").to_owned()));
        }
        servers.push(Arc::new(server));
    }
    Ok(Catalog::new(servers))
}

fn groups(tools: &str) -> Result<Vec<(String, Written<Box<RawValue>>)>, FoldError> {
    let tools = tools.trim_start();
    if tools.starts_with('[') {
        return Ok(vec![(UNGROUPED.to_owned(), Written::read(UNGROUPED, tools)?)]);
    }
    let by_name = Object::parse(tools).map_err(|error| {
        FoldError::Invalid(format!("the tools must be a list, or lists by group: {error}"))
    })?;
    if by_name.is_empty() {
        return groups("[]");
    }
    by_name
        .iter()
        .map(|(key, group)| Ok((key.to_owned(), Written::read(key, group.text())?)))
        .collect()
}

/// A tool of any API as MCP would define it, and its name. The catalog judges what is no tool.
fn definition(written: Box<RawValue>) -> (Option<String>, Box<RawValue>) {
    let Ok(outer) = Object::parse(written.get()) else { return (None, written) };
    let is_wrapped = outer.has("function");
    let mut tool = outer.object("function").unwrap_or(outer);
    let name = tool.decode("name");
    let member = SCHEMA_MEMBERS.into_iter().find(|member| tool.has(member));
    let schema: Option<Json> = member.and_then(|member| tool.remove(member));
    if let Some(schema) = schema.filter(|_| !tool.has("inputSchema")) {
        tool.set("inputSchema", schema);
    } else if !is_wrapped {
        return (name, written);
    }
    (name, tool.text().to_raw())
}

fn decode<T: DeserializeOwned>(subject: &str, text: &str) -> Result<T, FoldError> {
    serde_json::from_str(text)
        .map_err(|error| FoldError::Invalid(format!("cannot read {subject}: {error}")))
}
