//! One upstream's listing under the user's rules, with everything costly worked out once.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::groups::Grouping;
use crate::line::first_sentence;
use crate::names::tool_id;
use crate::parsed::{self, Audience, ParsedTool};
use crate::policy::Policy;
use crate::search::ServerIndex;
use crate::{ACTIVATE_TOOL, Listing, Risk, Rules, Tool, boilerplate, definition};

/// A prepared upstream. It can be stored with any serde format, under [`FINGERPRINT`](crate::FINGERPRINT).
///
/// A tool that the rules deny leaves no trace in it, so no list, search or call can reach one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    name: String,
    listed: bool,
    instructions: Option<String>,
    warnings: Vec<String>,
    /// The tools that exist for the model. Groups and the search index refer to them by position.
    pub(crate) tools: Vec<Tool>,
    /// The tools that only the server's own views may call.
    pub(crate) app_tools: Vec<Tool>,
    /// The ids of the tools that await review.
    pub(crate) held: Vec<String>,
    /// Whether `deriveSummaries: false` leaves it unfolded.
    pub(crate) listed_whole: bool,
    pub(crate) grouping: Grouping,
    pub(crate) index: ServerIndex,
}

impl Server {
    /// Applies `rules` to `listing`. A tool that cannot be used is skipped, with a warning.
    pub fn prepare(name: &str, listing: &Listing, rules: &Rules) -> Server {
        let policy = Policy::new(rules);
        let (mut tools, mut views, mut app_tools) = (Vec::new(), Vec::new(), Vec::new());
        let (mut held, mut warnings, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (position, json) in listing.tools.iter().map(|raw| raw.get()).enumerate() {
            let (view, schema) = match ParsedTool::parse(json) {
                Ok(parsed) => parsed,
                Err(defect) => {
                    warnings
                        .push(format!("skipped tool {}: {defect}", parsed::label(json, position)));
                    continue;
                }
            };
            let id = tool_id(name, &view.name);
            if !policy.admits(&view.name, &id) {
                continue;
            }
            if !seen.insert(view.name.clone()) {
                warnings.push(format!(
                    "skipped tool \"{}\": an earlier tool has the same name",
                    view.name
                ));
            } else if rules.held.contains(&view.name) {
                held.push(id);
            } else {
                let mut tool = prepare_tool(id, json, &view, &schema, &policy);
                if !rules.prefix
                    && view.name != ACTIVATE_TOOL
                    && Risk::from_caller(&view.name).is_none()
                {
                    tool.alias = Some(view.name.clone());
                }
                if view.audience == Audience::App {
                    app_tools.push(tool);
                } else {
                    tools.push(tool);
                    views.push(view);
                }
            }
        }
        boilerplate::strip(&mut views);
        for (tool, view) in tools.iter_mut().zip(&views) {
            tool.signature =
                definition::signature(tool, &view.parameters, first_sentence(&view.description));
        }
        let grouping = Grouping::build(name, listing, rules, &views);
        let describes_groups = listing.tool_summaries.is_some()
            || !listing.groups.is_empty()
            || !rules.groups.is_empty()
            || rules.summary.is_some();
        Server {
            name: name.to_owned(),
            listed: true,
            instructions: listing.instructions.clone().filter(|text| !text.trim().is_empty()),
            warnings,
            tools,
            app_tools,
            held,
            listed_whole: !rules.derive_summaries && !describes_groups,
            index: ServerIndex::build(name, listing, rules, &views, &grouping),
            grouping,
        }
    }

    /// A server that has given no catalog yet. It is advertised by its name and the user's summary.
    pub fn unlisted(name: &str, rules: &Rules) -> Server {
        Server {
            listed: false,
            listed_whole: false,
            ..Server::prepare(name, &Listing::default(), rules)
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it was prepared from a listing.
    pub fn is_listed(&self) -> bool {
        self.listed
    }

    /// The tools that exist for the model, in the upstream's order.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    /// A line for each tool that was skipped.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

fn prepare_tool(
    id: String,
    json: &str,
    view: &ParsedTool,
    schema: &Value,
    policy: &Policy,
) -> Tool {
    let risk = policy.risk(&view.name, &id, view.risk);
    let mut tool = Tool {
        server_length: id.len() - view.name.len() - "__".len(),
        alias: None,
        risk,
        pinned: view.audience == Audience::ModelThroughHost || policy.pins(&view.name, &id),
        repeatable: risk == Risk::Read || view.idempotent,
        json: json.to_owned(),
        required: definition::required_without_default(schema),
        structured_paths: definition::structured_paths(schema),
        signature: String::new(),
        id,
    };
    tool.use_prefixed_name();
    tool
}
