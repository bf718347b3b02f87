//! An operation's parameters in path, query, header and cookie.

use std::collections::{HashMap, HashSet};

use http::HeaderName;
use toolfold_json::{Json, Object};

use super::operation::Operation;
use crate::document::Document;
use crate::json::Lenient;
use crate::path::{Template, placeholder};
use crate::route::{Body, Parameter, Place, Style};
use crate::{SkipReason, media_type};

/// Far more than any operation has. It bounds the comparing of each with each.
const MAX_PARAMETERS: usize = 2_000;

/// Headers that carry credentials, frame the message, or make it another request than was judged.
const WITHHELD_HEADERS: [&str; 21] = [
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

/// An entry of `parameters`. In Swagger it may be the body, or a field of it.
pub(super) struct Listed {
    pub(super) name: String,
    pub(super) location: String,
    pub(super) source: Object,
}

pub(super) struct Declared {
    pub(super) parameter: Parameter,
    pub(super) schema: Json,
    pub(super) source: Object,
}

/// Those of the path item and the operation, whose own replace the item's.
pub(super) fn listed(
    document: &Document,
    operation: &Operation,
) -> Result<Vec<Listed>, SkipReason> {
    let values = [operation.item.list("parameters"), operation.own.list("parameters")].concat();
    if values.len() > MAX_PARAMETERS {
        return Err(SkipReason::Malformed("its list of parameters"));
    }
    let (mut listed, mut positions) = (Vec::new(), HashMap::new());
    for value in values {
        let source = document.follow(&value, "a parameter")?;
        let location = source.words("in").ok_or(SkipReason::Malformed("a parameter"))?;
        let location = location.to_ascii_lowercase();
        // Converters leave parameters without a name, which nobody could send.
        let Some(name) = source.words("name").or((location == "body").then(String::new)) else {
            continue;
        };
        let key = if location == "header" { name.to_ascii_lowercase() } else { name.clone() };
        let position = *positions.entry((location.clone(), key)).or_insert(listed.len());
        let entry = Listed { name, location, source };
        match listed.get_mut(position) {
            Some(earlier) => *earlier = entry,
            None => listed.push(entry),
        }
    }
    Ok(listed)
}

/// The parameters outside the body, with exactly one for each placeholder of the `path`.
pub(super) fn read(
    document: &Document,
    listed: Vec<Listed>,
    path: &mut Template,
) -> Result<Vec<Declared>, SkipReason> {
    let mut declared = Vec::new();
    for entry in listed.into_iter().filter(|it| !matches!(&*it.location, "body" | "formdata")) {
        let is_required = entry.source.flag("required") == Some(true);
        let name = entry.name.clone();
        match one(document, entry) {
            Some(parameter) => declared.push(parameter),
            None if is_required => return Err(SkipReason::Parameter(name)),
            None => {}
        }
    }
    // In `?key={name}`, the parameter belongs to the query, wherever it is declared.
    for (key, value) in path.query.extract_if(.., |(_, value)| value.contains('{')) {
        let name = value.strip_prefix('{').and_then(|name| name.strip_suffix('}'));
        let name = name.ok_or(SkipReason::Malformed("its path"))?;
        match declared.iter_mut().map(|it| &mut it.parameter).find(|it| it.name == name) {
            Some(parameter) => (parameter.name, parameter.place) = (key, Place::Query),
            None => declared.extend(implied(document, key, Place::Query)),
        }
    }
    let mut unfilled: HashSet<&str> = path.placeholders().collect();
    declared.retain(|Declared { parameter: Parameter { name, place, .. }, .. }| match place {
        Place::Path => unfilled.remove(name.as_str()),
        Place::Query => path.query.iter().all(|(key, _)| key != name),
        Place::Header => !WITHHELD_HEADERS.contains(&name.to_ascii_lowercase().as_str()),
        Place::Cookie => true,
    });
    for name in path.placeholders().filter(|name| unfilled.remove(name)) {
        declared.extend(implied(document, name.to_owned(), Place::Path));
    }
    declared.sort_by_key(|declared| declared.parameter.place);
    Ok(declared)
}

/// Gives another name to each parameter whose own is taken, such as `id_query`.
pub(super) fn keep_apart(declared: &mut [Declared], has_body: bool) {
    let body = has_body.then(|| Body::ARGUMENT.to_owned());
    let names = declared.iter().map(|declared| declared.parameter.name.clone());
    let mut taken: HashSet<String> = names.chain(body.clone()).collect();
    let mut used: HashSet<String> = body.into_iter().collect();
    for Declared { parameter, .. } in declared {
        if !used.insert(parameter.name.clone()) {
            let mut alias = format!("{}_{}", parameter.name, parameter.place.name());
            while !taken.insert(alias.clone()) {
                alias.push('_');
            }
            parameter.alias = Some(alias);
        }
    }
}

/// How a parameter or a form's field is written. `None` if the style is unknown.
pub(super) fn style(document: &Document, source: &Object, place: Place) -> Option<Style> {
    if document.is_swagger {
        return match source.words("collectionFormat").as_deref().unwrap_or("csv") {
            _ if !is_list(source) => Some(place.usual_style()),
            "csv" => Some(Style::Joined(',')),
            "ssv" => Some(Style::Joined(' ')),
            "tsv" => Some(Style::Joined('\t')),
            "pipes" => Some(Style::Joined('|')),
            "multi" => Some(Style::Exploded),
            "brackets" => Some(Style::DeepObject),
            _ => None,
        };
    }
    let has_keys = place.has_keys();
    let name =
        source.words("style").unwrap_or_else(|| if has_keys { "form" } else { "simple" }.into());
    let explode = source.flag("explode").unwrap_or(matches!(&*name, "form" | "cookie"));
    match name.as_str() {
        "label" if place == Place::Path => Some(Style::Label { explode }),
        "matrix" if place == Place::Path => Some(Style::Matrix { explode }),
        "deepObject" if has_keys => Some(Style::DeepObject),
        "simple" | "form" | "cookie" | "spaceDelimited" | "pipeDelimited" if explode => {
            Some(Style::Exploded)
        }
        "simple" | "form" | "cookie" => Some(Style::Joined(',')),
        "spaceDelimited" => Some(Style::Joined(' ')),
        "pipeDelimited" => Some(Style::Joined('|')),
        _ => None,
    }
}

/// Of a Swagger parameter, which is its own schema.
pub(super) fn is_list(source: &Object) -> bool {
    source.string("type").is_some_and(|name| name == "array")
}

/// A parameter that only the path mentions.
fn implied(document: &Document, name: String, place: Place) -> Option<Declared> {
    let source = Object::new().with("type", Json::of("string"));
    one(document, Listed { name, location: place.name().to_owned(), source })
}

fn one(document: &Document, Listed { name, location, source }: Listed) -> Option<Declared> {
    let place = Place::named(&location)?;
    if place == Place::Header {
        HeaderName::try_from(&name).ok()?;
    }
    let content = source.entries("content").into_iter().next();
    let style = match &content {
        Some((media_type, _)) if media_type::is_json(media_type) => Style::Json,
        _ => style(document, &source, place)?,
    };
    let holder = content.and_then(|(_, media)| media.as_object()).unwrap_or_else(|| source.clone());
    // In Swagger, a parameter is its own schema.
    let schema = holder.get("schema").cloned().unwrap_or_else(|| source.text());
    let parameter = Parameter {
        name: if place == Place::Path { placeholder(&name).to_owned() } else { name },
        alias: None,
        place,
        style: Some(style).filter(|style| *style != place.usual_style()),
        required: place == Place::Path || source.flag("required") == Some(true),
        allow_reserved: source.flag("allowReserved") == Some(true),
    };
    Some(Declared { parameter, schema, source })
}
