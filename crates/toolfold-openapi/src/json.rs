//! Lenient readers and plain writers of JSON that stays text.

use std::borrow::Cow;
use std::collections::HashMap;

use toolfold_json::{Json, Object};

/// What has the wrong type counts as absent, since few real documents are valid throughout.
pub(crate) trait Lenient {
    /// A string with something in it, or a number's digits: YAML's `version: 1.10` is text.
    fn words(&self, name: &str) -> Option<String>;
    fn flag(&self, name: &str) -> Option<bool>;
    fn list(&self, name: &str) -> Vec<Json>;
    fn strings(&self, name: &str) -> Vec<String>;
    /// The members of a member.
    fn entries(&self, name: &str) -> Vec<(String, Json)>;
}

impl Lenient for Object {
    fn words(&self, name: &str) -> Option<String> {
        let text = scalar(self.get(name)?)?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)?.text().trim_matches('"').parse().ok()
    }

    fn list(&self, name: &str) -> Vec<Json> {
        self.get(name).and_then(Json::as_array).unwrap_or_default()
    }

    fn strings(&self, name: &str) -> Vec<String> {
        self.list(name).iter().filter_map(scalar).map(Cow::into_owned).collect()
    }

    fn entries(&self, name: &str) -> Vec<(String, Json)> {
        self.object(name).as_ref().map(members).unwrap_or_default()
    }
}

/// The members in their order. Of a doubled name the last value counts.
pub(crate) fn members(object: &Object) -> Vec<(String, Json)> {
    let mut last: HashMap<&str, &Json> = object.iter().collect();
    let once = |(name, _): (&str, _)| Some((name.to_owned(), last.remove(name)?.clone()));
    object.iter().filter_map(once).collect()
}

/// A string's text, or how a number or boolean is written.
pub(crate) fn scalar(value: &Json) -> Option<Cow<'_, str>> {
    match value.text().as_bytes().first()? {
        b'"' => value.as_str(),
        b'{' | b'[' | b'n' => None,
        _ => Some(value.text().into()),
    }
}

/// The value without white space between its tokens.
pub(crate) fn compact(value: &Json) -> String {
    let (mut in_string, mut is_escaped) = (false, false);
    let mut text = value.text().to_owned();
    text.retain(|character| {
        in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        in_string || !character.is_ascii_whitespace()
    });
    text
}

pub(crate) fn string(text: &str) -> String {
    serde_json::to_string(text).expect("a string can be encoded")
}

/// An object of names and the JSON text of their values.
pub(crate) fn object<N: AsRef<str>, V: AsRef<str>>(
    members: impl IntoIterator<Item = (N, V)>,
) -> String {
    let mut text = String::from("{");
    for (name, value) in members {
        let comma = if text.len() > 1 { "," } else { "" };
        text.extend([comma, &string(name.as_ref()), ":", value.as_ref()]);
    }
    text + "}"
}

pub(crate) fn array(items: &[String]) -> String {
    format!("[{}]", items.join(","))
}
