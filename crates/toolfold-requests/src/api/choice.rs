//! The tools that a request forces the model to call, or limits it to.

use toolfold_json::{Json, Object};

use super::{spelling, tools::name_in};
use crate::{Api, json::ToJson};

const TOOL_CHOICE: [&str; 2] = ["tool_choice"; 2];

/// The names of those tools. It is empty if the model has a free choice.
pub(crate) fn chosen(api: Api, request: &Object) -> Vec<String> {
    let forced = request.object("tool_choice").and_then(|choice| name_in(&choice));
    let mut names = Vec::from_iter(forced);
    retain(&mut request.clone(), path_of_list(api), &mut |name| {
        names.push(name.to_owned());
        true
    });
    names
}

/// Takes tools off the list of those allowed, which may name only tools that the request has.
pub(crate) fn narrow(api: Api, request: &mut Object, mut is_kept: impl FnMut(&str) -> bool) {
    retain(request, path_of_list(api), &mut is_kept);
}

fn path_of_list(api: Api) -> &'static [[&'static str; 2]] {
    match api {
        Api::Anthropic => &[],
        Api::Responses => &[TOOL_CHOICE, ["tools"; 2]],
        Api::Chat => &[TOOL_CHOICE, ["allowed_tools"; 2], ["tools"; 2]],
        Api::Gemini => &[
            ["toolConfig", "tool_config"],
            ["functionCallingConfig", "function_calling_config"],
            ["allowedFunctionNames", "allowed_function_names"],
        ],
    }
}

fn retain(holder: &mut Object, path: &[[&str; 2]], is_kept: &mut dyn FnMut(&str) -> bool) {
    let Some((first, rest)) = path.split_first() else { return };
    let member = spelling(holder, *first);
    if let Some(mut inner) = holder.object(member) {
        retain(&mut inner, rest, is_kept);
        holder.set(member, inner);
    } else if let Some(mut list) = holder.get(member).and_then(Json::as_array) {
        let name =
            |entry: &Json| entry.as_object().map_or_else(|| entry.decode(), |it| name_in(&it));
        list.retain(|entry| name(entry).is_none_or(|name| is_kept(&name)));
        holder.set(member, list.to_json());
    }
}
