//! The mock model, for tests in other languages. It answers each line of JSON on stdin with one on
//! stdout, and ends with its input.
//!
//! ```text
//! {"start": {"api": "chat", "steps": [{"calls": [["get_time", {}]]}, {"say": "Noon."}]}}
//! {"url": "http://127.0.0.1:41234", "key": "…"}
//! {"report": "http://127.0.0.1:41234"}
//! [{"body": {…}, "complaint": null, "shown": ["get_time"], "toolTokens": 31, "continues": false}]
//! ```

use std::{collections::BTreeMap, error::Error, io};

use serde::Deserialize;
use serde_json::{Value, json};
use toolfold_mock_model::{KEY, MockModel, Step, prompt, rules};
use toolfold_requests::Api;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Command {
    /// Starts a model on a port of its own.
    Start { api: Api, steps: Vec<ScriptedStep> },
    /// Describes the requests that the model at this URL has received.
    Report(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ScriptedStep {
    Say(String),
    Calls(Vec<(String, Value)>),
    Stalled(Box<ScriptedStep>),
    Status(u16),
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut models = BTreeMap::new();
    for line in io::stdin().lines() {
        match serde_json::from_str(&line?)? {
            Command::Start { api, steps } => {
                let model = MockModel::start(api, steps.into_iter().map(Step::from));
                println!("{}", json!({ "url": model.url, "key": KEY }));
                models.insert(model.url.clone(), (api, model));
            }
            Command::Report(url) => {
                let (api, model) = models.get(&url).ok_or("no model has this URL")?;
                println!("{}", report(*api, model));
            }
        }
    }
    Ok(())
}

fn report(api: Api, model: &MockModel) -> Value {
    let exchanges = model.exchanges();
    let described = exchanges.iter().enumerate().map(|(index, exchange)| {
        let shown = rules::shown(api, &exchange.request);
        let tokens = tiktoken_rs::o200k_base_singleton().encode_ordinary(&json!(shown).to_string());
        let previous = exchanges[..index].last();
        json!({
            "body": exchange.body.parse::<Value>().ok(),
            "complaint": exchange.complaint,
            "shown": shown.into_iter().map(rules::name).collect::<Vec<_>>(),
            "toolTokens": tokens.len(),
            "continues": previous.is_some_and(|it| prompt::continues(api, &it.request, &exchange.request)),
        })
    });
    described.collect()
}

impl From<ScriptedStep> for Step {
    fn from(step: ScriptedStep) -> Self {
        match step {
            ScriptedStep::Say(text) => Step::Say(text.leak()),
            ScriptedStep::Calls(calls) => Step::Calls(
                calls.into_iter().map(|(name, arguments)| (name, arguments.to_string())).collect(),
            ),
            ScriptedStep::Stalled(step) => Step::Stalled(Box::new((*step).into())),
            ScriptedStep::Status(status) => Step::Status(status, "retry-after-ms: 1\r\n"),
        }
    }
}
