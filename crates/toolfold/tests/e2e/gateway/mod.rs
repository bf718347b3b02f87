//! `toolfold serve --http`, from the side of its callers and its operator.

mod access;
mod client;
mod combinations;
mod cookies;
mod fail_closed;
mod identity;
mod isolation;
mod mapping;
mod neighbours;
mod oidc;
mod operation;
#[cfg(all(unix, feature = "otel"))]
mod otel;
mod portal;
#[cfg(all(unix, feature = "replica-tests"))]
pub(crate) mod replicas;
mod rest;
mod results;
mod roots;
#[cfg(feature = "scripts")]
mod scripts;
mod transport;
mod watching;

use std::{
    fs::{self, File},
    process::Child,
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};

use self::client::{Caller, Request};
use crate::rig::{Era, Rig, Script, Upstream, eventually};

const TOKEN: &str = "the-operators-token-in-these-tests";

/// A running gateway, which is killed when this is dropped.
struct Gateway {
    process: Child,
    /// Such as `127.0.0.1:40123`.
    address: String,
    /// Of its stdout, and with `.log` added of its stderr.
    output: std::path::PathBuf,
}

impl Gateway {
    /// With [`TOKEN`] as the operator's token.
    fn start(rig: &Rig) -> Self {
        Self::start_with(rig, &["--http", "127.0.0.1:0"], &[("TOOLFOLD_TOKEN", TOKEN)])
    }

    fn start_with(rig: &Rig, flags: &[&str], env: &[(&str, &str)]) -> Self {
        static STARTS: AtomicUsize = AtomicUsize::new(0);
        rig.save();
        let output = rig.path(&format!("gateway-{}", STARTS.fetch_add(1, Ordering::Relaxed)));
        let mut command = rig.command(&["serve"]);
        command.args(flags).envs(env.iter().copied()).stdout(File::create(&output).unwrap());
        command.stderr(File::create(output.with_extension("log")).unwrap());
        let mut gateway =
            Self { process: command.spawn().unwrap(), address: String::new(), output };
        eventually(|| {
            assert_eq!(gateway.process.try_wait().unwrap(), None, "{}", gateway.log());
            gateway.log().contains("/mcp\n")
        });
        let log = gateway.log();
        gateway.address =
            log.split("on http://").nth(1).unwrap().split('/').next().unwrap().to_owned();
        eventually(|| gateway.get("/readyz").send().status == 200);
        gateway
    }

    fn get(&self, path: &str) -> Request {
        Request::new(&self.address, "GET", path)
    }

    fn caller(&self, token: &str, era: Era) -> Caller {
        Caller::open(&self.address, token, era, json!({}))
    }

    /// A `tools/list` of revision 2026-07-28 with this token.
    fn listing(&self, token: &str) -> Request {
        Caller::unopened(&self.address, token, Era::Stateless).prepare("tools/list", json!({}))
    }

    fn log(&self) -> String {
        fs::read_to_string(self.output.with_extension("log")).unwrap()
    }

    fn audit(&self) -> Vec<Value> {
        let text = fs::read_to_string(&self.output).unwrap();
        let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[cfg(unix)]
    fn terminate(&self) {
        signal(&self.process, "TERM");
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

#[cfg(unix)]
fn signal(process: &Child, name: &str) {
    let kill = format!("kill -s {name} {}", process.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// A rig with the default script as the server `s`.
fn rig_with_server() -> (Rig, Upstream) {
    let mut rig = Rig::new();
    let upstream = rig.server("s", Script::default());
    (rig, upstream)
}

/// Runs `toolfold token new` with these arguments, and gives the token.
fn new_token(rig: &Rig, args: &[&str]) -> String {
    rig.save();
    let ran = rig.run(&[&["token", "new"], args].concat());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.stdout.trim().to_owned()
}
