//! Reads what `check` and `rollout` need from a cluster, besides its pods.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::{self, Debug};
use std::pin::pin;

use anyhow::{Context, Result, bail};
use futures::TryStreamExt;
use jiff::Timestamp;
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::{LimitRange, Namespace, ResourceQuota};
use k8s_openapi::api::node::v1::RuntimeClass;
use kube::api::{Api, ApiResource, DynamicObject, ListParams, PartialObjectMeta};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::installation::Cluster;
use super::observed::{self, Probe};
use super::state::ClusterState;
use crate::baseline::{Baseline, Fragment, Source};
use crate::cluster::{self, Item, call};
use crate::namespace::labels::Policy;
use crate::pod::{Owner, json};
use crate::workload::job::{has_condition, has_ended, is_hook_that_runs_again};
use crate::workload::{CONTROLLERS, Workload, WorkloadKind};

const PAGE_SIZE: u32 = 500;

/// Something that the user may not read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Gap {
    pub namespace: String,
    pub resource: String,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Could not read {} in {}.", self.resource, self.namespace)
    }
}

/// The objects that could be read, and what could not.
#[derive(Default)]
pub struct Listing {
    pub objects: Vec<Value>,
    pub gaps: Vec<Gap>,
}

/// One or all namespaces, as far as they can be read.
pub struct Survey<'a> {
    cluster: &'a Cluster,
    /// `None` for all.
    only: Option<String>,
    pub state: ClusterState,
    /// The workloads that no other built-in one made, and that may yet make pods.
    pub workloads: Vec<(Workload, Value)>,
    /// The last Job that has ended, by the namespace and the name of its CronJob.
    pub last_jobs: HashMap<[String; 2], EndedJob>,
    pub gaps: BTreeSet<Gap>,
    /// The namespaces whose ResourceQuotas may not be read.
    pub unread_quotas: BTreeSet<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EndedJob {
    pub created: Option<Timestamp>,
    pub name: String,
    pub has_failed: bool,
}

/// Orders the ReplicaSets of one owner. Argo, OpenShift and others each keep the revision in an annotation of their own.
fn revision(object: &Value) -> (Option<u64>, &str) {
    let mut annotations = json::members(object, &["metadata", "annotations"]);
    let number = annotations.find(|(key, _)| key.ends_with("/revision") || key.ends_with(".latest-version"));
    (
        number.and_then(|(_, number)| number.as_str()?.parse().ok()),
        json::string(object, &["metadata", "creationTimestamp"]),
    )
}

/// The UIDs of the ReplicaSets that a custom owner keeps as history: those with no replicas, but for its newest.
fn retired(workloads: &[(Workload, Value)]) -> HashSet<String> {
    let mut by_owner: HashMap<&str, Vec<&(Workload, Value)>> = HashMap::new();
    for set in
        workloads.iter().filter(|(set, _)| matches!(set.this.kind.as_str(), "ReplicaSet" | "ReplicationController"))
    {
        set.0
            .owner
            .iter()
            .filter(|owner| owner.controller)
            .for_each(|owner| by_owner.entry(&owner.uid).or_default().push(set));
    }
    let mut retired = HashSet::new();
    for mut sets in by_owner.into_values() {
        sets.sort_by_key(|(_, object)| revision(object));
        sets.pop();
        retired.extend(sets.iter().filter(|(set, _)| set.replicas == 0).map(|(set, _)| set.this.uid.clone()));
    }
    retired
}

impl<'a> Survey<'a> {
    /// Reads the namespaces, the workloads and the baseline's sources.
    pub async fn take(cluster: &'a Cluster, only: Option<String>, baseline: &Baseline) -> Result<Self> {
        let state = ClusterState { server: cluster.version, ..ClusterState::default() };
        let mut survey = Self {
            cluster,
            only,
            state,
            workloads: Vec::new(),
            last_jobs: HashMap::new(),
            gaps: BTreeSet::new(),
            unread_quotas: BTreeSet::new(),
        };
        survey.read_owners().await?;
        survey.read_namespace_objects().await?;
        survey.state.observed = observed::read(&cluster.client, &cluster.own_namespace).await;
        survey.read_sources(&baseline.sources, true).await?;
        Ok(survey)
    }

