//! Asks a running upstream for everything that it offers.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use serde_json::value::RawValue;
use tokio::time::Instant;
use toolfold_core::{DeclaredGroup, Listing, clean_line};
use toolfold_wire::{
    GROUPS_EXTENSION, Host, Json, Object, RpcError,
    upstream::{Call, Connection, Failure},
};

use super::{Fetched, record::Lists};
use crate::ServerConfig;

/// The largest real server has 1,274 tools. At ten a page, this is eighty times that.
const MAX_PAGES: usize = 10_000;
const MAX_ITEMS: usize = 100_000;
/// All the pages of one server together. The largest real catalog is 3 MB.
const MAX_BYTES: usize = 256 << 20;
const MAX_GROUPS: usize = 2_000;
/// For all the pages of one server, unless its own time-out is shorter than a page's share.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// For each page of the lists besides the tools, which some servers declare and never answer.
const SIDE_LIST_TIMEOUT: Duration = Duration::from_secs(10);

/// Fails only if not even the first page of tools can be had. Anything else is a warning.
pub(crate) async fn fetch(
    connection: &Connection,
    config: &ServerConfig,
    host: &Host,
) -> Result<Fetched, Failure> {
    let greeting = connection.greeting();
    let deadline = Instant::now() + TIME_LIMIT;
    let mut fetcher =
        Fetcher { connection, config, host, deadline, bytes: 0, warnings: Vec::new() };
    let mut listing = Listing {
        title: greeting.title.clone(),
        description: greeting.description.clone(),
        instructions: greeting.instructions.clone(),
        ..Listing::default()
    };
    // Some servers have tools without declaring them, so every one is asked.
    let tool_pages = match fetcher.pages("tools/list", "tools", config.timeout).await {
        Err(Failure::Answered(error))
            if !greeting.declares("/tools") || error.code() == RpcError::METHOD_NOT_FOUND =>
        {
            Pages::default()
        }
        outcome => outcome?,
    };
    listing.tool_summaries =
        Some(&tool_pages.summaries).filter(|it| !it.is_empty()).map(|it| it.text().to_raw());
    let mut contents = Contents { tools: tool_pages.items, ..Contents::default() };
    if greeting.declares("/prompts") {
        contents.prompts = fetcher.side_list("prompts/list", "prompts").await;
    }
    let mut templates = Vec::new();
    if greeting.declares("/resources") {
        contents.resources = fetcher.side_list("resources/list", "resources").await;
        templates = fetcher.side_list("resources/templates/list", "resourceTemplates").await;
    }
    if greeting.has_extension(GROUPS_EXTENSION) {
        listing.groups = fetcher.groups(&mut contents).await;
    }
    contents.tools.retain(|tool| fetcher.can_call(tool));
    listing.tools = distinct(contents.tools);
    let lists = Lists {
        prompts: distinct(contents.prompts),
        resources: distinct(contents.resources),
        resource_templates: distinct(templates),
    };
    Fetched::new(greeting.clone(), &listing, lists, fetcher.warnings, &config.secrets)
        .map_err(|error| Failure::NotDelivered(format!("its catalog cannot be stored: {error}")))
}

struct Fetcher<'a> {
    connection: &'a Connection,
    config: &'a ServerConfig,
    host: &'a Host,
    deadline: Instant,
    bytes: usize,
    warnings: Vec<String>,
}

#[derive(Default)]
struct Pages {
    items: Vec<Json>,
    summaries: Object,
}

#[derive(Default)]
struct Contents {
    tools: Vec<Json>,
    prompts: Vec<Json>,
    resources: Vec<Json>,
}

