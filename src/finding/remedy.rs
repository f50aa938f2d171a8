//! What the user can do about a finding.

use std::fmt;

use crate::baseline::Origin;

/// A `skip_path` is what `skipFields` calls the field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// What the violated check of the standards advises.
    MeetStandard(&'static str),
    AddVolume,
    CorrectTemplate,
    CorrectTemplateOrSkip {
        skip_paths: Vec<String>,
    },
    ChangePolicyOrSkip {
        skip_path: String,
    },
    ChangePolicyOrKeepContainer {
        origin: Origin,
    },
    ChangeValueOrSkip {
        skip_path: String,
    },
    ChangeSource,
    TurnOnFeatureGate {
        skip_path: String,
    },
    SizeInRule,
    SizeInRuleOrSkip,
    GiveAmount {
        amount: String,
    },
    /// `step` says how to change the workload's template.
    ChangeTemplate {
        step: String,
    },
    ApplyManifestAgain,
    KeepRemovingContainer,
    DeclareUser,
    DeclareWindowsUser,
    ResolvePodsFindings,
    ResolveContainersFindings,
    /// `settings` is a phrase such as "`runAsUser: 5` and `fsGroup: 5`".
    GiveSettings {
        settings: String,
        reason: Option<String>,
    },
    TrySettings {
        settings: String,
        doubts: Vec<String>,
    },
    /// What the evidence about this very container or its failure advises.
    FollowEvidence(String),
    /// `settings` is what the pod needs without that init container, and may be empty.
    RemoveChown {
        settings: String,
    },
    RestoreAccess,
    MountOwnVolume,
    RunJobAgain,
    RunTrial,
    FixTrialsError,
    FollowEvent,
    UseNonRootImage,
    UseImageWithoutCapability,
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::MeetStandard(text) => text,
            Self::FollowEvidence(text) => text.as_str(),
            Self::AddVolume => "add the volume or a volumeClaimTemplate, or correct the name",
            Self::CorrectTemplate => "correct the template",
            Self::CorrectTemplateOrSkip { skip_paths } => &format!(
                "correct the template, or use `skipFields` for one of podmend's fields: {}",
                skip_paths.join(", ")
            ),
            Self::ChangePolicyOrSkip { skip_path } => &format!(
                "change the policy that refuses it, or leave it out with `skipFields: [{skip_path}]` in a rule"
            ),
            Self::ChangePolicyOrKeepContainer { origin } => {
                &format!("stop removing it in {origin}, or change the policy that refuses it")
            }
            Self::ChangeValueOrSkip { skip_path } => &format!(
                "change the pod's spec or the value in the baseline file, or silence this with `skipFields: \
                 [{skip_path}]` in a rule"
            ),
            Self::ChangeSource => "change the value in the operator's resource",
            Self::TurnOnFeatureGate { skip_path } => &format!(
                "turn on the Kubernetes feature gate for this field, or silence this with `skipFields: [{skip_path}]` \
                 in a rule"
            ),
            Self::SizeInRule => {
                "give the request that the container needs in a rule; `podmend check --suggest` proposes one from its \
                 usage"
            }
            Self::SizeInRuleOrSkip => {
                "set the resources that the container really needs in a rule, or use `skipFields: [resources]`"
            }
            Self::GiveAmount { amount } => {
                &format!("give every container {amount} in a rule, or use `skipFields: [resources]`")
            }
            Self::ChangeTemplate { step } => &format!(
                "{step}, so that podmend corrects the template; deleting the pod does not help. If the workload's \
                 manifest came from `podmend preview`, generate it again instead"
            ),
            Self::ApplyManifestAgain => {
                "apply the workload's original manifest again, because podmend has no copy of the container to restore"
            }
            Self::KeepRemovingContainer => {
                "keep the rule, or turn the container off in the operator and replace the pod"
            }
            Self::DeclareUser => {
                "give it a `runAsUser` in a rule, or `assumeNonRoot: true` if its image's USER is a number above 0"
            }
            Self::DeclareWindowsUser => "give it a `windowsOptions.runAsUserName`, such as ContainerUser",
            Self::ResolvePodsFindings => "resolve the pod's other findings first",
            Self::ResolveContainersFindings => {
                "resolve the container's other findings first, or give the value in a rule whose `match` names the \
                 container or its image"
            }
            Self::GiveSettings { settings, reason: None } => &format!("give it {settings} in a rule"),
            Self::GiveSettings { settings, reason: Some(reason) } => {
                &format!("give it {settings} in a rule, since {reason}")
            }
            Self::TrySettings { settings, doubts } if doubts.is_empty() => &format!("try {settings} in a rule"),
            Self::TrySettings { settings, doubts } => &format!("try {settings} in a rule; {}", doubts.join(", and ")),
            Self::RemoveChown { settings } => &format!(
                "it only changes the owners of files, so remove it with `removeInitContainers` in a rule{}{settings}",
                if settings.is_empty() { "" } else { ", and give the pod " }
            ),
            Self::RestoreAccess => {
                "give its user access to that file. If it logged the same before it was mended, accept this with \
                 `accept: {findings: [permission-denied], reason: ...}` in a rule"
            }
            Self::MountOwnVolume => {
                "it was podmend's own init container that failed, which fills a writable path and needs `sh` and `cp` \
                 in the image. Give the path without `copy`, or mount a volume there"
            }
            Self::RunJobAgain => {
                "read its log and correct the cause. This finding ends when a later Job succeeds, such as one from \
                 `kubectl create job --from=cronjob/NAME`"
            }
            Self::RunTrial => "test whether it starts with `podmend check --trial`",
            Self::FixTrialsError => {
                "fix the error that the trial reports, or keep the workload in a namespace at the `baseline` level"
            }
            Self::FollowEvent => "follow that Event, which `kubectl events` shows",
            Self::UseNonRootImage => {
                "use an image that can run as non-root; in the trial, it did not start with any UID that was tried"
            }
            Self::UseImageWithoutCapability => {
                "use an image that does not need that capability, or keep the workload in a namespace at the \
                 `baseline` level"
            }
        };
        f.write_str(text)
    }
}
