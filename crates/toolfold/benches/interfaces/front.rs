//! The three ways in which a model's calls reach Toolfold, behind one interface.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Read},
    process::{self, Child, Stdio},
    thread,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use toolfold_client::{ACTIVATE_TOOL, Api, Conversation, Home, Options, Servers, Session};

use crate::{
    host::{HELLO, Host, succeeded},
    installation::Installation,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interface {
    Stdio,
    Http,
    Library,
}

/// Toolfold, started and ready for a call.
pub(crate) trait Front {
    /// What a model writes to call a tool. It is made before the clock starts.
    fn message(&self, tool: &str, arguments: &str) -> String {
        let call = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        if tool == ACTIVATE_TOOL {
            return call;
        }
        format!(r#"{{"name":"call_write_tool","arguments":{call}}}"#)
    }

    /// Gives the text that carries the result, or fails if the call did.
    fn send(&mut self, message: &str) -> Result<String>;

    /// The process that does the work.
    fn process(&self) -> u32;
}

/// One caller of the handshake era.
struct Gateway {
    process: Child,
    runtime: Runtime,
    client: reqwest::Client,
    url: String,
    session: Option<String>,
}

/// Each call is a new conversation: its first request, a response with the call, running that, and
/// the request that carries the result.
struct Library {
    runtime: Runtime,
    session: Session,
}

impl Interface {
    pub(crate) const ALL: [Self; 3] = [Self::Stdio, Self::Http, Self::Library];

    /// It returns once there is a tool list, or a first request to the model.
    pub(crate) fn start(self, installation: &Installation) -> Result<Box<dyn Front>> {
        Ok(match self {
            Self::Stdio => Box::new(Host::start(installation.toolfold(&["serve"]))?.0),
            Self::Http => Box::new(Gateway::start(installation)?),
            Self::Library => Box::new(Library::start(installation)?),
        })
    }
}

impl fmt::Display for Interface {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Stdio => "stdio",
            Self::Http => "HTTP",
            Self::Library => "library",
        })
    }
}

impl Front for Host {
    fn send(&mut self, message: &str) -> Result<String> {
        self.request("tools/call", message).map(|_| self.take_answer())
    }

    fn process(&self) -> u32 {
        self.id()
    }
}

impl Gateway {
    fn start(installation: &Installation) -> Result<Self> {
        #[expect(clippy::disallowed_methods, reason = "it plays a host")]
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let mut command = installation.toolfold(&["serve", "--http", "127.0.0.1:0", "--no-auth"]);
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let mut log = BufReader::new(process.stderr.take().context("it is piped")?);
        let mut lines = log.by_ref().lines().map_while(Result::ok);
        let url = lines.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned()));
        let url = url.context("the gateway did not listen")?;
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        let mut gateway = Self { process, runtime, client, url, session: None };
        gateway.post("initialize", HELLO)?;
        gateway.post("tools/list", "{}")?;
        Ok(gateway)
    }

    fn post(&mut self, method: &str, params: &str) -> Result<String> {
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        let mut request = self.client.post(&self.url).header("content-type", "application/json");
        request = request.header("accept", "application/json, text/event-stream").body(body);
        if let Some(session) = &self.session {
            request = request.header("mcp-session-id", session);
        }
        self.runtime.block_on(async {
            let response = request.send().await?;
            if let Some(session) = response.headers().get("mcp-session-id") {
                self.session = Some(session.to_str()?.to_owned());
            }
            succeeded(response.text().await?)
        })
    }
}

impl Front for Gateway {
    fn send(&mut self, message: &str) -> Result<String> {
        self.post("tools/call", message)
    }

    fn process(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

impl Library {
    fn start(installation: &Installation) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let servers = Servers::from_file(installation.config_file())?;
        let session =
            runtime.block_on(servers.with_home(Home::at(installation.home())).connect())?;
        let library = Self { runtime, session };
        library.converse()?;
        Ok(library)
    }

    fn converse(&self) -> Result<Conversation> {
        let mut conversation = Conversation::new(&self.session, Options::new(Api::Responses))?;
        conversation.say("Go on.")?;
        conversation.request(&json!({"model": "m"}))?;
        Ok(conversation)
    }
}

impl Front for Library {
    fn message(&self, tool: &str, arguments: &str) -> String {
        let call =
            json!({"type": "function_call", "call_id": "1", "name": tool, "arguments": arguments});
        json!({"status": "completed", "output": [call]}).to_string()
    }

    fn send(&mut self, message: &str) -> Result<String> {
        self.runtime.block_on(async {
            let mut conversation = self.converse()?;
            let reply = conversation.receive(message)?;
            let outcome = conversation.run(reply.calls.first().context("there is a call")?).await?;
            ensure!(!outcome.output.is_error, "{:.300}", outcome.output.to_text());
            Ok(conversation.request(&json!({"model": "m"}))?)
        })
    }

    fn process(&self) -> u32 {
        process::id()
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        self.runtime.block_on(self.session.close());
    }
}
