//! Who a browser has proved to be, in a form that a signed cookie can hold. It is not the token.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Authenticator, Credential, Fingerprint, Identity, mapping::Memberships};

#[derive(Serialize, Deserialize)]
pub(in crate::gateway) struct Proof(Kind);

#[derive(Serialize, Deserialize)]
enum Kind {
    Named(Fingerprint),
    Jwt { name: String, memberships: Memberships },
}

impl Authenticator {
    /// `None` for the operator.
    pub(in crate::gateway) fn proof_of(&self, identity: &Identity) -> Option<Proof> {
        Some(Proof(match identity.credential {
            Credential::Operator => return None,
            Credential::Named(fingerprint) => Kind::Named(fingerprint),
            Credential::Jwt => {
                let memberships = self.jwt.as_ref()?.memberships(identity.grounds.as_ref()?);
                Kind::Jwt { name: identity.name.clone(), memberships }
            }
        }))
    }

    /// `None` once the token has been revoked, or the mapping gives it no profile.
    pub(in crate::gateway) fn recognize(&self, proof: &Proof) -> Option<Arc<Identity>> {
        match &proof.0 {
            Kind::Named(fingerprint) => self.named.read().get(fingerprint).cloned(),
            Kind::Jwt { name, memberships } => {
                self.jwt.as_ref()?.readmit(name, memberships).map(Arc::new)
            }
        }
    }
}
