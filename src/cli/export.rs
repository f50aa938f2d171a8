//! `podmend export`.

use anyhow::Result;

use super::{Global, Status, output};
use crate::cluster::installation::DEFAULT_NAMESPACE;
use crate::input;
use crate::policy::{self, Target};
use crate::standards::Version;

/// `kubectl apply` keeps a copy of the object in its annotations, which hold 256 KiB in all.
const CLIENT_SIDE_APPLY: usize = 120 << 10;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum ApiVersion {
    /// From Kubernetes 1.36
    V1,
    /// For Kubernetes 1.34 and 1.35, with the feature gate MutatingAdmissionPolicy
    V1beta1,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The version of admissionregistration.k8s.io
    #[arg(long, value_name = "VERSION", default_value = "v1")]
    api_version: ApiVersion,
    /// The cluster's Kubernetes version, such as v1.35 [default: the first one that serves --api-version]
    #[arg(long, value_name = "VERSION")]
    psa_version: Option<Version>,
    /// Assume that the cluster enforces `restricted` in namespaces that have no enforce label
    #[arg(long)]
    enforced_by_default: bool,
}

pub(super) fn run(args: &Args, global: &Global) -> Result<Status> {
    let baseline = global.baseline_or_built_in()?;
    let (api_version, first) = match args.api_version {
        ApiVersion::V1 => ("v1", Version(36)),
        ApiVersion::V1beta1 => ("v1beta1", Version(34)),
    };
    let target = Target {
        api_version,
        server: args.psa_version.unwrap_or(first),
        own_namespace: DEFAULT_NAMESPACE,
        enforced_by_default: args.enforced_by_default,
        exempt_runtime_classes: &Default::default(),
        standby_for: None,
    };
    let compiled = policy::compile(&baseline, &target)?;
    let text = [input::to_yaml(&compiled.policy)?, input::to_yaml(&compiled.binding)?].join("---\n");
    output::note("The policy does less than podmend's webhook and controller:");
    policy::limits(&baseline).iter().for_each(|limit| output::note(&format!("  - {limit}")));
    if text.len() > CLIENT_SIDE_APPLY {
        output::note("The policy is large, so apply it with `kubectl apply --server-side`.");
    }
    output::print(&text).map(|()| Status::Fine)
}
