//! A user of the suite's server, who uses all that it offers and logs in when Toolfold says to.
//! Only its config differs between scenarios, and only Toolfold speaks to the server.

use std::{env, fs, process::Stdio};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::host::Host;

/// Toolfold never repeats a login by itself, so this is the user's patience.
const MAX_LOGINS: usize = 2;
/// The document that the suite's authorization servers know.
const CLIENT_METADATA_URL: &str = "https://conformance-test.local/client-metadata.json";
const LOGIN_ADVICE: &str = "`toolfold login suite`";

struct User<'a> {
    toolfold: &'a str,
    home: TempDir,
    logins: usize,
}

pub(crate) async fn use_server(toolfold: &str, url: &str) -> anyhow::Result<()> {
    let given = env::var("MCP_CONFORMANCE_CONTEXT");
    let given: Value = given.map_or(Ok(Value::Null), |text| serde_json::from_str(&text))?;
    let mut oauth = match given.get("client_secret") {
        Some(secret) => json!({"clientId": given["client_id"], "clientSecret": secret}),
        None => json!({"clientId": CLIENT_METADATA_URL}),
    };
    if env::var("MCP_CONFORMANCE_SCENARIO").is_ok_and(|name| name.contains("client-credentials")) {
        oauth["grant"] = json!("client_credentials");
    }
    let entry = json!({"url": url, "prefix": false, "oauth": oauth});
    let mut user = User { toolfold, home: TempDir::new()?, logins: 0 };
    let config = json!({"mode": "flat", "mcpServers": {"suite": entry}});
    fs::write(user.home.path().join("config.json"), config.to_string())?;

    while user.logs_in_after(&user.sync().await?).await? {}
    let mut host = Host::start(user.command(&["serve"])).await?;
    for (method, params) in requests(&mut host, &given).await? {
        while user.logs_in_after(&host.request(method, &params).await?.to_string()).await? {}
    }
    host.close().await
}

impl User<'_> {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.toolfold);
        command.args(arguments).env_clear().kill_on_drop(true);
        command.envs(["HOME", "TOOLFOLD_HOME"].map(|name| (name, self.home.path())));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    async fn sync(&self) -> anyhow::Result<String> {
        Ok(String::from_utf8(self.command(&["sync"]).output().await?.stderr)?)
    }

    async fn logs_in_after(&mut self, outcome: &str) -> anyhow::Result<bool> {
        println!("{outcome}");
        if !outcome.contains(LOGIN_ADVICE) {
            return Ok(false);
        }
        self.logins += 1;
        ensure!(self.logins <= MAX_LOGINS, "logging in does not help");
        let mut login = self.command(&["login", "suite", "--no-browser"]).spawn()?;
        let mut output = BufReader::new(login.stdout.take().context("no stdout")?).lines();
        if let Some(url) = output.next_line().await? {
            // The suite approves at once, and redirects to Toolfold's callback.
            #[expect(clippy::disallowed_methods, reason = "it plays the browser")]
            reqwest::Client::builder().no_proxy().build()?.get(url).send().await?;
        }
        ensure!(login.wait().await?.success(), "the login failed");
        Ok(true)
    }
}

/// The calls that the scenario prescribes, or else one of each tool; and each prompt and resource.
async fn requests(host: &mut Host, given: &Value) -> anyhow::Result<Vec<(&'static str, Value)>> {
    let mut calls = given["toolCalls"].as_array().cloned().unwrap_or_default();
    if calls.is_empty() {
        let call = |tool: &Value| json!({"name": tool["name"], "arguments": example(&tool["inputSchema"])});
        calls.extend(host.list("tools").await?.iter().map(call));
    }
    let mut requests = Vec::from_iter(calls.into_iter().map(|call| ("tools/call", call)));
    for (kind, method, key) in
        [("prompts", "prompts/get", "name"), ("resources", "resources/read", "uri")]
    {
        requests.extend(host.list(kind).await?.iter().map(|it| (method, json!({key: it[key]}))));
    }
    Ok(requests)
}

/// A value that fits a simple schema, with its defaults as a form would show them.
pub(crate) fn example(schema: &Value) -> Value {
    if let Some(default) = schema.get("default") {
        return default.clone();
    }
    match schema["type"].as_str() {
        Some("object") => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties.map(|(name, schema)| (name.clone(), example(schema))).collect()
        }
        Some("number" | "integer") => json!(2),
        Some("boolean") => json!(true),
        _ => json!("example"),
    }
}
