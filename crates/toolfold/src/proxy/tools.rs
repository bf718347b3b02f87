//! `tools/call`: activation, the call tools, and tools named directly.

use toolfold_core::{Activation, ToolCall, ToolRequest, Via};
use toolfold_runtime::{CallError, error_result, text_result};
use toolfold_wire::{Host, Object, RpcError};

use super::{
    Proxy,
    logins::{self, MissingLogin},
};

impl Proxy {
    pub(super) async fn call_tool(
        &self,
        mut params: Object,
        host: &Host,
    ) -> Result<Object, RpcError> {
        let name: String = params
            .decode("name")
            .ok_or_else(|| RpcError::invalid_params("`name` must be a string."))?;
        let is_later_round = logins::is_later_round(&params);
        if is_later_round {
            Box::pin(logins::take_answer(&self.session, &mut params)).await;
        }
        let elicit = |server: &str, link: &str| {
            if is_later_round { None } else { MissingLogin { server, link }.elicit(host) }
        };
        match ToolRequest::read(name, params) {
            Ok(ToolRequest::Activate(activation)) => {
                let server = logins::sole_server(&activation);
                let reply = Box::pin(self.activate(activation, host)).await;
                let asked = server.and_then(|it| elicit(&it, &self.session.login_link(&it)?));
                asked.unwrap_or(Ok(reply))
            }
            Ok(ToolRequest::Call(call)) => self.call(call, host, elicit).await,
            Err(fault) => Ok(error_result(&fault.to_string())),
        }
    }

    async fn call(
        &self,
        call: ToolCall,
        host: &Host,
        elicit: impl Fn(&str, &str) -> Option<Result<Object, RpcError>>,
    ) -> Result<Object, RpcError> {
        let is_direct = call.via == Via::Direct;
        match self.session.call(call, host).await {
            Ok(result) => Ok(result),
            // The specification makes an unknown tool a protocol error.
            Err(CallError::Refused(refusal)) if is_direct && refusal.is_unknown() => {
                Err(RpcError::invalid_params(refusal))
            }
            Err(CallError::Denied { server, login_link: Some(link), .. })
                if let Some(asked) = elicit(&server, &link) =>
            {
                asked
            }
            Err(error) => error.into_tool_result(),
        }
    }

    async fn activate(&self, activation: Activation, host: &Host) -> Object {
        let mut reply = self.session.activate(&activation).await;
        self.tools.grow(&reply.tools(), host).await;
        reply.left_out = self.tools.left_out(&reply.tools());
        if reply.is_error { error_result(&reply.text()) } else { text_result(&reply.text()) }
    }
}
