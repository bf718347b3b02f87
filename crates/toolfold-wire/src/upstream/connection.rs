//! An open upstream, which looks the same whichever era it speaks.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    call::Call,
    endpoint::Endpoint,
    failure::Failure,
    line::Line,
    opening::{self, Greeting},
    options::Options,
    rooting, rounds,
    subscriptions::Subscriptions,
};
use crate::{Host, Json, LogLevel, Object, headers};

/// A server applies the roots that it asked for on starting without telling anyone. This is long
/// enough for it to check a few folders.
const SETTLING_TIME: Duration = Duration::from_millis(100);
/// Setting a level is no work, and the call behind it is waiting.
const SET_LEVEL_TIMEOUT: Duration = Duration::from_secs(2);
/// An expired session refuses its requests at once, and a process that has exited has no more to say.
const DRAINING_LIMIT: Duration = Duration::from_secs(2);
const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

/// A running upstream. Dropping it stops the process or leaves the session.
pub struct Connection {
    line: Arc<Line>,
    subscriptions: Subscriptions,
    /// Whether the host that it was opened for has roots, which the upstream was then told.
    has_roots: bool,
    /// The level last set on a session.
    log_level: Mutex<Option<LogLevel>>,
}

impl Connection {
    /// Starts or reaches the upstream, and greets it in its own era.
    pub async fn open(endpoint: &Endpoint, options: &Options) -> Result<Self, Failure> {
        let opening = tokio::time::timeout(options.start_timeout, opening::open(endpoint, options));
        let (transport, greeting) =
            opening.await.or(Err(Failure::TimedOut(options.start_timeout)))??;
        Ok(Self {
            line: Arc::new(Line { transport, greeting }),
            subscriptions: Subscriptions::default(),
            has_roots: options.host.has_roots(),
            log_level: Mutex::new(None),
        })
    }

    /// What the upstream said of itself.
    pub fn greeting(&self) -> &Greeting {
        &self.line.greeting
    }

    /// Sends a host's request and waits for its result, passing progress, log messages and
    /// questions between the eras. Dropping the future cancels the request.
    pub async fn call(&self, mut call: Call<'_>) -> Result<Object, Failure> {
        if self.greeting().revision.is_stateless() {
            // A session's tasks have no counterpart here; the call simply blocks.
            call.params.remove("task");
            return Box::pin(rounds::call(&self.line, call)).await;
        }
        if let Some(level) = call.host.log_level() {
            Box::pin(self.set_log_level(level, &call)).await;
        }
        self.line.send_for_host(call).await
    }

    /// Sends a request of Toolfold's own, such as for a list. `call.host` only supplies the
    /// capabilities, and is told nothing.
    pub async fn request(&self, call: Call<'_>) -> Result<Object, Failure> {
        self.line.send(call, None).await
    }

    /// Whether the upstream says when one of its lists has changed.
    pub fn announces_changed_lists(&self) -> bool {
        self.changing_lists().next().is_some()
    }

    /// Makes changes to the upstream's lists reach the listener.
    pub fn follow_lists(&self) {
        if self.greeting().revision.is_stateless() {
            self.subscriptions.follow_lists(&self.line, self.changing_lists());
        }
    }

    /// Makes updates to a resource reach the listener.
    pub async fn subscribe(&self, uri: &str, timeout: Duration) -> Result<(), Failure> {
        if self.greeting().revision.is_stateless() {
            self.subscriptions.follow_resource(&self.line, uri);
            return Ok(());
        }
        self.request_about("resources/subscribe", uri, timeout).await
    }

    /// Ends what [`Self::subscribe`] began.
    pub async fn unsubscribe(&self, uri: &str, timeout: Duration) -> Result<(), Failure> {
        if self.greeting().revision.is_stateless() {
            self.subscriptions.end(uri);
            return Ok(());
        }
        self.request_about("resources/unsubscribe", uri, timeout).await
    }

    /// Tells a session that the host's roots have changed. Stateless upstreams ask every time.
    pub fn roots_changed(&self) {
        if !self.greeting().revision.is_stateless() {
            self.line.transport.switchboard.announce_changed_roots();
        }
    }

