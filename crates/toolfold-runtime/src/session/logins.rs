//! The servers that want to know which of a gateway's callers they serve, and their refusals.

use std::sync::Arc;

use toolfold_wire::upstream::Failure;

use super::{CallError, Session};
use crate::{
    Caller, Endpoint, ServerError,
    catalog::{Source, Viewed},
    config::{GrantType, ServerConfig},
    engine::Shared,
};

impl Session {
    /// Where this caller can log in to `server`, if that was what it last lacked.
    pub fn login_link(&self, server: &str) -> Option<String> {
        self.link_after(server, &self.pool().existing(server)?.trouble()?)
    }

    /// The servers whose tools this caller is not shown for lack of a login, by name.
    pub fn missing_logins(&self) -> Vec<String> {
        let view = self.view();
        let unlisted = view.servers.iter().filter(|(_, it)| it.snapshot.record.is_none());
        unlisted.map(|(name, _)| name).filter(|it| self.login_link(it).is_some()).cloned().collect()
    }

    /// The gateway's caller whose session this is.
    pub fn caller(&self) -> Option<&Caller> {
        self.pool().users.caller()
    }

    /// The configured servers of the profile.
    #[cfg(feature = "oauth")]
    pub(crate) fn sources(&self) -> Vec<Arc<Source>> {
        self.stored_view().sources().cloned().collect()
    }

    #[cfg(feature = "oauth")]
    pub(crate) fn was_refused_under(&self, server: &str, stamp: &str) -> bool {
        let upstream = self.pool().existing(server);
        upstream.is_some_and(|it| it.bearer().is_some_and(|it| it.was_refused_under(stamp)))
    }

    /// Whether only this caller's own connection can say what the server offers them.
    pub(super) fn lists_for_caller_only(&self, Viewed { source, snapshot }: &Viewed) -> bool {
        if self.caller().is_none() || snapshot.trouble.is_some() {
            return false;
        }
        match &snapshot.record {
            // Some servers list nothing to a stranger, and call that no error.
            Some(_) => {
                snapshot.prepared.get(None).tools().is_empty()
                    && self.is_told_caller(source)
                    && source.config.rest().is_none()
            }
            None => {
                self.is_told_caller(source) && source.config.rest().is_none()
                    || self.has_own_login_at(source) && self.shared().refuses_strangers(source)
            }
        }
    }

    /// Tells a server's refusal of this one caller from a fault of the server's.
    pub(super) fn attribute(&self, error: CallError) -> CallError {
        let is_personal =
            |source: &Arc<Source>| self.is_told_caller(source) || self.has_own_login_at(source);
        match error {
            CallError::Unavailable { server, cause }
                if cause.is_refusal() && self.view().source(&server).is_some_and(is_personal) =>
            {
                let login_link = self.link_after(&server, &cause);
                CallError::Denied { server, cause: cause.into(), login_link }
            }
            other => other,
        }
    }

    fn is_told_caller(&self, source: &Source) -> bool {
        self.caller().is_some() && source.config.is_told_callers()
    }

    fn has_own_login_at(&self, source: &Source) -> bool {
        self.pool().users.is_guest() && source.config.takes_callers_logins()
    }

    fn link_after(&self, server: &str, error: &ServerError) -> Option<String> {
        let (status, challenge) = error.refusal()?;
        self.pool().existing(server)?.bearer()?.login_link(status, challenge)
    }
}

impl ServerConfig {
    /// Whether each caller of a gateway reaches the server as themselves, if it asks who they are.
    pub fn tells_callers_apart(&self) -> bool {
        self.is_told_callers() || self.takes_callers_logins()
    }

    /// By a header or an exchanged token, for neither of which the caller does anything.
    fn is_told_callers(&self) -> bool {
        !self.shared
            && !matches!(self.endpoint, Ok(Endpoint::Process { .. }) | Err(_))
            && (self.identity_header.is_some() || self.oauth.grant == GrantType::TokenExchange)
    }
}

impl Shared {
    /// Whether the gateway itself got no listing without a login.
    pub(crate) fn refuses_strangers(&self, source: &Source) -> bool {
        match &source.snapshot().record {
            Some(record) => record.is_under_login,
            None => {
                let upstream = self.owner_pool.existing(&source.config.name);
                upstream.and_then(|it| it.trouble()).is_some_and(|it| it.is_refusal())
            }
        }
    }
}

impl ServerError {
    /// Whether the server answered, and did not accept whoever asked.
    pub fn is_refusal(&self) -> bool {
        self.refusal().is_some()
    }

    /// The status and the `WWW-Authenticate` of that answer.
    fn refusal(&self) -> Option<(u16, &str)> {
        match self {
            Self::Failed(cause) | Self::NotListed(cause) => match cause.failure() {
                Failure::Unauthorized { status, challenge, .. } => Some((*status, challenge)),
                Failure::Status { status: 403, .. } => Some((403, "")),
                _ => None,
            },
            Self::Paused { last, .. } => last.refusal(),
            _ => None,
        }
    }
}
