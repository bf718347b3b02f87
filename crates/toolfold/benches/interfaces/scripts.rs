//! What a script takes from request to answer, with the start of its process.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    front::{Front, Interface},
    installation::{Installation, REPLAY},
    measure,
    report::{Report, Size},
    results::{stored_id, write_result},
    shapes::{LOG, NEEDLE, RECORDS, Shape},
};

/// A script may make 500 at most.
const CALLS: [usize; 4] = [0, 4, 40, 400];
/// A name, and what makes a call for each of `numbers`.
const CALLING: [(&str, &str); 2] = [
    ("In a row", "for (const n of numbers) await call(tool, {n})"),
    ("At once", "await Promise.all(numbers.map(n => call(tool, {n})))"),
];

const SIZES: [usize; 3] = [200_000, 2_000_000, 20_000_000];
/// A shape, and what finds the needle in its `data`.
const SIFTING: [(Shape, &str); 2] = [
    (RECORDS, "data.filter(record => record.title.startsWith('N'))"),
    (LOG, r"data.split('\n').filter(line => line.startsWith('N'))"),
];

pub(crate) fn print(report: &mut Report) -> Result<()> {
    let installation = Installation::with_config(&[], json!({"results": "fold"}))?;
    let sizes = CALLS.map(|calls| Size::Count(calls, "calls"));
    let mut table = report.table("Scripts that call", "ms", &sizes, &[]);
    for interface in Interface::ALL {
        let mut front = interface.start(&installation)?;
        front.send(&front.message(REPLAY, "{}"))?;
        for (name, calling) in CALLING {
            let time = |count| {
                let setup =
                    format!("const tool = '{REPLAY}', numbers = [...Array({count}).keys()]");
                run(&mut *front, &format!("{setup}; {calling}; return 'Nee' + 'dle'"))
            };
            let times = CALLS.into_iter().map(time).collect::<Result<Vec<_>>>()?;
            table.row(&format!("{name}, {interface}"), &times, &[]);
        }
    }

    let mut table = report.table("Scripts that sift a result", "ms", &SIZES.map(Size::Bytes), &[]);
    for (shape, sifting) in &SIFTING {
        let calls = SIZES.into_iter().map(|bytes| write_result(&installation, shape, bytes));
        let calls = calls.collect::<Result<Vec<_>>>()?;
        for interface in Interface::ALL {
            let mut front = interface.start(&installation)?;
            let time = |arguments: &String| {
                let preview = front.send(&front.message(REPLAY, arguments))?;
                let id = stored_id(&preview).context("the result was not stored")?;
                run(&mut *front, &format!("const data = result('{id}'); return {sifting}"))
            };
            let times = calls.iter().map(time).collect::<Result<Vec<_>>>()?;
            table.row(&format!("{}, {interface}", shape.0), &times, &[]);
        }
    }
    Ok(())
}

/// The script must return the needle without holding it, since the library's answer repeats it.
fn run(front: &mut dyn Front, script: &str) -> Result<Option<Duration>> {
    let message = front.message("toolfold__run_script", &json!({"script": script}).to_string());
    let time = measure::time(|| {
        let answer = front.send(&message)?;
        ensure!(answer.contains(NEEDLE), "{answer:.300}");
        Ok(())
    });
    time.map(Some)
}
