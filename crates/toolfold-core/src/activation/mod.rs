//! The activate tool's replies. Activation only reads: the same request always gets the same reply.

mod by_group;
mod by_name;
mod by_query;
mod overview;
mod pages;
mod reply;
mod request;

use std::collections::{BTreeMap, HashSet};

use pages::Pages;
pub use reply::ActivationReply;
use reply::NextPage;
pub use request::{Activation, ActivationError};

use crate::line::line_within;
use crate::nearest::nearest;
use crate::resolve::MAX_ECHOED_NAME;
use crate::{Catalog, Group, OwnTool, Server, Similarity, Tool, Via, clean_line};

/// Each name can cost a whole definition, and no model needs more of them at once.
const MAX_NAMES: usize = 100;

/// Finding the nearest names reads the whole catalog, so further unknown ones get none.
const MAX_CORRECTED_NAMES: usize = 8;

/// Room for why a server is down, the end of its log, and what to do.
const TROUBLE_ROOM: usize = 900;

/// Nothing is remembered between activations, so a page alone is one of the list of groups.
const PAGE_ALONE: &str = "There is no such page. Repeat the same query, group or tools with page.";

/// What the runtime knows that the catalog does not.
#[derive(Debug, Default)]
pub struct ActivationContext {
    /// By server: why it is down, and what to do.
    pub troubles: BTreeMap<String, String>,
    pub similarity: Option<Similarity>,
    /// A line to add to the reply.
    pub notice: Option<String>,
    /// The front adds [`ActivationReply::tools`] to the model's request as real tools, so the text only names them.
    pub loads_tools: bool,
}

/// A reply being written.
struct Draft<'a> {
    catalog: &'a Catalog,
    context: &'a ActivationContext,
    pages: Pages,
    unknown: Vec<String>,
    /// The servers whose state has been told.
    reported: HashSet<&'a str>,
}

impl Catalog {
    /// Answers the activate tool. Named tools come first, then a query's matches or else the named groups.
    pub fn activate(
        &self,
        activation: &Activation,
        context: &ActivationContext,
    ) -> ActivationReply {
        if activation.tools.len() + activation.groups.len() > MAX_NAMES {
            return ActivationReply::error(format!(
                "Name at most {MAX_NAMES} tools and groups at a time."
            ));
        }
        let pages = Pages::new(activation.page.unwrap_or(1).max(1));
        let mut draft =
            Draft { catalog: self, context, pages, unknown: Vec::new(), reported: HashSet::new() };
        let query = activation.query.as_deref().map(str::trim).filter(|query| !query.is_empty());
        let (tools, groups, refused) = draft.look_up(activation);
        let shortened = draft.define(&tools);
        match query {
            Some(query) => draft.answer(query, &groups),
            None if !groups.is_empty() => draft.open(&groups),
            None if tools.is_empty() && !refused => draft.overview(),
            None => {}
        }
        draft.complete(&shortened);
        let is_by_name = query.is_none() && groups.is_empty();
        let is_bare = is_by_name && tools.is_empty();
        let mut reply = match draft.finish(refused && is_bare) {
            Ok(reply) => reply,
            Err(_) if is_bare && !refused => ActivationReply::error(PAGE_ALONE.to_owned()),
            Err(last) => ActivationReply::error(format!(
                "There is no such page. The last one is page:{last}."
            )),
        };
        // A model that knows names has had them from a reply that said how tools are run.
        if is_by_name && !reply.call_tools.contains(&OwnTool::CallAllowed) {
            reply.call_tools.clear();
        }
        reply
    }
}

impl<'a> Draft<'a> {
    /// The tools and groups that are named, under either key, and whether any name was refused.
    fn look_up(&mut self, activation: &Activation) -> (Vec<&'a Tool>, Vec<&'a Group>, bool) {
        let catalog = self.catalog;
        let (mut tools, mut groups, mut refused) = (Vec::new(), Vec::new(), false);
        for name in &activation.tools {
            match (catalog.judge(name, Via::ANY_APPROVED), catalog.group(name)) {
                (Ok(key), _) => tools.push(catalog.tool(key)),
                (Err(refusal), Some(group)) if refusal.is_unknown() => groups.push(group),
                (Err(refusal), _) => {
                    refused = true;
                    let is_corrected = self.unknown.len() < MAX_CORRECTED_NAMES;
                    self.unknown.extend(refusal.is_unknown().then(|| name.clone()));
                    let refusal =
                        if is_corrected { catalog.with_suggestions(refusal) } else { refusal };
                    self.pages.push(&refusal.to_string());
                    if let Some((server, _)) = catalog.server_named_in(name) {
                        self.report(server);
                    }
                }
            }
        }
        for name in &activation.groups {
            match (catalog.group(name), &catalog.tools_named(name)[..]) {
                (Some(group), _) => groups.push(group),
                (None, [tool]) => tools.push(tool),
                (None, _) => {
                    refused = true;
                    self.refuse_group(name);
                }
            }
        }
        let (mut seen_tools, mut seen_groups) = (HashSet::new(), HashSet::new());
        tools.retain(|tool| seen_tools.insert(tool.id()));
        groups.retain(|group| seen_groups.insert(group.name()));
        (tools, groups, refused)
    }

