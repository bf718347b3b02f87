//! Code and prose: the exact beginning, and then where the later parts begin or, if nothing marks them, the end.

use super::{
    article::heading_level,
    excerpts::{Chosen, FRAME_TOKENS, beginning, ending, framed},
};
use crate::results::tally::clipped;

/// Fewer make no outline.
const MIN_LANDMARKS: usize = 3;
const LANDMARK_BYTES: usize = 100;
/// How a line begins that declares something in a common language, or begins a file of a diff.
const DECLARATIONS: &[&str] = &[
    "async ",
    "class ",
    "def ",
    "diff --git ",
    "enum ",
    "export ",
    "fn ",
    "func ",
    "function ",
    "impl ",
    "impl<",
    "interface ",
    "module ",
    "private ",
    "protected ",
    "pub ",
    "pub(",
    "public ",
    "struct ",
    "trait ",
    "type ",
    "\\section",
    "\\subsection",
];

pub(super) fn preview(text: &str, room: usize) -> String {
    let beginning = beginning(text, (room * 2 / 3).saturating_sub(FRAME_TOKENS));
    let (mut landmarks, mut follows_blank) = (Chosen::new(room / 3), false);
    for (index, line) in text.lines().enumerate().skip(beginning.lines().count()) {
        // In code, a comment looks like a heading, but seldom stands apart.
        let heading =
            heading_level(line).filter(|_| follows_blank).map(|level| level.saturating_sub(2));
        if let Some(level) = declaration_level(line).or(heading) {
            landmarks.offer(level, || format!("{}: {}", index + 1, clipped(line, LANDMARK_BYTES)));
        }
        follows_blank = line.trim_ascii().is_empty();
    }
    let rest = match landmarks.offered() {
        ..MIN_LANDMARKS => ending(text, room / 6),
        _ => landmarks.titled("later headings and declarations, by line"),
    };
    framed(beginning, text) + &rest
}

/// Those at the margin come before those inside them.
fn declaration_level(line: &str) -> Option<usize> {
    let code = line.trim_ascii_start();
    let first = code.bytes().next().filter(|&byte| byte.is_ascii_lowercase() || byte == b'\\')?;
    let begins = |opening: &&str| opening.as_bytes()[0] == first && code.starts_with(opening);
    DECLARATIONS.iter().any(begins).then_some(if code.len() == line.len() { 0 } else { 2 })
}
