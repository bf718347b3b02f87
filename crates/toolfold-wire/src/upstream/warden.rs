//! Ends a process tree on Unix, even when we are killed outright and cannot do it ourselves.
//!
//! The warden is a shell that waits for a pipe from us to close, however that comes about. It is
//! not this executable, since the library's users have executables of their own.

use std::{
    io::{self, PipeWriter, Write},
    process::Stdio,
};

use tokio::process::{Child, Command};

/// Reads the process group, waits for the end of its input, and then terminates and after two
/// seconds kills what is left. Browsers and the like leave the group; where there is a `/proc`,
/// they are found by the mark in their environment.
const SCRIPT: &str = r#"
    read -r mark; read -r group; read -r _
    [ -n "$mark" ] || exit 0
    survivors() {
        [ -n "$group" ] && kill -s 0 -- "-$group" && echo "-$group"
        for file in $(grep -lsF "$mark" /proc/[0-9]*/environ); do
            file=${file#/proc/}; echo "${file%/environ}"
        done
    }
    signal=TERM
    for pause in 0.01 0.04 0.15 0.3 0.5 1; do
        left=$(survivors); [ -n "$left" ] || exit 0
        kill -s $signal -- $left; signal=0
        sleep $pause
    done
    kill -s KILL -- $(survivors)
"#;
const MARK_VARIABLE: &str = "TOOLFOLD_PROCESS_TREE";

pub(super) struct Warden {
    shell: Child,
    lifeline: PipeWriter,
}

impl Warden {
    /// Starts a warden for `child`, before the child, so that there is no moment without one.
    pub(super) fn spawn(child: &mut Command) -> io::Result<Self> {
        let mark = crate::random_token();
        child.env(MARK_VARIABLE, &mark);
        let (reader, mut lifeline) = io::pipe()?;
        writeln!(lifeline, "{mark}")?;
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "toolfold-warden"])
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A group of its own keeps it out of a signal sent to ours.
            .process_group(0)
            .spawn()?;
        Ok(Self { shell, lifeline })
    }

    pub(super) fn guard(&mut self, group: u32) -> io::Result<()> {
        // To `kill`, groups 0 and 1 mean "my own" and "every process".
        if group > 1 { writeln!(self.lifeline, "{group}") } else { Ok(()) }
    }

    pub(super) async fn end_tree(self) {
        let Self { mut shell, lifeline } = self;
        drop(lifeline);
        shell.wait().await.ok();
    }
}