impl Fetcher<'_> {
    async fn pages(
        &mut self,
        method: &str,
        member: &str,
        timeout: Duration,
    ) -> Result<Pages, Failure> {
        let (mut pages, mut cursors, mut params) =
            (Pages::default(), HashSet::new(), Object::new());
        let cause = loop {
            let page = match self.request(method, params, timeout).await {
                Ok(page) => page,
                Err(failure) if cursors.is_empty() => return Err(failure),
                Err(failure) => break failure.to_string(),
            };
            match page.get(member).and_then(Json::as_array) {
                Some(items) => pages.items.extend(items),
                // Go writes an empty list as null.
                None if page.get(member).is_some_and(Json::is_null) || !cursors.is_empty() => {}
                None => {
                    return Err(Failure::NotDelivered(format!(
                        "its answer to {method} has no `{member}` list"
                    )));
                }
            }
            for (name, summary) in page.object("toolSummaries").unwrap_or_default().iter() {
                pages.summaries.set(name, summary.clone());
            }
            let Some(cursor) = page.get("nextCursor").filter(|cursor| !cursor.is_null()) else {
                return Ok(pages);
            };
            if !cursors.insert(Json::parse(cursor.text()).ok()) {
                // An empty cursor must be followed, but most servers that send one mean the end.
                if cursor.text() == r#""""# {
                    return Ok(pages);
                }
                break "it repeated a cursor".to_owned();
            }
            if cursors.len() >= MAX_PAGES || pages.items.len() >= MAX_ITEMS {
                break format!("the limits are {MAX_PAGES} pages and {MAX_ITEMS} entries");
            }
            params = Object::new().with("cursor", cursor.clone());
        };
        self.warn(format_args!("its list of {member} is partial: {cause}"));
        Ok(pages)
    }

    async fn side_list(&mut self, method: &str, member: &str) -> Vec<Json> {
        match self.pages(method, member, self.config.timeout.min(SIDE_LIST_TIMEOUT)).await {
            Ok(pages) => return pages.items,
            Err(Failure::Answered(error)) if error.code() == RpcError::METHOD_NOT_FOUND => {}
            Err(failure) => self.warn(format_args!("its {member} were not listed: {failure}")),
        }
        Vec::new()
    }

    /// Walks the groups extension's tree. What a group holds is in no other list.
    async fn groups(&mut self, contents: &mut Contents) -> Vec<DeclaredGroup> {
        let top_level = self.side_list("groups/list", "groups").await;
        let mut waiting: VecDeque<_> = top_level.into_iter().map(|group| (group, None)).collect();
        let (mut groups, mut seen) = (Vec::new(), HashSet::new());
        while let Some((group, parent)) = waiting.pop_front() {
            let group = group.as_object().unwrap_or_default();
            let Some(name) = group.decode::<String>("name").filter(|it| seen.insert(it.clone()))
            else {
                continue;
            };
            if groups.len() >= MAX_GROUPS {
                self.warn(format_args!("its groups are partial: the limit is {MAX_GROUPS}"));
                break;
            }
            let params = Object::new().with("name", Json::of(&name));
            let got = match self.request("groups/get", params, self.config.timeout).await {
                Ok(got) => got,
                Err(failure) => {
                    self.warn(format_args!("its group {name} was not listed: {failure}"));
                    continue;
                }
            };
            let held = got.object("contents").unwrap_or_default();
            let list = |member| held.get(member).and_then(Json::as_array).unwrap_or_default();
            waiting.extend(list("groups").into_iter().map(|child| (child, Some(name.clone()))));
            contents.tools.extend(list("tools"));
            contents.prompts.extend(list("prompts"));
            contents.resources.extend(list("resources"));
            groups.push(DeclaredGroup {
                summary: group.decode("description").or_else(|| group.decode("title")),
                instructions: got.decode("instructions"),
                tools: list("tools").iter().filter_map(name_of).collect(),
                keywords: Vec::new(),
                name,
                parent,
            });
        }
        groups
    }

    async fn request(
        &mut self,
        method: &str,
        params: Object,
        timeout: Duration,
    ) -> Result<Object, Failure> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() || self.bytes > MAX_BYTES {
            let limits = format!("{} s and {} MiB", TIME_LIMIT.as_secs(), MAX_BYTES >> 20);
            return Err(Failure::NotDelivered(format!("the limits of one listing are {limits}")));
        }
        let result = self
            .connection
            .request(Call::new(method, params, self.host, timeout.min(left)))
            .await?;
        self.bytes += result.text().text().len();
        Ok(result)
    }

    fn can_call(&mut self, tool: &Json) -> bool {
        let objection = self.connection.objection_to(tool.text());
        if let Some(objection) = &objection {
            self.warn(format_args!("skipped {}: {objection}", name_of(tool).unwrap_or_default()));
        }
        objection.is_none()
    }

    fn warn(&mut self, warning: std::fmt::Arguments<'_>) {
        /// Room for a name and an upstream's message.
        const WARNING_CHARS: usize = 400;
        self.warnings
            .push(clean_line(&self.config.secrets.hide(&warning.to_string()), WARNING_CHARS));
    }
}

fn name_of(item: &Json) -> Option<String> {
    item.as_object()?.decode("name")
}

/// Repeated pages and overlapping groups give the same entry twice.
fn distinct(items: Vec<Json>) -> Vec<Box<RawValue>> {
    let mut seen = HashSet::new();
    items.iter().filter(|item| seen.insert(item.text())).map(Json::to_raw).collect()
}
