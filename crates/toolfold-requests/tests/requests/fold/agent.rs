//! Stands for a framework: it writes each API's messages, and knows nothing of folding.

use std::sync::Arc;

use serde_json::{Value, json};
use toolfold_mock_model::rules;
use toolfold_requests::{Api, Fold, FoldError};

use super::{ACTIVATE, fold_of, functions};

const SEALED: &str = "sealed reasoning";

#[derive(Clone)]
pub(super) struct Agent {
    pub(super) api: Api,
    pub(super) fold: Arc<Fold>,
    pub(super) tools: Vec<Value>,
    pub(super) history: Vec<Value>,
    pub(super) settings: Value,
    calls: usize,
}

/// A call's name, its arguments and its result.
pub(super) type Step = (String, Value, Value);

impl Agent {
    pub(super) fn new(api: Api) -> Self {
        Self::with(api, functions(), json!({}))
    }

    pub(super) fn with(api: Api, tools: Vec<Value>, options: Value) -> Self {
        let fold = Arc::new(fold_of(tools.clone(), options));
        let mut tools: Vec<Value> = tools.iter().map(|tool| declare(api, tool)).collect();
        tools.insert(0, serde_json::from_str(&fold.tool_for(api)).expect("JSON"));
        let settings = json!({ "max_tokens": 100 });
        let mut agent = Self { api, fold, tools, history: Vec::new(), settings, calls: 0 };
        agent.say("Hello");
        agent
    }

    pub(super) fn say(&mut self, text: &str) {
        self.history.push(match self.api {
            Api::Anthropic => {
                json!({ "role": "user", "content": [{ "type": "text", "text": text }] })
            }
            Api::Responses | Api::Chat => json!({ "role": "user", "content": text }),
            Api::Gemini => json!({ "role": "user", "parts": [{ "text": text }] }),
        });
    }

    pub(super) fn activation(&self, arguments: Value) -> Step {
        let result = self.fold.activate(&arguments.to_string());
        (ACTIVATE.to_owned(), arguments, result.into())
    }

    /// Activates tools by their names.
    pub(super) fn load(&mut self, names: &str) {
        self.take(&[self.activation(json!({ "tools": names }))]);
    }

    pub(super) fn call(&mut self, name: &str, result: impl Into<Value>) {
        self.take(&[(name.to_owned(), json!({}), result.into())]);
    }

    /// Adds one reply with these calls, and their results.
    pub(super) fn take(&mut self, steps: &[Step]) {
        let (calls, results): (Vec<_>, Vec<_>) = steps.iter().map(|step| self.write(step)).unzip();
        self.history.extend(match self.api {
            Api::Anthropic => vec![
                json!({ "role": "assistant", "content": calls }),
                json!({ "role": "user", "content": results }),
            ],
            Api::Responses => {
                let reasoning = json!({ "type": "reasoning", "encrypted_content": SEALED });
                [vec![reasoning], calls, results].concat()
            }
            Api::Chat => {
                let reply =
                    json!({ "role": "assistant", "reasoning_content": SEALED, "tool_calls": calls });
                [vec![reply], results].concat()
            }
            Api::Gemini => vec![
                json!({ "role": "model", "parts": calls }),
                json!({ "role": "user", "parts": results }),
            ],
        });
    }

    pub(super) fn body(&self) -> Value {
        let mut body = self.settings.clone();
        body["tools"] = self.tools.clone().into();
        body[self.member()] = self.history.clone().into();
        body
    }

    pub(super) fn rewrite(&self) -> Result<Value, FoldError> {
        let text = self.fold.rewrite(self.api, &self.body().to_string())?;
        Ok(serde_json::from_str(&text).expect("JSON"))
    }

    /// The rewritten request, which the provider must accept.
    pub(super) fn request(&self) -> Value {
        let request = self.rewrite().expect("a request that can be folded");
        assert_eq!(rules::check(self.api, &request), Ok(()), "{}: {request:#}", self.api);
        request
    }

    /// The names of the tools that the model sees, besides the activate tool.
    pub(super) fn shown(&self) -> Vec<String> {
        shown_in(self.api, &self.request())
    }

    pub(super) fn member(&self) -> &'static str {
        match self.api {
            Api::Anthropic | Api::Chat => "messages",
            Api::Responses => "input",
            Api::Gemini => "contents",
        }
    }

    fn write(&mut self, (name, arguments, result): &Step) -> (Value, Value) {
        self.calls += 1;
        let id = format!("call_{}", self.calls);
        let text = arguments.to_string();
        match self.api {
            Api::Anthropic => (
                json!({ "type": "tool_use", "id": id, "name": name, "input": arguments }),
                json!({ "type": "tool_result", "tool_use_id": id, "content": result }),
            ),
            Api::Responses => (
                json!({ "type": "function_call", "call_id": id, "name": name, "arguments": text }),
                json!({ "type": "function_call_output", "call_id": id, "output": result }),
            ),
            Api::Chat => (
                json!({ "id": id, "type": "function", "function": { "name": name, "arguments": text } }),
                json!({ "role": "tool", "tool_call_id": id, "content": result }),
            ),
            Api::Gemini => (
                json!({ "functionCall": { "name": name, "args": arguments }, "thoughtSignature": SEALED }),
                json!({ "functionResponse": { "name": name, "response": { "result": result } } }),
            ),
        }
    }
}

pub(super) fn shown_in(api: Api, request: &Value) -> Vec<String> {
    let names = rules::shown(api, request).into_iter().map(rules::name);
    names.filter(|name| *name != ACTIVATE).map(str::to_owned).collect()
}

pub(super) fn declare(api: Api, tool: &Value) -> Value {
    let mut declaration = json!({ "name": tool["name"], "description": tool["description"] });
    let member = match api {
        Api::Anthropic => "input_schema",
        Api::Responses | Api::Chat => "parameters",
        Api::Gemini => "parametersJsonSchema",
    };
    declaration[member] = tool["inputSchema"].clone();
    match api {
        Api::Anthropic => declaration,
        Api::Responses => {
            declaration["type"] = "function".into();
            declaration["strict"] = false.into();
            declaration
        }
        Api::Chat => json!({ "type": "function", "function": declaration }),
        Api::Gemini => json!({ "functionDeclarations": [declaration] }),
    }
}
