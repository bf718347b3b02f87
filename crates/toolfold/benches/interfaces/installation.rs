//! A scratch home whose config replays a set of catalogs.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{catalogs::Catalog, measure::peak_megabytes, peers};

/// The tools that every installation has besides the set's own. They answer alike, but only the
/// second is a read, which a script may call.
pub(crate) const MIRROR: &str = "mirror__reflect";
pub(crate) const REPLAY: &str = "mirror__replay";

pub(crate) struct Installation {
    home: TempDir,
}

pub(crate) struct Cost {
    pub(crate) elapsed: Duration,
    pub(crate) peak_megabytes: f64,
}

impl Installation {
    /// Results pass whole, so that a call costs what relaying it does.
    pub(crate) fn new(set: &[Catalog]) -> Result<Self> {
        Self::with_config(set, json!({"results": "whole"}))
    }

    /// The set's servers are added to `config`.
    pub(crate) fn with_config(set: &[Catalog], mut config: Value) -> Result<Self> {
        let installation = Self { home: TempDir::new()? };
        let (schema, hints) = (json!({"type": "object"}), json!({"readOnlyHint": true}));
        let tools = vec![
            json!({"name": "reflect", "inputSchema": schema}),
            json!({"name": "replay", "inputSchema": schema, "annotations": hints}),
        ];
        let mirror = Catalog { name: "mirror".into(), tools };
        config["mode"] = "fold".into();
        for Catalog { name, tools } in set.iter().chain([&mirror]) {
            let file = installation.tools_file(name);
            fs::write(&file, serde_json::to_vec(tools)?)?;
            config["mcpServers"][name] =
                json!({"command": env::current_exe()?, "args": [peers::UPSTREAM, file]});
        }
        fs::write(installation.config_file(), config.to_string())?;
        Ok(installation)
    }

    pub(crate) fn home(&self) -> &Path {
        self.home.path()
    }

    pub(crate) fn config_file(&self) -> PathBuf {
        self.home.path().join("config.json")
    }

    pub(crate) fn toolfold(&self, args: &[&str]) -> Command {
        let binary = env::var_os("TOOLFOLD").unwrap_or(env!("CARGO_BIN_EXE_toolfold").into());
        let mut command = Command::new(binary);
        command
            .args(args)
            .env_clear()
            .envs(["HOME", "TOOLFOLD_HOME"].map(|name| (name, self.home.path())));
        command
    }

    pub(crate) fn floor(&self) -> Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(peers::FLOOR).arg(self.tools_file("mirror"));
        Ok(command)
    }

    /// Runs a command to its end. Its peak is the last one seen while it ran.
    pub(crate) fn run(&self, args: &[&str]) -> Result<Cost> {
        let (mut command, log) = (self.toolfold(args), self.home.path().join("stderr"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(fs::File::create(&log)?);
        let (began, mut peak) = (Instant::now(), 0.0);
        let mut child = command.spawn()?;
        while child.try_wait()?.is_none() {
            peak = peak_megabytes(child.id()).unwrap_or(peak);
            thread::sleep(Duration::from_micros(500));
        }
        ensure!(child.wait()?.success(), "toolfold {args:?} failed: {}", fs::read_to_string(log)?);
        Ok(Cost { elapsed: began.elapsed(), peak_megabytes: peak })
    }

    fn tools_file(&self, server: &str) -> PathBuf {
        self.home.path().join(format!("{server}.tools"))
    }
}
