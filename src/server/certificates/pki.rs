//! podmend's own CA and serving certificate: when to renew them, and how.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use time::OffsetDateTime;
use x509_parser::extensions::GeneralName;

use crate::baseline::short_hash;

/// Certificates start this long before they are made, for API servers whose clocks are behind.
const BACKDATE: i64 = 3600;
/// How long a replaced CA stays trusted, for replicas that still serve a certificate from it.
const OVERLAP: i64 = 3600;

pub type Certificate = CertificateDer<'static>;

/// A certificate or a key that cannot be made or used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not make a certificate")]
    Make(#[from] rcgen::Error),
    #[error("the key is not a PEM private key")]
    Key(#[from] rustls::pki_types::pem::Error),
    #[error("there is no PEM certificate")]
    NoCertificate,
    #[error("the certificate and the key cannot be used together")]
    Pair(#[from] rustls::Error),
}

/// The certificates in PEM text that can be read.
pub fn certificates(pem: &[u8]) -> Vec<Certificate> {
    CertificateDer::pem_slice_iter(pem).filter_map(Result::ok).filter(|der| lifetime(der).is_some()).collect()
}

/// Certificates as PEM text.
pub fn to_pem(certificates: &[Certificate]) -> String {
    let mut pem = String::new();
    for der in certificates {
        pem.push_str("-----BEGIN CERTIFICATE-----\n");
        for line in der.chunks(48) {
            base64::engine::general_purpose::STANDARD.encode_string(line, &mut pem);
            pem.push('\n');
        }
        pem.push_str("-----END CERTIFICATE-----\n");
    }
    pem
}

/// When a certificate was made, and when it expires, in Unix time.
pub fn lifetime(der: &CertificateDer<'_>) -> Option<(i64, i64)> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    Some((certificate.validity().not_before.timestamp() + BACKDATE, certificate.validity().not_after.timestamp()))
}

fn is_due(der: &Certificate, now: i64) -> bool {
    lifetime(der).is_none_or(|(start, end)| now >= start + (end - start) * 2 / 3)
}

/// A chain with its key, if they belong together.
pub fn certified(chain: &[u8], key: &[u8]) -> Result<CertifiedKey, Error> {
    let chain = Some(certificates(chain)).filter(|chain| !chain.is_empty()).ok_or(Error::NoCertificate)?;
    Ok(CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(key)?, &default_provider())?)
}

/// Whether a client that trusts `roots` accepts a certificate for `name`.
pub fn is_trusted(leaf: &Certificate, roots: &[Certificate], name: &str, now: i64) -> bool {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    let verifier = WebPkiServerVerifier::builder_with_provider(Arc::new(store), Arc::new(default_provider())).build();
    let now = UnixTime::since_unix_epoch(Duration::from_secs(now.unsigned_abs()));
    (verifier.ok().zip(ServerName::try_from(name).ok()))
        .is_some_and(|(verifier, name)| verifier.verify_server_cert(leaf, &[], &name, &[], now).is_ok())
}

fn names_in(der: &Certificate) -> Option<Vec<String>> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    let name = |name: &GeneralName<'_>| match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(&[a, b, c, d]) => Some(std::net::Ipv4Addr::new(a, b, c, d).to_string()),
        GeneralName::IPAddress(bytes) => Some(std::net::Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_string()),
        _ => None,
    };
    Some(certificate.subject_alternative_name().ok()??.value.general_names.iter().filter_map(name).collect())
}

/// What the certificates are for, and how long they last.
#[derive(Debug, Clone)]
pub struct Terms {
    /// The host that the API server calls.
    pub name: String,
    pub ca_validity: Duration,
    pub validity: Duration,
}

fn params(names: Vec<String>, common_name: &str, now: i64, end: i64) -> Result<CertificateParams, rcgen::Error> {
    let at = |seconds| OffsetDateTime::from_unix_timestamp(seconds).map_err(|_| rcgen::Error::Time);
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (at(now - BACKDATE)?, at(end)?);
    Ok(params)
}

/// The contents of the Secret, as PEM text. Any part may be missing or damaged.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pki {
    /// The CA that signs, then those that it has replaced.
    pub ca: String,
    pub ca_key: String,
    pub cert: String,
    pub key: String,
}

impl Pki {
    /// The CAs to trust: these, and for a while after a new one was made, the others that are `also` trusted.
    pub fn bundle(&self, also: &[Certificate], now: i64) -> Vec<Certificate> {
        let mut others = certificates(self.ca.as_bytes()).into_iter().chain(also.iter().cloned());
        let mut bundle: Vec<Certificate> = others.next().into_iter().collect();
        if bundle.first().and_then(lifetime).is_some_and(|(start, _)| now < start + OVERLAP) {
            for other in others {
                if !bundle.contains(&other) && lifetime(&other).is_some_and(|(_, end)| now < end) {
                    bundle.push(other);
                }
            }
        }
        bundle
    }

