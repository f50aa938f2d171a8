//! All that only `podmend serve` uses. This file starts its tasks, and stops them.

pub mod cache;
pub mod certificates;
mod controller;
mod events;
mod metrics;
pub mod webhook;

use std::hash::{BuildHasher, RandomState};
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kube::Client;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::baseline::Baseline;
use crate::cluster::connect::{self, Connection};
use crate::cluster::lease::Election;
use crate::cluster::{NAME, installation};
use crate::input::files;
use crate::pod::text;
use cache::Cache;
use certificates::pki::Terms;
use certificates::registration::External;
use certificates::{Files, Rotator, Serving};
use controller::{Shared, namespace_objects, namespaces, observed, reload, sources};
use events::Events;
use metrics::Metrics;
use webhook::Webhook;

/// The flags of `podmend serve`, whose help describes them.
pub struct Options {
    pub listen: SocketAddr,
    pub metrics_listen: SocketAddr,
    pub namespace: Option<String>,
    pub url: Option<http::Uri>,
    pub service: String,
    pub enforced_by_default: bool,
    pub standby: Option<String>,
    pub tls_files: Option<Files>,
    pub ca_validity: Duration,
    pub cert_validity: Duration,
    pub event_renewal: Duration,
    pub shutdown_delay: Duration,
    pub baseline_file: Option<PathBuf>,
}

/// The baseline to start with, and whether it is the file's. A bad edit must not keep podmend from starting.
async fn first_baseline(loaded: Result<Baseline>, client: &Client, own_namespace: &str) -> Result<(Baseline, bool)> {
    let error = match loaded {
        Ok(baseline) => return Ok((baseline, true)),
        Err(error) => error,
    };
    match installation::last_good(client, own_namespace).await {
        Ok(Some(baseline)) => Ok((baseline, false)),
        Ok(None) => Err(error),
        Err(unread) => bail!("{error:#}; and the last valid baseline file cannot be read: {unread:#}"),
    }
}

/// Waits for SIGTERM or Ctrl-C, and says whether it was SIGTERM.
async fn termination() -> Result<bool> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            _ = terminate.recv() => Ok(true),
            interrupt = tokio::signal::ctrl_c() => Ok(interrupt.map(|()| false)?),
        }
    }
    #[cfg(not(unix))]
    Ok(tokio::signal::ctrl_c().await.map(|()| false)?)
}

impl Options {
    fn rotator(&self, shared: &Shared, instance: &str, port: u16) -> Result<Rotator> {
        let host = self.url.as_ref().and_then(http::Uri::host);
        let name = host.map_or_else(
            || format!("{}.{}.svc", self.service, shared.own_namespace),
            |host| host.trim_matches(['[', ']']).to_owned(),
        );
        let external = self.url.as_ref().zip(host).map(|(url, host)| External {
            url: format!(
                "https://{host}:{}",
                url.port_u16().map_or(443, |given| if given == 0 { port } else { given })
            ),
            own_namespace: shared.own_namespace.clone(),
            enforced_by_default: self.enforced_by_default,
        });
        let files = self.tls_files.clone();
        files.as_ref().map(Files::load).transpose()?;
        Ok(Rotator {
            client: shared.client.clone(),
            own_namespace: shared.own_namespace.clone(),
            instance: instance.to_owned(),
            terms: Terms { name, ca_validity: self.ca_validity, validity: self.cert_validity },
            files,
            external,
            serving: Arc::new(Serving::default()),
            cache: shared.cache.clone(),
            metrics: shared.metrics.clone(),
        })
    }
}

