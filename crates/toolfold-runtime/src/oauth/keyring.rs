//! The system keyring. Nothing connects to it until a login that lives there is needed.

#[cfg(not(feature = "keyring"))]
pub(super) use absent::{delete, read, write};
#[cfg(feature = "keyring")]
pub(super) use system::{delete, read, write};

#[cfg(feature = "keyring")]
mod system {
    use std::time::Duration;

    use keyring::Entry;

    /// A locked keyring asks for its password, and must not hold the refresh lock for good.
    const TIMEOUT: Duration = Duration::from_secs(20);

    pub(crate) async fn read(entry: &str) -> Result<String, String> {
        with_entry(entry, |entry| entry.get_password()).await
    }

    pub(crate) async fn write(entry: &str, secret: String) -> Result<(), String> {
        with_entry(entry, move |entry| entry.set_password(&secret)).await
    }

    pub(crate) async fn delete(entry: &str) -> Result<(), String> {
        with_entry(entry, |entry| match entry.delete_credential() {
            Err(keyring::Error::NoEntry) => Ok(()),
            outcome => outcome,
        })
        .await
    }

    async fn with_entry<T: Send + 'static>(
        name: &str,
        act: impl FnOnce(Entry) -> keyring::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let name = name.to_owned();
        let acting = tokio::task::spawn_blocking(move || {
            Entry::store_status().as_ref().map_err(ToString::to_string)?;
            Entry::new("toolfold", &name).and_then(act).map_err(|error| error.to_string())
        });
        let finished = tokio::time::timeout(TIMEOUT, acting).await.or(Err("it gave no answer"))?;
        finished.map_err(|error| error.to_string())?
    }
}

#[cfg(not(feature = "keyring"))]
mod absent {
    const REASON: &str = "this program was built without toolfold-runtime's `keyring` feature";

    pub(crate) async fn read(_: &str) -> Result<String, String> {
        Err(REASON.to_owned())
    }

    pub(crate) async fn write(_: &str, _: String) -> Result<(), String> {
        Err(REASON.to_owned())
    }

    pub(crate) async fn delete(_: &str) -> Result<(), String> {
        Err(REASON.to_owned())
    }
}
