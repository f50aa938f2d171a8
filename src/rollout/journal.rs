//! The Lease that keeps two rollouts out of one namespace, and that tells the next run what this one has begun.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::pin::pin;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::{Instant, timeout};

use super::decide::step::Step;
use super::{LEASE, POLL};
use crate::baseline::short_hash;
use crate::cluster::lease::{Election, GRACE, RENEW};
use crate::pod::{Owner, names};

#[derive(Debug, thiserror::Error)]
#[error("another rollout has taken the Lease {LEASE}, and finishes what this one began")]
pub(super) struct LeaseLost;

#[derive(Debug, Clone, Default, PartialEq)]
struct Contents {
    steps: Vec<Step>,
    /// By the UID of an operator's resource, how many pods it had before an eviction whose replacement was never seen.
    /// Operators have no common way to say how many they should have.
    members: BTreeMap<String, usize>,
}

impl Contents {
    fn read(annotations: &BTreeMap<String, String>, namespace: &str) -> Result<Self> {
        fn parse<T: DeserializeOwned + Default>(text: Option<&String>, name: &str, namespace: &str) -> Result<T> {
            text.map_or_else(|| Ok(T::default()), |text| serde_json::from_str(text)).with_context(|| {
                format!(
                    "the annotation {name} of the Lease {LEASE} is damaged. Check that every workload is up, and run \
                     `kubectl annotate lease {LEASE} -n {namespace} {name}-`"
                )
            })
        }
        Ok(Self {
            steps: parse(annotations.get(names::REPLACING), names::REPLACING, namespace)?,
            members: parse(annotations.get(names::MEMBERS), names::MEMBERS, namespace)?,
        })
    }

    fn write(&self, annotations: &mut BTreeMap<String, String>) {
        annotations.retain(|name, _| name != names::REPLACING && name != names::MEMBERS);
        if !self.steps.is_empty() {
            annotations.insert(names::REPLACING.to_owned(), json!(self.steps).to_string());
        }
        if !self.members.is_empty() {
            annotations.insert(names::MEMBERS.to_owned(), json!(self.members).to_string());
        }
    }
}

/// The file in which format 1 kept an operator's number of pods, for a user who had no Lease.
fn format_1_file(uid: &str) -> PathBuf {
    let state =
        env::var_os("XDG_STATE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/state")));
    state.unwrap_or_else(env::temp_dir).join("podmend").join(format!("rollout-{}", short_hash(uid.as_bytes())))
}

pub(super) struct Journal<'a> {
    namespace: &'a str,
    lease: Election,
    contents: Contents,
    /// Whether the Lease lacks a change of the contents.
    has_changed: bool,
    /// When the last write was sent, while this run holds the Lease.
    renewed: Option<Instant>,
}

fn needs_lease(namespace: &str) -> String {
    format!("a rollout needs to get, create, patch and update the Lease {LEASE} in {namespace}")
}

impl<'a> Journal<'a> {
    /// Reads the Lease, and does not take it.
    pub async fn read(client: &kube::Client, namespace: &'a str) -> Result<Self> {
        let identity = format!("podmend-rollout-{:016x}", RandomState::new().hash_one(0));
        let lease = Election::new(client.clone(), namespace, LEASE, &identity);
        let annotations = lease.annotations().await.with_context(|| needs_lease(namespace))?;
        let contents = Contents::read(&annotations, namespace)?;
        Ok(Self { namespace, lease, contents, has_changed: false, renewed: None })
    }

    /// Takes the Lease unless another rollout holds it, and says whether it has.
    pub async fn acquire(&mut self) -> Result<bool> {
        let sent = Instant::now();
        let mut stored = BTreeMap::new();
        let claimed = self.lease.claim_with(|annotations| stored.clone_from(annotations)).await;
        if !claimed.with_context(|| needs_lease(self.namespace))? {
            return Ok(false);
        }
        self.renewed = Some(sent);
        self.contents = Contents::read(&stored, self.namespace)?;
        Ok(true)
    }

    /// Moves the numbers in these operators' files of format 1 into the Lease.
    pub async fn migrate_files(&mut self, operators: impl Iterator<Item = Owner>) -> Result<()> {
        for operator in operators {
            let file = format_1_file(&operator.uid);
            let Ok(text) = fs::read_to_string(&file) else { continue };
            let size = text.trim().parse().ok().max(self.members(&operator));
            self.set_members(&operator, size);
            self.save().await?;
            fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        Ok(())
    }

    pub fn steps(&self) -> &[Step] {
        &self.contents.steps
    }

    pub fn set_steps(&mut self, steps: Vec<Step>) {
        self.has_changed |= self.contents.steps != steps;
        self.contents.steps = steps;
    }

    pub fn members(&self, operator: &Owner) -> Option<usize> {
        self.contents.members.get(&operator.uid).copied()
    }

    pub fn set_members(&mut self, operator: &Owner, size: Option<usize>) {
        let before = match size {
            Some(size) => self.contents.members.insert(operator.uid.clone(), size),
            None => self.contents.members.remove(&operator.uid),
        };
        self.has_changed |= before != size;
    }

    async fn write(&mut self) -> Result<()> {
        let sent = Instant::now();
        let renewed = self.lease.renew_with(|annotations| self.contents.write(annotations)).await;
        if !renewed.with_context(|| format!("cannot update the Lease {LEASE}"))? {
            return Err(LeaseLost.into());
        }
        self.renewed = Some(sent);
        self.has_changed = false;
        Ok(())
    }

    /// Writes what has changed. Once it has returned, this run holds the Lease for several seconds more.
    pub async fn save(&mut self) -> Result<()> {
        if self.has_changed { self.write().await } else { self.renew().await }
    }

    /// Keeps the Lease, if this run holds it.
    pub async fn renew(&mut self) -> Result<()> {
        if self.renewed.is_some_and(|at| at.elapsed() >= RENEW) { self.write().await } else { Ok(()) }
    }

    /// Keeps the Lease for as long as something else takes.
    pub async fn renew_during<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = pin!(work);
        loop {
            self.renew().await?;
            if let Ok(result) = timeout(POLL, &mut work).await {
                return Ok(result);
            }
        }
    }

    /// Whether no other rollout can have taken the Lease yet.
    pub fn is_held(&self) -> bool {
        self.renewed.is_some_and(|at| at.elapsed() < GRACE)
    }

    /// Gives the Lease up. If that fails, it expires.
    pub async fn release(&mut self) {
        if self.renewed.take().is_some() {
            let _ = self.lease.resign().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_lease_opens_whole() {
        let parsed = |all: &BTreeMap<String, String>| -> Vec<serde_json::Value> {
            all.values().map(|text| serde_json::from_str(text).unwrap()).collect()
        };
        for text in [
            include_str!("../../tests/format-1-additions/rollout-lease.annotations"),
            include_str!("../../tests/format-1-additions/rollout-lease-known-errors.annotations"),
            include_str!("../../tests/format-1-additions/rollout-lease-quota.annotations"),
        ] {
            let stored: BTreeMap<String, String> = serde_saphyr::from_str(text).unwrap();
            let mut written = BTreeMap::new();
            Contents::read(&stored, "db").unwrap().write(&mut written);
            assert_eq!(parsed(&written), parsed(&stored));
        }
    }

    #[test]
    fn a_damaged_annotation_is_an_error_that_names_it() {
        let stored = [(names::REPLACING.to_owned(), "[{".to_owned())].into();
        assert!(Contents::read(&stored, "db").unwrap_err().to_string().contains("-n db podmend.io/replacing-`"));
    }
}
