//! From the request that an agent wrote to the one that its model gets.

use std::collections::HashSet;

use toolfold_core::ACTIVATE_TOOL;
use toolfold_json::{Json, Object};

use super::{
    Fold, FoldError, Intercepted, ReplyFilter,
    history::{self, Event, Kind},
    loads::{Loads, Retention},
    reply_filter::unmark,
};
use crate::{
    Api,
    api::{additional_tools, choice, tools, tools::Place},
    json::{Members, ToJson},
};

/// What becomes of the replies in a conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Replies {
    /// They go through a [`ReplyFilter`].
    Filtered,
    Untouched,
}

impl Fold {
    /// The request as the model should get it. The same body always gives the same text, and on
    /// Anthropic and Responses each request of a conversation begins with the one before.
    ///
    /// Tools that the fold was not given stay in sight. A request that lacks the activate tool, or
    /// defers tools by itself, keeps all of its tools.
    ///
    /// # Errors
    /// If the body does not have the API's shape, declares a name twice, or leaves out what is
    /// needed to give the model the tools that it has loaded.
    pub fn rewrite(&self, api: Api, body: &str) -> Result<String, FoldError> {
        Ok(self.fold_body(api, body, Replies::Untouched)?.body.unwrap_or_else(|| body.to_owned()))
    }

    pub(super) fn fold_body(
        &self,
        api: Api,
        body: &str,
        replies: Replies,
    ) -> Result<Intercepted, FoldError> {
        let mut outer = Object::parse(body)
            .map_err(|error| FoldError::Body(format!("it is not a JSON object: {error}")))?;
        let reply_filter = match api.dialect().wrapper_member(&outer) {
            Some(member) => {
                let mut request =
                    outer.object(member).ok_or_else(|| misshapen(member, "an object"))?;
                let reply_filter = self.fold_request(api, &mut request, replies)?;
                outer.set(member, request);
                reply_filter
            }
            None => self.fold_request(api, &mut outer, replies)?,
        };
        let mut text = String::with_capacity(outer.size());
        outer.write(&mut text);
        Ok(Intercepted { body: (text != body.trim()).then_some(text), reply_filter, refusal: None })
    }

    fn fold_request(
        &self,
        api: Api,
        request: &mut Object,
        replies: Replies,
    ) -> Result<Option<ReplyFilter>, FoldError> {
        let dialect = api.dialect();
        let (mut entries, declarations) = tools::split(api, list(api, request, "tools")?);
        let names: Vec<_> = declarations.iter().map(|tool| dialect.function_name(tool)).collect();
        let has_activate_tool = names.iter().flatten().any(|name| name == ACTIVATE_TOOL);
        if !has_activate_tool || declarations.iter().any(tools::defers) {
            if api == Api::Responses {
                // Another agent may take over a conversation that was folded until now.
                additional_tools::edit_items(request, dialect.history_member(), &unmark);
            }
            return Ok(None);
        }
        check_distinct(&names)?;

        let place = Place::of_activated(api, self.method.or_append(api));
        let mut messages = messages(api, request)?;
        let events = history::events(api, &messages);
        let is_held = check_held_history(api, request, place, replies, &messages, &events)?;
        let has_withdrawn = history::withdraw_undeclared(&mut messages, &events, &names);
        let folded = names.into_iter().map(|name| name.filter(|name| self.folded.contains(name)));
        let mut loads = Loads::new(place, folded.zip(declarations));
        self.check_declared(&loads, &events)?;

        let retention =
            if dialect.may_drop_history(request) { Retention::Partial } else { Retention::Whole };
        loads.follow(&events, retention);
        let mut chosen = choice::chosen(api, request);
        if let Some(name) = chosen.iter().find(|name| is_held && self.folded.contains(*name)) {
            return Err(FoldError::Body(format!(
                "its `tool_choice` names {name}, and only the provider knows if that is loaded; \
                 pin the tool, or send the whole history"
            )));
        }
        // A model that may call the activate tool can load the other tools that it is allowed.
        if chosen.iter().any(|name| name == ACTIVATE_TOOL) {
            loads.evict_beyond(dialect.max_tools());
            choice::narrow(api, request, |name| loads.is_callable(name));
            chosen.retain(|name| loads.is_callable(name));
        }
        loads.show(&chosen);
        loads.evict_beyond(dialect.max_tools());

        let has_loaded = loads.write_into(&mut messages);
        if api == Api::Responses {
            messages.iter_mut().for_each(unmark);
        }
        if !messages.is_empty() && (has_loaded || has_withdrawn || api == Api::Responses) {
            request.set(dialect.history_member(), messages.to_json());
        }
        entries.extend(dialect.tool_entries(tools::arrange(loads.into_placed())));
        request.set("tools", entries.to_json());

        let may_be_stored = request.decode("store") != Some(false);
        let needs_filter = api == Api::Responses && (has_loaded || is_held || may_be_stored);
        Ok(needs_filter.then(|| ReplyFilter::new(self.folded.clone(), is_held || may_be_stored)))
    }

