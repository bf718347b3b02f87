//! The replies of the four APIs, whole and as event streams. Every reply reasons first, and reports
//! 100 tokens sent, 60 of them cached, and 5 received.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use serde_json::{Value, json};
use toolfold_requests::Api;

use crate::Step;

const THOUGHT: &str = "Let me think.";

/// A reply in both its forms.
pub(crate) struct Written {
    pub(crate) whole: Value,
    /// A string stands for an event's data as it is.
    events: Vec<Value>,
    last_events: Vec<Value>,
}

struct Reply {
    text: &'static str,
    calls: Vec<(String, String)>,
    is_truncated: bool,
    number: usize,
}

/// The reply of this step to a request, which is the `number`th.
pub(crate) fn write(api: Api, step: &Step, request: &Value, number: usize) -> Written {
    let is_truncated = matches!(step, Step::Truncated(_));
    let mut reply = Reply { text: "", calls: Vec::new(), is_truncated, number };
    let inner = match step {
        Step::Truncated(inner) | Step::CutShort(inner) | Step::Stalled(inner) => inner,
        _ => step,
    };
    match inner {
        Step::Say(text) => reply.text = text,
        Step::Calls(calls) => reply.calls.clone_from(calls),
        Step::BlindCall(name, arguments) => reply.calls.push(((*name).into(), (*arguments).into())),
        _ => {}
    }
    match api {
        Api::Anthropic => anthropic::write(&reply, request),
        Api::Responses => responses::write(&reply, request),
        Api::Chat => chat::write(&reply, request),
        Api::Gemini => gemini::write(&reply, request),
    }
}

impl Written {
    pub(crate) fn stream(self, api: Api, step: &Step) -> String {
        let mut events = self.events;
        let error = json!({ "message": "Overloaded" });
        match step {
            Step::CutShort(_) | Step::Stalled(_) => {}
            Step::StreamError if api == Api::Responses => {
                let failed = json!({ "status": "failed", "output": [], "error": error });
                events.push(json!({ "type": "response.failed", "response": failed }));
            }
            Step::StreamError => events.push(json!({ "type": "error", "error": error })),
            _ => events.extend(self.last_events),
        }
        let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
            (Some(text), _) => format!("data: {text}\r\n\r\n"),
            (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
            _ => format!("data: {event}\n\n"),
        };
        events.iter().map(frame).collect()
    }
}

impl Reply {
    /// The id, name and arguments of each call.
    fn calls(&self) -> impl Iterator<Item = (String, &str, &str)> {
        let numbered = self.calls.iter().enumerate();
        numbered.map(|(index, (name, arguments))| {
            (format!("call_{}_{index}", self.number), &**name, &**arguments)
        })
    }

    fn reason(&self, [finished, calling, truncated]: [&'static str; 3]) -> &'static str {
        match (self.is_truncated, self.calls.is_empty()) {
            (true, _) => truncated,
            (_, true) => finished,
            (_, false) => calling,
        }
    }
}

/// The object with these members set.
fn with(object: &Value, members: Value) -> Value {
    let all = [object, &members].into_iter().filter_map(Value::as_object).flatten();
    all.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn halves(text: &str) -> impl Iterator<Item = &str> {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first, second].into_iter().filter(|piece| !piece.is_empty())
}

fn pieces(text: &str, kind: &str, member: &str) -> Vec<Value> {
    halves(text).map(|piece| json!({ "type": kind, member: piece })).collect()
}
