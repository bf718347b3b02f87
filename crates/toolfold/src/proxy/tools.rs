//! `tools/call`: activation, the three call tools, and tools named directly.

use toolfold_core::{ACTIVATE_TOOL, Activation, Risk, Via};
use toolfold_runtime::{CallError, text_result};
use toolfold_wire::{Host, Json, Object, RpcError};

use super::Proxy;

const CALL_SHAPE: &str = r#"{"name": "<server>__<tool>", "arguments": {…}}"#;

impl Proxy {
    pub(super) async fn call_tool(
        &self,
        mut params: Object,
        host: &Host,
    ) -> Result<Object, RpcError> {
        let name: String = params
            .decode("name")
            .ok_or_else(|| RpcError::invalid_params("`name` must be a string."))?;
        if name == ACTIVATE_TOOL {
            return Ok(Box::pin(self.activate(&params, host)).await);
        }
        let (name, via) = match Risk::from_caller(&name) {
            None => (name, Via::Direct),
            Some(risk) => match unwrap_call(&mut params) {
                Ok(inner_name) => (inner_name, Via::Caller(risk)),
                Err(fault) => {
                    return Ok(error_result(&format!(
                        "Nothing was run: {fault}. {name} takes {CALL_SHAPE}."
                    )));
                }
            },
        };
        match self.session.call(&name, via, params, host).await {
            Ok(result) => Ok(result),
            // The specification makes an unknown tool a protocol error.
            Err(CallError::Refused(refusal)) if via == Via::Direct && refusal.is_unknown() => {
                Err(RpcError::invalid_params(refusal))
            }
            Err(error) => error.into_tool_result(),
        }
    }

    async fn activate(&self, params: &Object, host: &Host) -> Object {
        let reply = match Activation::from_json(params.get("arguments").map_or("null", Json::text))
        {
            Ok(activation) => self.session.activate(&activation).await,
            Err(error) => return error_result(&error.to_string()),
        };
        self.tools.grow(&reply.tools, host).await;
        if reply.is_error { error_result(&reply.text) } else { text_result(&reply.text) }
    }
}

/// Turns a call tool's `params` into those of the call inside, and gives that call's name.
fn unwrap_call(params: &mut Object) -> Result<String, String> {
    let as_text = || Object::parse(params.string("arguments")?.into_owned()).ok();
    let mut wrapper = params.object("arguments").or_else(as_text).unwrap_or_default();
    if wrapper.doubles("name") || wrapper.doubles("arguments") {
        return Err("`name` or `arguments` is given twice".to_owned());
    }
    let name = wrapper.decode("name").ok_or("`name` is missing")?;
    wrapper.remove("name");
    params.remove("arguments");
    match wrapper.object("arguments") {
        Some(arguments) => params.set_object("arguments", arguments),
        None => {
            wrapper.get("arguments").into_iter().for_each(|it| params.set("arguments", it.clone()))
        }
    }
    // Running the tool without what was put beside `arguments` could do something else than was
    // meant, such as act on everything for want of a filter. Gemini CLI adds the one parameter.
    let stray = wrapper.iter().filter(|(key, value)| {
        !matches!(*key, "arguments" | "wait_for_previous") && !value.is_null()
    });
    match stray.map(|(key, _)| format!("{key:.60}")).take(10).collect::<Vec<_>>() {
        keys if keys.is_empty() => Ok(name),
        keys => {
            Err(format!("the tool's parameters ({}) belong inside `arguments`", keys.join(", ")))
        }
    }
}

fn error_result(text: &str) -> Object {
    text_result(text).with("isError", Json::of(&true))
}
