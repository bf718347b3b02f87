//! A host of the handshake era, so that everything that 2026-07-28 asks of a client is Toolfold's work.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use crate::user::example;

pub(crate) struct Host {
    proxy: Child,
    lines: Lines<BufReader<ChildStdout>>,
    last_id: u64,
}

impl Host {
    pub(crate) async fn start(mut command: Command) -> anyhow::Result<Self> {
        let mut proxy = command.spawn()?;
        let lines = BufReader::new(proxy.stdout.take().context("no stdout")?).lines();
        let mut host = Self { proxy, lines, last_id: 0 };
        let greeting = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"elicitation": {}, "roots": {}, "sampling": {}},
            "clientInfo": {"name": "conformance", "version": "0"},
        });
        host.request("initialize", &greeting).await?;
        host.send(json!({"method": "notifications/initialized"})).await?;
        Ok(host)
    }

    pub(crate) async fn list(&mut self, kind: &str) -> anyhow::Result<Vec<Value>> {
        let response = self.request(&format!("{kind}/list"), &json!({})).await?;
        Ok(response["result"][kind].as_array().cloned().unwrap_or_default())
    }

    /// Answers the server's questions until the response comes.
    pub(crate) async fn request(&mut self, method: &str, params: &Value) -> anyhow::Result<Value> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params})).await?;
        while let Some(line) = self.lines.next_line().await? {
            let message: Value = serde_json::from_str(&line)?;
            let result = match message["method"].as_str() {
                None => return Ok(message),
                Some("elicitation/create") => {
                    let content = example(&message["params"]["requestedSchema"]);
                    json!({"action": "accept", "content": content})
                }
                Some("roots/list") => json!({"roots": []}),
                Some(_) => continue,
            };
            self.send(json!({"id": message["id"], "result": result})).await?;
        }
        bail!("the proxy ended during {method}")
    }

    pub(crate) async fn close(mut self) -> anyhow::Result<()> {
        // Waiting closes the proxy's input.
        ensure!(self.proxy.wait().await?.success(), "the proxy failed");
        Ok(())
    }

    async fn send(&mut self, mut message: Value) -> anyhow::Result<()> {
        message["jsonrpc"] = json!("2.0");
        let input = self.proxy.stdin.as_mut().context("no stdin")?;
        Ok(input.write_all(format!("{message}\n").as_bytes()).await?)
    }
}
