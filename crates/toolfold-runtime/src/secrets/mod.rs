//! The values of one server's config that must never be shown.

mod guess;
mod masker;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use percent_encoding::percent_decode_str;
use serde_json::{Value, value::RawValue};
use url::Url;

use self::guess::{Guess, guess, looks_random};
pub(crate) use self::masker::{MASK, Masker};
use self::masker::{mask, searcher};

/// Shorter values, such as `1` or `on`, occur in any message by chance.
const MIN_HIDDEN_BYTES: usize = 4;
/// Shorter values occur in tool definitions by chance.
const MIN_CREDENTIAL_BYTES: usize = 8;
/// A shorter run of lower-case letters is a word, such as the default password `postgres`, which tool names contain.
const MIN_WORD_CREDENTIAL_BYTES: usize = 12;

/// Values to hide in what a server or a library says. It cannot be printed.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secrets {
    values: BTreeSet<String>,
    /// The part of `values` that grants access, as against settings.
    credentials: BTreeSet<String>,
    /// Values, as they were given, that may be either.
    suspects: BTreeSet<String>,
    /// Values that one of their names shows to be ids, whatever another suggests.
    identifiers: BTreeSet<String>,
}

impl Secrets {
    /// `text` for a log or an error: without any value of a variable or header, private part of a URL, or secret argument.
    pub fn hide(&self, text: &str) -> String {
        mask(text, searcher(&self.values).as_ref()).into_owned()
    }

