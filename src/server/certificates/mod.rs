//! Keeps a certificate in service, and keeps the API server trusting it.

pub mod pki;
pub mod registration;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use arc_swap::ArcSwapOption;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Client;
use kube::api::{Api, ObjectMeta, PostParams};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::time::Instant;

use crate::cluster::{self, Backoff, call};
use crate::server::cache::Cache;
use crate::server::metrics::Metrics;
use pki::{Certificate, Pki, Terms};
use registration::{Configuration, External};

const SECRET: &str = "podmend-tls";
/// How often the Secret and the configurations are read.
const POLL: Duration = Duration::from_secs(5);
/// How often while a change is under way.
const QUICK_POLL: Duration = Duration::from_millis(500);
/// How long a new CA is published before it is relied on, so that every API server has seen it.
const PROPAGATION: Duration = Duration::from_secs(3);

/// The certificate that the next handshake gets.
#[derive(Debug, Default)]
pub struct Serving {
    key: ArcSwapOption<CertifiedKey>,
    trusted: AtomicBool,
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.key.load_full()
    }
}

impl Serving {
    /// Whether the API server has been able to call this replica.
    pub fn is_trusted(&self) -> bool {
        self.trusted.load(Ordering::Relaxed)
    }

    fn leaf(&self) -> Option<Certificate> {
        self.key.load().as_ref().map(|key| key.cert[0].clone())
    }

    pub fn set(&self, key: CertifiedKey) {
        self.key.store(Some(Arc::new(key)));
    }
}

/// A certificate and a key that something else keeps renewed.
#[derive(Debug, Clone)]
pub struct Files {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Files {
    /// The pair, and the CAs to trust: `ca.crt` beside the certificate, or else its own chain.
    pub fn load(&self) -> Result<(CertifiedKey, Vec<Certificate>)> {
        let read = |path: &Path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let key = pki::certified(&read(&self.cert)?, &read(&self.key)?)
            .with_context(|| format!("cannot serve {} with {}", self.cert.display(), self.key.display()))?;
        let beside = pki::certificates(&read(&self.cert.with_file_name("ca.crt")).unwrap_or_default());
        let roots = if beside.is_empty() { key.cert.clone() } else { beside };
        Ok((key, roots))
    }
}

/// Renews the certificate, publishes its CA in the webhook configurations, and reloads one that comes from files.
pub struct Rotator {
    pub client: Client,
    pub own_namespace: String,
    pub instance: String,
    pub terms: Terms,
    pub files: Option<Files>,
    pub external: Option<External>,
    pub serving: Arc<Serving>,
    pub cache: Arc<Cache>,
    pub metrics: Arc<Metrics>,
}

/// The state that one round of rotation leaves for the next.
#[derive(Default)]
struct Progress {
    registered: bool,
    /// A certificate that is not served yet, and since when its CA has been published.
    waiting: Option<(Certificate, Instant)>,
}

impl Rotator {
    fn note_expiry(&self, which: &'static str, certificate: Option<&Certificate>) {
        if let Some((_, end)) = certificate.and_then(|certificate| pki::lifetime(certificate)) {
            self.metrics.certificate_expiry.get_or_create(&[("certificate", which)]).set(end);
        }
    }

    fn serve(&self, key: CertifiedKey) {
        if self.serving.leaf().as_ref() != key.cert.first() {
            tracing::info!("serving a new certificate");
        }
        self.note_expiry("serving", key.cert.first());
        self.serving.set(key);
    }

    /// The Secret's contents, renewed. Of replicas that renew together one wins, and the others get a conflict.
    async fn renew_secret(&self, now: i64) -> Result<Pki> {
        let api: Api<Secret> = Api::namespaced(self.client.clone(), &self.own_namespace);
        let stored = call(api.get_opt(SECRET)).await?;
        let mut data = stored.as_ref().and_then(|secret| secret.data.clone()).unwrap_or_default();
        let part =
            |key: &str| data.get(key).map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned()).unwrap_or_default();
        let old = Pki { ca: part("ca.crt"), ca_key: part("ca.key"), cert: part("tls.crt"), key: part("tls.key") };
        let new = old.renewed(&self.terms, now)?;
        if new == old {
            return Ok(new);
        }
        let parts = [("ca.crt", &new.ca), ("ca.key", &new.ca_key), ("tls.crt", &new.cert), ("tls.key", &new.key)];
        data.extend(parts.map(|(key, pem)| (key.to_owned(), ByteString(pem.clone().into_bytes()))));
        match stored {
            Some(secret) => {
                call(api.replace(SECRET, &PostParams::default(), &Secret { data: Some(data), ..secret })).await?
            }
            None => {
                let labels = BTreeMap::from([("app.kubernetes.io/name".to_owned(), cluster::NAME.to_owned())]);
                let metadata =
                    ObjectMeta { name: Some(SECRET.to_owned()), labels: Some(labels), ..ObjectMeta::default() };
                let secret = Secret {
                    metadata,
                    data: Some(data),
                    type_: Some("kubernetes.io/tls".to_owned()),
                    ..Secret::default()
                };
                cluster::create_by_name(&api, SECRET, &secret, &self.instance).await?
            }
        };
        tracing::info!(new_ca = new.ca_key != old.ca_key, "renewed the Secret {SECRET}");
        Ok(new)
    }

