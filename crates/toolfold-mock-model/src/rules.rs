//! What each provider refuses in a request.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::{Value, json};
use toolfold_requests::Api;

use crate::prompt;

/// Stands for reasoning that must come back untouched.
pub(crate) const SEALED: &str = "sealed reasoning";
/// The same in base64, which Google's SDKs decode.
pub(crate) const SEALED_BYTES: &str = "c2VhbGVkIHJlYXNvbmluZw==";

pub type Verdict = Result<(), String>;

pub fn check(api: Api, request: &Value) -> Verdict {
    let tools = declared(request);
    let names: BTreeSet<&str> = tools.iter().map(|tool| name(tool)).collect();
    require(names.len() == tools.len(), "tool names must be unique")?;
    require(request.get("tools") != Some(&json!([])), "tools is empty")?;
    for tool in tools.iter().copied().chain(inserted(list(&request["input"]))) {
        check_tool(api, tool, request).map_err(|broken| format!("{}: {broken}", name(tool)))?;
    }
    crate::media::check(api, request)?;
    match api {
        Api::Anthropic => anthropic(request),
        Api::Responses => {
            let can_reason = request["model"] != "gpt-4.1";
            require(
                can_reason || !asks_for_encryption(request),
                "encrypted content is not supported",
            )?;
            responses(list(&request["input"]))
        }
        Api::Chat => require(tools.len() <= 128, "too many tools").and(chat(request)),
        _ => require(tools.len() <= 512, "too many tools").and(gemini(list(&request["contents"]))),
    }
}

/// The declarations that the model can see.
pub fn shown(api: Api, request: &Value) -> Vec<&Value> {
    match api {
        Api::Anthropic => shown_before(request, list(&request["messages"]).len()),
        _ => declared(request).into_iter().chain(inserted(list(&request["input"]))).collect(),
    }
}

