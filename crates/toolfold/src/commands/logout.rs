//! `toolfold logout`: deletes a server's tokens, or all those of a gateway's caller.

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
    #[arg(required_unless_present = "caller")]
    server: Option<String>,
    /// Instead, delete every login of this caller of a gateway, named as in its audit
    #[arg(long, value_name = "NAME", conflicts_with = "server")]
    caller: Option<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let engine = context.engine().await?;
    let config = engine.config();
    if let Some(caller) = &args.caller {
        let deleted = oauth::delete_logins_of(engine.store(), caller).await;
        engine.store().finish().await;
        let count = deleted.with_context(|| format!("cannot delete the logins of {caller}"))?;
        terminal::print(match count {
            0 => format!("{caller} has no logins. A named token calls as token:NAME."),
            1 => format!("Deleted the login of {caller}."),
            _ => format!("Deleted the {count} logins of {caller}."),
        })?;
    } else {
        let name = &chosen_servers(&config, args.server.as_slice())?[0];
        let had_login = oauth::logout(&engine, &config.servers[name])
            .await
            .with_context(|| format!("cannot log out of {name}"))?;
        let state = if had_login { "Logged out of" } else { "There is no login for" };
        terminal::print(format_args!("{state} {name}."))?;
    }
    Ok(ExitCode::SUCCESS)
}
