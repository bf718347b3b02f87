//! Measures a `Fold`: what its tool costs in o200k tokens, and how long it takes to make and to use.
//!
//! `cargo run --release -p toolfold-requests --example fold -- TOOLS.json`
//!
//! The file holds what `Fold::new` takes: a list of MCP tools, or lists by group.

use std::{
    env,
    error::Error,
    fs,
    hint::black_box,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use toolfold_requests::{Api, Fold};

const RUNS: usize = 51;

fn main() -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(env::args().nth(1).ok_or("usage: fold TOOLS.json")?)?;
    let started = Instant::now();
    let fold = Fold::new(&text, "{}")?;
    let first = started.elapsed();
    let later = median(|| Fold::new(&text, "{}"));
    println!("{}\n", fold.advertisement());
    println!("{} tools: made in {first:.1?} at first, then in {later:.1?}", fold.folded().len());

    let tokeniser = tiktoken_rs::o200k_base()?;
    let tools: Vec<Value> = match serde_json::from_str(&text)? {
        Value::Object(groups) => groups.into_values().flat_map(items).collect(),
        list => items(list),
    };
    for api in Api::ALL {
        let tokens = tokeniser.encode_ordinary(&fold.tool_for(api)).len();
        let mut declared: Vec<Value> = tools.iter().map(|tool| declare(api, tool)).collect();
        declared.push(serde_json::from_str(&fold.tool_for(api))?);
        let history = match api {
            Api::Anthropic | Api::Chat => "messages",
            Api::Responses => "input",
            Api::Gemini => "contents",
        };
        let body = json!({ "tools": declared, history: [] }).to_string();
        fold.rewrite(api, &body)?;
        let time = median(|| fold.rewrite(api, &body));
        println!("{api}: shown {tokens} tokens; {} KB rewritten in {time:.2?}", body.len() / 1000);
    }
    Ok(())
}

fn items(list: Value) -> Vec<Value> {
    serde_json::from_value(list).unwrap_or_default()
}

fn declare(api: Api, tool: &Value) -> Value {
    let [name, description, schema] = ["name", "description", "inputSchema"].map(|key| &tool[key]);
    let mut function = json!({ "name": name, "description": description, "parameters": schema });
    match api {
        Api::Anthropic => {
            json!({ "name": name, "description": description, "input_schema": schema })
        }
        Api::Responses => {
            function["type"] = "function".into();
            function
        }
        Api::Chat => json!({ "type": "function", "function": function }),
        Api::Gemini => json!({ "functionDeclarations": [function] }),
    }
}

fn median<T>(run: impl Fn() -> T) -> Duration {
    let time = |_| {
        let started = Instant::now();
        black_box(run());
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..RUNS).map(time).collect();
    times.sort();
    times[RUNS / 2]
}
