//! Clocks, and what a process has used.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::Result;

/// Work is repeated until it has taken this long, so slow work runs once.
const PATIENCE: Duration = Duration::from_millis(50);

/// The median time of `work`.
pub(crate) fn time<T>(mut work: impl FnMut() -> Result<T>) -> Result<Duration> {
    let mut times = Vec::new();
    while times.iter().sum::<Duration>() < PATIENCE {
        let began = Instant::now();
        work()?;
        times.push(began.elapsed());
    }
    Ok(median(times))
}

/// The mean CPU time that a process spends on `work`, and what the last run of that gave.
pub(crate) fn cpu_time<T>(
    process: u32,
    mut work: impl FnMut() -> Result<T>,
) -> Result<(Duration, T)> {
    let (before, began) = (cpu(process)?, Instant::now());
    let (mut outcome, mut runs) = (work()?, 1);
    while began.elapsed() < PATIENCE {
        (outcome, runs) = (work()?, runs + 1);
    }
    Ok((cpu(process)?.saturating_sub(before) / runs, outcome))
}

/// Over all threads, without the children.
pub(crate) fn cpu(process: u32) -> Result<Duration> {
    // The kernel brings a thread's count up to date when it sleeps.
    thread::sleep(Duration::from_micros(200));
    let mut nanoseconds = 0;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        // It may just have ended.
        let Ok(statistics) = fs::read_to_string(thread?.path().join("schedstat")) else { continue };
        nanoseconds += statistics.split(' ').next().unwrap_or_default().parse::<u64>()?;
    }
    Ok(Duration::from_nanos(nanoseconds))
}

/// `None` once the process has ended.
pub(crate) fn peak_megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: f64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
