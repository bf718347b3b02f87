//! Stands in for logins in a build without them. It has no token, and says why when one is wanted.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolfold_wire::upstream::Credentials;

use super::has_own_authorization;
use crate::{Caller, Endpoint, ServerConfig, store::Store};

#[derive(Default)]
pub(crate) struct Bearers(Arc<Bearer>);

#[derive(Default)]
pub(crate) struct Bearer;

impl Bearers {
    /// `None` for a server that cannot have a login.
    pub(crate) fn of(
        &self,
        config: &ServerConfig,
        _: Option<&Caller>,
        _: &Arc<Store>,
    ) -> Option<Arc<Bearer>> {
        let is_remote = matches!(config.endpoint, Ok(Endpoint::Remote { .. } | Endpoint::Rest(_)));
        (is_remote && !has_own_authorization(config)).then(|| self.0.clone())
    }
}

impl Bearer {
    pub(crate) fn remedy(&self, _: u16, _: &str) -> String {
        "it needs a login, and this program was built without Toolfold's `oauth` feature".to_owned()
    }

    pub(crate) fn login_link(&self, _: u16, _: &str) -> Option<String> {
        None
    }

    pub(crate) fn names_caller(&self) -> bool {
        false
    }

    pub(crate) async fn take_replaced(&self) -> bool {
        false
    }

    pub(crate) async fn settled(&self) {}
}

impl Credentials for Bearer {
    fn token(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(async { None })
    }

    fn renew<'a>(&'a self, _: Option<&'a str>, _: &'a str) -> BoxFuture<'a, Option<String>> {
        Box::pin(async { None })
    }
}
