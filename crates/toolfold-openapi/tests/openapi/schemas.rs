use serde_json::{Value, json};

use crate::rig::{input_schema, openapi, service, tools};

/// The arguments' schema of an operation whose body is the component `A`.
fn with_components(schemas: &str) -> Value {
    input_schema(&openapi(&format!(
        "components: {{schemas: {{{schemas}}}}}
paths: {{/a: {{post: {{requestBody: {{content: {{application/json: {{schema: {{$ref: '@A'}}}}}}}}}}}}}}"
    )
    .replace('@', "#/components/schemas/")))
}

#[test]
fn dialects_become_json_schema() {
    for (written, expected) in [
        (
            "type: string, nullable: true, enum: [a]",
            json!({"type": ["string", "null"], "enum": ["a", null]}),
        ),
        ("type: integer, x-nullable: true", json!({"type": ["integer", "null"]})),
        ("type: [string, null], const: a", json!({"type": ["string", "null"], "const": "a"})),
        (
            "nullable: true, description: D, allOf: [{type: string}]",
            json!({"anyOf": [{"allOf": [{"type": "string"}]}, {"type": "null"}], "description": "D"}),
        ),
        (
            "minimum: 1, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false",
            json!({"exclusiveMinimum": 1, "maximum": 9}),
        ),
        ("exclusiveMaximum: 9", json!({"exclusiveMaximum": 9})),
        ("type: array", json!({"type": "array", "items": {}})),
        ("type: wat, required: true, xml: {name: a}, x-go: 1, $id: a, enum: []", json!({})),
        (
            "example: 2024-01, additionalProperties: false",
            json!({"examples": ["2024-01"], "additionalProperties": false}),
        ),
        (
            "properties: {example: {}, $ref: {}, x-a: {}}",
            json!({"properties": {"example": {}, "$ref": {}, "x-a": {}}}),
        ),
        (
            "discriminator: {propertyName: kind, mapping: {cat: '@Feline', Dog: '@Dog'}}",
            json!({"description": "`kind` names the kind: cat (Feline), Dog."}),
        ),
    ] {
        assert_eq!(with_components(&format!("A: {{{written}}}"))["$defs"]["A"], expected);
    }
}

#[test]
fn only_reachable_references_are_kept_recursion_included() {
    let schema = with_components(
        "A: {properties: {next: {$ref: '@A'}, b: {$ref: '@B'}}}, B: {items: {$ref: '@A'}}, C: {}",
    );
    let to = |name| json!({"$ref": format!("#/$defs/{name}")});
    let definitions =
        json!({"A": {"properties": {"next": to("A"), "b": to("B")}}, "B": {"items": to("A")}});
    assert_eq!(
        schema,
        json!({"type": "object", "properties": {"body": to("A")}, "$defs": definitions})
    );
}

#[test]
fn every_reference_leads_to_a_definition() {
    let schema = with_components(
        "'L«a/b»': {allOf: [{type: integer}]}, A: {properties: {
          odd: {$ref: '@L%C2%ABa~1b%C2%BB'}, inner: {$ref: '@L«a~1b»/allOf/0'},
          outside: {$ref: 'https://b.test/x.json'}}}",
    );
    let target = |field: &str| {
        let reference = schema["$defs"]["A"]["properties"][field]["$ref"].as_str().unwrap();
        schema.pointer(&reference[1..]).unwrap().clone()
    };
    assert_eq!(target("odd"), json!({"allOf": [{"type": "integer"}]}));
    assert_eq!(target("inner"), json!({"type": "integer"}));
    assert_eq!(target("outside"), json!({"description": "The document does not define this."}));
}

#[test]
fn read_only_fields_are_left_out_wherever_they_are_required() {
    let schema = with_components(
        "Id: {readOnly: true}, Owner: {},
         Base: {required: [id, name], properties: {id: {$ref: '@Id'}, name: {},
           owner: {allOf: [{$ref: '@Owner'}, {readOnly: true}]}}},
         A: {required: [owner], allOf: [{$ref: '@Base'}, {required: [id, name]}]}",
    );
    assert_eq!(
        schema["$defs"],
        json!({
            "A": {"allOf": [{"$ref": "#/$defs/Base"}, {"required": ["name"]}]},
            "Base": {"required": ["name"], "properties": {"name": {}}},
        })
    );
}

#[test]
fn loops_and_great_depth_end() {
    let looped = with_components(
        "A: {required: [x], allOf: [{$ref: '@A'}], properties: {a: {$ref: '@B'}}}, B: {$ref: '@B'}",
    );
    assert_eq!(looped["$defs"]["B"], json!({"$ref": "#/$defs/B"}));
    let deep =
        with_components(&format!("A: {}{{}}{}", "{properties: {a: ".repeat(90), "}}".repeat(90)));
    assert!(deep["$defs"]["A"]["properties"]["a"].is_object());
}

#[test]
fn schemas_that_all_reach_each_other_are_not_all_copied_into_each_tool() {
    const COUNT: usize = 300;
    let to = |n: usize| json!({"$ref": format!("#/definitions/S{}", n % COUNT)});
    let schema = |n| json!({"description": "x".repeat(1000), "properties": {"a": to(n + 1), "b": to(n * 2)}});
    let path = |n| json!({"post": {"parameters": [{"in": "body", "schema": to(n)}]}});
    let document = json!({
        "swagger": "2.0",
        "host": "api.test",
        "definitions": (0..COUNT).map(|n| (format!("S{n}"), schema(n))).collect::<Value>(),
        "paths": (0..COUNT).map(|n| (format!("/{n}"), path(n))).collect::<Value>(),
    });
    let service = service(&document.to_string());
    let bytes: usize = service.tools.iter().map(|tool| tool.get().len()).sum();
    assert!(bytes < 17 << 20, "{bytes} bytes, where whole copies take 90 MB");

    let tool = tools(&service).swap_remove(7);
    let definitions = tool["inputSchema"]["$defs"].as_object().unwrap();
    assert!(["S7", "S8", "S14"].iter().all(|near| definitions[*near]["properties"].is_object()));
    for field in definitions.values().filter_map(|it| it["properties"].as_object()).flatten() {
        assert!(tool["inputSchema"].pointer(&field.1["$ref"].as_str().unwrap()[1..]).is_some());
    }
}
