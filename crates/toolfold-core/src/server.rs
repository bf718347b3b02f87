//! One upstream's listing under the user's rules, with everything costly worked out once.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::boilerplate::Boilerplate;
use crate::finders::finders;
use crate::groups::Grouping;
use crate::names::{portable_name, tool_id};
use crate::parsed::{self, Audience, Defect, ParsedTool, parse_definition};
use crate::policy::Policy;
use crate::schema::Schema;
use crate::search::ServerIndex;
use crate::{Builtin, Listing, OwnTool, Risk, Rules, Tool, definition, native};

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
    /// Whether a tool is allowed, or may be once it is listed or reviewed, which should not change our own tools.
    pub(crate) allows_any: bool,
    pub(crate) boilerplate: Boilerplate,
    pub(crate) grouping: Grouping,
    pub(crate) index: ServerIndex,
}

impl Server {
    /// Applies `rules` to `listing`. A tool that cannot be used is skipped, with a warning.
    pub fn prepare(name: &str, listing: &Listing, rules: &Rules) -> Server {
        Server::from_intake(Intake::new(name, rules), listing)
    }

    /// As [`Self::prepare`], for the tools whose ids no upstream may take.
    pub(crate) fn prepare_builtins(name: &str, listing: &Listing, rules: &Rules) -> Server {
        Server::from_intake(Intake { takes_builtins: true, ..Intake::new(name, rules) }, listing)
    }

    fn from_intake(mut intake: Intake<'_>, listing: &Listing) -> Server {
        let Intake { server: name, rules, .. } = intake;
        for (position, json) in listing.tools.iter().map(|raw| raw.get()).enumerate() {
            if let Err(defect) = intake.take(json) {
                intake
                    .warnings
                    .push(format!("skipped tool {}: {defect}", parsed::label(json, position)));
            }
        }
        let Intake { mut tools, mut views, app_tools, held, warnings, allows_any, .. } = intake;

        let boilerplate = Boilerplate::find(&views);
        for view in &mut views {
            view.description = boilerplate.strip(&view.description);
        }
        for ((tool, view), finder) in tools.iter_mut().zip(&views).zip(finders(&views)) {
            tool.signature = definition::signature(tool, view, &boilerplate);
            tool.preview = definition::preview_to_store(tool, &boilerplate);
            tool.finder = finder;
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
            allows_any,
            boilerplate,
            listed_whole: !rules.derive_summaries && !describes_groups,
            index: ServerIndex::build(name, listing, rules, &views, &grouping),
            grouping,
        }
    }

    /// A server that has not been listed yet. It is advertised by its name and the user's summary.
    pub fn unlisted(name: &str, rules: &Rules) -> Server {
        Server {
            listed: false,
            listed_whole: false,
            allows_any: rules.allow_any(),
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

    /// Whether `tool` is in the host's tool list even when that is folded.
    pub fn always_lists(&self, tool: &Tool) -> bool {
        self.listed_whole || tool.is_pinned()
    }

    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    /// A line for each tool that was skipped.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// Sorts a listing's tools by what the rules make of them.
struct Intake<'a> {
    server: &'a str,
    rules: &'a Rules,
    policy: Policy<'a>,
    takes_builtins: bool,
    seen: HashSet<String>,
    tools: Vec<Tool>,
    /// One for each of `tools`.
    views: Vec<ParsedTool>,
    app_tools: Vec<Tool>,
    held: Vec<String>,
    allows_any: bool,
    warnings: Vec<String>,
}

impl<'a> Intake<'a> {
    fn new(server: &'a str, rules: &'a Rules) -> Intake<'a> {
        Intake {
            server,
            rules,
            policy: Policy::new(rules),
            takes_builtins: false,
            seen: HashSet::new(),
            tools: Vec::new(),
            views: Vec::new(),
            app_tools: Vec::new(),
            held: Vec::new(),
            allows_any: false,
            warnings: Vec::new(),
        }
    }

    fn take(&mut self, json: &str) -> Result<(), Defect> {
        let definition = parse_definition(json)?;
        let schema = Schema::read(&definition["inputSchema"]);
        let view = ParsedTool::new(&definition, &schema)?;
        let id = tool_id(self.server, &view.name);
        let risk = self.policy.risk(&view.name, &id, view.risk);
        if !self.policy.admits(&view.name, &id, risk) {
            return Ok(());
        }
        if Builtin::with_id(&id).is_some() && !self.takes_builtins {
            return Err(Defect::BuiltinId(id));
        }
        // Two names that are shortened alike are as bad as two equal ones: a host would refuse the list.
        if !self.seen.insert(portable_name(&id)) {
            return Err(Defect::Duplicate);
        }
        let pinned =
            view.audience == Audience::ModelWithConsent || self.policy.pins(&view.name, &id, risk);
        let allowed =
            !pinned && view.audience != Audience::App && self.policy.allows(&view.name, &id, risk);
        self.allows_any |= allowed;
        if self.rules.held.contains(&view.name) {
            self.held.push(id);
            return Ok(());
        }
        let has_our_name =
            OwnTool::named(&view.name).is_some() || Builtin::with_id(&view.name).is_some();
        let mut tool = Tool {
            server_length: self.server.len(),
            alias: Some(view.name.clone()),
            risk,
            pinned,
            allowed,
            has_view: view.has_view,
            repeatable: risk == Risk::Read || view.idempotent,
            json: json.to_owned(),
            required: schema.required_without_default(),
            structured_paths: schema.structured_paths(),
            signature: String::new(),
            preview: None,
            finder: None,
            repairs: native::repairs(&definition, &schema, (risk != view.risk).then_some(risk)),
            id,
        };
        if self.rules.prefix || has_our_name {
            tool.use_prefixed_name();
        }
        if view.audience == Audience::App {
            self.app_tools.push(tool);
        } else {
            self.tools.push(tool);
            self.views.push(view);
        }
        Ok(())
    }
}
