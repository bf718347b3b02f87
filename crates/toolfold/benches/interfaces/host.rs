//! The host's end of a stdio server, and what that server's process has used.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::measure;

/// The parameters of `initialize`.
pub(crate) const HELLO: &str = r#"{"protocolVersion":"2025-11-25","capabilities":{}}"#;

pub(crate) struct Host {
    process: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    answer: String,
}

impl Host {
    /// Starts the server, and gives the time until its first tool list.
    pub(crate) fn start(mut command: Command) -> Result<(Self, Duration)> {
        let began = Instant::now();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output =
            BufReader::with_capacity(1 << 16, process.stdout.take().context("it is piped")?);
        let mut host = Self { process, output, last_id: 0, answer: String::new() };
        host.request("initialize", HELLO)?;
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
                self.answer = succeeded(answer)?;
                anyhow::Ok(())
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

    /// The answer to the last request.
    pub(crate) fn take_answer(&mut self) -> String {
        std::mem::take(&mut self.answer)
    }

    pub(crate) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn cpu(&self) -> Result<Duration> {
        measure::cpu(self.id())
    }

    pub(crate) fn peak_megabytes(&self) -> Result<f64> {
        measure::peak_megabytes(self.id()).context("the process has ended")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.process.wait().ok();
    }
}

/// Fails on an error, of JSON-RPC or of the tool. Only the end is read for the latter, to save time.
pub(crate) fn succeeded(answer: String) -> Result<String> {
    let end = &answer[answer.floor_char_boundary(answer.len().saturating_sub(200))..];
    ensure!(answer.contains("\"result\":") && !end.contains("\"isError\":true"), "{answer:.300}");
    Ok(answer)
}