    /// Reads the objects on which a pod's requests depend.
    async fn read_namespace_objects(&mut self) -> Result<()> {
        const CONSEQUENCE: &str = "requests are planned as if there were none";
        let quotas = self.optional_resource(&ApiResource::erase::<ResourceQuota>(&()), CONSEQUENCE).await?;
        self.unread_quotas = quotas.gaps.into_iter().map(|gap| gap.namespace).collect();
        let kinds = [
            self.optional_objects::<LimitRange>(CONSEQUENCE).await?,
            quotas.objects,
            self.optional_objects::<HorizontalPodAutoscaler>(CONSEQUENCE).await?,
        ];
        for object in kinds.iter().flatten() {
            self.state.add_namespace_object(json::string(object, &["metadata", "namespace"]), object);
        }
        for (namespace, autoscaler) in self.state.autoscalers_of_custom_resources() {
            let selector = super::autoscalers::selector_of(&self.cluster.client, &namespace, &autoscaler.target).await;
            self.state.autoscalers.set(&namespace, &autoscaler.name, Some(autoscaler.with_selector(selector)));
        }
        Ok(())
    }

    /// Finds out by dry runs which RuntimeClasses Pod Security Admission exempts. That shows only where it enforces.
    pub async fn find_exemptions(&mut self) {
        let client = &self.cluster.client;
        let api: Api<PartialObjectMeta<RuntimeClass>> = Api::all(client.clone());
        let listed = cluster::list(api, ListParams::default()).await.unwrap_or_default();
        let used = self.workloads.iter().filter_map(|(workload, _)| workload.pod.spec.runtime_class_name.clone());
        let classes = Vec::from_iter(listed.iter().map(ResourceExt::name_any).chain(used).collect::<BTreeSet<_>>());
        let enforcing = self.state.namespaces.iter().filter(|(_, policy)| policy.enforced).map(|(name, _)| name).min();
        let namespace = enforcing.unwrap_or(&self.cluster.own_namespace);
        let exemptions = observed::exemptions(client, namespace, Probe::Pod, &classes).await;
        self.state.observed.take_exemptions(exemptions);
    }

    /// Reads the namespaces and the workloads. If that fails, what was known before stays.
    pub async fn read_owners(&mut self) -> Result<()> {
        self.read_namespaces().await?;
        let mut workloads = Vec::new();
        for kind in &CONTROLLERS {
            workloads.extend(self.read_workloads(kind).await?);
        }
        let retired = retired(&workloads);
        workloads.retain(|(workload, _)| !retired.contains(&workload.this.uid));
        self.workloads = workloads;
        Ok(())
    }

    async fn read_namespaces(&mut self) -> Result<()> {
        let api: Api<Item<PartialObjectMeta<Namespace>>> = Api::all(self.cluster.client.clone());
        let namespaces = match &self.only {
            None => cluster::list(api, ListParams::default())
                .await
                .context("cannot list the namespaces; name one with -n")?,
            Some(name) => match call(api.get_opt(name)).await {
                Ok(Some(namespace)) => vec![namespace],
                Ok(None) => bail!("there is no namespace {name}"),
                Err(error) if error.is_forbidden() => {
                    self.gaps.insert(Gap { namespace: name.clone(), resource: "namespaces".to_owned() });
                    self.state.namespaces.insert(name.clone(), Policy::default());
                    Vec::new()
                }
                Err(error) => return Err(error).context("cannot read the namespace"),
            },
        };
        for namespace in &namespaces {
            if let Item(Err(object)) = namespace {
                self.gaps.insert(Gap { namespace: namespace.name_any(), resource: format!("Namespace {object}") });
            }
            self.state
                .namespaces
                .insert(namespace.name_any(), Policy::new(namespace, self.cluster.enforced_by_default));
        }
        Ok(())
    }

