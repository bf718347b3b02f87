//! An operation's request body: which of its media types is sent, and what the model writes for it.

use std::collections::BTreeMap;

use toolfold_json::{Json, Object};

use super::operation::Operation;
use super::parameters::{Listed, is_list, style};
use crate::SkipReason;
use crate::document::Document;
use crate::json::{self, Lenient};
use crate::media_type::{self, BYTES, FORM, JSON, MULTIPART};
use crate::route::{Body, Field, Format, Place};
use crate::schema::{FILE, fields, holds_files};

pub(super) struct Payload {
    pub(super) body: Body,
    pub(super) schema: Json,
    /// The request body, or Swagger's parameter, which has the description.
    pub(super) source: Object,
    /// What the model must know of the format.
    pub(super) note: Option<String>,
}

/// One media type that an operation takes.
struct Offer {
    media_type: String,
    schema: Json,
    /// How single fields are written, by name.
    encoding: Vec<(String, Json)>,
}

pub(super) fn read(
    document: &Document,
    operation: &Operation,
    listed: &[Listed],
) -> Result<Option<Payload>, SkipReason> {
    let (source, offers) = match operation.own.get("requestBody").filter(|body| !body.is_null()) {
        Some(body) => offers(document, body)?,
        None => swagger_offers(document, operation, listed),
    };
    let Some(first) = offers.first().map(|offer| offer.media_type.clone()) else { return Ok(None) };
    let usable = offers.into_iter().filter_map(|offer| Some((format(document, &offer)?, offer)));
    let best = usable.min_by_key(|(format, offer)| rank(document, *format, offer));
    let (format, mut offer) = best.ok_or(SkipReason::MediaType(first))?;
    let required = source.flag("required") == Some(true);
    if !required && has_no_room(&offer.schema) {
        return Ok(None);
    }
    if format == Format::Multipart && holds_files(document, &offer.schema) {
        // A part needs a name. Where the document gives none, this one is the custom.
        let field = Object::new().with("file", offer.schema);
        offer.schema =
            Object::new().with("type", Json::of("object")).with("properties", field).text();
    }

    let media_type = match format {
        Format::Multipart => MULTIPART,
        _ if media_type::is_sendable(&offer.media_type) => &offer.media_type,
        Format::Json => JSON,
        Format::Form => FORM,
        Format::Text => "text/plain",
        Format::File => BYTES,
    };
    let (schema, note) = argument(document, format, media_type, &offer.schema);
    let body = Body {
        format,
        media_type: media_type.to_owned(),
        required,
        fields: form_fields(document, format, &offer),
    };
    Ok(Some(Payload { body, schema, source, note }))
}

/// Swagger's `consumes` or `produces`.
pub(super) fn swagger_types(document: &Document, operation: &Operation, key: &str) -> Vec<String> {
    if operation.own.get(key).is_some() { &operation.own } else { &document.root }.strings(key)
}

fn offers(document: &Document, body: &Json) -> Result<(Object, Vec<Offer>), SkipReason> {
    let source = document.follow(body, "its body")?;
    let offers = source.entries("content").into_iter().map(|(media_type, media)| {
        let media = media.as_object().unwrap_or_default();
        Offer { media_type, schema: schema_of(&media), encoding: media.entries("encoding") }
    });
    let offers = offers.collect();
    Ok((source, offers))
}

/// Swagger has a parameter for the whole body, or one for each field of a form.
fn swagger_offers(
    document: &Document,
    operation: &Operation,
    listed: &[Listed],
) -> (Object, Vec<Offer>) {
    let located = |location| listed.iter().filter(move |entry| entry.location == location);
    let consumed = |is_fit: fn(&str) -> bool, otherwise: &str| {
        let mut types = swagger_types(document, operation, "consumes");
        types.retain(|name| is_fit(&media_type::essence(name)));
        if types.is_empty() { vec![otherwise.to_owned()] } else { types }
    };
    let offers = |types: Vec<String>, schema: Json, encoding: Vec<(String, Json)>| {
        let offer =
            |media_type| Offer { media_type, schema: schema.clone(), encoding: encoding.clone() };
        types.into_iter().map(offer).collect()
    };
    if let Some(Listed { source, .. }) = located("body").next_back() {
        return (source.clone(), offers(consumed(|_| true, "*/*"), schema_of(source), Vec::new()));
    }
    let form: Vec<_> = located("formdata").map(|it| (it.name.clone(), it.source.text())).collect();
    if form.is_empty() {
        return (Object::new(), Vec::new());
    }
    let required = located("formdata").filter(|it| it.source.flag("required") == Some(true));
    let required: Vec<&str> = required.map(|entry| entry.name.as_str()).collect();
    let properties = Json::parse(&json::object(form.iter().cloned()));
    let schema = Object::new()
        .with("type", Json::of("object"))
        .with("properties", properties.unwrap_or(Json::literal("{}")))
        .with("required", Json::of(&required))
        .text();
    let types = match has_files(document, &schema) {
        true => vec![MULTIPART.to_owned()],
        false => consumed(|name| name == FORM || name == MULTIPART, FORM),
    };
    (Object::new().with("required", Json::of(&!required.is_empty())), offers(types, schema, form))
}

