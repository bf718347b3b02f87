//! Gets one request to a server at most once.

use std::sync::Arc;

use toolfold_core::{Refusal, Risk};
use toolfold_wire::{
    Host, Object, RpcError,
    upstream::{Call, Failure},
};

use super::{CallError, Session};
use crate::{
    catalog::Source,
    upstream::{Lease, Upstream},
};

/// On what terms a request is sent.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub(super) risk: Risk,
    /// Whether running it twice does no more than running it once.
    pub(super) is_repeatable: bool,
    /// Applies the policy anew after a restart, which may have brought another catalog.
    pub(super) judge_again: &'a (dyn Fn() -> Result<(), Refusal> + Sync),
}

impl Terms<'_> {
    pub(super) const READ: Self =
        Self { risk: Risk::Read, is_repeatable: true, judge_again: &|| Ok(()) };
}

impl Session {
    /// The running server, or why there is none.
    pub(super) async fn lease(
        &self,
        source: &Arc<Source>,
        host: &Host,
    ) -> Result<Lease, CallError> {
        lease(&self.upstream(source), host).await
    }

    /// Sends a request that only reads, such as for a prompt or a resource.
    pub(super) async fn relay_read(
        &self,
        source: &Arc<Source>,
        method: &str,
        params: Object,
        host: &Host,
    ) -> Result<Object, CallError> {
        let mut lease = self.lease(source, host).await?;
        send(&mut lease, Call::new(method, params, host, source.config.timeout), &Terms::READ).await
    }
}

/// Sends `call` again only if it is known not to have run, or if running it twice is harmless and
/// its stream broke, after which revision 2026-07-28 has a client issue the request anew.
pub(super) async fn send(
    held: &mut Lease,
    call: Call<'_>,
    terms: &Terms<'_>,
) -> Result<Object, CallError> {
    let Terms { risk, is_repeatable, judge_again } = *terms;
    held.begin_serving(risk);
    let mut outcome = held.connection.call(call.clone()).await;
    let goes_again = match &outcome {
        Err(Failure::Closed(_)) => {
            held.discard();
            let fresh = Box::pin(lease(held.upstream(), call.host)).await?;
            held.connection = fresh.connection.clone();
            judge_again()?;
            held.begin_serving(risk);
            true
        }
        Err(Failure::Broken(_)) => is_repeatable && held.connection.reissues_broken_requests(),
        _ => false,
    };
    if goes_again {
        outcome = Box::pin(held.connection.call(call)).await;
    }
    match outcome {
        Ok(_) | Err(Failure::Answered(_)) => held.answered(),
        Err(Failure::TimedOut(_)) => held.timed_out(),
        Err(_) => {}
    }
    outcome.map_err(|failure| describe(held.upstream(), failure))
}

pub(super) fn describe(upstream: &Upstream, failure: Failure) -> CallError {
    let source = upstream.source();
    let (server, reason) = (source.config.name.clone(), upstream.explain(&failure));
    match failure {
        Failure::Answered(error) => upstream
            .without_credentials(&error.json())
            .map_or_else(|| RpcError::internal(reason), RpcError::from)
            .into(),
        Failure::Unanswered(_) => CallError::Unfinished { server, reason },
        _ if failure.leaves_outcome_unknown() => CallError::OutcomeUnknown { server, reason },
        _ => CallError::Unavailable { server, reason },
    }
}

pub(super) async fn lease(upstream: &Arc<Upstream>, host: &Host) -> Result<Lease, CallError> {
    let unavailable =
        |reason| CallError::Unavailable { server: upstream.source().config.name.clone(), reason };
    upstream.lease(host).await.map_err(unavailable)
}
