//! The servers that one profile can see, as they were at one moment.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use toolfold_core::Catalog;
use toolfold_wire::upstream::Greeting;

use super::{Offers, Snapshot, Source};

pub(crate) struct View {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) servers: BTreeMap<String, (Arc<Source>, Arc<Snapshot>)>,
    offers: OnceLock<Offers>,
}

impl View {
    pub(crate) fn new(
        servers: impl IntoIterator<Item = (Arc<Source>, Arc<Snapshot>)>,
        profile: &Option<String>,
    ) -> Self {
        let servers: BTreeMap<_, _> =
            servers.into_iter().map(|it| (it.0.config.name.clone(), it)).collect();
        let prepared = servers.values().map(|(_, snapshot)| snapshot.server(profile).clone());
        Self {
            catalog: Arc::new(Catalog::new(prepared.collect())),
            servers,
            offers: OnceLock::new(),
        }
    }

    pub(crate) fn source(&self, server: &str) -> Option<&Arc<Source>> {
        self.servers.get(server).map(|(source, _)| source)
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.servers.values().map(|(source, _)| source)
    }

    pub(crate) fn greeting(&self, server: &str) -> Option<&Greeting> {
        Some(&self.servers.get(server)?.1.record.as_ref()?.greeting)
    }

    /// The servers that declared the capability at this JSON pointer.
    pub(crate) fn declaring(&self, pointer: &str) -> impl Iterator<Item = &str> {
        let declares =
            move |name: &&str| self.greeting(name).is_some_and(|it| it.declares(pointer));
        self.servers.keys().map(String::as_str).filter(declares)
    }

    /// Built at first use, since many hosts never ask for prompts or resources.
    pub(crate) fn offers(&self) -> &Offers {
        self.offers.get_or_init(|| {
            Offers::new(self.servers.values().filter_map(|(source, snapshot)| {
                Some((&source.config, &snapshot.record.as_ref()?.lists))
            }))
        })
    }
}
