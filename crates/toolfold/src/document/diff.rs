//! Shows a change as a unified diff, with its secrets hidden.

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
        let [before, after] = [&self.before, &self.after]
            .map(|text| secrets.hide(&plain(text.as_deref().unwrap_or_default())));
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
        }
        Value::String(text) => drop(secrets.add_url(text)),
        _ => {}
    }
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
