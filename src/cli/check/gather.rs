//! Makes the rows, from files or from a cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context as _, Result};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Api, ListParams, PartialObjectMeta};
use kube::{Client, ResourceExt};
use serde_json::Value;

use super::row::{Row, Setting};
use crate::assess::LivePod;
use crate::baseline::{Baseline, Origin};
use crate::cli::connect::Cluster;
use crate::cli::output;
use crate::cli::survey::{self, Gap, Survey};
use crate::cluster::{self};
use crate::files::Manifest;
use crate::finding::{Finding, Kind};
use crate::memory::Facts;
use crate::mend::{self, Context, Selection, annotate};
use crate::namespace::Policy;
use crate::pod::{Owner, Pod};
use crate::standards::{Level, Version};
use crate::text;
use crate::workload::{Workload, submit};

/// What every pod is judged by.
pub struct Judge {
    pub baseline: Baseline,
    /// Levels and versions from the command line, which beat the baseline's and the namespace's.
    pub level: Option<Level>,
    pub version: Option<Version>,
    pub nodes: HashMap<String, String>,
}

/// The rows, and what they were made from.
#[derive(Default)]
pub struct Gathered {
    pub rows: Vec<Row>,
    pub gaps: BTreeSet<Gap>,
    pub facts: Facts,
}

impl Judge {
    pub fn context<'a>(&self, namespace: &'a str, facts: &Facts) -> Context<'a> {
        let enforced = facts.namespaces.get(namespace).is_some_and(|policy| policy.enforced)
            && self.level != Some(Level::Baseline);
        Context::new(
            namespace,
            enforced,
            self.level.unwrap_or(self.baseline.level),
            self.version.unwrap_or(facts.version(namespace)),
        )
    }

    /// Calls `judge` with the setting of one pod. A namespace that `facts` does not know is taken to enforce.
    fn within(
        &self,
        namespace: &str,
        facts: &Facts,
        pod: &Pod,
        above: Option<&Owner>,
        judge: impl FnOnce(&Setting<'_>),
    ) {
        let fragments = facts.fragments(&self.baseline, pod, namespace, above);
        let (cx, policy) = (self.context(namespace, facts), facts.namespaces.get(namespace));
        let cx = Context { fragments: &fragments, ..if policy.is_some() { cx } else { cx.as_enforced() } };
        judge(&Setting { baseline: &self.baseline, cx, mends: policy.is_some_and(Policy::mends), nodes: &self.nodes });
    }

    fn add_template(&self, row: &mut Row, workload: &Workload, pod: &Pod, facts: &Facts) {
        self.within(&row.namespace.clone(), facts, pod, workload.owner.as_ref(), |setting| row.add_next(pod, setting));
    }

    /// Asks the API server for the template's pod, and judges what comes back.
    async fn dry_run(
        &self,
        client: &Client,
        row: &mut Row,
        (workload, object): (&Workload, &Value),
        gathered: &mut Gathered,
    ) -> Result<()> {
        output::progress(&format!("dry run of {} {}", row.kind, row.name));
        let error = match survey::dry_run(client, &row.namespace, &submit::from_template(workload, object)).await {
            Ok(returned) => {
                // The installed podmend may have mended it, and it is this baseline that is being judged.
                let view = returned.view();
                let mut authored = Selection::new(&view, &self.baseline, &row.namespace).authored.into_owned();
                annotate::strip(&mut authored);
                self.add_template(row, workload, &authored, &gathered.facts);
                return Ok(());
            }
            Err(error) => error,
        };
        let message = text::excerpt(&survey::without_generated_name(&error), 1000);
        let is_unmended = message.contains("violates PodSecurity")
            && !gathered.facts.namespaces.get(&row.namespace).is_some_and(Policy::mends);
        match error.code() {
            Some(403) if message.contains("cannot create") => {
                gathered
                    .gaps
                    .insert(Gap { namespace: row.namespace.clone(), resource: "pods by a dry-run create".to_owned() });
            }
            Some(403) if is_unmended || message.contains("exceeded quota") => {
                row.note(format!("the dry run showed nothing, since it was refused: {message}"))
            }
            Some(400 | 403 | 422 | 500) => {
                row.find(Finding::new(
                    Kind::Blocker,
                    "spec",
                    format!("the API server refuses the pod: {message}"),
                    "correct the template",
                ));
            }
            _ => return Err(error).with_context(|| format!("cannot dry-run the pod of {} {}", row.kind, row.name)),
        }
        Ok(())
    }

    /// One row for each workload in the files, in their order.
    pub async fn files(&self, manifests: &[Manifest], namespace: &str, dry_run: Option<&Cluster>) -> Result<Gathered> {
        let mut gathered =
            Gathered { facts: survey::facts_in_files(manifests, &self.baseline, namespace), ..Gathered::default() };
        gathered.facts.server = dry_run.map_or(Version::LATEST, |cluster| cluster.version);
        for Manifest { file, object, workload } in manifests {
            let Some(workload) = workload else { continue };
            let mut row = Row::new(workload.namespace.as_deref().unwrap_or(namespace), &workload.this);
            row.file = Some(file.clone());
            self.add_template(&mut row, workload, &workload.pod, &gathered.facts);
            if let Some(cluster) = dry_run {
                crate::cli::connect::namespace_name(&row.namespace)
                    .map_err(|problem| anyhow::anyhow!("{file}: metadata.namespace: {problem}"))?;
                self.dry_run(&cluster.client, &mut row, (workload, object), &mut gathered).await?;
            }
            gathered.rows.push(row);
        }
        Ok(gathered)
    }

    /// Learns the nodes' architectures. Without the right to, the pods' selectors must do.
    pub async fn read_nodes(&mut self, client: &Client) {
        let api: Api<PartialObjectMeta<Node>> = Api::all(client.clone());
        let architecture =
            |node: PartialObjectMeta<Node>| Some((node.name_any(), node.labels().get("kubernetes.io/arch")?.clone()));
        self.nodes = cluster::list(api, ListParams::default())
            .await
            .unwrap_or_default()
            .into_iter()
            .filter_map(architecture)
            .collect();
    }

    /// Says what the presets with sources would bring to life, where they are off.
    async fn note_dormant_sources(&self, survey: &mut Survey<'_>, rows: &mut Rows) -> Result<()> {
        for (preset, woken) in self.baseline.with_each_dormant_source_preset() {
            let mut added = woken.sources.clone();
            added.retain(|source| self.baseline.sources.iter().all(|enabled| enabled.name != source.name));
            survey.read_sources(&added, false).await?;
            for row in rows.values_mut() {
                let Some(pod) = row.specimens.first().map(|specimen| &specimen.pod) else { continue };
                let fragments = survey.facts.fragments(&woken, pod, &row.namespace, None);
                if fragments.is_empty() {
                    continue;
                }
                let plan = mend::plan(
                    pod,
                    &woken,
                    &Context { fragments: &fragments, ..self.context(&row.namespace, &survey.facts) },
                );
                let is_new =
                    |origin: &Origin| matches!(origin, Origin::Source(name) if added.iter().any(|s| s.name == *name));
                let edits: Vec<String> = plan
                    .changes
                    .iter()
                    .filter(|change| is_new(&change.origin))
                    .map(|change| change.summary())
                    .collect();
                if !edits.is_empty() {
                    row.note(format!(
                        "the preset {preset} would apply what the operator has ignored: {}",
                        edits.join(", ")
                    ));
                }
            }
        }
        Ok(())
    }

    /// One row for each workload and each bare pod, in the order of their names.
    pub async fn cluster(&self, cluster: &Cluster, only: Option<String>, dry_run: bool) -> Result<Gathered> {
        let mut survey = Survey::take(cluster, only, &self.baseline).await?;
        let mut rows = Rows::new();
        let take = |live: LivePod| {
            let (direct, itself) = (Owner::of(&live.metadata), live.reference());
            if !live.is_finished() && !live.is_terminating() {
                let subject =
                    survey.workload_above(direct.as_ref()).filter(|owner| owner.kind != "Node").unwrap_or(&itself);
                let row = row_for(&mut rows, live.namespace(), subject);
                let pod = if self.baseline.sources.is_empty() { Pod::default() } else { live.view() };
                self.within(live.namespace(), &survey.facts, &pod, None, |setting| row.add_live(&live, setting));
            }
        };
        let gaps = survey.each(&(), take).await?;
        survey.gaps.extend(gaps);
        for (workload, _) in &survey.workloads {
            let row = row_for(&mut rows, workload.namespace.as_deref().unwrap_or_default(), &workload.this);
            self.add_template(row, workload, &workload.pod, &survey.facts);
        }
        let gaps = survey.each(&(), |autoscaler| note_autoscaler(&autoscaler, &mut rows)).await?;
        if let Some(gap) = gaps.first() {
            output::warn(&format!("may not read autoscalers in {}, so none is listed for it", gap.namespace));
        }
        self.note_dormant_sources(&mut survey, &mut rows).await?;

        let Survey { facts, gaps, workloads, .. } = survey;
        let mut gathered = Gathered { rows: Vec::new(), gaps, facts };
        for (workload, object) in workloads.iter().filter(|_| dry_run) {
            let row = row_for(&mut rows, workload.namespace.as_deref().unwrap_or_default(), &workload.this);
            self.dry_run(&cluster.client, row, (workload, object), &mut gathered).await?;
        }
        Ok(Gathered { rows: rows.into_values().collect(), ..gathered })
    }
}

