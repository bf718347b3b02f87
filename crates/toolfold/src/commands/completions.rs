//! `toolfold completions`: a script that completes commands and flags.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{cli::Cli, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Load it from your shell's start-up file:
  bash, zsh   source <(toolfold completions bash)    # or zsh
  fish        toolfold completions fish | source
  PowerShell  toolfold completions powershell | Out-String | Invoke-Expression")]
pub(crate) struct Args {
    /// The shell to write it for
    shell: Shell,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "toolfold", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(ExitCode::SUCCESS)
}
