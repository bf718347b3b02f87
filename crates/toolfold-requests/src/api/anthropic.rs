//! Anthropic Messages.

use std::collections::BTreeMap;

use toolfold_json::{Json, Object};

use super::{
    Assembler, Dialect, Function, IMAGE_TYPES, Invocation, Item, NOTE, Outbox, PDF, Response,
    Returned, media::Medium, missing, references::refer, replayable_arguments, texts,
};
use crate::{
    Error, Part, Stop, Usage,
    json::{Members, ToJson, object},
};

/// The API requires a limit. Every model that can defer tools allows this one.
const DEFAULT_MAX_TOKENS: u64 = 16_384;
/// The API refuses a larger image, and measures it in base64.
const MAX_IMAGE_BYTES: usize = 5 << 20;
const MAX_REQUEST_BYTES: usize = 32_000_000;
/// In one request. Only models with a long context take more.
const MAX_IMAGES: usize = 100;
/// In pixels.
const MAX_SIDE: usize = 8_000;
/// In a request with more images than this, each is held to [`MAX_SIDE_AMONG_MANY`].
const MANY_IMAGES: usize = 20;
const MAX_SIDE_AMONG_MANY: usize = 2_000;

pub(super) struct Anthropic;

#[derive(Default)]
struct Stream {
    message: Object,
    usage: Object,
    blocks: BTreeMap<u64, Block>,
    has_ended: bool,
}

#[derive(Default)]
struct Block {
    start: Object,
    /// The string members that arrive in pieces.
    strings: BTreeMap<String, String>,
    input: String,
    citations: Vec<Json>,
}

impl Dialect for Anthropic {
    fn history_member(&self) -> &'static str {
        "messages"
    }

    fn held_history_member(&self, request: &Object) -> Option<&'static str> {
        request.has("thread").then_some("thread")
    }

    /// The documented limit on deferred tools. None is stated for the others.
    fn max_tools(&self) -> usize {
        10_000
    }

    fn accepts(&self, mime_type: &str, data: &str) -> bool {
        mime_type == PDF || (IMAGE_TYPES.contains(&mime_type) && data.len() <= MAX_IMAGE_BYTES)
    }

    fn max_request_bytes(&self) -> usize {
        MAX_REQUEST_BYTES
    }

    fn image_sides(&self, message: &Object) -> Vec<usize> {
        let outer = message.objects_at("content");
        let inner: Vec<_> = outer.iter().flat_map(|block| block.objects_at("content")).collect();
        let side =
            |image: &Object| Medium::read(&image.object("source")?.string("data")?)?.longer_side;
        let images = outer.iter().chain(&inner).filter(|block| block.is("type", "image"));
        // One that the author gave by its URL counts too, though its size is unknown.
        images.map(|image| side(image).unwrap_or_default()).collect()
    }

    fn check_image(&self, side: usize, earlier_sides: &[usize]) -> Result<(), String> {
        let is_among_many = earlier_sides.len() >= MANY_IMAGES;
        let has_large = earlier_sides.iter().any(|side| *side > MAX_SIDE_AMONG_MANY);
        if earlier_sides.len() >= MAX_IMAGES || (is_among_many && has_large) {
            return Err("the conversation has no room for more images".to_owned());
        }
        let max_side = if is_among_many { MAX_SIDE_AMONG_MANY } else { MAX_SIDE };
        if side > max_side {
            return Err(format!("it has a side of {side} pixels, and the limit is {max_side}"));
        }
        Ok(())
    }

    fn declare(&self, function: Function) -> Object {
        function.with_plain_names().declaration("input_schema")
    }

    fn function_name(&self, declaration: &Object) -> Option<String> {
        let is_plain = !declaration.has("type") || declaration.is("type", "custom");
        declaration.decode("name").filter(|_| is_plain)
    }

    fn restore_names(&self, function: &Function, arguments: &Json) -> Option<Object> {
        function.restore_names(arguments)
    }

    fn complete(&self, body: &mut Object, _: &mut Vec<Json>, system: Option<&str>) {
        body.set_default("max_tokens", DEFAULT_MAX_TOKENS);
        // Caching is opt-in here. At the top level it follows the end of the conversation, so no
        // earlier message has to be edited to move a breakpoint.
        body.set_default("cache_control", object! { "type": "ephemeral" });
        if let Some(system) = system {
            body.set_default("system", system);
        }
    }

    fn write(&self, outbox: &Outbox) -> Vec<Object> {
        let mut content = Vec::new();
        let mut prose = Vec::new();
        for (answer, output) in outbox.answered() {
            let mut result = object! { "type": "tool_result", "tool_use_id": answer.call.id };
            if !answer.references.is_empty() {
                // If the activation also failed, the prose tells of it.
                prose.push(refer(&mut result, &answer.references, &output.to_text()));
                content.push(result);
                continue;
            }
            let mut blocks: Vec<Object> = output.parts.iter().filter_map(block).collect();
            // A failure may hold only text.
            if output.is_error {
                for medium in blocks.extract_if(.., |block| !block.is("type", "text")) {
                    prose.extend(text_block(&format!("{NOTE} From call {}:", answer.call.id)));
                    prose.push(medium);
                }
                result.set("is_error", true.to_json());
                // A failure without content is refused.
                blocks.extend(text_block(super::FAILURE_PREFIX).filter(|_| blocks.is_empty()));
            }
            if !blocks.is_empty() {
                result.set("content", blocks.to_json());
            }
            content.push(result);
        }
        content.extend(prose);
        content.extend(outbox.texts.iter().filter_map(|text| text_block(text)));
        if content.is_empty() {
            return Vec::new();
        }
        vec![object! { "role": "user", "content": content }]
    }

    fn read(&self, response: &Object, _: usize) -> Result<Response, Error> {
        response.get("content").ok_or_else(|| missing("content"))?;
        let mut content = response.objects_at("content");
        // The API writes empty text blocks, but refuses them when they come back.
        content.retain(|block| !(block.is("type", "text") && block.is("text", "")));
        let stop = match response.text_at("stop_reason").as_str() {
            "pause_turn" => Stop::Paused,
            "max_tokens" | "model_context_window_exceeded" => Stop::Truncated,
            reason @ ("refusal" | "schema_enforcement_failed") => Stop::Blocked(reason.to_owned()),
            _ => Stop::Complete,
        };
        let counts = response.object_at("usage");
        let cached = counts.count_at("cache_read_input_tokens");
        let sent = ["input_tokens", "cache_creation_input_tokens"]
            .iter()
            .fold(cached, |sum, name| sum.saturating_add(counts.count_at(name)));
        let usage = Usage { sent, cached, received: counts.count_at("output_tokens"), saved: 0 };
        let message =
            (!content.is_empty()).then(|| object! { "role": "assistant", "content": content });
        Ok(Response { messages: message.into_iter().collect(), stop, usage })
    }

    fn tool_items(&self, message: &Object) -> Vec<Item> {
        let mut items = Vec::new();
        for block in message.objects_at("content") {
            if block.is("type", "tool_use") {
                let id = block.text_at("id");
                let name = block.text_at("name");
                let arguments = block.get("input").map_or("{}", Json::text).to_owned();
                items.push(Item::Call(Invocation { id, name, arguments }));
            } else if block.is("type", "tool_result") {
                items.push(Item::Result(Returned::read(&block, "tool_use_id", "content")));
                let inner = block.objects_at("content");
                items.extend(
                    inner.iter().filter_map(|inner| inner.decode("tool_name")).map(Item::Reference),
                );
            }
        }
        items
    }

    fn text_items(&self, message: &Object) -> Vec<Item> {
        let said = if message.is("role", "assistant") { Item::ModelText } else { Item::UserText };
        texts(message, "content").into_iter().map(said).collect()
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Stream>::default()
    }
}

