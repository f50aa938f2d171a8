//! Asks Prometheus, or another server with its query API, for the history of each container.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, StatusCode};
use reqwest::Url;
use reqwest::redirect::Policy;

use crate::http_client::{body, client, is_loopback, read_certificates};
use crate::pod::text;
use crate::sizing::Measurements;
use crate::sizing::prometheus::{MEMORY_METRIC, Query, Scope, excerpt};

/// A little longer than Prometheus's own default limit on a query, so that its error comes first.
const TIMEOUT: Duration = Duration::from_secs(130);
const MAX_ANSWER: usize = 64 << 20;

#[derive(Debug, Clone, clap::Args)]
#[group(id = "history")]
pub struct Options {
    /// Read each container's past usage from this Prometheus, to size its requests
    #[arg(long, value_name = "URL", value_parser = base_url)]
    prometheus: Option<Url>,
    /// How far back to look
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = history, requires = "prometheus")]
    prometheus_history: Duration,
    /// Read only the series with this label, as in cluster=prod; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = label, requires = "prometheus")]
    prometheus_label: Vec<(String, String)>,
    /// Send this header, as in X-Scope-OrgID=tenant; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = header, requires = "prometheus")]
    prometheus_header: Vec<(HeaderName, HeaderValue)>,
    /// Send the bearer token that is in this file
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    prometheus_token_file: Option<PathBuf>,
    /// Trust this PEM file's CAs too; may be repeated
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    prometheus_ca: Vec<PathBuf>,
}

fn base_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL that starts with http:// or https://")
}

fn history(text: &str) -> Result<Duration> {
    let history = humantime::parse_duration(text)?;
    ensure!(history.as_secs() > 0, "expected a second or more");
    Ok(history)
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let pair = text.split_once('=').filter(|(name, _)| is_name(name));
    pair.map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("expected NAME=VALUE, with a name of letters, digits and underscores")
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let pair = text.split_once('=').and_then(|(name, value)| name.parse().ok().zip(value.parse().ok()));
    pair.ok_or("expected NAME=VALUE, with the name and the value of an HTTP header")
}

/// A header may hold a secret, so it follows no redirect to another server.
fn same_origin_only(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(
        move |attempt| {
            if attempt.url().origin() == origin { Policy::default().redirect(attempt) } else { attempt.stop() }
        },
    )
}

pub struct Prometheus {
    http: reqwest::Client,
    /// The endpoint for instant queries.
    url: Url,
    token: Option<String>,
    options: Options,
}

impl Prometheus {
    /// What to say if it has no data at all.
    pub(super) fn why_no_data(&self) -> String {
        let with_label = |(name, value): &(String, String)| format!(" with {name}={}", text::quoted(value));
        format!(
            "Prometheus has no {MEMORY_METRIC}{} for these namespaces in the last {}. It must scrape the kubelets' \
             /metrics/cadvisor or /metrics/resource, and keep the labels namespace, pod and container",
            self.options.prometheus_label.iter().map(with_label).collect::<String>(),
            humantime::format_duration(self.options.prometheus_history),
        )
    }

    /// `None` if no URL was given.
    pub(super) fn new(options: Options) -> Result<Option<Self>> {
        let Some(mut url) = options.prometheus.clone() else { return Ok(None) };
        url.set_path(&format!("{}/api/v1/query", url.path().trim_end_matches('/')));
        let has_token = options.prometheus_token_file.is_some()
            || options.prometheus_header.iter().any(|(name, _)| name == AUTHORIZATION);
        ensure!(
            !has_token || url.scheme() == "https" || url.host_str().is_some_and(is_loopback),
            "podmend sends a token to another machine only over TLS; give --prometheus an https:// URL"
        );
        let read_token = |path: &PathBuf| {
            let token = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
            let token = token.trim();
            let is_token = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(is_token, "{} must hold one token and nothing else", path.display());
            Ok(token.to_owned())
        };
        let token = options.prometheus_token_file.as_ref().map(read_token).transpose()?;
        let mut http = client(read_certificates(&options.prometheus_ca)?);
        if !options.prometheus_header.is_empty() {
            http = http.default_headers(options.prometheus_header.iter().cloned().collect());
            http = http.redirect(same_origin_only(&url));
        }
        Ok(Some(Self { http: http.build()?, url, token, options }))
    }

    async fn ask(&self, query: Query, scope: &Scope<'_>, measurements: &mut Measurements) -> Result<Vec<String>> {
        let mut request =
            self.http.get(self.url.clone()).query(&[("query", query.promql(scope, measurements))]).timeout(TIMEOUT);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(|error| {
            let text = text::causes(&error.without_url());
            anyhow!("{text}{}", if text.contains("UnknownIssuer") { "; give its CA with --prometheus-ca" } else { "" })
        })?;
        let status = response.status();
        let too_long = || format!("the answer exceeds the limit of {} MiB", MAX_ANSWER >> 20);
        let answer = body(response, MAX_ANSWER).await?.with_context(too_long)?;
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            bail!(
                "it answered {status}: {}; give --prometheus-token-file a token that may run queries, or \
                 --prometheus-header the tenant",
                excerpt(&answer)
            );
        }
        query.take_answer(&answer, measurements).with_context(|| format!("it answered {status}"))
    }

    pub(super) async fn read(&self, namespace: &str, warnings: &mut BTreeSet<String>) -> Result<Measurements> {
        let scope =
            Scope { namespace, labels: &self.options.prometheus_label, history: self.options.prometheus_history };
        let mut measurements = Measurements::new();
        // The whole URL may hold a password.
        let failed = || {
            let origin = self.url.origin().ascii_serialization();
            let namespace = text::name(namespace);
            format!("cannot read the usage in {namespace} from Prometheus at {origin}{}", self.url.path())
        };
        for query in Query::ALL {
            let answered = self.ask(query, &scope, &mut measurements).await.with_context(failed)?;
            warnings.extend(answered.iter().map(|warning| format!("Prometheus answered with a warning: {warning}")));
        }
        Ok(measurements)
    }
}
