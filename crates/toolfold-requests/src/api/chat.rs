//! OpenAI Chat Completions, with room for the servers that imitate it.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use toolfold_json::{Json, Object};

use super::{
    Assembler, Dialect, FAILURE_PREFIX, Function, IMAGE_TYPES, Invocation, Item, NOTE,
    OPENAI_REQUEST_BYTES, Outbox, Response, Returned, data_url, missing, reasoning::Details,
    repair_arguments, texts,
};
use crate::{
    Error, Stop, Usage,
    json::{Members, ToJson, object},
};

pub(super) struct Chat;

#[derive(Default)]
struct Stream {
    message: Pieces,
    details: Details,
    calls: Vec<PartialCall>,
    finish_reason: Option<String>,
    usage: Object,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: Pieces,
    function: Pieces,
}

/// An object that arrives as deltas. Members that we do not know, such as a server's
/// `reasoning_content`, are assembled like the rest, so that they are replayed.
#[derive(Default)]
struct Pieces {
    whole: Object,
    strings: BTreeMap<String, String>,
    lists: BTreeMap<String, Vec<Json>>,
}

impl Dialect for Chat {
    fn history_member(&self) -> &'static str {
        "messages"
    }

    /// OpenAI refuses a longer `tools`.
    fn max_tools(&self) -> usize {
        128
    }

    fn accepts(&self, mime_type: &str, _: &str) -> bool {
        IMAGE_TYPES.contains(&mime_type)
    }

    fn max_request_bytes(&self) -> usize {
        OPENAI_REQUEST_BYTES
    }

    fn declare(&self, function: Function) -> Object {
        object! { "type": "function", "function": function.declaration("parameters") }
    }

    fn function_name(&self, declaration: &Object) -> Option<String> {
        declaration.object("function")?.decode("name")
    }

    fn complete(&self, _: &mut Object, history: &mut Vec<Json>, system: Option<&str>) {
        let first = history.first().and_then(Json::as_object).unwrap_or_default();
        if let Some(system) = system.filter(|_| !first.is("role", "system")) {
            history.insert(0, object! { "role": "system", "content": system }.text());
        }
    }

    fn write(&self, outbox: &Outbox) -> Vec<Object> {
        let mut messages = Vec::new();
        let mut content = Vec::new();
        let text_part = |text: &str| object! { "type": "text", "text": text };
        for (answer, output) in outbox.answered() {
            let id = &answer.call.id;
            let mut text = output.to_text();
            if output.is_error {
                text = format!("{FAILURE_PREFIX}\n{text}");
            }
            messages.push(object! { "role": "tool", "tool_call_id": id, "content": text });
            // A tool message holds only text, so images follow in a user message.
            for (mime_type, data) in output.media() {
                content.push(text_part(&format!("{NOTE} An image from call {id}:")));
                let image = object! { "url": data_url(mime_type, data) };
                content.push(object! { "type": "image_url", "image_url": image });
            }
        }
        content.extend(outbox.texts.iter().map(|text| text_part(text)));
        match (&outbox.texts[..], content.len()) {
            (_, 0) => {}
            ([text], 1) => messages.push(object! { "role": "user", "content": text }),
            _ => messages.push(object! { "role": "user", "content": content }),
        }
        messages
    }

    fn read(&self, response: &Object, history_length: usize) -> Result<Response, Error> {
        let choices = response.objects_at("choices");
        let choice = choices.first().ok_or_else(|| missing("choices"))?;
        let mut message = choice.object_at("message");
        let mut calls = message.objects_at("tool_calls");
        for (index, call) in calls.iter_mut().enumerate() {
            let mut function = call.object_at("function");
            repair_arguments(&mut function);
            call.set("function", function);
            if call.text_at("id").is_empty() {
                call.set("id", made_up_id(call, history_length, index).to_json());
            }
        }
        if calls.is_empty() {
            // An empty list is refused when it comes back.
            message.remove("tool_calls");
        } else {
            message.set("tool_calls", calls.to_json());
        }
        let stop = match choice.text_at("finish_reason").as_str() {
            "length" => Stop::Truncated,
            reason @ ("content_filter" | "error" | "abort") => Stop::Blocked(reason.to_owned()),
            _ => Stop::Complete,
        };
        let counts = response.object_at("usage");
        let usage = Usage {
            sent: counts.count_at("prompt_tokens"),
            cached: counts.object_at("prompt_tokens_details").count_at("cached_tokens"),
            received: counts.count_at("completion_tokens"),
            saved: 0,
        };
        let is_empty = calls.is_empty() && said(&message).is_empty();
        Ok(Response { messages: if is_empty { Vec::new() } else { vec![message] }, stop, usage })
    }

    fn tool_items(&self, message: &Object) -> Vec<Item> {
        match message.text_at("role").as_str() {
            "assistant" => {
                let calls = message.objects_at("tool_calls").into_iter().map(|call| {
                    let function = call.object_at("function");
                    let name = function.text_at("name");
                    let arguments = function.text_at("arguments");
                    Item::Call(Invocation { id: call.text_at("id"), name, arguments })
                });
                calls.collect()
            }
            "tool" => vec![Item::Result(Returned::read(message, "tool_call_id", "content"))],
            _ => Vec::new(),
        }
    }

    fn text_items(&self, message: &Object) -> Vec<Item> {
        match message.text_at("role").as_str() {
            "assistant" => vec![Item::ModelText(said(message))],
            "tool" => Vec::new(),
            _ => texts(message, "content").into_iter().map(Item::UserText).collect(),
        }
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Stream>::default()
    }
}

