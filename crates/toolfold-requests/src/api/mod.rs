//! The model APIs. Each has a [`Dialect`], and nothing outside this folder knows their shapes.

pub(crate) mod additional_tools;
mod anthropic;
mod chat;
pub(crate) mod choice;
mod gemini;
mod media;
mod reasoning;
pub(crate) mod references;
mod responses;
mod route;
mod schema;
mod stream;
pub(crate) mod tools;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use toolfold_json::{Json, Object};

pub use self::stream::StreamAssembler;
pub(crate) use self::{media::Room, route::Route, schema::Function};
use crate::{
    Error, Output, Stop, Usage,
    json::{Members, Verbatim},
};

/// The member under which arguments that are no JSON object stay in the history. Providers refuse
/// a history that holds them bare.
pub(crate) const INVALID_ARGUMENTS: &str = "INVALID_JSON";
/// Begins each text that we add to a user's message, so that it is not taken for the user's.
pub(crate) const NOTE: &str = "[toolfold]";
/// The images that Anthropic and OpenAI take.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const PDF: &str = "application/pdf";
/// The lowest limit that OpenAI has documented for a request with images or files.
const OPENAI_REQUEST_BYTES: usize = 50_000_000;
/// OpenAI's tool results have no flag for failure, so they begin with this.
const FAILURE_PREFIX: &str = "The call failed.";

/// A model API, whoever serves it.
// It is exhaustive, so that a front cannot compile without an endpoint for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Responses.
    Responses,
    /// OpenAI Chat Completions, which llama.cpp, Ollama and vLLM also serve.
    Chat,
    /// Gemini `generateContent`.
    Gemini,
}

/// The shapes of one API.
pub(crate) trait Dialect: Sync {
    /// The member of a request that holds the messages.
    fn history_member(&self) -> &'static str;
    /// The member that holds the request proper, where a request to count tokens wraps it.
    fn wrapper_member(&self, _request: &Object) -> Option<&'static str> {
        None
    }
    /// The member by which a request goes on from a history that the provider holds, if it does.
    fn held_history_member(&self, _request: &Object) -> Option<&'static str> {
        None
    }
    /// Whether a request lets the provider compact or cut its history before the model reads it.
    fn may_drop_history(&self, request: &Object) -> bool {
        request.has("context_management") || request.is("truncation", "auto")
    }
    /// How many tools a request may declare.
    fn max_tools(&self) -> usize;
    /// Whether a tool's result may hold this medium, whose `data` is in base64.
    fn accepts(&self, mime_type: &str, data: &str) -> bool;
    /// How large a request with media may be.
    fn max_request_bytes(&self) -> usize;
    /// The longer side of each image in a message, if [`Self::check_image`] needs them.
    fn image_sides(&self, _message: &Object) -> Vec<usize> {
        Vec::new()
    }
    /// Names the limit that an image with this longer side would break, after the earlier ones.
    fn check_image(&self, _side: usize, _earlier_sides: &[usize]) -> Result<(), String> {
        Ok(())
    }
    /// One tool, as the API declares it.
    fn declare(&self, function: Function) -> Object;
    /// The name in a declaration, if it is of a plain function that the client runs.
    fn function_name(&self, declaration: &Object) -> Option<String>;
    /// The arguments under the tool's own names, if [`Self::declare`] changed any of them.
    fn restore_names(&self, _function: &Function, _arguments: &Json) -> Option<Object> {
        None
    }
    /// The entries of `tools` for these declarations.
    fn tool_entries(&self, declarations: Vec<Json>) -> Vec<Json> {
        declarations
    }
    /// Adds the system prompt, and whatever else every request needs, unless the body has it.
    fn complete(&self, body: &mut Object, history: &mut Vec<Json>, system: Option<&str>);
    /// The messages that carry the user's side of one step.
    fn write(&self, outbox: &Outbox) -> Vec<Object>;
    /// Reads a whole response, which follows this many messages.
    fn read(&self, response: &Object, history_length: usize) -> Result<Response, Error>;
    /// The calls, results and loaded tools in a message of either side.
    fn tool_items(&self, message: &Object) -> Vec<Item>;
    /// What is said in it.
    fn text_items(&self, message: &Object) -> Vec<Item>;
    /// All that it holds.
    fn items(&self, message: &Object) -> Vec<Item> {
        self.tool_items(message).into_iter().chain(self.text_items(message)).collect()
    }
    fn assembler(&self) -> Box<dyn Assembler>;
}

/// Turns the events of a stream into the response that the API gives without streaming.
pub(crate) trait Assembler: Send {
    /// Takes an event, and adds what the model said to `text`.
    fn push(&mut self, event: &Object, text: &mut String);
    /// The response, if the stream reached its end.
    fn finish(self: Box<Self>) -> Option<Object>;
}

