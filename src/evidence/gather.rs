//! Makes the rows, from files or from a cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::{Node, Pod as StoredPod, ResourceQuota};
use kube::api::{Api, ApiResource, DynamicObject, ListParams, PartialObjectMeta};
use kube::{Client, ResourceExt};
use serde_json::Value;

use super::dry_run::{DryRun, Submission};
use super::events::StartFailedEvents;
use crate::assess::namespace::Policy;
use crate::assess::{Assessment, LivePod, ignored};
use crate::audit::autoscalers::{self, Autoscaler};
use crate::audit::quota;
use crate::audit::row::{Environment, Row};
use crate::audit::sources::{Sources, Specs};
use crate::baseline::Baseline;
use crate::cluster::installation::Cluster;
use crate::cluster::owners::Owners;
use crate::cluster::source_pods::SourcePods;
use crate::cluster::survey::{self, Gap, Survey};
use crate::cluster::{self, call};
use crate::mend::Context;
use crate::pod::{Owner, Pod, json, names};
use crate::server::cache::{ClusterState, Overrides};
use crate::standards::Version;
use crate::workload::manifest::{Manifest, NotJudged};
use crate::workload::{Workload, custom, submit, template};

/// What every pod is judged by.
pub struct Auditor {
    pub baseline: Baseline,
    /// The level and the version from the command line.
    pub overrides: Overrides,
    /// The architecture of each node.
    pub nodes: HashMap<String, String>,
}

/// The rows, and what they were made from.
#[derive(Default)]
pub struct Audit {
    pub rows: Vec<Row>,
    pub gaps: BTreeSet<Gap>,
    pub not_judged: Vec<NotJudged>,
    /// What concerns a whole namespace or the whole cluster.
    pub warnings: Vec<String>,
    /// The namespaces where a ResourceQuota would refuse mended pods.
    pub over_quota: BTreeSet<String>,
    pub state: ClusterState,
}

impl Audit {
    fn warn_of_quotas(&mut self, quotas: &[&Value], default_namespace: &str) {
        let mut by_namespace: HashMap<&str, Vec<&Row>> = HashMap::new();
        self.rows.iter().for_each(|row| by_namespace.entry(&row.namespace).or_default().push(row));
        for quota in quotas {
            let namespace = quota["metadata"]["namespace"].as_str().unwrap_or(default_namespace);
            let warnings = quota::warnings(namespace, quota, by_namespace.get(namespace).map_or(&[], Vec::as_slice));
            if !warnings.is_empty() && !quota::is_scoped(quota) {
                self.over_quota.insert(namespace.to_owned());
            }
            self.warnings.extend(warnings);
        }
    }
}

/// By namespace, kind and name.
type Rows = BTreeMap<[String; 3], Row>;

fn key(namespace: &str, subject: &Owner) -> [String; 3] {
    [namespace, &subject.kind, &subject.name].map(str::to_owned)
}

fn row_for<'r>(rows: &'r mut Rows, namespace: &str, subject: &Owner) -> &'r mut Row {
    rows.entry(key(namespace, subject)).or_insert_with(|| Row::new(namespace, subject))
}

/// What one row's pods show besides what is in the row.
#[derive(Default)]
struct Latest {
    /// The newest pod that has failed, unless a newer one has not.
    failed: Option<Box<LivePod>>,
    /// When the newest pod was created, and whether it is sound.
    rank: (Option<jiff::Timestamp>, bool),
    /// The name of one live pod.
    live: Option<String>,
    /// The UIDs of the owners of the mended pods that are pending.
    owners_of_pending: BTreeSet<String>,
}

impl Latest {
    fn take_in(&mut self, live: LivePod) {
        // A pod that is still pending does not show that a failure is over. Of two in one second, the sound one counts.
        let rank = (live.metadata.creation_timestamp.as_ref().map(|created| created.0), !live.has_failed());
        if (live.is_running() || live.is_finished()) && rank > self.rank {
            self.rank = rank;
            self.failed = live.has_failed().then(|| Box::new(live));
        }
    }
}

