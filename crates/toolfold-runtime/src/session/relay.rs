//! Gets one request to a server at most once.

use std::sync::Arc;

use toolfold_core::Risk;
use toolfold_wire::{
    Host, Object, RpcError,
    upstream::{Call, Failure},
};

use super::{
    CallError, Session,
    clearance::{Clearance, RoundGuard},
    delivery::Origin,
};
use crate::{
    ServerError,
    catalog::Source,
    upstream::{Lease, Upstream},
};

/// What decides whether a request may be sent a second time.
#[derive(Clone, Copy)]
pub(super) struct SendPolicy<'a> {
    pub(super) risk: Risk,
    /// Whether running it twice does no more than running it once.
    pub(super) is_repeatable: bool,
    /// `None` for a request about a call that has begun.
    pub(super) clearance: Option<Clearance<'a>>,
}

impl SendPolicy<'_> {
    pub(super) const READ: Self = Self { risk: Risk::Read, is_repeatable: true, clearance: None };

    async fn clear(&self, lease: &Lease) -> Result<(), CallError> {
        let Some(clearance) = &self.clearance else { return Ok(()) };
        clearance.renew(lease).await
    }
}

impl Session {
    /// The running server, or why there is none.
    pub(super) async fn lease(
        &self,
        source: &Arc<Source>,
        host: &Host,
    ) -> Result<Lease, CallError> {
        let (lane, lease) = self.lease_in_lane(&self.upstream(source), host).await?;
        lane.clear_request(&lease).await.map(|()| lease)
    }

    /// Sends a request other than a tool's call, and delivers its result.
    pub(super) async fn relay(
        &self,
        source: &Arc<Source>,
        method: &str,
        params: Object,
        host: &Host,
        policy: &SendPolicy<'_>,
    ) -> Result<Object, CallError> {
        let task = params.decode::<String>("taskId").filter(|_| method.starts_with("tasks/"));
        let (lane, mut lease) = self.lease_in_lane(&self.upstream(source), host).await?;
        let clearance = task.is_none().then_some(Clearance { session: &lane, target: None });
        let policy = &SendPolicy { clearance, ..*policy };
        policy.clear(&lease).await?;
        let call = Call::new(method, params, host, source.config.timeout);
        let result = send(&mut lease, call, policy).await?;
        let (view, server) = (&*self.view(), &*source.config.name);
        let origin = match &task {
            Some(id) => Origin::Task { view, server, id, host },
            None => Origin::Request { view, server },
        };
        Ok(self.deliver(origin, result).await)
    }
}

/// Sends `call` again only if it is known not to have run, or if running it twice is harmless and
/// its stream broke, after which revision 2026-07-28 has a client issue the request anew.
pub(super) async fn send(
    held: &mut Lease,
    call: Call<'_>,
    policy: &SendPolicy<'_>,
) -> Result<Object, CallError> {
    let SendPolicy { risk, is_repeatable, .. } = *policy;
    held.begin_serving(risk);
    let mut outcome = send_once(held, call.clone(), policy).await?;
    let goes_again = match &outcome {
        Err(Failure::Closed(_)) => {
            held.discard();
            let fresh = Box::pin(lease(held.upstream(), call.host)).await?;
            // Another host of a gateway's caller may have been quicker to start it.
            if fresh.upstream().serves_one_caller()
                && !Box::pin(fresh.connection.suits(call.host)).await
            {
                let server = fresh.upstream().source().config.name.clone();
                return Err(CallError::Unavailable { server, cause: ServerError::OtherRoots });
            }
            held.connection = fresh.connection.clone();
            policy.clear(held).await?;
            held.begin_serving(risk);
            true
        }
        Err(Failure::Broken(_)) => {
            is_repeatable
                && held.connection.reissues_broken_requests()
                && policy.clear(held).await.is_ok()
        }
        _ => false,
    };
    if goes_again {
        tracing::debug!("sending again");
        let may_have_run = outcome.is_err_and(|failure| failure.leaves_outcome_unknown());
        let again = Box::pin(send_once(held, call, policy)).await?;
        outcome = if may_have_run { again.map_err(Failure::midway) } else { again };
    }
    match outcome {
        Ok(_) | Err(Failure::Answered(_)) => held.answered(),
        Err(Failure::TimedOut(_)) => held.timed_out(),
        Err(_) => {}
    }
    outcome.map_err(|failure| describe(held.upstream(), failure))
}

/// Fails itself only if the call was refused between two rounds of its server's questions.
async fn send_once(
    lease: &Lease,
    mut call: Call<'_>,
    policy: &SendPolicy<'_>,
) -> Result<Result<Object, Failure>, CallError> {
    let observer = policy.clearance.and_then(|clearance| clearance.session.observer());
    let watch =
        observer.and_then(|it| it.sending(&lease.upstream().source().config.name, &mut call));
    let guard = RoundGuard { clearance: policy.clearance, lease, refusal: Default::default() };
    let outcome = lease.connection.call(Call { guard: Some(&guard), ..call }).await;
    if let Some(watch) = watch {
        watch(&outcome);
    }
    guard.refusal.into_inner().map_or(Ok(outcome), |refusal| Err(*refusal))
}

pub(super) fn describe(upstream: &Upstream, failure: Failure) -> CallError {
    let server = upstream.source().config.name.clone();
    let cause = upstream.explain(failure);
    match cause.failure() {
        Failure::Answered(error) => match upstream.without_credentials(&error.json()) {
            Some(masked) => RpcError::from(masked).into(),
            None => RpcError::internal(cause).into(),
        },
        Failure::Unanswered(_) => CallError::Unfinished { server, cause },
        failure if failure.leaves_outcome_unknown() => CallError::OutcomeUnknown { server, cause },
        _ => CallError::Unavailable { server, cause: cause.into() },
    }
}

pub(super) async fn lease(upstream: &Arc<Upstream>, host: &Host) -> Result<Lease, CallError> {
    upstream.lease(host).await.map_err(|cause| unavailable(upstream, cause))
}

pub(super) fn unavailable(upstream: &Upstream, cause: ServerError) -> CallError {
    CallError::Unavailable { server: upstream.source().config.name.clone(), cause }
}
