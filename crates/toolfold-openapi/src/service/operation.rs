//! One operation as a tool and a route.

use toolfold_json::{Json, Object};

use super::body::{self, Payload};
use super::parameters::{self, Declared};
use super::security::Security;
use super::servers;
use crate::document::Document;
use crate::error::printable;
use crate::json::{self, Lenient};
use crate::path::Template;
use crate::route::{Body, Format, Route};
use crate::schema::{Binary, Schemas, Use, short_example};
use crate::{Access, DocumentError, ROUTE_KEY, ROUTE_VERSION, ServerError, SkipReason, media_type};

pub(super) struct Operation {
    pub(super) method: String,
    pub(super) path: String,
    pub(super) own: Object,
    /// The path item, which holds what its operations share.
    pub(super) item: Object,
}

/// What the operations of one document share.
pub(super) struct Reader<'a> {
    document: &'a Document,
    access: &'a Access,
    pub(super) schemas: Schemas<'a>,
    security: Security<'a>,
    /// That of each operation that names none itself.
    pub(super) server: Result<Option<String>, ServerError>,
}

/// A tool that lacks only its `$defs`, whose room depends on all the others.
pub(super) struct Draft {
    pub(super) name: String,
    pub(super) tags: Vec<String>,
    pub(super) uses: Vec<Use>,
    route: Route,
    description: String,
    /// The JSON text of the arguments' schemas.
    properties: String,
}

impl Operation {
    pub(super) fn label(&self) -> String {
        printable(&format!("{} {}", self.method, self.path))
    }

    fn description(&self) -> String {
        let said = |key| self.own.words(key);
        let mut text = match (said("summary"), said("description")) {
            (Some(summary), Some(more)) if more.starts_with(&summary) => more,
            (Some(summary), Some(more)) => {
                let stop = if summary.ends_with(char::is_alphanumeric) { "." } else { "" };
                format!("{summary}{stop}\n\n{more}")
            }
            (summary, more) => summary
                .or(more)
                .or_else(|| self.item.words("summary").map(|it| format!("{}: {it}", self.label())))
                .unwrap_or_else(|| self.label()),
        };
        if self.own.flag("deprecated") == Some(true) {
            text.insert_str(0, "(Deprecated) ");
        }
        text
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(document: &'a Document, access: &'a Access) -> Result<Self, DocumentError> {
        Ok(Reader {
            document,
            access,
            security: Security::read(document, access)?,
            server: access.choose(&servers::of_document(document)),
            schemas: Schemas::new(document),
        })
    }

    pub(super) fn draft(
        &mut self,
        operation: &Operation,
        name: String,
    ) -> Result<Draft, SkipReason> {
        let Operation { method, own, item, .. } = operation;
        if method == "TRACE" {
            return Err(SkipReason::Trace);
        }
        let server = match servers::listed(own).or_else(|| servers::listed(item)) {
            Some(servers) => self.access.choose(&servers)?,
            None => self.server.clone()?,
        };
        let mut path = Template::parse(&operation.path)?;
        let listed = parameters::listed(self.document, operation)?;
        let payload = body::read(self.document, operation, &listed)?;
        let mut declared = parameters::read(self.document, listed, &mut path)?;
        let schemes = self
            .security
            .carried(own, &declared.iter().map(|it| &it.parameter).collect::<Vec<_>>());
        declared.retain(|declared| !self.security.withholds(own, &declared.parameter));
        parameters::keep_apart(&mut declared, payload.is_some());

        let (properties, uses) = self.properties(&declared, payload.as_ref());
        if let Some(fault) = self.schemas.fault(&uses) {
            return Err(fault.into());
        }
        let parameters: Vec<_> = declared.into_iter().map(|declared| declared.parameter).collect();
        let route = Route {
            version: ROUTE_VERSION,
            method: method.clone(),
            server,
            path,
            withheld: self.security.keys_beside(&parameters),
            parameters,
            body: payload.map(|payload| payload.body),
            accept: self.accept(operation),
            schemes,
        };
        let (tags, description) = (own.strings("tags"), operation.description());
        Ok(Draft { name, tags, route, uses, description, properties })
    }

    fn properties(
        &mut self,
        declared: &[Declared],
        payload: Option<&Payload>,
    ) -> (String, Vec<Use>) {
        let is_multipart = payload.is_some_and(|it| it.body.format == Format::Multipart);
        let binary = if is_multipart { Binary::File } else { Binary::String };
        let (mut properties, mut uses) = (Vec::new(), Vec::new());
        let mut add = |name: &str, schema: &Json, holder: &Object, note: Option<&str>| {
            let schema = self.schemas.convert(schema, binary, &mut uses);
            properties.push((name.to_owned(), annotated(schema, holder, note)));
        };
        for Declared { parameter, schema, source } in declared {
            let note = parameter.alias.as_ref().map(|_| {
                format!("Sent as the {} parameter `{}`.", parameter.place.name(), parameter.name)
            });
            add(parameter.argument(), schema, source, note.as_deref());
        }
        if let Some(Payload { schema, source, note, .. }) = payload {
            add(Body::ARGUMENT, schema, source, note.as_deref());
        }
        (json::object(properties), uses)
    }

    /// The JSON type among those that a success can have.
    fn accept(&self, operation: &Operation) -> Option<String> {
        let mut offered = body::swagger_types(self.document, operation, "produces");
        for (status, response) in operation.own.entries("responses") {
            if status.starts_with('2')
                && let Ok(response) = self.document.follow(&response, "a response")
            {
                offered.extend(response.entries("content").into_iter().map(|(name, _)| name));
            }
        }
        offered.retain(|name| media_type::is_json(name) && media_type::is_sendable(name));
        offered.into_iter().min_by_key(|name| name != media_type::JSON)
    }
}

impl Draft {
    pub(super) fn size(&self) -> usize {
        self.description.len() + self.properties.len()
    }

