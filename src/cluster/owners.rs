//! Looks up what owns what.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, PartialObjectMeta};
use kube::core::discovery::Scope;
use serde_json::Value;

use super::state::MAX_OWNERS;
use super::{Error, call, resource_of, to_json};
use crate::pod::Owner;
use crate::workload::{WorkloadKind, group};

/// Remembered owners are forgotten all at once at this many, which costs only a few look-ups.
const MAX_CACHED: usize = 4096;

/// How long a caller with a timeout waits for an owner, and for how long it then leaves that API group alone.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// Reads owners on demand.
pub struct Owners {
    client: Client,
    above: HashMap<String, Option<Owner>>,
    custom: HashMap<(String, String), (ApiResource, Scope)>,
    /// For a caller with a timeout, the API groups that have not answered in time, and when.
    slow_groups: Option<HashMap<String, Instant>>,
}

/// Turns "gone", "not for podmend to read" and "cannot be decoded" into `None`.
fn optional<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if matches!(error.code(), Some(400 | 403 | 404)) => Ok(None),
        Err(Error::Failed(error))
            if matches!(
                *error,
                kube::Error::Discovery(_) | kube::Error::BuildRequest(_) | kube::Error::SerdeError(_)
            ) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Owners {
    pub fn new(client: Client) -> Self {
        Self { client, above: HashMap::new(), custom: HashMap::new(), slow_groups: None }
    }

    /// For a caller that serves every namespace, and so cannot wait for one owner's aggregated API or conversion webhook.
    pub fn with_timeout(client: Client) -> Self {
        Self { slow_groups: Some(HashMap::new()), ..Self::new(client) }
    }

    /// Where to find an owner of an object in `namespace`. The owner may be cluster-scoped.
    async fn api(
        &mut self,
        namespace: &str,
        owner: &Owner,
    ) -> Result<Option<(Api<DynamicObject>, ApiResource)>, Error> {
        Ok(self.resource(owner).await?.map(|(resource, scope)| match scope {
            Scope::Cluster => (Api::all_with(self.client.clone(), &resource), resource),
            Scope::Namespaced => (Api::namespaced_with(self.client.clone(), namespace, &resource), resource),
        }))
    }

    async fn resource(&mut self, owner: &Owner) -> Result<Option<(ApiResource, Scope)>, Error> {
        // Whoever makes a pod writes its owner references, and these go into a URL.
        let is_segment = |text: &str| {
            !matches!(text, "" | "." | "..") && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c))
        };
        if !is_segment(&owner.name) || !owner.api_version.splitn(2, '/').all(is_segment) {
            return Ok(None);
        }
        if let Some(kind) = WorkloadKind::of(owner) {
            return Ok(Some((resource_of(kind), Scope::Namespaced)));
        }
        let key = (owner.api_version.clone(), owner.kind.clone());
        if !self.custom.contains_key(&key) {
            let version = owner.api_version.rsplit('/').next().unwrap_or_default();
            let kind = GroupVersionKind::gvk(group(&owner.api_version), version, &owner.kind);
            let found = optional(call(kube::discovery::pinned_kind(&self.client, &kind)).await)?;
            self.custom.extend(found.map(|(resource, can)| (key.clone(), (resource, can.scope))));
        }
        Ok(self.custom.get(&key).cloned())
    }

    /// An owner as it is now, unless it is gone or may not be read.
    pub async fn get(&mut self, namespace: &str, owner: &Owner) -> Result<Option<Value>, Error> {
        if WorkloadKind::of(owner).is_some() {
            return self.read(namespace, owner).await;
        }
        let Some(slow_groups) = &mut self.slow_groups else {
            return self.read(namespace, owner).await;
        };
        let group = group(&owner.api_version);
        slow_groups.retain(|_, since| since.elapsed() < PATIENCE.1);
        if slow_groups.contains_key(group) {
            return Err(Error::TimedOut);
        }
        let read = tokio::time::timeout(PATIENCE.0, self.read(namespace, owner)).await;
        read.unwrap_or_else(|_| {
            self.slow_groups.get_or_insert_default().insert(group.to_owned(), Instant::now());
            Err(Error::TimedOut)
        })
    }

    async fn read(&mut self, namespace: &str, owner: &Owner) -> Result<Option<Value>, Error> {
        let Some((api, resource)) = self.api(namespace, owner).await? else {
            return Ok(None);
        };
        let object = optional(call(api.get(&owner.name)).await)?;
        Ok(object
            .filter(|object| object.metadata.uid.as_ref() == Some(&owner.uid))
            .map(|object| to_json(object, &resource)))
    }

    /// The objects of an owner's kind that match a label selector. There are none if they may not be listed.
    pub async fn of_same_kind(&mut self, namespace: &str, owner: &Owner, selector: &str) -> Result<Vec<Owner>, Error> {
        let Some((api, _)) = self.api(namespace, owner).await? else {
            return Ok(Vec::new());
        };
        let listed = optional(call(api.list_metadata(&ListParams::default().labels(selector))).await)?;
        let lasting = listed.into_iter().flatten().filter(|object| object.metadata.deletion_timestamp.is_none());
        let as_owner = |object: PartialObjectMeta<DynamicObject>| Owner {
            name: object.metadata.name.unwrap_or_default(),
            uid: object.metadata.uid.unwrap_or_default(),
            ..owner.clone()
        };
        Ok(lasting.map(as_owner).collect())
    }

    /// Whether an owner is known to be gone or going. One that may not be read is not.
    pub async fn is_gone(&mut self, namespace: &str, owner: &Owner) -> Result<bool, Error> {
        let Some((api, _)) = self.api(namespace, owner).await? else {
            return Ok(true);
        };
        let is_there = |found: DynamicObject| {
            found.metadata.uid.as_ref() == Some(&owner.uid) && found.metadata.deletion_timestamp.is_none()
        };
        Ok(optional(call(api.get_opt(&owner.name)).await)?.is_some_and(|found| !found.is_some_and(is_there)))
    }

    /// An owner, then its owner, and so on through the built-in kinds to the first custom one.
    pub async fn chain(&mut self, namespace: &str, first: &Owner) -> Result<Vec<Owner>, Error> {
        let mut chain = vec![first.clone()];
        while let Some(last) = chain.last().filter(|last| chain.len() < MAX_OWNERS && WorkloadKind::of(last).is_some())
        {
            if !self.above.contains_key(&last.uid) {
                if self.above.len() >= MAX_CACHED {
                    self.above.clear();
                }
                let object = self.get(namespace, last).await?;
                self.above.insert(last.uid.clone(), object.as_ref().and_then(crate::workload::owner_of));
            }
            match &self.above[&last.uid] {
                Some(next) => chain.push(next.clone()),
                None => break,
            }
        }
        Ok(chain)
    }
}
