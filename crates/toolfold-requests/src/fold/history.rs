//! Reads from a request's history which tools the model has loaded and used.

use toolfold_core::ACTIVATE_TOOL;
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
    Activation { call_id: String, labels: Vec<String> },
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
    let is_proven = match call {
        Some(call) if call.name != ACTIVATE_TOOL => return Some(Kind::Use(call.name)),
        Some(call) if receipt::is_quoted_in(&call.arguments) => return None,
        Some(_) => true,
        None => result.id.starts_with(CALL_MARK),
    };
    let labels = receipt::read(result.content.as_ref().map(Json::text)?)?;
    let labels = labels.into_iter().map(str::to_owned).collect();
    Some(if is_proven { Kind::Activation { call_id: result.id, labels } } else { Kind::Unproven })
}
