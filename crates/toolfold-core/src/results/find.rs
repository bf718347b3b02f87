//! The places where a text occurs in a result, each with what surrounds it, exactly as it stands.

use std::ops::Range;

use serde_json::json;
use toolfold_json::{Json, Object};

use super::{
    NoSuchPage, Reader,
    body::Body,
    context::context,
    draft::reading,
    escapes::push_code,
    estimated_tokens,
    json::places,
    pages::{FRAME_TOKENS, line_ends},
    tokens::prefix_within,
};
use crate::words::is_unspaced;

const PAGE_TOKENS: usize = 2500;
const MAX_COUNTED: usize = 100_000;
const MAX_SHOWN: usize = 2000;
const MAX_ALTERNATIVES: usize = 16;
/// So much is put in lower case at a time, so that a large result is never held in both cases.
const WINDOW_BYTES: usize = 32 << 10;
/// Neighbouring matches are shown as one passage, up to this length.
const MAX_PASSAGE_BYTES: usize = 1500;
/// The line above a passage, without a path.
const LABEL_TOKENS: usize = 16;
/// Of the text that was asked for, when it is said back.
const MAX_ECHOED_TOKENS: usize = 40;

struct Passage {
    range: Range<usize>,
    /// Where it is in JSON.
    path: Option<String>,
}

/// The text for the model: a page of the places where `wanted` occurs, in any letter case and however
/// JSON or HTML escapes it. If it does not, `a|b` stands for either. Pages count from 1.
pub fn find(
    result: &Object,
    id: &str,
    wanted: &str,
    page: usize,
    reader: Reader<'_>,
) -> Result<String, NoSuchPage> {
    let text = Body::of(result).into_whole();
    let matches = matches(&text, wanted);
    let quoted = Json::of(wanted);
    let echo = prefix_within(quoted.text(), MAX_ECHOED_TOKENS);
    if matches.is_empty() {
        return Ok(format!(
            "[No match for {echo} in the whole result. It is taken as plain text, not as a pattern, \
             in any letter case. A shorter text may match.]"
        ));
    }

    let room = reader.room().min(PAGE_TOKENS) - FRAME_TOKENS;
    let passages = passages(&text, &matches[..matches.len().min(MAX_SHOWN)], room);
    let pages = paged(&text, passages, room);
    let missing = NoSuchPage { page, pages: pages.len() };
    let shown = page.checked_sub(1).and_then(|it| pages.get(it)).ok_or(missing)?;
    let count = match matches.len() {
        1 => "1 match".to_owned(),
        MAX_COUNTED.. => format!("At least {MAX_COUNTED} matches"),
        count => format!("{count} matches"),
    };
    let mut reply = format!("[{count} for {echo}]\n{shown}");
    if page < pages.len() {
        let next = if echo == quoted.text() {
            reading(json!({ "id": id, "find": wanted, "page": page + 1 }), reader)
        } else {
            format!("the same call with \"page\":{}", page + 1)
        };
        reply += &format!("[Page {page} of {}. More matches: {next}]", pages.len());
    } else if matches.len() > MAX_SHOWN {
        reply += &format!("[Only the first {MAX_SHOWN} can be shown. Find a longer text.]");
    }
    Ok(reply)
}

/// In order, and none within another.
fn matches(text: &str, wanted: &str) -> Vec<Range<usize>> {
    match occurrences(text, &spellings(wanted)) {
        found if found.is_empty() && wanted.contains('|') => {
            let alternatives = wanted.split('|').map(str::trim).take(MAX_ALTERNATIVES);
            occurrences(text, &alternatives.flat_map(spellings).collect::<Vec<_>>())
        }
        found => found,
    }
}

fn occurrences(text: &str, spellings: &[String]) -> Vec<Range<usize>> {
    let longest = spellings.iter().map(String::len).max().unwrap_or_default();
    let (mut found, mut start) = (Vec::new(), 0);
    while start < text.len() && found.len() < MAX_COUNTED {
        let end = text.ceil_char_boundary(start + WINDOW_BYTES.max(longest));
        // A match that begins in this window may end in the next.
        let window = lowered(&text[start..text.ceil_char_boundary(end + longest)]);
        let mut here: Vec<Range<usize>> = Vec::new();
        // `contains` is several times quicker at finding nothing.
        for spelling in spellings.iter().filter(|spelling| window.contains(*spelling)) {
            let starts = window.match_indices(spelling).map(|(at, _)| start + at);
            here.extend(starts.take_while(|&at| at < end).map(|at| at..at + spelling.len()));
            here.sort_by_key(|range| range.start);
            here.dedup_by(|later, earlier| later.start < earlier.end);
        }
        start = here.last().map_or(end, |last| last.end.max(end));
        found.extend(here);
    }
    found.truncate(MAX_COUNTED);
    found
}

