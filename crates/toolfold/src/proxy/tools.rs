//! `tools/call`: activation, the three call tools, and tools named directly.

use toolfold_core::{ACTIVATE_TOOL, Activation, Risk, Via};
use toolfold_runtime::{CallError, error_result, text_result, unwrap_call};
use toolfold_wire::{Host, Json, Object, RpcError};

use super::Proxy;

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
            Some(risk) => match unwrap_call(risk, &mut params) {
                Ok(inner_name) => (inner_name, Via::Caller(risk)),
                Err(fault) => return Ok(error_result(&fault)),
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
        let mut reply =
            match Activation::from_json(params.get("arguments").map_or("null", Json::text)) {
                Ok(activation) => self.session.activate(&activation).await,
                Err(error) => return error_result(&error.to_string()),
            };
        self.tools.grow(&reply.tools, host).await;
        self.tools.note_left_out(&mut reply);
        if reply.is_error { error_result(&reply.text) } else { text_result(&reply.text) }
    }
}
