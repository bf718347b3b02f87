//! An MCP proxy that shows the model a line per group of tools and loads only what it needs.

mod cli;
mod commands;
mod context;
mod ending;
mod gateway;
mod proxy;
mod terminal;
mod tokens;
mod usage;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;
use tracing::level_filters::LevelFilter;

use crate::{
    cli::{Cli, Command},
    context::Context,
};

fn main() -> ExitCode {
    #[cfg(feature = "scripts")]
    toolfold_client::isolate_scripts();
    let cli = Cli::parse();
    let level = std::env::var("TOOLFOLD_LOG").ok().and_then(|level| level.parse().ok());
    log_to_stderr(level.unwrap_or(LevelFilter::WARN));
    run(cli).unwrap_or_else(|error| {
        terminal::note(terminal::safe(&format!("toolfold: {error:#}")));
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let mut runtime = match &cli.command {
        Command::Serve(args) if args.is_gateway() => Builder::new_multi_thread(),
        // One thread is the cheapest way to relay: no message is handed from one thread to another.
        _ => Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    let context = Context::new(cli.config)?;
    let handles = ending::Handles::of(&cli.command);
    let outcome = runtime.block_on(ending::after_renewals(cli.command.run(&context), handles));
    // A thread that is blocked reading a terminal would otherwise keep us alive.
    runtime.shutdown_background();
    outcome
}

/// Only our own crates are heard: the libraries' messages may hold URLs and tokens.
fn log_to_stderr(level: LevelFilter) {
    use tracing_subscriber::{filter::Targets, fmt, prelude::*};

    let lines =
        fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("toolfold", level))
        .init();
}
