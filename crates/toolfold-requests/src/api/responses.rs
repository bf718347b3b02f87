//! OpenAI Responses.

use std::collections::BTreeMap;

use toolfold_json::{Json, Object};

use super::{
    Assembler, Dialect, FAILURE_PREFIX, Function, IMAGE_TYPES, Invocation, Item,
    OPENAI_REQUEST_BYTES, Outbox, PDF, Response, Returned, additional_tools, data_url, missing,
    reasoning, repair_arguments, texts,
};
use crate::{
    Error, Output, Part, Stop, Usage,
    json::{Members, ToJson, object},
};

pub(super) struct Responses;

#[derive(Default)]
struct Stream {
    items: BTreeMap<u64, Object>,
    response: Option<Object>,
}

impl Dialect for Responses {
    fn history_member(&self) -> &'static str {
        "input"
    }

    fn held_history_member(&self, request: &Object) -> Option<&'static str> {
        ["previous_response_id", "conversation"].into_iter().find(|member| request.has(member))
    }

    /// No limit is documented.
    fn max_tools(&self) -> usize {
        usize::MAX
    }

    fn accepts(&self, mime_type: &str, _: &str) -> bool {
        mime_type == PDF || IMAGE_TYPES.contains(&mime_type)
    }

    fn max_request_bytes(&self) -> usize {
        OPENAI_REQUEST_BYTES
    }

    fn declare(&self, function: Function) -> Object {
        // Unless `strict` is false the API tries strict mode, which makes every parameter required.
        let declaration = function.declaration("parameters");
        declaration.with("type", "function".to_json()).with("strict", false.to_json())
    }

    fn function_name(&self, declaration: &Object) -> Option<String> {
        declaration.decode("name").filter(|_| declaration.is("type", "function"))
    }

    fn complete(&self, body: &mut Object, history: &mut Vec<Json>, system: Option<&str>) {
        // The whole history is sent each time, reasoning included, so the provider need keep none.
        body.set_default("store", false);
        if body.decode("store") == Some(false) {
            reasoning::carry_unstored(body, history);
        }
        if let Some(system) = system {
            body.set_default("instructions", system);
        }
    }

    fn write(&self, outbox: &Outbox) -> Vec<Object> {
        let results = outbox.answered().map(|(answer, output)| {
            object! { "type": "function_call_output", "call_id": answer.call.id, "output": result(output) }
        });
        let said = outbox.texts.iter().map(|text| object! { "role": "user", "content": text });
        let mut items: Vec<Object> = results.chain(said).collect();
        if !outbox.inserted.is_empty() {
            let declarations = outbox.inserted.iter().map(|declaration| declaration.0.clone());
            items.push(additional_tools::item(declarations));
        }
        items
    }

    fn read(&self, response: &Object, _: usize) -> Result<Response, Error> {
        response.get("output").ok_or_else(|| missing("output"))?;
        let mut messages = response.objects_at("output");
        // Reasoning is refused without the item that followed it, which a truncated reply may lack.
        while messages.pop_if(|item| item.is("type", "reasoning")).is_some() {}
        messages
            .iter_mut()
            .filter(|item| item.is("type", "function_call"))
            .for_each(repair_arguments);
        let reason = response.object_at("incomplete_details").text_at("reason");
        let stop = match response.text_at("status").as_str() {
            "incomplete" if reason == "max_output_tokens" || reason.is_empty() => Stop::Truncated,
            "incomplete" => Stop::Blocked(reason),
            status @ ("failed" | "cancelled") => Stop::Blocked(status.to_owned()),
            _ => Stop::Complete,
        };
        let counts = response.object_at("usage");
        let usage = Usage {
            sent: counts.count_at("input_tokens"),
            cached: counts.object_at("input_tokens_details").count_at("cached_tokens"),
            received: counts.count_at("output_tokens"),
            saved: 0,
        };
        Ok(Response { messages, stop, usage })
    }

    fn tool_items(&self, item: &Object) -> Vec<Item> {
        match item.text_at("type").as_str() {
            "function_call" => {
                let id = item.text_at("call_id");
                let name = item.text_at("name");
                let arguments = item.text_at("arguments");
                vec![Item::Call(Invocation { id, name, arguments })]
            }
            "function_call_output" => vec![Item::Result(Returned::read(item, "call_id", "output"))],
            "additional_tools" => {
                item.objects_at("tools").into_iter().map(Item::Inserted).collect()
            }
            _ => Vec::new(),
        }
    }

    fn text_items(&self, item: &Object) -> Vec<Item> {
        if !matches!(item.text_at("type").as_str(), "message" | "") {
            return Vec::new();
        }
        let said = if item.is("role", "assistant") { Item::ModelText } else { Item::UserText };
        texts(item, "content").into_iter().map(said).collect()
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Stream>::default()
    }
}

impl Assembler for Stream {
    fn push(&mut self, event: &Object, text: &mut String) {
        match event.text_at("type").as_str() {
            "response.output_text.delta" | "response.refusal.delta" => {
                text.push_str(&event.text_at("delta"));
            }
            // The encrypted reasoning in `response.output_item.added` may be partial.
            "response.output_item.done" => {
                let index = event.decode("output_index").unwrap_or(self.items.len() as u64);
                self.items.insert(index, event.object_at("item"));
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.response = event.object("response");
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Option<Object> {
        let mut response = self.response?;
        let output = response.objects_at("output");
        if self.items.len() >= output.len() {
            let items = self.items.into_values().enumerate().map(|(position, item)| {
                reasoning::with_late_encryption(item, output.get(position))
            });
            response.set("output", items.collect::<Vec<_>>().to_json());
        }
        Some(response)
    }
}

fn result(output: &Output) -> Json {
    if output.media().next().is_none() {
        let texts = output.is_error.then_some(FAILURE_PREFIX).into_iter().chain(output.texts());
        return texts.collect::<Vec<_>>().join("\n").to_json();
    }
    let content = |part: &Part| match part {
        Part::Text(text) => object! { "type": "input_text", "text": text },
        Part::Media { mime_type, data } if mime_type == PDF => {
            object! { "type": "input_file", "filename": "result.pdf", "file_data": data_url(PDF, data) }
        }
        Part::Media { mime_type, data } => {
            object! { "type": "input_image", "image_url": data_url(mime_type, data) }
        }
    };
    let failure = output.is_error.then(|| Part::Text(FAILURE_PREFIX.to_owned()));
    failure.iter().chain(&output.parts).map(content).collect::<Vec<_>>().to_json()
}
