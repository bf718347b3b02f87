//! Measures how well and how fast search ranks tools for labelled queries.
//!
//! `cargo run --release -p toolfold-core --example ranking -- FOLDER [COPIES]`
//!
//! The folder holds `servers.json`, a list of `{name, description?, instructions?, tools}`, and `queries.jsonl`
//! with a `{query, relevant: ["server/tool"]}` on each line. `COPIES` multiplies the servers, to show how
//! time and size grow; the copies tie with the originals, so ranking is then not reported.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use serde::Deserialize;
use toolfold_core::{Catalog, Listing, Rules, Server, server_name};

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Labelled {
    query: String,
    relevant: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("usage: ranking FOLDER [COPIES]")?);
    let copies: usize = arguments.next().map_or(Ok(1), |text| text.parse())?;
    let catalog = catalog(&fs::read_to_string(folder.join("servers.json"))?, copies)?;

    let (mut ranks, mut times) = (Vec::new(), Vec::new());
    for line in fs::read_to_string(folder.join("queries.jsonl"))?.lines() {
        let Labelled { query, relevant } = serde_json::from_str(line)?;
        let labels = relevant.iter().filter_map(|label| label.split_once('/'));
        let ids: Vec<String> =
            labels.map(|(server, tool)| format!("{}__{tool}", server_name(server))).collect();
        let began = Instant::now();
        let hits = catalog.search(&query, None, None, 5);
        times.push(began.elapsed());
        ranks.push(hits.iter().position(|hit| ids.iter().any(|id| id == hit.tool.id())));
    }

    let first = *times.first().ok_or("there are no queries")?;
    times.sort();
    let percentile = |percent: usize| times[times.len() * percent / 100];
    println!(
        "query: first {first:.1?}, median {:.0?}, 95th percentile {:.0?}",
        percentile(50),
        percentile(95)
    );
    if copies == 1 {
        report("odd lines", ranks.iter().step_by(2));
        report("even lines", ranks.iter().skip(1).step_by(2));
        report("all", ranks.iter());
    }
    Ok(())
}

fn catalog(json: &str, copies: usize) -> Result<Catalog, Box<dyn Error>> {
    let names: Vec<Named> = serde_json::from_str(json)?;
    let listings: Vec<Listing> = serde_json::from_str(json)?;
    let began = Instant::now();
    let mut stored = Vec::new();
    for copy in 0..copies {
        for (Named { name }, listing) in names.iter().zip(&listings) {
            let name =
                server_name(&if copy == 0 { name.clone() } else { format!("{name} {copy}") });
            stored.push(postcard::to_stdvec(&Server::prepare(&name, listing, &Rules::default()))?);
        }
    }
    let preparing = began.elapsed();

    let began = Instant::now();
    let servers = stored.iter().map(|bytes| postcard::from_bytes(bytes).map(Arc::new));
    let catalog = Catalog::new(servers.collect::<Result<_, _>>()?);
    let loading = began.elapsed();
    println!(
        "{} tools of {} servers: prepared in {preparing:.0?}, {:.1} MB stored, loaded in {loading:.1?}",
        catalog.tools().count(),
        stored.len(),
        stored.iter().map(Vec::len).sum::<usize>() as f64 / 1e6,
    );
    Ok(catalog)
}

fn report<'a>(label: &str, ranks: impl ExactSizeIterator<Item = &'a Option<usize>> + Clone) {
    let within = |depth: usize| {
        100.0 * ranks.clone().flatten().filter(|rank| **rank < depth).count() as f64
            / ranks.len() as f64
    };
    println!("{label} ({}): hit@1 {:.1}, hit@5 {:.1}", ranks.len(), within(1), within(5));
}
