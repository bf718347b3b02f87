//! How the person in the browser proves to be a caller: with a token that `/mcp` would accept,
//! which they enter, or which the gateway's provider gives for them.
//!
//! An ID token would not do. Okta and Entra ID give it another `sub` than the access token's.

use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use toolfold_runtime::oauth::{SignIn, SignInClient};
use toolfold_wire::host::http::HttpResponse;

use super::{
    Exchange,
    fault::Fault,
    form::{Form, Link},
    page::{self, WaysIn},
    visit::Visit,
};

impl Exchange<'_> {
    pub(super) fn ways_in(&self) -> WaysIn {
        match &self.gateway.settings.oidc {
            Some(oidc) if oidc.client_id.is_some() => WaysIn::ProviderOrToken,
            Some(_) => WaysIn::TokenForLackOfClient,
            None => WaysIn::Token,
        }
    }

    pub(super) async fn sign_in_with_token(&mut self, form: &Form) -> Result<HttpResponse, Fault> {
        // It is often copied from a host's config, with its scheme.
        let token = form.get("token").split_whitespace().last().unwrap_or_default();
        match self.admit(token, Link::of(form)).await {
            Err(Fault::UnfitToken) => Err(Fault::WrongToken(Link::of(form))),
            outcome => outcome,
        }
    }

    pub(super) async fn begin_sign_in(&mut self, form: &Form) -> Result<HttpResponse, Fault> {
        let (sign_in, address) = SignIn::begin(&self.client()?).await?;
        self.visit = Visit::anonymous();
        self.visit.signing_in = Some((sign_in, Link::of(form)));
        Ok(self.with_cookie(page::redirect(&page::provider_address(&address)?)))
    }

    pub(super) async fn finish_sign_in(&mut self, callback: &str) -> Result<HttpResponse, Fault> {
        let (sign_in, link) = self.visit.signing_in.take().ok_or(Fault::ForeignAnswer)?;
        let token = sign_in.finish(&self.client()?, callback).await?;
        self.admit(&token, link).await
    }

    pub(super) fn sign_out(&mut self, form: &Form) -> HttpResponse {
        self.visit = Visit::anonymous();
        self.go_home(Link::of(form).iter().flat_map(Link::fields))
    }

    async fn admit(&mut self, token: &str, link: Option<Link>) -> Result<HttpResponse, Fault> {
        let bearer = HeaderValue::try_from(format!("Bearer {token}")).or(Err(Fault::UnfitToken))?;
        let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);
        let identity = self.gateway.authenticator.identify(&headers).await?;
        let proof = self.gateway.authenticator.proof_of(&identity).ok_or(Fault::Operator)?;
        self.visit = Visit::proven(proof, identity.expires);
        Ok(self.go_home(link.iter().flat_map(Link::fields)))
    }

    /// It asks for what hosts are told to ask for, and so gets the token that they get.
    fn client(&self) -> Result<SignInClient, Fault> {
        let settings = &self.gateway.settings;
        let oidc = settings.oidc.as_ref().ok_or(Fault::NoSuchPage)?;
        let url = settings.url.as_ref().map(ToString::to_string);
        Ok(SignInClient {
            issuer: oidc.issuer.clone(),
            client_id: oidc.client_id.clone().ok_or(Fault::NoSuchPage)?,
            client_secret: oidc.client_secret.as_ref().map(|it| it.0.clone()),
            redirect_uri: self.portal.address("signed-in"),
            scopes: oidc.scopes.iter().filter(|it| *it != "offline_access").cloned().collect(),
            // A provider with audiences of its own, such as Entra ID, may refuse the parameter.
            resource: url.filter(|url| *url == oidc.audience),
        })
    }
}
