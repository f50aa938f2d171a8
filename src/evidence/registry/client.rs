//! Downloads from a registry: logs in when it is asked to, and waits when the registry limits its rate.
//!
//! oci-client is not used, because it hides the headers of a refusal, and so `Retry-After`.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use docker_credential::DockerCredential;
use http::StatusCode;
use http::header::{ACCEPT, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::time::Instant;

use crate::evidence::http::{body, client};
use crate::pod::json;

/// The most of an error's or a token's body that is read.
const MAX_REPLY: usize = 1 << 20;
/// The wait after a 429 that has no `Retry-After`, and the shortest after any.
const DEFAULT_WAIT: Duration = Duration::from_secs(1);

/// What all lookups share.
pub(super) struct Client {
    http: reqwest::Client,
    /// The longest wait that is worth it.
    timeout: Duration,
    /// For each registry that has answered 429, when it may be asked again.
    paused: Mutex<HashMap<String, Instant>>,
}

enum Authorization {
    Basic(String, String),
    Bearer(String),
}

/// One repository of a registry.
pub(super) struct Repository<'a> {
    client: &'a Client,
    host: String,
    name: String,
    scheme: &'static str,
    authorization: Option<Authorization>,
}

/// `Retry-After` is a number of seconds, or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let until = |date: jiff::Zoned| date.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok();
    text.parse::<u32>()
        .ok()
        .map(|s| Duration::from_secs(s.into()))
        .or_else(|| until(jiff::fmt::rfc2822::parse(text).ok()?))
}

async fn json_body(response: Response) -> Result<Value> {
    Ok(body(response, MAX_REPLY).await?.and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_default())
}

/// The user's docker login for a registry.
async fn login(host: &str) -> Option<(String, String)> {
    let server = if host == "index.docker.io" { "https://index.docker.io/v1/" } else { host }.to_owned();
    match tokio::task::spawn_blocking(move || docker_credential::get_credential(&server)).await.ok()?.ok()? {
        DockerCredential::UsernamePassword(user, password) => Some((user, password)),
        // The registries that hand out identity tokens take them as the password of this user.
        DockerCredential::IdentityToken(token) => Some(("00000000-0000-0000-0000-000000000000".to_owned(), token)),
    }
}

impl Client {
    pub fn new(roots: Vec<reqwest::Certificate>, timeout: Duration) -> Result<Self> {
        Ok(Self { http: client(roots)?, timeout, paused: Mutex::default() })
    }

    pub fn repository(&self, host: &str, name: &str, scheme: &'static str) -> Repository<'_> {
        Repository { client: self, host: host.to_owned(), name: name.to_owned(), scheme, authorization: None }
    }

    /// Sends a request. After a 429, it and every other request to that registry wait for as long as it asks.
    async fn send(&self, host: &str, request: impl Fn() -> RequestBuilder) -> Result<Response> {
        let paused = || self.paused.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let resume = paused().get(host).copied();
            if let Some(wait) = resume.and_then(|resume| resume.checked_duration_since(Instant::now())) {
                let seconds = wait.as_secs_f64().ceil();
                ensure!(
                    wait < self.timeout,
                    "the registry's rate limit requires a wait of {seconds}s, which would exceed --registry-timeout"
                );
                tokio::time::sleep(wait).await;
                continue;
            }
            let response = request().send().await?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                return Ok(response);
            }
            let resume = Instant::now() + retry_after(&response).unwrap_or_default().max(DEFAULT_WAIT);
            paused().entry(host.to_owned()).and_modify(|known| *known = resume.max(*known)).or_insert(resume);
        }
    }
}

impl Repository<'_> {
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Answers the challenge of a 401.
    async fn authorize(&self, refusal: &Response) -> Result<Option<Authorization>> {
        let header = refusal.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let challenges = http_auth::parse_challenges(header).unwrap_or_default();
        let login = login(&self.host).await;
        let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(login.map(|(user, password)| Authorization::Basic(user, password)));
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").context("the registry does not say where to get a token")?;
        let mut query = vec![("scope", format!("repository:{}:pull", self.name))];
        query.extend(parameter("service").map(|service| ("service", service)));
        let request = || match &login {
            Some((user, password)) => self.client.http.get(&realm).query(&query).basic_auth(user, Some(password)),
            None => self.client.http.get(&realm).query(&query),
        };
        let reply = json_body(self.client.send(&self.host, request).await?).await?;
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        Ok(token.map(|token| Authorization::Bearer(token.to_owned())))
    }

    async fn send(&self, path: &str, accept: &str) -> Result<Response> {
        let url = format!("{}://{}/v2/{}/{path}", self.scheme, self.host, self.name);
        let request = || {
            let request = self.client.http.get(&url).header(ACCEPT, accept);
            match &self.authorization {
                Some(Authorization::Basic(user, password)) => request.basic_auth(user, Some(password)),
                Some(Authorization::Bearer(token)) => request.bearer_auth(token),
                None => request,
            }
        };
        self.client.send(&self.host, request).await
    }

    /// Gets a path below the repository, such as `manifests/latest`.
    pub async fn get(&mut self, path: &str, accept: &str) -> Result<Response> {
        let mut response = self.send(path, accept).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.authorization = self.authorize(&response).await?;
            if self.authorization.is_some() {
                response = self.send(path, accept).await?;
            }
        }
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::UNAUTHORIZED => bail!("Not authorized by {0}; run `docker login {0}`", self.host),
            status => {
                let reply = json_body(response).await?;
                let reason = json::items(&reply, &["errors"]).iter().map(|error| json::string(error, &["message"]));
                bail!("{} answered {status}{}", self.host, reason.flat_map(|reason| [": ", reason]).collect::<String>())
            }
        }
    }
}
