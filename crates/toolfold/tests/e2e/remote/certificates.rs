//! Servers under a company's own authority, and those that want a client certificate.

use std::{fs, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, date_time_ymd};
use serde_json::{Value, json};
use tokio_rustls::rustls::{
    RootCertStore, ServerConfig, crypto::aws_lc_rs::default_provider, pki_types::PrivateKeyDer,
    server::WebPkiClientVerifier,
};

use super::{assert_reached, plain_server, refusal, relays::tls_front};
use crate::rig::{Rig, assert_mentions};

pub(super) struct Identity {
    params: CertificateParams,
    key: KeyPair,
    certificate: rcgen::Certificate,
}

impl Identity {
    /// As `openssl req -x509` makes it: self-signed, and marked as an authority.
    pub(super) fn authority(host: &str) -> Self {
        Self::authority_until(host, 4000)
    }

    fn authority_until(host: &str, year: i32) -> Self {
        let (mut params, key) = (params(host), KeyPair::generate().unwrap());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = date_time_ymd(year, 1, 1);
        Self { certificate: params.self_signed(&key).unwrap(), params, key }
    }

    pub(super) fn issue(&self, host: &str) -> Self {
        let (params, key) = (params(host), KeyPair::generate().unwrap());
        let issuer = Issuer::from_params(&self.params, &self.key);
        Self { certificate: params.signed_by(&key, &issuer).unwrap(), params, key }
    }

    /// Writes `NAME.pem` and `NAME.key`, and gives the path of the first.
    pub(super) fn save(&self, rig: &Rig, name: &str) -> String {
        fs::write(rig.path(&format!("{name}.key")), self.key.serialize_pem()).unwrap();
        let path = rig.path(&format!("{name}.pem"));
        fs::write(&path, self.certificate.pem()).unwrap();
        path.display().to_string()
    }

    pub(super) fn serve(&self, clients: Option<&Self>) -> String {
        self.serve_as(plain_server(), clients)
    }

    /// The origin at which `server` shows this certificate, and admits only the holders of one that
    /// `clients` has issued.
    pub(super) fn serve_as(&self, server: String, clients: Option<&Self>) -> String {
        let provider = Arc::new(default_provider());
        let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |authority| {
            let mut roots = RootCertStore::empty();
            roots.add(authority.certificate.der().clone()).unwrap();
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone())
                .build()
                .unwrap()
        });
        let key = PrivateKeyDer::try_from(self.key.serialize_der()).unwrap();
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_client_cert_verifier(verifier);
        let chain = vec![self.certificate.der().clone()];
        tls_front(server, config.with_single_cert(chain, key).unwrap())
    }
}

fn params(host: &str) -> CertificateParams {
    let mut params = CertificateParams::new([host.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, host);
    params
}

/// With the company's authority in `root.pem`, which nothing names yet.
fn company() -> (Rig, Identity) {
    let (rig, root) = (Rig::new(), Identity::authority("root"));
    root.save(&rig, "root");
    (rig, root)
}

#[test]
fn an_authority_is_trusted_by_each_of_the_usual_variables() {
    for name in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"] {
        let (mut rig, root) = company();
        rig.entry("s", json!({"url": root.issue("127.0.0.1").serve(None)}));
        // A variable that is left over from another day spoils no other.
        rig.env.push(("NODE_EXTRA_CA_CERTS", "gone.pem".into()));
        rig.env.push((name, "root.pem".into()));
        assert_reached(&rig);
    }
}

#[test]
fn a_bundle_may_have_a_byte_order_mark_crlf_and_comments() {
    let (mut rig, root) = company();
    let other = Identity::authority("other").certificate.pem();
    let bundle = format!("\u{feff}{}# Another\n{other}", root.certificate.pem());
    fs::write(rig.path("root.pem"), bundle.replace('\n', "\r\n")).unwrap();
    let url = root.issue("127.0.0.1").serve(None);
    rig.entry("s", json!({"url": url, "tls": {"ca": "~/root.pem"}}));
    assert_reached(&rig);
}

