//! Certificates and clients for servers on loopback.

use std::path::Path;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::blocking::{Client, ClientBuilder};

/// A CA, and a certificate from it for this machine and for a Service that leads to it. All are PEM.
pub struct Identity {
    pub ca: String,
    pub cert: String,
    pub key: String,
}

impl Identity {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, format!("test CA {}", fastrand::u64(..)));
        let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["127.0.0.1", "localhost", "canned.default.svc"].map(str::to_owned))
            .unwrap()
            .signed_by(&key, &ca)
            .unwrap();
        Self { ca: ca.pem(), cert: leaf.pem(), key: key.serialize_pem() }
    }

    /// Writes ca.crt, tls.crt and tls.key.
    pub fn write(&self, folder: &Path) {
        for (name, pem) in [("ca.crt", &self.ca), ("tls.crt", &self.cert), ("tls.key", &self.key)] {
            std::fs::write(folder.join(name), pem).unwrap();
        }
    }
}

/// A client that trusts only these CAs.
pub fn client(ca: &str) -> ClientBuilder {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let roots = reqwest::Certificate::from_pem_bundle(ca.as_bytes()).unwrap();
    Client::builder().no_proxy().tls_certs_only(roots).timeout(Duration::from_secs(60))
}
