//! The cookies of one client, which live as long as it does.

use cookie_store::Cookie;
use http::{
    HeaderMap,
    header::{COOKIE, SET_COOKIE},
};
use parking_lot::Mutex;
use url::Url;

use super::sensitive;

/// What RFC 6265, section 6.1, asks a client to keep for a domain. The oldest make room.
const MAX_COOKIES: usize = 50;
/// From the same section.
const MAX_COOKIE_BYTES: usize = 4096;

/// reqwest's own jar has no bound, belongs to a pool of connections, and yields to a `Cookie` header.
#[derive(Default)]
pub(super) struct Jar(Mutex<Vec<Cookie<'static>>>);

impl Jar {
    pub(super) fn take_from(&self, headers: &HeaderMap, url: &Url) {
        let lines = headers.get_all(SET_COOKIE).iter().filter(|it| it.len() <= MAX_COOKIE_BYTES);
        for cookie in lines.filter_map(|line| Cookie::parse(line.to_str().ok()?, url).ok()) {
            let mut kept = self.0.lock();
            kept.retain(|old| old.name() != cookie.name() || *old.path != *cookie.path);
            kept.push(cookie.into_owned());
            kept.retain(|cookie| !cookie.is_expired());
            if kept.len() > MAX_COOKIES {
                kept.remove(0);
            }
        }
    }

    pub(super) fn values(&self) -> Vec<String> {
        self.0.lock().iter().map(|cookie| cookie.value().to_owned()).collect()
    }

    /// A cookie that `headers` already has stays, unless the server has set one of its name.
    pub(super) fn add_to(&self, headers: &mut HeaderMap, url: &Url) {
        let kept = self.0.lock();
        let mut due = Vec::from_iter(kept.iter().filter(|it| it.matches(url) && !it.is_expired()));
        if due.is_empty() {
            return;
        }
        // RFC 6265, section 5.4.
        due.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
        let given = headers.get(COOKIE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let is_replaced =
            |pair: &str| due.iter().any(|it| pair.split('=').next() == Some(it.name()));
        let given = given.split(';').map(str::trim).filter(|it| !it.is_empty() && !is_replaced(it));
        let set = due.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value()));
        if let Some(all) =
            sensitive(&Vec::from_iter(given.map(str::to_owned).chain(set)).join("; "))
        {
            headers.insert(COOKIE, all);
        }
    }
}
