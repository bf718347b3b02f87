//! Generated OpenAPI documents: five operations and a schema for each resource.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::catalogs::{prose, vocabulary};

/// Every document has it.
pub(crate) const FIRST_OPERATION: &str = "list0";

const OPERATIONS_PER_RESOURCE: usize = 5;

/// Each resource's schema refers to so many `links` others, chosen at random. With two or more,
/// nearly every schema reaches all the rest.
pub(crate) fn generate(operations: usize, links: usize) -> Value {
    let (random, resources) = (&mut Rng::with_seed(2), operations / OPERATIONS_PER_RESOURCE);
    let words = vocabulary(operations, random);
    let tags: Vec<_> = (0..resources.isqrt()).map(|_| random.choice(&words)).collect();
    let reference = |kind: &str, name: &str| json!({"$ref": format!("#/components/{kind}/{name}")});
    let schema_of = |resource: usize| reference("schemas", &format!("Resource{resource}"));

    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for resource in 0..resources {
        let mut fields = Map::from_iter([("audit".to_owned(), reference("schemas", "Audit"))]);
        for kind in ["string", "string", "integer", "boolean", "number"] {
            let field = json!({"type": kind, "description": prose(&words, 9, random)});
            fields.insert(prose(&words, 2, random).replace(' ', "_"), field);
        }
        fields
            .extend((0..links).map(|n| (format!("link{n}"), schema_of(random.usize(..resources)))));
        schemas
            .insert(format!("Resource{resource}"), json!({"type": "object", "properties": fields}));

        let content = json!({"application/json": {"schema": schema_of(resource)}});
        let mut operation = |verb: &str, mut more: Value| {
            more["operationId"] = format!("{verb}{resource}").into();
            more["tags"] = json!([tags[resource % tags.len()]]);
            more["summary"] = format!("{verb} {}", prose(&words, 3, random)).into();
            more["description"] = prose(&words, 25, random).into();
            more["responses"] = json!({"200": {"description": "Done.", "content": content}});
            more
        };
        let with_body = json!({"requestBody": {"required": true, "content": content}});
        let all = json!({
            "get": operation("list", json!({"parameters": [reference("parameters", "page")]})),
            "post": operation("create", with_body.clone()),
        });
        let one = json!({
            "parameters": [reference("parameters", "id")],
            "get": operation("get", json!({})),
            "put": operation("update", with_body),
            "delete": operation("delete", json!({})),
        });
        paths.extend([(format!("/r{resource}"), all), (format!("/r{resource}/{{id}}"), one)]);
    }
    let text = json!({"type": "string"});
    schemas
        .insert("Audit".into(), json!({"type": "object", "properties": {"by": text, "at": text}}));
    let parameters = json!({
        "id": {"name": "id", "in": "path", "required": true, "schema": text},
        "page": {"name": "page", "in": "query", "schema": {"type": "integer"}},
    });
    json!({
        "openapi": "3.1.0", "info": {"title": "Generated", "version": "1"}, "paths": paths,
        "components": {"schemas": schemas, "parameters": parameters},
    })
}

/// In block style, as people write it.
pub(crate) fn write_yaml(value: &Value, indent: &str, text: &mut String) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, it)| (format!("{key}:"), it)).collect(),
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        scalar => return text.extend([" ", &scalar.to_string()]),
    };
    for (lead, child) in children {
        text.extend(["\n", indent, &lead]);
        write_yaml(child, &format!("{indent}  "), text);
    }
}
