//! A server inside our own process. Its listing is given, so it is never started, stored or reviewed.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use toolfold_core::{Listing, Rules, Server};
use toolfold_wire::{Json, Object};

use super::ByProfile;
use crate::Config;

/// Tools that run inside this process, behind the same policy as any server's.
pub trait LocalTools: Send + Sync {
    /// Runs a tool, and gives an MCP `CallToolResult`.
    fn call(&self, tool: &str, arguments: Json) -> BoxFuture<'static, Object>;

    /// How long a call may take, if there is a limit.
    fn timeout(&self) -> Option<Duration> {
        None
    }
}

pub(crate) struct LocalServer {
    prepared: ByProfile<Arc<Server>>,
    pub(crate) tools: Arc<dyn LocalTools>,
    /// Kept for a config whose profiles differ.
    listing: Listing,
    rules: ByProfile<Rules>,
}

impl LocalServer {
    pub(crate) fn new(
        name: &str,
        listing: &Listing,
        rules: &Rules,
        tools: Arc<dyn LocalTools>,
        config: &Config,
    ) -> Self {
        let rules = ByProfile::rules_of(name, rules, config);
        let prepared = rules.map(|rules| Arc::new(Server::prepare(name, listing, rules)));
        Self { prepared, tools, listing: listing.clone(), rules }
    }

    /// The server for whoever has these profiles.
    pub(super) fn prepared_under(&self, name: &str, profiles: &[&str]) -> Arc<Server> {
        match self.rules.combined(profiles) {
            Some(rules) => Arc::new(Server::prepare(name, &self.listing, &rules)),
            None => self.prepared.get(profiles.first().copied()).clone(),
        }
    }

    /// The same server under another config, unless that leaves its rules as they are.
    pub(crate) fn under(&self, name: &str, config: &Config) -> Option<Self> {
        let general = self.rules.get(None);
        (ByProfile::rules_of(name, general, config) != self.rules)
            .then(|| Self::new(name, &self.listing, general, self.tools.clone(), config))
    }
}
