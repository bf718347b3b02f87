//! The command line: which commands there are.

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{commands, context::Context};

const GUIDE: &str = "\
Getting started:
  toolfold demo      see it work on an example server
  toolfold report    see what your own servers cost
  toolfold init      switch your hosts over; `toolfold init --undo` goes back

Environment:
  TOOLFOLD_HOME      one folder for the config, the cache and the state
  TOOLFOLD_LOG       what goes to stderr: error, warn (the default), info or debug
  NO_COLOR           no colour and no progress";

/// Folds your MCP servers behind one, which shows the model a line per group of tools and loads
/// only what it needs.
#[derive(Parser)]
#[command(name = "toolfold", version, after_help = GUIDE)]
pub(crate) struct Cli {
    /// The config file [default: config.json in Toolfold's config folder, or in TOOLFOLD_HOME]
    #[arg(long, global = true, display_order = 100, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// See one question answered through the proxy, with the tokens of each step
    Demo,
    /// The MCP server behind the demo
    #[command(hide = true)]
    ExampleServer,
    /// Count what your tools cost, direct and folded; works before `init`, and changes nothing
    Report(commands::report::Args),
    /// Move your hosts' servers behind Toolfold, or back
    Init(commands::init::Args),
    /// Show each server's state, tools and hosts
    List(commands::list::Args),
    /// Show the most recent calls, without their arguments
    Log(commands::log::Args),
    /// Add a server to the config
    Add(commands::add::Args),
    /// Remove servers from the config
    Remove(commands::remove::Args),
    /// Switch servers on again
    Enable(commands::switch::Args),
    /// Switch servers off, and keep their settings
    Disable(commands::switch::Args),
    /// Let tools run unasked, or take that back
    Allow(commands::allow::Args),
    /// Print the JSON Schema of the config
    Schema,
    /// Be the one MCP server of a host, or with --http of a team
    Serve(commands::serve::Args),
    /// Fetch and store every server's listing
    Sync(commands::sync::Args),
    /// Test each server, and say how to fix what is wrong
    Doctor(commands::doctor::Args),
    /// Find tools, ranked as they are for a model
    Search(commands::shell::search::Args),
    /// Show a tool's definition, or a group's tools
    Show(commands::shell::show::Args),
    /// Run a tool
    Call(commands::shell::call::Args),
    /// Show the groups of tools, with what each costs
    Groups(commands::groups::Args),
    /// Talk to a model that has your servers' tools
    Chat(commands::chat::Args),
    /// Show how tool definitions have changed since they were approved
    Diff(commands::diff::Args),
    /// Accept new and changed tool definitions
    Approve(commands::approve::Args),
    /// Make, list and revoke the tokens of a gateway's callers
    Token(commands::token::Args),
    /// Encrypt what Redis holds with the first of `gateway.encryptionKeys`
    Rekey(commands::rekey::Args),
    /// Log in to a remote server
    Login(commands::login::Args),
    /// Delete a remote server's tokens
    Logout(commands::logout::Args),
    /// Print a completion script for a shell
    Completions(commands::completions::Args),
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo => commands::demo::run().await,
            Self::ExampleServer => commands::demo::example_server::run().await,
            Self::Report(args) => commands::report::run(args, context).await,
            Self::Doctor(args) => commands::doctor::run(args, context).await,
            Self::Search(args) => commands::shell::search::run(args, context).await,
            Self::Show(args) => commands::shell::show::run(args, context).await,
            Self::Call(args) => commands::shell::call::run(args, context).await,
            Self::Completions(args) => commands::completions::run(&args),
            Self::Init(args) => commands::init::run(args, context).await,
            Self::Add(args) => commands::add::run(args, context).await,
            Self::Remove(args) => commands::remove::run(args, context).await,
            Self::List(args) => commands::list::run(args, context).await,
            Self::Log(args) => commands::log::run(&args, context),
            Self::Enable(args) => commands::switch::enable(&args, context),
            Self::Disable(args) => commands::switch::disable(&args, context),
            Self::Allow(args) => commands::allow::run(args, context).await,
            Self::Schema => commands::schema::run(),
            Self::Serve(args) => commands::serve::run(args, context).await,
            Self::Sync(args) => commands::sync::run(args, context).await,
            Self::Groups(args) => commands::groups::run(args, context).await,
            Self::Chat(args) => commands::chat::run(args, context).await,
            Self::Diff(args) => commands::diff::run(args, context).await,
            Self::Token(args) => commands::token::run(args, context).await,
            Self::Rekey(args) => commands::rekey::run(&args, context).await,
            Self::Approve(args) => commands::approve::run(args, context).await,
            Self::Login(args) => commands::login::run(args, context).await,
            Self::Logout(args) => commands::logout::run(args, context).await,
        }
    }
}
