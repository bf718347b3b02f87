//! One request and its answer over whichever transport, without regard to what it means.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::FutureExt;
use tokio::time::Instant;

use super::{
    call::Call,
    endpoint::Endpoint,
    failure::Failure,
    legacy_sse::LegacySse,
    options::Options,
    process::Process,
    rest::Rest,
    streamable::Streamable,
    switchboard::{Outcome, Switchboard},
};
use crate::{Host, Json, Message, Notification, Object, Request, Revision, trace};

/// However much progress it reports, a request ends after this many of its time-outs,
/// which is an hour by default.
const CEILING_IN_TIMEOUTS: u32 = 12;
/// A short time-out is meant to catch silence, not to cut off work that reports progress.
const LOWEST_CEILING: Duration = Duration::from_secs(600);

pub(super) struct Transport {
    pub(super) switchboard: Arc<Switchboard>,
    pub(super) carrier: Carrier,
}

pub(super) enum Carrier {
    Process(Process),
    Streamable(Streamable),
    LegacySse(LegacySse),
    Rest(Rest),
}

impl Transport {
    pub(super) async fn open(endpoint: &Endpoint, options: &Options) -> Result<Self, Failure> {
        let (switchboard, outgoing) = Switchboard::new(options);
        let board = switchboard.clone();
        let carrier = match endpoint {
            Endpoint::Process(program) => Carrier::Process(
                Process::start(program, board, outgoing, &options.processes).await?,
            ),
            Endpoint::Http(remote) => {
                Carrier::Streamable(Streamable::new(remote, board, outgoing)?)
            }
            Endpoint::Sse(remote) => {
                Carrier::LegacySse(LegacySse::open(remote, board, outgoing).await?)
            }
            Endpoint::Rest(service) => Carrier::Rest(Rest::new(service, options.max_message_bytes)),
        };
        Ok(Self { switchboard, carrier })
    }

    /// Sends `call` with `meta` as its `_meta`, and waits for the answer. `owner` gets what the
    /// upstream sends meanwhile. Dropping the future cancels the request.
    pub(super) async fn exchange(
        &self,
        call: Call<'_>,
        mut meta: Object,
        owner: Option<&Host>,
        revision: Revision,
    ) -> Outcome {
        let Call { method, mut params, timeout, tool_json, .. } = call;
        let mut ticket = self.switchboard.enter(method, owner, &mut meta)?;
        let ends_with_its_stream = self.streamable().is_some() && revision.is_stateless();
        let announces_cancellation =
            !ends_with_its_stream && !matches!(method, "initialize" | "server/discover");
        if !meta.is_empty() {
            params.set("_meta", meta);
        }
        let id = ticket.id;
        let began = Instant::now();
        trace::sending_upstream(method, id);
        let request = Request { id: Json::of(&id), method: method.into(), params };
        let mut sending = pin!(async {
            let note_sent =
                || ticket.owes_cancellation.store(announces_cancellation, Ordering::Relaxed);
            let sent = match &self.carrier {
                Carrier::Streamable(http) => {
                    // Each request may add a cancellation to those that the server has yet to take.
                    self.switchboard.outbox.relief().await;
                    note_sent();
                    http.request(id, request, revision, tool_json).boxed().await
                }
                Carrier::Rest(rest) => {
                    self.switchboard.finish(id, rest.answer(request, tool_json).boxed().await);
                    Ok(())
                }
                _ => self.queue(request.into()).await.map(|()| note_sent()),
            };
            if let Err(failure) = sent {
                self.switchboard.finish(id, Err(failure));
            }
            std::future::pending::<()>().await;
        });
        let ceiling = timeout.saturating_mul(CEILING_IN_TIMEOUTS).max(LOWEST_CEILING);
        let mut patience = timeout;
        let outcome = loop {
            // Safe to cancel: the first two are only borrowed, and the sleep is made anew.
            tokio::select! {
                biased;
                () = &mut sending => {}
                outcome = &mut ticket.outcome => {
                    break outcome.unwrap_or_else(|_| Err(Failure::Broken("it was stopped".into())));
                }
                () = tokio::time::sleep(patience) => {}
            }
            let until_silent = timeout.saturating_sub(ticket.last_heard().elapsed());
            patience = until_silent.min(ceiling.saturating_sub(began.elapsed()));
            if patience.is_zero() {
                let limit = if until_silent.is_zero() { timeout } else { ceiling };
                break Err(Failure::TimedOut(limit));
            }
        };
        trace::ended_upstream(id, outcome.is_ok());
        outcome
    }

    /// Returns once later requests can no longer overtake the notification.
    pub(super) async fn notify(&self, notification: Notification) -> Result<(), Failure> {
        match self.streamable() {
            Some(http) => http.post(notification.into()).await,
            None => self.queue(notification.into()).await,
        }
    }

    pub(super) fn streamable(&self) -> Option<&Streamable> {
        match &self.carrier {
            Carrier::Streamable(http) => Some(http),
            Carrier::Process(_) | Carrier::LegacySse(_) | Carrier::Rest(_) => None,
        }
    }

    pub(super) fn holds_state(&self) -> bool {
        match &self.carrier {
            Carrier::Process(_) | Carrier::LegacySse(_) => true,
            Carrier::Streamable(http) => http.has_session(),
            Carrier::Rest(_) => false,
        }
    }

    /// Ends the process or the session, and waits for that.
    pub(super) async fn close(&self) {
        self.switchboard.close("it was stopped");
        match &self.carrier {
            Carrier::Process(process) => process.ended().await,
            Carrier::Streamable(http) => http.end_session().await,
            Carrier::LegacySse(sse) => sse.disconnect(),
            Carrier::Rest(_) => {}
        }
    }

    async fn queue(&self, message: Message) -> Result<(), Failure> {
        let closed = |_| Failure::Closed("it no longer reads its input".into());
        self.switchboard.outbox.send(message).await.map_err(closed)
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        self.switchboard.close("it was stopped");
    }
}
