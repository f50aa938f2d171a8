//! The risks that the evidence shows for a mended container, as findings.

use super::{Basis, Evidence, Fact, Mending, Need, phrase};
use crate::audit::image::Image;
use crate::pod::{Key, fields, text};
use crate::standards::{Finding, Kind};

fn lack(fact: &Fact, mending: &Mending) -> String {
    let Fact { need, reason, .. } = fact;
    match need {
        Need::User { .. } => {
            format!("the baseline file gives it UID {}, but {reason}", mending.mended.uid.unwrap_or_default())
        }
        Need::FsGroup(_) => format!("{reason}, and the pod has no fsGroup"),
        Need::WritablePath { .. } => format!("{reason}, but could not write there once it is mended"),
        Need::LowPort(_) => format!("{reason}, which on some nodes only root may open"),
        Need::BindCapability => format!("{reason}, and cannot start once all capabilities are dropped"),
    }
}

impl Evidence {
    /// Why a container with no UID may not start, if that is so.
    fn risk_without_user(&self, mending: &Mending, image: &Image) -> Option<Finding> {
        let name = text::name(&mending.container.name);
        let is_cleared = self.is_proved && self.user().is_none();
        let message = match (mending.basis?, self.identity.starts()) {
            _ if is_cleared => return None,
            (_, Some(true)) | (Basis::Assumption, None) => return None,
            _ if mending.mended.has_user_namespace && !mending.mended.is_non_root => {
                let message =
                    "may run as root in its user namespace, but without any capabilities, so it may not start";
                return Some(Finding::new(
                    Kind::Risk,
                    &mending.user_field,
                    message,
                    "test whether it starts with `podmend check --trial`",
                ));
            }
            (Basis::Enforcement, _) => self.identity.risk(image),
            (Basis::Assumption, _) => format!("assumeNonRoot is wrong for {name}, which {}", self.identity.risk(image)),
        };
        let remedy = match self.user().filter(|user| !user.is_guess || self.is_proved) {
            _ if self.has_failed_trial => {
                "use an image that can run as non-root; in the trial, it did not start with any UID that was tried"
                    .to_owned()
            }
            Some(user) if self.is_certain() => {
                format!("give it {} in a rule, since {}", phrase(&self.cure), user.reason)
            }
            Some(_) => format!("try {} in a rule; {}", phrase(&self.cure), self.doubts.join(", and ")),
            None => self.identity.remedy(image),
        };
        Some(Finding::new(Kind::Risk, &mending.user_field, message, remedy.trim_end_matches("; ")))
    }

    /// Why the container may not run as it is mended.
    pub fn risks(&self, mending: &Mending, image: &Image) -> Vec<Finding> {
        // A missing user comes with the whole cure as its remedy.
        let mut risks = Vec::from_iter(self.risk_without_user(mending, image));
        if risks.is_empty() {
            let facts = || self.cure.iter().filter(|fact| !fact.is_guess);
            let remedy = format!("give it {} in a rule", phrase(facts()));
            risks
                .extend(facts().map(|fact| {
                    Finding::new(Kind::Risk, mending.field(fact.need.key()), lack(fact, mending), &remedy)
                }));
        }
        risks.extend(self.obstacle.iter().map(|obstacle| {
            let remedy = "use an image that does not need that capability, or keep the workload in a namespace at the \
                `baseline` level";
            Finding::new(Kind::Risk, mending.field(Key::of(&fields::CAPABILITIES_DROP)), obstacle, remedy)
        }));
        risks.into_iter().map(|risk| risk.caused_by(Some(&mending.container.name))).collect()
    }
}
