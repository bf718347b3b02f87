//! Words a plan for someone who has to say yes to it.

use std::path::Path;

use console::style;
use toolfold_hosts::{Note, Plan, Section};

use crate::terminal::{counted, safe};

/// How much of a plan to tell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    /// What moves and what stays.
    Servers,
    /// Also what becomes of the hosts' rules, with long lists cut short.
    Rules,
    Everything,
}

/// Leaves room for the question on a terminal of 24 lines.
const SCREEN_LINES: usize = 21;
const SCREEN_COLUMNS: usize = 80;
/// Room for a label before a list, and a count after it.
const LIST_COLUMNS: usize = 44;
/// Up to this many servers that stay for one reason, or other projects, get a line each.
const MAX_APART: usize = 2;

/// As much as fits a screen. The reasons for staying are never left out.
pub(super) fn short(plan: &Plan) -> Vec<String> {
    let rules = lines(plan, Detail::Rules);
    let height = |line: &String| console::measure_text_width(line).div_ceil(SCREEN_COLUMNS).max(1);
    let fits = rules.iter().map(height).sum::<usize>() <= SCREEN_LINES;
    if fits { rules } else { lines(plan, Detail::Servers) }
}

pub(super) fn lines(plan: &Plan, detail: Detail) -> Vec<String> {
    let is_routine = |section: &&Section| !section.is_here && !section.notes.iter().any(is_warning);
    let routine = plan.report.iter().filter(is_routine).count();
    let sums_up = detail < Detail::Everything && routine > MAX_APART;
    let mut lines = Vec::new();
    for section in plan.report.iter().filter(|section| !(sums_up && is_routine(section))) {
        let heading = style(inert(&format!("{} ({})", section.title, from_home(&section.place))));
        match &section_lines(&section.notes, detail)[..] {
            [] => {}
            [only] if detail == Detail::Servers => {
                lines.push(format!("{}: {}", heading.bold(), inert(only)))
            }
            own => {
                lines.push(heading.bold().to_string());
                lines.extend(own.iter().map(|line| format!("  {}", inert(line))));
            }
        }
    }
    if sums_up {
        lines.push(format!(
            "{} keep their own servers and rules.",
            counted(routine, "other project")
        ));
    }
    lines.extend(warnings(plan));
    lines
}

fn section_lines(notes: &[Note], detail: Detail) -> Vec<String> {
    let moving = notes.iter().filter_map(|note| match note {
        Note::Moves { key, name, is_off } => {
            let renamed = if key == name { String::new() } else { format!(" (as {name})") };
            Some(format!("{key}{renamed}{}", if *is_off { " (still off)" } else { "" }))
        }
        _ => None,
    });
    let moving: Vec<_> = moving.collect();
    let mut lines = Vec::new();
    if !moving.is_empty() {
        let verb = if moving.len() == 1 { "moves" } else { "move" };
        lines.push(format!("{} {verb}", list(&moving, detail)));
    }
    // What goes with a move without saying is told only if it is all that happens.
    let is_told = |least| detail >= least || moving.is_empty();
    let mut labelled: Vec<(&str, Vec<String>)> = Vec::new();
    for (label, least, item) in notes.iter().filter_map(listed) {
        match labelled.iter_mut().find(|(own, _)| *own == label) {
            Some((_, items)) => items.push(item.to_owned()),
            None if is_told(least) => labelled.push((label, vec![item.to_owned()])),
            None => {}
        }
    }
    lines.extend(labelled.iter().map(|(label, items)| format!("{label}: {}", list(items, detail))));
    lines.extend(notes.iter().filter_map(sentence));
    lines.extend(staying(notes, detail));
    lines
}

/// The label of the list that a note belongs in, the least detail that shows that, and the item.
fn listed(note: &Note) -> Option<(&'static str, Detail, &str)> {
    Some(match note {
        Note::Allows(tools) => ("still runs unasked", Detail::Rules, tools),
        Note::Denies(tools) => ("still denied", Detail::Rules, tools),
        Note::Pins(tools) => ("pinned, for its own rule", Detail::Rules, tools),
        Note::Withdraws(tools) => ("no longer approved", Detail::Servers, tools),
        Note::StillAsks(tool) => ("will ask, as no file can approve it", Detail::Servers, tool),
        Note::Guards(tool) => ("new rule for", Detail::Everything, tool),
        Note::Approves(tool) => ("new approval of", Detail::Everything, tool),
        Note::RestoresRule(rule) => ("old rule put back", Detail::Everything, rule),
        _ => return None,
    })
}

