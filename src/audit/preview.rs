//! Mends manifests as admission would mend their pods.

use anyhow::{Context, Result};

use crate::assess::state::{ClusterState, Overrides};
use crate::baseline::{Baseline, typos};
use crate::mend::Plan;
use crate::pod::text;
use crate::workload::manifest::Manifest;

/// One workload of a manifest.
pub struct Previewed {
    /// Its kind and its name.
    pub name: String,
    pub plan: Plan,
    /// What to know about it besides the plan's findings.
    pub warnings: Vec<String>,
}

pub struct Preview<'a> {
    pub baseline: &'a Baseline,
    pub state: ClusterState,
    /// For the objects that name none.
    pub namespace: &'a str,
    pub overrides: Overrides,
}

impl Preview<'_> {
    /// Plans each workload of a manifest, and writes the changes into its object.
    pub fn mend(&self, manifest: &mut Manifest) -> Result<Vec<Previewed>> {
        let mut previewed = Vec::new();
        for workload in &manifest.workloads {
            let namespace = workload.namespace.as_deref().unwrap_or(self.namespace);
            let cx = self.state.context_for_workload(self.baseline, namespace, workload, self.overrides);
            let plan = workload.preview(self.baseline, cx);
            let name = format!("{} {}", text::name(&workload.this.kind), text::name(&workload.this.name));
            // A custom resource's schema may not hold these fields, so its pods are left to admission.
            if workload.kind.is_some() {
                if !plan.changes.is_empty() {
                    workload.drop_null_amounts(&mut manifest.object);
                }
                workload
                    .write(&mut manifest.object, &plan.pod)
                    .with_context(|| format!("{}: {name}", manifest.file))?;
            }
            let cautions = plan.cautions.iter().cloned().chain(plan.start_warnings());
            previewed.push(Previewed { name, warnings: cautions.chain(typos::in_pod(&workload.pod)).collect(), plan });
        }
        Ok(previewed)
    }
}
