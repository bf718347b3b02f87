//! Where a connection's token comes from: the operator's login, a caller's own, or an exchange.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use toolfold_wire::upstream::Credentials;

use super::{
    Account,
    changes::Changes,
    exchange::{Exchange, OwnProvider},
    has_own_authorization,
    stored::Stored,
};
use crate::{Caller, ServerConfig, store::Store};

/// What the bearers of one engine share.
#[derive(Default)]
pub(crate) struct Bearers {
    /// One for each of the operator's logins, whoever uses it.
    operators: Mutex<HashMap<String, Arc<Bearer>>>,
    pub(super) changes: Arc<Changes>,
    own_provider: Arc<OwnProvider>,
}

/// Supplies one server's token.
pub(crate) struct Bearer(Supply);

enum Supply {
    Stored(Stored),
    Exchanged(Box<Exchange>),
}

impl Bearers {
    /// `None` for a server that cannot have a login. Nothing is read yet.
    pub(crate) fn of(
        &self,
        config: &ServerConfig,
        caller: Option<&Caller>,
        store: &Arc<Store>,
    ) -> Option<Arc<Bearer>> {
        let account = Account::of(config).ok().filter(|_| !has_own_authorization(config))?;
        let guest = caller.and_then(|it| Some((&it.name, it.logins.as_ref()?)));
        let supply = match guest {
            _ if account.is_exchanged() => {
                let account = Account { holder: guest.map(|it| it.1.clone()), ..account };
                Supply::Exchanged(Box::new(Exchange::new(account, self.own_provider.clone())))
            }
            Some((name, holder)) if !config.lends_login() => {
                let account = account.held_by(name, holder);
                Supply::Stored(Stored::new(account, store, Some(self.changes.clone())))
            }
            _ => return Some(self.operators(account, store)),
        };
        Some(Arc::new(Bearer(supply)))
    }

    fn operators(&self, account: Account, store: &Arc<Store>) -> Arc<Bearer> {
        let mut bearers = self.operators.lock();
        let bearer = bearers.entry(account.id.clone()).or_insert_with(|| {
            Arc::new(Bearer(Supply::Stored(Stored::new(account.clone(), store, None))))
        });
        if let Some(stored) = bearer.stored() {
            stored.set_account(account);
        }
        bearer.clone()
    }
}

impl Bearer {
    /// Why the server refuses us with this status and `WWW-Authenticate`, and what to do.
    pub(crate) fn remedy(&self, status: u16, challenge: &str) -> String {
        match &self.0 {
            Supply::Stored(stored) => stored.remedy(status, challenge),
            Supply::Exchanged(exchange) => exchange.remedy(),
        }
    }

    /// Where a gateway's caller can log in, if that is the remedy.
    pub(crate) fn login_link(&self, status: u16, challenge: &str) -> Option<String> {
        self.stored()?.login_link(status, challenge)
    }

    /// Whether requests carry a token of one caller's own.
    pub(crate) fn names_caller(&self) -> bool {
        match &self.0 {
            Supply::Stored(stored) => stored.has_callers_login(),
            Supply::Exchanged(exchange) => exchange.has_subject(),
        }
    }

    /// Whether the login has been replaced since a request was last refused. It is true once.
    pub(crate) async fn take_replaced(&self) -> bool {
        let Some(stored) = self.stored() else { return false };
        stored.take_replaced().await
    }

    /// Whether the last refusal that nothing helped met the login that has this stamp.
    pub(crate) fn was_refused_under(&self, stamp: &str) -> bool {
        self.stored().is_some_and(|stored| stored.was_refused_under(stamp))
    }

    /// Waits until a refresh that has been sent is answered and stored.
    pub(crate) async fn settled(&self) {
        if let Some(stored) = self.stored() {
            stored.settled().await;
        }
    }

    fn stored(&self) -> Option<&Stored> {
        if let Supply::Stored(stored) = &self.0 { Some(stored) } else { None }
    }
}

impl Credentials for Bearer {
    fn token(&self) -> BoxFuture<'_, Option<String>> {
        match &self.0 {
            Supply::Stored(stored) => Box::pin(stored.unless_overdue(stored.current())),
            Supply::Exchanged(exchange) => Box::pin(exchange.current()),
        }
    }

    fn renew<'a>(
        &'a self,
        token: Option<&'a str>,
        challenge: &'a str,
    ) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let renewed = match &self.0 {
                Supply::Stored(it) => it.unless_overdue(it.after_refusal(token, challenge)).await,
                Supply::Exchanged(it) => it.after_refusal(token, challenge).await,
            };
            renewed.filter(|renewed| Some(&**renewed) != token)
        })
    }
}
