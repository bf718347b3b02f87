//! A document's security schemes: which of them a request carries, and where a user logs in.

use toolfold_json::Object;
use url::Url;

use crate::access::same_key;
use crate::document::Document;
use crate::json::{Lenient, members};
use crate::route::{Parameter, Place, Scheme, TOKEN_KEYS};
use crate::{Access, DocumentError};

/// Each operation looks through the schemes and their sets, so only so many of each are kept.
const MAX_CHOICES: usize = 64;

/// Where the document says that a token is had. No rule of origin has been applied to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    OpenId {
        url: Url,
    },
    OAuth2 {
        /// The client credentials flow has none.
        authorization_url: Option<Url>,
        token_url: Url,
    },
}

pub(super) struct Security<'a> {
    access: &'a Access,
    /// Those that a secret alone can satisfy.
    schemes: Vec<Scheme>,
    requirement: Option<Requirement>,
}

/// Sets of schemes, any one of which is enough.
type Requirement = Vec<Vec<String>>;

impl<'a> Security<'a> {
    pub(super) fn read(document: &Document, access: &'a Access) -> Result<Self, DocumentError> {
        let usable = declared(document).filter_map(|(name, source)| scheme(name, &source));
        let schemes: Vec<Scheme> = usable.collect();
        let known: Vec<String> = schemes.iter().map(|scheme| scheme.name.clone()).collect();
        match access.credentials.keys().find(|name| !known.contains(name)) {
            Some(name) => Err(DocumentError::UnknownScheme { name: name.clone(), known }),
            None => Ok(Security { access, schemes, requirement: requirement(&document.root) }),
        }
    }

    /// Whether a parameter of `operation` is the entry's to set, and so not the model's.
    pub(super) fn withholds(&self, operation: &Object, parameter: &Parameter) -> bool {
        // Where no credential is asked for, a `token` is something else, such as one from a mail.
        let is_public = || requirement(operation).is_some_and(|sets| sets.is_empty());
        let mut schemes = self.schemes.iter().filter(|scheme| is_key_of(scheme, parameter));
        let is_second_token = parameter.place == Place::Query
            && !parameter.required
            && TOKEN_KEYS.contains(&parameter.name.as_str());
        self.access.sets(parameter.place, &parameter.name)
            || (is_second_token && !is_public())
            || schemes.any(|scheme| self.has_secret(scheme) || !is_public())
    }

    /// The first set of schemes that the entry satisfies, or else all that `operation` mentions.
    /// Many documents never say which operations need their schemes, and then all of them do.
    pub(super) fn carried(&self, operation: &Object, parameters: &[&Parameter]) -> Vec<Scheme> {
        let given = self.schemes.iter().filter(|scheme| self.has_secret(scheme));
        let own = requirement(operation);
        let Some(sets) = own.as_deref().or(self.requirement.as_deref()) else {
            return given.cloned().collect();
        };
        let is_met = |name: &String| {
            let mut named = self.schemes.iter().filter(|scheme| scheme.name == *name);
            named.any(|it| self.has_secret(it) || self.access.sets(it.place, &it.key))
        };
        let satisfied = sets.iter().find(|set| !set.is_empty() && set.iter().all(is_met));
        let sets = satisfied.map_or(sets, std::slice::from_ref);
        let is_wanted = |scheme: &&Scheme| {
            sets.iter().any(|set| set.contains(&scheme.name))
                || parameters.iter().any(|parameter| is_key_of(scheme, parameter))
        };
        given.filter(is_wanted).cloned().collect()
    }

    /// The keys of schemes in the places where one of `parameters` could add a key.
    pub(super) fn keys_beside(&self, parameters: &[Parameter]) -> Vec<String> {
        let is_beside = |place: Place| parameters.iter().any(|parameter| parameter.place == place);
        let schemes = self.schemes.iter().filter(|it| it.place.has_keys() && is_beside(it.place));
        schemes.map(|scheme| scheme.key.clone()).collect()
    }

    fn has_secret(&self, scheme: &Scheme) -> bool {
        self.access.credentials.contains_key(&scheme.name)
    }
}

/// The logins with a code, a client's credentials or OpenID. Relative addresses start at `base`.
pub(super) fn logins(document: &Document, base: Option<&Url>) -> Vec<Login> {
    let url = |holder: &Object, key| Url::options().base_url(base).parse(&holder.words(key)?).ok();
    let mut logins = Vec::new();
    for (_, scheme) in declared(document) {
        logins.extend(url(&scheme, "openIdConnectUrl").map(|url| Login::OpenId { url }));
        let mut flows = scheme.entries("flows");
        flows.extend(scheme.words("flow").map(|name| (name, scheme.text())));
        for (name, flow) in flows {
            let flow = flow.as_object().unwrap_or_default();
            let authorization_url = match name.as_str() {
                "authorizationCode" | "accessCode" => url(&flow, "authorizationUrl").map(Some),
                "clientCredentials" | "application" => Some(None),
                _ => None,
            };
            if let Some((authorization_url, token_url)) =
                authorization_url.zip(url(&flow, "tokenUrl"))
            {
                logins.push(Login::OAuth2 { authorization_url, token_url });
            }
        }
    }
    logins
}

fn declared(document: &Document) -> impl Iterator<Item = (String, Object)> {
    let components = document.root.object("components").unwrap_or_default();
    let all = [components.entries("securitySchemes"), document.root.entries("securityDefinitions")];
    let kept = all.into_iter().flatten().take(MAX_CHOICES);
    kept.filter_map(|(name, value)| Some((name, document.follow(&value, "a scheme").ok()?)))
}

fn is_key_of(scheme: &Scheme, parameter: &Parameter) -> bool {
    scheme.place == parameter.place && same_key(&scheme.key, &parameter.name)
}

fn scheme(name: String, scheme: &Object) -> Option<Scheme> {
    let prefix = match scheme.words("type")?.to_ascii_lowercase().as_str() {
        "apikey" => {
            let place = Place::named(&scheme.words("in")?).filter(|place| *place != Place::Path)?;
            return Some(Scheme { name, place, key: scheme.words("name")?, prefix: None });
        }
        "basic" => "Basic".to_owned(),
        "oauth2" | "openidconnect" => "Bearer".to_owned(),
        "http" => match scheme.words("scheme")? {
            word if word.eq_ignore_ascii_case("basic") => "Basic".to_owned(),
            word if word.eq_ignore_ascii_case("bearer") => "Bearer".to_owned(),
            // It answers a challenge, and a password must not be sent in its place.
            word if word.eq_ignore_ascii_case("digest") => return None,
            word => word,
        },
        _ => return None,
    };
    Some(Scheme { name, place: Place::Header, key: "Authorization".into(), prefix: Some(prefix) })
}

fn requirement(holder: &Object) -> Option<Requirement> {
    let names = |set: &Object| members(set).into_iter().map(|(name, _)| name).collect();
    Some(holder.get("security")?.as_objects()?.iter().take(MAX_CHOICES).map(names).collect())
}
