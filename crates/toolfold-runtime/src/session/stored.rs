//! The originals of folded results: whose they are, and who may have them back.
//!
//! A stored value is a line of JSON, its [`ResultHeading`], and then the result as it was delivered.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use toolfold_core::{Builtin, Via, tool_id};
use toolfold_wire::{Json, Object, random_token};

use super::{Session, folding::apart_if_large};
use crate::{
    catalog::View,
    store::{Quota, ResultKey, StoreError, digest},
};

/// An id begins with one of these, so that the advice for a lost result needs no record of it.
const READ_MARK: char = 'r';
const WRITE_MARK: char = 'w';
/// 79 random bits. A model repeats the id, and digits cost the fewest tokens for each bit.
const ID_DIGITS: usize = 24;
/// It takes this many of a gateway's callers to fill the store. A share of the default total holds
/// two of the largest messages.
const SHARES: u64 = 4;

/// A result that was stored.
pub(super) struct Stored {
    pub(super) result: Object,
    /// Its pages stay as they were counted for its preview.
    pub(super) threshold: usize,
}

/// Where a stored result came from.
#[derive(Serialize, Deserialize)]
pub(super) struct ResultHeading {
    server: String,
    tool: String,
    profile: Option<String>,
    /// A digest of the rules that let the tool run.
    rules: Option<String>,
    threshold: usize,
}

/// Why a stored result cannot be had. `Display` gives the text for the model.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error(
        "That is not the id of a stored result. An id is a letter and {ID_DIGITS} digits, as in the \
         result's preview."
    )]
    NotAnId,
    #[error(
        "The result {id} has expired, or was never stored for you: results are kept for a day, or \
         until their room is needed. {}",
        advice_on_repeating(id)
    )]
    Expired { id: String },
    #[error(
        "The result {id} is from a tool that is not available here. {}",
        advice_on_repeating(id)
    )]
    Hidden { id: String },
    #[error("The result {id} cannot be read now; try again. {}", advice_on_repeating(id))]
    Unreachable { id: String },
}

impl Session {
    /// Stores `result`, and gives its id.
    pub(super) async fn store_result(
        &self,
        heading: &ResultHeading,
        may_have_written: bool,
        result: &Object,
    ) -> Result<String, StoreError> {
        let mark = if may_have_written { WRITE_MARK } else { READ_MARK };
        let random = u128::from_str_radix(&random_token(), 16).expect("a token is 128 bits");
        let id = format!("{mark}{:0ID_DIGITS$}", random % 10_u128.pow(ID_DIGITS as u32));
        self.put_stored(&id, heading, result).await.map(|()| id)
    }

    /// The original of a result that this session may see.
    pub(super) async fn stored_result(&self, id: &str) -> Result<Stored, Unreadable> {
        let digits = id.strip_prefix([READ_MARK, WRITE_MARK]).unwrap_or_default();
        if digits.len() != ID_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Unreadable::NotAnId);
        }
        let id = id.to_owned();
        match self.get_stored::<ResultHeading>(&id).await {
            Ok(Some((heading, result))) if self.may_see(&heading) => {
                Ok(Stored { result, threshold: heading.threshold })
            }
            Ok(Some(_)) => Err(Unreadable::Hidden { id }),
            Ok(None) => Err(Unreadable::Expired { id }),
            Err(error) => {
                tracing::warn!("a stored result cannot be read: {error}");
                Err(Unreadable::Unreachable { id })
            }
        }
    }

    /// Keeps a value for this session's user, under an `id` of letters and digits.
    pub(super) async fn put_stored(
        &self,
        id: &str,
        heading: &(impl Serialize + Sync),
        body: &Object,
    ) -> Result<(), StoreError> {
        let total = self.engine().config().max_stored_result_bytes as u64;
        let share = if self.pool().users.is_owner() { total } else { total / SHARES };
        let heading = format!("{}\n", Json::of(heading).text());
        let key = self.result_key(id);
        self.engine().store().put_result(&key, heading, body.text(), Quota { total, share }).await
    }

    /// A value that a power cut has torn counts as gone.
    pub(super) async fn get_stored<T: DeserializeOwned + Send + 'static>(
        &self,
        id: &str,
    ) -> Result<Option<(T, Object)>, StoreError> {
        let Some(mut value) = self.engine().store().get_result(&self.result_key(id)).await? else {
            return Ok(None);
        };
        let size = value.len();
        let open = move || {
            let body_start = memchr::memchr(b'\n', &value)? + 1;
            let heading = serde_json::from_slice(&value[..body_start]).ok()?;
            value.drain(..body_start);
            Some((heading, Object::parse(String::from_utf8(value).ok()?).ok()?))
        };
        Ok(apart_if_large(size, open).await.flatten())
    }

    fn result_key(&self, id: &str) -> ResultKey {
        let owner = match self.pool().users.caller() {
            Some(caller) => digest([caller.signer.seal("results")]),
            None => "owner".to_owned(),
        };
        ResultKey { owner, id: id.to_owned() }
    }

    /// A tool that its server no longer lists was not taken away, unless the rules have changed too.
    fn may_see(&self, heading: &ResultHeading) -> bool {
        let ResultHeading { server, tool, profile, rules, .. } = heading;
        let (view, id) = (self.view(), tool_id(server, tool));
        let is_same_profile = profile.as_deref() == self.profile();
        if Builtin::with_id(&id).is_some() {
            // It may hold the results of any tool of that profile.
            return is_same_profile;
        }
        view.catalog.judge(&id, Via::Direct).is_ok_and(|key| view.catalog.tool(key).id() == id)
            || is_same_profile && rules.is_some() && *rules == self.rules_digest(&view, server)
    }

    fn rules_digest(&self, view: &View, server: &str) -> Option<String> {
        let profiles = view.config.profiles_with(self.profile(), server);
        Some(digest([Json::of(&view.source(server)?.rules_under(&profiles)).text()]))
    }
}

impl ResultHeading {
    pub(super) fn new(
        session: &Session,
        view: &View,
        server: &str,
        tool: &str,
        threshold: usize,
    ) -> Self {
        Self {
            server: server.to_owned(),
            tool: tool.to_owned(),
            profile: session.profile().map(str::to_owned),
            rules: session.rules_digest(view, server),
            threshold,
        }
    }
}

fn advice_on_repeating(id: &str) -> &'static str {
    if id.starts_with(READ_MARK) {
        "The call that gave it only read, so it is safe to repeat."
    } else {
        "The call that gave it may have changed something: do not repeat it to get its result."
    }
}
