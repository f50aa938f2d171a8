//! Fixes the workloads and the operators' resources of a live namespace, as patches.

use std::slice;

use anyhow::Result;
use serde_json::Value;

use super::{Fix, Fixer, Tally, as_authored, kustomize, obstacle_to_settings};
use crate::baseline::presets;
use crate::cluster::installation::Cluster;
use crate::cluster::survey::Survey;
use crate::live::Verdict;
use crate::pod::Owner;
use crate::workload::owner_of;

pub async fn patches(fixer: &Fixer<'_>, cluster: &Cluster) -> Result<(Vec<Value>, Tally)> {
    let namespace = fixer.namespace;
    let survey = Survey::take(cluster, Some(namespace.to_owned()), &fixer.baseline).await?;
    let mut fixes: Vec<(Value, Fix)> = Vec::new();
    let mut reports: Vec<_> = fixer.report.workloads.iter().filter(|report| report.name.on_demand.is_none()).collect();
    // An operator would restore its workload, so the change goes into its resource.
    reports.retain(|report| report.next.operator_kind.is_none());
    for report in reports {
        let is_it = |this: &Owner| this.kind == report.name.kind && this.name == report.name.name;
        match survey.workloads.iter().find(|(workload, _)| is_it(&workload.this)) {
            Some((workload, object)) => {
                let (workload, object) = as_authored(workload, object)?;
                let fix = fixer.fix(&object, slice::from_ref(&workload), slice::from_ref(report))?;
                fixes.push((object, fix));
            }
            None if report.next.depends_on_podmend => {
                let object = serde_json::json!({"kind": report.name.kind, "metadata": {"name": report.name.name}});
                let fix = Fix::left(&object, "only its pods were seen, so give its manifest to `podmend fix -f`");
                fixes.push((object, fix));
            }
            None => {}
        }
    }
    let kinds = presets::all().iter().flat_map(|preset| &preset.kinds);
    for resource in survey.custom_resources(kinds.map(|known| (&*known.group, &*known.plural))).await?.objects {
        if owner_of(&resource).is_none() {
            let own = fixer.report.workloads.iter().filter(|report| report.name.is_of(&resource));
            let mut at_risk = own.filter(|report| report.verdict == Verdict::AtRisk);
            let fix = match at_risk.find_map(obstacle_to_settings) {
                Some(reason) => Fix::left(&resource, &reason),
                None => fixer.fix(&resource, &[], &[])?,
            };
            fixes.push((resource, fix));
        }
    }

    let mut tally = Tally::default();
    let mut patches = Vec::new();
    for (object, fix) in fixes {
        if let Some(fixed) = &fix.object {
            patches.push(kustomize::patch(&object, fixed, &[namespace, kustomize::NO_NAMESPACE])?);
        }
        tally.add(fix);
    }
    Ok((patches, tally))
}
