//! The call inside a call to one of the three call tools.

use toolfold_core::Risk;
use toolfold_wire::Object;

const CALL_SHAPE: &str = r#"{"name": "<server>__<tool>", "arguments": {…}}"#;

/// Turns a call tool's `params` into those of the call inside, and gives that call's name. The
/// error is written for the model.
pub fn unwrap_call(caller: Risk, params: &mut Object) -> Result<String, String> {
    let explain =
        |fault| format!("Nothing was run: {fault}. {} takes {CALL_SHAPE}.", caller.caller());
    unwrap(params).map_err(explain)
}

fn unwrap(params: &mut Object) -> Result<String, String> {
    let as_text = params.string("arguments").and_then(|text| Object::parse(text.into_owned()).ok());
    let mut wrapper = params.remove_object("arguments").or(as_text).unwrap_or_default();
    if wrapper.doubles("name") || wrapper.doubles("arguments") {
        return Err("`name` or `arguments` is given twice".to_owned());
    }
    let name = wrapper.decode("name").ok_or("`name` is missing")?;
    params.move_from(&mut wrapper, "arguments");
    // Running the tool without what was put beside `arguments` could do something else than was
    // meant, such as act on everything for want of a filter. Gemini CLI adds the one parameter.
    let stray = wrapper
        .iter()
        .filter(|(key, value)| !matches!(*key, "name" | "wait_for_previous") && !value.is_null());
    match stray.map(|(key, _)| format!("{key:.60}")).take(10).collect::<Vec<_>>() {
        keys if keys.is_empty() => Ok(name),
        keys => {
            Err(format!("the tool's parameters ({}) belong inside `arguments`", keys.join(", ")))
        }
    }
}
