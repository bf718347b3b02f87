//! Access tokens from the company's OIDC provider: whether one is good, and whose it is.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{Jwk, KeyAlgorithm},
};
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use toolfold_runtime::{Engine, config::Oidc};

use super::{
    Credential, Fingerprint, Identity, TOKEN_NAMESPACE,
    mapping::{Grounds, LiveMapping, Memberships},
    provider::{Keys, Provider},
};

/// For a provider whose clock is a little ahead of ours. Expiry gets none.
const LEEWAY: Duration = Duration::from_secs(10);
/// Several tokens for each of the default `maxCallers`. Past it, all are verified anew.
const MAX_REMEMBERED: usize = 50_000;
/// OpenID Connect's limit on `sub`.
const MAX_NAME_BYTES: usize = 255;
const INVALID: Rejection = Rejection::Invalid("The token is not valid.");
const EXPIRED: Rejection = Rejection::Invalid("The token has expired.");

pub(super) struct Verifier {
    pub(super) provider: Provider,
    oidc: Oidc,
    engine: Engine,
    /// Locked before `remembered`.
    mapping: RwLock<LiveMapping>,
    /// Checking a signature costs more than a call, so each token's is checked once per set of keys.
    remembered: Mutex<(Keys, HashMap<Fingerprint, Arc<Identity>>)>,
}

pub(super) enum Rejection {
    Invalid(&'static str),
    /// This and the next have the name of the caller, whose token is genuine.
    LacksScope(String),
    NoProfile(String),
    NoKeys,
    Reloading,
}

impl Verifier {
    pub(super) fn new(engine: &Engine, oidc: Oidc, default_profile: Option<String>) -> Self {
        let provider = Provider::new(&oidc);
        let mapping = RwLock::new(LiveMapping::new(&oidc, default_profile));
        Self { provider, oidc, engine: engine.clone(), mapping, remembered: Mutex::default() }
    }

    /// Whether an edit of the mapping has taken the caller's profile, or given them another.
    pub(super) fn has_ended(&self, identity: &Identity) -> bool {
        self.follow_config();
        self.mapping.read().has_ended(identity)
    }

    pub(super) fn memberships(&self, grounds: &Grounds) -> Memberships {
        self.mapping.read().memberships(grounds)
    }

    /// A caller whose token has been verified before, under the mapping as it is now.
    pub(super) fn readmit(&self, name: &str, memberships: &Memberships) -> Option<Identity> {
        self.follow_config();
        let admitted = self.mapping.read().admit(|claim| memberships.values_of(claim));
        let (profile, grounds) = admitted.ok()?;
        let identity = Identity::new(name.to_owned(), profile, Credential::Jwt);
        Some(Identity { grounds: Some(grounds), ..identity })
    }

    fn follow_config(&self) {
        if !self.mapping.read().has_seen(&self.engine.config()) {
            // The config is read under the lock, so that an older one never follows a newer.
            let mut mapping = self.mapping.write();
            mapping.follow(self.engine.config(), &mut self.remembered.lock().1);
        }
    }

    pub(super) async fn verify(
        &self,
        token: &str,
        fingerprint: Fingerprint,
    ) -> Result<Arc<Identity>, Rejection> {
        self.engine.await_gateway_edit().await.or(Err(Rejection::Reloading))?;
        self.follow_config();
        let identity = match self.recall(&fingerprint) {
            Some(identity) => identity,
            None => Box::pin(self.verify_anew(token, fingerprint)).await?,
        };
        if identity.expires > Some(SystemTime::now()) { Ok(identity) } else { Err(EXPIRED) }
    }

    fn recall(&self, fingerprint: &Fingerprint) -> Option<Arc<Identity>> {
        let keys = self.provider.keys();
        let (verified_with, identities) = &mut *self.remembered.lock();
        if !Arc::ptr_eq(verified_with, &keys) || identities.len() >= MAX_REMEMBERED {
            *verified_with = keys;
            *identities = HashMap::new();
        }
        identities.get(fingerprint).cloned()
    }

    async fn verify_anew(
        &self,
        token: &str,
        fingerprint: Fingerprint,
    ) -> Result<Arc<Identity>, Rejection> {
        // `none` is no algorithm to this parser. A shared secret would be the published key itself.
        let header = jsonwebtoken::decode_header(token).map_err(|_| INVALID)?;
        if header.alg.family() == AlgorithmFamily::Hmac || header.crit.is_some() {
            return Err(INVALID);
        }
        let mut keys = self.provider.keys();
        if !keys.iter().any(|key| fits(key, &header)) {
            keys = self.provider.fresh_keys().await;
        }
        if keys.is_empty() {
            return Err(Rejection::NoKeys);
        }
        let candidates = keys.iter().filter(|key| fits(key, &header));
        let claims = candidates.filter_map(|key| self.claims(token, &header, key)).next();
        let claims = claims.unwrap_or(Err(INVALID))?;
        // It is held until the identity is remembered, where the next edit will find it.
        let mapping = self.mapping.read();
        let identity = Arc::new(self.identity(&claims, &mapping)?);
        let (verified_with, identities) = &mut *self.remembered.lock();
        if identities.len() == identities.capacity() {
            identities.retain(|_, identity| identity.expires > Some(SystemTime::now()));
        }
        if Arc::ptr_eq(verified_with, &keys) {
            identities.insert(fingerprint, identity.clone());
        }
        Ok(identity)
    }