/// A note that needs a line of its own.
fn sentence(note: &Note) -> Option<String> {
    Some(match note {
        Note::Updates(key, others) if others.is_empty() => {
            format!("{key} was added again, and updates the one that moved")
        }
        Note::Updates(key, others) => {
            format!(
                "{key} was added again, and updates the one that moved, for {} too",
                others.join(" and ")
            )
        }
        Note::Escapes(key, reason) => format!("{key} moved earlier, and escapes a rule: {reason}"),
        Note::BlindToScripts(rule) => {
            format!(
                "the rule `{rule}` cannot see into a script; use `deny` or `pin` in Toolfold's config"
            )
        }
        Note::RestoresEntry => "Toolfold's entry is missing, and is put back".to_owned(),
        Note::RepairsPath(program) => {
            format!("{program} is gone; the entry gets this program's path")
        }
        Note::MergesEntry => "its own entry for Toolfold gives way to yours".to_owned(),
        Note::SharesEntry(file) => format!(
            "{} has your path and profile, of no use to teammates; undo this host, and run `init` again",
            from_home(file)
        ),
        _ => return None,
    })
}

fn staying(notes: &[Note], detail: Detail) -> Vec<String> {
    let mut by_reason: Vec<(String, Vec<String>)> = Vec::new();
    for note in notes {
        let Note::Stays(key, reason) = note else { continue };
        let reason = reason.to_string();
        match by_reason.iter_mut().find(|(own, _)| *own == reason) {
            Some((_, keys)) => keys.push(key.clone()),
            None => by_reason.push((reason, vec![key.clone()])),
        }
    }
    let lines = by_reason.into_iter().flat_map(|(reason, keys)| match keys.len() > MAX_APART {
        true => vec![format!("{} stay: {reason}", list(&keys, detail))],
        false => keys.iter().map(|key| format!("{key} stays: {reason}")).collect(),
    });
    lines.collect()
}

fn warnings(plan: &Plan) -> Vec<String> {
    let notes =
        || plan.report.iter().flat_map(|it| it.notes.iter().map(move |note| (it.host, note)));
    let mut lines = Vec::new();
    let forcible = notes().find_map(|(_, note)| match note {
        Note::Stays(key, reason) if reason.can_be_forced() => Some((key, reason.needs_project())),
        _ => None,
    });
    if let Some((key, needs_project)) = forcible {
        let project = if needs_project { " --project" } else { "" };
        lines.push(inert(&format!(
            "To move one all the same: `toolfold init{project} --force {key}`."
        )));
    }
    if let Some((host, _)) = notes().find(|(_, note)| matches!(note, Note::Escapes(..))) {
        lines.push(format!("`toolfold init --undo --host {host}` puts them back, and --force NAME accepts the loss."));
    }
    if !plan.unseen.is_empty() {
        let mut places: Vec<_> = plan.unseen.values().collect();
        places.sort();
        places.dedup();
        let each = places.into_iter().map(|place| {
            let hosts = plan.unseen.iter().filter(|it| it.1 == place).map(|it| *it.0);
            format!("{} in {place}", Vec::from_iter(hosts).join(", "))
        });
        lines.push(format!(
            "`init` cannot see the denials of {}. They stop applying to the servers that move; \
             for a project's, run `toolfold init` in it.",
            Vec::from_iter(each).join(", or of ")
        ));
    }
    lines
}

fn is_warning(note: &Note) -> bool {
    matches!(
        note,
        Note::Stays(..) | Note::Escapes(..) | Note::BlindToScripts(_) | Note::StillAsks(_)
    )
}

fn list(items: &[String], detail: Detail) -> String {
    let mut width = 0;
    let fits = |item: &&String| {
        width += item.len() + ", ".len();
        detail == Detail::Everything || width <= LIST_COLUMNS
    };
    let shown = items.iter().take_while(fits).count().max(1);
    match items.len() - shown {
        0 => items.join(", "),
        more => format!("{} and {more} more", items[..shown].join(", ")),
    }
}

/// `path`, with `~` for the user's home.
pub(crate) fn from_home(path: &Path) -> String {
    let inside = std::env::home_dir()
        .and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    inside.as_deref().unwrap_or(path).display().to_string()
}

fn inert(line: &str) -> String {
    safe(line).replace(['\r', '\n'], " ")
}
