//! Reads what `check` and `rollout` need from a cluster, besides its pods.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::pin::pin;

use anyhow::{Context, Result, bail};
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{Api, ApiResource, DynamicObject, ListParams, PostParams};
use kube::{Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connect::Cluster;
use super::output;
use crate::assess::LivePod;
use crate::baseline::{Baseline, Fragment, Source};
use crate::cluster::{self, call};
use crate::files::Manifest;
use crate::memory::{Facts, MAX_OWNERS};
use crate::namespace::Policy;
use crate::pod::{Owner, json};
use crate::workload::{CONTROLLERS, Workload, WorkloadKind, group};

/// Something that the user may not read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Gap {
    pub namespace: String,
    pub resource: String,
}

/// One or all namespaces, as far as they can be read.
pub struct Survey<'a> {
    cluster: &'a Cluster,
    /// `None` for all.
    only: Option<String>,
    pub facts: Facts,
    /// The workloads that no other built-in one made, and that may yet make pods.
    pub workloads: Vec<(Workload, Value)>,
    pub gaps: BTreeSet<Gap>,
}

/// The sources' resources that stand in the same files as their pods.
pub fn facts_in_files(manifests: &[Manifest], baseline: &Baseline, namespace: &str) -> Facts {
    let mut facts = Facts::default();
    for Manifest { object, .. } in manifests {
        // Without a cluster to ask, a plural is taken to be its kind with an English ending.
        let kind = json::string(object, &["kind"]).to_lowercase();
        let plurals = [format!("{kind}s"), format!("{kind}es"), format!("{}ies", kind.trim_end_matches('y')), kind];
        let sources = baseline
            .sources
            .iter()
            .filter(|s| s.group == group(json::string(object, &["apiVersion"])) && plurals.contains(&s.plural));
        for source in sources {
            facts
                .catalog
                .insert(object["metadata"]["namespace"].as_str().unwrap_or(namespace), Fragment::read(source, object));
        }
    }
    facts
}

fn is_finished_job(object: &Value) -> bool {
    let is_final = |condition: &Value| {
        (condition["type"] == "Complete" || condition["type"] == "Failed") && condition["status"] == "True"
    };
    object["kind"] == "Job" && json::items(object, &["status", "conditions"]).iter().any(is_final)
}

impl<'a> Survey<'a> {
    /// Reads the namespaces, the workloads and the baseline's sources.
    pub async fn take(cluster: &'a Cluster, only: Option<String>, baseline: &Baseline) -> Result<Self> {
        let facts = Facts { server: cluster.version, ..Facts::default() };
        let mut survey = Self { cluster, only, facts, workloads: Vec::new(), gaps: BTreeSet::new() };
        survey.read_namespaces().await?;
        for kind in &CONTROLLERS {
            survey.read_workloads(kind).await?;
        }
        survey.read_sources(&baseline.sources, true).await?;
        Ok(survey)
    }

    async fn read_namespaces(&mut self) -> Result<()> {
        let api: Api<Namespace> = Api::all(self.cluster.client.clone());
        let namespaces = match &self.only {
            None => cluster::list(api, ListParams::default())
                .await
                .context("cannot list the namespaces; name one with -n")?,
            Some(name) => match call(api.get_opt(name)).await {
                Ok(Some(namespace)) => vec![namespace],
                Ok(None) => bail!("there is no namespace {name}"),
                Err(error) if error.code() == Some(403) => {
                    self.gaps.insert(Gap { namespace: name.clone(), resource: "namespaces".to_owned() });
                    self.facts.namespaces.insert(name.clone(), Policy::default());
                    Vec::new()
                }
                Err(error) => return Err(error).context("cannot read the namespace"),
            },
        };
        let policy = |namespace: &Namespace| {
            (namespace.name_any(), Policy::new(namespace.labels(), self.cluster.enforced_by_default))
        };
        self.facts.namespaces.extend(namespaces.iter().map(policy));
        Ok(())
    }

