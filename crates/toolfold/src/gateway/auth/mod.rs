//! Who is calling, by the bearer token of a request. The token goes no further than here.

mod jwt;
mod mapping;
mod proof;
mod provider;
mod tokens;

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use anyhow::Context;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{AUTHORIZATION, WWW_AUTHENTICATE},
};
use parking_lot::RwLock;
use serde_json::json;
use sha2::{Digest, Sha256};
use toolfold_runtime::{
    Engine,
    config::Gateway as Settings,
    store::{Store, StoreError},
};
use toolfold_wire::host::http::Refusal;

use self::jwt::{Rejection, Verifier};
pub(super) use self::proof::Proof;
pub(crate) use self::tokens::NamedTokens;
use super::{Options, audit::RefusedCaller, limits};

/// Begins the name of every caller who is not from the OIDC provider.
const TOKEN_NAMESPACE: &str = "token:";

pub(super) struct Authenticator {
    settings: Arc<Settings>,
    store: Arc<Store>,
    default_profile: Option<String>,
    /// Whoever has the operator's token, or under `--no-auth` whoever connects.
    operator: Arc<Identity>,
    is_open: bool,
    operator_token: Option<Fingerprint>,
    metrics_token: Option<Fingerprint>,
    named: RwLock<HashMap<Fingerprint, Arc<Identity>>>,
    reaches_store: AtomicBool,
    jwt: Option<Verifier>,
}

/// A caller.
pub(super) struct Identity {
    /// For the audit, rate limits and an upstream's `identityHeader`.
    pub(super) name: String,
    pub(super) profile: Option<String>,
    pub(super) credential: Credential,
    /// Requests share state only if this is the same. A new token under an old name has another.
    pub(super) key: String,
    pub(super) expires: Option<SystemTime>,
    /// Of a JWT.
    grounds: Option<mapping::Grounds>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Credential {
    Operator,
    Named(Fingerprint),
    Jwt,
}

/// A token's SHA-256. Only these are kept and compared, so timing tells nothing of a token.
type Fingerprint = [u8; 32];

impl Authenticator {
    pub(super) async fn open(
        engine: &Engine,
        settings: &Arc<Settings>,
        options: &Options<'_>,
    ) -> anyhow::Result<Self> {
        let store = engine.store().clone();
        let default_profile = options.profile.map(str::to_owned);
        let named = NamedTokens::read(&store).await.context("cannot read the gateway's tokens")?;
        let operator_token = if options.is_open {
            None
        } else {
            tokens::operator_token(engine, settings, &named).await?
        };
        let operator = format!("{TOKEN_NAMESPACE}{}", tokens::OPERATOR);
        let jwt =
            settings.oidc.clone().map(|oidc| Verifier::new(engine, oidc, default_profile.clone()));
        let authenticator = Self {
            operator: Identity::new(operator, default_profile.clone(), Credential::Operator).into(),
            is_open: options.is_open,
            operator_token: operator_token.as_deref().map(fingerprint),
            metrics_token: settings.metrics_token.as_ref().map(|token| fingerprint(&token.0)),
            named: RwLock::default(),
            reaches_store: AtomicBool::new(true),
            jwt,
            settings: settings.clone(),
            default_profile,
            store,
        };
        authenticator.adopt(&named);
        Ok(authenticator)
    }

    pub(super) async fn identify(&self, headers: &HeaderMap) -> Result<Arc<Identity>, Refusal> {
        if self.is_open {
            return Ok(self.operator.clone());
        }
        let missing =
            || self.challenge(StatusCode::UNAUTHORIZED, None, "A bearer token is needed.");
        let token = bearer_token(headers).ok_or_else(missing)?;
        let fingerprint = fingerprint(token);
        if self.operator_token == Some(fingerprint) {
            return Ok(self.operator.clone());
        }
        if let Some(identity) = self.named.read().get(&fingerprint) {
            return Ok(identity.clone());
        }
        let verified = match &self.jwt {
            Some(verifier) => verifier.verify(token, fingerprint).await,
            None => Err(Rejection::Invalid("The token is not valid.")),
        };
        verified.map_err(|rejection| match rejection {
            Rejection::Invalid(why) => {
                self.challenge(StatusCode::UNAUTHORIZED, Some("invalid_token"), why)
            }
            Rejection::LacksScope(name) => {
                let why = "The token lacks a scope that is needed.";
                self.challenge(StatusCode::FORBIDDEN, Some("insufficient_scope"), why)
                    .with_note(RefusedCaller { name, profile: None })
            }
            Rejection::NoProfile(name) => {
                Refusal::new(StatusCode::FORBIDDEN, "The token's claims select no profile.")
                    .with_note(RefusedCaller { name, profile: None })
            }
            Rejection::Reloading => limits::unavailable("An edit of the config is being applied."),
            Rejection::NoKeys => limits::unavailable("The identity provider cannot be reached."),
        })
    }

