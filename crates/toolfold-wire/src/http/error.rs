//! Why a request failed, in words that name the proxy or the certificate, and what to set.

use std::{error::Error as StdError, io, net::IpAddr, time::Duration};

use rustls::{AlertDescription as Alert, CertificateError};

use super::{
    proxies::{self, Proxy},
    trust,
};

/// Why there is no response, or no whole one. It never quotes a URL, whose path may be a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An address, header, proxy or file of certificates cannot be used as it is.
    #[error("{0}")]
    Setting(String),
    /// Neither the system nor a variable has any authority, so no server's certificate can be checked.
    #[error(
        "no certificate can be checked; install the system's CA certificates, or name a file of them in SSL_CERT_FILE{}",
        faults_of_variables()
    )]
    NoAuthorities,
    /// The client may not connect to this address. See [`super::Client::only_to`].
    #[error("it leads to {0}, which is off limits to this request")]
    Barred(IpAddr),
    /// No connection came about.
    #[error("it could not be reached{0}")]
    Unreachable(String),
    /// The connection broke after the request was sent.
    #[error("the connection broke: {0}")]
    Broken(String),
    /// One of the request's own limits has passed.
    #[error("it gave no answer within {} s", .0.as_secs_f32())]
    TimedOut(Duration),
    /// The decoded body has more bytes than this.
    #[error("its answer is over {0} bytes")]
    TooLarge(usize),
}

impl Error {
    /// Whether the server surely never saw the request.
    pub fn is_unsent(&self) -> bool {
        matches!(
            self,
            Self::Setting(_) | Self::NoAuthorities | Self::Barred(_) | Self::Unreachable(_)
        )
    }

    pub(super) fn of_request(error: reqwest::Error, proxy: Option<&Proxy>) -> Self {
        if let Some(own) = cause::<Self>(&error) {
            return own.clone();
        }
        if cause(&error) == Some(&rustls::Error::from(CertificateError::UnknownIssuer))
            && trust::lacks_authorities()
        {
            return Self::NoAuthorities;
        }
        let tls_advice = cause(&error).and_then(advice_on_tls);
        // In TLS 1.3 a server refuses our certificate only after we think that we are connected.
        if !error.is_connect() && !error.is_builder() && tls_advice.is_none() {
            return Self::broken(error);
        }
        let advice = match (tls_advice, proxy) {
            (Some(advice), _) => advice,
            (None, Some(_)) => "; check that setting, or list the server in NO_PROXY".to_owned(),
            (None, None) if error.url().is_some_and(proxies::lacks_https_proxy) => {
                "; HTTP_PROXY is not used for https://, so set HTTPS_PROXY too".to_owned()
            }
            (None, None) => String::new(),
        };
        let route = proxy.map(|proxy| format!(" through {proxy}")).unwrap_or_default();
        Self::Unreachable(format!("{route}: {}{advice}", causes(error)))
    }

    pub(super) fn refused_by(proxy: &Proxy) -> Self {
        let advice = "put the right USER:PASSWORD@ in its address, or list the server in NO_PROXY";
        Self::Unreachable(format!(": {proxy} wants credentials (HTTP 407); {advice}"))
    }

    pub(super) fn broken(error: reqwest::Error) -> Self {
        Self::Broken(causes(error))
    }
}

fn advice_on_tls(error: &rustls::Error) -> Option<String> {
    let is_unknown =
        matches!(error, rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer));
    match error {
        _ if is_unknown || trust::is_own_authority(error) => Some(format!(
            "; no trusted authority has signed its certificate, so name the authority's PEM \
                 file in NODE_EXTRA_CA_CERTS or in the server's `tls.ca`{}",
            faults_of_variables()
        )),
        rustls::Error::AlertReceived(
            Alert::CertificateRequired
            | Alert::BadCertificate
            | Alert::UnknownCA
            | Alert::CertificateExpired
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::UnsupportedCertificate,
        ) => Some(
            "; it wants a client certificate that it trusts, in `tls.cert` and `tls.key`".into(),
        ),
        rustls::Error::AlertReceived(Alert::HandshakeFailure) => {
            Some("; if it wants a client certificate, set `tls.cert` and `tls.key`".into())
        }
        _ => None,
    }
}

fn faults_of_variables() -> String {
    trust::faults_of_variables().iter().map(|fault| format!("; {fault}")).collect()
}

/// The first cause of this type. `io::Error` leaves what it wraps out of the chain of sources.
fn cause<T: StdError + 'static>(error: &reqwest::Error) -> Option<&T> {
    let mut error: &(dyn StdError + 'static) = error;
    loop {
        if let Some(found) = error.downcast_ref() {
            return Some(found);
        }
        error = match error.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref()?,
            None => error.source()?,
        };
    }
}

fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn StdError), |&error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
