//! Lines from the user, with editing where there is a terminal.

use std::{
    io::{self, IsTerminal},
    thread,
};

use anyhow::Context as _;
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};
use tokio::sync::mpsc;

/// The editor blocks, so it has a thread, which ends with this value or with the process.
pub(super) struct Input {
    requests: mpsc::Sender<Request>,
    lines: mpsc::Receiver<rustyline::Result<String>>,
    /// A read whose future was dropped is still going on, and its line is the next one.
    is_reading: bool,
}

pub(super) enum Line {
    Text(String),
    Interrupted,
    End,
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
        Self { requests, lines, is_reading: false }
    }

    /// The next message, which the editor remembers until the process ends.
    pub(super) async fn message(&mut self) -> anyhow::Result<Line> {
        self.next(Request::Message).await
    }

    /// The answer to a question of yes or no.
    pub(super) async fn answer(&mut self) -> anyhow::Result<Line> {
        self.next(Request::Answer).await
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
