//! The keys of an entry that stands for a REST service: `openapi`, `baseUrl` and `credentials`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use url::Url;

use super::dialect::Dialect;
use super::node::{Node, Value};
use super::template::Template;
use super::variables::Variables;
use super::{Config, Endpoint, EntryError, Problem, keys};
use crate::Secrets;

/// They count only beside `openapi`, since hosts have keys of the same and of similar names.
pub(super) const KEYS: &[&str] = &["openapi", "baseUrl", "credentials"];

/// A REST service and the document that describes it. It may hold secrets, so it cannot be printed.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rest {
    pub document: Document,
    /// Replaces the servers that the document names.
    pub base_url: Option<Url>,
    pub headers: BTreeMap<String, String>,
    /// The secret for each of the document's security schemes, by its name.
    pub credentials: BTreeMap<String, String>,
}

/// Where an OpenAPI document is.
#[derive(Clone, PartialEq, Eq)]
pub enum Document {
    Url(Url),
    File(PathBuf),
}

/// The same keys, not yet expanded.
#[derive(Clone, Debug)]
pub struct RestEntry {
    pub document: Template,
    pub base_url: Option<Template>,
    pub credentials: Vec<(String, Template)>,
}

impl Rest {
    /// Where the service is, unless only a document in a file says so.
    pub(crate) fn address(&self) -> Option<Url> {
        self.base_url.clone().or_else(|| self.document.url()?.join("/").ok())
    }
}

impl Document {
    pub(crate) fn url(&self) -> Option<&Url> {
        if let Self::Url(url) = self { Some(url) } else { None }
    }
}

impl RestEntry {
    /// `None` for any other entry. To a host, these keys mean something else or nothing.
    pub(super) fn read(entry: &Node, dialect: &Dialect) -> Result<Option<Self>, Problem> {
        let given = |key| entry.get(key).filter(|node| !matches!(node.value, Value::Null));
        let Some(document) = given("openapi").filter(|_| dialect.is_own) else { return Ok(None) };
        if document.string()?.trim().is_empty() {
            return Err(document.problem("must be the URL or the file of an OpenAPI document"));
        }
        // Past a slip in `baseUrl`, calls would go to the server that it was meant to replace.
        for (name, node) in entry.members()?.iter().filter(|it| !KEYS.contains(&it.0.as_str())) {
            keys::refuse_near_miss(name, node, KEYS.iter().copied())?;
        }
        let template = |node: &Node| node.string().map(|it| dialect.template(it, dialect.forms));
        let mut credentials = Vec::new();
        for (scheme, node) in given("credentials").map_or(Ok(&[][..]), Node::members)? {
            credentials.push((scheme.clone(), dialect.template(node.text()?, dialect.value_forms)));
        }
        let base_url = given("baseUrl").map(template).transpose()?;
        Ok(Some(Self { document: template(document)?, base_url, credentials }))
    }

    pub(super) fn templates(&self) -> impl Iterator<Item = &Template> {
        let credentials = self.credentials.iter().map(|(_, value)| value);
        std::iter::once(&self.document).chain(&self.base_url).chain(credentials)
    }

    /// An empty text is how an optional variable says "none".
    pub(super) fn resolve(
        &self,
        headers: BTreeMap<String, String>,
        variables: &Variables,
        secrets: &mut Secrets,
    ) -> Result<Rest, EntryError> {
        let mut expand = |it| variables.expand(it, secrets).map(|text| text.trim().to_owned());
        let document = expand(&self.document)?;
        let base_url = self.base_url.as_ref().map(&mut expand).transpose()?;
        let mut credentials = BTreeMap::new();
        for (scheme, value) in &self.credentials {
            credentials.insert(scheme.clone(), expand(value)?);
        }
        credentials.retain(|_, value| !value.is_empty());
        for value in credentials.values() {
            secrets.add_credential(value);
            // That of HTTP Basic is a user and a password.
            secrets.add_credential(value.split_once(':').unwrap_or_default().1);
        }

        let mut address = |text: &str, key| {
            secrets.add_url(text);
            let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or(EntryError::InvalidAddress(key))
        };
        let document = if document.contains("://") {
            Document::Url(address(&document, "openapi")?)
        } else {
            Document::File(variables.path(&document)?)
        };
        let base_url = base_url.filter(|text| !text.is_empty());
        let base_url = base_url.map(|text| address(&text, "baseUrl")).transpose()?;
        Ok(Rest { document, base_url, headers, credentials })
    }
}

impl Config {
    /// This config as the file at `path` means it. A document is looked for from that file's
    /// folder, since each host starts Toolfold in another.
    pub(super) fn kept_at(mut self, path: &Path) -> Config {
        for server in self.servers.values_mut() {
            if let Ok(Endpoint::Rest(rest)) = &mut server.endpoint
                && let Document::File(file) = &mut rest.document
            {
                *file = path.parent().unwrap_or(Path::new("")).join(&file);
            }
        }
        Config { path: Some(path.to_owned()), ..self }
    }
}
