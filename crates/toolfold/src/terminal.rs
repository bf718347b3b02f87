//! Output for people and scripts: upstream text stays text, and a closed pipe is not an error.
//!
//! Colour comes from [`console::style`], which is plain when piped or under `NO_COLOR`.

use std::{
    fmt::{Display, Write as _},
    io::{self, Write as _},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Often enough for the spinner to look alive.
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// Writes `text` and a line end to stdout. A reader that has left, such as `head`, is no error.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    match io::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Prints valid JSON text. Its value is unchanged, but nothing in it can steer a terminal.
pub(crate) fn print_json(json: &str) -> io::Result<()> {
    // Outside a string a carriage return is only white space, and inside one it is always escaped.
    print(safe(&json.replace('\r', "")))
}

/// Writes `text` and a line end to stderr, where a failure could be reported to nobody.
pub(crate) fn note(text: impl Display) {
    io::stderr().write_all(format!("{text}\n").as_bytes()).ok();
}

/// `text` with its lines and tabs, and with whatever would steer a terminal spelled as `\u001b`.
///
/// For one line of a table, use [`toolfold_core::clean_line`].
pub(crate) fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let is_layout = matches!(character, '\n' | '\t') || text[at..].starts_with("\r\n");
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && !is_layout) {
            write!(shown, "\\u{:04x}", u32::from(character)).expect("a string takes any text");
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A bar of `steps` on stderr, which clears itself when dropped. It is hidden when piped or under
/// `NO_COLOR`. While it runs, print inside [`ProgressBar::suspend`].
pub(crate) fn progress(label: &'static str, steps: usize) -> ProgressBar {
    let bar = animate(label, "{spinner} {prefix} {bar:24} {pos}/{len} {wide_msg}");
    bar.set_length(steps as u64);
    bar
}

/// As [`progress`], for work that has no steps.
pub(crate) fn spinner(label: &'static str) -> ProgressBar {
    animate(label, "{spinner} {prefix}")
}

/// `69328` as `69,328`.
pub(crate) fn thousands(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// `1 tool`, `1,200 tools`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

fn animate(label: &'static str, template: &'static str) -> ProgressBar {
    if !console::colors_enabled_stderr() {
        return ProgressBar::hidden();
    }
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_prefix(label)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(REDRAW_INTERVAL);
    bar
}
