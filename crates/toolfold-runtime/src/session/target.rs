//! From the name in a call to the tool that it may run, looking for news before a call is refused.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use toolfold_core::{Builtin, CompactDefinition, InvalidArguments, Refusal, Tool, ToolKey, Via};
use toolfold_wire::{Host, Object};

use super::{
    CallError, Session,
    discovery::{CATCH_UP_LIMIT, FIRST_LISTING_WAIT},
};
use crate::{
    LocalTools,
    blocking::off_thread,
    catalog::{Source, View, Viewed},
};

/// A stopped server is not started for each of a model's misspellings in a row.
const RELISTING_PAUSE: Duration = Duration::from_secs(10);

/// A tool that policy lets a call run, in the view that said so.
#[derive(Clone)]
pub struct Target {
    pub(super) view: Arc<View>,
    key: ToolKey,
    pub(super) via: Via,
}

/// Where a tool runs.
pub(super) enum Route<'a> {
    Builtin(Builtin),
    Local(&'a Arc<dyn LocalTools>),
    Upstream(&'a Arc<Source>),
}

impl Target {
    /// The tool.
    pub fn tool(&self) -> &Tool {
        self.view.catalog.tool(self.key)
    }

    pub(super) fn route(&self) -> Route<'_> {
        if let Some(builtin) = Builtin::with_id(self.tool().id()) {
            return Route::Builtin(builtin);
        }
        let server = self.tool().server();
        match self.view.source(server) {
            Some(source) => Route::Upstream(source),
            None => Route::Local(&self.view.local_servers[server].tools),
        }
    }

    pub(super) fn arguments(&self, params: &Object) -> Result<Object, InvalidArguments> {
        self.view.catalog.arguments_for(self.tool(), params)
    }

    pub(super) fn definition(&self) -> CompactDefinition {
        self.view.catalog.definition(self.tool())
    }
}

impl Session {
    /// The tool that a call to `name` would run. Before it refuses, it takes up what other processes
    /// have approved or listed. For an unknown name it also lists the server that the name points
    /// to, or else those that are running.
    pub async fn find(&self, name: &str, via: Via, host: &Host) -> Result<Target, CallError> {
        self.shared().check_config().await?;
        self.suspension()?;
        match self.judge(name, via) {
            Ok(target) => Ok(target),
            // Apart, so that every call does not pay for the size of this one's state.
            Err(refusal) => match Box::pin(self.find_after_news(name, via, refusal, host)).await {
                Err(CallError::Refused(refusal)) => Err(Box::pin(self.refuse(refusal)).await),
                outcome => outcome,
            },
        }
    }

    /// Makes `target` that of the newest view, which costs nothing if it is already.
    pub(super) async fn judge_anew(
        &self,
        target: &mut Target,
        name: &str,
    ) -> Result<(), CallError> {
        if Arc::ptr_eq(&target.view, &self.view()) {
            return Ok(());
        }
        match self.judge(name, target.via) {
            Ok(now) => *target = now,
            Err(refusal) => {
                let server = target.tool().server().to_owned();
                let trouble =
                    self.view().servers.get(&server).and_then(|it| it.snapshot.trouble.clone());
                return Err(match trouble {
                    Some(cause) => CallError::Unavailable { server, cause },
                    None => Box::pin(self.refuse(refusal)).await,
                });
            }
        }
        Ok(())
    }

    fn judge(&self, name: &str, via: Via) -> Result<Target, Refusal> {
        let view = self.view();
        let key = view.catalog.judge(name, via)?;
        Ok(Target { view, key, via })
    }

    async fn refuse(&self, refusal: Refusal) -> CallError {
        if !refusal.is_unknown() {
            return refusal.into();
        }
        let (turn, catalog) = (self.inner.search_turn.clone().lock_owned().await, self.catalog());
        off_thread(move || (catalog.with_suggestions(refusal), turn)).await.0.into()
    }

    async fn find_after_news(
        &self,
        name: &str,
        via: Via,
        refusal: Refusal,
        host: &Host,
    ) -> Result<Target, CallError> {
        let judge = || self.judge(name, via);
        let server = match &refusal {
            Refusal::Held { server, .. } => server,
            _ => name.split_once("__").map_or("", |(server, _)| server),
        };
        self.shared().await_edit(server).await?;
        match self.view().source(server) {
            Some(source) => self.shared().follow_one(source).await,
            None => {
                let _turn = self.inner.search_turn.lock().await;
                self.shared().follow_all().await;
            }
        }
        let refusal = match judge() {
            Ok(target) => return Ok(target),
            Err(refusal) => refusal,
        };
        let view = self.view();
        let Some(Viewed { source, snapshot }) = view.servers.get(server) else {
            if refusal.is_unknown() {
                self.list_running_servers(host).await;
            }
            return Ok(judge()?);
        };

        let upstream = self.upstream(source);
        let has_listing = snapshot.record.is_some();
        let was_just_asked = has_listing
            && upstream.running().is_none()
            && upstream.was_listed_within(RELISTING_PAUSE);
        let is_edited =
            snapshot.record.as_ref().is_some_and(|it| source.config.has_edited_document(it));
        let is_outdated = is_edited || upstream.has_outrun(snapshot);
        if (!refusal.is_unknown() || was_just_asked) && !is_outdated {
            return Err(refusal.into());
        }
        let listed = async {
            let lease = upstream.lease(host).await?;
            // Starting it may have listed it.
            if judge().is_err() {
                lease.look_for_new_tools().await?;
            }
            Ok(lease)
        };
        match listed.await {
            Ok(lease) => {
                let target = judge()?;
                // It keeps running, so that the call needs no second start.
                lease.begin_serving(target.tool().risk());
                Ok(target)
            }
            Err(_) if has_listing => Ok(judge()?),
            Err(cause) => Err(CallError::Unavailable { server: source.config.name.clone(), cause }),
        }
    }

    async fn list_running_servers(&self, host: &Host) {
        let mut running = self.pool().all();
        running.retain(|upstream| upstream.running().is_some());
        let listings = join_all(
            running
                .iter()
                .map(async |upstream| upstream.lease(host).await?.look_for_new_tools().await),
        );
        let listing = async {
            tokio::time::timeout(CATCH_UP_LIMIT, listings).await.ok();
        };
        tokio::join!(listing, self.settled(FIRST_LISTING_WAIT));
    }
}
