//! An operation's path, whose placeholders each stay within one segment.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::SkipReason;

/// Everything but RFC 3986's unreserved characters.
pub(crate) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Longer than any server accepts, even once it is encoded.
const MAX_PATH_BYTES: usize = 64 << 10;

/// What a path may hold as it is, besides letters and digits.
const PATH_PUNCTUATION: &str = "/%:@!$&'()*+,;=";

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Template {
    /// Encoded text and names of placeholders by turns, with text at both ends.
    pieces: Vec<String>,
    /// Some documents tell operations on one path apart by a query.
    pub(crate) query: Vec<(String, String)>,
}

impl Template {
    pub(crate) fn parse(written: &str) -> Result<Template, SkipReason> {
        if written.len() > MAX_PATH_BYTES {
            return Err(SkipReason::Malformed("its path"));
        }
        // A fragment only tells operations apart, and `{?a,b}` only repeats the parameters.
        let sent = written.split('#').next().unwrap_or_default().trim();
        let sent = sent.split("{?").next().unwrap_or_default();
        let (path, query) = sent.split_once('?').unwrap_or((sent, ""));
        let mut rest = path.strip_prefix('/').unwrap_or(path);
        let mut pieces = Vec::new();
        while let Some((text, opened)) = rest.split_once('{') {
            let (name, after) = opened.split_once('}').ok_or(SkipReason::Malformed("its path"))?;
            pieces.extend([encoded(text), placeholder(name).to_owned()]);
            rest = after;
        }
        pieces.push(encoded(rest));
        let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let template = Template { pieces, query };
        if climbs(&template.fill(|_| "x".to_owned())) {
            Err(SkipReason::Climbs)
        } else {
            Ok(template)
        }
    }

    pub(crate) fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().skip(1).step_by(2).map(String::as_str)
    }

    /// The path, given the encoded value of each placeholder.
    pub(crate) fn fill(&self, value: impl Fn(&str) -> String) -> String {
        let mut path = String::from("/");
        for pair in self.pieces.chunks(2) {
            path.push_str(&pair[0]);
            path.extend(pair.get(1).map(|name| value(name)));
        }
        path
    }

    /// The query, encoded. A key without a value stands alone, as in S3's `?acl`.
    pub(crate) fn fixed_query(&self) -> Option<String> {
        let encode = |text| utf8_percent_encode(text, RESERVED).to_string();
        let pairs = self.query.iter().map(|(key, value)| match value.as_str() {
            "" => encode(key),
            _ => format!("{}={}", encode(key), encode(value)),
        });
        pairs.reduce(|query, pair| format!("{query}&{pair}"))
    }
}

impl TryFrom<String> for Template {
    type Error = SkipReason;

    fn try_from(written: String) -> Result<Template, SkipReason> {
        Template::parse(&written)
    }
}

impl From<Template> for String {
    fn from(template: Template) -> String {
        let path = template.fill(|name| format!("{{{name}}}"));
        [path].into_iter().chain(template.fixed_query()).collect::<Vec<_>>().join("?")
    }
}

/// A name without the marks by which some frameworks let it match several segments.
pub(crate) fn placeholder(name: &str) -> &str {
    name.trim_matches(['+', '*'])
}

/// Whether some server would find a dot segment in this. Proxies decode `%2F` before they look,
/// some decode twice, Windows takes a backslash for a slash, and Tomcat drops what follows a `;`.
pub(crate) fn climbs(encoded: &str) -> bool {
    let once = percent_decode_str(encoded).decode_utf8_lossy();
    let twice = percent_decode_str(&once).decode_utf8_lossy();
    twice.split(['/', '\\']).any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}

fn encoded(text: &str) -> String {
    let mut encoded = String::new();
    for character in text.chars() {
        if PATH_PUNCTUATION.contains(character) {
            encoded.push(character);
        } else {
            encoded.extend(utf8_percent_encode(character.encode_utf8(&mut [0; 4]), RESERVED));
        }
    }
    encoded
}