impl Auditor {
    /// What a pod is judged in. A namespace that `state` does not know, as for a file, is taken to enforce.
    pub fn environment<'a>(&'a self, state: &ClusterState, cx: Context<'a>) -> Environment<'a> {
        let policy = state.namespaces.get(cx.namespace);
        let cx = if policy.is_some() { cx } else { cx.as_enforced() };
        Environment { baseline: &self.baseline, cx, mends: policy.is_some_and(Policy::mends), nodes: &self.nodes }
    }

    fn environment_for_live<'a>(&'a self, state: &ClusterState, live: &'a LivePod) -> Environment<'a> {
        self.environment(state, state.context_for_live(&self.baseline, live, self.overrides))
    }

    fn add_workload(&self, row: &mut Row, (workload, object): (&Workload, &Value), state: &ClusterState) {
        let namespace = row.namespace.clone();
        let environment =
            self.environment(state, state.context_for_workload(&self.baseline, &namespace, workload, self.overrides));
        row.add_workload(workload, &environment);
        if environment.mends && template::is_pending(workload, object, &self.baseline, &environment.cx) {
            row.note_pending_template();
        }
    }

    /// One row for each pod and each pod template in the files, in their order.
    pub async fn files(&self, manifests: &[Manifest], namespace: &str, dry_run: Option<&Cluster>) -> Result<Audit> {
        let sources = Sources::new(&self.baseline);
        let mut state = survey::state_in_files(manifests, &sources.all, namespace);
        state.server = dry_run.map_or(Version::LATEST, |cluster| cluster.version);
        let (mut audit, mut specs) = (Audit::default(), Specs::new());
        for Manifest { file, line, object, workloads, .. } in manifests {
            for workload in workloads {
                let mut row = Row::new(workload.namespace.as_deref().unwrap_or(namespace), &workload.this);
                (row.file, row.line) = (Some(file.clone()), Some(*line));
                row.template = (workloads.len() > 1).then(|| workload.root.join("."));
                self.add_workload(&mut row, (workload, object), &state);
                for fragment in state.fragments(&sources.all, &workload.pod, &row.namespace, workload.owner.as_ref()) {
                    specs
                        .entry((row.namespace.clone(), fragment.id()))
                        .or_default()
                        .push(workload.template(object)["spec"].clone());
                }
                if let Some(cluster) = dry_run {
                    crate::cluster::installation::namespace_name(&row.namespace)
                        .map_err(|problem| anyhow::anyhow!("{file}: metadata.namespace: {problem}"))?;
                    let pod = Submission { object: submit::from_template(workload, object), is_from_template: true };
                    audit.gaps.extend(
                        DryRun { client: &cluster.client, auditor: self, state: &state }.judge(&mut row, &pod).await?,
                    );
                }
                audit.rows.push(row);
            }
        }
        audit.rows.iter_mut().for_each(|row| sources.note_on(row, &specs, self, &state));
        let objects = || manifests.iter().map(|manifest| &manifest.object);
        let autoscalers: Vec<_> = objects().filter_map(|object| Autoscaler::read(object, namespace)).collect();
        autoscalers::note(&autoscalers, &mut audit.rows);
        let quotas: Vec<_> =
            objects().filter(|object| object["apiVersion"] == "v1" && object["kind"] == "ResourceQuota").collect();
        audit.warn_of_quotas(&quotas, namespace);
        audit.not_judged =
            manifests.iter().filter_map(|manifest| manifest.not_judged(&self.baseline, namespace)).collect();
        Ok(Audit { state, ..audit })
    }