    /// The same, with whatever is damaged or past two thirds of its life replaced.
    pub fn renewed(&self, terms: &Terms, now: i64) -> Result<Self, Error> {
        let end = |validity: Duration| now.saturating_add_unsigned(validity.as_secs());
        let mut pki = self.clone();
        let sound = certified(pki.ca.as_bytes(), pki.ca_key.as_bytes()).is_ok_and(|ca| !is_due(&ca.cert[0], now));
        if !sound || pki.issuer().is_err() {
            let key = KeyPair::generate()?;
            let name = format!("podmend CA {}", short_hash(key.public_key_raw()));
            let mut ca = params(Vec::new(), &name, now, end(terms.ca_validity))?;
            ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
            pki.ca = ca.self_signed(&key)?.pem() + &to_pem(&certificates(pki.ca.as_bytes()));
            pki.ca_key = key.serialize_pem();
        }
        let bundle = pki.bundle(&[], now);
        pki.ca = to_pem(&bundle);

        let leaf = certified(pki.cert.as_bytes(), pki.key.as_bytes()).ok().map(|leaf| leaf.cert[0].clone());
        if leaf.as_ref().is_some_and(|leaf| !is_due(leaf, now) && is_trusted(leaf, &bundle[..1], &terms.name, now)) {
            return Ok(pki);
        }
        // Replicas that are called by different names would otherwise replace each other's certificate for ever.
        let mut names = leaf.as_ref().and_then(names_in).unwrap_or_default();
        names.retain(|name| *name != terms.name && name.is_ascii());
        names.insert(0, terms.name.clone());
        names.truncate(16);
        let ca_end = lifetime(&bundle[0]).map_or(now, |(_, end)| end);
        let mut leaf = params(names, "podmend", now, end(terms.validity).min(ca_end))?;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        pki.cert = leaf.signed_by(&key, &pki.issuer()?)?.pem();
        pki.key = key.serialize_pem();
        Ok(pki)
    }

    fn issuer(&self) -> Result<Issuer<'static, KeyPair>, Error> {
        let ca = certificates(self.ca.as_bytes()).into_iter().next().ok_or(Error::NoCertificate)?;
        Ok(Issuer::from_ca_cert_der(&ca, KeyPair::from_pem(&self.ca_key)?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000;
    const DAY: i64 = 86_400;

    fn renew(pki: &Pki, name: &str, day: f64) -> Pki {
        let days = |days: u64| Duration::from_secs(days * 86_400);
        let terms = Terms { name: name.to_owned(), ca_validity: days(90), validity: days(30) };
        pki.renewed(&terms, START + (day * DAY as f64) as i64).unwrap()
    }

    fn trusts(ca: &Pki, leaf: &Pki, name: &str, day: i64) -> bool {
        is_trusted(&certificates(leaf.cert.as_bytes())[0], &certificates(ca.ca.as_bytes()), name, START + day * DAY)
    }

    #[test]
    fn each_certificate_is_renewed_at_two_thirds_of_its_life_and_the_cas_overlap() {
        let first = renew(&Pki::default(), "a.svc", 0.0);
        assert_eq!(renew(&first, "a.svc", 19.0), first);
        let second = renew(&first, "a.svc", 50.0);
        assert!(second.cert != first.cert && second.ca == first.ca);
        let third = renew(&second, "a.svc", 60.0);
        assert!(trusts(&third, &third, "a.svc", 60) && trusts(&third, &second, "a.svc", 60));
        assert!(!trusts(&second, &third, "a.svc", 60));
        assert_eq!(certificates(renew(&third, "a.svc", 60.1).ca.as_bytes()).len(), 1);
    }

    #[test]
    fn damage_to_any_part_is_repaired() {
        let sound = renew(&Pki::default(), "a.svc", 0.0);
        let other = renew(&Pki::default(), "a.svc", 0.0);
        for damaged in [
            Pki { ca: "junk".to_owned(), ..sound.clone() },
            Pki { ca_key: other.ca_key.clone(), ..sound.clone() },
            Pki { cert: other.cert.clone(), key: other.key.clone(), ..sound.clone() },
            Pki { key: other.key.clone(), ..sound.clone() },
        ] {
            let repaired = renew(&damaged, "a.svc", 1.0);
            assert!(trusts(&repaired, &repaired, "a.svc", 1));
            assert!(certified(repaired.cert.as_bytes(), repaired.key.as_bytes()).is_ok());
            assert_eq!(renew(&repaired, "a.svc", 1.0), repaired);
        }
    }

    #[test]
    fn replicas_with_different_names_settle_on_one_certificate() {
        let both = renew(&renew(&Pki::default(), "127.0.0.1", 0.0), "b.example", 0.0);
        assert_eq!(renew(&both, "127.0.0.1", 0.0), both);
    }
}
