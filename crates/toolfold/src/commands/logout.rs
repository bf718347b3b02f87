//! `toolfold logout`: deletes a server's tokens.

use std::process::ExitCode;

use anyhow::Context as _;
use toolfold_runtime::oauth;

use crate::{
    context::{Context, chosen_servers},
    terminal,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The server's name in the config
    server: String,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let engine = context.engine().await?;
    let config = engine.config();
    for name in chosen_servers(&config, &[args.server])? {
        let had_login = oauth::logout(&engine, &config.servers[&name])
            .await
            .with_context(|| format!("cannot log out of {name}"))?;
        let state = if had_login { "Logged out of" } else { "There is no login for" };
        terminal::print(format_args!("{state} {name}."))?;
    }
    Ok(ExitCode::SUCCESS)
}
