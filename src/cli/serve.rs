//! `podmend serve`.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tracing_subscriber::EnvFilter;

use super::{Global, Status};
use crate::cluster::installation;
use crate::server::{self, certificates::Files};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The address on which the admission webhook listens, over TLS
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// The address for /healthz, /readyz and /metrics, over plain HTTP
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    metrics_listen: SocketAddr,
    /// The namespace for podmend's Secret and Lease [default: its own, or the kubeconfig's]
    #[arg(short, long, value_name = "NS", value_parser = installation::namespace_name)]
    namespace: Option<String>,
    /// Run outside the cluster, and register the webhooks at this https URL; port 0 means the port of --listen
    #[arg(long, value_parser = https_url)]
    url: Option<http::Uri>,
    /// The Service through which the API server calls the webhooks, unless --url is given
    #[arg(long, value_name = "NAME", default_value = "podmend", value_parser = installation::namespace_name)]
    service: String,
    /// Assume that the cluster enforces `restricted` in namespaces that have no enforce label
    #[arg(long)]
    enforced_by_default: bool,
    /// Keep a MutatingAdmissionPolicy that mends pods while this Service, in --namespace, has no ready endpoint
    #[arg(long, value_name = "SERVICE")]
    standby: Option<String>,
    /// Serve this PEM certificate instead of a generated one, and reload it when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How long a CA certificate that podmend generates is valid
    #[arg(long, value_name = "DURATION", default_value = "5y", value_parser = validity)]
    ca_validity: Duration,
    /// How long a serving certificate that podmend generates is valid
    #[arg(long, value_name = "DURATION", default_value = "1y", value_parser = validity)]
    cert_validity: Duration,
    /// How often to renew the Event of an unresolved problem; keep it below the API server's --event-ttl
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = period)]
    event_renewal: Duration,
    /// How long to keep serving after SIGTERM, while the pod is removed from the Service's endpoints
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = humantime::parse_duration)]
    shutdown_delay: Duration,
    /// The log format; RUST_LOG sets the log level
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

pub(super) async fn run(args: Args, global: &Global) -> Result<Status> {
    start_logging(args.log_format);
    let options = server::Options {
        listen: args.listen,
        metrics_listen: args.metrics_listen,
        namespace: args.namespace,
        url: args.url,
        service: args.service,
        enforced_by_default: args.enforced_by_default,
        standby: args.standby,
        tls_files: args.tls_cert.zip(args.tls_key).map(|(cert, key)| Files { cert, key }),
        ca_validity: args.ca_validity,
        cert_validity: args.cert_validity,
        event_renewal: args.event_renewal,
        shutdown_delay: args.shutdown_delay,
        baseline_file: global.config_path().map(Path::to_owned),
    };
    server::serve(options, &global.connection).await.map(|()| Status::Fine)
}
