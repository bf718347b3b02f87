//! A scratch installation of the real binary, with the test playing both its host and its servers.

mod host;
mod http;
#[expect(dead_code, reason = "it is compiled on its own, and named here for the linters")]
mod stand_in;
mod upstream;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use self::{
    host::{Era, Host, Reply},
    http::{HttpExchange, http_server},
    upstream::{Incoming, Script, Upstream, tool},
};

/// Only a test that is failing waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

static STAND_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/rig/stand_in.rs");
    let program = folder.join(format!("stand-in{}", env::consts::EXE_SUFFIX));
    let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
    if modified(&program) < modified(&source) {
        // Test runners with a process per test may all build it at once.
        let scratch = TempDir::new_in(folder).unwrap();
        let built = scratch.path().join(program.file_name().unwrap());
        let rustc =
            Command::new("rustc").args(["--edition=2024", "-o"]).args([&built, &source]).status();
        assert!(rustc.unwrap().success());
        fs::rename(built, &program).unwrap();
    }
    program
});

pub(crate) struct Rig {
    home: TempDir,
    /// Written by [`Rig::save`] and by whatever adds a server.
    pub(crate) config: Value,
    /// Added to the binary's otherwise empty environment.
    pub(crate) env: Vec<(&'static str, String)>,
}

impl Rig {
    /// In `fold` mode, with no servers.
    pub(crate) fn new() -> Self {
        let config = json!({"mode": "fold", "mcpServers": {}});
        let rig = Self { home: TempDir::new().unwrap(), config, env: Vec::new() };
        rig.save();
        rig
    }

    /// Adds a stdio server that follows `script`, and passes the test whatever that leaves open.
    pub(crate) fn server(&mut self, name: &str, script: Script) -> Upstream {
        self.server_with(name, script, json!({}))
    }

    /// As [`Rig::server`], with more keys in its entry.
    pub(crate) fn server_with(&mut self, name: &str, script: Script, mut entry: Value) -> Upstream {
        let role = if script.is_stubborn { "stubborn" } else { "server" };
        let upstream = Upstream::start(script);
        entry["command"] = json!(*STAND_IN);
        entry["args"] = json!([upstream.address().to_string(), role]);
        self.entry(name, entry);
        upstream
    }

    /// The entry of a process whose streams go to `address`, after one line about itself.
    pub(crate) fn stand_in_entry(address: std::net::SocketAddr) -> Value {
        json!({"command": *STAND_IN, "args": [address.to_string()]})
    }

    pub(crate) fn entry(&mut self, name: &str, entry: Value) {
        self.config["mcpServers"][name] = entry;
        self.save();
    }

    pub(crate) fn save(&self) {
        fs::write(self.path("config.json"), format!("{:#}", self.config)).unwrap();
    }

    /// A path in the scratch folder, which is `HOME`, `TOOLFOLD_HOME` and the working directory.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolfold"));
        command.args(args).env_clear().current_dir(self.home.path()).stdin(Stdio::null());
        // Windows cannot open a socket without the last.
        command.envs(
            ["PATH", "SYSTEMROOT"].iter().filter_map(|name| Some((name, env::var_os(name)?))),
        );
        command.envs(["HOME", "USERPROFILE", "TOOLFOLD_HOME"].map(|name| (name, self.home.path())));
        command.env("TOOLFOLD_SYSTEM_DIR", self.path("etc"));
        command.envs(self.env.clone());
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        let Output { status, stdout, stderr } = self.command(args).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }

    /// Fills the catalog, which must succeed.
    pub(crate) fn sync(&self) -> &Self {
        let ran = self.run(&["sync"]);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        self
    }

    /// Starts `toolfold serve` and opens it with a handshake and no capabilities.
    pub(crate) fn host(&self) -> Host {
        self.host_of(Era::Handshake, json!({}))
    }

    pub(crate) fn host_of(&self, era: Era, capabilities: Value) -> Host {
        self.serve(&[]).open(era, capabilities)
    }

    /// Starts `toolfold serve` and says nothing to it. Its stderr goes to `serve.log`.
    pub(crate) fn serve(&self, flags: &[&str]) -> Host {
        let log = fs::File::options().create(true).append(true).open(self.path("serve.log"));
        Host::start(self.command(&["serve"]).args(flags).stderr(log.unwrap()))
    }

    /// Every file under a folder of the scratch home.
    pub(crate) fn files(&self, relative: &str) -> Vec<PathBuf> {
        let (mut waiting, mut files) = (vec![self.path(relative)], Vec::new());
        while let Some(path) = waiting.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => files.extend(path.exists().then_some(path)),
            }
        }
        files
    }
}

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Waits for what another process is bound to bring about.
#[track_caller]
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "the condition never came to hold");
        thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
