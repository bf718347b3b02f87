//! A server on rmcp with the tools, prompts and resources that the suite's server scenarios name.

#![expect(deprecated, reason = "logging and subscriptions are tested in the handshake era")]

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{RequestContext, SubscriptionContext},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::questions;

/// One red pixel, and a sound with no samples.
const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
const WAV: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";
const TOOLS: [&str; 11] = [
    "test_simple_text",
    "test_image_content",
    "test_audio_content",
    "test_embedded_resource",
    "test_multiple_content_types",
    "test_error_handling",
    "test_tool_with_logging",
    "test_logging_tool",
    "test_tool_with_progress",
    "test_trigger_tool_change",
    "test_trigger_prompt_change",
];
const PROMPTS: [(&str, &[&str]); 5] = [
    ("test_simple_prompt", &[]),
    ("test_prompt_with_arguments", &["arg1", "arg2"]),
    ("test_prompt_with_embedded_resource", &["resourceUri"]),
    ("test_prompt_with_image", &[]),
    ("test_input_required_result_prompt", &[]),
];
const RESOURCES: [&str; 3] = ["static-text", "static-binary", "watched-resource"];

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Answer<T> = Result<T, ErrorData>;

/// Each list's descriptions carry its edition, so that an announced change is a real one.
pub(crate) struct Fixture {
    tool_edition: watch::Sender<u32>,
    prompt_edition: watch::Sender<u32>,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        Self { tool_edition: watch::Sender::new(1), prompt_edition: watch::Sender::new(1) }
    }
}

impl ServerHandler for Fixture {
    fn get_info(&self) -> InitializeResult {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_logging()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_subscribe()
            .enable_tools()
            .enable_tool_list_changed();
        InitializeResult::new(capabilities.build())
    }