/// A model asks for a text as a preview showed it, and the original may spell it otherwise.
fn spellings(wanted: &str) -> Vec<String> {
    let escaped = |text: &str| {
        let quoted = Json::of(text);
        quoted.text()[1..quoted.text().len() - 1].to_owned()
    };
    let in_ascii = |text: &str| {
        let mut ascii = String::new();
        text.chars()
            .for_each(|c| if c.is_ascii() { ascii.push(c) } else { push_code(&mut ascii, c) });
        ascii
    };
    let in_json = escaped(wanted);
    let all = [
        wanted.to_owned(),
        wanted.replace('\n', "\r\n"),
        wanted.replace("\":", "\": "),
        wanted.replace("\": ", "\":"),
        wanted.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        wanted.replace('\'', "&#39;"),
        in_json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
        in_json.replace('/', "\\/"),
        in_ascii(&in_json).replace('/', "\\/"),
        in_ascii(&in_json),
        in_ascii(&in_json.to_lowercase()),
        escaped(&in_ascii(&in_json)),
        in_json,
    ];
    let mut all: Vec<String> =
        all.iter().map(|it| lowered(it)).filter(|it| !it.is_empty()).collect();
    all.sort();
    all.dedup();
    all
}

/// In lower case, with every character at the offset that it had.
fn lowered(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = |c: char| match c {
        // Looking these up would take most of the time, and none has another case beyond ASCII's.
        _ if c.is_ascii() || is_unspaced(c) => c.to_ascii_lowercase(),
        _ => c.to_lowercase().next().filter(|it| it.len_utf8() == c.len_utf8()).unwrap_or(c),
    };
    text.chars().map(lower).collect()
}

fn passages(text: &str, matches: &[Range<usize>], room: usize) -> Vec<Passage> {
    // What a page cuts off might be a match.
    let fits = |range: Range<usize>| {
        range.len() <= MAX_PASSAGE_BYTES && estimated_tokens(&text[range]) <= room - room / 4
    };
    let (mut places, mut passages) = (places(text, matches).into_iter(), Vec::<Passage>::new());
    for found in matches {
        let (path, record) = places.next().map_or((None, None), |it| (Some(it.path), it.record));
        let is_record = record.is_some();
        let range = record.unwrap_or_else(|| context(text, found, matches.len(), room));
        match passages.last_mut() {
            Some(last) if last.range.contains(&found.start) && found.end <= last.range.end => {}
            Some(last)
                if !is_record
                    && last.range.contains(&range.start)
                    && fits(last.range.start..range.end) =>
            {
                last.range.end = range.end;
            }
            _ => passages.push(Passage { range, path }),
        }
    }
    passages
}

fn paged(text: &str, passages: Vec<Passage>, room: usize) -> Vec<String> {
    let (mut pages, mut left) = (Vec::<String>::new(), 0);
    let (mut line, mut counted) = (1, 0);
    for Passage { range, path } in passages {
        // A passage may begin before the one before it does.
        line += line_ends(&text[counted..range.start.max(counted)]);
        line -= line_ends(&text[range.start.min(counted)..counted]);
        counted = range.start;
        let path = path.as_deref().map(|path| prefix_within(path, room / 4)).unwrap_or_default();
        let shown = prefix_within(&text[range], room - estimated_tokens(path) - LABEL_TOKENS);
        let passage = match line_ends(shown.strip_suffix('\n').unwrap_or(shown)) {
            _ if !path.is_empty() => format!("[At {path}]\n{shown}\n"),
            0 => format!("[Line {line}]\n{shown}\n"),
            more => format!("[Lines {line}-{}]\n{shown}\n", line + more),
        };
        let tokens = estimated_tokens(&passage);
        match pages.last_mut() {
            Some(page) if tokens <= left => page.push_str(&passage),
            _ => {
                pages.push(passage);
                left = room;
            }
        }
        left = left.saturating_sub(tokens);
    }
    pages
}
