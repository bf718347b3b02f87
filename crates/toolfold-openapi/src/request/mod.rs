//! A call as an HTTP request. What the model wrote stays in the place that its parameter has.

mod body;
mod credentials;
mod style;

use std::collections::HashMap;
use std::fmt;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use toolfold_json::{Json, Object};
use url::Url;

use self::style::{Escaping, Fault};
use crate::access::same_key;
use crate::path::climbs;
use crate::route::{Body, Format, Parameter, Place, Route, TOKEN_KEYS};
use crate::{Access, CallError, ROUTE_KEY, ROUTE_VERSION, media_type};

const CLIMBS: Fault = "cannot be `.` or `..`, or have them between slashes, as it is in the path";

/// A request that is ready to send. `Debug` leaves out whatever may be a secret.
#[derive(Clone)]
pub struct Request {
    pub method: Method,
    /// Its query may hold a credential.
    pub url: Url,
    /// All of them, the entry's included. Those that hold its values are marked as sensitive.
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

/// The encoded values of one request, by place.
#[derive(Default)]
struct Parts<'a> {
    path: HashMap<&'a str, String>,
    query: Vec<String>,
    headers: HeaderMap,
    cookies: Vec<String>,
}

/// The request that calls a tool, given the definition that [`read`](crate::read) made for it.
pub fn request(tool: &str, arguments: &Object, access: &Access) -> Result<Request, CallError> {
    let route = &route_in(tool).ok_or(CallError::NoRoute)?;
    let method = Method::try_from(route.method.as_str()).map_err(|_| CallError::NoRoute)?;
    let base = access.base(route.server.as_deref())?;
    check_names(route, arguments)?;

    let mut parts = Parts::default();
    for parameter in &route.parameters {
        if let Some(value) = given(arguments, parameter.argument()) {
            let whole = as_integer(tool, parameter, value);
            parts.add(parameter, whole.as_ref().unwrap_or(value), |key| {
                is_taken(route, parameter, key, access)
            })?;
        }
    }
    parts.add_credentials(&route.schemes, access)?;
    let url = parts.url(base, route)?;
    let accept = route.accept.as_deref().and_then(|accept| accept.try_into().ok());
    parts.headers.insert(ACCEPT, accept.unwrap_or(HeaderValue::from_static("*/*")));
    let mut headers = parts.into_headers(access);

    let body = match route.body.as_ref().zip(given(arguments, Body::ARGUMENT)) {
        Some((body, value)) => Some(add_body(body, value, &mut headers)?),
        None => None,
    };
    if body.is_none() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
        // Many servers answer 411 without it.
        headers.insert(CONTENT_LENGTH, 0.into());
    }
    Ok(Request { method, url, headers, body })
}

impl<'a> Parts<'a> {
    fn add(
        &mut self,
        parameter: &'a Parameter,
        value: &Json,
        is_taken: impl Fn(&str) -> bool,
    ) -> Result<(), CallError> {
        let (Parameter { name, place, .. }, style) = (parameter, parameter.style());
        let argument = || parameter.argument().to_owned();
        let refusal = |fault| CallError::Value { argument: argument(), fault };
        let (list, escaping) = match place {
            Place::Path => {
                let text = style::single(name, value, style, Escaping::Full).map_err(refusal)?;
                if text.is_empty() || climbs(&text) {
                    let is_empty = "cannot be empty, as it is in the path";
                    return Err(refusal(if text.is_empty() { is_empty } else { CLIMBS }));
                }
                self.path.insert(name, text);
                return Ok(());
            }
            Place::Header => {
                let text = style::single(name, value, style, Escaping::None).map_err(refusal)?;
                let header = HeaderName::try_from(name).ok().zip(text.try_into().ok());
                let (name, value) = header.ok_or_else(|| {
                    refusal("cannot hold line breaks or control characters, as it is a header")
                })?;
                self.headers.insert::<HeaderName>(name, value);
                return Ok(());
            }
            Place::Query if parameter.allow_reserved => (&mut self.query, Escaping::AllowReserved),
            Place::Query => (&mut self.query, Escaping::Full),
            Place::Cookie => (&mut self.cookies, Escaping::Cookie),
        };
        for (key, text) in style::pairs(name, value, style, escaping).map_err(refusal)? {
            if is_taken(&key) {
                return Err(CallError::TakenKey { argument: argument(), key });
            }
            list.push(style::pair(&key, &text, escaping));
        }
        Ok(())
    }

