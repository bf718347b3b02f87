//! The little that is done to a call's arguments: JSON text is decoded where only structure can be
//! meant, and a missing required argument is caught. All other validation is the upstream's.

use toolfold_core::Tool;
use toolfold_wire::{Json, Object};

/// The arguments in `params` as they are to be sent, or what is wrong with them.
pub(super) fn check(tool: &Tool, params: &Object) -> Result<Object, String> {
    let mut arguments =
        params.object("arguments").map_or_else(|| decode(params.get("arguments")), Ok)?;
    for path in tool.structured_paths() {
        decode_at(&mut arguments, path);
    }
    let missing: Vec<_> = tool
        .required()
        .iter()
        .filter(|name| arguments.get(name).is_none())
        .map(String::as_str)
        .collect();
    match missing[..] {
        [] => Ok(arguments),
        [one] => Err(format!("`arguments` lacks the required {one}")),
        _ => Err(format!("`arguments` lacks the required {}", missing.join(", "))),
    }
}

fn decode(given: Option<&Json>) -> Result<Object, String> {
    let Some(given) = given.filter(|given| !given.is_null()) else { return Ok(Object::new()) };
    let text = given.as_str().ok_or("`arguments` must be an object")?;
    if matches!(text.trim(), "" | "null") {
        return Ok(Object::new());
    }
    Object::parse(text.into_owned())
        .map_err(|error| format!("`arguments` is text, but not a JSON object ({error})"))
}

/// Whether anything was decoded. Otherwise `object` keeps its bytes.
fn decode_at(object: &mut Object, path: &[String]) -> bool {
    let Some((name, rest)) = path.split_first() else { return false };
    let replacement = if rest.is_empty() {
        let text = object.string(name).filter(|text| text.trim_start().starts_with(['{', '[']));
        text.and_then(|text| Json::parse(&text).ok())
    } else {
        object.object(name).and_then(|mut inner| decode_at(&mut inner, rest).then(|| inner.text()))
    };
    replacement.map(|value| object.set(name, value)).is_some()
}
