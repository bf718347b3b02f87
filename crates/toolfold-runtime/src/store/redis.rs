//! The store in Redis or Valkey, for replicas on several machines.
//!
//! A value is a hash of its bytes, encrypted if they are secret, and a random stamp, under `toolfold:1:<shelf>:<path>`.

use std::{
    collections::HashMap,
    fmt, io,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use redis::{
    AsyncConnectionConfig, Client, FromRedisValue, Pipeline, RedisError, RedisResult,
    aio::MultiplexedConnection, cmd, pipe,
};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout},
};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use toolfold_wire::random_token;

use super::{
    Key, LOCK_POLL, LOCK_TIMEOUT, Lock, Shelf, Stamp, StoreError, Tally,
    cipher::{Cipher, CipherError, Secrecy},
};
use crate::config::Gateway;

/// Its number changes with the layout of the keys.
pub(super) const NAMESPACE: &str = "toolfold:1";
/// A request may be waiting behind these, and Redis answers within a millisecond.
const TIMEOUT: Duration = Duration::from_secs(2);
/// The pause between tries to reconnect doubles between these. It stays short, since much waits
/// for the store's return.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A holder renews its lock well within this time, and one that has died loses it.
const LEASE: Duration = Duration::from_secs(10);
/// Each edit of a server's entry leaves a listing behind, and one in use is written daily.
const CACHE_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// Sets a lock's time to live, if it is still ours. Zero deletes it.
const EXPIRE_OWN: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";

pub(super) struct Redis {
    url: String,
    pub(super) cipher: Arc<Cipher>,
    link: Arc<Mutex<Link>>,
    /// The last known values of [`Shelf::Safeguard`], by name.
    safeguards: Mutex<HashMap<String, Vec<u8>>>,
    locks: TaskTracker,
}

/// While it is `Down`, commands fail at once and only a task tries to connect, so that no request
/// waits on a Redis that hangs. The client's own manager would make each of them wait.
#[derive(Default)]
enum Link {
    #[default]
    Unopened,
    Up(MultiplexedConnection),
    Down {
        cause: String,
        _task: AbortOnDropHandle<()>,
    },
}

pub(crate) fn is_redis_url(url: &str) -> bool {
    client(url).is_ok()
}

impl Redis {
    /// Connects at first use.
    pub(super) fn new(url: &str, settings: &Gateway) -> Self {
        Self {
            url: url.to_owned(),
            cipher: Arc::new(Cipher::new(settings)),
            link: Arc::default(),
            safeguards: Mutex::default(),
            locks: TaskTracker::new(),
        }
    }

    pub(super) fn check_encryption(&self) -> Result<(), StoreError> {
        if self.cipher.has_key() { Ok(()) } else { Err(failed(CipherError::NoKey)) }
    }