    /// Whether a request of this host would run under its own roots here, or under none as it has
    /// none. If the upstream has been given any, the host may be asked for its own.
    pub async fn suits(&self, host: &Host) -> bool {
        if self.greeting().revision.is_stateless() || !self.holds_state() {
            return true;
        }
        match (self.has_roots, host.has_roots()) {
            (true, true) => Box::pin(rooting::suits(&self.line.transport.switchboard, host)).await,
            (claimed, declared) => claimed == declared,
        }
    }

    /// Waits, for `limit` at most, until the upstream has had time to act on the answers to what
    /// it asked on starting. A host starts its servers long before their first call; we do not.
    pub async fn settle(&self, limit: Duration) {
        let switchboard = &self.line.transport.switchboard;
        let settled = async {
            while let Some(since) = switchboard.since_last_answer().filter(|it| *it < SETTLING_TIME)
            {
                tokio::time::sleep(SETTLING_TIME - since).await;
            }
        };
        tokio::time::timeout(limit, settled).await.ok();
    }

    /// Why a tool with this definition cannot be called over this connection, if it cannot.
    pub fn objection_to(&self, tool_json: &str) -> Option<String> {
        let sends_headers =
            self.line.transport.streamable().is_some() && self.greeting().revision.is_stateless();
        if !sends_headers {
            return None;
        }
        headers::mirrored_parameters(tool_json).err().map(|invalid| invalid.to_string())
    }

    /// Whether the upstream keeps anything for this connection: a process, or an HTTP session.
    pub fn holds_state(&self) -> bool {
        self.line.transport.holds_state()
    }

    /// Whether the specification has a request issued anew when its stream breaks (SEP-2575).
    pub fn reissues_broken_requests(&self) -> bool {
        self.line.transport.streamable().is_some() && self.greeting().revision.is_stateless()
    }

    /// Whether it takes no more requests.
    pub fn is_closed(&self) -> bool {
        self.line.transport.switchboard.closed.is_cancelled()
    }

    /// Completes with the reason once it takes no more requests.
    pub fn closed(&self) -> impl Future<Output = String> + use<> {
        let switchboard = self.line.transport.switchboard.clone();
        async move {
            switchboard.closed.cancelled().await;
            switchboard.close_reason().unwrap_or_default()
        }
    }

    /// Waits briefly for the pending requests of a closed connection, whose answers, or the reason
    /// for whose failure, may still be on their way.
    pub async fn drained(&self) {
        let switchboard = &self.line.transport.switchboard;
        let emptied = async {
            while switchboard.has_pending() {
                tokio::time::sleep(SETTLING_TIME).await;
            }
        };
        tokio::time::timeout(DRAINING_LIMIT, emptied).await.ok();
    }

    /// Ends the processes or the session, and waits a few seconds at most for that. Pending requests fail.
    pub async fn close(&self) {
        self.subscriptions.clear();
        self.line.transport.close().await;
    }

    fn changing_lists(&self) -> impl Iterator<Item = &'static str> {
        LISTS.into_iter().filter(|list| self.greeting().declares(&format!("/{list}/listChanged")))
    }

    async fn request_about(
        &self,
        method: &str,
        uri: &str,
        timeout: Duration,
    ) -> Result<(), Failure> {
        let params = Object::new().with("uri", Json::of(uri));
        self.request(Call::new(method, params, &Host::absent(), timeout)).await.map(drop)
    }

    /// A session's level is set by a request of its own. The call does not depend on its success,
    /// since the host's side filters by level in any case.
    async fn set_log_level(&self, level: LogLevel, call: &Call<'_>) {
        if self.greeting().declares("/logging")
            && self.log_level.lock().replace(level) != Some(level)
        {
            let params = Object::new().with("level", Json::of(&level));
            self.request(Call::new("logging/setLevel", params, call.host, SET_LEVEL_TIMEOUT))
                .await
                .ok();
        }
    }
}