    /// `None` if this key did not sign the token.
    fn claims(&self, token: &str, header: &Header, key: &Jwk) -> Option<Result<Value, Rejection>> {
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&self.oidc.issuer]);
        validation.set_audience(&[&self.oidc.audience]);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY.as_secs();
        let decoded = jsonwebtoken::decode(token, &DecodingKey::from_jwk(key).ok()?, &validation);
        Some(match decoded.map_err(|error| error.into_kind()) {
            Ok(decoded) => Ok(decoded.claims),
            Err(ErrorKind::ExpiredSignature) => Err(EXPIRED),
            Err(ErrorKind::InvalidAudience) => {
                Err(Rejection::Invalid("The token is for another audience."))
            }
            Err(ErrorKind::MissingRequiredClaim(claim)) if claim == "aud" => {
                Err(Rejection::Invalid("The token names no audience; ask for it with `resource`."))
            }
            Err(ErrorKind::InvalidIssuer) => {
                Err(Rejection::Invalid("The token is from another issuer."))
            }
            Err(_) => return None,
        })
    }

    fn identity(&self, claims: &Value, mapping: &LiveMapping) -> Result<Identity, Rejection> {
        // An upstream must not take the name for another's, as it would once a header is trimmed.
        let is_plain = |name: &&str| {
            (1..=MAX_NAME_BYTES).contains(&name.len())
                && name.trim() == *name
                && !name.contains(char::is_control)
                && !name.starts_with(TOKEN_NAMESPACE)
        };
        let name = claim(claims, &self.oidc.caller_claim).as_str().filter(is_plain);
        let name = name.ok_or(Rejection::Invalid("The token does not name its caller."))?;
        if self.oidc.caller_claim == "email" && claims["email_verified"] == false {
            return Err(Rejection::Invalid("The token's e-mail address is not verified."));
        }
        if !self.oidc.scopes.iter().all(|scope| has_scope(claims, scope)) {
            return Err(Rejection::LacksScope(name.to_owned()));
        }
        let lifetime = claims["exp"].as_f64().and_then(|it| Duration::try_from_secs_f64(it).ok());
        let expires =
            lifetime.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(it)).ok_or(INVALID)?;
        let values_of = |name: &str| strings(claim(claims, name)).map(str::to_owned).collect();
        let unmapped = |_| Rejection::NoProfile(name.to_owned());
        let (profile, grounds) = mapping.admit(values_of).map_err(unmapped)?;
        let identity = Identity::new(name.to_owned(), profile, Credential::Jwt);
        Ok(Identity { expires: Some(expires), grounds: Some(grounds), ..identity })
    }
}

/// Whether a token has what hosts are told to ask for as `scope`.
fn has_scope(claims: &Value, scope: &str) -> bool {
    // RFC 9068 has `scope`; Microsoft and Okta have `scp`.
    let granted = strings(&claims["scope"]).chain(strings(&claims["scp"]));
    let granted = Vec::from_iter(granted.flat_map(str::split_whitespace));
    // Entra ID, which alone has `tid`, is asked for `API/NAME`. It puts the API in `aud`, which has
    // been checked, and only the name here.
    let is_of_entra = scope.starts_with("api://") || claims["tid"].is_string();
    let name = scope.rsplit_once('/').map(|(_api, name)| name).filter(|_| is_of_entra);
    match name {
        // It asks for a refresh token, and is no right of the access token's.
        _ if scope == "offline_access" || granted.contains(&scope) => true,
        // It asks for whatever was consented to, which for a service is roles.
        Some(".default") => !granted.is_empty() || strings(&claims["roles"]).next().is_some(),
        name => name.is_some_and(|name| granted.contains(&name)),
    }
}

fn fits(key: &Jwk, header: &Header) -> bool {
    header.kid.as_ref().is_none_or(|id| key.common.key_id.as_ref() == Some(id))
        && key.common.key_algorithm.as_ref().is_none_or(|it| *it == KeyAlgorithm::from(header.alg))
}

/// A claim by its name, which may be a URL, or else by a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |inner, name| &inner[name]))
}

/// A string, or those of a list.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}
