//! REST services as upstreams. What a document means is tested in `toolfold-openapi`.

mod calls;
mod commands;
mod documents;

use std::{fs, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{HttpExchange, Rig, http_server};

const JSON: (&str, &str) = ("content-type", "application/json");
const KEY: &str = "k3y-of-the-pet-shop";

/// A service that publishes its document at `/openapi.json`.
pub(crate) struct Service {
    pub(crate) origin: String,
    pub(crate) document: Arc<Mutex<Value>>,
    seen: Arc<Mutex<Vec<Value>>>,
}

impl Service {
    /// Answers each call with what it was sent.
    pub(crate) fn echoing() -> Self {
        Self::answering(|exchange| exchange.respond(200, &[JSON], &echo(exchange).to_string()))
    }

    pub(crate) fn answering(answer: impl Fn(&HttpExchange) + Send + Sync + 'static) -> Self {
        let (document, seen) = (Arc::new(Mutex::new(pets())), Arc::new(Mutex::new(Vec::new())));
        let (published, log) = (document.clone(), seen.clone());
        let origin = http_server(move |exchange| {
            log.lock().push(echo(&exchange));
            match exchange.path.as_str() {
                "/openapi.json" => exchange.respond(200, &[JSON], &published.lock().to_string()),
                _ => answer(&exchange),
            }
        });
        Self { origin, document, seen }
    }

    pub(crate) fn document_url(&self) -> String {
        format!("{}/openapi.json", self.origin)
    }

    /// A rig that has it as `pets`, with more keys in its entry.
    pub(crate) fn rig(&self, mut entry: Value) -> Rig {
        let mut rig = Rig::new();
        entry["openapi"] = json!(self.document_url());
        rig.entry("pets", entry);
        rig
    }

    /// The requests since it was last asked, as [`echo`] gives them.
    pub(crate) fn take_requests(&self) -> Vec<Value> {
        std::mem::take(&mut self.seen.lock())
    }

    /// The same, as `GET /path`.
    pub(crate) fn take_lines(&self) -> Vec<String> {
        self.take_requests().iter().map(|it| it["line"].as_str().unwrap().to_owned()).collect()
    }
}

pub(crate) fn pets() -> Value {
    let name =
        json!({"name": "name", "in": "path", "required": true, "schema": {"type": "string"}});
    let body = json!({"content": {"application/json": {"schema": {"type": "object"}}}});
    let user = json!({"name": "X-User", "in": "header", "schema": {"type": "string"}});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Pets", "version": "1"},
        "servers": [{"url": "/v1"}],
        "security": [{"key": []}],
        "components": {"securitySchemes": {
            "key": {"type": "apiKey", "in": "query", "name": "key"},
            "basic": {"type": "http", "scheme": "basic"},
        }},
        "paths": {
            "/pets": {
                "get": {"operationId": "listPets", "parameters": [user]},
                "post": {"operationId": "addPet", "requestBody": body, "security": [{"basic": []}]},
            },
            "/pets/{name}": {
                "parameters": [name],
                "get": {"operationId": "getPet"},
                "put": {"operationId": "putPet", "requestBody": body},
                "delete": {"operationId": "release"},
            },
        },
    })
}

fn echo(exchange: &HttpExchange) -> Value {
    let line = format!("{} {}", exchange.method, exchange.path);
    json!({"line": line, "headers": exchange.headers, "body": exchange.body})
}

/// The document with one operation under another path.
fn moved(mut document: Value) -> Value {
    let operation = document["paths"]["/pets"].as_object_mut().unwrap().remove("get");
    document["paths"]["/animals"] = json!({"get": operation});
    document
}

fn write_document(rig: &Rig, relative: &str, document: &Value) {
    fs::write(rig.path(relative), document.to_string()).unwrap();
}
