//! A server's own certificates, and the TLS settings that they make.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::{Error, trust::Trust};

/// PEM files, which are read when a client first connects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Certificates {
    /// Authorities to trust besides the usual ones, or the server's self-signed certificate.
    pub ca: Option<PathBuf>,
    /// The client certificate, followed by its chain.
    pub cert: Option<PathBuf>,
    /// The client certificate's private key, if that is not in `cert`.
    pub key: Option<PathBuf>,
}

impl Certificates {
    pub(super) fn configure(&self) -> Result<ClientConfig, Error> {
        let authorities = self.ca.as_deref().map(|path| read_certificates("`tls.ca`", path));
        let trust = Trust::with(authorities.transpose()?.unwrap_or_default());
        let builder = ClientConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::Setting(format!("TLS cannot be set up: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(trust));
        let mut config = match &self.cert {
            None => builder.with_no_client_auth(),
            Some(cert) => {
                let chain = read_certificates("`tls.cert`", cert)?;
                let key = read_key(self.key.as_ref().unwrap_or(cert))?;
                builder.with_client_auth_cert(chain, key).map_err(|error| {
                    Error::Setting(format!("`tls.key` cannot be used with `tls.cert`: {error}"))
                })?
            }
        };
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }
}

/// What the program around us has chosen, if it has.
pub(super) fn cryptography() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| aws_lc_rs::default_provider().into())
}

pub(super) fn read_certificates(
    setting: &str,
    path: &Path,
) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(setting, path)?).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::Setting(format!(
            "{setting} names {}, which is not certificates in PEM",
            path.display()
        ))
    })
}

fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    PrivateKeyDer::from_pem_slice(&read("`tls.key`", path)?).map_err(|_| {
        Error::Setting(format!(
            "{} has no private key; `tls.key` must name one in PEM, without a passphrase",
            path.display()
        ))
    })
}

fn read(setting: &str, path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = fs::read(path).map_err(|error| {
        Error::Setting(format!("{setting} names {}, which cannot be read: {error}", path.display()))
    })?;
    // Windows' editors put this before the first line, which then begins no section.
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}