    /// Hands over each object of a kind, page by page, and returns what may not be listed or cannot be decoded.
    pub async fn each<K>(&self, kind: &K::DynamicType, mut take: impl FnMut(K)) -> Result<Vec<Gap>>
    where
        K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
    {
        let resource = ApiResource::erase::<K>(kind);
        let mut count = 0;
        let mut gaps = Vec::new();
        let mut scopes = vec![self.only.clone()];
        while let Some(scope) = scopes.pop() {
            let request = kube::core::Request::new(K::url_path(kind, scope.as_deref()));
            let pages = cluster::pages_at::<K>(self.cluster.client.clone(), request, ListParams::default(), PAGE_SIZE);
            let mut pages = pin!(cluster::fetched_ahead(pages));
            loop {
                match (pages.try_next().await, &scope) {
                    (Ok(Some(page)), _) => {
                        count += page.len();
                        // A short list is read too quickly to show, and would replace a rollout's own progress.
                        if count >= PAGE_SIZE as usize {
                            tracing::info!("reading {}: {count}", resource.plural);
                        }
                        for Item(item) in page {
                            match item {
                                Ok(object) => take(object),
                                Err(object) => gaps.push(Gap {
                                    namespace: object.namespace().to_owned(),
                                    resource: format!("{} {object}", resource.kind),
                                }),
                            }
                        }
                        continue;
                    }
                    (Ok(None), _) => {}
                    // A user who may not list across the cluster may still list in some namespaces.
                    (Err(error), None) if error.is_forbidden() => {
                        scopes.extend(self.state.namespaces.keys().cloned().map(Some))
                    }
                    (Err(error), Some(namespace)) if error.is_forbidden() => {
                        gaps.push(Gap { namespace: namespace.clone(), resource: resource.plural.clone() });
                    }
                    (Err(error), _) => return Err(error).with_context(|| format!("cannot list {}", resource.plural)),
                }
                break;
            }
        }
        Ok(gaps)
    }

    /// Every object of a kind that the user need not be allowed to read. `consequence` says what follows if they are not.
    async fn optional_objects<K: Resource<DynamicType = ()>>(&self, consequence: &str) -> Result<Vec<Value>> {
        Ok(self.optional_resource(&ApiResource::erase::<K>(&()), consequence).await?.objects)
    }

    /// One listing for each of these groups and plurals that the cluster has.
    async fn listings(&self, wanted: impl Iterator<Item = (&str, &str)>) -> Result<Vec<Result<Listing>>> {
        let client = &self.cluster.client;
        let groups = call(client.list_api_groups()).await.context("cannot list the API groups")?.groups;
        let mut listings = Vec::new();
        for (group, plural) in wanted.filter(|(group, _)| groups.iter().any(|known| known.name == *group)) {
            let found = cluster::discover(client, group, plural).await;
            match found.with_context(|| format!("cannot look for {plural}.{group}")) {
                Ok(Some(resource)) => listings.push(self.optional_resource(&resource, "they are not judged").await),
                Ok(None) => {}
                Err(error) => listings.push(Err(error)),
            }
        }
        Ok(listings)
    }

    /// The custom resources with these groups and plurals, as far as the cluster has them.
    pub async fn custom_resources(&self, wanted: impl Iterator<Item = (&str, &str)>) -> Result<Listing> {
        let mut all = Listing::default();
        for listing in self.listings(wanted).await? {
            let Listing { objects, gaps } = listing?;
            all.objects.extend(objects);
            all.gaps.extend(gaps);
        }
        Ok(all)
    }

