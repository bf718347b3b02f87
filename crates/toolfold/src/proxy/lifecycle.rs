//! What happens to a serving process from outside: its config is edited, or it is told to stop.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::ensure;
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{sync::Notify, time::timeout};
use toolfold_runtime::{Config, ConfigFollower, Engine, blocking::off_thread, config::read_text};

use super::config_faults;
use crate::context::no_config_at;

/// Editors save in several steps, and the file is whole only after the last.
const SAVING_TIME: Duration = Duration::from_millis(100);
/// A watch reports neither a link or folder that is swapped, nor a write from another machine.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// The config file of a serving process.
struct ConfigFile {
    path: PathBuf,
    touched: Arc<Notify>,
}

/// Differs when a path leads to another file, or that has been written.
type Stamp = Option<(u64, Option<SystemTime>, Identity)>;
/// A file's inode, and when that was last changed, which also shows new permissions.
#[cfg(unix)]
type Identity = (u64, i64, i64);
#[cfg(not(unix))]
type Identity = Option<SystemTime>;

/// Keeps the engine's config the same as its file, for ever. `adjust` applies the command line.
///
/// While the file cannot be used, the last good config keeps the servers running, and its `fault`
/// has calls refused: the edit that broke it may have been meant to forbid them.
pub(crate) async fn follow_config(
    engine: &Engine,
    adjust: impl Fn(Config) -> anyhow::Result<Config>,
) {
    let Some(file) = ConfigFile::of(engine).await else { return std::future::pending().await };
    let follower = engine.config_follower();
    let load = async || {
        let (file, current) = (file.clone(), engine.config());
        let may_be_empty = current.servers.is_empty();
        // In this order, so that a later edit is noticed.
        let (watcher, stamp, edited) =
            off_thread(move || (file.watch().ok(), file.stamp(), file.load(may_be_empty))).await;
        (config_faults::after_edit(&current, edited.and_then(&adjust)), stamp, watcher)
    };
    loop {
        let mut loaded = load().await;
        if loaded.0.fault.is_some() {
            tokio::time::sleep(SAVING_TIME).await;
            loaded = load().await;
        }
        let (config, stamp, _watcher) = loaded;
        // Side by side and in this order, so that only calls that the edit bears on wait for it.
        tokio::join!(biased; apply(engine, config), file.changed_from(stamp, &follower));
    }
}

/// Completes on SIGINT or SIGTERM, which is how most hosts stop a server.
pub(crate) async fn termination() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};

        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            interrupted = tokio::signal::ctrl_c() => interrupted,
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}

async fn apply(engine: &Engine, config: Config) {
    let before = engine.config();
    if *before == config {
        return;
    }
    let restarting = [
        ("store", before.store != config.store),
        ("maxMessageBytes", before.max_message_bytes != config.max_message_bytes),
        ("gateway", before.gateway.needs_restart_for(&config.gateway)),
    ];
    let fault = config.fault.clone();
    engine.reload(config).await;
    for (key, _) in restarting.iter().filter(|(_, has_changed)| *has_changed) {
        tracing::warn!("the config's `{key}` has changed, which needs a restart");
    }
    if let Some(fault) = fault {
        tracing::warn!("calls are refused until the config is fixed. {fault}");
    }
}

impl ConfigFile {
    /// `None` for a config that came through a pipe, which can be read only once.
    async fn of(engine: &Engine) -> Option<Arc<Self>> {
        let path = engine.config().path.clone()?;
        let is_pipe =
            |path: &Path| fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir());
        off_thread(move || {
            (!is_pipe(&path)).then(|| Arc::new(Self { path, touched: Arc::default() }))
        })
        .await
    }

    /// Completes when the file has changed, and until then lets calls see that it has not.
    async fn changed_from(self: &Arc<Self>, stamp: Stamp, follower: &ConfigFollower) {
        let file = self.clone();
        let is_unchanged = move || file.stamp() == stamp;
        follower.set_test(is_unchanged.clone());
        loop {
            // A `Notify` keeps the notification of a wait that is cancelled.
            tokio::select! {
                biased;
                () = self.touched.notified() => return,
                _ = timeout(CHECK_INTERVAL, follower.change_found()) => {}
            }
            if !off_thread(is_unchanged.clone()).await {
                return;
            }
        }
    }

    fn load(&self, may_be_empty: bool) -> anyhow::Result<Config> {
        let text = read_text(&self.path).map_err(|error| {
            if error.is_missing() { no_config_at(&self.path) } else { error.into() }
        })?;
        // It is an editor in the middle of saving, not a wish to drop every server.
        ensure!(may_be_empty || !text.trim().is_empty(), "{} is empty", self.path.display());
        Ok(Config::parse_leniently(&text, &self.path)?)
    }

    /// `None` if there is no file.
    fn stamp(&self) -> Stamp {
        let metadata = fs::metadata(&self.path).ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = metadata.created().ok();
        Some((metadata.len(), metadata.modified().ok(), identity))
    }

    /// Makes most edits count at once. Only the file is watched, so that a busy folder costs nothing.
    fn watch(&self) -> notify::Result<RecommendedWatcher> {
        let touched = self.touched.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if event.is_ok_and(|event| !event.kind.is_access()) {
                touched.notify_one();
            }
        })?;
        watcher.watch(&fs::canonicalize(&self.path)?, RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }
}