    /// Refuses a caller whose token has ended while its request was arriving or waiting.
    pub(super) fn confirm(&self, identity: &Identity) -> Result<(), Refusal> {
        if self.has_revoked(identity) || identity.expires.is_some_and(|it| it < SystemTime::now()) {
            let why = "The token is no longer valid.";
            return Err(self.challenge(StatusCode::UNAUTHORIZED, Some("invalid_token"), why));
        }
        Ok(())
    }

    /// Metrics name every server, which a profile is not to learn.
    pub(super) async fn admit_to_metrics(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let given = bearer_token(headers).map(fingerprint);
        if given.is_some() && given == self.metrics_token {
            return Ok(());
        }
        let Identity { name, profile, credential, .. } = &*self.identify(headers).await?;
        if *credential == Credential::Operator {
            return Ok(());
        }
        let caller = RefusedCaller { name: name.clone(), profile: profile.clone() };
        Err(Refusal::new(StatusCode::FORBIDDEN, "Metrics need `gateway.metricsToken`.")
            .with_note(caller))
    }

    /// The protected resource metadata of RFC 9728, if there is a provider to log in with.
    pub(super) fn resource_metadata(&self) -> Option<String> {
        let (url, oidc) = self.settings.url.as_ref().zip(self.settings.oidc.as_ref())?;
        let mut metadata = json!({
            "resource": url.as_str(),
            "authorization_servers": [oidc.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !oidc.scopes.is_empty() {
            metadata["scopes_supported"] = json!(oidc.scopes);
        }
        Some(metadata.to_string())
    }

    /// Takes up new and revoked tokens. While Redis is down, the last known ones stand.
    pub(super) async fn follow_store(&self) {
        let read = NamedTokens::read(&self.store).await;
        let is_down = read.as_ref().is_err_and(|error| error.is::<StoreError>());
        self.reaches_store.store(!is_down, Ordering::Relaxed);
        match read {
            Ok(tokens) => self.adopt(&tokens),
            Err(_) if is_down && !self.store.is_local() => {}
            // The damage may hide a revocation.
            Err(error) if !self.named.read().is_empty() => {
                tracing::warn!("refusing every named token: {error:#}");
                self.named.write().clear();
            }
            Err(_) => {}
        }
    }

    pub(super) async fn follow_provider(&self) -> Infallible {
        match &self.jwt {
            Some(verifier) => verifier.provider.follow().await,
            None => std::future::pending().await,
        }
    }

    pub(super) fn has_revoked(&self, identity: &Identity) -> bool {
        match &identity.credential {
            Credential::Operator => false,
            Credential::Named(fingerprint) => !self.named.read().contains_key(fingerprint),
            Credential::Jwt => self.jwt.as_ref().is_none_or(|jwt| jwt.has_ended(identity)),
        }
    }

    pub(super) fn reaches_store(&self) -> bool {
        self.reaches_store.load(Ordering::Relaxed)
    }

    fn adopt(&self, tokens: &NamedTokens) {
        let identities = tokens.iter().filter_map(|(name, token)| {
            let profile = token.profile.clone().or_else(|| self.default_profile.clone());
            let name = NamedTokens::caller_name(name);
            let fingerprint = token.fingerprint()?;
            Some((fingerprint, Identity::new(name, profile, Credential::Named(fingerprint)).into()))
        });
        *self.named.write() = identities.collect();
    }

    /// RFC 6750, section 3, with the pointer that RFC 9728 adds.
    fn challenge(&self, status: StatusCode, error: Option<&str>, why: &str) -> Refusal {
        let mut fields = vec![("realm", "toolfold".to_owned())];
        fields.extend(error.map(|error| ("error", error.to_owned())));
        if let Some((url, oidc)) = self.settings.url.as_ref().zip(self.settings.oidc.as_ref()) {
            let origin = url.origin().ascii_serialization();
            let path = url.path().trim_end_matches('/');
            let metadata = format!("{origin}/.well-known/oauth-protected-resource{path}");
            fields.push(("resource_metadata", metadata));
            fields.extend((!oidc.scopes.is_empty()).then(|| ("scope", oidc.scopes.join(" "))));
        }
        let fields: Vec<_> =
            fields.iter().map(|(name, value)| format!("{name}=\"{value}\"")).collect();
        let header = HeaderValue::try_from(format!("Bearer {}", fields.join(", ")));
        let header = header.expect("addresses and scopes are visible ASCII");
        Refusal::new(status, why).with_header(WWW_AUTHENTICATE, header)
    }
}

impl Identity {
    fn new(name: String, profile: Option<String>, credential: Credential) -> Self {
        let token = match &credential {
            Credential::Named(fingerprint) => Some(BASE64_STANDARD.encode(fingerprint)),
            Credential::Operator | Credential::Jwt => None,
        };
        let key = json!([name, profile, token]).to_string();
        Self { name, profile, credential, key, expires: None, grounds: None }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn fingerprint(token: &str) -> Fingerprint {
    Sha256::digest(token).into()
}
