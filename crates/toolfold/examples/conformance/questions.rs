//! The fixture's tools that ask the host something, in the way of either era.

use rmcp::{
    ErrorData, RoleServer,
    model::{CallToolRequestParams, CallToolResponse, CustomRequest, ServerRequest},
    service::RequestContext,
};
use serde_json::{Map, Value, json};

use crate::fixture::{is_stateless, said, typed};

pub(crate) const TOOLS: [&str; 14] = [
    "test_sampling",
    "test_elicitation",
    "test_elicitation_sep1034_defaults",
    "test_elicitation_sep1330_enums",
    "test_missing_capability",
    "test_streaming_elicitation",
    "test_input_required_result_elicitation",
    "test_input_required_result_sampling",
    "test_input_required_result_list_roots",
    "test_input_required_result_request_state",
    "test_input_required_result_multiple_inputs",
    "test_input_required_result_multi_round",
    "test_input_required_result_tampered_state",
    "test_input_required_result_capabilities",
];

/// Asks each round of a tool's questions, and then repeats the last answers.
pub(crate) async fn call(
    request: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResponse, ErrorData> {
    let capabilities = json!(context.client_capabilities());
    if request.name == "test_missing_capability" && capabilities.get("sampling").is_none() {
        return Err(ErrorData::missing_required_client_capability(typed(json!({"sampling": {}}))?));
    }
    let rounds = rounds(&request.name, &json!(request.arguments), &capabilities)
        .ok_or_else(|| ErrorData::invalid_params("There is no such tool.", None))?;
    if !is_stateless(context) {
        let mut answers = Map::new();
        for (key, question) in rounds.iter().filter_map(Value::as_object).flatten() {
            let request = ServerRequest::CustomRequest(typed::<CustomRequest>(question.clone())?);
            let answer = context.peer.send_request(request).await;
            let answer = answer.map_err(|it| ErrorData::internal_error(it.to_string(), None))?;
            answers.insert(key.clone(), json!(answer));
        }
        return said(&format!("Answered: {}", Value::Object(answers)));
    }

    // The state says which round was asked. Any other is not ours.
    let state_of = |round: usize| format!("round {round} of {}", request.name);
    let asked = match &request.request_state {
        None => 0,
        Some(state) => (0..rounds.len())
            .find(|&round| state_of(round) == *state)
            .ok_or_else(|| ErrorData::invalid_params("The state was changed.", None))?,
    };
    let answers = json!(request.input_responses);
    let mut keys = rounds[asked].as_object().into_iter().flat_map(Map::keys);
    let next = asked + usize::from(keys.all(|key| answers[key].is_object()));
    match rounds.get(next) {
        Some(round) => Ok(CallToolResponse::InputRequired(typed(json!({
            "resultType": "input_required", "inputRequests": round, "requestState": state_of(next),
        }))?)),
        None => said(&format!("state-ok; answered: {answers}")),
    }
}

pub(crate) fn form(message: &str, properties: Value) -> Value {
    let schema = json!({"type": "object", "properties": properties});
    json!({"method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}})
}

fn rounds(tool: &str, arguments: &Value, capabilities: &Value) -> Option<Vec<Value>> {
    let text = json!({"type": "string"});
    let name = form("What is your name?", json!({"name": text}));
    let roots = json!({"method": "roots/list", "params": {}});
    let prompt = arguments["prompt"].as_str().unwrap_or("Name a capital.");
    let messages = json!([{"role": "user", "content": {"type": "text", "text": prompt}}]);
    let sample = json!({"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 100}});
    let round = match tool.trim_start_matches("test_").trim_start_matches("input_required_result_")
    {
        "sampling" | "missing_capability" => json!({"capital_question": sample}),
        "elicitation" if arguments["message"].is_string() => {
            json!({"user": form(arguments["message"].as_str()?, json!({"username": text, "email": text}))})
        }
        "elicitation" | "streaming_elicitation" => json!({"user_name": name}),
        "elicitation_sep1034_defaults" => json!({"user": form("Check these.", defaults())}),
        "elicitation_sep1330_enums" => json!({"user": form("Choose.", choices())}),
        "list_roots" => json!({"client_roots": roots}),
        "request_state" | "tampered_state" => {
            json!({"confirm": form("Go on?", json!({"ok": {"type": "boolean"}}))})
        }
        "multiple_inputs" => json!({"user_name": name, "greeting": sample, "client_roots": roots}),
        "multi_round" => {
            let color = form("Which color?", json!({"color": text}));
            return Some(vec![json!({"step1": name}), json!({"step2": color})]);
        }
        "capabilities" => [("elicitation", name), ("sampling", sample), ("roots", roots)]
            .into_iter()
            .filter(|(capability, _)| capabilities.get(capability).is_some())
            .collect(),
        _ => return None,
    };
    Some(vec![round])
}

fn defaults() -> Value {
    json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    })
}

fn choices() -> Value {
    let options = ["option1", "option2", "option3"];
    let titled =
        [1, 2, 3].map(|it| json!({"const": format!("value{it}"), "title": format!("Choice {it}")}));
    json!({
        "untitledSingle": {"type": "string", "enum": options},
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": {"type": "string", "enum": options}},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    })
}