    /// Hands over each object of a kind, page by page, and returns where that was not allowed.
    pub async fn each<K>(&self, kind: &K::DynamicType, mut take: impl FnMut(K)) -> Result<Vec<Gap>>
    where
        K: Resource + Clone + Debug + DeserializeOwned,
    {
        let (resource, mut count, mut gaps) = (ApiResource::erase::<K>(kind), 0, Vec::new());
        let mut scopes = vec![self.only.clone()];
        while let Some(scope) = scopes.pop() {
            let request = kube::core::Request::new(K::url_path(kind, scope.as_deref()));
            let mut pages =
                pin!(cluster::pages_at::<K>(self.cluster.client.clone(), request, ListParams::default(), 500));
            loop {
                match (pages.try_next().await, &scope) {
                    (Ok(Some(page)), _) => {
                        count += page.len();
                        output::progress(&format!("reading {}: {count}", resource.plural));
                        page.into_iter().for_each(&mut take);
                        continue;
                    }
                    (Ok(None), _) => {}
                    // A user who may not list across the cluster may still list in some namespaces.
                    (Err(error), None) if error.code() == Some(403) => {
                        scopes.extend(self.facts.namespaces.keys().cloned().map(Some))
                    }
                    (Err(error), Some(namespace)) if error.code() == Some(403) => {
                        gaps.push(Gap { namespace: namespace.clone(), resource: resource.plural.clone() });
                    }
                    (Err(error), _) => return Err(error).with_context(|| format!("cannot list {}", resource.plural)),
                }
                break;
            }
        }
        Ok(gaps)
    }

    async fn read_workloads(&mut self, kind: &WorkloadKind) -> Result<()> {
        let resource = cluster::resource_of(kind);
        let (mut workloads, mut owners) = (Vec::new(), HashMap::new());
        let take = |object: DynamicObject| {
            let (owner, is_leaving) = (Owner::of(&object.metadata), object.metadata.deletion_timestamp.is_some());
            let is_derived = owner.as_ref().is_some_and(|owner| WorkloadKind::of(owner).is_some());
            owners.extend(object.uid().zip(owner));
            if !is_derived && !is_leaving {
                workloads.push(cluster::to_json(object, &resource));
            }
        };
        let gaps = self.each(&resource, take).await?;
        self.gaps.extend(gaps);
        self.facts.owners.extend(owners);
        for object in workloads.into_iter().filter(|object| !is_finished_job(object)) {
            match Workload::read(&object) {
                Ok(workload) => self.workloads.extend(workload.map(|workload| (workload, object))),
                // Older clusters store a StatefulSet whose template is not a pod at all.
                Err(error) => {
                    let [namespace, name] =
                        ["namespace", "name"].map(|key| json::string(&object, &["metadata", key]).to_owned());
                    self.gaps.insert(Gap { namespace, resource: format!("{} {name} ({error})", kind.kind) });
                }
            }
        }
        Ok(())
    }

    /// Reads the resources of sources. Unless they are `required`, a refusal is no gap.
    pub async fn read_sources(&mut self, sources: &[Source], required: bool) -> Result<()> {
        for source in sources {
            let found = cluster::discover(&self.cluster.client, source).await;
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
            self.gaps.extend(gaps.into_iter().filter(|_| required));
            for (namespace, fragment) in fragments {
                self.facts.catalog.insert(&namespace, fragment);
            }
        }
        Ok(())
    }

    /// A pod's owner, then its owner, and so on.
    pub fn chain<'s>(&'s self, first: Option<&'s Owner>) -> impl Iterator<Item = &'s Owner> {
        std::iter::successors(first, |owner| self.facts.owners.get(&owner.uid)).take(MAX_OWNERS)
    }

    /// The highest built-in workload above a pod, or else its direct owner.
    pub fn workload_above<'s>(&'s self, first: Option<&'s Owner>) -> Option<&'s Owner> {
        self.chain(first).take_while(|owner| WorkloadKind::of(owner).is_some()).last().or(first)
    }

    pub fn policy(&self, namespace: &str) -> Policy {
        self.facts.namespaces.get(namespace).cloned().unwrap_or_default()
    }
}

/// Asks the API server what it would make of a pod.
pub async fn dry_run(client: &Client, namespace: &str, pod: &Value) -> Result<LivePod, cluster::Error> {
    let request = kube::core::Request::new(LivePod::url_path(&(), Some(namespace)));
    let request = request.create(&PostParams { dry_run: true, field_manager: None }, pod.to_string().into_bytes());
    call(client.request(request.map_err(kube::Error::BuildRequest)?)).await
}

/// A refusal of a dry run, without the name that was made up for the pod.
pub fn without_generated_name(error: &cluster::Error) -> String {
    let message = error.to_string();
    let named = message.split_once("\"podmend-").and_then(|(_, rest)| rest.split_once(": "));
    named.map_or(message.as_str(), |(_, reason)| reason).to_owned()
}
