//! The same activations and calls through the other two fronts: HTTP and the library.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use toolfold_client::{Api, Conversation, Home, Options, Servers, Session};

use crate::{
    calls,
    catalogs::{self, Catalog},
    host::{median, milliseconds},
    installation::{Installation, MIRROR},
};

const QUERIES: usize = 100;
/// Bytes each way, and how many calls are timed.
const PAYLOADS: [(usize, usize); 3] = [(100, 500), (100_000, 50), (10_000_000, 3)];

pub(crate) fn print(sets: &[Vec<Catalog>]) -> Result<()> {
    println!("\nMedian times in ms:\n");
    println!(
        "| Servers / tools | Front | Start | Activation | Call, 100 B | Call, 100 KB | Call, 10 MB |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for set in sets {
        let (installation, queries) = (Installation::new(set)?, catalogs::queries(set, QUERIES));
        installation.run(&["sync"])?;
        let http = runtime.block_on(over_http(&installation, &queries))?;
        let library = runtime.block_on(in_process(&installation, &queries))?;
        for (front, times) in [("HTTP", http), ("Library", library)] {
            let cells: Vec<_> =
                times.into_iter().map(|it| format!("{:.2}", milliseconds(it))).collect();
            println!("| {} | {front} | {} |", catalogs::label(set), cells.join(" | "));
        }
    }
    Ok(())
}

/// One caller of the handshake era. Start is the time to its first tool list.
async fn over_http(installation: &Installation, queries: &[String]) -> Result<Vec<Duration>> {
    #[expect(clippy::disallowed_methods, reason = "it plays a host")]
    let client = reqwest::Client::builder().no_proxy().build()?;
    let mut command = installation.toolfold(&["serve", "--http", "127.0.0.1:0", "--no-auth"]);
    let began = Instant::now();
    let mut gateway = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut log =
        BufReader::new(gateway.stderr.take().context("it is piped")?).lines().map_while(Result::ok);
    let url = log.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned()));
    let url = url.context("the gateway did not listen")?;
    let post = |method: &str, params: &str| {
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        let request = client.post(&url).header("content-type", "application/json");
        request.header("accept", "application/json, text/event-stream").body(body)
    };
    let measuring = async {
        let greeting = post("initialize", r#"{"protocolVersion":"2025-11-25","capabilities":{}}"#)
            .send()
            .await?;
        let session = greeting.headers().get("mcp-session-id").context("no session was opened")?;
        let request = async |method: &str, params: &str| {
            let answer =
                post(method, params).header("mcp-session-id", session).send().await?.text().await?;
            ensure!(
                answer.contains("\"result\":") && !answer.contains("\"isError\":true"),
                "{answer:.300}"
            );
            Ok(())
        };
        request("tools/list", "{}").await?;
        let activation = |query| {
            json!({"name": "activate_mcp_tools", "arguments": {"query": query}}).to_string()
        };
        let mut times = vec![
            began.elapsed(),
            time_each(queries.iter().map(activation), async |it| request("tools/call", it).await)
                .await?,
        ];
        for (bytes, count) in PAYLOADS {
            times.push(
                time_each(vec![calls::params(bytes); count], async |it| {
                    request("tools/call", it).await
                })
                .await?,
            );
        }
        Ok(times)
    };
    let times = measuring.await;
    gateway.kill()?;
    gateway.wait()?;
    times
}

/// Start is the time to a first request. Every other figure is a new conversation: its first
/// request, a response with one call, running that, and the request that carries the result.
async fn in_process(installation: &Installation, queries: &[String]) -> Result<Vec<Duration>> {
    let began = Instant::now();
    let servers = Servers::from_file(installation.home().join("config.json"))?;
    let session = servers.with_home(Home::at(installation.home())).connect().await?;
    open(&session)?;
    let response = |name: &str, arguments: String| {
        let call =
            json!({"type": "function_call", "call_id": "1", "name": name, "arguments": arguments});
        json!({"status": "completed", "output": [call]}).to_string()
    };
    let step = async |response: &str| {
        let mut conversation = open(&session)?;
        let reply = conversation.receive(response)?;
        conversation.run(reply.calls.first().context("there is a call")?).await?;
        conversation.request(&json!({"model": "m"}))?;
        Ok(())
    };
    let activation = |query| response("activate_mcp_tools", json!({"query": query}).to_string());
    let mut times = vec![began.elapsed(), time_each(queries.iter().map(activation), step).await?];
    for (bytes, count) in PAYLOADS {
        times.push(time_each(vec![response(MIRROR, calls::arguments(bytes)); count], step).await?);
    }
    session.close().await;
    Ok(times)
}

fn open(session: &Session) -> Result<Conversation> {
    let mut conversation = Conversation::new(session, Options::new(Api::Responses))?;
    conversation.say("Go on.")?;
    conversation.request(&json!({"model": "m"}))?;
    Ok(conversation)
}

async fn time_each(
    inputs: impl IntoIterator<Item = String>,
    work: impl AsyncFn(&str) -> Result<()>,
) -> Result<Duration> {
    let mut times = Vec::new();
    for input in inputs {
        let began = Instant::now();
        work(&input).await?;
        times.push(began.elapsed());
    }
    Ok(median(times))
}
