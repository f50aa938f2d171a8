//! Reads manifests into the rows of an audit.

use anyhow::{Result, anyhow};

use super::dry_run::{DryRun, Submission};
use crate::assess::state::NAMESPACE_KINDS;
use crate::audit::files::FileAudit;
use crate::audit::{Audit, Auditor};
use crate::cluster::installation::{Cluster, namespace_name};
use crate::input::files::Manifests;
use crate::workload::submit;

/// Parses the manifests once, or twice if one such as a source's resource comes after a pod.
pub(super) fn audit(mut audit: FileAudit<'_>, manifests: &Manifests) -> Result<Audit> {
    manifests.for_each_mentioning(&NAMESPACE_KINDS, |manifest| {
        let _ = audit.add_context(&manifest);
    });
    let mut needs_second_pass = false;
    manifests.for_each(|manifest| {
        needs_second_pass |= audit.add_context(&manifest);
        if !needs_second_pass {
            audit.judge(&manifest);
        }
        Ok(())
    })?;
    if needs_second_pass {
        manifests.for_each(|manifest| {
            audit.judge(&manifest);
            Ok(())
        })?;
    }
    Ok(audit.finish())
}

/// Adds to each row what the API server makes of its pod.
pub(super) async fn dry_run(
    auditor: &Auditor,
    audit: &mut Audit,
    manifests: &Manifests,
    cluster: &Cluster,
) -> Result<()> {
    let mut pods = Vec::new();
    manifests.for_each(|manifest| {
        pods.extend(manifest.workloads.iter().map(|workload| submit::from_template(workload, &manifest.object)));
        Ok(())
    })?;
    let dry_run = DryRun { client: &cluster.client, auditor, state: &audit.state };
    for (row, object) in audit.rows.iter_mut().zip(pods) {
        let file = row.file.as_deref().unwrap_or_default();
        namespace_name(&row.namespace).map_err(|problem| anyhow!("{file}: metadata.namespace: {problem}"))?;
        audit.gaps.extend(dry_run.judge(row, &Submission { object, is_from_template: true }).await?);
    }
    Ok(())
}