    fn url(&self, mut base: Url, route: &Route) -> Result<Url, CallError> {
        let path = route.path.fill(|name| self.path.get(name).cloned().unwrap_or_default());
        // Values that are harmless alone can make a dot segment with their neighbours.
        if climbs(&path) {
            let argument = route.path.placeholders().collect::<Vec<_>>().join(", ");
            return Err(CallError::Value { argument, fault: CLIMBS });
        }
        base.set_path(&[base.path().trim_end_matches('/'), &path].concat());

        let own = base.query().filter(|query| !query.is_empty()).map(str::to_owned);
        let fixed = route.path.fixed_query();
        let query: Vec<String> = own.into_iter().chain(fixed).chain(self.query.clone()).collect();
        base.set_query(Some(query.join("&")).filter(|query| !query.is_empty()).as_deref());
        base.set_fragment(None);
        Ok(base)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.method, self.url.path())
    }
}

fn route_in(tool: &str) -> Option<Route> {
    let meta = Object::parse(tool).ok()?.object("_meta")?;
    meta.decode(ROUTE_KEY).filter(|route: &Route| route.version == ROUTE_VERSION)
}

/// Some model APIs write every number with a fraction, and servers refuse `5.0` as an integer.
fn as_integer(tool: &str, parameter: &Parameter, value: &Json) -> Option<Json> {
    let whole = Json::parse(value.text().strip_suffix(".0")?).ok()?;
    let properties = Object::parse(tool).ok()?.object("inputSchema")?.object("properties")?;
    let is_integer = properties.get(parameter.argument())?.text().contains(r#""integer""#);
    is_integer.then_some(whole)
}

/// Whether `key`, which the value of `parameter` would add, belongs to something else.
fn is_taken(route: &Route, parameter: &Parameter, key: &str, access: &Access) -> bool {
    if access.sets(parameter.place, key) {
        return true;
    }
    if key == parameter.name {
        return false;
    }
    let is_declared = |other: &Parameter| other.place == parameter.place && other.name == key;
    let fixed = route.path.query.iter().map(|(key, _)| key);
    // Several frameworks take `_method` for the request's method.
    let mut reserved =
        route.withheld.iter().chain(fixed).map(String::as_str).chain(TOKEN_KEYS).chain(["_method"]);
    route.parameters.iter().any(is_declared) || reserved.any(|own| same_key(own, key))
}

/// Models write `null` for what they mean to leave out.
fn given<'a>(arguments: &'a Object, name: &str) -> Option<&'a Json> {
    arguments.get(name).filter(|value| !value.is_null())
}

/// An unknown argument is refused, since a filter or field that is dropped gives a wrong result.
fn check_names(route: &Route, arguments: &Object) -> Result<(), CallError> {
    let parameters = route.parameters.iter().map(|it| (it.argument(), it.required));
    let known = parameters.chain(route.body.iter().map(|body| (Body::ARGUMENT, body.required)));
    let is_unknown = |name: &&str| known.clone().all(|(known, _)| known != *name);
    if let Some(name) = arguments.iter().map(|(name, _)| name).find(is_unknown) {
        let known = known.map(|(name, _)| name.to_owned()).collect();
        return Err(CallError::UnknownArgument { name: name.to_owned(), known });
    }
    let missing = known.filter(|(name, required)| *required && given(arguments, name).is_none());
    let missing: Vec<String> = missing.map(|(name, _)| name.to_owned()).collect();
    if missing.is_empty() { Ok(()) } else { Err(CallError::Missing(missing)) }
}

fn add_body(body: &Body, value: &Json, headers: &mut HeaderMap) -> Result<Bytes, CallError> {
    let refusal = |fault| CallError::Value { argument: Body::ARGUMENT.to_owned(), fault };
    let (media_type, bytes) = body::write(body, value).map_err(refusal)?;
    // The entry may choose among the types of JSON, but cannot make a form into one.
    let entry_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if !(body.format == Format::Json && entry_type.is_some_and(media_type::is_json)) {
        let media_type = media_type.try_into().map_err(|_| refusal(body::BAD_MEDIA_TYPE))?;
        headers.insert(CONTENT_TYPE, media_type);
    }
    Ok(bytes.into())
}