pub fn name(tool: &Value) -> &str {
    tool.get("function").unwrap_or(tool)["name"].as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn inserted(items: &[Value]) -> impl Iterator<Item = &Value> {
    of_type(items, "additional_tools").flat_map(|item| list(&item["tools"]))
}

pub(crate) fn asks_for_encryption(request: &Value) -> bool {
    list(&request["include"]).contains(&json!("reasoning.encrypted_content"))
}

/// Whether the model stands for a compatible server, and not for the provider's own.
pub(crate) fn has_quirks(request: &Value) -> bool {
    let model = request["model"].as_str().unwrap_or_default();
    !["claude-", "gpt-", "gemini-"].iter().any(|family| model.starts_with(family))
}

pub(crate) fn thinks(request: &Value) -> bool {
    request["thinking"].is_object() && request["thinking"]["type"] != "disabled"
}

/// Binds a thinking block to the system prompt, the tools shown and the messages before it.
pub(crate) fn signature(request: &Value, position: usize) -> String {
    let earlier = &list(&request["messages"])[..position];
    let mut hasher = DefaultHasher::new();
    let bound = json!([request["system"], shown_before(request, position), earlier]);
    prompt::canonical(&bound).to_string().hash(&mut hasher);
    hasher.finish().to_string()
}

fn check_tool(api: Api, tool: &Value, request: &Value) -> Verdict {
    let is_word = |text: &str, others: &str| {
        (1..=64).contains(&text.len())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    require(is_word(name(tool), "_-"), "the name does not match the pattern")?;
    let no_parameters = json!({ "type": "object" });
    let schema = match api {
        Api::Anthropic => &tool["input_schema"],
        Api::Responses => &tool["parameters"],
        Api::Chat => &tool["function"]["parameters"],
        Api::Gemini => {
            let spellings = ["parametersJsonSchema", "parameters_json_schema", "parameters"];
            spellings.iter().find_map(|key| tool.get(key)).unwrap_or(&no_parameters)
        }
    };
    let is_object = schema["type"] == "object" || api == Api::Gemini && schema["type"] == "OBJECT";
    require(is_object, "the schema's root must be an object")?;
    require(
        ["anyOf", "oneOf", "allOf"].iter().all(|key| schema.get(key).is_none()),
        "a union at the root",
    )?;
    require(
        api == Api::Anthropic || tool.get("defer_loading").is_none(),
        "unknown field defer_loading",
    )?;
    let mut parameters = schema["properties"].as_object().into_iter().flatten();
    match api {
        Api::Anthropic => {
            require(
                parameters.all(|(key, _)| is_word(key, "_.-")),
                "a property key does not match the pattern",
            )?;
            require(!holds(schema, &|inner| inner["items"].is_array()), "not JSON Schema 2020-12")?;
            require(
                tool["defer_loading"] != true || tool.get("cache_control").is_none(),
                "cache_control is deferred",
            )
        }
        Api::Responses | Api::Chat => {
            require(tool["type"] == "function", "the type must be function")?;
            let default = api == Api::Responses && has_quirks(request);
            let is_strict =
                tool.get("function").unwrap_or(tool)["strict"].as_bool().unwrap_or(default);
            require(!is_strict || !holds(schema, &is_loose), "not a strict schema")?;
            require(schema["properties"].is_object(), "object schema missing properties")?;
            let lacks_items =
                |inner: &Value| inner["type"] == "array" && inner.get("items").is_none();
            require(!holds(schema, &lacks_items), "array schema missing items")
        }
        _ => require(
            name(tool).starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'),
            "the name begins badly",
        ),
    }
}

/// Whether it is an object's schema that strict mode refuses.
fn is_loose(schema: &Value) -> bool {
    let count = schema["properties"].as_object().map_or(0, |properties| properties.len());
    schema["type"] == "object"
        && (schema["additionalProperties"] != false || list(&schema["required"]).len() != count)
}

fn anthropic(request: &Value) -> Verdict {
    require(request["max_tokens"].is_u64(), "max_tokens is required")?;
    let (tools, messages) = (declared(request), list(&request["messages"]));
    require(
        tools.is_empty() || tools.iter().any(|tool| tool["defer_loading"] != true),
        "every tool is deferred",
    )?;
    require(tools.len() <= 10_000, "too many tools")?;
    let is_declared = |reference: &Value| tools.iter().any(|tool| tool["name"] == *reference);
    require(references(messages).all(is_declared), "a reference names no tool")?;
    let mut awaited: Vec<Value> = Vec::new();
    for (position, message) in messages.iter().enumerate() {
        let message = &prompt::canonical(message);
        let blocks = list(&message["content"]);
        require(!blocks.is_empty(), "a message is empty")?;
        let results = blocks.iter().take_while(|block| block["type"] == "tool_result");
        require(
            results.map(|result| &result["tool_use_id"]).eq(&awaited),
            "results must come first, one per call",
        )?;
        awaited = of_type(blocks, "tool_use").map(|call| call["id"].clone()).collect();
        require(
            of_type(blocks, "tool_use").all(|call| call["input"].is_object()),
            "input must be an object",
        )?;
        let is_blank = |block: &Value| {
            block["type"] == "text"
                && block["text"].as_str().is_none_or(|text| text.trim().is_empty())
        };
        require(!holds(message, &is_blank), "a text block is empty")?;
        for inner in of_type(blocks, "tool_result").map(|result| list(&result["content"])) {
            let count = of_type(inner, "tool_reference").count();
            require(
                count == 0 || count == inner.len(),
                "references cannot be mixed with other content",
            )?;
        }
        if message["role"] == "assistant" && thinks(request) {
            let is_bound = blocks[0]["signature"] == signature(request, position)
                && blocks[0]["thinking"] == "Let me think.";
            require(is_bound, "a thinking block is bound to a different conversation")?;
        }
    }
    require(awaited.is_empty(), "a call has no result")
}

fn responses(items: &[Value]) -> Verdict {
    let ids = |kind| of_type(items, kind).map(|item| &item["call_id"]);
    require(ids("function_call").eq(ids("function_call_output")), "a call has no output")?;
    let is_the_models =
        |item: &Value| item["type"] == "function_call" || item["role"] == "assistant";
    for (position, item) in items.iter().enumerate() {
        let before = &items[..position];
        if item["type"] == "reasoning" {
            require(item["encrypted_content"] == SEALED, "the reasoning cannot be decrypted")?;
            require(
                items.get(position + 1).is_some_and(is_the_models),
                "reasoning lacks its following item",
            )?;
        } else if is_the_models(item) {
            let follows = before
                .last()
                .is_some_and(|last| last["type"] == "reasoning" || is_the_models(last));
            // Without its id, an item is taken for the author's own.
            require(follows || item.get("id").is_none(), "an item lacks its reasoning")?;
            let was_inserted = inserted(before).any(|tool| tool["name"] == item["name"]);
            require(
                !was_inserted || item["namespace"] == item["name"],
                "a call lacks its namespace",
            )?;
        }
    }
    require(
        of_type(items, "additional_tools").all(|item| item["role"] == "developer"),
        "the role must be developer",
    )
}

fn chat(request: &Value) -> Verdict {
    let mut awaited: Vec<&Value> = Vec::new();
    for message in list(&request["messages"]) {
        if message["role"] == "tool" {
            require(
                !awaited.is_empty() && *awaited.remove(0) == message["tool_call_id"],
                "a result has no call",
            )?;
            let is_text = list(&message["content"]).iter().all(|part| part["type"] == "text");
            require(is_text && !message["content"].is_null(), "a tool message holds only text")?;
            continue;
        }
        require(awaited.is_empty(), "a call has no result")?;
        require(
            message["role"] != "assistant"
                || !has_quirks(request)
                || message["reasoning_content"] == SEALED,
            "reasoning was dropped",
        )?;
        let is_signed =
            |detail: &Value| detail["text"] == "Let me think." && detail["signature"] == SEALED;
        require(
            list(&message["reasoning_details"]).iter().all(is_signed),
            "invalid signature in a thinking block",
        )?;
        require(message.get("tool_calls") != Some(&json!([])), "tool_calls is empty")?;
        for call in list(&message["tool_calls"]) {
            let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
            require(
                serde_json::from_str::<Value>(arguments).is_ok(),
                "arguments cannot be parsed",
            )?;
            awaited.push(&call["id"]);
        }
    }
    require(awaited.is_empty(), "a call has no result")
}

fn gemini(contents: &[Value]) -> Verdict {
    let mut awaited: Vec<&Value> = Vec::new();
    for content in contents {
        let parts = list(&content["parts"]);
        require(!parts.is_empty() && !parts.contains(&json!({ "text": "" })), "a part is empty")?;
        let answered = parts.iter().map(|part| &part["functionResponse"]["name"]);
        require(
            awaited.is_empty() || answered.eq(awaited),
            "there must be one response part per call",
        )?;
        let calls: Vec<&Value> =
            parts.iter().filter(|part| part["functionCall"].is_object()).collect();
        require(
            calls.first().is_none_or(|call| {
                [SEALED, SEALED_BYTES].iter().any(|seal| call["thoughtSignature"] == *seal)
            }),
            "a thought signature is missing",
        )?;
        awaited = calls.iter().map(|call| &call["functionCall"]["name"]).collect();
    }
    require(awaited.is_empty(), "a call has no result")
}

fn declared(request: &Value) -> Vec<&Value> {
    let entries = list(&request["tools"]).iter();
    entries
        .flat_map(|entry| {
            entry.get("functionDeclarations").map_or(std::slice::from_ref(entry), list)
        })
        .collect()
}

fn shown_before(request: &Value, position: usize) -> Vec<&Value> {
    let referenced: Vec<&Value> = references(&list(&request["messages"])[..position]).collect();
    let is_shown =
        |tool: &&Value| tool["defer_loading"] != true || referenced.contains(&&tool["name"]);
    declared(request).into_iter().filter(is_shown).collect()
}

fn references(messages: &[Value]) -> impl Iterator<Item = &Value> {
    let blocks = messages.iter().flat_map(|message| list(&message["content"]));
    blocks
        .flat_map(|block| of_type(list(&block["content"]), "tool_reference"))
        .map(|inner| &inner["tool_name"])
}

fn of_type<'a>(items: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items.iter().filter(move |item| item["type"] == kind)
}

/// Whether the value, or any inside it, passes the test.
pub(crate) fn holds(value: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    test(value) || members.chain(list(value)).any(|inner| holds(inner, test))
}

pub(crate) fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
