//! Starting, activating and calling through each interface: by the catalog's size, and the payload's.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use toolfold_client::ACTIVATE_TOOL;

use crate::{
    calls,
    catalogs::{self, Catalog},
    front::Interface,
    installation::{Installation, MIRROR},
    measure::{self, median},
    report::{Report, Size},
};

const STEPS: [&str; 3] = ["Start", "Activation", "Small call"];
const STARTS: usize = 3;
const QUERIES: usize = 100;
/// Bytes each way.
const PAYLOADS: [usize; 4] = [10_000, 100_000, 1_000_000, 10_000_000];

pub(crate) fn print(sets: &[Vec<Catalog>], report: &mut Report) -> Result<()> {
    let install = |set: &Vec<Catalog>| {
        let installation = Installation::new(set)?;
        installation.run(&["sync"]).map(|_| installation)
    };
    let installations = sets.iter().map(install).collect::<Result<Vec<_>>>()?;
    let sizes: Vec<_> = sets.iter().map(|set| catalogs::size(set)).collect();
    let mut table = report.table("Catalogs", "ms", &sizes, &[]);
    for interface in Interface::ALL {
        let columns = sets.iter().zip(&installations).map(|(set, it)| steps(interface, it, set));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for (position, step) in STEPS.iter().enumerate() {
            let times: Vec<_> = columns.iter().map(|times| Some(times[position])).collect();
            table.row(&format!("{step}, {interface}"), &times, &[]);
        }
    }

    let mut table = report.table("Payloads", "ms", &PAYLOADS.map(Size::Bytes), &[]);
    for interface in Interface::ALL {
        let mut front = interface.start(&installations[0])?;
        let call = |bytes| {
            let message = front.message(MIRROR, &calls::arguments(bytes));
            front.send(&message)?;
            measure::time(|| front.send(&message)).map(Some)
        };
        let times = PAYLOADS.into_iter().map(call).collect::<Result<Vec<_>>>()?;
        table.row(&format!("Call, {interface}"), &times, &[]);
    }
    Ok(())
}

/// A time for each of [`STEPS`].
fn steps(
    interface: Interface,
    installation: &Installation,
    set: &[Catalog],
) -> Result<[Duration; 3]> {
    let start = |_| {
        let began = Instant::now();
        interface.start(installation).map(|_front| began.elapsed())
    };
    let start = median((0..STARTS).map(start).collect::<Result<_>>()?);
    let mut front = interface.start(installation)?;
    let activate = |query| {
        let message = front.message(ACTIVATE_TOOL, &json!({"query": query}).to_string());
        let began = Instant::now();
        front.send(&message).map(|_| began.elapsed())
    };
    let activations = catalogs::queries(set, QUERIES).into_iter().map(activate);
    let activation = median(activations.collect::<Result<_>>()?);
    let message = front.message(MIRROR, &calls::arguments(100));
    front.send(&message)?;
    Ok([start, activation, measure::time(|| front.send(&message))?])
}
