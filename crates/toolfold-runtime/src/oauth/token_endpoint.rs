//! Asks a provider for tokens, under any grant, and reads the reply as providers really write it.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use toolfold_wire::http::{
    HeaderValue, Request,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use url::form_urlencoded;

use super::{
    LoginError,
    client::Client,
    provider::Provider,
    vault::Tokens,
    web::{Document, Reply, TIME_LIMIT},
};

const FORM: HeaderValue = HeaderValue::from_static("application/x-www-form-urlencoded");
/// To give up on a refresh is to lose the token that replaces the one sent.
const REFRESH_TIME_LIMIT: Duration = Duration::from_secs(300);
/// Providers quote what they were sent. Of a request's parameters, only these may be shown.
const PUBLIC_PARAMETERS: &[&str] = &[
    "audience",
    "grant_type",
    "redirect_uri",
    "requested_token_type",
    "resource",
    "scope",
    "subject_token_type",
];

/// A request's parameters. One without a value is left out.
type Parameters<'a> = [(&'a str, Option<&'a str>)];

pub(super) struct Issued {
    pub(super) tokens: Tokens,
    /// Empty if the provider does not say, which means all that were asked for.
    pub(super) scopes: Vec<String>,
}

/// Where a client's secret goes.
#[derive(Clone, Copy)]
enum Authentication {
    Header,
    Body,
}

impl Provider {
    pub(super) async fn request_tokens(
        &self,
        client: &Client,
        parameters: &Parameters<'_>,
    ) -> Result<Issued, LoginError> {
        let takes = |it| self.metadata.document.lists("token_endpoint_auth_methods_supported", it);
        let [usual, other] = if takes("client_secret_post") && !takes("client_secret_basic") {
            [Authentication::Body, Authentication::Header]
        } else {
            [Authentication::Header, Authentication::Body]
        };
        match self.post(client, usual, parameters).await {
            // The metadata lists what the provider can do, but it may hold a client to one way.
            Err(error) if error.code() == Some("invalid_client") && client.secret.is_some() => {
                self.post(client, other, parameters).await
            }
            outcome => outcome,
        }
    }

    async fn post(
        &self,
        client: &Client,
        authentication: Authentication,
        parameters: &Parameters<'_>,
    ) -> Result<Issued, LoginError> {
        let url = self.endpoint("token_endpoint")?;
        let private = parameters.iter().filter(|(name, _)| !PUBLIC_PARAMETERS.contains(name));
        let mut secrets = self.secrets.clone();
        for secret in private.filter_map(|(_, value)| *value).chain(client.secret.as_deref()) {
            secrets.add_credential(secret);
        }
        let request = match (&client.secret, authentication) {
            (Some(secret), Authentication::Header) => {
                let credentials = basic_credentials(&client.id, secret);
                secrets.add_credential(&credentials);
                let header = HeaderValue::try_from(format!("Basic {credentials}"));
                let mut header = header.expect("Base64 is visible ASCII");
                header.set_sensitive(true);
                Request::post(url.clone(), form(parameters)).with_header(AUTHORIZATION, header)
            }
            (secret, _) => {
                let own = [("client_id", Some(&*client.id)), ("client_secret", secret.as_deref())];
                Request::post(url.clone(), form(&[parameters, &own].concat()))
            }
        };
        let is_refresh = parameters.contains(&("grant_type", Some("refresh_token")));
        let limit = if is_refresh { REFRESH_TIME_LIMIT } else { TIME_LIMIT };
        let reply =
            self.web.send_within(&url, request.with_header(CONTENT_TYPE, FORM), limit).await?;
        read(&reply, client).ok_or_else(|| match self.refusal(&reply, &secrets) {
            LoginError::Refused { code, reason }
                if code.is_empty() && reply.status.is_success() =>
            {
                LoginError::Protocol(format!(
                    "its authorization server gave no access token: {reason}"
                ))
            }
            refusal => refusal,
        })
    }
}

/// Only the access token is needed. Toolfold asks for no kind but bearer tokens, and providers
/// leave `token_type` out or put a word of their own there.
fn read(Reply { status, body }: &Reply, client: &Client) -> Option<Issued> {
    // Slack keeps a user's tokens apart from a bot's.
    let user = Document(body.0["authed_user"].clone());
    let body = if body.text("access_token").is_some() { body } else { &user };
    let access = body.text("access_token").filter(|_| status.is_success())?;
    let seconds = body.0["expires_in"].as_f64().or_else(|| body.text("expires_in")?.parse().ok());
    // Some providers write zero or less for a token that never expires.
    let lifetime =
        seconds.filter(|it| *it > 0.0).and_then(|it| Duration::try_from_secs_f64(it).ok());
    let tokens = Tokens {
        access: access.to_owned(),
        refresh: body.text("refresh_token").map(str::to_owned),
        client_secret: client.secret.clone(),
        renew_at: lifetime.map(Tokens::renewal_time),
    };
    Some(Issued { tokens, scopes: body.words("scope").map(str::to_owned).collect() })
}

fn form(parameters: &Parameters<'_>) -> String {
    let given = parameters.iter().filter_map(|(name, value)| Some((name, (*value)?)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
}

/// RFC 6749, section 2.3.1.
fn basic_credentials(id: &str, secret: &str) -> String {
    let encode = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
    BASE64_STANDARD.encode(format!("{}:{}", encode(id), encode(secret)))
}
