//! The labels and annotations that podmend reads and writes. Users depend on every one.

/// Namespace label that opts in.
pub const MODE: &str = "podmend.io/mode";
/// Namespace annotation with the direct owners whose new pods are admitted as authored.
pub const HOLD: &str = "podmend.io/hold";
/// Namespace annotation with the hash of the baseline under which `rollout` held each of those owners.
pub const HELD_BASELINES: &str = "podmend.io/held-baselines";
/// Annotation on a rollout's Lease with the number of pods that each operator's resource had before an eviction.
pub const MEMBERS: &str = "podmend.io/members";
/// Label that stands in for `pod-template-hash` while `rollout --surge` keeps a pod out of its ReplicaSet.
pub const DETACHED: &str = "podmend.io/detached";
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
