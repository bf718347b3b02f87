//! All that a call needs of a document. It is kept in the tool's definition, so it is stored and
//! reviewed with it, and holds no secret. Defaults are left out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::path::Template;

/// The route's key in a definition's `_meta`.
pub const ROUTE_KEY: &str = "toolfold/route";

/// Raised whenever a stored route would be read differently. One of another version is refused.
pub const ROUTE_VERSION: u32 = 1;

/// Where OAuth lets a query carry the token, in place of the `Authorization` header.
pub(crate) const TOKEN_KEYS: [&str; 2] = ["access_token", "oauth_token"];

#[derive(Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) version: u32,
    pub(crate) method: String,
    /// As the document names it, so it may be relative. There is none under a `baseUrl`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) server: Option<String>,
    pub(crate) path: Template,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) parameters: Vec<Parameter>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) body: Option<Body>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) accept: Option<String>,
    /// Those whose secrets the request carries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) schemes: Vec<Scheme>,
    /// The query keys and cookies of all schemes, which no value may add.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) withheld: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scheme {
    pub(crate) name: String,
    #[serde(rename = "in")]
    pub(crate) place: Place,
    pub(crate) key: String,
    /// The word before the secret, as in `Authorization: Bearer`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) prefix: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Parameter {
    pub(crate) name: String,
    /// What the model calls it, where something else has its name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) alias: Option<String>,
    #[serde(rename = "in")]
    pub(crate) place: Place,
    /// Unless it is the usual one of its place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) style: Option<Style>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) required: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) allow_reserved: bool,
}

/// In the order in which they get to keep a name that several have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

/// `style` with `explode`, or `collectionFormat`, or `content`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Style {
    /// One value, with this between its items: `simple` or `form` and the delimited styles.
    Joined(char),
    /// `simple` or `form`, exploded.
    Exploded,
    Label {
        explode: bool,
    },
    Matrix {
        explode: bool,
    },
    DeepObject,
    Json,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Body {
    pub(crate) format: Format,
    pub(crate) media_type: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) required: bool,
    /// Those of a form that are not written in the default way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) fields: BTreeMap<String, Field>,
}

/// In the order of preference, where an operation takes several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Format {
    Json,
    Form,
    Multipart,
    Text,
    File,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Field {
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) style: Option<Style>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) media_type: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_file: bool,
}

impl Parameter {
    pub(crate) fn argument(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.name)
    }

    pub(crate) fn style(&self) -> Style {
        self.style.unwrap_or(self.place.usual_style())
    }
}

impl Place {
    pub(crate) const ALL: [Place; 4] = [Place::Path, Place::Query, Place::Header, Place::Cookie];

    pub(crate) fn named(name: &str) -> Option<Place> {
        Place::ALL.into_iter().find(|place| place.name().eq_ignore_ascii_case(name))
    }

    /// Whether its values are sent under keys, which an exploded object chooses itself.
    pub(crate) fn has_keys(self) -> bool {
        matches!(self, Place::Query | Place::Cookie)
    }

    pub(crate) fn usual_style(self) -> Style {
        if self.has_keys() { Style::Exploded } else { Style::Joined(',') }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Place::Path => "path",
            Place::Query => "query",
            Place::Header => "header",
            Place::Cookie => "cookie",
        }
    }
}

impl Body {
    pub(crate) const ARGUMENT: &str = "body";
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
