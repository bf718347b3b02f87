//! A tool's arguments, from the words of a command line.

use std::io;

use anyhow::Context as _;
use serde_json::Value;
use toolfold_wire::{Json, Object};

/// One JSON object, `-` for one on stdin, or `name=value` pairs, typed by the tool's `definition`.
pub(super) fn parse(words: &[String], definition: &str) -> anyhow::Result<Object> {
    match words {
        [dash] if dash == "-" => {
            object(&io::read_to_string(io::stdin()).context("cannot read stdin")?)
        }
        [json] if json.trim_start().starts_with(['{', '[']) => object(json),
        pairs => {
            let definition: Value = definition.parse().unwrap_or_default();
            pairs.iter().try_fold(Object::new(), |arguments, pair| {
                let (name, text) =
                    pair.split_once('=').context("give one JSON object, or NAME=VALUE pairs")?;
                anyhow::ensure!(arguments.get(name).is_none(), "{name} is given twice");
                let schema = &definition["inputSchema"]["properties"][name];
                let decoded = Json::parse(text).ok().filter(|_| refuses_strings(schema));
                Ok(arguments.with(name, decoded.unwrap_or_else(|| Json::of(text))))
            })
        }
    }
}

fn object(text: &str) -> anyhow::Result<Object> {
    // Windows editors and shells put a byte-order mark first.
    let text = text.trim_start_matches('\u{feff}');
    Object::parse(text.to_owned()).context("the arguments are not a JSON object")
}

fn refuses_strings(schema: &Value) -> bool {
    let choices = ["anyOf", "oneOf"].into_iter().find_map(|key| schema[key].as_array());
    match (&schema["type"], choices, schema["enum"].as_array()) {
        (Value::String(kind), ..) => kind != "string",
        (Value::Array(kinds), ..) => kinds.iter().all(|kind| kind != "string"),
        (_, Some(choices), _) => choices.iter().all(refuses_strings),
        (_, _, Some(values)) => !values.iter().any(Value::is_string),
        _ => false,
    }
}
