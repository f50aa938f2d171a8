//! The labels and annotations that podmend reads and writes. Users depend on every one.

/// Namespace label that opts in.
pub const MODE: &str = "podmend.io/mode";
/// Namespace annotation with the workloads whose new pods are admitted as authored.
pub const HOLD: &str = "podmend.io/hold";
/// Namespace annotation with the hash of the baseline under which `rollout` held each of those workloads.
pub const HELD_BASELINES: &str = "podmend.io/held-baselines";
/// Namespace annotation with the hash of the changes that each of those workloads failed with.
pub const HELD_CHANGES: &str = "podmend.io/held-changes";
/// Annotation with which a rollout's dry run asks what a held workload's pod would get once the hold is lifted.
pub const IGNORE_HOLD: &str = "podmend.io/ignore-hold";
/// Annotation on a rollout's Lease with the number of pods that each operator's resource had before an eviction.
pub const MEMBERS: &str = "podmend.io/members";
/// Annotation on a rollout's Lease with the replacements that are not yet known to run, as JSON.
pub const REPLACING: &str = "podmend.io/replacing";
/// Pod annotation that silences findings, resizes and rollouts.
pub const IGNORE: &str = "podmend.io/ignore";
/// Pod annotation that keeps podmend away altogether.
pub const SKIP: &str = "podmend.io/skip";
/// Pod annotation with the record.
pub const INJECTED: &str = "podmend.io/injected";
/// Pod annotation with the record of a dry run.
pub const WOULD_INJECT: &str = "podmend.io/would-inject";
/// Pod annotation with what stays wrong.
pub const UNRECONCILED: &str = "podmend.io/unreconciled";
/// Pod annotation with the hash of the baseline that wrote the record.
pub const CONFIG_HASH: &str = "podmend.io/config-hash";
/// Pod annotation that says that a MutatingAdmissionPolicy wrote the record, and not the webhook.
pub const MENDED_BY: &str = "podmend.io/mended-by";
/// Annotation on an exported policy with the baseline that it was compiled from.
pub const BASELINE: &str = "podmend.io/baseline";
/// Annotation on an exported policy that says whether it takes an unlabelled namespace to enforce `restricted`.
pub const ENFORCED_BY_DEFAULT: &str = "podmend.io/enforced-by-default";
/// Template annotation with the init containers that podmend removed from it, as JSON.
pub const REMOVED_INIT_CONTAINERS: &str = "podmend.io/removed-init-containers";
/// Template annotation that says that the webhook wrote the record, and not `podmend preview`.
pub const MENDED_TEMPLATE: &str = "podmend.io/mended-template";
/// Label of a namespace that `check --trial` has made.
pub const TRIAL: &str = "podmend.io/trial";
/// Annotation that a running trial keeps changing on its namespace, so that another run can tell it from a leftover.
pub const TRIAL_RENEWED: &str = "podmend.io/trial-renewed";
/// Annotation on the webhook configurations that says where podmend is installed.
pub const OWN_NAMESPACE: &str = "podmend.io/namespace";

/// Namespace label with the level that Pod Security Admission enforces.
pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
/// Namespace label that pins the version of the standards.
pub const ENFORCE_VERSION: &str = "pod-security.kubernetes.io/enforce-version";
/// Label with the hash of the template that a Deployment made a pod from.
pub const POD_TEMPLATE_HASH: &str = "pod-template-hash";
/// Label with the revision that a StatefulSet or a DaemonSet made a pod from.
pub const REVISION_HASH: &str = "controller-revision-hash";
/// Template annotation that `kubectl rollout restart` sets.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// Annotation of a pod that mirrors a kubelet's static pod.
pub const MIRROR: &str = "kubernetes.io/config.mirror";
/// Legacy annotation with a pod's seccomp profile.
pub const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// Prefix of the legacy annotation with a container's seccomp profile.
pub const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
/// Prefix of the legacy annotation with a container's AppArmor profile.
pub const CONTAINER_APPARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
/// On an object that Helm creates at some event and not with the release: the events, with commas between them.
pub const HELM_HOOK: &str = "helm.sh/hook";
