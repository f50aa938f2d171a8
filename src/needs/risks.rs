//! The risks that the evidence shows for a mended container, as findings.

use super::{Basis, Fact, Loss, Need, Needs, ObservedContainer, PlannedContainer, Source, Tried, phrase};
use crate::finding::{Finding, Id, Problem, Remedy};
use crate::image::Image;
use crate::pod::{Key, fields, text};

const SEE_VOLUME: &str = "run `podmend check --suggest --inspect` on its namespace while a pod mounts the claim. That \
    shows whether it needs an fsGroup, and whether one would do harm";

fn lack(fact: &Fact, planned: &PlannedContainer) -> String {
    let Fact { need, reason, .. } = fact;
    match need {
        Need::User { .. } => {
            format!("the baseline file gives it UID {}, but {reason}", planned.mended.uid.unwrap_or_default())
        }
        Need::FsGroup(_) => format!("{reason}, and the pod has no fsGroup"),
        Need::WritablePath { .. } => format!("{reason}, but could not write there once it is mended"),
        Need::LowPort(_) => format!("{reason}, which on some nodes only root may open"),
        Need::BindCapability => format!("{reason}, and cannot start once all capabilities are dropped"),
        Need::Removal => format!("the baseline file gives it another user, but {reason}"),
    }
}

impl Needs {
    /// The remedy that gives it these settings, unless it is to be removed.
    fn give<'a>(&self, facts: impl Iterator<Item = &'a Fact>, reason: Option<String>) -> Remedy {
        let settings = phrase(facts.filter(|fact| fact.need != Need::Removal));
        if self.is_to_be_removed() {
            Remedy::RemoveChown { settings }
        } else {
            Remedy::GiveSettings { settings, reason }
        }
    }

    /// Why a container with no UID may not start, if that is so.
    fn risk_without_user(&self, container: &ObservedContainer, image: &Image) -> Option<Finding> {
        let planned = &container.planned;
        let is_cleared = self.is_proved && self.user().is_none() && !self.is_to_be_removed();
        let problem = match (planned.basis?, self.identity.starts()) {
            _ if is_cleared => return None,
            (_, Some(true)) | (Basis::Assumption, None) => return None,
            _ if planned.mended.has_user_namespace && !planned.mended.is_non_root => {
                return Some(Finding::new(&planned.user_field, Problem::RootWithoutCapabilities, Remedy::RunTrial));
            }
            (Basis::Enforcement, _) => Problem::MayBeRoot { evidence: self.identity.risk(image) },
            (Basis::Assumption, _) => Problem::WrongAssumption {
                container: text::name(&planned.container.name).into_owned(),
                evidence: self.identity.risk(image),
            },
        };
        let remedy = match (&container.seen.trial, self.user().filter(|user| !user.is_guess || self.is_proved)) {
            (Some(Tried::Failed { is_in_copier: true, .. }), _) => Remedy::MountOwnVolume,
            (Some(Tried::Failed { .. }), _) => Remedy::UseNonRootImage,
            (_, Some(user)) if self.is_certain() => self.give(self.unmet.iter(), Some(user.reason.clone())),
            (_, Some(_)) => Remedy::TrySettings { settings: phrase(&self.unmet), doubts: self.doubts.clone() },
            (_, None) if self.is_to_be_removed() => self.give(self.unmet.iter(), None),
            (_, None) => Remedy::FollowEvidence(self.identity.remedy(image)),
        };
        Some(Finding::new(&planned.user_field, problem, remedy))
    }

    fn risk_in_log(&self, ObservedContainer { planned, seen }: &ObservedContainer) -> Option<Finding> {
        let (pod, line) = seen.permission_error.as_ref()?;
        let evidence = format!(
            "podmend has changed its user, and in the pod {} it has logged a {}",
            text::name(pod),
            super::log::describe_error(line)
        );
        let mut needed = self.unmet.iter().filter(|fact| fact.source == Source::Log).peekable();
        let remedy = if needed.peek().is_some() { self.give(needed, None) } else { Remedy::RestoreAccess };
        Some(Finding::new(
            &planned.user_field,
            Problem::ShownByEvidence { id: Id::PERMISSION_DENIED, evidence },
            remedy,
        ))
    }

    /// Why the container may not do its work as it is mended. `accepted` has the IDs that an exception names.
    pub fn risks(&self, container: &ObservedContainer, image: &Image, accepted: &[String]) -> Vec<Finding> {
        let planned = &container.planned;
        // A missing user comes with every other need in its remedy.
        let mut risks = Vec::from_iter(self.risk_without_user(container, image));
        if risks.iter().all(|risk| accepted.iter().any(|id| id == risk.id().name)) {
            let has_user_risk = !risks.is_empty();
            let is_told = |fact: &Fact| fact.source == Source::Log || has_user_risk && Some(fact) == self.user();
            let facts = || self.unmet.iter().filter(|fact| !fact.is_guess);
            for fact in facts().filter(|fact| !is_told(fact)) {
                let problem = Problem::ShownByEvidence { id: fact.source.finding(), evidence: lack(fact, planned) };
                let remedy = match fact.source {
                    Source::UnseenVolume => Remedy::FollowEvidence(SEE_VOLUME.to_owned()),
                    _ => self.give(facts(), None),
                };
                risks.push(Finding::new(&planned.field(fact.need.key()), problem, remedy));
            }
        }
        // Once the plan has changed, the running pod's log is about other settings.
        if container.seen.runs_as(planned) {
            risks.extend(self.risk_in_log(container));
        }
        for loss in &self.losses {
            let field = match loss {
                Loss::NotExecutable(_) | Loss::NoDataDirectory { .. } => planned.user_field.clone(),
                _ => planned.field(Key::of(&fields::FS_GROUP)),
            };
            risks.push(Finding::new(&field, loss.problem(), Remedy::FollowEvidence(loss.remedy())));
        }
        if let Some(evidence) = self.obstacle.clone() {
            let problem = Problem::ShownByEvidence { id: Id::NEEDS_CAPABILITY, evidence };
            let field = planned.field(Key::of(&fields::CAPABILITIES_DROP));
            risks.push(Finding::new(&field, problem, Remedy::UseImageWithoutCapability));
        }
        risks.into_iter().map(|risk| risk.caused_by(Some(&planned.container.name))).collect()
    }
}
