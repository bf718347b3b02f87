//! Lists a server as one caller of a gateway, where it lists nothing for the gateway itself.

use std::{sync::Arc, time::Duration};

use toolfold_wire::Host;

use super::{
    Session,
    discovery::{Attempt, RETRY_PAUSE},
};
use crate::{
    ServerError,
    catalog::Viewed,
    upstream::{Part, Upstream},
};

/// Before asking again where only a login would change the answer. A login ends the pause.
const SETTLED_PAUSE: Duration = Duration::from_secs(300);

impl Session {
    /// Has the servers listed again whose login has been replaced since they refused it.
    pub(super) async fn follow_logins(&self) {
        for upstream in self.pool().all() {
            if upstream.follow_login().await && upstream.serves_one_caller() {
                self.inner.discovery.attempts.lock().remove(&upstream.source().identity);
            }
        }
    }

    pub(super) fn discover_as_caller(&self) {
        if self.caller().is_none() || self.suspension().is_err() {
            return;
        }
        let view = self.stored_view();
        for stored in view.servers.values().filter(|it| self.lists_for_caller_only(it)) {
            let upstream = self.upstream(&stored.source);
            if upstream.private_snapshot(stored).is_some() {
                continue;
            }
            let (pause, is_outdated) = self.pause_before_listing(&upstream, stored);
            let mut attempts = self.inner.discovery.attempts.lock();
            let earlier = attempts.get(&stored.source.identity);
            if earlier.is_some_and(|it| it.is_within(pause)) {
                continue;
            }
            let is_awaited = earlier.is_none() || is_outdated;
            let attempt = Attempt::spawn(is_awaited, |on_tools| async move {
                if let Err(reason) = list(&upstream, on_tools).await {
                    tracing::debug!("{}: {reason}", upstream.source().config.name);
                }
            });
            attempts.insert(stored.source.identity.clone(), attempt);
        }
    }

    /// Also whether the caller had a listing, which has gone with the rules or the approvals.
    fn pause_before_listing(&self, upstream: &Upstream, stored: &Viewed) -> (Duration, bool) {
        match upstream.trouble() {
            None if stored.snapshot.record.is_none() || upstream.has_outrun(&stored.snapshot) => {
                (Duration::ZERO, true)
            }
            Some(_) if self.login_link(&stored.source.config.name).is_none() => {
                (RETRY_PAUSE, false)
            }
            _ => (SETTLED_PAUSE, false),
        }
    }
}

async fn list(upstream: &Arc<Upstream>, on_tools: impl FnOnce()) -> Result<(), ServerError> {
    let lease = upstream.lease(&Host::absent()).await?;
    lease.list(Part::Tools).await?;
    on_tools();
    lease.list(Part::Offers).await
}
