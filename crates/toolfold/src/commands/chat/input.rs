//! Lines from the user, with editing where there is a terminal.

use std::{
    fmt::Display,
    io::{self, IsTerminal},
    thread,
};

use anyhow::Context as _;
#[cfg(unix)]
use nix::sys::termios;
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};
use tokio::sync::mpsc;

use crate::terminal;

/// The editor blocks, so it has a thread, which ends with this value or with the process.
pub(super) struct Input {
    requests: mpsc::Sender<Request>,
    lines: mpsc::Receiver<rustyline::Result<String>>,
    /// A read whose future was dropped is still going on, and its line is the next one.
    is_reading: bool,
    /// A piped line that came where an answer was awaited, and is the next message.
    early_message: Option<String>,
}

pub(super) enum Line {
    Text(String),
    /// The line is not UTF-8.
    Garbled,
    Interrupted,
    End,
}

pub(super) enum Answer {
    Yes,
    No,
    Interrupted,
    Missing,
}

#[derive(Clone, Copy)]
enum Request {
    Message,
    Answer,
}

impl Input {
    pub(super) fn new() -> Self {
        let ((requests, mut asked), (answer, lines)) = (mpsc::channel(1), mpsc::channel(1));
        thread::spawn(move || {
            let mut editor = None;
            while let Some(request) = asked.blocking_recv()
                && answer.blocking_send(read(&mut editor, request)).is_ok()
            {}
        });
        Self { requests, lines, is_reading: false, early_message: None }
    }

    /// The next message, which the editor remembers until the process ends.
    pub(super) async fn message(&mut self) -> anyhow::Result<Line> {
        match self.early_message.take() {
            Some(text) => Ok(Line::Text(text)),
            None => self.next(Request::Message).await,
        }
    }

    /// Asks a question of yes or no.
    pub(super) async fn ask(&mut self, question: impl Display) -> Answer {
        // What was typed before the question was shown is no answer to it.
        #[cfg(unix)]
        termios::tcflush(io::stdin(), termios::FlushArg::TCIFLUSH).ok();
        terminal::note(question);
        if self.early_message.is_some() {
            return Answer::Missing;
        }
        match self.next(Request::Answer).await {
            Ok(Line::Text(text)) => match &*text.trim().to_lowercase() {
                "y" | "yes" => Answer::Yes,
                "" | "n" | "no" => Answer::No,
                _ if io::stdin().is_terminal() => Answer::No,
                _ => {
                    self.early_message = Some(text);
                    Answer::Missing
                }
            },
            Ok(Line::Interrupted) => Answer::Interrupted,
            Ok(Line::Garbled | Line::End) | Err(_) => Answer::Missing,
        }
    }

    async fn next(&mut self, request: Request) -> anyhow::Result<Line> {
        if !self.is_reading {
            self.is_reading = self.requests.try_send(request).is_ok();
        }
        let line = self.lines.recv().await;
        self.is_reading = false;
        match line {
            Some(Ok(text)) => Ok(Line::Text(text)),
            Some(Err(ReadlineError::Interrupted)) => Ok(Line::Interrupted),
            Some(Err(ReadlineError::Eof)) | None => Ok(Line::End),
            Some(Err(ReadlineError::Io(error))) if error.kind() == io::ErrorKind::InvalidData => {
                Ok(Line::Garbled)
            }
            Some(Err(error)) => Err(error).context("cannot read the input"),
        }
    }
}

fn read(editor: &mut Option<DefaultEditor>, request: Request) -> rustyline::Result<String> {
    let editor = match editor {
        Some(editor) => editor,
        None => {
            // Prompts go to the terminal itself, so that stdout can be redirected.
            let behavior =
                if io::stdin().is_terminal() { Behavior::PreferTerm } else { Behavior::Stdio };
            editor.insert(DefaultEditor::with_config(Config::builder().behavior(behavior).build())?)
        }
    };
    let prompt = |text| if io::stdin().is_terminal() { text } else { "" };
    match request {
        Request::Answer => editor.readline(prompt("[y/N] ")),
        Request::Message => {
            let line = editor.readline(prompt("> "))?;
            editor.add_history_entry(&line)?;
            Ok(line)
        }
    }
}
