//! What it costs to fold a result and to read it back, by its shape and size.

use std::{fs, process, time::Duration};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    front::{Front, Interface},
    installation::{Installation, REPLAY},
    measure,
    peers::ANSWER_FROM,
    report::{Report, Size},
    shapes::{LOG, NEEDLE, RECORDS, SHAPES, Shape},
};

const SIZES: [usize; 6] = [1000, 2000, 20_000, 200_000, 2_000_000, 20_000_000];
/// Each step, and the feature that it is a part of.
const STEPS: [(Step, &str); 3] = [
    (Step::Fold, "Folding a result"),
    (Step::Find, "Finding in a result"),
    (Step::Page, "Reading a page"),
];
/// An interface never looks at a shape, so these stand for all where results are read back.
const READ_BACK_EVERYWHERE: [Shape; 2] = [RECORDS, LOG];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Fold,
    Find,
    Page,
}

/// One step on one shape, at each size.
struct Row {
    step: Step,
    interface: Interface,
    shape: &'static str,
    times: Vec<Option<Duration>>,
    peak: String,
}

pub(crate) fn print(report: &mut Report) -> Result<()> {
    let mut rows = Vec::new();
    for shape in &SHAPES {
        rows.extend(measure_shape(shape)?);
    }
    let (whole, mut whole_rows) = (Installation::new(&[])?, Vec::new());
    let calls = write_results(&whole, &RECORDS)?;
    for interface in Interface::ALL {
        whole_rows.push(call(&whole, interface, "Records, passed whole", &calls)?.0);
    }
    for (step, feature) in STEPS {
        let mut table = report.table(feature, "ms of CPU", &SIZES.map(Size::Bytes), &["Peak MB"]);
        for interface in Interface::ALL {
            let is_here = |row: &&Row| row.step == step && row.interface == interface;
            for Row { shape, times, peak, .. } in whole_rows.iter().chain(&rows).filter(is_here) {
                table.row(&format!("{shape}, {interface}"), times, std::slice::from_ref(peak));
            }
        }
    }
    Ok(())
}

/// The id of the stored result that an answer speaks of, if there is one.
pub(crate) fn stored_id(answer: &str) -> Option<String> {
    let is_id = |word: &&str| {
        let digits = word.strip_prefix('r').unwrap_or_default();
        digits.len() == 24 && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    answer.split(|c: char| !c.is_ascii_alphanumeric()).find(is_id).map(str::to_owned)
}

/// The arguments for which [`REPLAY`] answers with such a result.
pub(crate) fn write_result(
    installation: &Installation,
    shape: &Shape,
    bytes: usize,
) -> Result<String> {
    let file = installation.home().join(format!("result-{bytes}.json"));
    fs::write(&file, shape.result(bytes))?;
    Ok(json!({ANSWER_FROM: file}).to_string())
}

fn write_results(installation: &Installation, shape: &Shape) -> Result<Vec<String>> {
    SIZES.into_iter().map(|bytes| write_result(installation, shape, bytes)).collect()
}

/// Each row has a process of its own, so that the peak is its own too.
fn measure_shape(shape: &Shape) -> Result<Vec<Row>> {
    let installation = Installation::with_config(&[], json!({"results": "fold"}))?;
    let calls = write_results(&installation, shape)?;
    let mut rows = Vec::new();
    for interface in Interface::ALL {
        let (row, ids) = call(&installation, interface, shape.0, &calls)?;
        rows.push(row);
        if interface == Interface::Stdio || READ_BACK_EVERYWHERE.iter().any(|it| it.0 == shape.0) {
            ensure!(ids.last().is_some_and(Option::is_some), "{} was not stored", shape.0);
            for step in [Step::Find, Step::Page] {
                let mut front = interface.start(&installation)?;
                let read = |id: &Option<String>| id.as_ref().map(|id| read(&mut *front, step, id));
                let times = ids.iter().map(read).map(Option::transpose).collect::<Result<_>>()?;
                rows.push(Row { step, interface, shape: shape.0, times, peak: peak(&*front) });
            }
        }
    }
    Ok(rows)
}

/// With the row come the ids of the results that were stored.
fn call(
    installation: &Installation,
    interface: Interface,
    shape: &'static str,
    calls: &[String],
) -> Result<(Row, Vec<Option<String>>)> {
    let mut front = interface.start(installation)?;
    // The first call starts the upstream.
    front.send(&front.message(REPLAY, "{}"))?;
    let (mut times, mut ids) = (Vec::new(), Vec::new());
    for arguments in calls {
        let message = front.message(REPLAY, arguments);
        let (time, answer) = measure::cpu_time(front.process(), || front.send(&message))?;
        times.push(Some(time));
        ids.push(stored_id(&answer));
    }
    Ok((Row { step: Step::Fold, interface, shape, times, peak: peak(&*front) }, ids))
}

fn read(front: &mut dyn Front, step: Step, id: &str) -> Result<Duration> {
    let (arguments, sign) = match step {
        Step::Find => (json!({"id": id, "find": NEEDLE.to_lowercase()}), "[1 match for"),
        _ => (json!({"id": id, "page": 1}), "[Page 1 of"),
    };
    let message = front.message("toolfold__read_result", &arguments.to_string());
    let (time, answer) = measure::cpu_time(front.process(), || front.send(&message))?;
    ensure!(answer.contains(sign), "{answer:.300}");
    Ok(time)
}

/// The library shares its process with the benchmark, so it has no peak of its own.
fn peak(front: &dyn Front) -> String {
    let megabytes = measure::peak_megabytes(front.process());
    let own = megabytes.filter(|_| front.process() != process::id());
    own.map(|megabytes| format!("{megabytes:.0}")).unwrap_or_default()
}
