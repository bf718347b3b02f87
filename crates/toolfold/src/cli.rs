//! The command line: which commands there are.

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{commands, context::Context};

/// Folds your MCP servers behind one, which shows the model a line per group of tools and loads
/// only what it needs.
#[derive(Parser)]
#[command(name = "toolfold", version)]
pub(crate) struct Cli {
    /// The config file [default: config.json in Toolfold's config folder, or in TOOLFOLD_HOME]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Move your hosts' servers behind Toolfold, or back
    Init(commands::init::Args),
    /// Add a server to the config
    Add(commands::add::Args),
    /// Remove servers from the config
    Remove(commands::remove::Args),
    /// Print the JSON Schema of the config
    Schema,
    /// Be the one MCP server of a host
    Serve(commands::serve::Args),
    /// Fetch and store every server's catalog
    Sync(commands::sync::Args),
    /// Show the groups of tools, with what each costs
    Groups(commands::groups::Args),
    /// Talk to a model that has your servers' tools
    Chat(commands::chat::Args),
    /// Show how tool definitions have changed since they were approved
    Diff(commands::diff::Args),
    /// Accept new and changed tool definitions
    Approve(commands::approve::Args),
    /// Log in to a remote server
    Login(commands::login::Args),
    /// Delete a remote server's tokens
    Logout(commands::logout::Args),
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(args) => commands::init::run(args, context).await,
            Self::Add(args) => commands::add::run(args, context).await,
            Self::Remove(args) => commands::remove::run(args, context).await,
            Self::Schema => commands::schema::run(),
            Self::Serve(args) => commands::serve::run(args, context).await,
            Self::Sync(args) => commands::sync::run(args, context).await,
            Self::Groups(args) => commands::groups::run(args, context).await,
            Self::Chat(args) => commands::chat::run(args, context).await,
            Self::Diff(args) => commands::diff::run(args, context).await,
            Self::Approve(args) => commands::approve::run(args, context).await,
            Self::Login(args) => commands::login::run(args, context).await,
            Self::Logout(args) => commands::logout::run(args, context).await,
        }
    }
}