    /// Learns the nodes' architectures. Without the right to, the pods' selectors must do.
    pub async fn read_nodes(&mut self, client: &Client) {
        let api: Api<PartialObjectMeta<Node>> = Api::all(client.clone());
        let architecture =
            |node: PartialObjectMeta<Node>| Some((node.name_any(), node.labels().get("kubernetes.io/arch")?.clone()));
        let nodes = cluster::list(api, ListParams::default()).await.unwrap_or_default();
        self.nodes = nodes.into_iter().filter_map(architecture).collect();
    }

    /// Adds each pod that has not ended to its row.
    async fn read_pods(&self, survey: &mut Survey<'_>, rows: &mut Rows) -> Result<BTreeMap<[String; 3], Latest>> {
        let (mut latest, now) = (BTreeMap::<_, Latest>::new(), jiff::Timestamp::now());
        let take = |live: LivePod| {
            if live.is_terminating() {
                return;
            }
            let (direct, itself) = (Owner::of(&live.metadata), live.reference());
            let subject =
                survey.workload_above(direct.as_ref()).filter(|owner| owner.kind != "Node").unwrap_or(&itself);
            let latest = latest.entry(key(live.namespace(), subject)).or_default();
            if live.is_pending() && live.annotations().contains_key(names::INJECTED) {
                latest.owners_of_pending.extend(survey.chain(direct.as_ref()).map(|owner| owner.uid.clone()));
            }
            if !live.is_finished() {
                latest.live.get_or_insert_with(|| live.name().to_owned());
                row_for(rows, live.namespace(), subject).add_live(
                    &live,
                    &self.environment_for_live(&survey.state, &live),
                    now,
                );
            }
            latest.take_in(live);
        };
        let gaps = survey.each(&(), take).await?;
        survey.gaps.extend(gaps);
        Ok(latest)
    }

    /// The specs that operators have made from the fragments that leave something to them.
    async fn read_source_specs(&self, client: &Client, sources: &Sources, state: &ClusterState) -> Result<Specs> {
        let has_fields = |spec| !json::is_empty(&ignored::left_to_operator(spec));
        let namespaces: BTreeSet<&str> = state
            .catalog
            .all()
            .filter(|(_, fragment)| has_fields(&fragment.spec))
            .map(|(namespace, _)| namespace)
            .collect();
        let (mut specs, mut owners) = (Specs::new(), Owners::new(client.clone()));
        for namespace in namespaces {
            let fragments_of = |pod: &Pod| state.fragments(&sources.all, pod, namespace, None);
            let pods = match SourcePods::list(client, namespace, fragments_of).await {
                // The pods are among the gaps already.
                Err(error) if error.code() == Some(403) => continue,
                other => other?,
            };
            for (id, pods) in pods {
                specs.insert((namespace.to_owned(), id), pods.specs(&mut owners, namespace).await?);
            }
        }
        Ok(specs)
    }