pub(crate) struct Response {
    /// What joins the history: nothing, if the model said nothing.
    pub(crate) messages: Vec<Object>,
    pub(crate) stop: Stop,
    pub(crate) usage: Usage,
}

/// A call, as the model wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Invocation {
    /// Empty where Gemini gives none, and matches results by their order.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: String,
}

/// What the user's side has for the model since its last reply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outbox {
    pub(crate) answers: Vec<Answer>,
    pub(crate) texts: Vec<String>,
    /// Declarations for an `additional_tools` item of Responses.
    pub(crate) inserted: Vec<Verbatim>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(crate) call: Invocation,
    /// `None` while the call waits.
    pub(crate) output: Option<Output>,
    /// The deferred tools that this result loads on Anthropic.
    pub(crate) references: Vec<String>,
}

pub(crate) enum Item {
    ModelText(String),
    Call(Invocation),
    UserText(String),
    Result(Returned),
    Reference(String),
    Inserted(Object),
}

/// A call's result, as a message holds it.
pub(crate) struct Returned {
    /// That of the call. Empty where Gemini gives none.
    pub(crate) id: String,
    /// The tool's name, which only Gemini gives.
    pub(crate) name: Option<String>,
    pub(crate) content: Option<Json>,
}

impl Api {
    /// Every API.
    pub const ALL: [Self; 4] = [Self::Anthropic, Self::Responses, Self::Chat, Self::Gemini];

    /// The name by which it is parsed and displayed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Gemini => "gemini",
        }
    }

    /// The environment variables that hold the key, in the order that the provider's SDK tries.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::Responses | Self::Chat => &["OPENAI_API_KEY"],
            Self::Gemini => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        }
    }

    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::Responses => &responses::Responses,
            Self::Chat => &chat::Chat,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Api {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = || Error::Invalid("the API is anthropic, responses, chat or gemini".into());
        Self::ALL.into_iter().find(|api| api.name() == name).ok_or_else(unknown)
    }
}

impl Answer {
    pub(crate) fn awaited(call: Invocation) -> Self {
        Self { call, output: None, references: Vec::new() }
    }
}

impl Returned {
    fn read(holder: &Object, id_member: &str, content_member: &str) -> Self {
        let content = holder.get(content_member).cloned();
        Self { id: holder.text_at(id_member), name: None, content }
    }
}

impl Outbox {
    fn answered(&self) -> impl Iterator<Item = (&Answer, &Output)> {
        self.answers.iter().filter_map(|answer| Some((answer, answer.output.as_ref()?)))
    }
}

/// The message of an error, in the places where the four APIs and their imitators put it.
pub fn error_message(body: &Object) -> Option<String> {
    match body.get("error").filter(|error| !error.is_null()) {
        Some(error) => {
            let message = error.as_object().and_then(|error| error.decode("message"));
            Some(message.or_else(|| error.decode()).unwrap_or_else(|| error.text().to_owned()))
        }
        None if body.is("type", "error") || body.is("object", "error") => body.decode("message"),
        None => None,
    }
}

/// The model's arguments if they are a JSON object, and otherwise an object that stands for them.
pub(crate) fn replayable_arguments(text: &str) -> Object {
    match Object::parse(text) {
        Ok(arguments) => arguments,
        Err(_) if matches!(text.trim(), "" | "null") => Object::new(),
        Err(_) => Object::new().with(INVALID_ARGUMENTS, Json::of(text)),
    }
}

/// Makes the `arguments` of an OpenAI call replayable. Valid ones are not touched.
fn repair_arguments(call: &mut Object) {
    let written = call.string("arguments");
    if written.as_deref().is_none_or(|text| Object::parse(text).is_err()) {
        // Some compatible servers send an object where OpenAI sends its text.
        let text = written.as_deref().or(call.get("arguments").map(Json::text)).unwrap_or_default();
        let repaired = Json::of(replayable_arguments(text).text().text());
        call.set("arguments", repaired);
    }
}

/// The texts in a member that is either one string or a list of blocks.
fn texts(message: &Object, member: &str) -> Vec<String> {
    let of_block = |block: &Object| block.decode("text").or_else(|| block.decode("refusal"));
    match message.string(member) {
        Some(text) => vec![text.into_owned()],
        None => message.objects_at(member).iter().filter_map(of_block).collect(),
    }
}

/// The name under which `holder` has a member. Gemini takes each in snake case too.
fn spelling<'a>(holder: &Object, [camel, snake]: [&'a str; 2]) -> &'a str {
    if holder.get(snake).is_some_and(|value| !value.is_null()) { snake } else { camel }
}

fn data_url(mime_type: &str, data: &str) -> String {
    format!("data:{mime_type};base64,{data}")
}

fn missing(member: &str) -> Error {
    Error::Unreadable(format!("it has no `{member}`; does the endpoint serve this API?"))
}