    async fn publish(
        &self,
        configurations: &[Configuration],
        bundle: &[Certificate],
        progress: &mut Progress,
    ) -> Result<()> {
        for configuration in configurations {
            match &self.external {
                Some(external) => {
                    configuration.register(external, &self.cache.baseline(), bundle, !progress.registered).await?
                }
                None => configuration.trust(bundle).await?,
            }
        }
        progress.registered = true;
        self.note_expiry("ca", bundle.first());
        Ok(())
    }

    /// Returns whether the certificate is served and trusted.
    async fn rotate_own(&self, progress: &mut Progress) -> Result<bool> {
        // Read before the Secret. If another replica renews the Secret in between, it also changes these, and this
        // replica's write of an outdated bundle then fails with a conflict.
        let configurations = registration::read(&self.client).await?;
        let now = jiff::Timestamp::now().as_second();
        let pki = self.renew_secret(now).await?;
        let key = pki::certified(pki.cert.as_bytes(), pki.key.as_bytes())?;
        let leaf = key.cert[0].clone();
        let bundles: Vec<_> = configurations.iter().flat_map(Configuration::bundles).collect();
        if self.serving.leaf().is_none() {
            self.serve(key.clone());
        }
        let was_registered = progress.registered || self.external.is_none();
        self.publish(&configurations, &pki.bundle(&bundles.concat(), now), progress).await?;

        let is_published =
            was_registered && bundles.iter().all(|roots| pki::is_trusted(&leaf, roots, &self.terms.name, now));
        if !is_published {
            progress.waiting = None;
            return Ok(false);
        }
        if self.serving.leaf().as_ref() != Some(&leaf) {
            let since = progress
                .waiting
                .take()
                .filter(|(waiting, _)| *waiting == leaf)
                .map_or_else(Instant::now, |(_, since)| since);
            if since.elapsed() < PROPAGATION {
                progress.waiting = Some((leaf, since));
                return Ok(false);
            }
            self.serve(key);
        }
        // Until a webhook configuration exists the replica is not ready, and it keeps polling quickly.
        self.serving.trusted.fetch_or(!bundles.is_empty(), Ordering::Relaxed);
        Ok(self.serving.is_trusted())
    }

    /// Returns whether the certificate is served and trusted. The files are compared by content, since a mounted Secret changes by a symlink swap.
    async fn reload_files(&self, files: &Files, progress: &mut Progress) -> Result<bool> {
        let (key, roots) = files.load()?;
        self.serve(key);
        let was_registered = progress.registered;
        if self.external.is_some() {
            self.publish(&registration::read(&self.client).await?, &roots, progress).await?;
        }
        self.serving.trusted.fetch_or(was_registered || self.external.is_none(), Ordering::Relaxed);
        Ok(self.serving.is_trusted())
    }

    pub async fn run(self) {
        let mut progress = Progress::default();
        let mut backoff = Backoff::new("maintaining the TLS certificate and the webhook configurations");
        let mut baselines = self.cache.baselines();
        let poll = POLL.min(self.terms.validity.min(self.terms.ca_validity) / 20).max(QUICK_POLL);
        loop {
            let result = match &self.files {
                Some(files) => self.reload_files(files, &mut progress).await,
                None => self.rotate_own(&mut progress).await,
            };
            let pause = match result {
                Ok(settled) => {
                    backoff.end();
                    if settled { poll } else { QUICK_POLL }
                }
                Err(error) if error.downcast_ref().is_some_and(cluster::Error::is_conflict) => QUICK_POLL,
                Err(error) => backoff.fail(&format!("{error:#}")),
            };
            // A new baseline can need other webhooks.
            let _ = tokio::time::timeout(pause, baselines.changed()).await;
        }
    }
}