    pub(super) async fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let read = pipe().hget(name(key), "value").to_owned();
        let (mut value,): (Option<Vec<u8>>,) = self.run(&read).await?;
        if value.is_none() && self.restore(key).await? {
            (value,) = self.run(&read).await?;
        }
        if let Some(value) = &value {
            self.remember(key, value);
        }
        let opened = value.map(|it| self.cipher.open(&name(key), Secrecy::of(&key.path), it));
        opened.transpose().map_err(failed)
    }

    pub(super) async fn put(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        let secrecy = Secrecy::of(&key.path);
        let value = &*self.cipher.seal(&name(key), secrecy, &[value]).map_err(failed)?;
        if secrecy != Secrecy::Never {
            // With a wrong key, we would replace a login that the other replicas can read.
            let (old,): (Option<Vec<u8>>,) = self.run(pipe().hget(name(key), "value")).await?;
            self.cipher.form_of(&old.unwrap_or_default()).map_err(failed)?;
        }
        let stamp = random_token();
        let mut write = pipe();
        write.atomic().hset_multiple(name(key), &[("value", value), ("stamp", stamp.as_bytes())]);
        if key.shelf == Shelf::Cache {
            write.expire(name(key), CACHE_LIFETIME.as_secs().cast_signed());
        }
        self.run::<()>(&write).await?;
        self.remember(key, value);
        Ok(())
    }

    pub(super) async fn stamps(&self, keys: &[Key]) -> Result<Vec<Stamp>, StoreError> {
        // A pipeline may not be empty.
        let mut read = pipe().cmd("PING").ignore().to_owned();
        for key in keys {
            read.hget(name(key), "stamp");
        }
        let stamps: Vec<Stamp> = self.run(&read).await?;
        for (key, _) in keys.iter().zip(&stamps).filter(|(_, stamp)| stamp.is_none()) {
            self.restore(key).await?;
        }
        Ok(stamps)
    }

    pub(super) async fn lock(&self, key: &Key) -> Result<Lock, StoreError> {
        let name = format!("{}:lock", name(key));
        let holder = random_token();
        let mut take = pipe();
        take.cmd("SET").arg((&name, &holder, "NX", "PX", milliseconds(LEASE)));
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            let (is_taken,): (bool,) = self.run(&take).await?;
            if is_taken {
                break;
            }
            if Instant::now() > deadline {
                return Err(failed("another process keeps its lock"));
            }
            sleep(LOCK_POLL).await;
        }
        let mut connection = self.connection().await?;
        let (held, mut released) = oneshot::channel::<()>();
        let url = self.url.clone();
        self.locks.spawn(async move {
            let mut lease = LEASE;
            while !lease.is_zero() {
                if timeout(LEASE / 4, &mut released).await.is_ok() {
                    lease = Duration::ZERO;
                }
                let mut expire = cmd("EVAL");
                expire.arg((EXPIRE_OWN, 1, &name, &holder, milliseconds(lease)));
                let mut outcome = expire.exec_async(&mut connection).await;
                if outcome.as_ref().is_err_and(|refusal| refusal.code().is_some()) {
                    outcome = expire_by_transaction(&url, &name, &holder, lease).await;
                }
                if let Err(error) = outcome {
                    tracing::warn!("cannot renew or release {name}, so it will expire: {error}");
                }
            }
        });
        Ok(Box::new(held))
    }

    pub(super) async fn tally(
        &self,
        counter: &str,
        amount: usize,
        window: Duration,
    ) -> Result<Tally, StoreError> {
        let name = format!("{NAMESPACE}:tally:{counter}");
        let mut add = pipe();
        add.atomic().cmd("SET").arg((&name, 0, "NX", "PX", milliseconds(window))).ignore();
        add.incr(&name, amount).pttl(&name);
        let (count, left): (usize, u64) = self.run(&add).await?;
        Ok(Tally { count, resets_in: Duration::from_millis(left) })
    }

    pub(super) async fn finish(&self) {
        self.locks.close();
        timeout(TIMEOUT, self.locks.wait()).await.ok();
    }

    fn remember(&self, key: &Key, value: &[u8]) {
        if key.shelf == Shelf::Safeguard {
            self.safeguards.lock().insert(name(key), value.to_vec());
        }
    }

    /// No safeguard is ever deleted, so a value that we have seen and Redis lacks was lost in a restart.
    async fn restore(&self, key: &Key) -> Result<bool, StoreError> {
        let name = name(key);
        let Some(value) = self.safeguards.lock().get(&name).cloned() else { return Ok(false) };
        tracing::warn!("Redis has lost {}; putting back its last known value", key.path);
        let mut write = pipe();
        write.atomic().hset_nx(&name, "value", value).hset_nx(&name, "stamp", random_token());
        self.run::<()>(&write).await.map(|()| true)
    }

    pub(super) async fn run<T: FromRedisValue>(
        &self,
        commands: &Pipeline,
    ) -> Result<T, StoreError> {
        let outcome = commands.query_async(&mut self.connection().await?).await;
        outcome.map_err(|error| {
            // After a failover the old primary still answers, but only to refuse writes.
            let is_lost = error.is_io_error()
                || error.is_unrecoverable_error()
                || error.code() == Some("READONLY");
            if is_lost { self.lose(&error) } else { failed(error) }
        })
    }

    /// A connection that nothing else uses.
    pub(super) async fn connect_apart(&self) -> Result<MultiplexedConnection, StoreError> {
        connect(&self.url).await.map_err(failed)
    }

    async fn connection(&self) -> Result<MultiplexedConnection, StoreError> {
        match &*self.link.lock() {
            Link::Unopened => {}
            Link::Up(connection) => return Ok(connection.clone()),
            Link::Down { cause, .. } => return Err(failed(cause)),
        }
        let connection = connect(&self.url).await.map_err(|error| self.lose(&error))?;
        *self.link.lock() = Link::Up(connection.clone());
        Ok(connection)
    }

    fn lose(&self, error: &RedisError) -> StoreError {
        let mut link = self.link.lock();
        if !matches!(*link, Link::Down { .. }) {
            tracing::warn!("Redis is out of reach: {error}");
            let task = tokio::spawn(reconnect(self.url.clone(), Arc::downgrade(&self.link)));
            *link = Link::Down { cause: error.to_string(), _task: AbortOnDropHandle::new(task) };
        }
        failed(error)
    }
}

