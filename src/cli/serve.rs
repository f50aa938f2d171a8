//! `podmend serve`: wires the webhook and the controller together.

use std::hash::{BuildHasher, RandomState};
use std::io::IsTerminal;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kube::Client;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing_subscriber::EnvFilter;

use super::{Global, Status};
use crate::baseline::Baseline;
use crate::cluster::connect::Connection;
use crate::cluster::installation;
use crate::input::files;
use crate::pod::text;
use crate::server::cache::Cache;
use crate::server::certificates::pki::Terms;
use crate::server::certificates::registration::External;
use crate::server::certificates::{Files, Rotator, Serving};
use crate::server::controller::lease::Election;
use crate::server::controller::{self, Shared, limit_ranges, namespaces, reload, sources};
use crate::server::events::{self, Events};
use crate::server::metrics::Metrics;
use crate::server::webhook::{Webhook, server};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The address for admission, over TLS
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// The address for /healthz, /readyz and /metrics, in the plain
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    metrics_listen: SocketAddr,
    /// The namespace for podmend's Secret and Lease [default: its own, or the kubeconfig's]
    #[arg(short, long, value_name = "NS", value_parser = installation::namespace_name)]
    namespace: Option<String>,
    /// Run outside the cluster, and register the webhooks at this https address; port 0 stands for that of --listen
    #[arg(long, value_parser = https_url)]
    url: Option<http::Uri>,
    /// The Service that the API server calls, without --url
    #[arg(long, value_name = "NAME", default_value = "podmend", value_parser = installation::namespace_name)]
    service: String,
    /// The cluster enforces `restricted` in namespaces with no enforce label
    #[arg(long)]
    enforced_by_default: bool,
    /// Serve this PEM certificate, and reload it, in place of podmend's own
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How long a CA that podmend makes lasts
    #[arg(long, value_name = "DURATION", default_value = "5y", value_parser = validity)]
    ca_validity: Duration,
    /// How long a serving certificate that podmend makes lasts
    #[arg(long, value_name = "DURATION", default_value = "1y", value_parser = validity)]
    cert_validity: Duration,
    /// How often a standing Event is renewed; keep it below the API server's --event-ttl
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = period)]
    event_renewal: Duration,
    /// How long to keep serving after SIGTERM, while the endpoints move
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = humantime::parse_duration)]
    shutdown_delay: Duration,
    /// The format of the log, whose level RUST_LOG sets
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

fn https_url(text: &str) -> Result<http::Uri, &'static str> {
    let is_usable = |url: &http::Uri| {
        url.scheme_str() == Some("https") && url.path() == "/" && url.query().is_none() && !text.contains('@')
    };
    text.parse().ok().filter(is_usable).ok_or("expected https://HOST[:PORT]")
}

fn at_least(seconds: u64, text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let century = Duration::from_hours(100 * 366 * 24);
    (Duration::from_secs(seconds)..=century)
        .contains(&duration)
        .then_some(duration)
        .ok_or(format!("expected from {seconds}s to 100y"))
}

/// A third of a validity must be time enough to publish a CA and to switch to it.
fn validity(text: &str) -> Result<Duration, String> {
    at_least(20, text)
}

fn period(text: &str) -> Result<Duration, String> {
    at_least(1, text)
}

