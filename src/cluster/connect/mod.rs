//! Connects to the API server wherever kubectl does.
//!
//! kube makes the connection. podmend supplies the credentials that expire, because kube runs an exec plugin three
//! times for each client, never renews a client certificate, and sends a token file's final newline.

mod credentials;
mod exec;
mod kubeconfig;
mod oidc;
mod proxy;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode};
use kube::client::Body;
use kube::client::retry::RetryPolicy;
use kube::{Client, Config};
use tokio::sync::Mutex;
use tower::{BoxError, ServiceBuilder};

use credentials::{Credential, Provider};

/// kubectl's flags for choosing a cluster and a user.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Connection, as for kubectl")]
#[group(id = "connection")]
pub struct Options {
    /// The kubeconfig, in place of KUBECONFIG
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<OsString>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The API server's address, in place of the kubeconfig's
    #[arg(short, long, global = true, value_name = "URL")]
    server: Option<String>,
    /// A bearer token, in place of the kubeconfig's
    #[arg(long, global = true)]
    token: Option<String>,
    /// The user or service account to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// A group to impersonate; may be repeated
    #[arg(long = "as-group", global = true, value_name = "GROUP")]
    impersonate_groups: Vec<String>,
    /// How long to wait for one request; 0 is no limit [default: 30s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = request_timeout)]
    request_timeout: Option<Duration>,
}

impl Options {
    /// As for kubectl, an empty flag is an absent one. It usually comes from a variable that is not set.
    fn without_empty_flags(&self) -> Self {
        let mut options = self.clone();
        options.kubeconfig.take_if(|file| file.is_empty());
        for flag in [&mut options.context, &mut options.server, &mut options.token, &mut options.impersonate] {
            flag.take_if(|value| value.is_empty());
        }
        options
    }
}

/// As for kubectl, a bare number is seconds.
fn request_timeout(text: &str) -> Result<Duration, humantime::DurationError> {
    let timeout = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))?;
    Ok(if timeout.is_zero() { Duration::MAX } else { timeout })
}

/// The credential in use, and a client that presents its certificate.
struct Session {
    client: Client,
    credential: Credential,
    provider: Option<Provider>,
}

/// A connection to one cluster, whose credential is renewed when it expires.
#[derive(Clone)]
pub struct Connection {
    config: Arc<Config>,
    session: Arc<Mutex<Session>>,
}

fn client_for(config: &Config, credential: &Credential) -> Result<Client> {
    let mut config = config.clone();
    credential.add_certificate_to(&mut config.auth_info);
    Client::try_from(config).map_err(|error| anyhow!(super::explain(&error)))
}

impl Connection {
    /// Reads the kubeconfig and gets the first credential, which may ask the user to log in.
    pub async fn open(options: &Options) -> Result<Self> {
        let (mut config, mut provider) = kubeconfig::load(&options.without_empty_flags())?;
        config.connect_timeout = Some(Duration::from_secs(10));
        config.default_retry = false;
        if let Some(timeout) = options.request_timeout {
            super::set_request_timeout(timeout);
        }
        let credential = match &mut provider {
            Some(provider) => provider.credential().await?,
            None => Credential::default(),
        };
        let client = client_for(&config, &credential).context("cannot use the kubeconfig")?;
        Ok(Self { config: Arc::new(config), session: Arc::new(Mutex::new(Session { client, credential, provider })) })
    }

    /// A client that waits out the API server's 429s and 503s by itself.
    pub fn client(&self) -> Client {
        let connection = self.clone();
        let service = ServiceBuilder::new()
            .retry(RetryPolicy::server_retry())
            .service_fn(move |request| connection.clone().send(request));
        Client::new(service, &self.config.default_namespace)
    }

    /// A client that returns a 429 at once, as an eviction needs: there it means that a disruption budget refuses.
    pub fn client_without_retries(&self) -> Client {
        let connection = self.clone();
        Client::new(tower::service_fn(move |request| connection.clone().send(request)), &self.config.default_namespace)
    }

    /// The client and the credential for the next request. Concurrent requests wait for one renewal.
    async fn current(&self) -> Result<(Client, Credential)> {
        let session = &mut *self.session.lock().await;
        if session.credential.has_expired()
            && let Some(provider) = session.provider.as_mut()
        {
            let renewed = provider.credential().await?;
            if renewed.certificate != session.credential.certificate {
                session.client = client_for(&self.config, &renewed)?;
            }
            session.credential = renewed;
        }
        Ok((session.client.clone(), session.credential.clone()))
    }

    async fn send(self, mut request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let (client, credential) = self.current().await?;
        if let Some(bearer) = credential.bearer.clone() {
            request.headers_mut().insert(AUTHORIZATION, bearer);
        }
        let response = client.send(request).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            // The credential was revoked early, so the next request asks for a new one.
            let session = &mut *self.session.lock().await;
            if session.credential == credential {
                session.credential.expires = Some(jiff::Timestamp::MIN);
            }
        }
        Ok(response)
    }
}
