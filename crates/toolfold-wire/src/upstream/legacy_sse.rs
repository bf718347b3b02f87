//! The deprecated HTTP+SSE transport of 2024-11-05: one stream down, and a POST per message up.

use std::{pin::pin, sync::Arc};

use http::{HeaderValue, header::CONTENT_TYPE};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::{
    endpoint::Remote,
    failure::Failure,
    posting::{POST_TIMEOUT, post_all, post_until_accepted},
    remote_client::{Events, JSON, RemoteClient},
    reply::{Asked, Reply},
    switchboard::Switchboard,
};
use crate::{Message, http::Request, outbox::Outgoing};

pub(super) struct LegacySse {
    task: AbortOnDropHandle<()>,
}

impl LegacySse {
    pub(super) async fn open(
        remote: &Remote,
        switchboard: Arc<Switchboard>,
        outgoing: Outgoing,
    ) -> Result<Self, Failure> {
        let client = RemoteClient::new(remote)?;
        let max_message_bytes = switchboard.max_message_bytes;
        let asked = Asked { id: None, is_in_session: false, max_message_bytes };
        let mut events = client.send(client.stream_request(), asked).await?.into_events()?;
        let endpoint = read_endpoint(&mut events, &client.url).await?;
        let task = tokio::spawn(async move {
            // Neither is resumed: the stream's end is the connection's.
            tokio::select! {
                reason = read(events, &switchboard) => switchboard.close(&reason),
                () = post_all(outgoing, |message| post(message, &client, &endpoint, &switchboard)) => {}
            }
        });
        Ok(Self { task: AbortOnDropHandle::new(task) })
    }

    pub(super) fn disconnect(&self) {
        self.task.abort();
    }
}

async fn read_endpoint(events: &mut Events, base: &Url) -> Result<Url, Failure> {
    let event = events.next().await?.filter(|event| event.name == "endpoint");
    let endpoint = event.and_then(|event| base.join(str::from_utf8(&event.data).ok()?).ok());
    // Another origin would be sent this server's credentials.
    endpoint.filter(|endpoint| endpoint.origin() == base.origin()).ok_or_else(|| {
        Failure::NotDelivered("its stream did not begin with an endpoint on its own origin".into())
    })
}

async fn read(mut events: Events, switchboard: &Arc<Switchboard>) -> String {
    loop {
        match events.next().await {
            Ok(Some(event)) if event.name == "message" => {
                switchboard.deliver(event.data, None).await
            }
            Ok(Some(_)) => {}
            Ok(None) => return "it ended the stream".to_owned(),
            Err(failure) => return failure.to_string(),
        }
    }
}

async fn post(message: Message, client: &RemoteClient, endpoint: &Url, switchboard: &Switchboard) {
    let id = if let Message::Request(request) = &message { request.id.decode() } else { None };
    let asked = Asked { id, is_in_session: true, max_message_bytes: switchboard.max_message_bytes };
    let request = Request::post(endpoint.clone(), message.to_line())
        .with_header(CONTENT_TYPE, HeaderValue::from_static(JSON))
        .taking_cookies(!switchboard.is_shared);
    let send = || client.send(request.clone(), asked);
    let Some(id) = id else { return post_until_accepted(switchboard, send).await };
    // Some servers hold a POST until its work is done, which is waited for while its call is.
    let mut sending = pin!(send());
    let reply = loop {
        match tokio::time::timeout(POST_TIMEOUT, &mut sending).await {
            Ok(reply) => break reply,
            Err(_) if switchboard.is_pending(id) => {}
            Err(_) => return,
        }
    };
    let outcome = match reply {
        Ok(Reply::Accepted(_) | Reply::Events(_)) => return,
        Ok(Reply::Answered(outcome)) => outcome,
        // Had the session ended, its stream would have too.
        Ok(Reply::Doubtful(error)) => Err(Failure::Answered(error)),
        Err(failure) => Err(failure),
    };
    if let Err(Failure::Closed(reason)) = &outcome {
        switchboard.retire(reason);
    }
    switchboard.finish(id, outcome);
}
