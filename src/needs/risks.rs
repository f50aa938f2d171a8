//! The risks that the evidence shows for a mended container, as findings.

use super::{Basis, Fact, Loss, Need, Needs, PlannedContainer, phrase};
use crate::finding::{Finding, Problem, Remedy};
use crate::image::Image;
use crate::pod::{Key, fields, text};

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
    }
}

impl Needs {
    /// Why a container with no UID may not start, if that is so.
    fn risk_without_user(&self, planned: &PlannedContainer, image: &Image) -> Option<Finding> {
        let is_cleared = self.is_proved && self.user().is_none();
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
        let settings = phrase(&self.unmet);
        let remedy = match self.user().filter(|user| !user.is_guess || self.is_proved) {
            _ if self.has_failed_trial => Remedy::UseNonRootImage,
            Some(user) if self.is_certain() => Remedy::GiveSettings { settings, reason: Some(user.reason.clone()) },
            Some(_) => Remedy::TrySettings { settings, doubts: self.doubts.clone() },
            None => Remedy::FollowEvidence(self.identity.remedy(image)),
        };
        Some(Finding::new(&planned.user_field, problem, remedy))
    }

    /// Why the container may not run as it is mended.
    pub fn risks(&self, planned: &PlannedContainer, image: &Image) -> Vec<Finding> {
        // A missing user comes with every other need in its remedy.
        let mut risks = Vec::from_iter(self.risk_without_user(planned, image));
        if risks.is_empty() {
            let facts = || self.unmet.iter().filter(|fact| !fact.is_guess);
            for fact in facts() {
                let problem = Problem::UnmetNeed { evidence: lack(fact, planned) };
                let remedy = Remedy::GiveSettings { settings: phrase(facts()), reason: None };
                risks.push(Finding::new(&planned.field(fact.need.key()), problem, remedy));
            }
        }
        for loss in &self.losses {
            let evidence = loss.to_string();
            let problem = match loss {
                Loss::FsGroupIgnored { .. } => Problem::FsGroupIgnored { evidence },
                Loss::FsGroupOpensFiles { .. } => Problem::FsGroupOpensFiles { evidence },
            };
            let field = planned.field(Key::of(&fields::FS_GROUP));
            risks.push(Finding::new(&field, problem, Remedy::FollowEvidence(loss.remedy())));
        }
        if let Some(evidence) = self.obstacle.clone() {
            let field = planned.field(Key::of(&fields::CAPABILITIES_DROP));
            risks.push(Finding::new(&field, Problem::NeedsCapability { evidence }, Remedy::UseImageWithoutCapability));
        }
        risks.into_iter().map(|risk| risk.caused_by(Some(&planned.container.name))).collect()
    }
}
