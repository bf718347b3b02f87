//! `toolfold login`: OAuth for one remote server, in a browser here or on another machine.

mod callback;

use std::{env, process::ExitCode, time::Duration};

use anyhow::{Context as _, anyhow};
use toolfold_runtime::{
    Engine, Home, ServerConfig,
    config::GrantType,
    oauth::{self, Flow, LoggedIn, LoginError, Storage},
};

use self::callback::Callbacks;
use crate::{
    context::{Context, chosen_servers},
    terminal,
};

/// Providers keep a pending authorization for about this long.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The server's name in the config
    server: String,
    /// Only print the address to open. Over SSH this is the default
    #[arg(long)]
    no_browser: bool,
    /// Keep the tokens in an owner-only file. With TOOLFOLD_HOME this is the default
    #[arg(long)]
    no_keyring: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let engine = context.engine().await?;
    let config = engine.config();
    let names = chosen_servers(&config, std::slice::from_ref(&args.server))?;
    let server = &config.servers[&names[0]];
    let finished = if server.oauth.grant == GrantType::ClientCredentials {
        oauth::log_in_service_account(&engine, server).await.map_err(Into::into)
    } else {
        in_browser(&engine, server, &args).await
    };
    let place = match finished.with_context(|| format!("cannot log in to {}", server.name))?.storage
    {
        Storage::Keyring => "the system keyring".to_owned(),
        Storage::Store if !engine.store().is_local() => "the shared store".to_owned(),
        Storage::Store => context.home.state().join("logins").display().to_string(),
    };
    terminal::print(format_args!("Logged in to {}. Its tokens are in {place}.", server.name))?;

    // A running proxy takes the catalog from the store. The login stands even if listing fails.
    super::sync::sync(&engine.session(None)?, &names).await?;
    engine.close().await;
    Ok(ExitCode::SUCCESS)
}

async fn in_browser(
    engine: &Engine,
    server: &ServerConfig,
    args: &Args,
) -> anyhow::Result<LoggedIn> {
    let mut callbacks = Callbacks::listen(server.oauth.callback_port).await?;
    let flow = Flow::begin(engine, server, callbacks.redirect_uri()).await?;
    invite(&flow, server, args)?;
    let is_self_contained = env::var_os(Home::VARIABLE).is_some_and(|it| !it.is_empty());
    let wanted = if args.no_keyring || is_self_contained || !engine.store().is_local() {
        Storage::Store
    } else {
        Storage::Keyring
    };
    let finished = tokio::time::timeout(PATIENCE, finish(&flow, &mut callbacks, wanted)).await;
    callbacks.close().await;
    finished.map_err(|_| anyhow!("no answer came in {} s", PATIENCE.as_secs()))?
}

fn invite(flow: &Flow, server: &ServerConfig, args: &Args) -> anyhow::Result<()> {
    terminal::note(format_args!("To log in to {}, open this address:\n", server.name));
    terminal::print(flow.url())?;
    terminal::note(
        "\nIf the browser is on another machine, it ends on a page that does not load. Paste that \
         page's address here.",
    );
    // An editor's remote terminal sets BROWSER to a program that reaches the user's own machine.
    let is_remote = env::var_os("SSH_CONNECTION").is_some() && env::var_os("BROWSER").is_none();
    if !args.no_browser && !is_remote {
        let url = flow.url().to_owned();
        // Opening waits for a text browser to exit. If it fails, the address has been printed.
        std::thread::spawn(move || webbrowser::open(&url).ok());
    }
    Ok(())
}

/// Any page or program can reach the port, so what does not answer this flow does not end it.
async fn finish(
    flow: &Flow,
    callbacks: &mut Callbacks,
    wanted: Storage,
) -> anyhow::Result<LoggedIn> {
    loop {
        let callback = callbacks.next().await?;
        match flow.finish(&callback.address, wanted).await {
            Ok(logged_in) => {
                callback.accept();
                return Ok(logged_in);
            }
            Err(error @ LoginError::ForeignCallback) => callback.reject(&error),
            Err(error) => return Err(error.into()),
        }
    }
}
