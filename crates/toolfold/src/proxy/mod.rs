//! The proxy: a runtime session as an MCP server. The gateway serves the same thing over HTTP.

pub(crate) mod config_faults;
mod groups;
mod lifecycle;
mod logins;
mod tool_list;
mod tools;

use std::sync::{Arc, Once, Weak};

use bytestring::ByteString;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use toolfold_core::{OwnTool, Via};
use toolfold_runtime::{CallError, Generation, Session};
use toolfold_wire::{
    Host, Json, Notification, Object, RpcError,
    headers::mirrored_parameters,
    host::{Feed, Followers, Handling, Mirroring, Service, Subscription},
};

pub(crate) use self::lifecycle::{follow_config, termination};
pub(crate) use self::tool_list::SharedLists;
use self::tool_list::{Stability, ToolLister};

pub(crate) struct Proxy {
    session: Session,
    tools: ToolLister,
    /// Discovery begins with the first request, which tells what the host can do.
    first_request: Once,
    /// The prompts, resources and templates as last listed, to tell a host only of real changes.
    listed: parking_lot::Mutex<[Option<Json>; 3]>,
    /// Those who hear of changed lists.
    followers: Followers,
    _announcer: AbortOnDropHandle<()>,
}

/// A list besides the tools: its method, its member, how it is announced, and its source.
type SideList = (&'static str, &'static str, &'static str, fn(&Session) -> Json);

const SIDE_LISTS: [SideList; 3] = [
    ("prompts/list", "prompts", "notifications/prompts/list_changed", Session::prompts),
    ("resources/list", "resources", "notifications/resources/list_changed", Session::resources),
    (
        "resources/templates/list",
        "resourceTemplates",
        "notifications/resources/list_changed",
        Session::resource_templates,
    ),
];

impl Proxy {
    /// For a host of our own, whose folded tool list must not change while it runs.
    pub(crate) fn for_one_host(session: Session) -> Arc<Self> {
        Self::new(session, Stability::UntilConfigChanges)
    }

    /// For the hosts of one caller of a gateway, which lists the servers by itself.
    pub(crate) fn for_caller(session: Session, lists: Arc<SharedLists>) -> Arc<Self> {
        let proxy = Self::new(session, Stability::FollowsStore(lists));
        proxy.first_request.call_once(|| {});
        proxy
    }

    fn new(session: Session, stability: Stability) -> Arc<Self> {
        Arc::new_cyclic(|proxy| Self {
            _announcer: AbortOnDropHandle::new(tokio::spawn(announce(
                proxy.clone(),
                session.engine().generations(),
                session.own_generations(),
            ))),
            tools: ToolLister::new(session.clone(), stability),
            first_request: Once::new(),
            listed: Default::default(),
            followers: Followers::default(),
            session,
        })
    }

    fn greet(&self, host: &Host) {
        self.first_request.call_once(|| self.session.discover(host));
    }

    async fn answer(&self, method: &str, params: Object, host: &Host) -> Result<Object, RpcError> {
        let session = &self.session;
        // Every list is given whole, so no cursor is one of ours.
        if method.ends_with("/list") && params.string("cursor").is_some_and(|it| !it.is_empty()) {
            return Err(RpcError::invalid_params("The cursor is not valid."));
        }
        if let Some(position) = SIDE_LISTS.iter().position(|list| list.0 == method) {
            let (_, member, _, list) = SIDE_LISTS[position];
            session.offers_ready().await;
            return Ok(Object::new()
                .with(member, self.listed.lock()[position].insert(list(session)).clone()));
        }
        let outcome = match method {
            "tools/list" => Ok(logins::advertise_missing(session, self.tools.list(host).await)),
            "groups/list" if groups::is_negotiated(host) => Ok(groups::list(session).await),
            "groups/get" if groups::is_negotiated(host) => {
                return groups::get(session, &params).await;
            }
            "prompts/get" => session.get_prompt(params, host).await,
            "resources/read" => session.read_resource(params, host).await,
            "completion/complete" => session.complete(params, host).await,
            "tasks/list" => Ok(session.list_tasks(host).await),
            "tasks/get" | "tasks/result" | "tasks/update" | "tasks/cancel" => {
                session.task_request(method, params, host).await
            }
            _ => return Err(RpcError::method_not_found(method)),
        };
        outcome.map_err(CallError::into_rpc_error)
    }

    fn announce_changes(&self) {
        let mut changed = Vec::from_iter(self.tools.has_changed().then_some(tool_list::CHANGED));
        for (listed, (_, _, announcement, list)) in self.listed.lock().iter_mut().zip(SIDE_LISTS) {
            if let Some(listed) = listed {
                let now = list(&self.session);
                changed.extend((std::mem::replace(listed, now) != *listed).then_some(announcement));
            }
        }
        for feed in self.followers.feeds() {
            changed.iter().for_each(|method| feed.add(Notification::new(method, Object::new())));
        }
    }
}

impl Service for Proxy {
    fn describe(&self, host: &Host) -> Object {
        self.greet(host);
        let described =
            Object::new().with("capabilities", groups::declare(self.session.capabilities()));
        match self.tools.instructions(host).filter(|_| !groups::is_negotiated(host)) {
            Some(instructions) => described.with("instructions", Json::of(&instructions)),
            None => described,
        }
    }

    fn handle(self: Arc<Self>, method: ByteString, params: Object, host: Host) -> Handling {
        self.greet(&host);
        // Apart, so that a call does not pay for the size of the other requests' state.
        if method == "tools/call" {
            Box::pin(async move { self.call_tool(params, &host).await })
        } else {
            Box::pin(async move { self.answer(&method, params, &host).await })
        }
    }

    fn subscribe(
        self: Arc<Self>,
        uri: String,
        host: Host,
        feed: Feed,
    ) -> BoxFuture<'static, Result<Subscription, RpcError>> {
        Box::pin(async move {
            self.session.subscribe(&uri, &host, feed).await.map_err(CallError::into_rpc_error)
        })
    }

    fn follow(&self, feed: &Feed) {
        // The host may have fetched its lists from another replica.
        if self.tools.is_replicated() {
            self.tools.assume_listed();
            for (listed, (.., list)) in self.listed.lock().iter_mut().zip(SIDE_LISTS) {
                listed.get_or_insert_with(|| list(&self.session));
            }
        }
        self.followers.add(feed);
        self.session.follow_tasks(feed);
    }

    fn notified(&self, notification: Notification) {
        if notification.method == "notifications/roots/list_changed" {
            self.session.roots_changed();
        }
    }

    fn mirroring(&self, name: &str) -> Mirroring {
        if OwnTool::named(name).is_some() {
            return Mirroring::default();
        }
        let catalog = self.session.catalog();
        let Ok(key) = catalog.judge(name, Via::Direct) else { return Mirroring::default() };
        let tool = catalog.tool(key);
        let parameters = mirrored_parameters(tool.json()).unwrap_or_default();
        let is_listed = !parameters.is_empty() && (tool.is_pinned() || self.tools.is_flat());
        Mirroring { parameters, is_listed }
    }
}

async fn announce(
    proxy: Weak<Proxy>,
    mut generations: watch::Receiver<Generation>,
    mut own_generations: watch::Receiver<u64>,
) {
    loop {
        // Waiting for a change loses none when it is cancelled.
        let changed = tokio::select! {
            changed = generations.changed() => changed,
            changed = own_generations.changed() => changed,
        };
        let Some(proxy) = changed.ok().and_then(|()| proxy.upgrade()) else { return };
        // A server that an edit has added should be in the new list with its summary.
        proxy.session.ready().await;
        proxy.announce_changes();
    }
}
