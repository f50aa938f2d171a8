//! Reads the workloads in manifests.

use anyhow::{Result, anyhow};

use super::Options;
use super::dry_run::{DryRun, Submission};
use crate::check::files::FileReader;
use crate::check::{Criteria, Reading};
use crate::cluster::installation::{Cluster, namespace_name};
use crate::input::manifests::Manifests;
use crate::standards::Version;
use crate::workload::submit;

fn parse(mut reader: FileReader<'_>, manifests: &Manifests) -> Result<Reading> {
    manifests.for_each_mentioning(&reader.words_of_context(), |manifest| reader.add_context(&manifest));
    manifests.for_each(|manifest| {
        reader.add(&manifest);
        Ok(())
    })?;
    Ok(reader.finish())
}

pub(super) async fn read(
    manifests: &Manifests,
    namespace: &str,
    cluster: Option<&Cluster>,
    criteria: &Criteria,
    options: &Options<'_>,
) -> Result<Reading> {
    let server = cluster.map_or(Version::LATEST, |cluster| cluster.version);
    let keeps_pods = options.for_suggestions || options.server_dry_run;
    let mut reading = parse(FileReader::new(criteria, namespace, server, keeps_pods), manifests)?;
    let Some(Cluster { client, .. }) = cluster else { return Ok(reading) };

    let mut pods = Vec::new();
    manifests.for_each(|manifest| {
        pods.extend(manifest.workloads.iter().map(|workload| submit::from_template(workload, &manifest.object)));
        Ok(())
    })?;
    for (workload, object) in reading.workloads.iter_mut().zip(pods) {
        let file = workload.name.file.as_deref().unwrap_or_default();
        namespace_name(&workload.name.namespace).map_err(|problem| anyhow!("{file}: metadata.namespace: {problem}"))?;
        let dry_run = DryRun { client, criteria, state: &reading.state, name: &workload.name };
        let result = dry_run.run(&Submission { object, is_from_template: true }).await?;
        reading.gaps.extend(result.add_to(workload, criteria, &reading.state));
    }
    Ok(reading)
}
