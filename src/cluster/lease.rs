//! A Lease with one holder at a time: the replica that reports on live pods, or the rollout of a namespace.
//!
//! Every write carries the resourceVersion that was read, and a Lease counts as expired only after
//! this process has seen it unchanged for its whole duration, so no two clocks are compared.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Api, ObjectMeta, PostParams};
use kube::{Client, ResourceExt};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::cluster::{self, Backoff, Error, LEASE_SECONDS, call};

/// A leader that cannot renew stops this long after its last renewal, well before another starts.
pub const GRACE: Duration = Duration::from_secs(10);
pub const RENEW: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_secs(1);

pub struct Election {
    api: Api<Lease>,
    name: &'static str,
    identity: String,
    /// The resourceVersion that was last read, and when it was first.
    seen: Option<(Option<String>, Instant)>,
    backoff: Backoff,
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

impl Election {
    pub fn new(client: Client, namespace: &str, name: &'static str, identity: &str) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
            name,
            identity: identity.to_owned(),
            seen: None,
            backoff: Backoff::new("using the Lease"),
        }
    }

    fn has_expired(&mut self, lease: &Lease) -> bool {
        let version = &lease.metadata.resource_version;
        let since = self.seen.take().filter(|(seen, _)| seen == version).map_or_else(Instant::now, |(_, since)| since);
        self.seen = Some((version.clone(), since));
        since.elapsed() >= Duration::from_secs(LEASE_SECONDS.into())
    }

    /// Takes or renews the Lease, and says whether this replica holds it.
    async fn claim(&mut self) -> Result<bool, Error> {
        self.claim_with(|_| {}).await
    }

    /// The same, and in the same write `annotate` may change the Lease's annotations.
    pub async fn claim_with(&mut self, annotate: impl FnOnce(&mut BTreeMap<String, String>)) -> Result<bool, Error> {
        let stored = call(self.api.get_opt(self.name)).await?;
        if let Some(lease) = &stored
            && holder(lease).is_some_and(|holder| holder != self.identity)
            && !self.has_expired(lease)
        {
            return Ok(false);
        }
        self.write(stored, annotate).await
    }

    /// Renews the Lease only if nobody else has held it in between, and says whether that is so.
    pub async fn renew_with(&self, annotate: impl Fn(&mut BTreeMap<String, String>)) -> Result<bool, Error> {
        loop {
            let stored = call(self.api.get_opt(self.name)).await?;
            if stored.as_ref().is_some_and(|lease| holder(lease) != Some(&self.identity)) {
                return Ok(false);
            }
            if self.write(stored, &annotate).await? {
                return Ok(true);
            }
        }
    }

    /// The Lease's annotations, whoever holds it.
    pub async fn annotations(&self) -> Result<BTreeMap<String, String>, Error> {
        let stored = call(self.api.get_opt(self.name)).await?;
        Ok(stored.and_then(|lease| lease.metadata.annotations).unwrap_or_default())
    }

    /// Writes the Lease as this process's own. Returns `false` if another write came first.
    async fn write(
        &self,
        stored: Option<Lease>,
        annotate: impl FnOnce(&mut BTreeMap<String, String>),
    ) -> Result<bool, Error> {
        let is_mine = stored.as_ref().and_then(holder) == Some(&self.identity);
        let old = stored.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let now = Some(MicroTime(jiff::Timestamp::now()));
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(LEASE_SECONDS.into()),
            acquire_time: if is_mine { old.acquire_time } else { now.clone() },
            lease_transitions: Some(old.lease_transitions.map_or(0, |count| count.saturating_add((!is_mine).into()))),
            renew_time: now,
            ..LeaseSpec::default()
        });
        let exists = stored.is_some();
        let named = || ObjectMeta { name: Some(self.name.to_owned()), ..ObjectMeta::default() };
        let mut lease = Lease { metadata: stored.map_or_else(named, |stored| stored.metadata), spec };
        annotate(lease.annotations_mut());
        let written = if exists {
            call(self.api.replace(self.name, &PostParams::default(), &lease)).await
        } else {
            cluster::create_by_name(&self.api, self.name, &lease, &self.identity).await
        };
        match written {
            Err(error) if error.is_conflict() => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Returns once this replica leads.
    pub async fn win(&mut self) {
        loop {
            let claimed = timeout(GRACE, self.claim()).await.unwrap_or(Err(Error::TimedOut));
            let won = matches!(claimed, Ok(true));
            let pause = self.backoff.pace(&claimed.map(drop), POLL);
            if won {
                return;
            }
            sleep(pause).await;
        }
    }

    /// Renews the Lease, and returns once this replica no longer leads.
    pub async fn keep(&mut self) {
        let mut deadline = Instant::now() + GRACE;
        let mut pause = RENEW;
        loop {
            let attempt = async {
                sleep(pause).await;
                (Instant::now(), self.claim().await)
            };
            match timeout_at(deadline, attempt).await {
                Ok((started, Ok(true))) => {
                    self.backoff.end();
                    (deadline, pause) = (started + GRACE, RENEW);
                }
                Ok((_, Err(error))) => pause = self.backoff.fail(&error).min(POLL),
                Ok((_, Ok(false))) | Err(_) => return,
            }
        }
    }

    /// Gives the Lease up, so that a standby need not wait for it to expire.
    pub async fn resign(&self) -> Result<(), Error> {
        while let Some(mut lease) = call(self.api.get_opt(self.name)).await? {
            let holder = lease.spec.as_mut().and_then(|spec| spec.holder_identity.take());
            if holder.as_ref() != Some(&self.identity) {
                break;
            }
            match call(self.api.replace(self.name, &PostParams::default(), &lease)).await {
                // A renewal that was under way has arrived in between.
                Err(error) if error.is_conflict() => {}
                other => return other.map(drop),
            }
        }
        Ok(())
    }
}