/// By namespace, kind and name.
type Rows = BTreeMap<[String; 3], Row>;

fn row_for<'r>(rows: &'r mut Rows, namespace: &str, subject: &Owner) -> &'r mut Row {
    rows.entry([namespace, &subject.kind, &subject.name].map(str::to_owned))
        .or_insert_with(|| Row::new(namespace, subject))
}

/// An autoscaler on utilisation is idle while a request is missing, and a small injected one makes it scale up.
fn note_autoscaler(autoscaler: &HorizontalPodAutoscaler, rows: &mut Rows) {
    let Some(spec) = &autoscaler.spec else { return };
    let target = &spec.scale_target_ref;
    let Some(row) =
        rows.get_mut(&[autoscaler.namespace().unwrap_or_default(), target.kind.clone(), target.name.clone()])
    else {
        return;
    };
    for metric in spec.metrics.iter().flatten() {
        let of_pod = metric.resource.as_ref().map(|m| (&m.name, &m.target, None));
        let of_container = metric.container_resource.as_ref().map(|m| (&m.name, &m.target, Some(&m.container)));
        let Some((resource, _, container)) =
            of_pod.or(of_container).filter(|(_, target, _)| target.type_ == "Utilization")
        else {
            continue;
        };
        if row
            .injected_requests
            .iter()
            .any(|(injected, name)| injected == resource && container.is_none_or(|only| only == name))
        {
            let name = autoscaler.name_any();
            row.note(format!("the autoscaler {name} measures {resource} against a request that podmend gives; a small one makes it scale up"));
        }
    }
}
