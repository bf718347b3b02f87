//! Keeps apart those hosts of one gateway caller whose roots differ.
//!
//! A server keeps the roots that it was given, and works under them whoever calls. So a caller's
//! session has lanes: sessions with pools of their own, of which it is itself the first. Each server
//! is started in as few of them as its hosts' roots allow.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::Instant;
use toolfold_wire::Host;

use super::{CallError, Session, relay};
use crate::{
    ServerError,
    catalog::Source,
    upstream::{Lease, Upstream},
};

/// More projects than a person has open. Past it, the process used longest ago makes way.
const MAX_LANES: usize = 16;
/// A lane is lost only to a host that started the server there at the same moment.
const MAX_TRIES: usize = MAX_LANES;

/// The lanes after the first.
#[derive(Default)]
pub(super) struct Lanes {
    further: Mutex<Vec<Session>>,
    /// By server, and by the lane's position among all.
    last_used: Mutex<HashMap<(String, usize), Instant>>,
}

impl Session {
    /// The server running under the roots of `host`, and the session whose view has its listing.
    /// `first` is its supervisor in the first lane.
    pub(super) async fn lease_in_lane(
        &self,
        first: &Arc<Upstream>,
        host: &Host,
    ) -> Result<(Session, Lease), CallError> {
        if !first.serves_one_caller() {
            return Ok((self.clone(), relay::lease(first, host).await?));
        }
        Box::pin(self.lease_by_roots(&first.source(), host)).await
    }

    /// The supervisors of all lanes.
    pub(super) fn own_upstreams(&self) -> Vec<Arc<Upstream>> {
        self.lanes().iter().flat_map(|lane| lane.pool().all()).collect()
    }

    pub(super) async fn close_further_lanes(&self) {
        let further = std::mem::take(&mut *self.inner.lanes.further.lock());
        join_all(further.iter().map(|lane| lane.pool().close())).await;
    }

    async fn lease_by_roots(
        &self,
        source: &Arc<Source>,
        host: &Host,
    ) -> Result<(Session, Lease), CallError> {
        let server = &source.config.name;
        let unavailable = |cause| CallError::Unavailable { server: server.clone(), cause };
        for _ in 0..MAX_TRIES {
            let found = self.choose_lane(server, host).await;
            let (position, lane) = found.ok_or_else(|| unavailable(ServerError::OtherRoots))?;
            let lease = relay::lease(&lane.upstream(source), host).await?;
            if lease.connection.suits(host).await {
                if !self.inner.lanes.further.lock().is_empty() {
                    self.inner
                        .lanes
                        .last_used
                        .lock()
                        .insert((server.clone(), position), Instant::now());
                }
                return Ok((lane, lease));
            }
        }
        Err(unavailable(ServerError::OtherRoots))
    }

    /// One where the server runs and suits `host`, or else one where it does not run.
    async fn choose_lane(&self, server: &str, host: &Host) -> Option<(usize, Session)> {
        let mut vacant = None;
        for (position, lane) in self.lanes().into_iter().enumerate() {
            match lane.pool().existing(server).and_then(|upstream| upstream.running()) {
                Some(connection) if connection.suits(host).await => return Some((position, lane)),
                Some(_) => {}
                None => vacant = vacant.or(Some((position, lane))),
            }
        }
        vacant.or_else(|| self.add_lane()).or_else(|| self.vacate_lane(server))
    }

    fn lanes(&self) -> Vec<Session> {
        [self].into_iter().chain(self.inner.lanes.further.lock().iter()).cloned().collect()
    }

    fn add_lane(&self) -> Option<(usize, Session)> {
        let mut further = self.inner.lanes.further.lock();
        let is_open = self.inner.membership.lock().is_some();
        if further.len() + 1 >= MAX_LANES || !is_open {
            return None;
        }
        let caller = self.caller()?.clone();
        let lane = self.engine().caller_session(caller, self.profile()).ok()?;
        if let Some(observer) = self.inner.observer.get() {
            lane.observe(observer.clone());
        }
        further.push(lane.clone());
        Some((further.len(), lane))
    }

    fn vacate_lane(&self, server: &str) -> Option<(usize, Session)> {
        let lanes = self.lanes().into_iter().enumerate();
        let is_followed =
            |lane: &Session| lane.pool().existing(server).is_some_and(|it| it.has_subscribers());
        let last_used = |position| {
            self.inner.lanes.last_used.lock().get(&(server.to_owned(), position)).copied()
        };
        let (position, lane) = lanes
            .filter(|(_, lane)| !is_followed(lane))
            .min_by_key(|(position, _)| last_used(*position))?;
        lane.pool().forget(server);
        // It may show what the forgotten process listed.
        lane.inner.view.lock().take();
        Some((position, lane))
    }
}
