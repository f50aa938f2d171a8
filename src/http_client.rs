//! What the clients of registries and of Prometheus share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, ClientBuilder, Response};

/// The certificates in some PEM files.
pub fn read_certificates(paths: &[PathBuf]) -> Result<Vec<Certificate>> {
    let mut certificates = Vec::new();
    for path in paths {
        let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let found = Certificate::from_pem_bundle(&pem).unwrap_or_default();
        ensure!(!found.is_empty(), "{} holds no PEM certificate", path.display());
        certificates.extend(found);
    }
    Ok(certificates)
}

/// A client that trusts these CAs besides the system's.
pub fn client(roots: Vec<Certificate>) -> ClientBuilder {
    Client::builder().user_agent(concat!("podmend/", env!("CARGO_PKG_VERSION"))).tls_certs_merge(roots)
}

/// Whether a host, with or without a port, is this machine.
pub fn is_loopback(authority: &str) -> bool {
    authority.parse::<http::uri::Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

/// A response's body, or `None` if it is longer than `limit`.
pub async fn body(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(body))
}
