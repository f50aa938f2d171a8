//! Applies securityContext fields, labels and annotations in the order of their strength.

use super::desired::{Wanted, Wish, Wishes};
use super::draft::{Draft, until_stuck};
use crate::baseline::{Origin, Setting};
use crate::pod::Place;
use crate::standards::{Kind, Level};

/// Why a container does not get a default that could stop it: a message and a remedy.
pub(super) type Refusal = (&'static str, &'static str);

/// Decides whether a container gets a default.
pub(super) type Permit<'p> = &'p dyn Fn(&Wanted<'_>, &Setting) -> Result<(), Refusal>;

fn without_resources<'w, 'a>(wishes: &'w [Wish<'a>]) -> impl Iterator<Item = &'w Wish<'a>> {
    wishes.iter().filter(|wish| wish.setting.key.resource().is_none())
}

impl Draft<'_> {
    /// The containers that would inherit a field from the pod.
    fn heirs<'w, 'a>(&self, wishes: &'w Wishes<'a>, setting: &Setting) -> Vec<&'w Wanted<'a>> {
        let inherits = |wanted: &&Wanted<'_>| self.pod.get(wanted.place, &setting.key).is_none();
        if setting.key.is_inherited() { wishes.containers.iter().filter(inherits).collect() } else { Vec::new() }
    }

    /// Applies sources and overrides.
    pub(super) fn force(&mut self, wishes: &Wishes<'_>) {
        let mut pending: Vec<(Place, &Setting)> = Vec::new();
        for Wish { setting, .. } in without_resources(&wishes.pod.forced) {
            let heirs = self.heirs(wishes, setting);
            if heirs.iter().any(|heir| heir.skips(&setting.key)) {
                let has_own = |heir: &Wanted<'_>| heir.forced.iter().any(|wish| wish.setting.key == setting.key);
                let open = heirs.into_iter().filter(|heir| !heir.skips(&setting.key) && !has_own(heir));
                pending.extend(open.map(|heir| (heir.place, *setting)));
            } else {
                pending.push((Place::Pod, setting));
            }
        }
        for wanted in &wishes.containers {
            pending.extend(without_resources(&wanted.forced).map(|wish| (wanted.place, wish.setting)));
        }

        let apply = |draft: &mut Self, place, setting: &Setting| {
            draft.outcome(place, setting, true).map_or(Ok(()), |value| draft.try_set(place, setting, &value))
        };
        let all = pending.clone();
        until_stuck(&mut pending, |&(place, setting)| apply(self, place, setting).is_ok());
        // A container that seemed to inherit the right value may have lost it to a later change of the pod's.
        for (place, setting) in all {
            if let Err(reason) = apply(self, place, setting) {
                self.not_set(place, setting, &reason);
            }
        }
    }

    /// Gives one container a default that it lacks.
    pub(super) fn give(&mut self, wanted: &Wanted<'_>, setting: &Setting, permit: Permit<'_>) {
        let Some(value) = self.outcome(wanted.place, setting, false) else {
            return;
        };
        if let Err((message, remedy)) = permit(wanted, setting) {
            self.report(Kind::Withheld, wanted.place, &setting.key, message.to_owned(), remedy);
        } else if let Err(reason) = self.try_set(wanted.place, setting, &value) {
            self.not_set(wanted.place, setting, &reason);
        }
    }

    /// Applies the defaults that are gambles, or else those that are not.
    pub(super) fn fill(&mut self, wishes: &Wishes<'_>, gambles: bool, permit: Permit<'_>) {
        let in_turn = |wish: &&Wish<'_>| wish.setting.gamble == gambles;
        for wanted in &wishes.containers {
            for Wish { setting, rank, .. } in without_resources(&wanted.defaults).filter(in_turn) {
                let left_to_pod = wishes.pod.defaults.iter().any(|on_pod| {
                    on_pod.setting.key == setting.key && (on_pod.rank > *rank || on_pod.setting.value == setting.value)
                });
                // An override gives the whole list of dropped capabilities, unless the level needs ALL in it.
                let overrides = |forced: &Wish<'_>| {
                    forced.setting.key == setting.key && !matches!(forced.setting.origin, Origin::Source(_))
                };
                let overridden = self.cx.level < Level::Restricted && wanted.forced.iter().any(overrides);
                if !left_to_pod && !overridden {
                    self.give(wanted, setting, permit);
                }
            }
        }
        for Wish { setting, .. } in without_resources(&wishes.pod.defaults).filter(in_turn) {
            self.fill_pod(wishes, setting, permit);
        }
    }

    /// Sets a default on the pod, or on single containers if not all that would inherit it may.
    fn fill_pod(&mut self, wishes: &Wishes<'_>, setting: &Setting, permit: Permit<'_>) {
        let Some(value) = self.outcome(Place::Pod, setting, false) else {
            return;
        };
        let heirs = self.heirs(wishes, setting);
        if setting.key.is_inherited() && heirs.is_empty() {
            return;
        }
        if heirs.iter().all(|heir| !heir.skips(&setting.key) && permit(heir, setting).is_ok()) {
            match self.try_set(Place::Pod, setting, &value) {
                Ok(()) => return,
                Err(reason) if !setting.gamble => {
                    // The containers' own defaults, which stood back for the pod's, may still do.
                    for heir in &heirs {
                        let own = heir.defaults.iter().find(|wish| wish.setting.key == setting.key);
                        own.into_iter().for_each(|wish| self.give(heir, wish.setting, permit));
                    }
                    if !setting.key.is_inherited() || !self.heirs(wishes, setting).is_empty() {
                        self.not_set(Place::Pod, setting, &reason);
                    }
                    return;
                }
                Err(_) => {}
            }
        }
        for heir in heirs.into_iter().filter(|heir| !heir.skips(&setting.key)) {
            self.give(heir, setting, permit);
        }
    }
}
