//! Which scopes a login asks for, at first and at each refresh.

use std::collections::HashSet;

use super::provider::Provider;

/// Asks for a refresh token, where the provider knows it (SEP-2207).
pub(super) const OFFLINE_ACCESS: &str = "offline_access";
/// More than any provider grants at once, and few enough for a URL.
const MAX_SCOPES: usize = 200;

/// Each scope once, in the order of first mention.
pub(super) fn union(scopes: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    scopes.into_iter().filter(|scope| seen.insert(scope.clone())).take(MAX_SCOPES).collect()
}

/// The value of the parameter `scope`.
pub(super) fn parameter(scopes: &[String]) -> Option<String> {
    (!scopes.is_empty()).then(|| scopes.join(" "))
}

/// Alone, it would replace the provider's default scopes.
pub(super) fn with_offline_access(mut scopes: Vec<String>, provider: &Provider) -> Vec<String> {
    if !scopes.is_empty() && provider.metadata.document.lists("scopes_supported", OFFLINE_ACCESS) {
        scopes.push(OFFLINE_ACCESS.to_owned());
    }
    union(scopes)
}

/// What a refresh can ask for, where that is not `asked`. It may not exceed what was granted
/// (RFC 6749, section 6), but must name an API's scope in full where the reply has shortened it.
pub(super) fn renewable(
    asked: &[String],
    granted: &[String],
    provider: &Provider,
) -> Option<Vec<String>> {
    // Entra ID grants all or nothing, and leaves `offline_access` out of its reply.
    if granted.is_empty() || provider.is_entra() {
        return None;
    }
    let in_full = |scope: &String| {
        let longer = asked.iter().find(|it| it.ends_with(&format!("/{scope}")));
        longer.filter(|_| !asked.contains(scope)).unwrap_or(scope).clone()
    };
    Some(union(granted.iter().map(in_full)))
}
