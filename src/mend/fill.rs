//! Applies securityContext fields, labels and annotations: first overrides and sources, then defaults.

use super::desired::{Desired, DesiredPod, DesiredValue};
use super::draft::{Draft, retry_until_no_progress};
use super::privileged;
use crate::baseline::{Origin, Rule, Setting};
use crate::finding::{Problem, Remedy};
use crate::pod::fields::{self, Merge};
use crate::pod::{Key, Place};
use crate::standards::Level;

/// Why a container does not get a default that could stop it.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    NoUser,
    NoWindowsUser,
    PodFailsAnyway,
    ContainerFailsAnyway,
}

impl Refusal {
    fn problem_and_remedy(self) -> (Problem, Remedy) {
        match self {
            Self::NoUser => (Problem::NoUser, Remedy::DeclareUser),
            Self::NoWindowsUser => (Problem::NoUser, Remedy::DeclareWindowsUser),
            Self::PodFailsAnyway => (Problem::PodFailsAnyway, Remedy::ResolvePodsFindings),
            Self::ContainerFailsAnyway => (Problem::ContainerFailsAnyway, Remedy::ResolveContainersFindings),
        }
    }
}

/// Decides whether a container gets a default.
pub(super) type Permit<'p> = &'p dyn Fn(&Desired<'_>, &Setting) -> Result<(), Refusal>;

/// Whether an `override` gives the whole of a list, so that a default must not add to it.
fn is_overridden(wanted: &Desired<'_>, setting: &Setting) -> bool {
    let overrides = |forced: &Setting| forced.key == setting.key && !matches!(forced.origin, Origin::Source(_));
    wanted.forced.iter().any(|forced| overrides(forced.setting))
}

/// All but resources and writable paths, which have steps of their own.
fn plain_values<'w, 'a>(desired: &'w [DesiredValue<'a>]) -> impl Iterator<Item = &'w DesiredValue<'a>> {
    desired
        .iter()
        .filter(|entry| entry.setting.key.resource().is_none() && !entry.setting.key.is(&fields::VOLUME_MOUNTS))
}