    /// `json` for a listing: without credentials, but with settings such as a project's name. It stays valid JSON.
    pub fn hide_credentials<'a>(&self, json: &'a str) -> Cow<'a, str> {
        self.masker().hide(json)
    }

    /// Adds a value known to grant access, such as an OAuth token.
    pub fn add_credential(&mut self, value: &str) {
        self.add_value(value);
        let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
        if value.len() >= if is_word { MIN_WORD_CREDENTIAL_BYTES } else { MIN_CREDENTIAL_BYTES } {
            self.credentials.extend(spellings(value));
        }
    }

    /// Adds the value of a variable, header or option. Its name and its look decide whether it is a credential.
    pub fn add_named(&mut self, name: &str, value: &str) {
        self.add_value(value);
        if self.add_url(value) || value.starts_with(['/', '~', '.']) && !looks_random(value) {
            return;
        }
        self.add_guessed(name, value);
        // A server may repeat the token without its scheme.
        if let Some((_scheme, token)) = value.split_once(' ') {
            self.add_guessed(name, token);
        }
    }

    /// Adds the credentials, path and query of `text`, and says whether it is a URL.
    pub fn add_url(&mut self, text: &str) -> bool {
        let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return false };
        // `Url` percent-encodes, and a server repeats what it was given.
        let written = text
            .split_once("://")
            .and_then(|(_, rest)| rest.rsplit_once('@'))
            .map(|(user, _)| user);
        if let Some((_, password)) =
            written.and_then(|user| user.split_once(':')).filter(|_| url.password().is_some())
        {
            self.add_credential(password);
        }
        self.add_value(url.username());
        let credential = url.password().unwrap_or(url.username());
        self.add_credential(credential);
        self.add_credential(&percent_decode_str(credential).decode_utf8_lossy());
        // A path of one short word, such as `/mcp`, says nothing and helps to read an error.
        if url.path().len() >= MIN_CREDENTIAL_BYTES {
            self.add_value(&url.path()[1..]);
        }
        url.path()
            .split('/')
            .filter(|part| looks_random(part))
            .for_each(|part| self.add_guessed("", part));
        self.add_value(url.query().unwrap_or_default());
        for (name, value) in url.query_pairs() {
            self.add_value(&value);
            self.add_guessed(&name, &value);
        }
        true
    }

    /// Adds the secret-looking arguments of a command: `--token X`, `KEY=X`, `Authorization: X`, URLs and random text.
    pub fn add_arguments(&mut self, arguments: &[String]) {
        let mut previous = "";
        for argument in arguments {
            let follows_secret_flag = previous.starts_with('-')
                && !previous.contains('=')
                && Self::is_secret_name(previous);
            if follows_secret_flag && !argument.starts_with('-') {
                self.add_named(previous, argument);
            } else if !self.add_url(argument) {
                match argument.split_once(['=', ':']) {
                    Some((name, value)) if Self::is_secret_name(name) => {
                        self.add_named(name, value.trim())
                    }
                    Some((_, value)) if self.add_url(value) => {}
                    _ if !looks_random(argument) || argument.contains(['/', '\\']) => {}
                    Some((name, value)) if !looks_random(name) => self.add_guessed(name, value),
                    _ if previous.starts_with('-') && !previous.contains('=') => {
                        self.add_guessed(previous, argument)
                    }
                    _ => self.add_guessed("", argument),
                }
            }
            previous = argument;
        }
    }

    /// Whether a variable, header or option of this name usually holds a credential.
    pub fn is_secret_name(name: &str) -> bool {
        guess::is_secret_name(name)
    }

    /// For the credentials, and for what may be one.
    pub(crate) fn masker(&self) -> Masker {
        let suspects = self.suspects.difference(&self.identifiers).flat_map(|it| spellings(it));
        Masker::new(self.credentials.iter().cloned().chain(suspects).collect())
    }

    /// For the credentials alone. What only may be one is as likely an id that data needs.
    #[cfg(feature = "openapi")]
    pub(crate) fn credential_masker(&self) -> Masker {
        Masker::new(self.credentials.clone())
    }

    /// The same secrets, less the suspects without which these definitions could not be used.
    pub(crate) fn sparing_values_of(&self, definitions: &[Box<RawValue>]) -> Self {
        let mut spared = self.clone();
        let is_concerned = |text: &&str| self.suspects.iter().any(|it| text.contains(it));
        for text in definitions.iter().map(|it| it.get()).filter(is_concerned) {
            let (definition, mut values) =
                (serde_json::from_str(text).unwrap_or_default(), Vec::new());
            gather_values(&definition, "", &mut values);
            spared.suspects.retain(|suspect| {
                !values.iter().any(|&(key, text)| {
                    text == suspect || key != "default" && text.contains(suspect)
                })
            });
        }
        spared
    }

    fn add_guessed(&mut self, name: &str, value: &str) {
        let is_word = value.bytes().all(|byte| byte.is_ascii_alphabetic());
        let shortest = if is_word { MIN_WORD_CREDENTIAL_BYTES } else { MIN_CREDENTIAL_BYTES };
        match guess(name, value) {
            Guess::Credential => self.add_credential(value),
            Guess::Suspect => {
                self.add_value(value);
                self.suspects.extend((value.len() >= shortest).then(|| value.to_owned()));
            }
            Guess::Identifier => {
                self.add_value(value);
                self.identifiers.insert(value.to_owned());
            }
            Guess::Setting => {}
        }
    }

    fn add_value(&mut self, value: &str) {
        if value.len() >= MIN_HIDDEN_BYTES {
            self.values.extend(spellings(value));
        }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secrets(..)")
    }
}

/// The forms in which a server may repeat a value: as it is, in JSON, in a URL, and line by line.
fn spellings(value: &str) -> impl Iterator<Item = String> {
    let quoted = serde_json::Value::from(value).to_string();
    let in_json = quoted[1..quoted.len() - 1].to_owned();
    let in_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let in_url = in_form.replace('+', "%20");
    let encoded =
        [in_url.replace("%2F", "/"), in_url, in_form, in_json.replace('/', "\\/"), in_json];
    let lines = value.lines().map(str::trim).filter(|line| line.len() >= MIN_CREDENTIAL_BYTES);
    lines.chain([value]).map(str::to_owned).chain(encoded)
}

/// Gathers the strings that a definition offers for use in a call: its names and allowed values,
/// which may hold an id, and its defaults, which may be one.
fn gather_values<'a>(value: &'a Value, key: &'a str, found: &mut Vec<(&'a str, &'a str)>) {
    match value {
        Value::String(text) if ["name", "enum", "const", "default"].contains(&key) => {
            found.push((key, text));
        }
        Value::Array(items) => items.iter().for_each(|item| gather_values(item, key, found)),
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| gather_values(it, key, found))
        }
        _ => {}
    }
}