/// Connects to the cluster and loads the baseline.
async fn start(options: &Options, connection: &connect::Options) -> Result<Shared> {
    let loaded = options.baseline_file.as_deref().map_or_else(|| Ok(Baseline::built_in()), files::read_baseline);
    let client = match Connection::open(connection).await {
        Ok(connection) => connection.client(),
        Err(error) => return Err(loaded.err().unwrap_or(error)),
    };
    let own_namespace = options.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
    let (baseline, is_valid) = first_baseline(loaded, &client, &own_namespace).await?;
    baseline.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let metrics = Arc::new(Metrics::new());
    metrics.baseline_valid.set(is_valid.into());
    Ok(Shared {
        client,
        own_namespace,
        enforced_by_default: options.enforced_by_default,
        standby: options.standby.clone(),
        pod_counts: Arc::default(),
        cache: Arc::new(Cache::new(baseline)),
        events: Arc::new(Events::new(options.event_renewal, metrics.dropped("queue_full"))),
        metrics,
        loaded: watch::Sender::default(),
    })
}

/// Runs the webhook and the controller until the process is told to stop.
pub async fn serve(options: Options, connection: &connect::Options) -> Result<()> {
    let shared = start(&options, connection).await?;
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "podmend".to_owned());
    let instance = format!("{}_{:08x}", text::clipped(&host, 100), RandomState::new().hash_one(0) >> 32);
    let bind = |address| TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"));
    let listener = bind(options.listen)?;
    let status_listener = bind(options.metrics_listen)?;
    let address = listener.local_addr()?;
    let status_address = status_listener.local_addr()?;
    let rotator = options.rotator(&shared, &instance, address.port())?;

    let stopping = Arc::new(AtomicBool::new(false));
    let obstacle = {
        let serving = rotator.serving.clone();
        let loaded = shared.loaded.clone();
        let stopping = stopping.clone();
        move || match *loaded.borrow() {
            _ if stopping.load(Ordering::Relaxed) => Some("shutting down"),
            _ if !serving.is_trusted() => Some("no webhook configuration trusts this replica's certificate yet"),
            loaded => loaded.missing(),
        }
    };
    let admitter = Arc::new(Webhook::new(shared.cache.clone(), shared.events.clone(), shared.metrics.clone()));
    let admission = webhook::server::admission(listener, rotator.serving.clone(), admitter)?;
    let handle = admission.handle();
    let status = webhook::server::status(status_listener, shared.metrics.clone(), obstacle)?;

    let mut tasks = JoinSet::new();
    let mut admission = tokio::spawn(admission);
    tasks.spawn(async { drop(status.await) });
    tasks.spawn(rotator.run());
    tasks.spawn(namespaces::follow(shared.clone()));
    tasks.spawn(namespace_objects::follow(shared.clone()));
    tasks.spawn(observed::follow(shared.clone()));
    tasks.spawn(sources::follow(shared.clone()));
    tasks.spawn(reload::keep_copy(shared.clone()));
    if let Some(path) = options.baseline_file.as_deref() {
        tasks.spawn(reload::follow(shared.clone(), path.to_owned()));
    }
    let writer = shared.clone();
    let name = instance.clone();
    tasks.spawn(
        async move { events::write_for_ever(&writer.events, writer.client.clone(), &name, &writer.metrics).await },
    );
    let election = || Election::new(shared.client.clone(), &shared.own_namespace, NAME, &instance);
    let leading = tasks.spawn(controller::lead_when_elected(shared.clone(), election()));
    let hash = shared.cache.baseline().hash.clone();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, metrics = %status_address, namespace = shared.own_namespace, baseline = hash, "serving");

    // If any task ends, the process exits so that the kubelet restarts it. Otherwise that would go unnoticed.
    let is_graceful = tokio::select! {
        signal = termination() => signal?,
        ended = tasks.join_next() => bail!("a task ended unexpectedly: {ended:?}"),
        ended = &mut admission => bail!("the webhook ended unexpectedly: {ended:?}"),
    };
    tracing::info!("shutting down");
    stopping.store(true, Ordering::Relaxed);
    leading.abort();
    let drain = async {
        let delay = tokio::time::sleep(if is_graceful { options.shutdown_delay } else { Duration::ZERO });
        let election = election();
        let _ = tokio::join!(delay, tokio::time::timeout(Duration::from_secs(2), election.resign()));
        handle.stop(true).await;
    };
    tokio::select! {
        () = drain => {}
        _ = termination() => tracing::warn!("received a second signal; stopping without waiting for requests to finish"),
    }
    Ok(())
}
