//! Hearing of an upstream's changes: unasked or by `resources/subscribe` on a session, and by
//! `subscriptions/listen` from 2026-07-28.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{Call, Connection, Failure, connection::Line};
use crate::{Host, Json, Object};

/// A stream is renewed once a day, since every request has a time-out.
const LISTEN_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
/// The pauses before a stream is opened again double between these.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

/// The open `subscriptions/listen` streams: one for the lists, and one per resource.
#[derive(Default)]
pub(super) struct Subscriptions(Mutex<HashMap<Option<String>, AbortOnDropHandle<()>>>);

/// Paces the reopening of a stream, so that a server that ends each at once is not hammered.
pub(super) struct Reopening {
    pause: Duration,
    opened: tokio::time::Instant,
}

impl Connection {
    /// Makes changes to the upstream's lists reach the listener.
    pub fn follow_lists(&self) {
        let greeting = self.greeting();
        let changing =
            LISTS.iter().filter(|list| greeting.declares(&format!("/{list}/listChanged")));
        let filter = changing.fold(Object::new(), |filter, list| {
            filter.with(&format!("{list}ListChanged"), Json::of(&true))
        });
        if greeting.revision.is_stateless() && !filter.is_empty() {
            self.listen(None, filter.text());
        }
    }

    /// Makes updates to a resource reach the listener.
    pub async fn subscribe(&self, uri: &str, timeout: Duration) -> Result<(), Failure> {
        if self.greeting().revision.is_stateless() {
            self.listen(Some(uri.to_owned()), json!({"resourceSubscriptions": [uri]}).into());
            return Ok(());
        }
        self.request_about("resources/subscribe", uri, timeout).await
    }

    /// Ends what [`Self::subscribe`] began.
    pub async fn unsubscribe(&self, uri: &str, timeout: Duration) -> Result<(), Failure> {
        if self.greeting().revision.is_stateless() {
            self.subscriptions.0.lock().remove(&Some(uri.to_owned()));
            return Ok(());
        }
        self.request_about("resources/unsubscribe", uri, timeout).await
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

    fn listen(&self, key: Option<String>, filter: Json) {
        let start =
            || AbortOnDropHandle::new(tokio::spawn(keep_listening(self.line.clone(), filter)));
        self.subscriptions.0.lock().entry(key).or_insert_with(start);
    }
}

impl Subscriptions {
    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Reopening {
    pub(super) fn new() -> Self {
        Self { pause: SHORTEST_PAUSE, opened: tokio::time::Instant::now() }
    }

    pub(super) async fn wait(&mut self) {
        if self.opened.elapsed() > LONGEST_PAUSE {
            self.pause = SHORTEST_PAUSE;
        }
        tokio::time::sleep(self.pause).await;
        *self = Self { pause: (self.pause * 2).min(LONGEST_PAUSE), ..Self::new() };
    }
}

async fn keep_listening(line: Arc<Line>, filter: Json) {
    let (host, params) = (Host::absent(), Object::new().with("notifications", filter));
    let mut reopening = Reopening::new();
    loop {
        let call = Call::new("subscriptions/listen", params.clone(), &host, LISTEN_TIMEOUT);
        if let Err(Failure::Answered(_) | Failure::Closed(_)) = line.send(call, None).await {
            return;
        }
        reopening.wait().await;
    }
}
