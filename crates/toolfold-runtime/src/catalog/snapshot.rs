//! A server's listing at one moment, as it was prepared under its rules and approvals.

use std::sync::Arc;

use toolfold_core::{Rules, Server};

use super::{ByProfile, Record, source::Combinations};
use crate::ServerError;

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) record: Option<Record>,
    /// Why there is no listing, where the reason is not the server's.
    pub(crate) trouble: Option<ServerError>,
    /// A digest of the listing and the approvals.
    pub(crate) inputs: String,
    pub(crate) prepared: ByProfile<Arc<Server>>,
    /// Only where a combination of profiles could need it.
    pub(super) combinations: Option<Arc<Combinations>>,
}

impl Snapshot {
    pub(crate) fn listing_digest(&self) -> Option<&str> {
        self.record.as_ref().map(|record| &*record.listing_digest)
    }

    pub(crate) fn offers_the_same_as(&self, other: &Self) -> bool {
        let trouble = |snapshot: &Self| snapshot.trouble.as_ref().map(ToString::to_string);
        self.inputs == other.inputs
            && match (&self.record, &other.record) {
                (Some(own), Some(other)) => own.offers_the_same_as(other),
                (None, None) => trouble(self) == trouble(other),
                _ => false,
            }
    }

    /// The same tools, with prompts and resources that have just been listed.
    pub(crate) fn with_offers(&self, offers: super::FetchedOffers) -> Self {
        Self { record: self.record.clone().map(|it| it.with_offers(offers)), ..self.clone() }
    }

    pub(super) fn unlisted(
        name: &str,
        rules: &ByProfile<Rules>,
        trouble: Option<ServerError>,
    ) -> Self {
        let prepared = rules.map(|rules| Arc::new(Server::unlisted(name, rules)));
        Self { record: None, trouble, inputs: String::new(), prepared, combinations: None }
    }
}
