//! The part of a field's description that a call cannot do without.

use super::excerpt::Excerpt;
use crate::clean_line;
use crate::line::sentences;
use crate::names::letters;
use crate::schema::Field;

/// Room for a format with its example, or about eight values.
const GIST_CHARS: usize = 80;

/// A required field's values are listed up to this length, since a call must pick one of them.
const NEEDED_GIST_CHARS: usize = 400;

/// Formats and values are given near the start, and the bound keeps a preview's work small.
const SEARCHED_CHARS: usize = 800;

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

/// The first sentences of an option's description that fit in `max_chars`, its warnings, and the values
/// or the format that it gives. Its first words alone, such as "The ID of the…", would say nothing.
pub(super) fn gist(description: &str, max_chars: usize) -> String {
    let excerpt = Excerpt::of(description, max_chars);
    let values = values(&excerpt.left_out(), GIST_CHARS.max(max_chars));
    format!("{} {values}", excerpt.kept()).trim().to_owned()
}

/// As [`gist`], for a field that must not go unexplained even if its first sentence is too long.
pub(super) fn explanation(description: &str, max_chars: usize) -> String {
    let excerpt = Excerpt::of(description, max_chars);
    let values = values(&excerpt.left_out(), NEEDED_GIST_CHARS.min(2 * max_chars));
    // A short opening, such as "The query.", leaves the explaining to the next sentence.
    let start = excerpt.with_orders().with_start(max_chars / 3, max_chars).kept();
    if start.contains(&values) {
        return start;
    }
    // The values begin in a sentence that was cut, and take over from there.
    let overlap = start.strip_suffix('…').and_then(|cut| {
        cut.char_indices().map(|(at, _)| at).find(|&at| {
            (at == 0 || cut[..at].ends_with([' ', '('])) && values.starts_with(&cut[at..])
        })
    });
    match overlap {
        Some(at) => format!("{}{values}", &start[..at]),
        None => format!("{start} {values}"),
    }
}

/// The values or the format that `text` gives, or nothing.
fn values(text: &str, max_chars: usize) -> String {
    let line = clean_line(text, SEARCHED_CHARS);
    // Only ASCII changes case here, so offsets hold for both texts.
    let lower = line.to_ascii_lowercase();
    let opening = OPENERS.iter().filter_map(|opener| lower.find(opener)).min();
    let opening = opening.or_else(|| quoted_list(&line));
    let format = FORMATS.iter().find_map(|format| {
        let at = lower.find(format)?;
        let rest = line[at + format.len()..].split([' ', ',', ')']).next()?;
        Some((at, at + format.len() + rest.trim_end_matches(['.', ';']).len()))
    });
    let format = format.or_else(|| named_format(&line));
    let format = format.filter(|&(at, _)| opening.is_none_or(|opening| at < opening));
    let values = opening.map(|at| within_brackets(list_at_start(&line[at..])));
    let parts: Vec<_> = format.map(|(at, end)| &line[at..end]).into_iter().chain(values).collect();
    clean_line(parts.join(", ").trim_end_matches([' ', '.']), max_chars)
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

/// Where the first of several quoted words stands, as in "Either 'asc' or 'desc'".
fn quoted_list(line: &str) -> Option<usize> {
    let is_followed_by_another = |&(at, quote): &(usize, &str)| {
        let after = line[at + 1..].split_once(quote).map_or("", |(_, after)| after);
        let next = [", or ", " or ", ", ", " | "].iter().find_map(|gap| after.strip_prefix(gap));
        next.is_some_and(|next| next.starts_with(quote))
    };
    let quotes = line.match_indices(['\'', '"', '`']);
    let openings = quotes.filter(|&(at, _)| at == 0 || line[..at].ends_with([' ', '(', '[']));
    let (list, _) = openings.clone().find(is_followed_by_another)?;
    // After "`paid`, and drafts must be", the list alone would pass for all the values.
    let sentence = line[..list].rfind(". ").map_or(0, |stop| stop + 2);
    let is_partial = openings.map(|(at, _)| at).any(|at| (sentence..list).contains(&at));
    Some(if is_partial { sentence } else { list })
}

/// The first sentence of `text`, with those after it that are further items of a list.
fn list_at_start(text: &str) -> &str {
    let mut parts = sentences(text);
    let first = parts.next().unwrap_or_default();
    let items = parts.take_while(|part| part.trim_start().starts_with(['-', '*', '\'', '"', '`']));
    &text[..first.len() + items.map(str::len).sum::<usize>()]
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