fn start_logging(format: LogFormat) {
    // kube logs every failed call, where podmend logs each outage once. At its lower levels it logs bodies.
    let level = std::env::var("RUST_LOG").unwrap_or_else(|_| "info".to_owned());
    let filter =
        EnvFilter::new(format!("actix_server=warn,actix_http=off,{level},kube=off,kube_client=off,kube_runtime=off"));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    match format {
        LogFormat::Text => logger.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
}

/// The baseline to start with, and whether it is the file's. A bad edit must not keep podmend from starting.
async fn first_baseline(loaded: Result<Baseline>, client: &Client, own_namespace: &str) -> Result<(Baseline, bool)> {
    let error = match loaded {
        Ok(baseline) => return Ok((baseline, true)),
        Err(error) => error,
    };
    match reload::last_good(client, own_namespace).await {
        Ok(Some(baseline)) => Ok((baseline, false)),
        Ok(None) => Err(error),
        Err(unread) => bail!("{error:#}; and the last good baseline cannot be read: {unread:#}"),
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

impl Args {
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
        let files = self.tls_cert.clone().zip(self.tls_key.clone()).map(|(cert, key)| Files { cert, key });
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

async fn share(args: &Args, global: &Global) -> Result<Shared> {
    let loaded = global.config_path().map_or_else(|| Ok(Baseline::built_in()), files::read_baseline);
    let client = match Connection::open(&global.connection).await {
        Ok(connection) => connection.client(),
        Err(error) => return Err(loaded.err().unwrap_or(error)),
    };
    let own_namespace = args.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
    let (baseline, is_valid) = first_baseline(loaded, &client, &own_namespace).await?;
    baseline.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let metrics = Arc::new(Metrics::new());
    metrics.baseline_valid.set(is_valid.into());
    Ok(Shared {
        client,
        own_namespace,
        enforced_by_default: args.enforced_by_default,
        cache: Arc::new(Cache::new(baseline)),
        events: Arc::new(Events::new(args.event_renewal, metrics.dropped("queue_full"))),
        metrics,
        loaded: watch::Sender::default(),
    })
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Status> {
    start_logging(args.log_format);
    let shared = share(&args, global).await?;
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "podmend".to_owned());
    let instance = format!("{}_{:08x}", text::clipped(&host, 100), RandomState::new().hash_one(0) >> 32);
    let bind = |address| TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"));
    let (listener, status_listener) = (bind(args.listen)?, bind(args.metrics_listen)?);
    let (address, status_address) = (listener.local_addr()?, status_listener.local_addr()?);
    let rotator = args.rotator(&shared, &instance, address.port())?;

    let stopping = Arc::new(AtomicBool::new(false));
    let obstacle = {
        let (serving, loaded, stopping) = (rotator.serving.clone(), shared.loaded.clone(), stopping.clone());
        move || match *loaded.borrow() {
            _ if stopping.load(Ordering::Relaxed) => Some("shutting down"),
            _ if !serving.is_trusted() => Some("no webhook configuration trusts this replica's certificate yet"),
            loaded if !loaded.namespaces => Some("the namespaces have not been read yet"),
            loaded if !loaded.limit_ranges => Some("the LimitRanges have not been read yet"),
            loaded if !loaded.sources => Some("the sources have not been read yet"),
            _ => None,
        }
    };
    let webhook = Arc::new(Webhook::new(shared.cache.clone(), shared.events.clone(), shared.metrics.clone()));
    let admission = server::admission(listener, rotator.serving.clone(), webhook)?;
    let (handle, status) = (admission.handle(), server::status(status_listener, shared.metrics.clone(), obstacle)?);

    let mut tasks = JoinSet::new();
    let mut admission = tokio::spawn(admission);
    tasks.spawn(async { drop(status.await) });
    tasks.spawn(rotator.run());
    tasks.spawn(namespaces::follow(shared.clone()));
    tasks.spawn(limit_ranges::follow(shared.clone()));
    tasks.spawn(sources::follow(shared.clone()));
    tasks.spawn(reload::keep_copy(shared.clone()));
    if let Some(path) = global.config_path() {
        tasks.spawn(reload::follow(shared.clone(), path.to_owned()));
    }
    let (writer, name) = (shared.clone(), instance.clone());
    tasks.spawn(
        async move { events::write_for_ever(&writer.events, writer.client.clone(), &name, &writer.metrics).await },
    );
    let election = || Election::new(shared.client.clone(), &shared.own_namespace, &instance);
    let leading = tasks.spawn(controller::lead_when_elected(shared.clone(), election()));
    let hash = shared.cache.baseline().hash.clone();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, metrics = %status_address, namespace = shared.own_namespace, baseline = hash, "serving");

    // A part that has stopped would be a silent failure, so the process ends and is restarted.
    let is_graceful = tokio::select! {
        signal = termination() => signal?,
        ended = tasks.join_next() => bail!("a task ended unexpectedly: {ended:?}"),
        ended = &mut admission => bail!("the webhook ended unexpectedly: {ended:?}"),
    };
    tracing::info!("shutting down");
    stopping.store(true, Ordering::Relaxed);
    leading.abort();
    let drain = async {
        let delay = tokio::time::sleep(if is_graceful { args.shutdown_delay } else { Duration::ZERO });
        let election = election();
        let _ = tokio::join!(delay, tokio::time::timeout(Duration::from_secs(2), election.resign()));
        handle.stop(true).await;
    };
    tokio::select! {
        () = drain => {}
        _ = termination() => tracing::warn!("stopping at once"),
    }
    Ok(Status::Fine)
}
