//! `toolfold doctor`: starts every server, and says what is wrong and how to fix it.

mod hosts;
mod starts;

use std::process::ExitCode;

use console::style;
use serde::Serialize;
use serde_json::json;
use toolfold_core::{Filter, Server};
use toolfold_runtime::{Endpoint, Engine, ServerConfig, SyncReport};

use self::starts::SLOW_START;
use crate::{
    context::{Context, chosen_servers},
    terminal::{self, counted, safe},
};

#[derive(clap::Args)]
#[command(after_help = "Exits 1 if the config cannot be read or a server gives no listing.")]
pub(crate) struct Args {
    /// The servers to test [default: all]
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Checkup {
    name: String,
    /// `None` if it gave no listing.
    tools: Option<usize>,
    seconds: f64,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    problem: String,
    fix: String,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let engine = context.engine().await?;
    let (config, session) = (engine.config(), engine.session(None)?);
    let reports = starts::time(&session, &chosen_servers(&config, &args.servers)?).await;
    let catalog = session.catalog();
    let mut checkups = Vec::new();
    for report in reports {
        let settings = &config.servers[&report.server];
        let findings = match (&report.outcome, catalog.server(&report.server)) {
            (Ok(_), Some(server)) => examine(&engine, settings, server, &report).await,
            (outcome, _) => {
                let problem = outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
                vec![Finding::new(problem, remedy(settings))]
            }
        };
        let (tools, seconds) = (report.outcome.ok(), report.elapsed.as_secs_f64());
        checkups.push(Checkup { name: report.server, tools, seconds, findings });
    }
    engine.close().await;

    let clash =
        |problem| Finding::new(problem, "remove `\"prefix\": false` from one of the servers");
    let clashes: Vec<_> = catalog.clashes().into_iter().map(clash).collect();
    let hosts =
        if args.servers.is_empty() { hosts::examine(context, &catalog).await } else { Vec::new() };
    let working = checkups.iter().filter(|checkup| checkup.tools.is_some()).count();
    let is_ok = working == checkups.len();
    if args.json {
        let all = json!({"version": 1, "ok": is_ok, "servers": checkups, "findings": clashes, "hosts": hosts});
        terminal::print_json(&format!("{all:#}"))?;
    } else {
        let width = checkups.iter().map(|checkup| checkup.name.len()).max().unwrap_or_default();
        checkups.iter().try_for_each(|checkup| checkup.print(width))?;
        clashes.iter().try_for_each(Finding::print)?;
        if !hosts.is_empty() {
            terminal::print(format_args!("{}  hosts", style("warn").yellow()))?;
            hosts.iter().try_for_each(Finding::print)?;
        }
        let (servers, path) = (counted(checkups.len(), "server"), context.config_path());
        terminal::print(format_args!("{working} of {servers} working, from {}.", path.display()))?;
    }
    Ok(if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Checkup {
    fn print(&self, width: usize) -> std::io::Result<()> {
        let Some(tools) = self.tools else {
            terminal::print(format_args!("{}  {}", style("FAIL").red().bold(), self.name))?;
            return self.findings.iter().try_for_each(Finding::print);
        };
        let state =
            if self.findings.is_empty() { style("ok  ").green() } else { style("warn").yellow() };
        let (name, tools, seconds) = (&self.name, counted(tools, "tool"), self.seconds);
        terminal::print(format_args!("{state}  {name:width$}  {tools} in {seconds:.1} s"))?;
        self.findings.iter().try_for_each(Finding::print)
    }
}

impl Finding {
    fn new(problem: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { problem: problem.into(), fix: fix.into() }
    }

    fn print(&self) -> std::io::Result<()> {
        let problem = safe(&self.problem).replace(['\r', '\n'], " ");
        terminal::print(format_args!(
            "      {problem}\n      {} {}",
            style("fix:").bold(),
            safe(&self.fix)
        ))
    }
}

/// What to try for a server that gave no listing, beyond what its own reason says.
fn remedy(settings: &ServerConfig) -> String {
    let advice = match &settings.endpoint {
        _ if settings.fault().is_some() => "correct its entry",
        Err(_) => "give it what it lacks, where your host starts Toolfold as well as here",
        Ok(Endpoint::Remote { .. }) => {
            "check its `url` and `headers`, and that the address can be reached from here"
        }
        Ok(Endpoint::Rest(_)) => {
            "check that its `openapi` is the document itself, in JSON or YAML, and not a page about it"
        }
        Ok(Endpoint::Process { command, .. }) => match command.as_str() {
            "npx" | "node" => {
                "check that Node.js is installed, then its `args` and `env` by running it by hand"
            }
            "uvx" | "uv" => {
                "check that uv is installed, then its `args` and `env` by running it by hand"
            }
            line if line.contains(" -") => {
                "put only the program in `command`, and the rest in `args`"
            }
            "docker" => "check that Docker is running, and that its `args` have `-i` and no `-t`",
            _ => {
                "check its `command`, `args` and `env` by running it by hand; it must speak MCP on stdout"
            }
        },
    };
    format!("{advice}. `toolfold remove {}` drops it", settings.name)
}

/// What is amiss with a server that works.
async fn examine(
    engine: &Engine,
    settings: &ServerConfig,
    server: &Server,
    report: &SyncReport,
) -> Vec<Finding> {
    let name = &settings.name;
    let fix = match settings.endpoint {
        Ok(Endpoint::Rest(_)) => {
            "correct a copy of its document, or tell its author; the rest works"
        }
        _ => "update the server, or tell its author; the rest of it works",
    };
    let warning = |text: &String| Finding::new(text, fix);
    let mut findings: Vec<_> = report.warnings.iter().map(warning).collect();
    if server.tools().is_empty() {
        findings.push(Finding::new(
            "it has no tools for the model",
            "if it should, check its `only` and `deny`",
        ));
    }
    let rules = &settings.rules;
    let pins = rules.pin.iter().map(|pattern| ("pin", pattern));
    let allowed = rules.allow.iter().map(|pattern| ("allow", pattern));
    let corrected = rules.risk.iter().map(|(pattern, _)| ("risk", pattern));
    for (key, pattern) in pins.chain(allowed).chain(corrected) {
        let matcher = Filter { only: Some(vec![pattern.clone()]), deny: Vec::new() };
        if !server.tools().iter().any(|tool| matcher.admits(name, tool.name())) {
            let problem = format!("\"{pattern}\" in its `{key}` matches no tool");
            findings.push(Finding::new(problem, format!("`toolfold show {name}` lists the names")));
        }
    }
    let changes = engine.changes(name).await.unwrap_or_default().len();
    if changes > 0 {
        let problem = format!("{} since it was approved", counted(changes, "change"));
        let fix = format!("read `toolfold diff {name}`, then run `toolfold approve {name}`");
        findings.push(Finding::new(problem, fix));
    }
    if report.elapsed > SLOW_START {
        let fix =
            "if it is fetched at each start, install it; `\"idleSeconds\": 0` keeps it running";
        findings.push(Finding::new(
            "it starts so slowly that a host may give up on the first call",
            fix,
        ));
    }
    findings
}