    /// A fold hides declarations and adds none. An author who expects it to must hear of that.
    fn check_declared(&self, loads: &Loads, events: &[Event]) -> Result<(), FoldError> {
        let is_load = |event: &Event| matches!(event.kind, Kind::Load(_));
        let wants_tools = |event: &Event| match &event.kind {
            Kind::Activation { labels, .. } => labels.iter().any(|it| self.folded.contains(it)),
            _ => false,
        };
        if loads.is_empty() && events.iter().any(wants_tools) && !events.iter().any(is_load) {
            return Err(FoldError::Body(format!(
                "it declares none of the fold's tools; give the agent all of them, as well as {ACTIVATE_TOOL}"
            )));
        }
        Ok(())
    }
}

/// Whether the provider holds the earlier history. It refuses if loaded tools would be lost by that.
fn check_held_history(
    api: Api,
    request: &Object,
    place: Place,
    replies: Replies,
    messages: &[Object],
    events: &[Event],
) -> Result<bool, FoldError> {
    let member = api.dialect().held_history_member(request);
    if let Some(member) = member.filter(|_| place != Place::Inserted) {
        return Err(FoldError::HeldHistory(member));
    }
    let lacks_calls = member.is_some() || messages.iter().any(additional_tools::is_stored);
    let has_unproven = events.iter().any(|event| matches!(event.kind, Kind::Unproven));
    if lacks_calls && has_unproven && replies == Replies::Untouched {
        return Err(FoldError::Body(
            "it holds what may be an activation, but the provider holds its call; \
             send the whole history, or use the HTTP hook"
                .into(),
        ));
    }
    Ok(member.is_some())
}

fn check_distinct(names: &[Option<String>]) -> Result<(), FoldError> {
    let mut seen = HashSet::with_capacity(names.len());
    let doubled = names.iter().flatten().find(|name| !seen.insert(*name));
    doubled.map_or(Ok(()), |name| Err(FoldError::DuplicateTool(name.clone())))
}

fn messages(api: Api, request: &Object) -> Result<Vec<Object>, FoldError> {
    let member = api.dialect().history_member();
    let is_list = request.has(member) && request.string(member).is_none();
    match api {
        // Its input may be one text, or be left to a stored prompt.
        Api::Responses if !is_list => Ok(Vec::new()),
        _ if !is_list => Err(misshapen(member, "a list of objects")),
        _ => list(api, request, member),
    }
}

fn list(api: Api, request: &Object, member: &str) -> Result<Vec<Object>, FoldError> {
    let Some(value) = request.get(member).filter(|value| !value.is_null()) else {
        return Ok(Vec::new());
    };
    // Gemini takes one item in place of a list.
    let lone = |value: &Json| value.as_object().filter(|_| api == Api::Gemini).map(|it| vec![it]);
    value.as_objects().or_else(|| lone(value)).ok_or_else(|| misshapen(member, "a list of objects"))
}

fn misshapen(member: &str, shape: &str) -> FoldError {
    FoldError::Body(format!("its `{member}` is not {shape}; is it for this API?"))
}
