//! Writes an entry in Toolfold's own spelling. Entries that mean the same come out the same.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use toolfold_core::Filter;

use super::dialect::Dialect;
use super::entry::{Entry, Transport};
use super::template::{Form, Template};

/// Why Toolfold's config cannot say what an entry means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Inexpressible {
    /// Plain text in the host's dialect is a variable in ours.
    #[error("it has text that Toolfold would take for a variable")]
    LooksLikeVariable,
    /// A tool must match each of several lists of globs, and `only` is one list.
    #[error("two of its lists of tools cannot be written as one")]
    SeveralGlobLists,
}

impl Entry {
    /// The entry as JSON, or why Toolfold's config cannot say the same. What concerns only the host is left out.
    pub fn to_json(&self) -> Result<Map<String, Value>, Inexpressible> {
        let text = |template: &Template| write(template, Dialect::OWN.forms);
        let value = |template: &Template| write(template, Dialect::OWN.value_forms);
        let optional = |template: &Option<Template>| template.as_ref().map(text).transpose();
        let env = self
            .env
            .iter()
            .map(|(name, given)| Ok((name.clone(), json!(given.as_ref().map(value).transpose()?))));
        let values = |named: &[(String, Template)]| -> Result<Value, Inexpressible> {
            named.iter().map(|(name, given)| Ok((name.clone(), value(given)?))).collect()
        };
        let rest = self.rest.as_ref();
        let url = optional(&self.url)?;
        let transport =
            url.as_deref().and_then(|url| match (self.transport, Transport::usual_for(url)) {
                (Some(Transport::Sse), _) | (None, Transport::Sse) => Some("sse"),
                (Some(_), usual) if usual == Transport::Sse || url.ends_with('}') => Some("http"),
                _ => None,
            });
        let seconds = self.timeout.map(|timeout| match timeout.subsec_nanos() {
            0 => json!(timeout.as_secs()),
            _ => json!(timeout.as_secs_f64()),
        });
        let settings = [
            ("command", json!(optional(&self.command)?)),
            ("args", json!(self.args.iter().map(text).collect::<Result<Vec<_>, _>>()?)),
            ("env", Value::Object(env.collect::<Result<_, Inexpressible>>()?)),
            ("envFile", json!(optional(&self.env_file)?)),
            ("passEnv", json!(self.pass_env)),
            ("cwd", json!(optional(&self.cwd)?)),
            ("type", json!(transport)),
            ("url", json!(url)),
            ("openapi", json!(rest.map(|it| text(&it.document)).transpose()?)),
            ("baseUrl", json!(rest.map(|it| optional(&it.base_url)).transpose()?)),
            ("headers", values(&self.headers)?),
            ("credentials", json!(rest.map(|it| values(&it.credentials)).transpose()?)),
            ("oauth", self.oauth.iter().map(|(name, node)| (name, node.to_json())).collect()),
            ("timeoutSeconds", json!(seconds)),
            ("deny", json!(self.deny.iter().collect::<BTreeSet<_>>())),
            ("disabled", json!(self.disabled.then_some(true))),
        ];
        let given = settings
            .into_iter()
            .filter(|(_, value)| ![json!(null), json!([]), json!({})].contains(value));
        let mut written: Map<_, _> = given.map(|(name, value)| (name.to_owned(), value)).collect();
        written.extend(self.only_as_one_list()?.map(|only| ("only".to_owned(), json!(only))));
        written.extend(self.options.iter().map(|(name, node)| (name.clone(), node.to_json())));
        Ok(written)
    }

    fn only_as_one_list(&self) -> Result<Option<BTreeSet<&String>>, Inexpressible> {
        let has_no_globs = |list: &&Vec<String>| !list.iter().any(|tool| tool.contains(['*', '?']));
        let lists: Vec<_> = self.only.iter().filter(|list| **list != ["*"]).collect();
        let Some(first) = lists.first() else { return Ok(None) };
        let names =
            lists.iter().copied().find(has_no_globs).or((lists.len() == 1).then_some(first));
        let names = names.ok_or(Inexpressible::SeveralGlobLists)?;
        let others = lists.iter().filter(|list| **list != names);
        let others: Vec<_> =
            others.map(|list| Filter { only: Some(list.to_vec()), deny: Vec::new() }).collect();
        Ok(Some(
            names
                .iter()
                .filter(|name| others.iter().all(|filter| filter.admits("", name)))
                .collect(),
        ))
    }
}

fn write(template: &Template, forms: &[Form]) -> Result<String, Inexpressible> {
    template.write(forms).ok_or(Inexpressible::LooksLikeVariable)
}