    pub(super) fn tool(&self, definitions: Option<String>) -> String {
        let Route { parameters, body, method, .. } = &self.route;
        let required = parameters.iter().filter(|it| it.required).map(|it| it.argument());
        let body = body.iter().filter(|body| body.required).map(|_| Body::ARGUMENT);
        let required: Vec<String> = required.chain(body).map(json::string).collect();

        let mut schema =
            vec![("type", json::string("object")), ("properties", self.properties.clone())];
        schema.extend((!required.is_empty()).then(|| ("required", json::array(&required))));
        schema.extend(definitions.map(|definitions| ("$defs", definitions)));
        let mut tool = vec![
            ("name", json::string(&self.name)),
            ("description", json::string(&self.description)),
            ("inputSchema", json::object(schema)),
        ];
        // No write is called idempotent, whatever its method promises, so none is sent twice.
        let hints = match method.as_str() {
            "GET" | "HEAD" => Some(r#"{"readOnlyHint":true}"#),
            "DELETE" => Some(r#"{"destructiveHint":true}"#),
            _ => None,
        };
        tool.extend(hints.map(|hints| ("annotations", hints.to_owned())));
        tool.push(("_meta", json::object([(ROUTE_KEY, Json::of(&self.route))])));
        json::object(tool)
    }
}

/// A schema with what its parameter or body says of it.
fn annotated(schema: String, holder: &Object, note: Option<&str>) -> Json {
    let mut schema = Object::parse(schema).unwrap_or_default();
    let written = holder.words("description").or_else(|| schema.words("description"));
    let sentences: Vec<&str> = written.as_deref().into_iter().chain(note).collect();
    if !sentences.is_empty() {
        schema.set("description", Json::of(&sentences.join(" ")));
    }
    if let Some(examples) = short_example(holder).and_then(|text| Json::parse(&text).ok()) {
        schema.set("examples", examples);
    }
    if holder.flag("deprecated") == Some(true) {
        schema.set("deprecated", Json::literal("true"));
    }
    schema.text()
}
