//! `toolfold init`: moves hosts' servers behind Toolfold, or back.

mod diff;
mod hybrid;
mod listing;
pub(super) mod summary;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use toolfold_hosts::{
    Folders, HOSTS, Journal, KnownHost, Launcher, Placement, Plan, Reach, Situation, Survey, Undo,
    urls_needing_login,
};

use self::diff::diff;
use self::listing::{Failures, list_and_plan};
use self::summary::{Detail, from_home};
use super::scratch_home::ScratchHome;
use crate::context::Context;
use crate::terminal::{self, counted, safe};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Change the files without asking; this alone downloads nothing
    #[arg(short, long)]
    yes: bool,
    /// Say what would change, and change nothing; your own servers are started, to list their tools
    #[arg(long)]
    dry_run: bool,
    /// Show every detail, and the lines that change in each file
    #[arg(long)]
    diff: bool,
    /// Only this host; may be repeated [default: every host that is found]
    #[arg(long = "host", value_name = "NAME", value_delimiter = ',', value_parser = host_names())]
    hosts: Vec<String>,
    /// Also fold the current project's shared servers, and add rules to its shared files
    #[arg(long)]
    project: bool,
    /// Move this server even though a hook or rule of yours would stop applying; may be repeated
    #[arg(long, value_name = "SERVER")]
    force: Vec<String>,
    /// Also search by meaning, which downloads a 23 MB model
    #[arg(long, conflicts_with_all = ["dry_run", "undo"])]
    hybrid: bool,
    /// Put the servers back: byte for byte, or around the edits that you have made since
    #[arg(long)]
    undo: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let hosts: Vec<&KnownHost> = HOSTS
        .iter()
        .filter(|host| args.hosts.is_empty() || args.hosts.iter().any(|name| name == host.name))
        .collect();
    let journal = Journal::read(&context.home)?;
    if args.undo {
        return undo(&args, journal, &hosts);
    }
    let folders = Folders::of_process()?;
    let launcher = Launcher::new(&context.config_path(), &context.home, &folders)?;
    let reach = if args.project { Reach::Project } else { Reach::User };
    let survey = Survey::take(&hosts, &folders, reach, &launcher);
    let locked = urls_needing_login(&survey).await?;
    let placement = Placement::make(Situation {
        survey: &survey,
        launcher: &launcher,
        journal: &journal,
        locked: &locked,
        forced: &args.force,
    })?;
    let (home, all, mut failures) = (&context.home, placement.startable(), Failures::new());
    let (mut plan, trial) = if args.yes && !args.dry_run {
        (list_and_plan(&placement, &all, home.clone(), &mut failures).await?, None)
    } else {
        // A server's first listing becomes its baseline, so nothing is stored before a yes.
        let (scratch, own) = (ScratchHome::copy_of(home)?, placement.startable_unasked());
        let plan = list_and_plan(&placement, &own, scratch.home(), &mut failures).await?;
        (plan, Some((scratch.into_new_listings(home), own)))
    };
    show(&args, &plan)?;
    say_failures(&plan, &failures);
    if let Some((_, own)) = &trial {
        say_waiting(&plan, &(&all - own))?;
    }
    if launcher.is_in_a_cache() && !plan.files.is_empty() {
        terminal::note(
            "This copy of Toolfold is in a package cache. If that is cleared, install Toolfold and run `toolfold init` again.",
        );
    }
    for fault in &survey.faults {
        terminal::note(safe(&format!(
            "toolfold: {fault}\n  It is left untouched, with the servers that depend on it."
        )));
    }
    if plan.is_empty() && args.hybrid {
        hybrid::set_up(context).await?;
    } else if plan.is_empty() {
        terminal::print(if plan.report.is_empty() {
            "No host has a server left to move. Nothing to change."
        } else {
            "Nothing to change."
        })?;
    } else if args.dry_run {
        say_dry_run(&args)?;
    } else {
        if let Some((listings, _)) = trial {
            if !confirm(&plan)? {
                return Ok(declined());
            }
            listings.store();
            let said = failures.clone();
            let informed = list_and_plan(&placement, &all, home.clone(), &mut failures).await?;
            failures.retain(|server, _| !said.contains_key(server));
            say_failures(&informed, &failures);
            if !outcome(&informed).eq(outcome(&plan)) {
                terminal::print("Now that their tools are known, the plan has changed:")?;
                show(&args, &informed)?;
                if informed.is_empty() || !confirm(&informed)? {
                    return Ok(declined());
                }
            }
            plan = informed;
        }
        let is_first = journal.hosts().next().is_none();
        let backups = safe(&from_home(&journal.apply(&plan)?));
        terminal::print(format_args!(
            "Changed {}; the backups are in {backups}.\nRestart your hosts. `toolfold init --undo` goes back.",
            counted(plan.files.len(), "file")
        ))?;
        if args.hybrid || (is_first && hybrid::offer(&args, context)?) {
            hybrid::set_up(context).await?;
        }
    }
    Ok(if survey.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Each file that `plan` changes, with its new text.
fn outcome(plan: &Plan) -> impl Iterator<Item = (&Path, Option<&str>)> {
    plan.files.iter().map(|file| (file.change.path.as_path(), file.change.after.as_deref()))
}

fn declined() -> ExitCode {
    terminal::note("Nothing was changed. --yes goes ahead without asking.");
    ExitCode::FAILURE
}

fn say_failures(plan: &Plan, failures: &Failures) {
    for (server, reason) in failures.iter().filter(|(server, _)| plan.startable.contains(*server)) {
        terminal::note(safe(&format!("toolfold: {server}: {reason}")));
    }
}

fn say_waiting(plan: &Plan, waiting: &BTreeSet<String>) -> io::Result<()> {
    let moving: Vec<_> = waiting.intersection(&plan.startable).map(String::as_str).collect();
    if moving.is_empty() {
        return Ok(());
    }
    terminal::print(safe(&format!("Started only after a yes: {}.", moving.join(", "))))
}

fn show(args: &Args, plan: &Plan) -> io::Result<()> {
    if args.diff {
        show_all(plan)
    } else {
        summary::short(plan).iter().try_for_each(terminal::print)
    }
}

fn show_all(plan: &Plan) -> io::Result<()> {
    plan.files.iter().try_for_each(|file| terminal::print(diff(&file.change)))?;
    summary::lines(plan, Detail::Everything).iter().try_for_each(terminal::print)
}

fn say_dry_run(args: &Args) -> io::Result<()> {
    let more = if args.diff { "" } else { " --diff shows each line that would." };
    terminal::print(format_args!("This was a dry run; nothing was changed.{more}"))
}

fn confirm(plan: &Plan) -> io::Result<bool> {
    let files = counted(plan.files.len(), "file");
    loop {
        match ask(&format!("Change {files}? [y/N, or d for the diff]"))?.as_str() {
            "d" | "diff" => show_all(plan)?,
            answer => return Ok(matches!(answer, "y" | "yes")),
        }
    }
}

/// The answer in lower case; it is empty at the end of the input.
fn ask(question: &str) -> io::Result<String> {
    write!(io::stderr(), "{question} ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    // Only a terminal echoes the end of the line.
    if !io::stdin().is_terminal() {
        writeln!(io::stderr())?;
    }
    Ok(answer.trim().to_lowercase())
}

fn undo(args: &Args, journal: Journal, hosts: &[&KnownHost]) -> anyhow::Result<ExitCode> {
    let undo = Undo::plan(journal, &hosts.iter().map(|host| host.name).collect::<Vec<_>>())?;
    for change in &undo.changes {
        let verb = if change.after.is_some() { "restores" } else { "removes" };
        let brief = || safe(&format!("{verb} {}", from_home(&change.path)));
        terminal::print(if args.diff { diff(change) } else { brief() })?;
    }
    undo.notes.iter().try_for_each(|note| terminal::print(safe(note)))?;
    if undo.is_empty() {
        terminal::print("Nothing to undo.")?;
    } else if args.dry_run {
        say_dry_run(args)?;
    } else {
        undo.apply()?;
        terminal::print(format_args!(
            "Restored {}. Restart your hosts.",
            counted(undo.changes.len(), "file")
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn host_names() -> PossibleValuesParser {
    PossibleValuesParser::new(HOSTS.iter().map(|host| host.name).collect::<BTreeSet<_>>())
}