impl Assembler for Stream {
    fn push(&mut self, event: &Object, text: &mut String) {
        let index = event.count_at("index");
        let delta = event.object_at("delta");
        match event.text_at("type").as_str() {
            "message_start" => {
                self.message = event.object_at("message");
                self.usage = self.message.object_at("usage");
            }
            "content_block_start" => {
                let start = event.object_at("content_block");
                text.push_str(&start.text_at("text"));
                self.blocks.insert(index, Block { start, ..Block::default() });
            }
            "content_block_delta" => {
                text.push_str(&delta.text_at("text"));
                self.blocks.entry(index).and_modify(|block| block.extend(&delta));
            }
            "message_delta" => {
                delta.iter().for_each(|(name, value)| self.message.set(name, value.clone()));
                // These counts are totals so far, and null where they have not changed.
                for (name, count) in event.object_at("usage").iter() {
                    if !count.is_null() {
                        self.usage.set(name, count.clone());
                    }
                }
            }
            "message_stop" => self.has_ended = true,
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Option<Object> {
        let content: Vec<Object> = self.blocks.into_values().map(Block::finish).collect();
        let message = self.message.with("content", content.to_json()).with("usage", self.usage);
        self.has_ended.then_some(message)
    }
}

impl Block {
    /// A delta names its members as the block does, which also covers kinds added later.
    fn extend(&mut self, delta: &Object) {
        for (name, value) in delta.iter() {
            match (name, value.as_str()) {
                ("type", _) => {}
                ("partial_json", Some(piece)) => self.input.push_str(&piece),
                ("citation", _) => self.citations.push(value.clone()),
                ("signature", _) => self.start.set(name, value.clone()),
                (_, Some(piece)) => {
                    self.strings.entry(name.to_owned()).or_default().push_str(&piece)
                }
                (_, None) => {}
            }
        }
    }

    fn finish(self) -> Object {
        let mut block = self.start;
        for (name, rest) in self.strings {
            block.set(&name, (block.text_at(&name) + &rest).to_json());
        }
        if !self.input.is_empty() {
            block.set("input", replayable_arguments(&self.input));
        }
        if !self.citations.is_empty() {
            block.set("citations", self.citations.to_json());
        }
        block
    }
}

fn block(part: &Part) -> Option<Object> {
    match part {
        Part::Text(text) => text_block(text),
        Part::Media { mime_type, data } => Some(object! {
            "type": if mime_type == PDF { "document" } else { "image" },
            "source": object! { "type": "base64", "media_type": mime_type, "data": data },
        }),
    }
}

/// A block of nothing but white space is refused.
fn text_block(text: &str) -> Option<Object> {
    (!text.trim().is_empty()).then(|| object! { "type": "text", "text": text })
}
