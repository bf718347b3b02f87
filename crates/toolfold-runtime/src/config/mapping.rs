//! Which profiles a token's claim gives: the part of `gateway.oidc` that follows edits.

use super::{Problem, node::Node, profile};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    pub claim: Option<String>,
    /// Values of the claim and the profile of each, of which `None` has every server.
    pub profiles: Vec<(String, Option<String>)>,
    pub default_profile: Option<String>,
    /// Whether every value that a token has counts, and not only the first in `profiles`.
    pub combines: bool,
}

/// A token whose claim gives it no profile.
#[derive(Debug, PartialEq, Eq)]
pub struct Unmapped;

impl Mapping {
    /// The profile of a token whose claim has these values. `widest` stands for every server.
    pub fn profile_for(
        &self,
        values: &[String],
        widest: Option<&str>,
    ) -> Result<Option<String>, Unmapped> {
        let matches = self.profiles.iter().filter(|(value, _)| values.contains(value));
        let counted = matches.take(if self.combines { usize::MAX } else { 1 });
        let mut names: Vec<_> = counted.map(|(_, name)| name.as_deref().or(widest)).collect();
        if names.is_empty() {
            if self.claim.is_some() && self.default_profile.is_none() {
                return Err(Unmapped);
            }
            names.push(self.default_profile.as_deref().or(widest));
        }
        let is_named = names.iter().any(Option::is_some);
        let names = names.into_iter().map(|name| name.unwrap_or(profile::EVERY_SERVER));
        Ok(is_named.then(|| profile::combination(names)))
    }

    /// Reads its keys of `oidc`. `profiles` is the file's table of them.
    pub(super) fn read(oidc: &Node, profiles: Option<&Node>) -> Result<Self, Problem> {
        let mut mapping = Self::default();
        let profile = |node: &Node| match node.string()? {
            profile::EVERY_SERVER => Ok(None),
            name if profiles.is_some_and(|all| all.get(name).is_some()) => Ok(Some(name.into())),
            name => {
                Err(node.problem(format!("names the profile {name}, which is not in this file")))
            }
        };
        for (name, node) in oidc.members()? {
            match name.as_str() {
                "profileClaim" => mapping.claim = Some(node.string()?.to_owned()),
                "profiles" => {
                    for (value, name) in node.members()? {
                        mapping.profiles.push((value.clone(), profile(name)?));
                    }
                }
                "defaultProfile" => {
                    let wrong = || node.problem("must name a profile");
                    mapping.default_profile = Some(profile(node)?.ok_or_else(wrong)?);
                }
                "combineProfiles" => mapping.combines = node.bool()?,
                _ => {}
            }
        }
        if mapping.claim.is_some() == mapping.profiles.is_empty() {
            return Err(oidc.problem("needs both `profileClaim` and `profiles`, or neither"));
        }
        if let Some(profiles) = profiles.filter(|_| mapping.combines) {
            let names = profiles.members()?.iter().map(|(name, _)| name.as_str());
            profile::check_combinable(names).map_err(|why| profiles.problem(why.to_string()))?;
        }
        Ok(mapping)
    }
}
