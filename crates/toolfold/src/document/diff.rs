//! Shows a change as a unified diff, with its secrets hidden.

use std::collections::HashSet;

use console::style;
use similar::{ChangeTag, TextDiff};
use toolfold_runtime::Secrets;
use toolfold_runtime::config::{Dialect, Node, Part, Template, Value};

use super::{Change, Document, plain};
use crate::terminal;

/// The objects whose every value may be a secret, whatever its name.
const SECRET_TABLES: &[&str] = &["env", "envs", "environment", "headers", "http_headers"];
/// Keys that look secret, and hold only the names of variables.
const NAME_KEYS: &[&str] = &["env_keys", "env_key", "bearer_token_env_var", "env_http_headers"];
/// In loose text, a shorter word after a name such as `key` is more likely prose or `true` than a secret.
const MIN_LOOSE_SECRET_BYTES: usize = 8;
/// A file saved on one line can run to megabytes.
const MAX_LINE_CHARS: usize = 2000;

impl Change {
    /// The lines that change. Their neighbours are left out, since they may hold other programs' secrets.
    pub(crate) fn diff(&self) -> String {
        let mut secrets = Secrets::default();
        for document in [&self.before, &self.after]
            .into_iter()
            .flat_map(|text| Document::parse(&self.path, text.clone()))
        {
            collect(&document.root, "", false, &mut secrets);
        }
        let texts =
            [&self.before, &self.after].map(|text| plain(text.as_deref().unwrap_or_default()));
        let [old, new] = texts.each_ref().map(|text| text.lines().collect::<HashSet<_>>());
        old.symmetric_difference(&new).for_each(|line| collect_loose(line, &mut secrets));
        let [before, after] = texts.map(|text| secrets.hide(&text));
        let name = |text: &Option<String>| {
            text.as_ref().map_or("/dev/null".to_owned(), |_| inert(&self.path.to_string_lossy()))
        };
        let mut shown = format!(
            "{}\n",
            style(format!("--- {}\n+++ {}", name(&self.before), name(&self.after))).bold()
        );
        for hunk in
            TextDiff::from_lines(&before, &after).unified_diff().context_radius(0).iter_hunks()
        {
            shown += &format!("{}\n", style(hunk.header()).cyan());
            for change in hunk.iter_changes() {
                let line = style(format!("{}{}", change.tag(), inert(change.value().trim_end())));
                shown += &format!(
                    "{}\n",
                    if change.tag() == ChangeTag::Delete { line.red() } else { line.green() }
                );
            }
        }
        shown
    }
}

fn collect(node: &Node, name: &str, is_secret: bool, secrets: &mut Secrets) {
    match &node.value {
        Value::Object(members) => {
            for (key, member) in
                members.iter().filter(|(key, _)| !NAME_KEYS.contains(&key.as_str()))
            {
                collect(
                    member,
                    key,
                    SECRET_TABLES.contains(&name)
                        && !key.starts_with("TOOLFOLD_")
                        && !key.starts_with("XDG_"),
                    secrets,
                );
            }
        }
        Value::List(items) => {
            let words = items
                .iter()
                .filter_map(|item| item.string().ok())
                .filter(|word| !is_only_variables(word));
            secrets.add_arguments(&words.map(str::to_owned).collect::<Vec<_>>());
            items.iter().for_each(|item| collect(item, "", false, secrets));
        }
        Value::String(text) if is_only_variables(text) => {}
        Value::String(text) | Value::Number(text) if is_secret || Secrets::is_secret_name(name) => {
            secrets.add_named(name, text);
            secrets.add_named(name, &ascii_escaped(text));
        }
        Value::String(text) => drop(secrets.add_url(text)),
        _ => {}
    }
}

/// Finds what has no node of its own: a secret in a comment, a command line, or a connection string.
fn collect_loose(line: &str, secrets: &mut Secrets) {
    let (mut name, mut is_assigned) = ("", false);
    for word in line.split([' ', '\t', '"', '\'', '\\', ';', ',']) {
        if is_only_variables(word) && !word.is_empty() {
            name = "";
            continue;
        }
        if !word.contains(['$', '{', '=', ':']) || word.contains("://") {
            secrets.add_arguments(&[word.to_owned()]);
        }
        for piece in word.split_inclusive(['=', ':']) {
            let text = piece.trim_end_matches(['=', ':']);
            let is_value =
                is_assigned || name.starts_with('-') || name.eq_ignore_ascii_case("bearer");
            let is_variable = text.starts_with(['$', '{', '-'])
                || text.chars().all(|c| c.is_ascii_uppercase() || c == '_');
            if is_value
                && !is_variable
                && text.len() >= MIN_LOOSE_SECRET_BYTES
                && Secrets::is_secret_name(name)
                && !NAME_KEYS.contains(&name)
            {
                secrets.add_credential(text);
            }
            if !text.is_empty() {
                (name, is_assigned) = (text, false);
            }
            is_assigned |= text.len() < piece.len();
        }
    }
}

/// `text` as programs that write JSON in ASCII spell it.
fn ascii_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    let units = quoted[1..quoted.len() - 1].encode_utf16();
    units
        .map(|unit| {
            u8::try_from(unit)
                .ok()
                .filter(u8::is_ascii)
                .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).to_string())
        })
        .collect()
}

/// Whether `text` is like `Bearer ${TOKEN}`, which is safe to show and worth checking.
fn is_only_variables(text: &str) -> bool {
    Template::parse(text, Dialect::OWN.value_forms).0.iter().all(|part| match part {
        Part::Text(text) => text == "Bearer ",
        Part::Variable { fallback, .. } => fallback.as_deref().is_none_or(str::is_empty),
        _ => true,
    })
}

fn inert(line: &str) -> String {
    console::truncate_str(&terminal::safe(line), MAX_LINE_CHARS, "…").into_owned()
}
