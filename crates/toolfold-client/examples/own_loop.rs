//! An agent with its own HTTP client and loop, a config's servers, and a tool of its own.
//!
//! ```sh
//! OPENAI_API_KEY=... cargo run -p toolfold-client --example own_loop -- mcp.json MODEL 'What time is it?'
//! ```

use std::{env, time::SystemTime};

use anyhow::Context;
use serde::de::IgnoredAny;
use serde_json::json;
use toolfold_client::{Api, Conversation, Options, Output, Risk, Servers, Tools};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [config, model, message] = &arguments[..] else {
        anyhow::bail!("usage: own_loop CONFIG MODEL MESSAGE");
    };
    let key = env::var("OPENAI_API_KEY").context("OPENAI_API_KEY")?;

    let now = json!({ "name": "now", "description": "Tell the time.", "annotations": { "readOnlyHint": true } });
    let tell = |_: IgnoredAny| async { Output::text(httpdate::fmt_http_date(SystemTime::now())) };
    let clock = Tools::new("clock").with_tool(&now, tell)?;
    let session = Servers::from_file(config)?.with_tools(clock).connect().await?;

    #[expect(clippy::disallowed_methods, reason = "the author brings a client of their own")]
    let http = reqwest::Client::new();
    let mut conversation = Conversation::new(&session, Options::new(Api::Responses))?;
    conversation.say(message)?;
    loop {
        let body = conversation.request(&json!({ "model": model }))?;
        let request = http.post("https://api.openai.com/v1/responses").bearer_auth(&key);
        let response = request.header("content-type", "application/json").body(body).send().await?;
        let reply = conversation.receive(&response.text().await?)?;
        if reply.calls.is_empty() {
            println!("{}", reply.text);
            break;
        }
        let (reads, others): (Vec<_>, Vec<_>) =
            reply.calls.into_iter().partition(|call| call.risk() == Risk::Read);
        for call in &others {
            conversation.answer(call, Output::error("This agent may only read."))?;
        }
        conversation.run_all(&reads).await?;
    }
    session.close().await;
    Ok(())
}
