//! The path that every tool call takes: policy, arguments, a running server, and the result back.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use toolfold_core::{Catalog, Tool, Via};
use toolfold_wire::{Host, Json, Object, RpcError, upstream::Call};

use super::{
    CallError, Session, arguments,
    discovery::{CATCH_UP_LIMIT, FIRST_LISTING_WAIT},
    error::text_block,
    observer::Observation,
    relay::{self, Terms},
};
use crate::{
    catalog::{Source, View},
    upstream::Lease,
};

/// A stopped server is not started for each of a model's misspellings in a row.
const RELISTING_PAUSE: Duration = Duration::from_secs(10);
/// How the TypeScript SDK begins a result that stands for an invalid-params error.
const INVALID_PARAMS_TEXT: &str = "MCP error -32602";

impl Session {
    /// Calls a tool. `params` are those of a `tools/call`, whose `name` is replaced.
    /// Dropping the future cancels the call.
    pub async fn call(
        &self,
        name: &str,
        via: Via,
        params: Object,
        host: &Host,
    ) -> Result<Object, CallError> {
        let view;
        let mut observation = Observation::begin(self.0.observer.get().map(Arc::as_ref), name);
        let lease = match self.admit(name, via, &params, host).await {
            Ok(lease) => lease,
            Err(error) => {
                view = self.view();
                observation.tool = view.catalog.resolve(name, via).ok();
                return observation.end(Err(error));
            }
        };
        // Starting the server has listed it, so the catalog that decides is looked at only now.
        view = self.view();
        let outcome = match view.catalog.resolve(name, via) {
            Ok(tool) => {
                observation.tool = Some(tool);
                self.run(&view, tool, via, lease, params, host).await
            }
            Err(refusal) => Err(refusal.into()),
        };
        observation.end(outcome)
    }

    /// Starts the tool's server, unless the call would be refused anyway. A local tool needs none.
    async fn admit(
        &self,
        name: &str,
        via: Via,
        params: &Object,
        host: &Host,
    ) -> Result<Option<Lease>, CallError> {
        let mut view = self.view();
        let tool = match view.catalog.resolve(name, via) {
            Ok(tool) => tool,
            Err(_) => {
                Box::pin(self.look_for(name, via, host)).await?;
                view = self.view();
                view.catalog.resolve(name, via)?
            }
        };
        let Some(source) = view.source(tool.server()).filter(|it| it.local_tools.is_none()) else {
            return Ok(None);
        };
        let upstream = self.upstream(source);
        if upstream.running().is_none() {
            checked_arguments(&view.catalog, tool, params)?;
        }
        let mut lease = relay::lease(&upstream, host).await?;
        lease.wait_for_turn().await;
        if lease.upstream().has_announced_change() {
            tokio::time::timeout(CATCH_UP_LIMIT, lease.upstream().catch_up()).await.ok();
        }
        Ok(Some(lease))
    }

    /// Before a call is refused, takes up what other processes have approved or listed. For an
    /// unknown name, also lists the server that it points to, or else those that are running.
    async fn look_for(&self, name: &str, via: Via, host: &Host) -> Result<(), CallError> {
        self.0.engine.0.follow_all().await;
        let view = self.view();
        if !view.catalog.resolve(name, via).is_err_and(|refusal| refusal.is_unknown()) {
            return Ok(());
        }
        let Some(source) = name.split_once("__").and_then(|(server, _)| view.source(server)) else {
            let running = self.0.pool.all().into_iter().filter(|it| it.running().is_some());
            let listing = join_all(running.map(async |upstream| upstream.refresh(host).await));
            tokio::join!(
                tokio::time::timeout(CATCH_UP_LIMIT, listing),
                self.settled(FIRST_LISTING_WAIT)
            )
            .0
            .ok();
            return Ok(());
        };
        let (upstream, is_listed) = (self.upstream(source), source.snapshot().record.is_some());
        let is_pointless = is_listed
            && upstream.running().is_none()
            && upstream.was_listed_within(RELISTING_PAUSE);
        if is_pointless || source.local_tools.is_some() {
            return Ok(());
        }
        // The lease outlasts the listing, so that a tool that is found needs no second start.
        let lease = match self.lease(source, host).await {
            Err(_) if is_listed => return Ok(()),
            lease => lease?,
        };
        let is_known = self.view().catalog.resolve(name, via).is_ok();
        if !is_known
            && let Err(reason) = lease.list().await
            && !is_listed
        {
            return Err(CallError::Unavailable { server: source.config.name.clone(), reason });
        }
        if let Ok(tool) = self.view().catalog.resolve(name, via) {
            lease.begin_serving(tool.risk());
        }
        Ok(())
    }

