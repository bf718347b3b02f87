//! The pages at `/logins`, on which a caller connects their own accounts to servers.
//!
//! A link gives no rights. Whoever opens it proves who they are, and every login is stored for the
//! caller whom the browser's cookie names, and only if that browser began it.

mod accounts;
mod fault;
mod form;
mod page;
mod sign_in;
mod visit;

use std::sync::Arc;

use http::{Method, Request, header::ORIGIN};
use hyper::body::Incoming;
use toolfold_wire::{Signer, host::http::HttpResponse, http::Url};

use self::{
    fault::Fault,
    form::{Form, Link},
    page::Page,
    visit::{Cookies, Visit},
};
use super::{Gateway, auth::Identity, listener::Peer};

const ROOT: &str = "/logins";

pub(super) struct Portal {
    /// As browsers know it, which behind a proxy may be under a prefix.
    home: Url,
    cookies: Cookies,
}

/// One request from a browser.
struct Exchange<'a> {
    gateway: &'a Gateway,
    portal: &'a Portal,
    visit: Visit,
    /// Whom the browser has proved to be.
    identity: Option<Arc<Identity>>,
}

pub(super) fn serves(path: &str) -> bool {
    path.strip_prefix(ROOT).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Takes a request whose `Host` has been checked.
pub(super) async fn respond(
    gateway: &Gateway,
    request: Request<Incoming>,
    peer: Peer,
) -> HttpResponse {
    let portal = &gateway.portal;
    let visit = portal.cookies.read(request.headers()).unwrap_or_else(Visit::anonymous);
    let identity = visit.proof.as_ref().and_then(|proof| gateway.authenticator.recognize(proof));
    let mut exchange = Exchange { gateway, portal, visit, identity };
    exchange.route(request).await.unwrap_or_else(|fault| {
        let page = exchange.page().fault(&fault);
        gateway.refused(exchange.identity.as_deref(), peer, &fault.into_refusal());
        page
    })
}

impl Portal {
    pub(super) fn new(home: Url, signer: &Signer) -> Self {
        Self { cookies: Cookies::new(&home, signer), home }
    }

    fn address(&self, step: &str) -> String {
        format!("{}/{step}", self.home)
    }
}

impl Exchange<'_> {
    async fn route(&mut self, request: Request<Incoming>) -> Result<HttpResponse, Fault> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let query = Form::parse(uri.query().unwrap_or_default().as_bytes());
        let callback = uri.path_and_query().map_or("", |it| it.as_str());
        match (method, uri.path().strip_prefix(ROOT).unwrap_or_default()) {
            (Method::GET, "" | "/") => self.show(&query).await,
            (Method::GET, step) if step.starts_with("/callback/") => {
                self.finish_connecting(&query, callback).await
            }
            (Method::GET, "/signed-in") => self.finish_sign_in(callback).await,
            (Method::POST, step) => {
                let form = self.own_form(request).await?;
                match step {
                    "/token" => self.sign_in_with_token(&form).await,
                    "/sign-in" => self.begin_sign_in(&form).await,
                    "/sign-out" => Ok(self.sign_out(&form)),
                    "/connect" => self.begin_connecting(&form).await,
                    "/disconnect" => self.disconnect(&form).await,
                    _ => Err(Fault::NoSuchPage),
                }
            }
            _ => Err(Fault::NoSuchPage),
        }
    }

    async fn show(&self, query: &Form) -> Result<HttpResponse, Fault> {
        let link = Link::of(query);
        match self.identity {
            Some(_) => self.list_servers(link, query.get("connected")).await,
            None => Ok(self.with_cookie(self.page().sign_in(link.as_ref(), self.ways_in()))),
        }
    }

    /// A form that one of these pages gave to this browser. `allowedOrigins` opens only `/mcp`.
    async fn own_form(&self, request: Request<Incoming>) -> Result<Form, Fault> {
        let own_origin = self.portal.home.origin().ascii_serialization();
        if request.headers().get_all(ORIGIN).iter().any(|origin| *origin != own_origin) {
            return Err(Fault::ForeignForm);
        }
        let form = Form::read(request.into_body()).await?;
        let is_own = self.portal.cookies.has_sealed(&self.visit, form.get("seal"));
        if is_own { Ok(form) } else { Err(Fault::ForeignForm) }
    }

    fn page(&self) -> Page<'_> {
        Page {
            home: &self.portal.home,
            caller: self.identity.as_ref().map(|it| it.name.as_str()),
            seal: self.portal.cookies.form_seal(&self.visit),
        }
    }

    fn with_cookie(&self, mut reply: HttpResponse) -> HttpResponse {
        self.portal.cookies.write(&self.visit, reply.headers_mut());
        reply
    }

    /// Sends the browser to the first page, with this query.
    fn go_home<'a>(&self, query: impl IntoIterator<Item = (&'a str, &'a str)>) -> HttpResponse {
        let mut home = self.portal.home.clone();
        for (name, value) in query {
            home.query_pairs_mut().append_pair(name, value);
        }
        self.with_cookie(page::redirect(&home))
    }
}
