//! The JSON Schema and the parser accept the same values for every key.

use serde_json::{Value, json};
use toolfold_runtime::config::SCHEMA;
use toolfold_runtime::{Config, Variables};

/// Makes a config in which a key has a value.
type ConfigWith = fn(&str, Value) -> Value;

#[test]
fn the_schema_and_the_parser_agree() {
    let schema: Value = serde_json::from_str(SCHEMA).unwrap();
    let server = &schema["definitions"]["server"];
    let places: [(&Value, ConfigWith); 6] = [
        (&schema["definitions"]["gateway"], |key, value| json!({"gateway": {key: value}})),
        (&schema, |key, value| json!({key: value})),
        (server, in_entry),
        (&server["properties"]["oauth"], in_oauth),
        (&schema["definitions"]["group"], |key, value| {
            in_entry("groups", json!({"g": {key: value}}))
        }),
        (
            &schema["definitions"]["profile"],
            |key, value| json!({"profiles": {"p": {key: value}}, "mcpServers": {"x": {"command": "x"}}}),
        ),
    ];
    let samples = json!([true, 0, 1, 1.5, -1, 70_000, "x", [], ["x"], [{}], {}, {"x": "read"}, {"x": []}, {"model": "m"}]);
    let mut disagreements = Vec::new();
    for (object, config_with) in places {
        for (key, property) in object["properties"].as_object().unwrap() {
            let named = ["/enum", "/anyOf/0/enum"]
                .iter()
                .filter_map(|at| property.pointer(at)?.as_array())
                .flatten();
            for value in
                samples.as_array().unwrap().iter().chain(named).chain(property.get("default"))
            {
                let config = config_with(key, value.clone());
                if accepts(&schema, &schema, &config)
                    != Config::parse_with(&config.to_string(), &Variables::default()).is_ok()
                {
                    disagreements.push(config.to_string());
                }
            }
        }
    }
    assert_eq!(disagreements, [""; 0]);
}

#[test]
fn the_schemas_defaults_are_the_parsers() {
    let schema: Value = serde_json::from_str(SCHEMA).unwrap();
    let defaults = |object: &Value| -> Value {
        let properties = object["properties"].as_object().unwrap().iter();
        properties
            .filter_map(|(key, property)| Some((key, property.get("default")?.clone())))
            .collect()
    };
    let mut spelled_out = defaults(&schema);
    spelled_out["gateway"] = defaults(&schema["definitions"]["gateway"]);
    spelled_out["mcpServers"]["s"] = defaults(&schema["definitions"]["server"]);
    spelled_out["mcpServers"]["s"]["command"] = json!("x");
    let read = |config: Value| format!("{:?}", Config::parse(&config.to_string()).unwrap());
    assert_eq!(read(spelled_out), read(json!({"mcpServers": {"s": {"command": "x"}}})));
}

fn in_entry(key: &str, value: Value) -> Value {
    let mut entry = match key {
        "openapi" | "baseUrl" | "credentials" => json!({"openapi": "x"}),
        _ if key == "url" || value == "http" || value == "sse" => {
            json!({"url": "http://127.0.0.1"})
        }
        _ => json!({"command": "x"}),
    };
    entry[key] = value;
    json!({"mcpServers": {"s": entry}})
}

fn in_oauth(key: &str, value: Value) -> Value {
    let mut oauth = if key == "audience" { json!({"grant": "token_exchange"}) } else { json!({}) };
    oauth[key] = value;
    in_entry("oauth", oauth)
}

/// Validates the keywords that the schema uses, and panics at any other.
fn accepts(root: &Value, schema: &Value, value: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return schema == true };
    let members = || value.as_object().into_iter().flatten();
    keywords.iter().all(|(keyword, rule)| {
        let choices = rule.as_array().map_or(std::slice::from_ref(rule), Vec::as_slice);
        match keyword.as_str() {
            "$ref" => accepts(root, root.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value),
            "anyOf" => choices.iter().any(|choice| accepts(root, choice, value)),
            "enum" => choices.contains(value),
            "type" => choices
                .iter()
                .any(|name| name == type_of(value) || name == "integer" && value.is_i64()),
            "properties" => members()
                .all(|(key, member)| rule.get(key).is_none_or(|rule| accepts(root, rule, member))),
            "additionalProperties" => members().all(|(key, member)| {
                schema["properties"].get(key).is_some() || accepts(root, rule, member)
            }),
            "items" => value.as_array().into_iter().flatten().all(|item| accepts(root, rule, item)),
            "minimum" => value.as_f64().is_none_or(|number| Some(number) >= rule.as_f64()),
            "maximum" => value.as_f64().is_none_or(|number| Some(number) <= rule.as_f64()),
            "minItems" => {
                value.as_array().is_none_or(|items| Some(items.len() as u64) >= rule.as_u64())
            }
            "minLength" => {
                value.as_str().is_none_or(|text| Some(text.len() as u64) >= rule.as_u64())
            }
            "exclusiveMinimum" => value.as_f64().is_none_or(|number| Some(number) > rule.as_f64()),
            // The schema's patterns are alternatives of plain text.
            "pattern" => value.as_str().is_none_or(|text| {
                rule.as_str().unwrap().replace('\\', "").split('|').any(|part| text.contains(part))
            }),
            "required" => choices.iter().all(|key| value.get(key.as_str().unwrap()).is_some()),
            "dependencies" => members()
                .filter_map(|(key, _)| rule.get(key))
                .all(|needed| accepts(root, &json!({"required": needed}), value)),
            "$schema"
            | "title"
            | "description"
            | "default"
            | "definitions"
            | "allowComments"
            | "allowTrailingCommas" => true,
            other => panic!("teach this test the keyword {other}"),
        }
    })
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