    /// A live pod as its operator would submit it again.
    async fn resubmission(
        &self,
        client: &Client,
        state: &ClusterState,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Submission>> {
        let resource = ApiResource::erase::<StoredPod>(&());
        let api: Api<DynamicObject> = Api::namespaced_with(client.clone(), namespace, &resource);
        // A list, since `check` does not need the right to get a pod.
        let found = call(api.list(&ListParams::default().fields(&format!("metadata.name={name}")))).await?.items.pop();
        let Some(stored) = found.map(|pod| cluster::to_json(pod, &resource)) else { return Ok(None) };
        let live: LivePod = serde_json::from_value(stored.clone())?;
        let Assessment { pod, authored, .. } =
            Assessment::new(&live, &self.baseline, &self.environment_for_live(state, &live).cx);
        let object = submit::from_live(stored, &pod, &authored)?;
        Ok((!pod.is_exempt()).then_some(Submission { object, is_from_template: false }))
    }

    /// Adds the custom resources that may have no pod now and will make one later. Returns those that hide their pods.
    async fn add_idle_custom_workloads(&self, survey: &Survey<'_>, rows: &mut Rows) -> Result<Vec<NotJudged>> {
        let mut not_judged = Vec::new();
        for object in survey.scheduled_custom_resources().await? {
            let namespace = json::string(&object, &["metadata", "namespace"]);
            let contents = custom::read(&object);
            for workload in &contents.workloads {
                self.add_workload(row_for(rows, namespace, &workload.this), (workload, &object), &survey.state);
            }
            let reason =
                contents.not_judged.or_else(|| contents.workloads.is_empty().then(|| custom::NOT_SHOWN.to_owned()));
            not_judged.extend(reason.map(|reason| NotJudged::new(&object, namespace, None, reason)));
        }
        Ok(not_judged)
    }

    /// One row for each workload and each bare pod, in the order of their names.
    pub async fn cluster(&self, cluster: &Cluster, only: Option<String>, dry_run: bool) -> Result<Audit> {
        let (client, sources) = (&cluster.client, Sources::new(&self.baseline));
        let mut survey = Survey::take(cluster, only, &self.baseline).await?;
        survey.read_sources(&sources.all[self.baseline.sources.len()..], false).await?;
        let mut rows = Rows::new();
        let latest = self.read_pods(&mut survey, &mut rows).await?;
        let mut submissions = BTreeMap::new();
        for (workload, object) in &survey.workloads {
            let namespace = workload.namespace.as_deref().unwrap_or_default();
            self.add_workload(row_for(&mut rows, namespace, &workload.this), (workload, object), &survey.state);
            if dry_run {
                let pod = Submission { object: submit::from_template(workload, object), is_from_template: true };
                submissions.insert(key(namespace, &workload.this), pod);
            }
        }
        let not_judged = self.add_idle_custom_workloads(&survey, &mut rows).await?;
        let mut events = StartFailedEvents::new(client.clone());
        for (key, Latest { failed, live, owners_of_pending, .. }) in latest {
            if let Some(failed) = failed {
                let is_new = !rows.contains_key(&key);
                let row = row_for(
                    &mut rows,
                    &key[0],
                    &Owner { kind: key[1].clone(), name: key[2].clone(), ..Owner::default() },
                );
                // A workload that will make no further pod has a row only if podmend is clearly why it failed.
                if !row.add_failed(
                    &failed,
                    &self.environment_for_live(&survey.state, &failed),
                    is_new,
                    jiff::Timestamp::now(),
                ) && is_new
                {
                    rows.remove(&key);
                }
            }
            if let Some(note) = events.about(&key[0], &owners_of_pending).await? {
                rows.entry(key.clone()).and_modify(|row| row.add_start_failed_event(note));
            }
            if let Some(name) = live.filter(|_| dry_run && !submissions.contains_key(&key)) {
                let pod = self.resubmission(client, &survey.state, &key[0], &name).await?;
                submissions.extend(pod.map(|pod| (key, pod)));
            }
        }

        let autoscalers = survey.optional_objects::<HorizontalPodAutoscaler>("no autoscaler is listed").await?;
        let quotas = survey.optional_objects::<ResourceQuota>("no quota is checked").await?;
        let Survey { state, mut gaps, .. } = survey;
        let specs = self.read_source_specs(client, &sources, &state).await?;
        for (key, row) in &mut rows {
            sources.note_on(row, &specs, self, &state);
            if let Some(pod) = submissions.get(key) {
                gaps.extend(DryRun { client, auditor: self, state: &state }.judge(row, pod).await?);
            }
        }
        let mut audit = Audit { rows: rows.into_values().collect(), gaps, state, not_judged, ..Audit::default() };
        let autoscalers: Vec<_> = autoscalers.iter().filter_map(|object| Autoscaler::read(object, "")).collect();
        autoscalers::note(&autoscalers, &mut audit.rows);
        audit.warn_of_quotas(&quotas.iter().collect::<Vec<_>>(), "");
        Ok(audit)
    }
}
