//! Loading tools on Responses, where an item of the input declares them.

use toolfold_json::{Json, Object};

use crate::json::{Members, ToJson, object};

/// The item, which must keep its position in every later request.
pub(crate) fn item(declarations: impl Iterator<Item = Json>) -> Object {
    object! { "type": "additional_tools", "role": "developer", "tools": Json::array(declarations) }
}

/// Whether an item is the result of a call of any kind, so that ours must come after it.
pub(crate) fn is_result(item: &Object) -> bool {
    item.string("type").is_some_and(|kind| kind.ends_with("_call_output"))
}

/// The name of the function that an item calls, unless it is in a namespace of the author's. A
/// function that was loaded by [`item`] is in a namespace of its own name.
pub(crate) fn called_function(item: &Object) -> Option<String> {
    let name: String = item.is("type", "function_call").then(|| item.decode("name"))??;
    (!item.has("namespace") || item.is("namespace", &name)).then_some(name)
}

/// Gives a call the namespace without which its replay is refused.
pub(crate) fn restore_namespace(call: &mut Object, name: &str) {
    call.set("namespace", name.to_json());
}

/// Takes it away, for clients that fail on it.
pub(crate) fn remove_namespace(call: &mut Object) {
    call.remove("namespace");
}

/// Lets `edit` change each output item in a response or in an event of its stream. The rest keeps
/// its bytes.
pub(crate) fn edit_output(holder: &mut Object, edit: &impl Fn(&mut Object)) {
    if let Some(mut item) = holder.object("item") {
        edit(&mut item);
        holder.set("item", item);
    }
    if let Some(mut response) = holder.object("response") {
        edit_items(&mut response, "output", edit);
        holder.set("response", response);
    }
    edit_items(holder, "output", edit);
}

/// Lets `edit` change each item in a list, which is written again only if it does.
pub(crate) fn edit_items(holder: &mut Object, member: &str, edit: &impl Fn(&mut Object)) {
    let Some(mut items) = holder.get(member).and_then(Json::as_objects) else { return };
    let before: Vec<Json> = items.iter().map(Object::text).collect();
    items.iter_mut().for_each(edit);
    let after: Vec<Json> = items.iter().map(Object::text).collect();
    if after != before {
        holder.set(member, after.to_json());
    }
}

/// Whether an item only points at one that the provider holds.
pub(crate) fn is_stored(item: &Object) -> bool {
    item.is("type", "item_reference")
}
