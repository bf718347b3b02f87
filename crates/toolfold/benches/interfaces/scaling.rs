//! How starting, activating and each command grow with the catalog.

use std::{thread, time::Duration};

use anyhow::Result;
use serde_json::json;

use crate::{
    catalogs::{self, Catalog},
    host::{Host, median, milliseconds},
    installation::{Installation, MIRROR},
};

const STARTS: usize = 5;
const QUERIES: usize = 200;
const IDLE_TIME: Duration = Duration::from_secs(1);

pub(crate) fn print(sets: &[Vec<Catalog>]) -> Result<()> {
    println!(
        "| Servers / tools | First list, cold, ms | First list, ms | First activation, ms | Activation, ms | Peak MB | Idle CPU, µs/s |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let command_rows = sets.iter().map(|set| {
        print_serving(set)?;
        command_row(set)
    });
    let command_rows = command_rows.collect::<Result<Vec<_>>>()?;
    println!(
        "\n| Servers / tools | `sync`, cold | `sync` | `groups` | `report` | `search` | `show` | `call` | `doctor` |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|\n{}", command_rows.join("\n"));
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

fn command_row(set: &[Catalog]) -> Result<String> {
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
    let cell = |args| {
        installation
            .run(args)
            .map(|it| format!("{:.0} ms, {:.0} MB", milliseconds(it.elapsed), it.peak_megabytes))
    };
    let cells = commands.into_iter().map(cell).collect::<Result<Vec<_>>>()?;
    Ok(format!("| {} | {} |", catalogs::label(set), cells.join(" | ")))
}
