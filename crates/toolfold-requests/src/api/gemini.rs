//! Gemini `generateContent`.

use toolfold_json::{Json, Object};

use super::{
    Assembler, Dialect, Function, Invocation, Item, NOTE, Outbox, PDF, Response, Returned, missing,
    spelling,
};
use crate::{
    Error, Stop, Usage,
    json::{Members, ToJson, object},
};

/// The lowest limit that Google has documented for a request with inline data.
const MAX_REQUEST_BYTES: usize = 20_000_000;

pub(super) struct Gemini;

#[derive(Default)]
struct Stream {
    /// They are never merged, since a thought signature belongs to the part that it came with.
    parts: Vec<Object>,
    finish_reason: Option<String>,
    response: Object,
}

impl Dialect for Gemini {
    fn history_member(&self) -> &'static str {
        "contents"
    }

    fn wrapper_member(&self, request: &Object) -> Option<&'static str> {
        let member = spelling(request, ["generateContentRequest", "generate_content_request"]);
        request.has(member).then_some(member)
    }

    /// The limit stated in the SDK.
    fn max_tools(&self) -> usize {
        512
    }

    fn accepts(&self, mime_type: &str, _: &str) -> bool {
        matches!(mime_type, "image/png" | "image/jpeg" | "image/webp" | PDF)
    }

    fn max_request_bytes(&self) -> usize {
        MAX_REQUEST_BYTES
    }

    fn declare(&self, function: Function) -> Object {
        // The older `parameters` takes only a subset of OpenAPI.
        function.declaration("parametersJsonSchema")
    }

    fn function_name(&self, declaration: &Object) -> Option<String> {
        declaration.decode("name")
    }

    fn tool_entries(&self, declarations: Vec<Json>) -> Vec<Json> {
        if declarations.is_empty() {
            return Vec::new();
        }
        vec![object! { "functionDeclarations": declarations }.text()]
    }

    fn complete(&self, body: &mut Object, _: &mut Vec<Json>, system: Option<&str>) {
        if let Some(system) = system {
            body.set_default(
                "systemInstruction",
                object! { "parts": vec![object! { "text": system }] },
            );
        }
    }

    fn write(&self, outbox: &Outbox) -> Vec<Object> {
        let results = outbox.answered().map(|(answer, output)| {
            let outcome = if output.is_error { "error" } else { "output" };
            let response = Object::new().with(outcome, output.to_text().to_json());
            let mut result = object! { "name": answer.call.name, "response": response };
            if !answer.call.id.is_empty() {
                result.set("id", answer.call.id.to_json());
            }
            object! { "functionResponse": result }
        });
        // Models before Gemini 3 refuse media inside a response. All take them from the user.
        let mut said = Vec::new();
        for (number, (answer, output)) in (1..).zip(outbox.answered()) {
            for (mime_type, data) in output.media() {
                let label = format!("{NOTE} From response {number}, of {}:", answer.call.name);
                said.push(object! { "text": label });
                said.push(
                    object! { "inlineData": object! { "mimeType": mime_type, "data": data } },
                );
            }
        }
        said.extend(outbox.texts.iter().map(|text| object! { "text": text }));
        // The turn that answers calls holds exactly one part for each of them.
        [results.collect(), said]
            .into_iter()
            .filter(|parts: &Vec<Object>| !parts.is_empty())
            .map(|parts| object! { "role": "user", "parts": parts })
            .collect()
    }

    fn read(&self, response: &Object, _: usize) -> Result<Response, Error> {
        let blocked = block_reason(response);
        let candidate = match response.objects_at("candidates").into_iter().next() {
            None if blocked.is_none() => return Err(missing("candidates")),
            candidate => candidate.unwrap_or_default(),
        };
        let stop = match blocked.unwrap_or_else(|| candidate.text_at("finishReason")).as_str() {
            "STOP" | "" => Stop::Complete,
            "MAX_TOKENS" | "CONTINUATION" => Stop::Truncated,
            reason => Stop::Blocked(reason.to_owned()),
        };
        let counts = response.object_at("usageMetadata");
        let thoughts = counts.count_at("thoughtsTokenCount");
        let usage = Usage {
            sent: counts.count_at("promptTokenCount"),
            cached: counts.count_at("cachedContentTokenCount"),
            received: counts.count_at("candidatesTokenCount").saturating_add(thoughts),
            saved: 0,
        };
        let mut parts = candidate.object_at("content").objects_at("parts");
        // A part that holds nothing, not even a signature, is refused when it comes back.
        parts.retain(|part| part.iter().any(|(name, _)| name != "text" || !part.is("text", "")));
        let message = (!parts.is_empty()).then(|| object! { "role": "model", "parts": parts });
        Ok(Response { messages: message.into_iter().collect(), stop, usage })
    }

    fn tool_items(&self, message: &Object) -> Vec<Item> {
        let item = |part: &Object| {
            if let Some(call) = part.object(spelling(part, ["functionCall", "function_call"])) {
                let arguments = call.get("args").map_or("{}", Json::text).to_owned();
                Some(Item::Call(Invocation {
                    id: call.text_at("id"),
                    name: call.text_at("name"),
                    arguments,
                }))
            } else {
                let result =
                    part.object(spelling(part, ["functionResponse", "function_response"]))?;
                let name = result.decode("name");
                Some(Item::Result(Returned { name, ..Returned::read(&result, "id", "response") }))
            }
        };
        message.objects_at("parts").iter().filter_map(item).collect()
    }

    fn text_items(&self, message: &Object) -> Vec<Item> {
        let said = if message.is("role", "model") { Item::ModelText } else { Item::UserText };
        message.objects_at("parts").iter().filter_map(spoken).map(said).collect()
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Stream>::default()
    }
}

impl Assembler for Stream {
    fn push(&mut self, event: &Object, text: &mut String) {
        event.iter().for_each(|(name, value)| self.response.set(name, value.clone()));
        for candidate in
            event.objects_at("candidates").iter().filter(|one| one.count_at("index") == 0)
        {
            let parts = candidate.object_at("content").objects_at("parts");
            text.extend(parts.iter().filter_map(spoken));
            self.parts.extend(parts);
            self.finish_reason = candidate.decode("finishReason").or(self.finish_reason.take());
        }
    }

    fn finish(self: Box<Self>) -> Option<Object> {
        let reason = self.finish_reason.or_else(|| block_reason(&self.response))?;
        let content = object! { "role": "model", "parts": self.parts };
        let candidate = object! { "content": content, "finishReason": reason };
        Some(self.response.with("candidates", vec![candidate].to_json()))
    }
}

fn spoken(part: &Object) -> Option<String> {
    part.decode("text").filter(|_| part.decode("thought") != Some(true))
}

fn block_reason(response: &Object) -> Option<String> {
    response.object("promptFeedback")?.decode("blockReason")
}
