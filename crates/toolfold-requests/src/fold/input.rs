//! From an author's tools and options to a catalog.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use toolfold_core::{
    ACTIVATE_TOOL, Catalog, DeclaredGroup, Listing, Rules, Server, local_server_name,
};
use toolfold_json::{Json, Object};

use super::{FoldError, ungrouped};
use crate::{Method, json::Members};

/// Where the APIs and frameworks keep a function's schema, if not where MCP does.
const SCHEMA_MEMBERS: [&str; 4] =
    ["input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"];

/// What a server without a name is called. Further ones get a number.
const UNNAMED_SERVER: &str = "server";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Settings {
    pin: Option<Vec<String>>,
    groups: Option<BTreeMap<String, Box<RawValue>>>,
    pub(super) allow_unmatched: Option<bool>,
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
    /// Whether its key only tells it from other servers, and would say nothing to a model.
    #[serde(default)]
    unnamed: bool,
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

    pub(super) fn rules(&self) -> Result<Rules, FoldError> {
        let groups = self.groups.iter().flatten().map(|(name, text)| {
            let Written { summary, keywords, instructions, tools, .. } =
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
            unnamed: false,
            tools: decode(&subject, text)?,
        })
    }
}

/// Each of the author's groups is prepared as a server, so that a large one gets topics of its own.
/// The definitions of the ungrouped tools come with the catalog.
pub(super) fn catalog(
    tools: &str,
    shared: &Rules,
) -> Result<(Catalog, Vec<Box<RawValue>>), FoldError> {
    let mut ungrouped_tools = Vec::new();
    let mut owners = HashMap::new();
    let mut servers: Vec<Arc<Server>> = Vec::new();
    for (name, group) in groups(tools)? {
        let mut listing = Listing { instructions: group.instructions, ..Listing::default() };
        for tool in group.tools {
            let (tool_name, definition) = definition(tool);
            if let Some(tool_name) = tool_name {
                claim_name(&mut owners, tool_name, &name)?;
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
        if name == ungrouped::NAME {
            ungrouped_tools = listing.tools;
        }
    }
    Ok((Catalog::new(servers), ungrouped_tools))
}

/// `owners` has the group of each tool so far.
fn claim_name(
    owners: &mut HashMap<String, String>,
    name: String,
    group: &str,
) -> Result<(), FoldError> {
    match owners.insert(name.clone(), group.to_owned()) {
        None if name != ACTIVATE_TOOL => Ok(()),
        Some(other) if other != group => {
            Err(FoldError::SharedName { name, groups: [other, group.to_owned()] })
        }
        _ => Err(FoldError::DuplicateTool(name)),
    }
}

/// Those that have tools, by their tidied names. Keys that are tidied alike are one group.
fn groups(tools: &str) -> Result<BTreeMap<String, Written<Box<RawValue>>>, FoldError> {
    let invalid =
        |error| FoldError::Invalid(format!("the tools must be a list, or lists by group: {error}"));
    let by_key = match tools.trim_start() {
        list if list.starts_with('[') => {
            Object::new().with("", Json::parse(list).map_err(invalid)?)
        }
        other => Object::parse(other).map_err(invalid)?,
    };
    let mut groups: BTreeMap<String, Written<_>> = BTreeMap::new();
    let mut unnamed = Vec::new();
    for (key, text) in by_key.iter() {
        let name = if key.is_empty() { ungrouped::NAME.to_owned() } else { local_server_name(key) };
        let mut group = Written::read(&name, text.text())?;
        match groups.get_mut(&name) {
            _ if group.tools.is_empty() => {}
            _ if group.unnamed => unnamed.push(group),
            Some(namesake) => namesake.tools.append(&mut group.tools),
            None => groups.extend([(name, group)]),
        }
    }
    // The place of the ungrouped tools comes first, since its topics have the shortest names.
    let numbered = (2..).map(|number| format!("{UNNAMED_SERVER}{number}"));
    let names = [ungrouped::NAME, UNNAMED_SERVER].map(str::to_owned).into_iter().chain(numbered);
    let free = names.filter(|name| !groups.contains_key(name));
    let named: Vec<_> = unnamed.into_iter().zip(free).map(|(group, name)| (name, group)).collect();
    groups.extend(named);
    Ok(groups)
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
