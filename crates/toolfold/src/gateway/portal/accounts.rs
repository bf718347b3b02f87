//! A signed-in caller's servers, and connecting their own account to one.

use toolfold_runtime::oauth::{CallerLogins, LoginError};
use toolfold_wire::host::http::HttpResponse;

use super::{
    Exchange,
    fault::Fault,
    form::{Form, Link},
    page,
};
use crate::gateway::{audit::LoginChange, auth::Identity, callers::Admission};

impl Exchange<'_> {
    pub(super) async fn list_servers(
        &self,
        link: Option<Link>,
        just_connected: &str,
    ) -> Result<HttpResponse, Fault> {
        let own_tag = self.gateway.callers.link_tag(&self.caller()?.name);
        let wanted = match link {
            Some(link) if link.tag != own_tag => return Err(Fault::ForeignLink(link)),
            link => link.map(|link| link.server),
        };
        let (logins, _admission) = self.logins().await?;
        let servers = logins.list().await?;
        if wanted.as_ref().is_some_and(|wanted| servers.iter().all(|it| it.server != *wanted)) {
            return Err(Fault::NoSuchServer);
        }
        Ok(self.page().servers(&servers, wanted.as_deref(), just_connected))
    }

    pub(super) async fn begin_connecting(&mut self, form: &Form) -> Result<HttpResponse, Fault> {
        let (logins, _admission) = self.logins().await?;
        let address = page::provider_address(&logins.begin(form.get("server")).await?)?;
        // Ours comes after any that the provider's own address has.
        let state = address.query_pairs().filter(|(name, _)| name == "state").last();
        self.visit.await_answer(state.ok_or(LoginError::ForeignCallback)?.1.into_owned());
        Ok(self.with_cookie(page::redirect(&address)))
    }

    pub(super) async fn finish_connecting(
        &mut self,
        query: &Form,
        callback: &str,
    ) -> Result<HttpResponse, Fault> {
        if !self.visit.take_answer(query.get("state")) {
            return Err(Fault::ForeignAnswer);
        }
        let (logins, _admission) = self.logins().await?;
        let server = logins.finish(callback).await?;
        self.gateway.audit.changed_login(self.caller()?, &server, LoginChange::Connected);
        Ok(self.go_home([("connected", server.as_str())]))
    }

    pub(super) async fn disconnect(&self, form: &Form) -> Result<HttpResponse, Fault> {
        let (logins, _admission) = self.logins().await?;
        let server = form.get("server");
        if logins.delete(server).await? {
            self.gateway.audit.changed_login(self.caller()?, server, LoginChange::Disconnected);
        }
        Ok(self.go_home([]))
    }

    fn caller(&self) -> Result<&Identity, Fault> {
        self.identity.as_deref().ok_or(Fault::SignedOut)
    }

    /// A page counts against its caller's limits, as a call does.
    async fn logins(&self) -> Result<(CallerLogins, Admission), Fault> {
        let callers = &self.gateway.callers;
        let caller = callers.get(self.identity.as_ref().ok_or(Fault::SignedOut)?)?;
        let admission = callers.admit(&caller, 1).await?;
        Ok((caller.logins().ok_or(Fault::Operator)?, admission))
    }
}
