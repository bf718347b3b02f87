//! What the packages for Python and Node take to make a `Fold`, and to rewrite a request.
//!
//! The inputs are made here, and each package's own script times it on them. `scripts/bench` installs
//! the packages, and names their folder in [`FOLDER_VARIABLE`].

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use toolfold_client::{ACTIVATE_TOOL, Api, toolfold_requests::Fold};

use crate::{
    catalogs,
    report::{Report, Size},
};

const FOLDER_VARIABLE: &str = "TOOLFOLD_BENCH_BINDINGS";
/// A language, its interpreter and its script.
const LANGUAGES: [(&str, &str, &str); 2] =
    [("Python", "venv/bin/python", "benchmark.py"), ("Node", "./node", "bench.mts")];
/// What a script times. It prints a list of the first two, and then one of the rest for each request.
const STEPS: [&str; 5] = [
    "First `Fold`",
    "Later `Fold`",
    "Rewriting text, as the hook does",
    "Rewriting an object",
    "Only writing and parsing that object",
];
const TOOLS: [usize; 3] = [30, 300, 3000];
const TURNS: [usize; 3] = [10, 100, 1000];

pub(crate) fn print(report: &mut Report) -> Result<()> {
    let Some(folder) = env::var_os(FOLDER_VARIABLE) else {
        eprintln!("The bindings are timed by `scripts/bench bindings`, which installs them.");
        return Ok(());
    };
    let by_tools = TOOLS.map(|tools| (Size::Count(tools, "tools"), tools, TURNS[0]));
    let by_turns = TURNS.map(|turns| (Size::Count(turns, "turns"), TOOLS[1], turns));
    // A history has no bearing on making a `Fold`.
    for (feature, cases, first_step) in
        [("Bindings with 10 turns", by_tools, 0), ("Bindings with 300 tools", by_turns, 2)]
    {
        let mut table = report.table(feature, "ms of CPU", &cases.map(|case| case.0), &[]);
        for (language, program, script) in LANGUAGES {
            let time = |(_, tools, turns)| steps(Path::new(&folder), program, script, tools, turns);
            let columns = cases.into_iter().map(time).collect::<Result<Vec<_>>>()?;
            for (position, step) in STEPS.iter().enumerate().skip(first_step) {
                let times: Vec<_> = columns.iter().map(|times| Some(times[position])).collect();
                table.row(&format!("{step}, {language}"), &times, &[]);
            }
        }
    }
    Ok(())
}

/// A time for each of [`STEPS`], on the API where rewriting an object adds the most.
fn steps(
    folder: &Path,
    program: &str,
    script: &str,
    tools: usize,
    turns: usize,
) -> Result<Vec<Duration>> {
    let tools = catalogs::generate(1, tools).remove(0).tools;
    let fold = Fold::new(&json!(tools).to_string(), "{}")?;
    let requests = Api::ALL.map(|api| Ok((api, request(api, &fold, &tools, turns)?)));
    let requests = requests.into_iter().collect::<Result<Vec<_>>>()?;
    let input = tempfile::NamedTempFile::new()?;
    fs::write(&input, json!({"tools": tools, "requests": requests}).to_string())?;

    let mut command = Command::new(folder.join(program));
    command.arg(script).arg(input.path()).current_dir(folder).env_clear().env("HOME", folder);
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{script} failed");
    let (making, rewriting): ([f64; 2], Vec<[f64; 3]>) = serde_json::from_slice(&output.stdout)?;
    let added = |[_, object, plain]: &[f64; 3]| object - plain;
    let slowest = rewriting.into_iter().max_by(|one, other| added(one).total_cmp(&added(other)));
    let seconds = making.into_iter().chain(slowest.context("nothing was rewritten")?);
    Ok(seconds.map(Duration::from_secs_f64).collect())
}

/// It declares every tool, and each of its turns activates one.
fn request(api: Api, fold: &Fold, tools: &[Value], turns: usize) -> Result<Value> {
    let mut declared: Vec<Value> = tools.iter().map(|tool| declare(api, tool)).collect();
    declared.push(serde_json::from_str(&fold.tool_for(api))?);
    let history = tools.iter().cycle().take(turns).enumerate().flat_map(|(number, tool)| {
        let arguments = json!({"tools": [tool["name"]]});
        turn(api, &format!("call_{number}"), &arguments, &fold.activate(&arguments.to_string()))
    });
    let member = match api {
        Api::Anthropic | Api::Chat => "messages",
        Api::Responses => "input",
        Api::Gemini => "contents",
    };
    Ok(json!({"model": "m", member: history.collect::<Value>(), "tools": declared}))
}

fn declare(api: Api, tool: &Value) -> Value {
    let [name, description, schema] = ["name", "description", "inputSchema"].map(|key| &tool[key]);
    let mut function = json!({"name": name, "description": description, "parameters": schema});
    match api {
        Api::Anthropic => json!({"name": name, "description": description, "input_schema": schema}),
        Api::Responses => {
            function["type"] = "function".into();
            function
        }
        Api::Chat => json!({"type": "function", "function": function}),
        Api::Gemini => json!({"functionDeclarations": [function]}),
    }
}

fn turn(api: Api, id: &str, arguments: &Value, result: &str) -> [Value; 3] {
    let (words, name) = ("Please look into this. ".repeat(20), ACTIVATE_TOOL);
    let (user, text) = (json!({"role": "user", "content": words}), arguments.to_string());
    match api {
        Api::Anthropic => [
            user,
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]}),
        ],
        Api::Responses => [
            user,
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": text}),
            json!({"type": "function_call_output", "call_id": id, "output": result}),
        ],
        Api::Chat => [
            user,
            json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"name": name, "arguments": text}}]}),
            json!({"role": "tool", "tool_call_id": id, "content": result}),
        ],
        Api::Gemini => [
            json!({"role": "user", "parts": [{"text": words}]}),
            json!({"role": "model", "parts": [{"functionCall": {"name": name, "args": arguments}}]}),
            json!({"role": "user", "parts": [{"functionResponse": {"name": name, "response": {"output": result}}}]}),
        ],
    }
}