impl Assembler for Stream {
    fn push(&mut self, event: &Object, text: &mut String) {
        if let Some(usage) = event.object("usage") {
            self.usage = usage;
        }
        for choice in
            event.objects_at("choices").iter().filter(|choice| choice.count_at("index") == 0)
        {
            let mut delta = choice.object_at("delta");
            text.push_str(&said(&delta));
            delta.objects_at("tool_calls").into_iter().for_each(|call| self.extend_call(call));
            delta.remove("tool_calls");
            delta.objects_at("reasoning_details").iter().for_each(|it| self.details.extend(it));
            delta.remove("reasoning_details");
            self.message.extend(&delta);
            let reason =
                choice.decode("finish_reason").filter(|reason: &String| !reason.is_empty());
            self.finish_reason = reason.or(self.finish_reason.take());
        }
    }

    fn finish(self: Box<Self>) -> Option<Object> {
        let calls = self.calls.into_iter().map(|partial| {
            let mut call = partial.call.finish();
            call.set_default("type", "function");
            call.with("function", partial.function.finish()).text()
        });
        let mut message = self.message.finish().with("tool_calls", Json::array(calls));
        message.set_default("role", "assistant");
        let details = self.details.finish();
        if !details.is_empty() {
            message.set("reasoning_details", details.to_json());
        }
        let choice = object! { "message": message, "finish_reason": self.finish_reason? };
        Some(object! { "choices": vec![choice], "usage": self.usage })
    }
}

impl Stream {
    fn extend_call(&mut self, mut delta: Object) {
        let index = delta.remove("index").and_then(|index| index.decode());
        let function = delta.remove_object("function").unwrap_or_default();
        // Some servers leave the index out, or never raise it. A new id is a new call all the same.
        let id = delta.text_at("id");
        let begun = self.calls.iter().rposition(|partial| {
            partial.index == index && (id.is_empty() || partial.call.whole.is("id", &id))
        });
        let position = begun.unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        self.calls[position].call.extend(&delta);
        self.calls[position].function.extend(&function);
    }
}

impl Pieces {
    fn extend(&mut self, delta: &Object) {
        for (name, value) in delta.iter().filter(|(_, value)| !value.is_null()) {
            let is_label = matches!(name, "role" | "id" | "type" | "name");
            match (value.as_str(), value.as_array()) {
                (Some(label), _) if is_label && label.is_empty() => {}
                (Some(piece), _) if !is_label => {
                    self.strings.entry(name.to_owned()).or_default().push_str(&piece);
                }
                (_, Some(items)) => self.lists.entry(name.to_owned()).or_default().extend(items),
                _ => self.whole.set(name, value.clone()),
            }
        }
    }

    fn finish(mut self) -> Object {
        self.strings.iter().for_each(|(name, text)| self.whole.set(name, text.to_json()));
        self.lists.iter().for_each(|(name, items)| self.whole.set(name, items.to_json()));
        self.whole
    }
}

/// For a call that came without an id. Its place tells it from a repetition of itself, and its text
/// from a call that had that place before the history was shortened.
fn made_up_id(call: &Object, history_length: usize, index: usize) -> String {
    let mut hasher = DefaultHasher::new();
    (call.text(), history_length, index).hash(&mut hasher);
    format!("call_{:016x}", hasher.finish())
}

fn said(message: &Object) -> String {
    texts(message, "content").concat() + &message.text_at("refusal")
}