impl Draft<'_> {
    /// The containers that would inherit a field from the pod.
    fn inheritors<'w, 'a>(&self, desired: &'w DesiredPod<'a>, setting: &Setting) -> Vec<&'w Desired<'a>> {
        let inherits = |wanted: &&Desired<'_>| self.pod.get(wanted.place, &setting.key).is_none();
        if setting.key.is_inherited() { desired.containers.iter().filter(inherits).collect() } else { Vec::new() }
    }

    /// Applies sources and overrides.
    pub(super) fn force(&mut self, desired: &DesiredPod<'_>) {
        let mut pending: Vec<(Place, &Setting)> = Vec::new();
        for DesiredValue { setting, .. } in plain_values(&desired.pod.forced) {
            let inheritors = self.inheritors(desired, setting);
            if inheritors.iter().any(|inheritor| inheritor.skips(&setting.key)) {
                let has_own =
                    |inheritor: &Desired<'_>| inheritor.forced.iter().any(|entry| entry.setting.key == setting.key);
                let open =
                    inheritors.into_iter().filter(|inheritor| !inheritor.skips(&setting.key) && !has_own(inheritor));
                pending.extend(open.map(|inheritor| (inheritor.place, *setting)));
            } else {
                pending.push((Place::Pod, setting));
            }
        }
        for wanted in &desired.containers {
            pending.extend(plain_values(&wanted.forced).map(|entry| (wanted.place, entry.setting)));
        }

        let apply = |draft: &mut Self, place, setting: &Setting| {
            draft.outcome(place, setting, true).map_or(Ok(()), |value| draft.try_set(place, setting, &value))
        };
        let all = pending.clone();
        retry_until_no_progress(&mut pending, |&(place, setting)| apply(self, place, setting).is_ok());
        // A container that inherited the right value may have lost it when the pod's value changed, so all are tried again.
        for (place, setting) in all {
            if let Err(reason) = apply(self, place, setting) {
                self.not_set(place, setting, &reason);
            }
        }
    }

    /// Gives one container a default that it lacks.
    pub(super) fn give(&mut self, wanted: &Desired<'_>, setting: &Setting, permit: Permit<'_>) {
        let Some(value) = self.outcome(wanted.place, setting, false) else {
            return;
        };
        if let Err(refusal) = permit(wanted, setting) {
            let (problem, remedy) = refusal.problem_and_remedy();
            self.report(wanted.place, &setting.key, problem, remedy);
        } else if let Err(reason) = self.try_set(wanted.place, setting, &value) {
            self.not_set(wanted.place, setting, &reason);
        }
    }

    /// Applies every default but the non-root ones.
    pub(super) fn fill_plain_defaults(&mut self, desired: &DesiredPod<'_>, rules: &[&Rule]) {
        let mut keys: Vec<&Key> =
            desired.all().flat_map(|wanted| &wanted.defaults).map(|entry| &entry.setting.key).collect();
        keys.retain(|key| key.can_stop_any_container());
        let mut withheld = Vec::new();
        if !keys.is_empty() {
            for place in privileged::containers(&self.pod, self.cx) {
                let refused = keys.iter().filter(|key| privileged::is_withheld(&self.pod, place, key, rules));
                withheld.extend(refused.map(|key| (place, *key)));
            }
        }
        self.fill(desired, false, &|container, setting| {
            if withheld.contains(&(container.place, &setting.key)) {
                Err(Refusal::ContainerFailsAnyway)
            } else {
                Ok(())
            }
        });
    }

    /// Applies the defaults that can stop an image which runs as root, or else all the others.
    pub(super) fn fill(&mut self, desired: &DesiredPod<'_>, stops_root: bool, permit: Permit<'_>) {
        let in_turn = |entry: &&DesiredValue<'_>| entry.setting.stops_root == stops_root;
        for wanted in &desired.containers {
            for DesiredValue { setting, rank, .. } in plain_values(&wanted.defaults).filter(in_turn) {
                let left_to_pod = desired.pod.defaults.iter().any(|on_pod| {
                    on_pod.setting.key == setting.key && (on_pod.rank > *rank || on_pod.setting.value == setting.value)
                });
                // `restricted` needs ALL among the dropped capabilities, whatever an override gives.
                let adds_to_list =
                    setting.key.field().merge != Merge::Value && !setting.key.is(&fields::CAPABILITIES_DROP);
                let overridden = (self.cx.level < Level::Restricted || adds_to_list) && is_overridden(wanted, setting);
                if !left_to_pod && !overridden {
                    self.give(wanted, setting, permit);
                }
            }
        }
        for DesiredValue { setting, .. } in plain_values(&desired.pod.defaults).filter(in_turn) {
            if setting.key.field().merge == Merge::Value || !is_overridden(&desired.pod, setting) {
                self.fill_pod(desired, setting, permit);
            }
        }
    }

    /// Sets a default on the pod, or on single containers if not all that would inherit it may.
    fn fill_pod(&mut self, desired: &DesiredPod<'_>, setting: &Setting, permit: Permit<'_>) {
        let Some(value) = self.outcome(Place::Pod, setting, false) else {
            return;
        };
        let inheritors = self.inheritors(desired, setting);
        if setting.key.is_inherited() && inheritors.is_empty() {
            return;
        }
        if inheritors.iter().all(|inheritor| !inheritor.skips(&setting.key) && permit(inheritor, setting).is_ok()) {
            match self.try_set(Place::Pod, setting, &value) {
                Ok(()) => return,
                Err(reason) if !setting.stops_root => {
                    // The containers' own defaults were passed over in favour of the pod's, so they are tried now.
                    for inheritor in &inheritors {
                        let own = inheritor.defaults.iter().find(|entry| entry.setting.key == setting.key);
                        own.into_iter().for_each(|entry| self.give(inheritor, entry.setting, permit));
                    }
                    if !setting.key.is_inherited() || !self.inheritors(desired, setting).is_empty() {
                        self.not_set(Place::Pod, setting, &reason);
                    }
                    return;
                }
                Err(_) => {}
            }
        }
        for inheritor in inheritors.into_iter().filter(|inheritor| !inheritor.skips(&setting.key)) {
            self.give(inheritor, setting, permit);
        }
    }
}
