//! Whose certificates are believed: those that the user has named, and then the system's.
//!
//! reqwest would read the system's anew for each client, even one that speaks only plain HTTP.
//! Here they are read once, by the first handshake that needs them.

use std::{
    env,
    path::Path,
    sync::{Arc, LazyLock},
};

use rustls::{
    CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use rustls_platform_verifier::Verifier;

use super::{
    Error,
    tls::{cryptography, read_certificates},
};

/// Where Node, OpenSSL, curl and Python's requests look.
const VARIABLES: [&str; 4] =
    ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"];

/// With what was wrong with each file that was left out.
static FROM_VARIABLES: LazyLock<(Authorities, Vec<Error>)> = LazyLock::new(|| {
    let (mut certificates, mut faults, mut seen) = (Vec::new(), Vec::new(), Vec::new());
    for name in VARIABLES {
        let path = env::var_os(name).filter(|path| !path.is_empty() && !seen.contains(path));
        let Some(path) = path else { continue };
        match read_certificates(name, Path::new(&path)) {
            Ok(found) => certificates.extend(found),
            Err(fault) => faults.push(fault),
        }
        seen.push(path);
    }
    (Authorities::new(certificates), faults)
});

/// `None` on a system that has no certificates.
static SYSTEM: LazyLock<Option<Verifier>> = LazyLock::new(|| Verifier::new(cryptography()).ok());

#[derive(Debug)]
pub(super) struct Trust {
    own: Authorities,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

/// What is wrong with the files that the variables name. As in Node, that alone fails no request.
pub(super) fn faults_of_variables() -> &'static [Error] {
    &FROM_VARIABLES.1
}

pub(super) fn lacks_authorities() -> bool {
    FROM_VARIABLES.0.roots.is_empty() && SYSTEM.is_none()
}

/// Whether a server was refused for showing an authority's certificate as its own, which is what
/// `openssl req -x509` makes. webpki says so only of a certificate that is within its dates.
pub(super) fn is_own_authority(error: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else {
        return false;
    };
    matches!(Arc::as_ref(&other.0).downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

impl Trust {
    pub(super) fn with(certificates: Vec<CertificateDer<'static>>) -> Self {
        let algorithms = cryptography().signature_verification_algorithms;
        Self { own: Authorities::new(certificates), algorithms }
    }
}

impl Authorities {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots }
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let mut refusal = CertificateError::UnknownIssuer.into();
        for named in [&self.own, &FROM_VARIABLES.0].into_iter().filter(|it| !it.roots.is_empty()) {
            let parsed = ParsedCertificate::try_from(shown)?;
            let (roots, algorithms) = (&named.roots, self.algorithms.all);
            match verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, algorithms)
            {
                // OpenSSL accepts such a certificate if it is the very one that the user trusts.
                Err(error) if !(is_own_authority(&error) && named.certificates.contains(shown)) => {
                    refusal = error;
                }
                _ => {
                    return verify_server_name(&parsed, name)
                        .map(|()| ServerCertVerified::assertion());
                }
            }
        }
        let Some(system) = &*SYSTEM else { return Err(refusal) };
        system.verify_server_cert(shown, chain, name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
