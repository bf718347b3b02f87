//! From the text of a listing to a snapshot under the server's rules and approvals.

use std::{sync::Arc, time::Duration};

use toolfold_core::{Rules, Server};

use super::{Combinations, Source};
use crate::{
    blocking::off_thread,
    catalog::{
        ApprovalError, ByProfile, Fetched, Record, Snapshot,
        approvals::Restrictions,
        definitions::{Definitions, OWN_TEXT, withhold_own_text},
        prepared::PreparedFile,
    },
    store::digest,
};

/// The text of a listing and what is needed to prepare it.
pub(super) struct Material<'a> {
    pub(super) fetched: Fetched,
    pub(super) approvals: Option<Vec<u8>>,
    /// Tells it from the other listings whose tools await review.
    pub(super) origin: &'a str,
    pub(super) patience: Duration,
}

impl Source {
    /// From memory, from the prepared files, or else by preparing. `None` if the listing is torn.
    pub(super) async fn snapshot_of(
        &self,
        material: Material<'_>,
    ) -> Result<Option<Snapshot>, ApprovalError> {
        let Material { fetched, approvals, origin, patience } = material;
        let (record, name) = (fetched.record.clone(), self.config.name.clone());
        let fetched = Arc::new(fetched);
        let kept = self.is_combinable.then(|| fetched.clone());
        let snapshot = |inputs, prepared, approvals: &[u8]| Snapshot {
            combinations: kept.map(|it| Arc::new(Combinations::new(it, approvals))),
            record: Some(record.clone()),
            trouble: None,
            inputs,
            prepared,
        };
        let inputs = self.inputs(&record, approvals.as_deref().unwrap_or_default());
        if !self.approvals.are_unsaved()
            && let Some(prepared) = self.prepared_before(&inputs).await
        {
            return Ok(Some(snapshot(inputs, prepared, approvals.as_deref().unwrap_or_default())));
        }

        let parsing =
            off_thread(move || fetched.parse_listing().map(|it| (Definitions::of(&it), it)));
        let Some((definitions, mut listing)) = parsing.await else { return Ok(None) };
        let approvals = self.approvals.note(&definitions, approvals, patience).await?;
        let Restrictions { floors, held } =
            self.approvals.restrictions(&approvals, &definitions)?;
        if let Err(error) = self.approvals.note_held(origin, &definitions, &held, patience).await {
            tracing::warn!("{name}: what awaits review is not saved: {error}");
        }
        drop(definitions);
        let inputs = self.inputs(&record, &approvals);
        if let Some(prepared) = self.prepared_before(&inputs).await {
            return Ok(Some(snapshot(inputs, prepared, &approvals)));
        }
        if held.contains(OWN_TEXT) {
            withhold_own_text(&mut listing);
        }
        let variants = self.rules.map(|rules| {
            let mut restricted = rules.clone();
            restricted.floors.extend(floors.clone());
            restricted.held.extend(held.clone());
            (restricted, self.prepared_file(rules))
        });
        let written_under = inputs.clone();
        let prepare = move |(rules, file): &(Rules, PreparedFile)| {
            let server = Server::prepare(&name, &listing, rules);
            file.write(&written_under, &server);
            Arc::new(server)
        };
        Ok(Some(snapshot(inputs, off_thread(move || variants.map(prepare)).await, &approvals)))
    }

    async fn prepared_before(&self, inputs: &str) -> Option<ByProfile<Arc<Server>>> {
        let current = self.snapshot();
        if current.inputs == inputs {
            return Some(current.prepared.clone());
        }
        let (files, inputs) = (self.rules.map(|it| self.prepared_file(it)), inputs.to_owned());
        off_thread(move || files.try_map(|file| file.read(&inputs).map(Arc::new))).await
    }

    /// A digest of all that a prepared server depends on, besides its rules.
    pub(super) fn inputs(&self, record: &Record, approvals: &[u8]) -> String {
        digest([record.listing_digest.as_bytes(), approvals, &[self.config.review.into()]])
    }

    fn prepared_file(&self, rules: &Rules) -> PreparedFile {
        PreparedFile::new(&self.home, &self.config.name, &self.identity, rules)
    }
}