    async fn list_tools(&self, _: Page, _: Context) -> Answer<ListToolsResult> {
        let description = format!("Edition {}.", *self.tool_edition.borrow());
        let tool = |name| json!({"name": name, "description": description, "inputSchema": {"type": "object"}});
        let mut tools = Vec::from_iter(TOOLS.iter().chain(&questions::TOOLS).map(tool));
        tools[0]["inputSchema"]["properties"] =
            json!({"region": {"type": "string", "x-mcp-header": "Region"}});
        typed(json!({"tools": tools}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Answer<CallToolResponse> {
        let embedded = embedded("test://embedded-resource");
        let content = match &*request.name {
            "test_simple_text" => json!([text("This is a simple text response for testing.")]),
            "test_image_content" => json!([image()]),
            "test_audio_content" => {
                json!([{"type": "audio", "data": WAV, "mimeType": "audio/wav"}])
            }
            "test_embedded_resource" => json!([embedded]),
            "test_multiple_content_types" => json!([text("Three kinds:"), image(), embedded]),
            "test_error_handling" => json!([text("This tool always fails.")]),
            "test_tool_with_logging" | "test_logging_tool" => {
                // It logs unasked too, which Toolfold must then keep from the host.
                for step in ["started", "processing data", "completed"] {
                    let message = typed(json!({"level": "info", "data": format!("Tool {step}")}))?;
                    context.peer.notify_logging_message(message).await.ok();
                }
                json!([text("Logged.")])
            }
            "test_tool_with_progress" => {
                for progress in [0, 50, 100] {
                    let Some(token) = context.meta.get_progress_token() else { break };
                    let step = json!({"progressToken": token, "progress": progress, "total": 100});
                    context.peer.notify_progress(typed(step)?).await.ok();
                }
                json!([text("Done.")])
            }
            "test_trigger_tool_change" => return advance(&self.tool_edition),
            "test_trigger_prompt_change" => return advance(&self.prompt_edition),
            _ => return questions::call(&request, &context).await,
        };
        let result = json!({"content": content, "isError": request.name == "test_error_handling"});
        typed(result).map(CallToolResponse::Complete)
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Answer<ListPromptsResult> {
        let description = format!("Edition {}.", *self.prompt_edition.borrow());
        let prompts = PROMPTS.map(|(name, arguments)| {
            let arguments = arguments.iter().map(|name| json!({"name": name, "required": true}));
            json!({"name": name, "description": description, "arguments": Vec::from_iter(arguments)})
        });
        typed(json!({"prompts": prompts}))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Answer<GetPromptResponse> {
        let (arguments, answers) = (json!(request.arguments), json!(request.input_responses));
        let content = match &*request.name {
            "test_simple_prompt" => text("This is a simple prompt for testing."),
            "test_prompt_with_arguments" => text(&format!("Prompt with arguments: {arguments}")),
            "test_prompt_with_embedded_resource" => {
                embedded(arguments["resourceUri"].as_str().unwrap_or_default())
            }
            "test_prompt_with_image" => image(),
            "test_input_required_result_prompt" if answers["user_context"].is_null() => {
                let form =
                    questions::form("Which context?", json!({"context": {"type": "string"}}));
                let result = json!({"resultType": "input_required", "inputRequests": {"user_context": form}});
                return typed(result).map(GetPromptResponse::InputRequired);
            }
            "test_input_required_result_prompt" => text(&answers.to_string()),
            _ => return Err(ErrorData::invalid_params("There is no such prompt.", None)),
        };
        typed(json!({"messages": [{"role": "user", "content": content}]}))
            .map(GetPromptResponse::Complete)
    }

    async fn list_resources(&self, _: Page, _: Context) -> Answer<ListResourcesResult> {
        let resource =
            |name| json!({"uri": format!("test://{name}"), "name": name, "description": name});
        typed(json!({"resources": RESOURCES.map(resource)}))
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        let template = json!({"uriTemplate": "test://template/{id}/data", "name": "data"});
        typed(json!({"resourceTemplates": [template]}))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Answer<ReadResourceResponse> {
        let uri = &request.uri;
        let contents = match uri.trim_start_matches("test://") {
            "static-binary" => json!({"uri": uri, "mimeType": "image/png", "blob": PNG}),
            name if RESOURCES.contains(&name) || name.starts_with("template/") => {
                embedded(uri)["resource"].take()
            }
            _ => {
                return Err(ErrorData::resource_not_found("Not found.", Some(json!({"uri": uri}))));
            }
        };
        typed(json!({"contents": [contents]})).map(ReadResourceResponse::Complete)
    }

    async fn set_level(&self, _: SetLevelRequestParams, _: Context) -> Answer<()> {
        Ok(())
    }

    async fn subscribe(&self, _: SubscribeRequestParams, _: Context) -> Answer<()> {
        Ok(())
    }

    async fn unsubscribe(&self, _: UnsubscribeRequestParams, _: Context) -> Answer<()> {
        Ok(())
    }

    fn accepted_subscription_filter(&self, all: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(all.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        let (mut tools, mut prompts) =
            (self.tool_edition.subscribe(), self.prompt_edition.subscribe());
        loop {
            // The sink refuses what was not subscribed to.
            tokio::select! {
                _ = tools.changed() => context.sink().notify_tool_list_changed().await.ok(),
                _ = prompts.changed() => context.sink().notify_prompt_list_changed().await.ok(),
                () = context.cancelled() => return Ok(()),
            };
        }
    }
}

/// rmcp's types check the JSON, which reads as the suite's own descriptions do.
pub(crate) fn typed<T: DeserializeOwned>(value: Value) -> Answer<T> {
    serde_json::from_value(value).map_err(|it| ErrorData::internal_error(it.to_string(), None))
}

pub(crate) fn said(words: &str) -> Answer<CallToolResponse> {
    typed(json!({"content": [text(words)]})).map(CallToolResponse::Complete)
}

pub(crate) fn is_stateless(context: &Context) -> bool {
    context.protocol_version() == Some(ProtocolVersion::V_2026_07_28)
}

fn advance(edition: &watch::Sender<u32>) -> Answer<CallToolResponse> {
    edition.send_modify(|edition| *edition += 1);
    said("Changed.")
}

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

fn image() -> Value {
    json!({"type": "image", "data": PNG, "mimeType": "image/png"})
}

fn embedded(uri: &str) -> Value {
    let resource = json!({"uri": uri, "mimeType": "text/plain", "text": format!("This is {uri}.")});
    json!({"type": "resource", "resource": resource})
}
