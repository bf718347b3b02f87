//! Checks the hosts that use Toolfold: whatever `toolfold init` would now change in them is a finding.

use std::collections::BTreeSet;

use toolfold_core::Catalog;
use toolfold_hosts::{
    Folders, HOSTS, Journal, Launcher, Note, Placement, Reach, Section, Situation, Survey,
    urls_needing_login,
};

use super::Finding;
use crate::commands::init::summary::from_home;
use crate::context::Context;

/// Starts no server. `catalog` has the tools of those in the config.
pub(super) async fn examine(context: &Context, catalog: &Catalog) -> Vec<Finding> {
    findings(context, catalog).await.unwrap_or_else(|error| {
        vec![Finding::new(
            format!("the hosts cannot be checked: {error:#}"),
            "correct that, and run this again",
        )]
    })
}

async fn findings(context: &Context, catalog: &Catalog) -> anyhow::Result<Vec<Finding>> {
    let folders = Folders::of_process()?;
    let launcher = Launcher::new(&context.config_path(), &context.home, &folders)?;
    let journal = Journal::read(&context.home)?;
    let all = Survey::take(&Vec::from_iter(HOSTS), &folders, Reach::User, &launcher);
    let connected = all.connections(&launcher, &journal).into_iter().map(|it| it.host);
    let is_own_config = journal.is_for(&context.config_path());
    let names: BTreeSet<_> = connected.chain(journal.hosts().filter(|_| is_own_config)).collect();
    let hosts: Vec<_> = HOSTS.iter().filter(|host| names.contains(host.name)).collect();
    if hosts.is_empty() {
        return Ok(Vec::new());
    }
    let survey = Survey::take(&hosts, &folders, Reach::User, &launcher);
    let locked = urls_needing_login(&survey).await?;
    let situation = Situation {
        survey: &survey,
        launcher: &launcher,
        journal: &journal,
        locked: &locked,
        forced: &[],
    };
    let placement = Placement::make(situation)?;

    let unreadable = |fault: &_| {
        Finding::new(format!("{fault}"), "correct the file; its host may not start Toolfold")
    };
    let mut findings: Vec<_> = survey.faults.iter().map(unreadable).collect();
    let of = |sections: Vec<Section>, word: fn(&Note) -> Option<(String, Fix)>| -> Vec<_> {
        let each = |it: &Section| {
            Vec::from_iter(it.notes.iter().filter_map(word).map(|told| finding(it, told)))
        };
        sections.iter().flat_map(each).collect()
    };
    findings.extend(of(placement.upkeep(catalog)?, drift));
    findings.extend(of(placement.plan(catalog)?.report, arrival));
    Ok(findings)
}

enum Fix {
    Init,
    Undo,
    Other(&'static str),
}

fn finding(section: &Section, (problem, fix): (String, Fix)) -> Finding {
    let Section { host, title, place, .. } = section;
    let fix = match fix {
        Fix::Init => format!("run `toolfold init --host {host}`"),
        Fix::Undo => format!("`toolfold init --undo --host {host}` puts its servers back"),
        Fix::Other(fix) => fix.to_owned(),
    };
    Finding::new(format!("{title} ({}): {problem}", from_home(place)), fix)
}

/// What has come apart between a host and the servers that left it.
fn drift(note: &Note) -> Option<(String, Fix)> {
    Some(match note {
        Note::RestoresEntry => ("Toolfold's entry is missing".to_owned(), Fix::Init),
        Note::RepairsPath(program) => {
            (format!("its entry starts {program}, which is gone"), Fix::Init)
        }
        Note::MergesEntry => {
            ("a second entry for Toolfold conflicts with yours".to_owned(), Fix::Init)
        }
        Note::SharesEntry(file) => (
            format!("{} has your own path and profile, of no use to teammates", from_home(file)),
            Fix::Undo,
        ),
        Note::Denies(tools) => {
            (format!("its denial of {tools} does not apply in Toolfold"), Fix::Init)
        }
        Note::Pins(tools) => {
            (format!("its rule for {tools} does not apply in Toolfold"), Fix::Init)
        }
        Note::Guards(tool) => (format!("it lacks the rule that should guard {tool}"), Fix::Init),
        Note::RestoresRule(rule) => {
            (format!("it lacks `{rule}`, for when the server is added again"), Fix::Init)
        }
        Note::Withdraws(tools) => {
            (format!("{tools} runs unasked, though the rule that approved it is gone"), Fix::Init)
        }
        Note::Allows(tools) => {
            (format!("its approval of {tools} has not been carried over"), Fix::Init)
        }
        Note::Approves(tool) => (format!("it asks about {tool}, and need not"), Fix::Init),
        Note::Escapes(key, reason) => (format!("{key} escapes a rule: {reason}"), Fix::Undo),
        Note::BlindToScripts(rule) => (
            format!("the rule `{rule}` cannot see into a script"),
            Fix::Other("put the tool in `deny` or `pin`, or set `\"scripts\": false`"),
        ),
        Note::Moves { .. } | Note::Updates(..) | Note::Stays(..) | Note::StillAsks(_) => {
            return None;
        }
    })
}

fn arrival(note: &Note) -> Option<(String, Fix)> {
    match note {
        Note::Moves { key, .. } => {
            Some((format!("{key} has been added, and is not folded"), Fix::Init))
        }
        Note::Updates(key, _) => {
            Some((format!("{key} has been added again, so the model has it twice"), Fix::Init))
        }
        _ => None,
    }
}
