//! The host's end of a stdio server, and what that server's process has used.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

pub(crate) struct Host {
    process: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Host {
    /// Starts the server, and gives the time until its first tool list.
    pub(crate) fn start(mut command: Command) -> Result<(Self, Duration)> {
        let began = Instant::now();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output =
            BufReader::with_capacity(1 << 16, process.stdout.take().context("it is piped")?);
        let mut host = Self { process, output, last_id: 0 };
        host.request("initialize", r#"{"protocolVersion":"2025-11-25","capabilities":{}}"#)?;
        host.request("tools/list", "{}")?;
        Ok((host, began.elapsed()))
    }

    pub(crate) fn request(&mut self, method: &str, params: &str) -> Result<Duration> {
        self.burst(method, params, 1)
    }

    /// Sends `count` requests without waiting, and gives the time until the last has succeeded.
    pub(crate) fn burst(&mut self, method: &str, params: &str, count: u64) -> Result<Duration> {
        let line = |id| {
            format!(
                "{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n"
            )
        };
        let lines: String = (self.last_id..self.last_id + count).map(line).collect();
        self.last_id += count;
        let (input, output) =
            (self.process.stdin.as_mut().context("it is piped")?, &mut self.output);
        let mut read = || {
            (0..count).try_for_each(|_| {
                let mut answer = String::new();
                output.read_line(&mut answer)?;
                ensure!(
                    answer.contains("\"result\":") && !answer.ends_with("\"isError\":true}}\n"),
                    "{answer:.300}"
                );
                Ok(())
            })
        };
        let began = Instant::now();
        if count == 1 {
            input.write_all(lines.as_bytes())?;
            read()?;
        } else {
            // Answers come while requests are still going out, and both pipes would fill.
            std::thread::scope(|scope| {
                scope.spawn(|| input.write_all(lines.as_bytes()));
                read()
            })?;
        }
        Ok(began.elapsed())
    }

    /// Over all threads, without the children.
    pub(crate) fn cpu(&self) -> Result<Duration> {
        let mut nanoseconds = 0;
        for thread in fs::read_dir(format!("/proc/{}/task", self.process.id()))? {
            let statistics = fs::read_to_string(thread?.path().join("schedstat"))?;
            nanoseconds += statistics.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }

    pub(crate) fn peak_megabytes(&self) -> Result<f64> {
        peak_megabytes(&self.process).context("the process has ended")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.process.wait().ok();
    }
}

pub(crate) fn peak_megabytes(process: &Child) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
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
