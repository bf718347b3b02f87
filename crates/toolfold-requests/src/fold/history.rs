//! Reads from a request's history which tools the model has loaded and used.

use std::collections::HashSet;

use toolfold_core::{ACTIVATE_TOOL, Activation};
use toolfold_json::{Json, Object};

use super::{receipt, reply_filter::CALL_MARK};
use crate::{
    Api,
    api::{Invocation, Item, Returned, additional_tools::called_function},
};

/// Something that bears on which tools the model has.
pub(super) struct Event {
    /// The position of the message that holds it.
    pub(super) message: usize,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    /// The result of a call to the activate tool, with the labels on its receipt.
    Activation { call_id: String, labels: Vec<String>, content: Json },
    /// The result of a call to this other tool.
    Use(String),
    /// The request itself already loads this tool here.
    Load(String),
    /// A result that reads like an activation, though the request does not hold its call.
    Unproven,
}

/// Only a result that answers a call to the activate tool is an activation, whatever others say.
pub(super) fn events(api: Api, messages: &[Object]) -> Vec<Event> {
    let mut events = Vec::new();
    let mut waiting: Vec<(usize, Invocation)> = Vec::new();
    for (position, message) in messages.iter().enumerate() {
        for item in api.dialect().tool_items(message) {
            let kind = match item {
                Item::Call(mut call) => {
                    // A function in one of the author's namespaces only shares its name with ours.
                    if api == Api::Responses && called_function(message).is_none() {
                        call.name.clear();
                    }
                    // Some servers use the same ids in every reply.
                    let is_stale =
                        |(at, old): &(usize, Invocation)| *at < position && old.id == call.id;
                    waiting.retain(|earlier| !is_stale(earlier));
                    waiting.push((position, call));
                    None
                }
                Item::Result(result) => {
                    let found = waiting.iter().position(|(_, call)| answers(&result, call));
                    read_result(found.map(|at| waiting.remove(at).1), result)
                }
                Item::Reference(name) => Some(Kind::Load(name)),
                Item::Inserted(declaration) => declaration.decode("name").map(Kind::Load),
                Item::ModelText(_) | Item::UserText(_) => None,
            };
            events.extend(kind.map(|kind| Event { message: position, kind }));
        }
    }
    events
}

/// Takes off each receipt the tools that the request does not declare, since the agent may hide
/// any in any step. Returns whether there were some.
pub(super) fn withdraw_undeclared(
    messages: &mut [Object],
    events: &[Event],
    declared: &[Option<String>],
) -> bool {
    let in_history = events.iter().filter_map(|event| match &event.kind {
        Kind::Load(name) => Some(name),
        _ => None,
    });
    let declared = declared.iter().flatten().chain(in_history);
    let declared: HashSet<String> = declared.map(|name| receipt::label(name)).collect();
    let mut has_changed = false;
    for event in events {
        if let Kind::Activation { labels, content, .. } = &event.kind
            && !labels.iter().all(|label| declared.contains(label))
            && let Some(corrected) = receipt::withdraw(content.text(), |it| declared.contains(it))
            && let message = &mut messages[event.message]
            && let Ok(edited) =
                Object::parse(message.text().text().replace(content.text(), &corrected))
        {
            *message = edited;
            has_changed = true;
        }
    }
    has_changed
}

/// Gemini may give no ids, and then pairs by name and order.
fn answers(result: &Returned, call: &Invocation) -> bool {
    match &result.name {
        Some(name) => {
            *name == call.name
                && (result.id == call.id || result.id.is_empty() || call.id.is_empty())
        }
        None => result.id == call.id,
    }
}

fn read_result(call: Option<Invocation>, result: Returned) -> Option<Kind> {
    let is_proven = match &call {
        Some(call) if call.name != ACTIVATE_TOOL => return Some(Kind::Use(call.name.clone())),
        Some(call) if receipt::is_quoted_in(&call.arguments) => return None,
        Some(_) => true,
        None => result.id.starts_with(CALL_MARK),
    };
    let content = result.content?;
    let labels = receipt::read(content.text())?.into_iter().map(str::to_owned).collect();
    // A framework that cannot parse arguments replays the call without them, and quotes them in its
    // error. Only the real arguments could show that a receipt within prose is no such quotation.
    if receipt::follows_prose(content.text()) && !call.as_ref().is_some_and(asks_for_tools) {
        return None;
    }
    let call_id = result.id;
    Some(if is_proven { Kind::Activation { call_id, labels, content } } else { Kind::Unproven })
}

fn asks_for_tools(call: &Invocation) -> bool {
    Activation::from_json(&call.arguments).is_ok_and(|asked| asked != Activation::default())
}
