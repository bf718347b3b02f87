//! The line that begins every result of the activate tool, and names the tools that it loaded.
//!
//! Frameworks wrap a result, encode it as JSON or print it as a literal. The line holds no character
//! that any of those changes, so it is found in the raw text whatever became of the rest.

use serde_json::Value;

const OPENING: &str = "Loaded tools [";

/// The line for tools that have these [`label`]s.
pub(super) fn write(labels: &[String]) -> String {
    format!("{OPENING}{}]", labels.join(", "))
}

/// The labels in a result. Only the first line of this form counts: what follows it may quote the
/// model or a server. Of a line that was cut short, the whole labels count.
pub(super) fn read(result: &str) -> Option<Vec<&str>> {
    split(result).map(|(_, labels, _)| labels)
}

/// Whether words come before the line, as in a message that quotes it. Mere wrapping has none.
pub(super) fn follows_prose(result: &str) -> bool {
    let before = result.split(OPENING).next().unwrap_or_default();
    let mut words = before.split(' ').rev().skip(1);
    words.any(|word| word.trim_end_matches(':').ends_with(char::is_alphabetic))
}

/// The result with only the labels that are kept on its line, and a word on the others.
pub(super) fn withdraw(result: &str, is_kept: impl Fn(&str) -> bool) -> Option<String> {
    let (before, labels, after) = split(result)?;
    let (kept, withdrawn): (Vec<&str>, Vec<&str>) = labels.into_iter().partition(|it| is_kept(it));
    let (kept, withdrawn) = (kept.join(", "), withdrawn.join(", "));
    Some(format!(
        "{before}{OPENING}{kept}]. Not available now, so do not call: {withdrawn}.{after}"
    ))
}

/// The labels, and the text on either side of their line.
fn split(result: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (before, rest) = result.split_once(OPENING)?;
    let end = rest.find(|c| !is_plain(c) && !"%, ".contains(c)).unwrap_or(rest.len());
    let after = rest[end..].strip_prefix(']');
    let mut labels: Vec<&str> = rest[..end].split(", ").collect();
    labels.pop_if(|last| last.is_empty() || after.is_none());
    Some((before, labels, after.unwrap_or(&rest[end..])))
}

/// Whether a call's arguments hold such a line, which a framework's own error message could echo.
pub(super) fn is_quoted_in(arguments: &str) -> bool {
    arguments.contains(OPENING)
        || serde_json::from_str::<Value>(arguments).is_ok_and(|it| it.to_string().contains(OPENING))
}

/// A tool's name, with any character that the providers' own names lack percent-encoded.
pub(super) fn label(name: &str) -> String {
    let mut label = String::with_capacity(name.len());
    for byte in name.bytes() {
        if is_plain(byte.into()) {
            label.push(byte.into());
        } else {
            label += &format!("%{byte:02X}");
        }
    }
    label
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.:".contains(c)
}
