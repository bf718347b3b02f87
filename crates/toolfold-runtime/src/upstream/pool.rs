//! The upstreams that belong to one caller, or to all.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use toolfold_wire::host::Followers;

use super::Upstream;
use crate::{Caller, ServerConfig, catalog::Source, engine::Shared};

/// Longer than the grace that a process gets and the time that it takes to kill it.
const ENDING_LIMIT: Duration = Duration::from_secs(6);

pub(crate) struct Pool {
    pub(crate) users: Users,
    /// Those who hear of the status of tasks.
    pub(crate) task_followers: Followers,
    /// Rises when what a server lists for these users alone has changed.
    pub(crate) own_generation: watch::Sender<u64>,
    pub(super) engine: Weak<Shared>,
    upstreams: Mutex<HashMap<String, Arc<Upstream>>>,
    /// Those too that have been replaced or forgotten, and still start or serve a call.
    made: Mutex<Vec<Weak<Upstream>>>,
    /// The starts under way, and the processes that have not ended.
    pub(super) processes: TaskTracker,
    has_been_closed: AtomicBool,
    /// Each open session holds a clone.
    membership: Membership,
}

/// Says that a session uses a pool, until it is dropped.
pub(crate) struct Membership(Arc<()>);

/// Whom a pool's connections serve.
#[derive(Clone)]
pub(crate) enum Users {
    /// Whoever runs this process. What these connections list becomes the stored listing.
    Owner,
    /// One caller of a gateway. What these list is kept for that caller alone.
    Caller(Arc<Caller>),
    /// All callers of a gateway together, for the servers that opt in.
    Everyone,
}

impl Users {
    pub(crate) fn is_owner(&self) -> bool {
        matches!(self, Self::Owner)
    }

    pub(crate) fn caller(&self) -> Option<&Caller> {
        if let Self::Caller(caller) = self { Some(caller) } else { None }
    }

    /// Whether these are a gateway's caller other than its operator.
    pub(crate) fn is_guest(&self) -> bool {
        self.caller().is_some_and(|caller| caller.logins.is_some())
    }

    pub(crate) fn may_use_login_of(&self, server: &ServerConfig) -> bool {
        !self.is_guest() || server.lends_login()
    }
}

impl Upstream {
    pub(crate) fn serves_one_caller(&self) -> bool {
        self.users.caller().is_some()
    }
}

impl Pool {
    pub(crate) fn new(users: Users, engine: Weak<Shared>) -> Arc<Self> {
        Arc::new(Self {
            users,
            task_followers: Followers::default(),
            own_generation: watch::Sender::default(),
            engine,
            upstreams: Mutex::default(),
            made: Mutex::default(),
            processes: TaskTracker::new(),
            has_been_closed: AtomicBool::new(false),
            membership: Membership(Arc::default()),
        })
    }

    pub(crate) fn join(&self) -> Membership {
        Membership(self.membership.0.clone())
    }

    pub(crate) fn is_unused(&self) -> bool {
        Arc::strong_count(&self.membership.0) == 1
    }

    /// The supervisor of a server, which has started nothing if it is new.
    pub(crate) fn upstream(&self, source: &Arc<Source>) -> Arc<Upstream> {
        let mut upstreams = self.upstreams.lock();
        let before = upstreams.get(&source.config.name);
        if let Some(upstream) = before.filter(|it| it.source().identity == source.identity) {
            return upstream.clone();
        }
        let upstream = self.successor(before.map(Arc::as_ref), source);
        // A call or a listing may be just behind the last session's end.
        if self.has_been_closed.load(Ordering::Relaxed) && self.is_unused() {
            upstream.close();
        } else {
            upstreams.insert(source.config.name.clone(), upstream.clone());
        }
        upstream
    }

    pub(crate) fn existing(&self, server: &str) -> Option<Arc<Upstream>> {
        self.upstreams.lock().get(server).cloned()
    }

    pub(crate) fn all(&self) -> Vec<Arc<Upstream>> {
        self.upstreams.lock().values().cloned().collect()
    }

    /// After a change of config, a server that is still the same one keeps running. Any other
    /// stops when its calls in flight have ended, and its subscriptions go to its successor.
    pub(crate) fn reconcile(&self, current: impl Fn(&str) -> Option<Arc<Source>>) {
        self.upstreams.lock().retain(|name, upstream| {
            let before = upstream.source();
            let Some(now) = current(name) else { return false };
            let is_same = now.identity == before.identity
                && now.config.lends_login() == before.config.lends_login()
                && now.config.oauth == before.config.oauth
                && now.config.identity_header == before.config.identity_header;
            if is_same {
                upstream.set_source(now);
            } else if upstream.listening.has_subscriptions() {
                *upstream = self.successor(Some(upstream), &now);
            } else {
                return false;
            }
            true
        });
    }

    /// Lets a server stop when its calls in flight have ended.
    pub(crate) fn forget(&self, server: &str) {
        let _forgotten = self.upstreams.lock().remove(server);
    }

    /// Stops every server and waits for its processes to end. None starts again while the pool has
    /// no session.
    pub(crate) async fn close(&self) {
        self.has_been_closed.store(true, Ordering::Relaxed);
        let _current = std::mem::take(&mut *self.upstreams.lock());
        let upstreams: Vec<_> = self.made.lock().iter().filter_map(Weak::upgrade).collect();
        upstreams.iter().for_each(|upstream| upstream.close());
        join_all(upstreams.iter().map(|upstream| upstream.stopped())).await;
        self.processes.close();
        tokio::time::timeout(ENDING_LIMIT, self.processes.wait()).await.ok();
    }

    fn successor(&self, before: Option<&Upstream>, source: &Arc<Source>) -> Arc<Upstream> {
        let upstream = Upstream::new(source, self);
        if let Some(before) = before {
            before.hand_over_to(&upstream);
        }
        let mut made = self.made.lock();
        made.retain(|upstream| upstream.strong_count() > 0);
        made.push(Arc::downgrade(&upstream));
        upstream
    }
}
