//! Mends manifests as admission would mend their pods.

use anyhow::{Context, Result};
use jiff::civil::Date;
use serde_json::Value;

use crate::baseline::{Baseline, typos};
use crate::cluster::state::{ClusterState, Overrides};
use crate::finding::Kind;
use crate::mend::Plan;
use crate::pod::text;
use crate::workload::manifest::{Manifest, NotJudged};

/// One workload of a manifest.
pub struct Planned {
    /// Its kind and its name.
    pub name: String,
    pub plan: Plan,
    /// What to know about it besides the plan's findings.
    warnings: Vec<String>,
}

/// One object, as it is after mending.
pub struct Previewed<'a> {
    pub object: &'a Value,
    pub workloads: Vec<Planned>,
    not_judged: Option<NotJudged>,
}

impl Previewed<'_> {
    /// What keeps its pods from their level, unless that is accepted.
    pub fn blockers(&self, today: impl Fn() -> Date) -> Vec<String> {
        let open = self.workloads.iter().filter(|workload| workload.plan.accepted_until(&today).is_none());
        open.flat_map(|Planned { name, plan, .. }| {
            plan.of_kind(Kind::Blocker).map(move |finding| format!("{name}: {}", finding.line_with_remedy()))
        })
        .collect()
    }

    pub fn warnings(&self, with_findings: bool) -> Vec<String> {
        let mut lines = Vec::from_iter(self.not_judged.as_ref().map(|resource| format!("not judged: {resource}")));
        for Planned { name, plan, warnings } in &self.workloads {
            if with_findings {
                lines.extend(plan.findings.iter().map(|finding| format!("{name}: {}", finding.line())));
            }
            lines.extend(warnings.iter().map(|warning| format!("{name}: {warning}")));
        }
        lines
    }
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
    pub fn mend<'m>(&self, manifest: &'m mut Manifest) -> Result<Previewed<'m>> {
        let mut workloads = Vec::new();
        for workload in &manifest.workloads {
            let namespace = workload.namespace.as_deref().unwrap_or(self.namespace);
            let cx = self.state.context_for_workload(self.baseline, namespace, workload, self.overrides);
            let plan = workload.preview(self.baseline, cx);
            let name = format!("{} {}", text::name(&workload.this.kind), text::name(&workload.this.name));
            let mut warnings = plan.cautions.clone();
            if workload.takes_any_field() {
                if !plan.changes.is_empty() {
                    workload.drop_null_amounts(&mut manifest.object);
                }
                workload
                    .write(&mut manifest.object, &plan.pod)
                    .with_context(|| format!("{}: {name}", manifest.file))?;
            } else if !plan.changes.is_empty() {
                warnings.push(
                    "it is left as it is, since its schema may not hold podmend's fields; its pods need podmend's \
                     webhook or policy"
                        .to_owned(),
                );
            }
            warnings.extend(plan.start_warnings().into_iter().chain(typos::in_pod(&workload.pod)));
            workloads.push(Planned { name, warnings, plan });
        }
        Ok(Previewed {
            object: &manifest.object,
            workloads,
            not_judged: manifest.not_judged(self.baseline, self.namespace),
        })
    }
}