#[test]
fn an_unknown_authority_is_refused_with_what_to_set_and_what_is_set_wrongly() {
    let (mut rig, root) = company();
    let url = root.issue("127.0.0.1").serve(None);
    rig.entry("s", json!({"url": url}));
    // One server's authority is not another's.
    rig.entry("other", json!({"url": url, "tls": {"ca": "root.pem"}}));
    rig.env.push(("CURL_CA_BUNDLE", "gone.pem".into()));
    rig.env.push(("SSL_CERT_FILE", Identity::authority("public").save(&rig, "public")));
    let mut host = rig.host();
    host.call("other__echo", json!({})).success();
    let said = host.call("s__echo", json!({})).failure();
    assert_mentions(&said, &["NODE_EXTRA_CA_CERTS", "`tls.ca`", "CURL_CA_BUNDLE names gone.pem"]);
}

#[test]
fn a_self_signed_certificate_holds_only_if_it_is_named_current_and_for_that_host() {
    let rig_trusting = |trusted: &Identity, shown: &Identity| {
        let mut rig = Rig::new();
        rig.env.push(("NODE_EXTRA_CA_CERTS", trusted.save(&rig, "own")));
        rig.entry("s", json!({"url": shown.serve(None)}));
        rig
    };
    let [own, lookalike] = ["127.0.0.1"; 2].map(Identity::authority);
    assert_reached(&rig_trusting(&own, &own));
    assert_mentions(&refusal(&rig_trusting(&own, &lookalike)), &["no trusted authority"]);
    let expired = Identity::authority_until("127.0.0.1", 2001);
    assert_mentions(&refusal(&rig_trusting(&expired, &expired)), &["expired"]);
    let foreign = Identity::authority("wiki.invalid");
    assert_mentions(&refusal(&rig_trusting(&foreign, &foreign)), &["not valid for name"]);
    let issued = foreign.issue("other.invalid");
    assert_mentions(&refusal(&rig_trusting(&foreign, &issued)), &["not valid for name"]);
}

#[test]
fn a_client_certificate_is_shown_and_each_fault_in_it_is_named() {
    let (mut rig, root) = company();
    let url = root.issue("127.0.0.1").serve(Some(&root));
    let ada = root.issue("ada");
    ada.save(&rig, "ada");
    Identity::authority("elsewhere").issue("bo").save(&rig, "bo");
    fs::write(rig.path("both.pem"), ada.key.serialize_pem() + &ada.certificate.pem()).unwrap();
    rig.env.extend([("NODE_EXTRA_CA_CERTS", "root.pem".into()), ("WHO", "ada".into())]);
    let entry = |tls: Value| json!({"url": url, "tls": tls});
    for tls in [json!({"cert": "${WHO}.pem", "key": "ada.key"}), json!({"cert": "both.pem"})] {
        rig.entry("s", entry(tls));
        assert_reached(&rig);
    }
    for (tls, reason) in [
        (json!({}), "wants a client certificate"),
        (json!({"cert": "bo.pem", "key": "bo.key"}), "wants a client certificate"),
        (json!({"cert": "ada.pem", "key": "bo.key"}), "cannot be used with `tls.cert`"),
        (json!({"cert": "ada.pem"}), "ada.pem has no private key"),
        (json!({"cert": "ada.key"}), "not certificates in PEM"),
        (json!({"cert": "gone.pem"}), "`tls.cert` names gone.pem"),
        (json!({"cert": "${UNSET}"}), "UNSET"),
        (json!({"key": "ada.key"}), "needs a `cert`"),
        (json!({"certs": "ada.pem"}), "did you mean `cert`"),
        (json!({"cert": "ada.pem", "key": "${file:ada.key}"}), "not its content"),
    ] {
        rig.entry("s", entry(tls));
        assert_mentions(&refusal(&rig), &[reason]);
    }
}

#[test]
fn plain_http_needs_no_certificates() {
    let mut rig = Rig::new();
    rig.entry("s", json!({"url": plain_server()}));
    rig.env.extend(["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| (name, "gone".into())));
    assert_reached(&rig);
}
