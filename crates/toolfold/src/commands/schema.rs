//! `toolfold schema`: prints the JSON Schema of the config.

use std::process::ExitCode;

use toolfold_runtime::config::SCHEMA;

use crate::terminal;

pub(crate) fn run() -> anyhow::Result<ExitCode> {
    terminal::print(SCHEMA.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
