//! The Lease that keeps two rollouts out of one namespace, and the member counts that it carries from run to run.
//!
//! A built-in workload says how many pods it should have. An operator's resource has no common way to, so
//! after an interrupted rollout nothing else in the cluster would show that a member is still missing.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use kube::Client;
use tokio::time::Instant;

use crate::assess::LivePod;
use crate::baseline::short_hash;
use crate::cluster::Error;
use crate::cluster::lease::Election;
use crate::pod::{Owner, names};
use crate::workload::WorkloadKind;

pub(super) const LEASE: &str = "podmend-rollout";
const RENEWAL: Duration = Duration::from_secs(3);

/// By the UID of an operator's resource, how many pods it had before an eviction whose replacement was never seen.
type Members = BTreeMap<String, usize>;

pub(super) struct Checkpoint {
    namespace: String,
    /// `None` if the user may not use a Lease.
    lease: Option<Election>,
    /// When the Lease was last written, while this run holds it.
    renewed: Option<Instant>,
    members: Members,
}

/// The UID of a pod's owner, if that is an operator's resource.
fn operators_uid(live: &LivePod) -> Option<String> {
    Owner::of(&live.metadata).filter(|owner| WorkloadKind::of(owner).is_none()).map(|owner| owner.uid)
}

/// Where the count is kept without a Lease, and where podmend 0.1.0 kept it.
fn file(uid: &str) -> PathBuf {
    let state =
        env::var_os("XDG_STATE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/state")));
    state.unwrap_or_else(env::temp_dir).join("podmend").join(format!("rollout-{}", short_hash(uid.as_bytes())))
}

fn write_file(uid: &str, size: usize) {
    let file = file(uid);
    if let Err(error) =
        file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, size.to_string()))
    {
        tracing::warn!(
            "cannot write {}: {error}; if this rollout is interrupted, check that no pod is missing before you \
             run it again",
            file.display()
        );
    }
}

impl Checkpoint {
    pub fn new(client: &Client, namespace: &str) -> Self {
        let identity = format!("podmend-rollout-{:016x}", RandomState::new().hash_one(0));
        let lease = Some(Election::new(client.clone(), namespace, LEASE, &identity));
        Self { namespace: namespace.to_owned(), lease, renewed: None, members: Members::new() }
    }

    /// Takes or renews the Lease, with a change to its counts. Says whether this run may go on.
    async fn write(&mut self, change: impl FnOnce(&mut Members)) -> Result<bool, Error> {
        let Some(lease) = &mut self.lease else { return Ok(true) };
        let members = &mut self.members;
        let claimed = lease.claim_with(|annotations| {
            *members = annotations
                .remove(names::MEMBERS)
                .and_then(|text| serde_json::from_str(&text).ok())
                .unwrap_or_default();
            change(members);
            annotations.extend(
                (!members.is_empty()).then(|| (names::MEMBERS.to_owned(), serde_json::json!(members).to_string())),
            );
        });
        match claimed.await {
            Err(error) if error.code() == Some(403) => {
                tracing::warn!(
                    "you lack the RBAC permission to use the Lease {LEASE}, so nothing prevents a second rollout \
                     from running at the same time: {error}"
                );
                self.lease = None;
                Ok(true)
            }
            other => other.inspect(|is_held| self.renewed = is_held.then(Instant::now)),
        }
    }

    pub async fn claim(&mut self) -> Result<bool, Error> {
        self.write(|_| {}).await
    }

    /// Whether this run holds the Lease, or does without one.
    pub fn may_act(&self) -> bool {
        self.lease.is_none() || self.renewed.is_some()
    }

    /// Keeps a Lease that this run holds. If that fails, the claim before the next eviction will tell.
    pub async fn renew(&mut self) {
        if self.renewed.is_some_and(|at| at.elapsed() >= RENEWAL) {
            let _ = self.claim().await;
        }
    }

    /// Gives the Lease up. If that fails, it expires.
    pub async fn release(&mut self) {
        if let Some(lease) = self.lease.as_ref().filter(|_| self.renewed.take().is_some()) {
            let _ = lease.resign().await;
        }
    }

    /// Notes how many pods a pod's owner has, before the pod is evicted. Says whether this run still holds the Lease.
    pub async fn note(&mut self, live: &LivePod, size: usize) -> Result<bool, Error> {
        let uid = operators_uid(live);
        let is_held = self.write(|members| members.extend(uid.clone().map(|uid| (uid, size)))).await?;
        uid.iter().filter(|_| self.lease.is_none()).for_each(|uid| write_file(uid, size));
        Ok(is_held)
    }

    /// How many pods the owner is expected to have, and how to make podmend forget that.
    pub fn expected(&self, live: &LivePod) -> Option<(usize, String)> {
        let uid = operators_uid(live)?;
        let command = format!("run `kubectl annotate lease {LEASE} -n {} {}-`", self.namespace, names::MEMBERS);
        let in_lease = self.members.get(&uid).map(|size| (*size, command));
        let in_file = fs::read_to_string(file(&uid)).ok().and_then(|text| text.trim().parse().ok());
        in_lease.max(in_file.map(|size| (size, format!("delete {}", file(&uid).display()))))
    }

    /// The pod was replaced, or was not evicted after all. A count that stays only makes a later run more careful.
    pub async fn clear(&mut self, live: &LivePod) {
        if let Some(uid) = operators_uid(live) {
            let _ = fs::remove_file(file(&uid));
            let _ = self.write(|members| members.retain(|known, _| *known != uid)).await;
        }
    }
}
