//! The path that every tool call takes: policy, arguments, a running server, and the result back.

use std::sync::atomic::{AtomicU64, Ordering};

use toolfold_core::{Builtin, Recipient, ToolCall};
use toolfold_wire::{Host, Json, Object, RpcError, upstream::Call};
use tracing::Instrument;

use super::{
    CallError, Session,
    clearance::Clearance,
    delivery::{Origin, Sent},
    local_call,
    observer::Observation,
    relay::{self, SendPolicy},
    target::{Route, Target},
    tasks,
};
use crate::{ServerError, upstream::Lease};

/// Tells apart the log lines of calls that run side by side.
static NEXT_CALL_NUMBER: AtomicU64 = AtomicU64::new(1);

impl Session {
    /// Calls a tool. Dropping the future cancels the call.
    pub async fn call(&self, call: ToolCall, host: &Host) -> Result<Object, CallError> {
        let span =
            tracing::debug_span!("call", number = NEXT_CALL_NUMBER.fetch_add(1, Ordering::Relaxed));
        let ToolCall { name, via, recipient, mut params } = call;
        let observed = async {
            let mut observation = Observation::begin(self.observer(), &name, &mut params);
            let outcome = match self.find(&name, via, host).await {
                Ok(target) => self.run(target, params, recipient, host, &mut observation).await,
                Err(error) => Err(error),
            };
            observation.end(outcome.map_err(|error| self.attribute(error)))
        };
        observed.instrument(span).await
    }

    async fn run(
        &self,
        mut target: Target,
        params: Object,
        recipient: Recipient,
        host: &Host,
        observation: &mut Observation<'_>,
    ) -> Result<Object, CallError> {
        let mut has_restarted = false;
        loop {
            let tool = target.tool();
            tracing::debug!(tool = ?tool.id(), risk = %tool.risk(), "permitted");
            observation.target = Some(target.clone());
            let Route::Upstream(source) = target.route() else {
                // Apart, so that every call does not pay for the size of this one's state.
                return Box::pin(self.run_here(&target, &params, recipient, host)).await;
            };
            let source = source.clone();
            let upstream = self.upstream(&source);
            // A server is not started for a call that cannot be sent.
            if upstream.running().is_none() {
                target.arguments(&params)?;
            }
            let (lane, mut lease) = self.lease_in_lane(&upstream, host).await?;
            lease.wait_for_turn().await.map_err(|cause| relay::unavailable(&upstream, cause))?;
            let cleared = lane.clear(&mut target, observation.name, &lease).await;
            observation.target = Some(target.clone());
            match cleared {
                Ok(()) => return lane.send(&target, lease, params, recipient, host).await,
                Err(CallError::Unavailable { cause: ServerError::Replaced, .. }) => {}
                Err(CallError::Unavailable { cause: ServerError::NotListed(_), .. })
                    if lease.has_ended() && !has_restarted =>
                {
                    has_restarted = true;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Runs a tool that has no upstream.
    async fn run_here(
        &self,
        target: &Target,
        params: &Object,
        recipient: Recipient,
        host: &Host,
    ) -> Result<Object, CallError> {
        let arguments = target.arguments(params)?;
        let result = match target.route() {
            Route::Builtin(Builtin::ReadResult) => {
                self.read_result(target, &arguments, recipient).await
            }
            Route::Builtin(Builtin::RunScript) => {
                // Apart, so that a local tool does not pay for the size of a script's state.
                Box::pin(self.run_script(target, params, &arguments, host)).await
            }
            Route::Local(tools) => local_call::run(tools, target.tool(), arguments.text()).await?,
            Route::Upstream(_) => unreachable!("an upstream's tool is sent"),
        };
        let call = Sent { target, arguments: &arguments.text(), recipient, host };
        Ok(self.deliver(Origin::Call { call, lease: None }, result).await)
    }

    async fn send(
        &self,
        target: &Target,
        mut lease: Lease,
        mut params: Object,
        recipient: Recipient,
        host: &Host,
    ) -> Result<Object, CallError> {
        let tool = target.tool();
        let arguments = target.arguments(&params)?.text();
        params.set("name", Json::of(tool.name()));
        params.set("arguments", arguments.clone());
        let timeout = lease.upstream().source().config.timeout;
        let call =
            Call { tool_json: Some(tool.json()), ..Call::new("tools/call", params, host, timeout) };
        let policy = SendPolicy {
            risk: tool.risk(),
            is_repeatable: tool.is_repeatable(),
            clearance: Some(Clearance { session: self, target: Some(target) }),
        };
        let outcome = if tasks::needs_waiting(&lease, &call) {
            Box::pin(tasks::run_and_wait(&mut lease, call, &policy)).await
        } else {
            relay::send(&mut lease, call, &policy).await
        };
        match outcome {
            Ok(result) => {
                let call = Sent { target, arguments: &arguments, recipient, host };
                Ok(self.deliver(Origin::Call { call, lease: Some(&lease) }, result).await)
            }
            Err(CallError::Upstream(error)) if error.code() == RpcError::INVALID_PARAMS => {
                Err(CallError::ArgumentsRejected { error, definition: target.definition() })
            }
            Err(error) => Err(error),
        }
    }
}