impl fmt::Debug for Redis {
    /// The address may hold a password.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Redis").finish_non_exhaustive()
    }
}

/// Generated passwords hold `/`, `?` and `#`, and a variable puts them into the address as they are.
/// Nothing behind the host can have an `@`, so the last one ends the password.
fn client(url: &str) -> RedisResult<Client> {
    let parts = url.split_once("://").filter(|(scheme, _)| matches!(*scheme, "redis" | "rediss"));
    match parts.and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?))) {
        Some((scheme, (login, place))) => {
            let login = login.replace('/', "%2F").replace('?', "%3F").replace('#', "%23");
            Client::open(format!("{scheme}://{login}@{place}"))
        }
        None => Client::open(url),
    }
}

/// Does what [`EXPIRE_OWN`] does, for a user who may not run scripts. A `WATCH` needs a connection
/// to itself.
async fn expire_by_transaction(
    url: &str,
    name: &str,
    holder: &str,
    lease: Duration,
) -> RedisResult<()> {
    let mut connection = connect(url).await?;
    let mut read = pipe();
    read.cmd("WATCH").arg(name).ignore().get(name);
    let (current,): (Option<String>,) = read.query_async(&mut connection).await?;
    if current.as_deref() == Some(holder) {
        let mut expire = pipe();
        expire.atomic().pexpire(name, milliseconds(lease).cast_signed());
        expire.exec_async(&mut connection).await?;
    }
    Ok(())
}

/// Boxed, since the client's future is so deep that a program which spawns ours would pass the
/// compiler's recursion limit.
fn connect(url: &str) -> BoxFuture<'_, RedisResult<MultiplexedConnection>> {
    let settings = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(TIMEOUT))
        .set_response_timeout(Some(TIMEOUT));
    Box::pin(async move {
        let client = client(url)?;
        let mut connection = client.get_multiplexed_async_connection_with_config(&settings).await?;
        // A server that is still loading its data accepts connections.
        cmd("PING").exec_async(&mut connection).await.map(|()| connection)
    })
}

async fn reconnect(url: String, link: Weak<Mutex<Link>>) {
    let mut pause = SHORTEST_PAUSE;
    let connection = loop {
        match connect(&url).await {
            Ok(connection) => break connection,
            Err(_) => sleep(pause).await,
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    };
    tracing::warn!("Redis is back");
    if let Some(link) = link.upgrade() {
        *link.lock() = Link::Up(connection);
    }
}

fn name(key: &Key) -> String {
    let shelf = if key.shelf == Shelf::Cache { "cache" } else { "state" };
    format!("{NAMESPACE}:{shelf}:{}", key.path)
}

pub(super) fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(super) fn failed(cause: impl fmt::Display) -> StoreError {
    StoreError { place: "Redis".to_owned(), cause: io::Error::other(cause.to_string()) }
}
