//! Turns the table in `stack.txt` into the example server's tools and `toolSummaries`.

use serde_json::{Map, Value, json};

const TABLE: &str = include_str!("stack.txt");

/// Everything that the example server publishes.
#[derive(Default)]
pub(super) struct Stack {
    pub(super) tools: Vec<ExampleTool>,
    pub(super) summaries: Map<String, Value>,
}

pub(super) struct ExampleTool {
    pub(super) definition: Value,
    /// The made-up data that it answers with.
    pub(super) answer: Option<Value>,
}

/// A line of the table, with the parameters and the answer under it.
struct Row {
    words: Vec<&'static str>,
    text: &'static str,
    parameters: Vec<Parameter>,
    answer: Option<Value>,
}

#[derive(Clone)]
struct Parameter {
    name: &'static str,
    is_required: bool,
    schema: Value,
}

impl Stack {
    pub(super) fn new() -> Stack {
        let mut stack = Stack::default();
        for rows in rows().chunk_by(|_, next| next.words[0] != "group") {
            let (group, members) = (&rows[0], &rows[1..]);
            let tools: Vec<_> = members.iter().flat_map(|row| tools_of(group, row)).collect();
            let keywords: Vec<_> = group.words[2].split(',').collect();
            let summary =
                json!({"summary": group.text, "keywords": keywords, "toolCount": tools.len()});
            stack.summaries.insert(group.words[1].to_owned(), summary);
            stack.tools.extend(tools);
        }
        stack
    }
}

impl Parameter {
    /// `line` is `name[?] type: description`.
    fn parse(line: &'static str) -> Parameter {
        let (words, description) = split(line);
        let mut schema = match words[1] {
            "strings" => json!({"type": "array", "items": {"type": "string"}}),
            choices if choices.contains('|') => {
                json!({"type": "string", "enum": choices.split('|').collect::<Vec<_>>()})
            }
            kind => json!({"type": kind}),
        };
        schema["description"] = description.into();
        let name = words[0].trim_end_matches('?');
        Parameter { name, is_required: name == words[0], schema }
    }
}

fn rows() -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match (line.split_once(' '), rows.last_mut()) {
            (Some(("-", parameter)), Some(row)) => row.parameters.push(Parameter::parse(parameter)),
            (Some(("=>", answer)), Some(row)) => {
                row.answer = Some(answer.parse().expect("the table's answers are JSON"));
            }
            _ => {
                let (words, text) = split(line);
                rows.push(Row { words, text, parameters: Vec::new(), answer: None });
            }
        }
    }
    rows
}

fn split(line: &'static str) -> (Vec<&'static str>, &'static str) {
    let (head, text) = line.split_once(": ").expect("every line of the table has a colon");
    (head.split(' ').collect(), text)
}

fn tools_of(group: &Row, row: &Row) -> Vec<ExampleTool> {
    let tool = |risk: &str, name: &str, description: &str, own: &[Parameter]| {
        let name = format!("{}_{name}", group.words[1]);
        let parameters = [&group.parameters, own].concat();
        let definition = define(&name, risk, description, &parameters);
        ExampleTool { definition, answer: row.answer.clone() }
    };
    let ["record", one, many] = row.words[..] else {
        return vec![tool(row.words[0], row.words[1], row.text, &row.parameters)];
    };
    let (noun, nouns, about) = (one.replace('_', " "), many.replace('_', " "), row.text);
    let id = [Parameter::parse("id string: Its id, as the list tool gives it.")];
    let paging = [
        "filter? string: Keep only those that contain this text.",
        "limit? integer: The most results in one page, up to 100.",
        "cursor? string: The next_cursor of the page before.",
    ]
    .map(Parameter::parse);
    let optional = |field: &Parameter| Parameter { is_required: false, ..field.clone() };
    let changes: Vec<_> = id.iter().cloned().chain(row.parameters.iter().map(optional)).collect();
    [
        ("read", format!("list_{many}"), format!("List {nouns}, newest first."), &paging[..]),
        ("read", format!("get_{one}"), format!("Get one {noun} with all its fields."), &id),
        ("write", format!("create_{one}"), format!("Create a new {noun}."), &row.parameters),
        (
            "write",
            format!("update_{one}"),
            format!("Change some of one {noun}'s fields."),
            &changes,
        ),
        ("destructive", format!("delete_{one}"), format!("Delete one {noun} for good."), &id),
    ]
    .into_iter()
    .map(|(risk, name, action, own)| tool(risk, &name, &format!("{action} {about}"), own))
    .collect()
}

fn define(name: &str, risk: &str, description: &str, parameters: &[Parameter]) -> Value {
    let properties: Map<_, _> =
        parameters.iter().map(|it| (it.name.to_owned(), it.schema.clone())).collect();
    let required: Vec<_> =
        parameters.iter().filter(|it| it.is_required).map(|it| it.name).collect();
    json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": risk == "read", "destructiveHint": risk == "destructive"},
    })
}
