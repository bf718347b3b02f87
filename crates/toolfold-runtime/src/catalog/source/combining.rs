//! A server as several profiles together give it. There are too many combinations to prepare them
//! all, so each is prepared when a caller first has it.

use std::sync::Arc;

use parking_lot::Mutex;
use toolfold_core::{Rules, Server};

use super::Source;
use crate::catalog::{
    Fetched, Snapshot,
    definitions::{Definitions, OWN_TEXT, withhold_own_text},
};

/// What a snapshot was prepared from, and the combinations that have been since.
pub(crate) struct Combinations {
    fetched: Arc<Fetched>,
    approvals: Vec<u8>,
    prepared: Mutex<Vec<(Rules, Arc<Server>)>>,
}

impl Combinations {
    pub(super) fn new(fetched: Arc<Fetched>, approvals: &[u8]) -> Self {
        Self { fetched, approvals: approvals.to_vec(), prepared: Mutex::default() }
    }
}

impl Source {
    /// The server of `snapshot` for whoever has these profiles.
    pub(crate) fn prepared_under(&self, snapshot: &Snapshot, profiles: &[&str]) -> Arc<Server> {
        let Some(rules) = self.rules.combined(profiles) else {
            return snapshot.prepared.get(profiles.first().copied()).clone();
        };
        let unlisted = || Server::unlisted(&self.config.name, &rules);
        let Some(known) = &snapshot.combinations else { return Arc::new(unlisted()) };
        if let Some((_, server)) = known.prepared.lock().iter().find(|(it, _)| *it == rules) {
            return server.clone();
        }
        let server = Arc::new(self.prepare_from(known, rules.clone()).unwrap_or_else(unlisted));
        known.prepared.lock().push((rules, server.clone()));
        server
    }

    fn prepare_from(&self, known: &Combinations, mut rules: Rules) -> Option<Server> {
        let mut listing = known.fetched.parse_listing()?;
        let definitions = Definitions::of(&listing);
        let restrictions = self.approvals.restrictions(&known.approvals, &definitions).ok()?;
        if restrictions.held.contains(OWN_TEXT) {
            withhold_own_text(&mut listing);
        }
        rules.floors.extend(restrictions.floors);
        rules.held.extend(restrictions.held);
        Some(Server::prepare(&self.config.name, &listing, &rules))
    }
}
