//! The store in Redis or Valkey, for replicas on several machines.
//!
//! A value is a hash of its bytes and a random stamp, under `toolfold:1:<shelf>:<path>`.

use std::{collections::HashMap, fmt, io, time::Duration};

use parking_lot::Mutex;
use redis::{
    Client, FromRedisValue, Pipeline, RedisResult,
    aio::{ConnectionManager, ConnectionManagerConfig},
    cmd, pipe,
};
use tokio::{
    sync::{OnceCell, oneshot},
    time::{Instant, sleep, timeout},
};
use tokio_util::task::TaskTracker;
use toolfold_wire::random_token;

use super::{Key, LOCK_POLL, LOCK_TIMEOUT, Lock, Shelf, Stamp, StoreError, Tally};

/// Its number changes with the layout of the keys.
const NAMESPACE: &str = "toolfold:1";
/// A request may be waiting behind these, and Redis answers within a millisecond.
const TIMEOUT: Duration = Duration::from_secs(2);
/// After a failure, commands fail at once for this long, so that an outage slows few requests.
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);
/// A holder renews its lock well within this time, and one that has died loses it.
const LEASE: Duration = Duration::from_secs(10);
/// Each edit of a server's entry leaves a catalog behind, and one in use is written daily.
const CACHE_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// Sets a lock's time to live, if it is still ours. Zero deletes it.
const EXPIRE_OWN: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";
const TALLY: &str = "local count = redis.call('INCRBY', KEYS[1], ARGV[1]) \
    if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end \
    return {count, redis.call('PTTL', KEYS[1])}";

pub(super) struct Redis {
    url: String,
    connection: OnceCell<ConnectionManager>,
    last_failure: Mutex<Option<(Instant, String)>>,
    /// The last known values of [`Shelf::Safeguard`], by name.
    safeguards: Mutex<HashMap<String, Vec<u8>>>,
    locks: TaskTracker,
}

pub(crate) fn is_redis_url(url: &str) -> bool {
    Client::open(url).is_ok()
}

impl Redis {
    /// Connects at first use.
    pub(super) fn new(url: &str) -> Self {
        let (connection, last_failure, safeguards, locks) = Default::default();
        Self { url: url.to_owned(), connection, last_failure, safeguards, locks }
    }

    pub(super) async fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let read = pipe().hget(name(key), "value").to_owned();
        let (mut value,): (Option<Vec<u8>>,) = self.run(&read).await?;
        if value.is_none() && self.restore(key).await? {
            (value,) = self.run(&read).await?;
        }
        value.iter().for_each(|value| self.remember(key, value));
        Ok(value)
    }

    pub(super) async fn put(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        let (mut write, stamp) = (pipe(), random_token());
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
        let (name, holder) = (format!("{}:lock", name(key)), random_token());
        let mut take = pipe();
        take.cmd("SET").arg((&name, &holder, "NX", "PX", milliseconds(LEASE)));
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while !self.run::<(bool,)>(&take).await?.0 {
            if Instant::now() > deadline {
                return Err(failed("another process keeps its lock"));
            }
            sleep(LOCK_POLL).await;
        }
        let mut connection = self.connection().await.map_err(failed)?;
        let (held, mut released) = oneshot::channel::<()>();
        self.locks.spawn(async move {
            let mut lease = LEASE;
            while !lease.is_zero() {
                if timeout(LEASE / 4, &mut released).await.is_ok() {
                    lease = Duration::ZERO;
                }
                let mut expire = cmd("EVAL");
                expire.arg((EXPIRE_OWN, 1, &name, &holder, milliseconds(lease)));
                expire.exec_async(&mut connection).await.ok();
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
        let (mut add, name) = (pipe(), format!("{NAMESPACE}:tally:{counter}"));
        add.cmd("EVAL").arg((TALLY, 1, name, amount, milliseconds(window)));
        let ((count, left),): ((usize, u64),) = self.run(&add).await?;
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

    /// Nothing is ever deleted, so a value that we have seen and Redis lacks was lost in a restart.
    async fn restore(&self, key: &Key) -> Result<bool, StoreError> {
        let name = name(key);
        let Some(value) = self.safeguards.lock().get(&name).cloned() else { return Ok(false) };
        tracing::warn!("Redis has lost {}; putting back its last known value", key.path);
        let mut write = pipe();
        write.atomic().hset_nx(&name, "value", value).hset_nx(&name, "stamp", random_token());
        self.run::<()>(&write).await.map(|()| true)
    }

    async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, StoreError> {
        if let Some((failed_at, cause)) = &mut *self.last_failure.lock() {
            if failed_at.elapsed() < OUTAGE_PAUSE {
                return Err(failed(cause));
            }
            // This command finds out whether the outage is over, while the others go on failing.
            *failed_at = Instant::now();
        }
        let outcome = async { commands.query_async(&mut self.connection().await?).await }.await;
        let failure = outcome.as_ref().err().map(|error| (Instant::now(), error.to_string()));
        let before = std::mem::replace(&mut *self.last_failure.lock(), failure);
        match (before, &outcome) {
            (None, Err(error)) => tracing::warn!("Redis is out of reach: {error}"),
            (Some(_), Ok(_)) => tracing::warn!("Redis is back"),
            _ => {}
        }
        outcome.map_err(failed)
    }

    async fn connection(&self) -> RedisResult<ConnectionManager> {
        let connect = async || {
            let settings = ConnectionManagerConfig::new()
                .set_number_of_retries(0)
                .set_connection_timeout(Some(TIMEOUT))
                .set_response_timeout(Some(TIMEOUT));
            ConnectionManager::new_with_config(Client::open(&*self.url)?, settings).await
        };
        self.connection.get_or_try_init(connect).await.cloned()
    }
}

impl fmt::Debug for Redis {
    /// The address may hold a password.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Redis").finish_non_exhaustive()
    }
}

fn name(key: &Key) -> String {
    let shelf = if key.shelf == Shelf::Cache { "cache" } else { "state" };
    format!("{NAMESPACE}:{shelf}:{}", key.path)
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

fn failed(cause: impl fmt::Display) -> StoreError {
    StoreError { place: "Redis".to_owned(), cause: io::Error::other(cause.to_string()) }
}