    async fn run(
        &self,
        view: &View,
        tool: &Tool,
        via: Via,
        lease: Option<Lease>,
        mut params: Object,
        host: &Host,
    ) -> Result<Object, CallError> {
        let arguments = checked_arguments(&view.catalog, tool, &params)?;
        let source =
            view.source(tool.server()).ok_or_else(|| RpcError::internal("The server is gone."))?;
        if let Some(tools) = &source.local_tools {
            return Ok(tools.call(tool.name(), arguments.text()).await);
        }
        let mut lease = match lease.filter(|it| it.upstream().source().identity == source.identity)
        {
            Some(lease) => lease,
            // The name has come to mean another server while the first one started.
            None => Box::pin(self.lease(source, host)).await?,
        };
        params.set("name", Json::of(tool.name()));
        params.set("arguments", arguments);

        let call = Call {
            tool_json: Some(tool.json()),
            ..Call::new("tools/call", params, host, source.config.timeout)
        };
        let judge_again = &|| self.view().catalog.resolve(tool.id(), via).map(drop);
        let terms = Terms { risk: tool.risk(), is_repeatable: tool.is_repeatable(), judge_again };
        let outcome = if super::tasks::needs_waiting(&lease, &call) {
            Box::pin(super::tasks::run_and_wait(&mut lease, call, &terms)).await
        } else {
            relay::send(&mut lease, call, &terms).await
        };
        let definition = || format!("The tool's definition:\n{}", view.catalog.definition(tool));
        match outcome {
            Ok(result) => Ok(self.finish(view, source, &lease, result, definition)),
            Err(CallError::Upstream(error)) if error.code() == RpcError::INVALID_PARAMS => {
                let message = format!("{}\n{}", error.message(), definition());
                Err(error.with_message(&message).into())
            }
            Err(error) => Err(error),
        }
    }

    /// Leaves the result as it is, unless it names something that the host must be able to come
    /// back for, or the model has to be told something.
    fn finish(
        &self,
        view: &View,
        source: &Source,
        lease: &Lease,
        mut result: Object,
        definition: impl Fn() -> String,
    ) -> Object {
        let server = &source.config.name;
        if result.get("content").is_none() {
            return self.name_tasks(server, result);
        }
        if lease.connection.greeting().declares("/resources") {
            result = self.name_resources(view, server, result);
        }
        let says = |text: &str| result.get("content").is_some_and(|it| it.text().contains(text));
        if result.decode("isError") == Some(true) && says(INVALID_PARAMS_TEXT) {
            append_text(&mut result, &definition());
        }
        if lease.take_lost_state() {
            let notice = format!(
                "Note: the server {server} was restarted before this call, so whatever it held for \
                 earlier calls, such as open pages or sessions, is gone."
            );
            append_text(&mut result, &notice);
        }
        result
    }
}

/// The arguments in the `params` of a `tools/call`, as they would be sent to `tool`.
pub fn checked_arguments(
    catalog: &Catalog,
    tool: &Tool,
    params: &Object,
) -> Result<Object, CallError> {
    arguments::check(tool, params).map_err(|fault| CallError::InvalidArguments {
        tool: tool.id().to_owned(),
        fault,
        definition: catalog.definition(tool),
    })
}

fn append_text(result: &mut Object, text: &str) {
    if let Some(blocks) = result.get("content").and_then(Json::as_array) {
        result.set("content", Json::array(blocks.into_iter().chain([text_block(text)])));
    }
}
