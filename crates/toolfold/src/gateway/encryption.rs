//! What a starting gateway does about logins that Redis holds in the clear.

use toolfold_runtime::store::{Rekeying, Store};

/// A login in the clear still works, so a failure here stops nothing.
pub(super) async fn encrypt_clear_logins(store: &Store) {
    if let Err(error) = store.rekey(Rekeying::ClearLogins).await {
        tracing::warn!("stored logins may be in the clear: {error}");
    }
}
