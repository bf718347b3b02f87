//! Gives every caller a login of their own, through the same surface as the gateway's pages.

use std::{net::SocketAddr, path::Path, sync::Arc};

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolfold_runtime::{
    Caller, Config, Engine, Home,
    oauth::{CallerLogins, LoginHolder, Proof},
};
use toolfold_wire::{Signer, http::Url, random_token};

use crate::messages;

/// The upstream serves this path only with a token.
pub(crate) const PROTECTED_PATH: &str = "/protected";
/// Each login ends with a quarter of a second of waiting.
const LOGINS_AT_ONCE: usize = 64;

pub(crate) async fn log_in_all(home: &Path, tokens: &[String]) -> anyhow::Result<()> {
    let engine = Engine::open(Config::load(&home.join("config.json"))?, Home::at(home)).await;
    let logins = tokens.iter().enumerate().map(|(number, token)| log_in(&engine, number, token));
    stream::iter(logins).buffer_unordered(LOGINS_AT_ONCE).try_collect::<()>().await?;
    engine.close().await;
    Ok(())
}

/// The upstream's answer as a provider of logins, unless the request is one for it to serve.
pub(crate) fn answer(head: &str) -> Option<String> {
    let path = head.split(' ').nth(1)?;
    let reply = |status: &str, body: Value| {
        Some(messages::with_json(&format!("HTTP/1.1 {status}\r\n"), &body.to_string()))
    };
    match path {
        "/mcp" | "/big" => None,
        PROTECTED_PATH if messages::header(head, "authorization").is_some() => None,
        PROTECTED_PATH => reply("401 Unauthorized", json!({})),
        "/register" => reply("201 Created", json!({"client_id": "gateway"})),
        "/token" => {
            let [access, refresh] = [random_token(), random_token()];
            let tokens =
                json!({"access_token": access, "refresh_token": refresh, "expires_in": 3600});
            reply("200 OK", tokens)
        }
        _ => reply("404 Not Found", json!({})),
    }
}

/// The config with `tracker` at the path that needs a login.
pub(crate) fn protected_config(upstream: SocketAddr) -> String {
    let servers = json!({"tracker": {"url": format!("http://{upstream}{PROTECTED_PATH}")}});
    json!({"mode": "fold", "mcpServers": servers}).to_string()
}

async fn log_in(engine: &Engine, number: usize, token: &str) -> anyhow::Result<()> {
    let proof = Proof::Token(Sha256::digest(token).into());
    let holder = LoginHolder::new(proof, Url::parse("http://127.0.0.1/logins")?, String::new());
    let caller = Caller {
        name: format!("token:caller-{number}"),
        logins: Some(Arc::new(holder)),
        signer: Signer::new(b"nothing is signed"),
    };
    let logins = CallerLogins::of(&engine.caller_session(caller, None)?).context("no caller")?;
    let page = Url::parse(&logins.begin("tracker").await?)?;
    let (_, state) = page.query_pairs().find(|it| it.0 == "state").context("no state")?;
    logins.finish(&format!("/logins/callback/tracker?code=approved&state={state}")).await?;
    Ok(())
}
