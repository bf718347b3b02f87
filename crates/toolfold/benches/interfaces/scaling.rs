//! How starting, activating and each command grow with the catalog.

use std::{thread, time::Duration};

use anyhow::Result;
use serde_json::json;

use crate::{
    catalogs::{self, Catalog},
    host::Host,
    installation::{Cost, Installation, MIRROR},
    measure::{median, milliseconds},
    report::Report,
};

const STARTS: usize = 5;
const QUERIES: usize = 200;
const IDLE_TIME: Duration = Duration::from_secs(1);
const COMMANDS: [&str; 8] =
    ["`sync`, cold", "`sync`", "`groups`", "`report`", "`search`", "`show`", "`call`", "`doctor`"];

pub(crate) fn print(sets: &[Vec<Catalog>], report: &mut Report) -> Result<()> {
    println!(
        "\n| Servers / tools | First list, cold, ms | First list, ms | First activation, ms | Activation, ms | Peak MB | Idle CPU, µs/s |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    sets.iter().try_for_each(|set| print_serving(set))?;

    println!("\n| Servers / tools | {} |", COMMANDS.join(" | "));
    println!("|---|{}", "--:|".repeat(COMMANDS.len()));
    let rows = sets.iter().map(|set| print_commands(set)).collect::<Result<Vec<_>>>()?;
    for (position, command) in COMMANDS.iter().enumerate() {
        let steps = sets.iter().zip(&rows).take(catalogs::TENFOLD_STEPS);
        let times = steps.map(|(set, costs)| (catalogs::size(set), costs[position].elapsed));
        report.note("Commands", command, &times.collect::<Vec<_>>());
    }
    Ok(())
}

fn print_serving(set: &[Catalog]) -> Result<()> {
    let installation = Installation::new(set)?;
    let start = || Host::start(installation.toolfold(&["serve"]));
    let cold = start()?.1;
    installation.run(&["sync"])?;
    let warm = median((0..STARTS).map(|_| Ok(start()?.1)).collect::<Result<_>>()?);
    let mut host = start()?.0;
    let activate = |query| {
        host.request(
            "tools/call",
            &json!({"name": "activate_mcp_tools", "arguments": {"query": query}}).to_string(),
        )
    };
    let activations =
        catalogs::queries(set, QUERIES).into_iter().map(activate).collect::<Result<Vec<_>>>()?;
    thread::sleep(IDLE_TIME / 10);
    let busy = host.cpu()?;
    thread::sleep(IDLE_TIME);
    let idle = host.cpu()? - busy;
    let [cold, warm, first, usual] =
        [cold, warm, activations[0], median(activations)].map(milliseconds);
    let (label, peak) = (catalogs::label(set), host.peak_megabytes()?);
    println!(
        "| {label} | {cold:.0} | {warm:.1} | {first:.1} | {usual:.2} | {peak:.0} | {} |",
        idle.as_micros()
    );
    Ok(())
}

/// Gives the cost of each of [`COMMANDS`].
fn print_commands(set: &[Catalog]) -> Result<Vec<Cost>> {
    let (installation, query) = (Installation::new(set)?, catalogs::queries(set, 1).remove(0));
    let commands: [&[&str]; 8] = [
        &["sync"],
        &["sync"],
        &["groups"],
        &["report"],
        &["search", &query],
        &["show", MIRROR],
        &["call", MIRROR],
        &["doctor"],
    ];
    let costs = commands.iter().map(|args| installation.run(args)).collect::<Result<Vec<_>>>()?;
    let cell =
        |it: &Cost| format!("{:.0} ms, {:.0} MB", milliseconds(it.elapsed), it.peak_megabytes);
    let cells: Vec<_> = costs.iter().map(cell).collect();
    println!("| {} | {} |", catalogs::label(set), cells.join(" | "));
    Ok(costs)
}
