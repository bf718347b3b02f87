//! Times each feature through each interface, on generated inputs whose sizes go up by ten, and
//! prints the tables as Markdown. `scripts/bench` runs it.
//!
//! `cargo bench --bench interfaces -- [SECTION]... [FOLDER]`, where the folder holds real catalogs:
//! JSON files with a `name` and `tools`. `TOOLFOLD` names another binary to time. CPU and memory are
//! read from `/proc`, so this needs Linux.

mod bindings;
mod calls;
mod catalogs;
mod documents;
mod front;
mod fronts;
mod host;
mod installation;
mod measure;
mod openapi;
mod peers;
mod report;
mod results;
mod scaling;
mod scripts;
mod shapes;

use std::{env, path::Path};

use anyhow::{Result, bail, ensure};

use crate::report::Report;

const SECTIONS: [&str; 7] =
    ["catalogs", "calls", "fronts", "results", "scripts", "openapi", "bindings"];

fn main() -> Result<()> {
    // Cargo adds `--bench`.
    let args: Vec<_> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [peers::UPSTREAM, catalog] => peers::upstream(Path::new(catalog)),
        [peers::FLOOR, catalog] => peers::floor(catalog),
        ref words => run(words),
    }
}

fn run(words: &[&str]) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "this benchmark needs Linux");
    let (named, others): (Vec<&str>, Vec<&str>) =
        words.iter().partition(|word| SECTIONS.contains(word));
    let sets = match others[..] {
        [] => catalogs::SHAPES.map(|(servers, tools)| catalogs::generate(servers, tools)).into(),
        [folder] if Path::new(folder).is_dir() => vec![catalogs::read(Path::new(folder))?],
        _ => bail!("give any of {}, and one folder at most", SECTIONS.join(", ")),
    };
    let mut report = Report::default();
    for section in SECTIONS.into_iter().filter(|it| named.is_empty() || named.contains(it)) {
        match section {
            "catalogs" => scaling::print(&sets, &mut report),
            "calls" => calls::print(&sets),
            "fronts" => {
                fronts::print(&sets[..sets.len().min(catalogs::TENFOLD_STEPS)], &mut report)
            }
            "results" => results::print(&mut report),
            "scripts" => scripts::print(&mut report),
            "openapi" => openapi::print(&mut report),
            _ => bindings::print(&mut report),
        }?;
    }
    report.print_worst();
    Ok(())
}