fn schema_of(holder: &Object) -> Json {
    holder.get("schema").cloned().unwrap_or(Json::literal("{}"))
}

/// Some generators give each operation a body, even one that allows no field.
fn has_no_room(schema: &Json) -> bool {
    schema.as_object().is_some_and(|schema| {
        let is_bare =
            |(keyword, _)| matches!(keyword, "type" | "properties" | "additionalProperties");
        schema.iter().all(is_bare)
            && schema.flag("additionalProperties") == Some(false)
            && schema.entries("properties").is_empty()
    })
}

fn format(document: &Document, offer: &Offer) -> Option<Format> {
    match media_type::essence(&offer.media_type).as_str() {
        FORM => Some(Format::Form),
        MULTIPART => Some(Format::Multipart),
        name if name.starts_with("multipart/") => None,
        name if media_type::is_json(name) => Some(Format::Json),
        name if media_type::is_text(name) => Some(Format::Text),
        "*/*" | "application/*" if !holds_files(document, &offer.schema) => Some(Format::Json),
        _ => Some(Format::File),
    }
}

/// The lowest is sent. Only multipart can carry files among fields. A JSON Patch is a list of
/// steps, though documents tend to give it the schema of what it patches.
fn rank(document: &Document, format: Format, offer: &Offer) -> impl Ord + use<> {
    let essence = media_type::essence(&offer.media_type);
    let carries_files = format == Format::Multipart && has_files(document, &offer.schema);
    (!carries_files, format, essence != JSON, essence.contains("json-patch"))
}

fn has_files(document: &Document, schema: &Json) -> bool {
    fields(document, schema).iter().any(|(_, field)| holds_files(document, field))
}

/// The schema of the argument, and a note on it.
fn argument(
    document: &Document,
    format: Format,
    media_type: &str,
    schema: &Json,
) -> (Json, Option<String>) {
    match format {
        Format::Json if media_type.contains("patch") => {
            (schema.clone(), Some(format!("Sent as {media_type}.")))
        }
        Format::Json | Format::Form | Format::Multipart => (schema.clone(), None),
        Format::Text => {
            let names: Vec<_> =
                fields(document, schema).into_iter().map(|(name, _)| name).collect();
            let mut note = format!("The text to send as {media_type}.");
            if !names.is_empty() {
                note += &format!(" Its fields: {}.", names.join(", "));
            }
            let is_string = |it: &Object| it.string("type").is_some_and(|name| name == "string");
            let own = schema.as_object().filter(is_string).map(|own| own.text());
            (own.unwrap_or(Json::literal(r#"{"type":"string"}"#)), Some(note))
        }
        Format::File => {
            let note = format!("Sent as {media_type}: text, or an object with `text` or `base64`.");
            (Json::literal(FILE), Some(note))
        }
    }
}

fn form_fields(document: &Document, format: Format, offer: &Offer) -> BTreeMap<String, Field> {
    let mut found: BTreeMap<String, Field> = BTreeMap::new();
    if !matches!(format, Format::Form | Format::Multipart) {
        return found;
    }
    for (name, encoding) in &offer.encoding {
        let encoding = encoding.as_object().unwrap_or_default();
        let has_style = match document.is_swagger {
            true => is_list(&encoding),
            false => encoding.get("style").or(encoding.get("explode")).is_some(),
        };
        let types = encoding.words("contentType").unwrap_or_default();
        let media_type = types.split(',').map(str::trim).find(|it| media_type::is_sendable(it));
        let style = style(document, &encoding, Place::Query).filter(|_| has_style);
        let field = Field { style, media_type: media_type.map(str::to_owned), is_file: false };
        found.insert(name.clone(), field);
    }
    if format == Format::Multipart {
        for (name, schema) in fields(document, &offer.schema) {
            found.entry(name).or_default().is_file |= holds_files(document, &schema);
        }
    }
    found.retain(|_, field| *field != Field::default());
    found
}
