//! What a call costs, beside the floor: by payload, by calls in flight and by the catalog's size.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::{
    catalogs::{self, Catalog},
    host::Host,
    installation::{Installation, MIRROR},
    measure::median,
};

/// The two sides take turns, so that a busy moment hits both.
const ROUNDS: u64 = 5;

/// Bytes each way, calls in flight, and bursts per round.
type Load = (usize, u64, u64);

const SMALL: Load = (100, 1, 2000);
const LOADS: [Load; 6] = [
    SMALL,
    (100, 100, 40),
    (100, 1000, 4),
    (100_000, 1, 100),
    (2_000_000, 1, 6),
    (20_000_000, 1, 1),
];

pub(crate) fn print(sets: &[Vec<Catalog>]) -> Result<()> {
    println!("\nCalls, as Toolfold / the floor:\n");
    println!(
        "| Servers / tools | Bytes each way | In flight | CPU per call, µs | Time per call, µs | Peak MB |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let size =
        |set: &&Vec<Catalog>| set.iter().map(|catalog| catalog.tools.len() + 1).sum::<usize>();
    print_loads(sets.iter().min_by_key(size).context("there is a set")?, &LOADS)?;
    if sets.len() > 1 {
        print_loads(sets.iter().max_by_key(size).context("there is a set")?, &[SMALL])?;
    }
    Ok(())
}

fn print_loads(set: &[Catalog], loads: &[Load]) -> Result<()> {
    let installation = Installation::new(set)?;
    installation.run(&["sync"])?;
    for &(bytes, in_flight, bursts) in loads {
        let params = params(bytes);
        let mut sides = [
            Host::start(installation.toolfold(&["serve"]))?.0,
            Host::start(installation.floor()?)?.0,
        ];
        let (mut cpu, mut times) = ([Duration::ZERO; 2], [Vec::new(), Vec::new()]);
        for host in &mut sides {
            host.request("tools/call", &params)?;
        }
        for side in (0..ROUNDS).flat_map(|_| 0..2) {
            let before = sides[side].cpu()?;
            for _ in 0..bursts {
                times[side].push(sides[side].burst("tools/call", &params, in_flight)?);
            }
            cpu[side] += sides[side].cpu()? - before;
        }
        let each = |total: Duration, calls: u64| total.as_secs_f64() * 1e6 / calls as f64;
        let [own_cpu, floor_cpu] = cpu.map(|total| each(total, ROUNDS * bursts * in_flight));
        let [own_time, floor_time] = times.map(|times| each(median(times), in_flight));
        let (own_peak, floor_peak) = (sides[0].peak_megabytes()?, sides[1].peak_megabytes()?);
        println!(
            "| {} | {bytes} | {in_flight} | {own_cpu:.1} / {floor_cpu:.1} | {own_time:.1} / {floor_time:.1} | {own_peak:.0} / {floor_peak:.0} |",
            catalogs::label(set)
        );
    }
    Ok(())
}

fn params(bytes: usize) -> String {
    let arguments = arguments(bytes);
    format!(
        r#"{{"name":"call_write_tool","arguments":{{"name":"{MIRROR}","arguments":{arguments}}}}}"#
    )
}

/// Structured rows, which cost more to pass over than one long string does.
pub(crate) fn arguments(bytes: usize) -> String {
    let row = |id: usize| {
        json!({"id": 100_000 + id, "name": "a row", "ok": true, "score": 0.5}).to_string()
    };
    let rows: Vec<_> = (0..bytes.div_ceil(row(0).len() + 1)).map(row).collect();
    format!(r#"{{"rows":[{}]}}"#, rows.join(","))
}