    fn refuse_group(&mut self, name: &str) {
        let names = self.catalog.groups().iter().map(|group| {
            let topic = group.name().strip_prefix(group.server()).filter(|topic| !topic.is_empty());
            ([group.name(), topic.unwrap_or(group.name())], group.name())
        });
        let names = names.filter(|_| self.unknown.len() < MAX_CORRECTED_NAMES);
        let advice = match nearest(name, names).join(", ") {
            none if none.is_empty() => {
                "Pass no arguments to list the groups, or a query to search.".to_owned()
            }
            near => format!("Nearest: {near}."),
        };
        self.pages
            .push(&format!("No group is named {}. {advice}", clean_line(name, MAX_ECHOED_NAME)));
        self.unknown.push(name.to_owned());
    }

    /// Adds a tool that the model can now call, as `text` describes it.
    fn offer(&mut self, tool: &Tool, text: &str) {
        if self.context.loads_tools {
            self.pages.push_tool(tool, tool.listed_name());
        } else if tool.is_pinned() {
            self.pages
                .push_tool(tool, &format!("{text}\n Call it directly, as {}.", tool.listed_name()));
        } else {
            self.pages.push_tool(tool, text);
        }
    }

    /// Tells, once, why a server cannot be used now.
    fn report(&mut self, server: &'a Server) {
        if let Some(state) = self.state_of(server).filter(|_| self.reported.insert(server.name())) {
            self.pages.push(&format!("{} is {state}", server.name()));
        }
    }

    /// A long text is paid for only by a model that asks for it.
    fn point_to_instructions(&mut self, server: &Server) {
        self.pages.push(&format!("For usage notes, pass only group:{}.", server.name()));
    }

    fn report_servers_of(&mut self, tools: &[&'a Tool]) {
        let catalog = self.catalog;
        for server in tools.iter().filter_map(|tool| catalog.server(tool.server())) {
            self.report(server);
        }
    }

    fn state_of(&self, server: &Server) -> Option<String> {
        match self.context.troubles.get(server.name()) {
            Some(trouble) => Some(format!("unavailable: {}", line_within(trouble, TROUBLE_ROOM))),
            None if server.is_listed() => None,
            None => Some(
                "still starting, so its tools are not known yet. Ask again shortly.".to_owned(),
            ),
        }
    }

    /// The reply, or the number of pages if the wanted one is past them.
    fn finish(self, is_error: bool) -> Result<ActivationReply, usize> {
        let page = self.pages.finish()?;
        let has_tools = page.blocks.iter().any(|block| block.tool.is_some());
        let advice = if self.context.loads_tools && has_tools {
            Some(ActivationReply::LOADED)
        } else {
            page.advice
        };
        let ids = page.blocks.iter().filter_map(|block| block.tool.as_deref());
        let tools = ids.filter_map(|id| self.catalog.visible_tool(id));
        let folded = tools.filter(|tool| !self.context.loads_tools && !tool.is_pinned());
        let needed: Vec<OwnTool> = folded.map(call_tool_for).collect();
        let call_tools = OwnTool::ALL.into_iter().filter(|it| needed.contains(it)).collect();
        let next_page = NextPage { number: page.number + 1, last: page.count };
        Ok(ActivationReply {
            is_error,
            unknown: self.unknown,
            left_out: Vec::new(),
            notice: self.context.notice.clone(),
            blocks: page.blocks,
            advice,
            call_tools,
            next_page: (page.number < page.count).then_some(next_page),
        })
    }
}

/// The call tool that runs `tool` with the least asking.
fn call_tool_for(tool: &Tool) -> OwnTool {
    if tool.is_allowed() { OwnTool::CallAllowed } else { OwnTool::Call(tool.risk()) }
}
