//! A namespace with one workload, for the tests of the decisions.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::{Value, json};

use super::snapshot::Snapshot;
use crate::baseline::Baseline;
use crate::cluster::state::ClusterState;
use crate::live::LivePod;
use crate::pod::Owner;
use crate::workload::{Workload, WorkloadKind};

pub struct Fixture {
    pub baseline: Baseline,
    pub state: ClusterState,
    pub workloads: Vec<(Workload, Value)>,
    pub pods: Vec<LivePod>,
    pub claims: Vec<PersistentVolumeClaim>,
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

pub fn owner(kind: &str) -> Owner {
    let api_version = if WorkloadKind::find("apps/v1", kind).is_some() { "apps/v1" } else { "example.com/v1" };
    let [kind, name, api_version, uid] = [kind, "db", api_version, kind].map(str::to_owned);
    Owner { kind, name, api_version, uid, controller: true }
}

impl Fixture {
    /// A workload named `db` with these keys in its spec and in its pods' spec, and this many Ready pods.
    pub fn workload(kind: &str, spec: &str, pod_spec: &str, pods: usize) -> Self {
        let mut submitted = json!({"spec": {"containers": [{"name": "db", "image": "db:1"}]}});
        json_patch::merge(&mut submitted["spec"], &yaml(&format!("{{{pod_spec}}}")));
        let this = owner(kind);
        let mut object = json!({
            "apiVersion": this.api_version,
            "kind": kind,
            "metadata": {"name": "db", "uid": kind},
            "spec": yaml(&format!("{{{spec}}}")),
            "status": {"replicas": pods, "updatedReplicas": pods},
        });
        object["spec"]["template"] = submitted.clone();
        let mut state = ClusterState::default();
        let direct = if kind == "Deployment" { owner("ReplicaSet") } else { this.clone() };
        if direct != this {
            state.owners.insert(direct.uid.clone(), this);
        }
        let pod = |index: usize| {
            let metadata = json!({
                "name": format!("db-{index}"),
                "namespace": "db",
                "uid": format!("pod-{index}"),
                "creationTimestamp": "2026-01-01T00:00:00Z",
                "ownerReferences": [direct],
            });
            let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
            serde_json::from_value(json!({"metadata": metadata, "spec": submitted["spec"], "status": status})).unwrap()
        };
        Self {
            baseline: Baseline::built_in(),
            state,
            workloads: Workload::read(&object).unwrap().map(|workload| (workload, object)).into_iter().collect(),
            pods: (0..pods).map(pod).collect(),
            claims: Vec::new(),
        }
    }

    pub fn add_claim(&mut self, claim: &str) {
        self.claims.push(serde_json::from_value(yaml(claim)).unwrap());
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        let Self { baseline, state, workloads, pods, claims, .. } = self;
        Snapshot { namespace: "db", baseline, state, workloads, pods, claims: Some(claims) }
    }
}
