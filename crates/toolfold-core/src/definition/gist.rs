//! The part of a field's description that a call cannot do without.

use crate::clean_line;
use crate::line::sentences;
use crate::names::letters;
use crate::schema::Field;

/// Room for a format with its example, or about eight values.
const GIST_CHARS: usize = 80;

/// Formats and values are given near the start, and the bound keeps a preview's work small.
const SEARCHED_CHARS: usize = 400;

/// Words after which a description gives values or a format.
const OPENERS: [&str; 21] = [
    "accepted values",
    "allowed values",
    "available values",
    "can be:",
    "e.g.",
    "example:",
    "examples:",
    "for example",
    "format:",
    "in the form",
    "one of '",
    "one of \"",
    "one of `",
    "one of the following",
    "one of:",
    "options:",
    "possible values",
    "such as",
    "supported values",
    "valid values",
    "values:",
];

/// Words that name a format or a unit by themselves.
const FORMATS: [&str; 10] = [
    "base64",
    "comma-separated",
    "iso 8601",
    "iso-8601",
    "milliseconds",
    "rfc 3339",
    "rfc3339",
    "seconds",
    "unix timestamp",
    "yyyy-mm-dd",
];

/// The description if it has at most `max_chars`, else the values or the format that it gives, else nothing.
/// Its first words alone, such as "The ID of the…", would cost tokens and say nothing.
pub(super) fn gist(description: &str, max_chars: usize) -> String {
    let line = clean_line(description, SEARCHED_CHARS.max(max_chars));
    if line.chars().count() <= max_chars {
        return line;
    }
    // Only ASCII changes case here, so offsets hold for both texts.
    let lower = line.to_ascii_lowercase();
    let opening = OPENERS.iter().filter_map(|opener| lower.find(opener)).min();
    let format = FORMATS.iter().find_map(|format| {
        let at = lower.find(format)?;
        let rest = line[at + format.len()..].split([' ', ',', ')']).next()?;
        Some((at, at + format.len() + rest.trim_end_matches(['.', ';']).len()))
    });
    let format = format.or_else(|| named_format(&line));
    let format = format.filter(|&(at, _)| opening.is_none_or(|opening| at < opening));
    let values = opening.and_then(|at| sentences(&line[at..]).next()).map(within_brackets);
    let parts: Vec<_> = format.map(|(at, end)| &line[at..end]).into_iter().chain(values).collect();
    clean_line(parts.join(", ").trim_end_matches([' ', '.']), GIST_CHARS.max(max_chars))
}

/// A field's description, without what its name and `?` have said already.
pub(super) fn news_about<'f>(field: &'f Field) -> &'f str {
    let description = field.notes.description.trim();
    let marks = ["(Optional) ", "Optional. ", "Optional: "].into_iter().filter(|_| !field.required);
    let description =
        marks.filter_map(|mark| description.strip_prefix(mark)).next().unwrap_or(description);
    let subject = description.strip_prefix("The ").unwrap_or(description);
    let subject = subject.strip_suffix(" parameter").unwrap_or(subject);
    if letters(subject).eq(letters(field.name)) { "" } else { description }
}

/// `text` with each Markdown link as its words alone. A model that makes a call does not follow it.
pub(super) fn without_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once("](http") {
        let (Some((start, words)), Some((_, rest))) =
            (before.rsplit_once('['), after.split_once(')'))
        else {
            break;
        };
        plain.extend([start, words]);
        text = rest;
    }
    plain + text
}

/// Where "in Markdown format" stands, from its "in".
fn named_format(line: &str) -> Option<(usize, usize)> {
    let end = line.find(" format")?;
    let start = line[..end].rfind(" in ").filter(|&at| line[at..end].matches(' ').count() <= 3)?;
    Some((start + 1, end + " format".len()))
}

/// `text` up to the end of a bracket that was opened before it.
fn within_brackets(text: &str) -> &str {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0
    });
    &text[..end.unwrap_or(text.len())]
}
