//! Compact definitions and one-line signatures.

use serde_json::Value;

use crate::parsed::{Parameter, ParsedTool};
use crate::{Tool, clean_line};

pub(crate) fn full(tool: &Tool) -> String {
    let Ok((view, schema)) = ParsedTool::parse(tool.json()) else { return tool.signature.clone() };
    format!(
        "{} [{}] {}\n  {schema}",
        tool.id(),
        tool.risk(),
        clean_line(&view.description, usize::MAX)
    )
}

pub(crate) fn signature(tool: &Tool, parameters: &[Parameter], summary: &str) -> String {
    let names: Vec<String> = parameters
        .iter()
        .map(|each| format!("{}{}", each.name, if each.required { "" } else { "?" }))
        .collect();
    format!("{}({}) [{}] {}", tool.id(), names.join(", "), tool.risk(), clean_line(summary, 80))
}

pub(crate) fn parameters(schema: &Value) -> Vec<Parameter> {
    let required = required_without_default(schema);
    let strings = |list: &Value| {
        list.as_array().into_iter().flatten().filter_map(Value::as_str).map(Into::into).collect()
    };
    let parameter = |(name, property): (&String, &Value)| Parameter {
        name: name.clone(),
        description: property["description"].as_str().unwrap_or_default().to_owned(),
        choices: strings(&property["enum"]),
        required: required.contains(name),
    };
    schema["properties"].as_object().into_iter().flatten().map(parameter).collect()
}

pub(crate) fn required_without_default(schema: &Value) -> Vec<String> {
    let names = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    names
        .filter(|name| schema["properties"][name].get("default").is_none())
        .map(Into::into)
        .collect()
}

pub(crate) fn structured_paths(schema: &Value) -> Vec<Vec<String>> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let structured = properties
        .filter(|(_, property)| matches!(property["type"].as_str(), Some("object" | "array")));
    structured.map(|(name, _)| vec![name.clone()]).collect()
}
