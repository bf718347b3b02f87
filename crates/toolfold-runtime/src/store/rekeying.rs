//! Encrypting again what Redis holds, while replicas go on using it.

use std::{collections::BTreeSet, sync::Arc};

use redis::{FromRedisValue, Pipeline, RedisResult, aio::MultiplexedConnection, cmd, pipe};

use super::{
    Rekeyed, Rekeying, StoreError,
    cipher::{Cipher, Form, Secrecy},
    redis::{NAMESPACE, Redis, failed},
};

/// Few enough that Redis keeps answering others.
const NAMES_PER_SCAN: usize = 1000;

/// What a name in Redis stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Value(Secrecy),
    Result,
}

/// What a value needs.
enum Change {
    None,
    Replace(Vec<u8>),
    Unreadable,
}

/// One pass over the values. Its connection is its own, as `WATCH` needs.
struct Pass {
    connection: MultiplexedConnection,
    cipher: Arc<Cipher>,
    rekeying: Rekeying,
    done: Rekeyed,
}

impl Redis {
    pub(super) async fn rekey(&self, rekeying: Rekeying) -> Result<Rekeyed, StoreError> {
        self.check_encryption()?;
        let (connection, cipher) = (self.connect_apart().await?, self.cipher.clone());
        let pass = Pass { connection, cipher, rekeying, done: Rekeyed::default() };
        pass.run().await.map_err(failed)
    }
}

impl Kind {
    /// `None` for what is never encrypted.
    fn of(name: &str) -> Option<Self> {
        match name.strip_prefix(NAMESPACE)?.strip_prefix(':')?.split_once(':')? {
            ("results", rest) if rest.starts_with("value:") => Some(Self::Result),
            ("state" | "cache", path) if !path.ends_with(":lock") => {
                Some(Secrecy::of(path)).filter(|it| *it != Secrecy::Never).map(Self::Value)
            }
            _ => None,
        }
    }
}

impl Pass {
    async fn run(mut self) -> RedisResult<Rekeyed> {
        for name in self.names().await? {
            let Some(kind) = Kind::of(&name) else { continue };
            if self.rekeying != Rekeying::ClearLogins || kind == Kind::Value(Secrecy::IfKeyed) {
                while !self.try_to_rekey(&name, kind).await? {}
            }
        }
        Ok(self.done)
    }

    /// A scan may give a name twice.
    async fn names(&mut self) -> RedisResult<BTreeSet<String>> {
        let below = if self.rekeying == Rekeying::ClearLogins { "state:logins/" } else { "" };
        let (pattern, mut names, mut cursor) =
            (format!("{NAMESPACE}:{below}*"), BTreeSet::new(), 0);
        loop {
            let mut scan = cmd("SCAN");
            scan.arg((cursor, "MATCH", &pattern, "COUNT", NAMES_PER_SCAN));
            let (next, found): (u64, Vec<String>) = scan.query_async(&mut self.connection).await?;
            names.extend(found);
            if next == 0 {
                return Ok(names);
            }
            cursor = next;
        }
    }

    /// False if another process wrote the value meanwhile. Its stamp and expiry stay as they are.
    async fn try_to_rekey(&mut self, name: &str, kind: Kind) -> RedisResult<bool> {
        self.send::<()>(pipe().cmd("UNWATCH").cmd("WATCH").arg(name)).await?;
        let (mut read, mut write) = (pipe(), pipe());
        match kind {
            Kind::Value(_) => read.hget(name, "value"),
            Kind::Result => read.get(name),
        };
        let (Some(stored),): (Option<Vec<u8>>,) = self.send(&read).await? else { return Ok(true) };
        let change = self.change_for(name, kind, stored);
        match (&change, kind) {
            (Change::None, _) => return Ok(true),
            (Change::Replace(new), Kind::Value(_)) => write.hset(name, "value", new),
            (Change::Replace(new), Kind::Result) => {
                write.cmd("SET").arg((name, new, "XX", "KEEPTTL"))
            }
            (Change::Unreadable, _) if self.rekeying == Rekeying::AllAndDeleteUnreadable => {
                write.del(name)
            }
            (Change::Unreadable, _) => {
                self.done.unreadable.push(name.to_owned());
                return Ok(true);
            }
        };
        let is_written = self.send::<Option<()>>(write.atomic()).await?.is_some();
        match change {
            Change::Replace(_) if is_written => self.done.encrypted += 1,
            Change::Unreadable if is_written => self.done.unreadable.push(name.to_owned()),
            _ => {}
        }
        Ok(is_written)
    }

    fn change_for(&self, name: &str, kind: Kind, stored: Vec<u8>) -> Change {
        let secrecy = if let Kind::Value(secrecy) = kind { secrecy } else { Secrecy::IfKeyed };
        let form = self.cipher.form_of(&stored).ok();
        let is_first = form == Some(Form::UnderFirstKey);
        // A result is written in pieces, so one that does not open may be on its way in.
        if stored.is_empty()
            || is_first && kind == Kind::Result
            || self.rekeying == Rekeying::ClearLogins && form != Some(Form::Clear)
        {
            return Change::None;
        }
        let opened = self.cipher.open(name, secrecy, stored);
        match opened.and_then(|value| self.cipher.seal(name, secrecy, &[&value])) {
            Ok(_) if is_first => Change::None,
            Ok(sealed) => Change::Replace(sealed),
            Err(_) => Change::Unreadable,
        }
    }

    async fn send<T: FromRedisValue>(&mut self, commands: &Pipeline) -> RedisResult<T> {
        commands.query_async(&mut self.connection).await
    }
}
