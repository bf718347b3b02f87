//! What is stored of a server: a line of JSON about it, then its listing.
//!
//! Starting reads only the first line; the listing is parsed when it has to be prepared anew.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolfold_core::Listing;
use toolfold_wire::{GROUPS_EXTENSION, Json, upstream::Greeting};

use crate::{
    Secrets,
    store::{Stamp, digest},
};

const VERSION: u32 = 1;
/// A listing is good enough to advertise at any age, but after this it is fetched again.
const FRESH_FOR: Duration = Duration::from_secs(24 * 3600);

/// All that is known of a server apart from its tools.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    version: u32,
    /// When all of it was last listed, in seconds since 1970.
    fetched_at: u64,
    pub(crate) listing_digest: String,
    pub(crate) greeting: Greeting,
    pub(crate) lists: Arc<Lists>,
    /// Which tools were left out, and why.
    pub(crate) warnings: Vec<String>,
    /// The same for `lists`.
    #[serde(default)]
    pub(crate) offer_warnings: Vec<String>,
    /// Whether it was fetched with the operator's OAuth login.
    #[serde(default)]
    pub(crate) is_under_login: bool,
    /// That of a REST service's document when it was read, if it is a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) document_stamp: Stamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lists {
    pub(crate) prompts: Vec<Box<RawValue>>,
    pub(crate) resources: Vec<Box<RawValue>>,
    pub(crate) resource_templates: Vec<Box<RawValue>>,
}

/// The prompts and resources of a server, as they are to be stored.
pub(crate) struct FetchedOffers {
    lists: Lists,
    warnings: Vec<String>,
}

/// A record with the JSON text of its listing.
pub(crate) struct Fetched {
    pub(crate) record: Record,
    pub(crate) listing: Vec<u8>,
}

impl Record {
    pub(crate) fn is_stale(&self) -> bool {
        now().abs_diff(self.fetched_at) > FRESH_FOR.as_secs()
    }

    /// Whether neither a host nor a call could tell the two apart.
    pub(crate) fn offers_the_same_as(&self, other: &Record) -> bool {
        self.listing_digest == other.listing_digest
            && self.is_under_login == other.is_under_login
            && self.document_stamp == other.document_stamp
            && self.greeting.capabilities == other.greeting.capabilities
            && (Arc::ptr_eq(&self.lists, &other.lists) || self.lists.texts() == other.lists.texts())
    }

    /// Gives a record of new tools the prompts and resources of the `earlier` one, and their age.
    pub(crate) fn inherit_offers(&mut self, earlier: Option<&Record>) {
        if has_offers(&self.greeting) {
            self.fetched_at = earlier.map_or(0, |earlier| earlier.fetched_at);
            self.lists = earlier.map(|earlier| earlier.lists.clone()).unwrap_or_default();
        }
    }

    pub(super) fn with_offers(self, offers: FetchedOffers) -> Self {
        let lists = Arc::new(offers.lists);
        Self { fetched_at: now(), lists, offer_warnings: offers.warnings, ..self }
    }
}

impl Lists {
    fn texts(&self) -> [Vec<&str>; 3] {
        [&self.prompts, &self.resources, &self.resource_templates]
            .map(|list| list.iter().map(|entry| entry.get()).collect())
    }
}

impl FetchedOffers {
    /// An address loses its credentials in such a way that they can be put back.
    pub(super) fn new(lists: Lists, warnings: Vec<String>, secrets: &Secrets) -> Self {
        let of_prompts = secrets.sparing_values_of(&lists.prompts).masker();
        let masker = secrets.masker();
        let raw = |json: &str| RawValue::from_string(json.to_owned()).ok();
        let addressed = |list: &[Box<RawValue>], member| {
            let hide = |entry: &RawValue| {
                let mut entry = Json::from(entry).as_object()?;
                let hidden = masker.hide_in_address(&entry.string(member)?);
                if entry.string(member)? != hidden {
                    entry.set(member, Json::of(&hidden));
                }
                raw(&masker.hide(entry.text().text()))
            };
            list.iter().filter_map(|entry| hide(entry)).collect()
        };
        let prompts = lists.prompts.iter().filter_map(|it| raw(&of_prompts.hide(it.get())));
        let lists = Lists {
            prompts: prompts.collect(),
            resources: addressed(&lists.resources, "uri"),
            resource_templates: addressed(&lists.resource_templates, "uriTemplate"),
        };
        Self { lists, warnings }
    }
}

impl Fetched {
    /// Servers quote their settings in descriptions, so credentials are taken out of everything.
    pub(crate) fn new(
        greeting: Greeting,
        listing: &Listing,
        warnings: Vec<String>,
        secrets: &Secrets,
    ) -> serde_json::Result<Self> {
        let masker = secrets.sparing_values_of(&listing.tools).masker();
        let listing = masker.hide(&to_json(listing)).into_owned().into_bytes();
        let listing_digest = digest([&listing]);
        let record = Record {
            version: VERSION,
            fetched_at: now(),
            listing_digest,
            greeting,
            lists: Arc::default(),
            warnings,
            offer_warnings: Vec::new(),
            is_under_login: false,
            document_stamp: None,
        };
        let record = serde_json::from_str(&masker.hide(&to_json(&record)))?;
        Ok(Self { record, listing })
    }

    /// `None` if the bytes are torn or of another version; the listing is then fetched again.
    pub(crate) fn decode(mut bytes: Vec<u8>) -> Option<Self> {
        let line_end = memchr::memchr(b'\n', &bytes)?;
        let record: Record = serde_json::from_slice(&bytes[..line_end]).ok()?;
        bytes.drain(..=line_end);
        (record.version == VERSION).then_some(Self { record, listing: bytes })
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        // Raw members may be pretty-printed, and there a line end is only white space.
        [to_json(&self.record).replace('\n', " ").as_bytes(), b"\n", &self.listing].concat()
    }

    /// `None` if the listing is not the one that the record describes.
    pub(crate) fn parse_listing(&self) -> Option<Listing> {
        let is_whole = digest([&self.listing]) == self.record.listing_digest;
        is_whole.then(|| serde_json::from_slice(&self.listing).ok())?
    }
}

/// Whether a server may have prompts or resources.
pub(super) fn has_offers(greeting: &Greeting) -> bool {
    greeting.declares("/prompts")
        || greeting.declares("/resources")
        || greeting.has_extension(GROUPS_EXTENSION)
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every map has string keys")
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
