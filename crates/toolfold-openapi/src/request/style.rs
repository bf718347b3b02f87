//! Writes a value in a parameter's style. Items are escaped before they are joined, so only we
//! write delimiters.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use toolfold_json::Json;

use crate::json::{compact, members, scalar};
use crate::path::RESERVED;
use crate::route::Style;

/// What is wrong with a value, as the end of a sentence that starts with its name.
pub(super) type Fault = &'static str;

/// Each level of a `deepObject` repeats the keys above it.
const MAX_DEPTH: usize = 16;
const MAX_KEY_BYTES: usize = 1 << 10;

/// `allowReserved` leaves these too. The rest could end the value, or change what it means.
const UNSAFE_IN_QUERY: &AsciiSet = &RESERVED
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',');

/// What RFC 6265 keeps out of a cookie. Many servers do not decode, so nothing more is encoded.
const UNSAFE_IN_COOKIE: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Escaping {
    Full,
    AllowReserved,
    Cookie,
    /// For a header or a part of a multipart body, which have no escapes.
    None,
}

enum Shape {
    Scalar(Json),
    List(Vec<Json>),
    Map(Vec<(String, Json)>),
}

/// The value as one text, for a path or a header.
pub(super) fn single(
    name: &str,
    value: &Json,
    style: Style,
    escaping: Escaping,
) -> Result<String, Fault> {
    let items = |explode| items(value, explode, escaping);
    Ok(match style {
        Style::Json | Style::DeepObject => escaping.apply(&compact(value)),
        Style::Joined(',') => items(false)?.join(","),
        Style::Joined(delimiter) => items(false)?.join(&escaping.apply(&delimiter.to_string())),
        Style::Exploded => items(true)?.join(","),
        Style::Label { explode } => {
            format!(".{}", items(explode)?.join(if explode { "." } else { "," }))
        }
        Style::Matrix { explode } => {
            let style = if explode { Style::Exploded } else { Style::Joined(',') };
            let written = pairs(name, value, style, escaping)?.into_iter().map(|(key, text)| {
                let equals = if text.is_empty() { "" } else { "=" };
                format!(";{}{equals}{text}", escaping.apply(&key))
            });
            written.collect()
        }
    })
}

/// The value as plain keys with escaped values, for a query, cookies or a form.
pub(super) fn pairs(
    name: &str,
    value: &Json,
    style: Style,
    escaping: Escaping,
) -> Result<Vec<(String, String)>, Fault> {
    let mut pairs = Vec::new();
    let mut repeat = |key: &str, value: Json| {
        for item in list(value) {
            pairs.push((key.to_owned(), escaping.apply(&text(&item)?)));
        }
        Ok::<(), Fault>(())
    };
    match (style, shape(value)?) {
        (Style::DeepObject, _) => nest(name, value, escaping, 0, &mut pairs)?,
        (Style::Exploded, Shape::Map(map)) => {
            map.into_iter().try_for_each(|(key, value)| repeat(checked(&key)?, value))?;
        }
        (Style::Exploded, _) => repeat(checked(name)?, value.clone())?,
        (Style::Joined(_), Shape::List(items)) if items.is_empty() => {}
        _ => pairs.push((name.to_owned(), single(name, value, style, escaping)?)),
    }
    Ok(pairs)
}

/// `key=text`, where `text` is already escaped.
pub(super) fn pair(key: &str, text: &str, escaping: Escaping) -> String {
    let key = match escaping {
        Escaping::Cookie => escaping.apply(key).replace('=', "%3D"),
        // OData's servers look for `$filter` as it is written.
        _ => Escaping::Full.apply(key).replace("%24", "$"),
    };
    format!("{key}={text}")
}

/// A string's own text, and anything else as JSON.
pub(super) fn text(value: &Json) -> Result<String, Fault> {
    match scalar(value) {
        Some(text) => Ok(text.into_owned()),
        None if value.text().starts_with('"') => Err("holds half of a surrogate pair"),
        None => Ok(compact(value)),
    }
}

/// A list's items but for `null`s, or the value alone.
pub(super) fn list(value: Json) -> Vec<Json> {
    let mut items = value.as_array().unwrap_or_else(|| vec![value]);
    items.retain(|item| !item.is_null());
    items
}

impl Escaping {
    pub(super) fn apply(self, text: &str) -> String {
        let unsafe_characters = match self {
            Escaping::Full => RESERVED,
            Escaping::AllowReserved => UNSAFE_IN_QUERY,
            Escaping::Cookie => UNSAFE_IN_COOKIE,
            Escaping::None => return text.to_owned(),
        };
        utf8_percent_encode(text, unsafe_characters).to_string()
    }
}

fn shape(value: &Json) -> Result<Shape, Fault> {
    Ok(match value.text().as_bytes().first() {
        Some(b'[') => Shape::List(list(value.clone())),
        Some(b'{') => {
            let mut map = members(&value.as_object().ok_or("has too many members")?);
            map.retain(|(_, value)| !value.is_null());
            Shape::Map(map)
        }
        _ => Shape::Scalar(value.clone()),
    })
}

/// A map gives `key=value` for each member if it is exploded, and otherwise keys and values by turns.
fn items(value: &Json, explode: bool, escaping: Escaping) -> Result<Vec<String>, Fault> {
    let escaped = |value: &Json| Ok(escaping.apply(&text(value)?));
    match shape(value)? {
        Shape::Scalar(value) => Ok(vec![escaped(&value)?]),
        Shape::List(items) => items.iter().map(escaped).collect(),
        Shape::Map(map) => {
            let mut items = Vec::new();
            for (key, value) in map {
                let member = [escaping.apply(&key), escaped(&value)?];
                if explode { items.push(member.join("=")) } else { items.extend(member) }
            }
            Ok(items)
        }
    }
}

/// The specification stops at one level. Below it, servers agree on `key[inner][0]`.
fn nest(
    key: &str,
    value: &Json,
    escaping: Escaping,
    depth: usize,
    pairs: &mut Vec<(String, String)>,
) -> Result<(), Fault> {
    let inner = match shape(value)? {
        _ if depth > MAX_DEPTH => return Err("is nested too deeply"),
        Shape::Scalar(value) => {
            pairs.push((key.to_owned(), escaping.apply(&text(&value)?)));
            return Ok(());
        }
        Shape::List(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
        Shape::Map(map) => map,
    };
    inner.iter().try_for_each(|(name, value)| {
        nest(checked(&format!("{key}[{name}]"))?, value, escaping, depth + 1, pairs)
    })
}

/// A key is written once for each item under it.
pub(super) fn checked(key: &str) -> Result<&str, Fault> {
    if key.len() > MAX_KEY_BYTES { Err("has a key of more than 1024 bytes") } else { Ok(key) }
}
