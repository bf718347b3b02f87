//! OAuth for upstreams. The rig sets `TOOLFOLD_HOME`, under which no keyring is ever used.

mod discovery;
#[cfg(all(unix, feature = "replica-tests"))]
mod encryption;
mod flows;
#[cfg(unix)]
mod interruptions;
mod parameters;
pub(crate) mod provider;
mod remedies;
mod renewal;
mod replies;
mod rest;
mod service_accounts;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use reqwest::Url;
use serde_json::{Value, json};

use self::provider::{Form, Provider};
use crate::rig::{Host, Ran, Rig};

/// A `toolfold login wiki` that waits for its user.
struct Login {
    process: Child,
    output: BufReader<std::process::ChildStdout>,
    url: String,
}

/// A rig whose user has logged in to the server `wiki`, with this `store`.
pub(crate) fn logged_in(store: &Value) -> Rig {
    let (mut rig, provider) = protected();
    rig.config["store"] = store.clone();
    rig.save();
    log_in(&rig, &provider);
    rig
}

/// A rig whose server `wiki` is reached as a service account.
pub(crate) fn with_service_account() -> Rig {
    protected_with(service_accounts::settings()).0
}

fn protected() -> (Rig, Provider) {
    protected_with(json!({}))
}

fn protected_with(oauth: Value) -> (Rig, Provider) {
    let (mut rig, provider) = (Rig::new(), Provider::start());
    rig.env.push(("TOOLFOLD_LOG", "trace".to_owned()));
    rig.entry("wiki", json!({"url": provider.url(), "oauth": oauth}));
    (rig, provider)
}

/// Logs in as a user with a browser does, and gives the address that they were sent to.
#[track_caller]
fn log_in(rig: &Rig, provider: &Provider) -> String {
    let login = Login::begin(rig);
    let url = login.url.clone();
    assert_eq!(visit(&provider.approve(&url)), 200);
    let ran = login.end();
    assert_eq!(ran.code, Some(0), "{ran:?}");
    url
}

/// What a login prints that fails once the user has approved.
#[track_caller]
fn failed_login(rig: &Rig, provider: &Provider) -> String {
    let login = Login::begin(rig);
    assert_eq!(visit(&provider.approve(&login.url)), 400);
    login.end().stderr
}

/// Logs in, and has the provider end the access token. Gives the requests with which a call renews it.
#[track_caller]
fn refresh_requests(rig: &Rig, provider: &Provider) -> Vec<Form> {
    log_in(rig, provider);
    provider.revoke_access();
    provider.state().token_requests.clear();
    token_used(&mut rig.host(), provider);
    provider.state().token_requests.clone()
}

/// The status that a browser would get.
fn visit(url: &Url) -> u16 {
    let mut socket = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    let request =
        format!("GET {}?{} HTTP/1.1\r\n\r\n", url.path(), url.query().unwrap_or_default());
    socket.write_all(request.as_bytes()).unwrap();
    std::io::read_to_string(socket).unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

/// The number of the token with which a call succeeds.
#[track_caller]
fn token_used(host: &mut Host, provider: &Provider) -> usize {
    host.call("wiki__whoami", json!({})).success();
    provider.state().served.last().unwrap().rsplit('-').next().unwrap().parse().unwrap()
}

#[track_caller]
fn refusal(host: &mut Host) -> String {
    host.call("wiki__whoami", json!({})).failure()
}

impl Login {
    fn begin(rig: &Rig) -> Self {
        Self::begin_with(rig, &["--no-browser"])
    }

    fn begin_with(rig: &Rig, flags: &[&str]) -> Self {
        let mut command = rig.command(&["login", "wiki"]);
        command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let (mut output, mut url) = (BufReader::new(process.stdout.take().unwrap()), String::new());
        output.read_line(&mut url).unwrap();
        Self { process, output, url: url.trim().to_owned() }
    }

    fn paste(&mut self, line: &str) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn end(mut self) -> Ran {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.process.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        self.output.read_to_string(&mut stdout).unwrap();
        Ran { code: self.process.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
