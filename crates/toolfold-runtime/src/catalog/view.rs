//! The servers that one profile can see, as they were at one moment.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, OnceLock, Weak},
};

use parking_lot::Mutex;
use toolfold_core::{Catalog, Scripts};
use toolfold_wire::upstream::Greeting;

use super::{LocalServer, Offers, Snapshot, Source, offers::has_only_listed_masks};
use crate::{Config, secrets::MASK};

pub(crate) struct View {
    pub(crate) catalog: Arc<Catalog>,
    /// The configured servers, by name.
    pub(crate) servers: BTreeMap<String, Viewed>,
    pub(crate) local_servers: BTreeMap<String, Arc<LocalServer>>,
    pub(crate) config: Arc<Config>,
    offers: OnceLock<Offers>,
    /// Those made by [`Self::with_snapshots`], by the addresses of the snapshots that they hold.
    variants: Mutex<HashMap<Vec<usize>, Weak<View>>>,
}

/// A configured server, and what it offered when the view was made.
#[derive(Clone)]
pub(crate) struct Viewed {
    pub(crate) source: Arc<Source>,
    pub(crate) snapshot: Arc<Snapshot>,
}

impl View {
    pub(crate) fn new(
        servers: BTreeMap<String, Viewed>,
        local_servers: BTreeMap<String, Arc<LocalServer>>,
        profile: Option<&str>,
        config: Arc<Config>,
    ) -> Self {
        let configured = servers.iter().map(|(name, Viewed { source, snapshot })| {
            source.prepared_under(snapshot, &config.profiles_with(profile, name))
        });
        let local = local_servers.iter().map(|(name, server)| {
            server.prepared_under(name, &config.profiles_with(profile, name))
        });
        let prepared = configured.chain(local);
        let scripts = if cfg!(feature = "scripts") { config.scripts } else { Scripts::Off };
        let catalog = Arc::new(Catalog::new(prepared.collect()).with_scripts(scripts));
        Self {
            catalog,
            servers,
            local_servers,
            config,
            offers: OnceLock::new(),
            variants: Mutex::default(),
        }
    }

    /// With other snapshots for some servers. Callers who have the same ones share the view.
    pub(crate) fn with_snapshots(
        self: &Arc<Self>,
        profile: Option<&str>,
        other: impl Fn(&Viewed) -> Option<Arc<Snapshot>>,
    ) -> Arc<Self> {
        let others = Vec::from_iter(self.servers.values().map(other));
        if others.iter().all(Option::is_none) {
            return self.clone();
        }
        let address =
            |it: &Option<Arc<Snapshot>>| it.as_ref().map_or(0, |it| Arc::as_ptr(it).addr());
        let (key, mut variants) = (others.iter().map(address).collect(), self.variants.lock());
        if let Some(view) = variants.get(&key).and_then(Weak::upgrade) {
            return view;
        }
        let mut servers = self.servers.clone();
        for (server, other) in servers.values_mut().zip(others) {
            server.snapshot = other.unwrap_or_else(|| server.snapshot.clone());
        }
        let (local_servers, config) = (self.local_servers.clone(), self.config.clone());
        let view = Arc::new(Self::new(servers, local_servers, profile, config));
        variants.retain(|_, it| it.strong_count() > 0);
        variants.insert(key, Arc::downgrade(&view));
        view
    }

    pub(crate) fn source(&self, server: &str) -> Option<&Arc<Source>> {
        self.servers.get(server).map(|server| &server.source)
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.servers.values().map(|server| &server.source)
    }

    pub(crate) fn greeting(&self, server: &str) -> Option<&Greeting> {
        let record = self.servers.get(server)?.snapshot.record.as_ref()?;
        Some(&record.greeting)
    }

    /// The servers that declared the capability at this JSON pointer.
    pub(crate) fn declaring(&self, pointer: &str) -> impl Iterator<Item = &str> {
        let declares =
            move |name: &&str| self.greeting(name).is_some_and(|it| it.declares(pointer));
        self.servers.keys().map(String::as_str).filter(declares)
    }

    /// `uri` with the credentials that its listing lost, if it lost any. They go back only where
    /// the server itself had them, so that nobody can have one sent elsewhere.
    pub(crate) fn unmasked(&self, server: &str, uri: &str) -> Option<String> {
        let Viewed { source, snapshot } =
            self.servers.get(server).filter(|_| uri.contains(MASK))?;
        has_only_listed_masks(&snapshot.record.as_ref()?.lists, uri)
            .then(|| source.config.secrets.masker().restore_address(uri))
    }

    /// Built at first use, since many hosts never ask for prompts or resources.
    pub(crate) fn offers(&self) -> &Offers {
        self.offers.get_or_init(|| {
            Offers::new(self.servers.values().filter_map(|Viewed { source, snapshot }| {
                Some((&source.config, &*snapshot.record.as_ref()?.lists))
            }))
        })
    }
}
