//! The mapping from claims to profiles as the config has it now, and whose access an edit has ended.

use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize};
use toolfold_runtime::{
    Config,
    config::{Mapping, Oidc, Unmapped},
};

use super::Identity;

pub(super) struct LiveMapping {
    /// The provider that the gateway was started with.
    issuer: String,
    /// What `serve --profile` names.
    widest: Option<String>,
    /// The config that was last looked at.
    seen: Option<Arc<Config>>,
    /// `None` while the config has no mapping for that provider.
    mapping: Option<Mapping>,
    /// Counts the mapping's changes.
    edition: u64,
    /// By [`Identity::key`], the edition that took that profile from one of a caller's tokens.
    ended: HashMap<String, u64>,
}

/// Why a token has its profile.
pub(super) struct Grounds {
    claim: Option<String>,
    values: Vec<String>,
    edition: u64,
}

/// Those values of a token's claim that the mapping names. A cookie has no room for them all.
#[derive(Serialize, Deserialize)]
pub(super) struct Memberships {
    claim: Option<String>,
    values: Vec<String>,
}

impl Memberships {
    pub(super) fn values_of(&self, claim: &str) -> Vec<String> {
        if self.claim.as_deref() == Some(claim) { self.values.clone() } else { Vec::new() }
    }
}

impl LiveMapping {
    pub(super) fn new(oidc: &Oidc, widest: Option<String>) -> Self {
        let (issuer, mapping) = (oidc.issuer.clone(), Some(oidc.mapping.clone()));
        Self { issuer, widest, seen: None, mapping, edition: 0, ended: HashMap::new() }
    }

    pub(super) fn has_seen(&self, config: &Arc<Config>) -> bool {
        self.seen.as_ref().is_some_and(|seen| Arc::ptr_eq(seen, config))
    }

    /// Takes up the mapping of `config`, and leaves in `admitted` those whose profile it does not change.
    pub(super) fn follow<K>(
        &mut self,
        config: Arc<Config>,
        admitted: &mut HashMap<K, Arc<Identity>>,
    ) {
        let oidc = config.gateway.oidc.as_ref().filter(|oidc| oidc.issuer == self.issuer);
        let mapping = oidc.map(|oidc| oidc.mapping.clone());
        self.seen = Some(config);
        if mapping == self.mapping {
            return;
        }
        (self.mapping, self.edition) = (mapping, self.edition + 1);
        // A caller's tokens share streams, though each may have had the profile for its own reason.
        let ended: Vec<_> = admitted.values().filter(|it| self.has_ended(it)).collect();
        self.ended.extend(ended.into_iter().map(|it| (it.key.clone(), self.edition)));
        admitted.retain(|_, identity| !self.has_ended(identity));
    }

    /// The profile of a token, of which `values_of` gives the values of a claim.
    pub(super) fn admit(
        &self,
        values_of: impl FnOnce(&str) -> Vec<String>,
    ) -> Result<(Option<String>, Grounds), Unmapped> {
        let mapping = self.mapping.as_ref().ok_or(Unmapped)?;
        let values = mapping.claim.as_deref().map(values_of).unwrap_or_default();
        let profile = mapping.profile_for(&values, self.widest.as_deref())?;
        Ok((profile, Grounds { claim: mapping.claim.clone(), values, edition: self.edition }))
    }

    pub(super) fn memberships(&self, grounds: &Grounds) -> Memberships {
        let named = self.mapping.iter().flat_map(|it| &it.profiles).map(|(value, _)| value);
        let values = named.filter(|value| grounds.values.contains(value)).cloned().collect();
        Memberships { claim: grounds.claim.clone(), values }
    }

    /// Whether an edit has changed the caller's profile since they were admitted.
    pub(super) fn has_ended(&self, identity: &Identity) -> bool {
        // Without its claims, a profile cannot be shown to have outlasted an edit.
        let Some(grounds) = &identity.grounds else { return self.edition > 0 };
        if grounds.edition == self.edition {
            return false;
        }
        let mapping = self.mapping.as_ref().filter(|mapping| mapping.claim == grounds.claim);
        let now =
            mapping.and_then(|it| it.profile_for(&grounds.values, self.widest.as_deref()).ok());
        now.as_ref() != Some(&identity.profile)
            || self.ended.get(&identity.key).is_some_and(|edition| *edition > grounds.edition)
    }
}