    /// The same, with a warning for a kind that cannot be listed, as when its conversion webhook is down.
    pub async fn readable_custom_resources(&self, wanted: impl Iterator<Item = (&str, &str)>) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for listing in self.listings(wanted).await? {
            match listing {
                Ok(listing) => objects.extend(listing.objects),
                Err(error) => tracing::warn!("{error:#}, so they are not judged"),
            }
        }
        Ok(objects)
    }

    async fn optional_resource(&self, resource: &ApiResource, consequence: &str) -> Result<Listing> {
        let mut objects = Vec::new();
        let gaps = self.each(resource, |object| objects.push(cluster::to_json(object, resource))).await?;
        if let Some(Gap { namespace, resource }) = gaps.first() {
            tracing::warn!("cannot read {resource} in {namespace}, so {consequence}");
        }
        Ok(Listing { objects, gaps })
    }

    async fn read_workloads(&mut self, kind: &WorkloadKind) -> Result<Vec<(Workload, Value)>> {
        let resource = cluster::resource_of(kind);
        let mut workloads = Vec::new();
        let mut owners = HashMap::new();
        let mut jobs = Vec::new();
        let take = |object: DynamicObject| {
            let owner = Owner::of(&object.metadata);
            let is_leaving = object.metadata.deletion_timestamp.is_some();
            let is_derived = owner.as_ref().is_some_and(|owner| WorkloadKind::of(owner).is_some());
            if let Some(cron_job) = owner.as_ref().filter(|owner| owner.kind == "CronJob" && has_ended(&object.data)) {
                let created = object.creation_timestamp().map(|time| time.0);
                let job =
                    EndedJob { created, name: object.name_any(), has_failed: has_condition(&object.data, "Failed") };
                jobs.push((job, [object.namespace().unwrap_or_default(), cron_job.name.clone()]));
            }
            owners.extend(object.uid().zip(owner));
            if !is_derived && !is_leaving {
                workloads.push(cluster::to_json(object, &resource));
            }
        };
        let gaps = self.each(&resource, take).await?;
        self.gaps.extend(gaps);
        self.state.owners.extend(owners);
        jobs.sort();
        self.last_jobs.extend(jobs.into_iter().map(|(job, cron_job)| (cron_job, job)));
        let mut read = Vec::new();
        workloads.retain(|object| kind.kind != "Job" || !has_ended(object) || is_hook_that_runs_again(object));
        for object in workloads {
            match Workload::read(&object) {
                Ok(workload) => read.extend(workload.map(|workload| (workload, object))),
                // Older clusters store a StatefulSet whose template is not a pod at all.
                Err(error) => {
                    let [namespace, name] =
                        ["namespace", "name"].map(|key| json::string(&object, &["metadata", key]).to_owned());
                    self.gaps.insert(Gap { namespace, resource: format!("{} {name} ({error})", kind.kind) });
                }
            }
        }
        Ok(read)
    }

    /// Reads the resources of sources. Unless they are `required`, a refusal is no gap.
    pub async fn read_sources(&mut self, sources: &[Source], required: bool) -> Result<()> {
        for source in sources {
            let found = cluster::discover(&self.cluster.client, &source.group, &source.plural).await;
            let Some(resource) = found.with_context(|| format!("cannot look for {}", source.resource()))? else {
                continue;
            };
            let mut fragments = Vec::new();
            let take = |object: DynamicObject| {
                fragments.push((
                    object.namespace().unwrap_or_default(),
                    Fragment::read(source, &cluster::to_json(object, &resource)),
                ));
            };
            let gaps = self.each(&resource, take).await?;
            if required {
                self.gaps.extend(gaps);
            }
            for (namespace, fragment) in fragments {
                self.state.catalog.insert(&namespace, fragment);
            }
        }
        Ok(())
    }

    pub fn policy(&self, namespace: &str) -> Policy {
        self.state.namespaces.get(namespace).cloned().unwrap_or_default()
    }
}
