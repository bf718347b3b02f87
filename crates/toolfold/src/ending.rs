//! Neither a command's end nor a signal cuts off the renewal of a login.

use std::{io, process::ExitCode};

use tokio::{runtime::Builder, sync::oneshot};
use toolfold_runtime::oauth;

use crate::cli::Command;

/// The exit codes by which shells report SIGINT and SIGTERM.
const INTERRUPTED: u8 = 130;
#[cfg(unix)]
const TERMINATED: u8 = 143;

/// The signals that a command acts on by itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Handles {
    Neither,
    Interrupt,
    Both,
}

impl Handles {
    pub(crate) fn of(command: &Command) -> Self {
        match command {
            Command::Serve(_) => Self::Both,
            Command::Chat(_) => Self::Interrupt,
            _ => Self::Neither,
        }
    }
}

/// Runs a command, and then waits for its renewals. Signals are left alone until one begins.
pub(crate) async fn after_renewals(
    command: impl Future<Output = anyhow::Result<ExitCode>>,
    handles: Handles,
) -> anyhow::Result<ExitCode> {
    let signalled = async {
        oauth::first_renewal().await;
        Ok(ExitCode::from(catch_signals(handles)?.await?))
    };
    let outcome = tokio::select! {
        biased;
        outcome = signalled => outcome,
        outcome = command => outcome,
    };
    oauth::finish_renewals().await;
    outcome
}

/// Gives the exit code for a signal that should stop the command. It listens on a thread of its
/// own, since a command that is reading the terminal blocks the main one.
fn catch_signals(handles: Handles) -> io::Result<oneshot::Receiver<u8>> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let mut next_signal = {
        let _entered = runtime.enter();
        signals()?
    };
    let (stop, stopped) = oneshot::channel();
    let watch = async move || {
        let mut code = next_signal().await;
        if handles == Handles::Both {
            loop {
                code = next_signal().await;
                if oauth::stop_renewals() {
                    return code;
                }
            }
        }
        while handles == Handles::Interrupt && code == INTERRUPTED {
            code = next_signal().await;
        }
        if oauth::stop_renewals() {
            stop.send(code).ok();
            code = next_signal().await;
        }
        code
    };
    std::thread::Builder::new()
        .spawn(move || std::process::exit(runtime.block_on(watch()).into()))?;
    Ok(stopped)
}

#[cfg(unix)]
fn signals() -> io::Result<impl AsyncFnMut() -> u8> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => INTERRUPTED,
            _ = terminate.recv() => TERMINATED,
        }
    })
}

#[cfg(windows)]
fn signals() -> io::Result<impl AsyncFnMut() -> u8> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
        INTERRUPTED
    })
}
