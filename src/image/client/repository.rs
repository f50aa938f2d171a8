//! Downloads from a registry: logs in when it is asked to, and tries again when the registry is busy.
//!
//! oci-client is not used, because it hides the headers of a refusal, and so `Retry-After`.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use docker_credential::DockerCredential;
use http::StatusCode;
use http::header::{ACCEPT, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::Instant;

use crate::http_client::{body, client};
use crate::pod::json;

/// The most of an error's or a token's body that is read.
const MAX_REPLY: usize = 1 << 20;
/// The first wait after an answer that has no `Retry-After`. Each further one is twice as long.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const MAX_ATTEMPTS: u32 = 5;
/// The registry, and the hosts that it redirects to, may each ask for a token.
const MAX_CHALLENGES: usize = 3;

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
    /// What each host has accepted, which no other host may be sent.
    authorizations: HashMap<String, Authorization>,
    /// When the time for the present step runs out.
    deadline: Instant,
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
        Ok(Self { http: client(roots).build()?, timeout, paused: Mutex::default() })
    }

    pub fn repository(&self, host: &str, name: &str, scheme: &'static str) -> Repository<'_> {
        Repository {
            client: self,
            host: host.to_owned(),
            name: name.to_owned(),
            scheme,
            authorizations: HashMap::new(),
            deadline: self.deadline(),
        }
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.timeout.min(Duration::from_secs(u32::MAX.into()))
    }

    fn paused(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        self.paused.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_worth_repeating(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
}

impl Repository<'_> {
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Starts a step that has a time limit of its own.
    pub fn restart_clock(&mut self) {
        self.deadline = self.client.deadline();
    }

    /// After a 429, every request to that registry waits for as long as it has asked.
    async fn wait_for_rate_limit(&self) -> Result<()> {
        loop {
            let resume = self.client.paused().get(&self.host).copied();
            let Some(resume) = resume.filter(|resume| *resume > Instant::now()) else { return Ok(()) };
            let seconds = resume.duration_since(Instant::now()).as_secs_f64().ceil();
            ensure!(
                resume < self.deadline,
                "{} answered 429 Too Many Requests, and the registry's rate limit requires a wait of {seconds}s, which \
                 would exceed --registry-timeout",
                self.host
            );
            tokio::time::sleep_until(resume).await;
        }
    }

    /// Sends a request until the registry is no longer busy, or else returns its last answer.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response> {
        let mut attempts = 0;
        loop {
            self.wait_for_rate_limit().await?;
            let response = request().send().await?;
            let wait = retry_after(&response).unwrap_or_default().max(FIRST_WAIT * 2_u32.pow(attempts));
            let resume = Instant::now() + wait;
            attempts += 1;
            if !is_worth_repeating(response.status()) || attempts == MAX_ATTEMPTS {
                return Ok(response);
            }
            if response.status() == StatusCode::TOO_MANY_REQUESTS {
                let mut paused = self.client.paused();
                paused.entry(self.host.clone()).and_modify(|known| *known = resume.max(*known)).or_insert(resume);
            } else if resume < self.deadline {
                tokio::time::sleep_until(resume).await;
            } else {
                return Ok(response);
            }
        }
    }

    /// Answers the challenge of a 401, with the user's login for the host that has sent it.
    async fn authorize(&self, refusal: &Response) -> Result<Option<Authorization>> {
        let header = refusal.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let challenges = http_auth::parse_challenges(header).unwrap_or_default();
        let has_lost_tls = self.scheme == "https" && refusal.url().scheme() != "https";
        let login = if has_lost_tls { None } else { login(refusal.url().authority()).await };
        let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(login.map(|(user, password)| Authorization::Basic(user, password)));
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").context("the registry does not say where to get a token")?;
        // The host of a redirect may have the repository under another name.
        let scope = if refusal.url().authority() != self.host { parameter("scope") } else { None };
        let mut query = vec![("scope", scope.unwrap_or_else(|| format!("repository:{}:pull", self.name)))];
        query.extend(parameter("service").map(|service| ("service", service)));
        let request = || match &login {
            Some((user, password)) => self.client.http.get(&realm).query(&query).basic_auth(user, Some(password)),
            None => self.client.http.get(&realm).query(&query),
        };
        let response = self.send(request).await?;
        ensure!(
            !is_worth_repeating(response.status()),
            "the token service of {} answered {}",
            self.host,
            response.status()
        );
        let reply = json_body(response).await?;
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        Ok(token.map(|token| Authorization::Bearer(token.to_owned())))
    }

    async fn send_to(&self, url: &Url, accept: &str) -> Result<Response> {
        let request = || {
            let request = self.client.http.get(url.clone()).header(ACCEPT, accept);
            match self.authorizations.get(&url.origin().ascii_serialization()) {
                Some(Authorization::Basic(user, password)) => request.basic_auth(user, Some(password)),
                Some(Authorization::Bearer(token)) => request.bearer_auth(token),
                None => request,
            }
        };
        self.send(request).await
    }

    /// Gets a path below the repository, such as `manifests/latest`.
    pub async fn get(&mut self, path: &str, accept: &str) -> Result<Response> {
        let url = Url::parse(&format!("{}://{}/v2/{}/{path}", self.scheme, self.host, self.name))?;
        let mut response = self.send_to(&url, accept).await?;
        let mut answered = HashSet::new();
        while response.status() == StatusCode::UNAUTHORIZED && answered.len() < MAX_CHALLENGES {
            let origin = response.url().origin().ascii_serialization();
            if !answered.insert(origin.clone()) {
                break;
            }
            let Some(authorization) = self.authorize(&response).await? else { break };
            self.authorizations.insert(origin, authorization);
            response = self.send_to(response.url(), accept).await?;
        }
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::UNAUTHORIZED => {
                bail!("Not authorized by {0}; run `docker login {0}`", response.url().authority())
            }
            status => {
                let reply = json_body(response).await?;
                let reason = json::items(&reply, &["errors"]).iter().map(|error| json::string(error, &["message"]));
                bail!("{} answered {status}{}", self.host, reason.flat_map(|reason| [": ", reason]).collect::<String>())
            }
        }
    }
}
