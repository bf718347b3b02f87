//! The fields of a query or of a posted form.

use std::{collections::HashMap, time::Duration};

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::fault::Fault;

/// The largest field is a JWT with many groups.
const MAX_FORM_BYTES: usize = 32 << 10;
const FORM_TIMEOUT: Duration = Duration::from_secs(10);
/// Above any name or tag of ours. A link must fit in the cookie.
const MAX_LINK_FIELD_CHARS: usize = 200;

pub(super) struct Form(HashMap<String, String>);

/// The query of the address that a caller is given. Anyone can write one.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) server: String,
    /// Stands for the caller, without naming them.
    pub(super) tag: String,
}

impl Form {
    pub(super) fn parse(encoded: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub(super) async fn read(body: Incoming) -> Result<Self, Fault> {
        match timeout(FORM_TIMEOUT, Limited::new(body, MAX_FORM_BYTES).collect()).await {
            Ok(Ok(body)) => Ok(Self::parse(&body.to_bytes())),
            _ => Err(Fault::UnreadableForm),
        }
    }

    /// Empty if there is none.
    pub(super) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }
}

impl Link {
    pub(super) fn of(form: &Form) -> Option<Self> {
        let [server, tag] = ["server", "for"]
            .map(|name| form.get(name).chars().take(MAX_LINK_FIELD_CHARS).collect::<String>());
        (!server.is_empty()).then_some(Self { server, tag })
    }

    pub(super) fn fields(&self) -> [(&str, &str); 2] {
        [("server", &self.server), ("for", &self.tag)]
    }
}
