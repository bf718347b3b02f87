//! `toolfold serve`: the proxy, or with `--http` the gateway.

use std::{io::IsTerminal, process::ExitCode};

use tokio_util::task::AbortOnDropHandle;
use toolfold_core::Mode;
use toolfold_runtime::{Config, Engine, UnknownProfile, check_for_recursion};
use toolfold_wire::host::serve_stdio;

use crate::{
    context::Context,
    gateway,
    proxy::{self, Proxy, config_faults},
    usage::Recorder,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What the host's tool list holds: auto, fold, grow or flat [default: the config's, or auto]
    #[arg(long)]
    mode: Option<Mode>,
    /// Serve only the servers and tools of this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Be a gateway: serve Streamable HTTP at /mcp on this address, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDRESS")]
    http: Option<String>,
    /// Ask for no token, which is allowed only on loopback
    #[arg(long, requires = "http")]
    no_auth: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let adjust = |config| args.adjust(config);
    let load = || args.adjust(context.config()?);
    // A gateway's operator sees why it does not start, and a host's user does not.
    let config = match args.is_gateway() {
        true => adjust(Config::load(&context.config_path())?)?,
        false if std::io::stdin().is_terminal() => load()?,
        false => load().unwrap_or_else(|fault| {
            config_faults::stand_in(context.config_path(), args.profile.as_deref(), &fault)
        }),
    };
    check_for_recursion(&config)?;
    let max_message_bytes = config.max_message_bytes;
    let engine = Engine::open(config, context.home.clone()).await;
    let store = engine.store().clone();
    let _tidying =
        AbortOnDropHandle::new(tokio::spawn(
            async move { store.keep_deleting_expired_results().await },
        ));
    if let Some(address) = &args.http {
        let options =
            gateway::Options { address, profile: args.profile.as_deref(), is_open: args.no_auth };
        tokio::select! {
            served = gateway::serve(&engine, options) => served?,
            () = proxy::follow_config(&engine, adjust) => {}
        }
        return Ok(ExitCode::SUCCESS);
    }
    let session = engine.session(args.profile.as_deref())?;
    let recorder = Recorder::start(&session, args.profile.clone());
    let proxy = Proxy::for_one_host(session);
    // The first to end ends the others, which hold nothing that must be finished.
    tokio::select! {
        served = serve_stdio(proxy, max_message_bytes) => served?,
        signalled = proxy::termination() => signalled?,
        () = proxy::follow_config(&engine, adjust) => {}
    }
    tokio::join!(recorder.finish(), engine.close());
    let has_served = !config_faults::is_stand_in(&engine.config());
    Ok(if has_served { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Args {
    pub(crate) fn is_gateway(&self) -> bool {
        self.http.is_some()
    }

    fn adjust(&self, mut config: Config) -> anyhow::Result<Config> {
        config.mode = self.mode.unwrap_or(config.mode);
        if self.is_gateway() {
            // They hold the collector's key.
            for signal in ["", "TRACES_", "METRICS_", "LOGS_"] {
                config.withhold(&format!("OTEL_EXPORTER_OTLP_{signal}HEADERS"));
            }
        }
        // What the profile leaves out is never loaded.
        if let Some(name) = &self.profile {
            config.profiles.retain(|other, _| other == name);
            let profile = config.profiles.get(name).ok_or_else(|| UnknownProfile(name.clone()))?;
            config
                .servers
                .retain(|server, _| profile.servers.as_ref().is_none_or(|it| it.contains(server)));
        }
        Ok(config)
    }
}
