//! One server's rules, or what is made of them, under each profile.

use std::collections::BTreeMap;

use toolfold_core::Rules;

use crate::Config;

#[derive(Clone, PartialEq)]
pub(crate) struct ByProfile<T> {
    /// Without a profile, and under each that leaves this server as it is.
    general: T,
    narrowed: BTreeMap<String, T>,
}

impl ByProfile<Rules> {
    pub(super) fn rules_of(server: &str, general: &Rules, config: &Config) -> Self {
        let narrowed = config
            .profiles
            .iter()
            .filter_map(|(name, profile)| Some((name.clone(), profile.rules_of(server, general)?)))
            .collect();
        Self { general: general.clone(), narrowed }
    }

    /// The rules that give what any of `profiles` gives, unless those all have the same.
    pub(super) fn combined(&self, profiles: &[&str]) -> Option<Rules> {
        let mut each: Vec<&Rules> = Vec::new();
        for rules in profiles.iter().map(|name| self.get(Some(name))) {
            if !each.contains(&rules) {
                each.push(rules);
            }
        }
        (each.len() > 1)
            .then(|| Rules { any_of: each.into_iter().cloned().collect(), ..self.general.clone() })
    }

    /// Whether any profile changes the rules.
    pub(super) fn differ(&self) -> bool {
        !self.narrowed.is_empty()
    }
}

impl<T> ByProfile<T> {
    pub(crate) fn get(&self, profile: Option<&str>) -> &T {
        profile.and_then(|name| self.narrowed.get(name)).unwrap_or(&self.general)
    }

    pub(super) fn map<U>(&self, convert: impl Fn(&T) -> U) -> ByProfile<U> {
        let narrowed = self.narrowed.iter().map(|(name, value)| (name.clone(), convert(value)));
        ByProfile { general: convert(&self.general), narrowed: narrowed.collect() }
    }

    /// `None` unless every one converts.
    pub(super) fn try_map<U>(&self, convert: impl Fn(&T) -> Option<U>) -> Option<ByProfile<U>> {
        let general = convert(&self.general)?;
        let narrowed =
            self.narrowed.iter().map(|(name, value)| Some((name.clone(), convert(value)?)));
        Some(ByProfile { general, narrowed: narrowed.collect::<Option<_>>()? })
    }
}
