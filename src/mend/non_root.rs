//! Decides which containers get the non-root defaults.
//!
//! Those are `runAsNonRoot: true`, `allowPrivilegeEscalation: false` and dropping all capabilities. Each can stop an
//! image that runs as root. A container gets them if it is known not to be root, or if the pod would be refused
//! without them anyway.

use std::collections::BTreeSet;

use super::Record;
use super::desired::DesiredPod;
use super::draft::{Draft, Mark};
use super::fill::Refusal;
use crate::baseline::Setting;
use crate::finding::Finding;
use crate::pod::{Place, fields};
use crate::standards::{self, Level, Version};

pub(super) struct Remaining {
    /// What keeps the pod from its level even if every container gets the non-root defaults.
    pub blockers: Vec<Finding>,
    /// The containers that got them only because the namespace enforces.
    pub unverified: Vec<String>,
}

/// What is known about the users of a pod's containers.
struct Users {
    /// The containers whose spec says that they are not root.
    declared: BTreeSet<Place>,
    /// The others for which `assumeNonRoot` holds, unless their spec says that they are root.
    assumed: BTreeSet<Place>,
    /// Why the remaining containers do not get the defaults.
    refusal: Refusal,
}

impl Users {
    fn is_non_root(&self, place: Place) -> bool {
        self.declared.contains(&place) || self.assumed.contains(&place)
    }

    fn permit_if_non_root(&self, place: Place) -> Result<(), Refusal> {
        if self.is_non_root(place) { Ok(()) } else { Err(self.refusal) }
    }
}

/// Whether `restricted` requires a field. An older version requires less, and so does one that knows user namespaces.
fn is_required(setting: &Setting, version: Version, has_user_namespace: bool) -> bool {
    setting.key.field().stops_root.is_some_and(|stops| {
        let is_waived = stops.waived_in_user_namespace && has_user_namespace && version >= Version::USER_NAMESPACES;
        version >= Version(stops.required_since) && !is_waived
    })
}

impl Draft<'_> {
    fn violations(&self) -> Vec<Finding> {
        standards::check(&self.pod, self.cx.level, self.cx.version).into_iter().map(Finding::from).collect()
    }

    fn users(&self, desired: &DesiredPod<'_>, kept: &Record) -> Users {
        let pod = &self.pod;
        // On reinvocation, a runAsNonRoot that podmend injected on an assumption must not count as the author's.
        let injected: BTreeSet<Place> =
            kept.0.iter().filter(|line| line.assumed).filter_map(|line| pod.place_of(&line.field)).collect();
        let refusal = if pod.is_windows() { Refusal::NoWindowsUser } else { Refusal::NoUser };
        let mut users = Users { declared: BTreeSet::new(), assumed: BTreeSet::new(), refusal };
        for container in &desired.containers {
            let place = container.place;
            let set_at = if pod.own(place, &fields::RUN_AS_NON_ROOT).is_some() { place } else { Place::Pod };
            if pod.declares_non_root(place) && (pod.declares_user(place) || !injected.contains(&set_at)) {
                users.declared.insert(place);
            } else if container.assume_non_root && !pod.declares_root(place) {
                users.assumed.insert(place);
            }
        }
        users
    }

    /// Undoes an earlier attempt, and applies the non-root defaults wherever `permit` allows.
    fn refill(
        &mut self,
        start: Mark,
        desired: &DesiredPod<'_>,
        permit: impl Fn(Place, &Setting) -> Result<(), Refusal>,
    ) {
        self.rewind(start);
        self.fill(desired, true, &|container, setting| permit(container.place, setting));
    }

    /// Every container gets what the level requires, since Pod Security would refuse the pod otherwise.
    fn fill_as_enforced(&mut self, start: Mark, desired: &DesiredPod<'_>, users: &Users) {
        let cx = self.cx;
        let has_user_namespace = self.pod.spec.host_users == Some(false);
        self.refill(start, desired, |place, setting| {
            let is_needed = cx.level == Level::Restricted && is_required(setting, cx.version, has_user_namespace);
            if is_needed { Ok(()) } else { users.permit_if_non_root(place) }
        });
    }

    /// The pod fails its level anyway, so only the containers that declare a user and block nothing get them.
    fn fill_blocked(&mut self, start: Mark, desired: &DesiredPod<'_>, users: &Users, blockers: &[Finding]) {
        let causes: BTreeSet<Place> = blockers.iter().filter_map(|b| self.pod.find(b.container.as_ref()?)).collect();
        self.refill(start, desired, |place, _| {
            if users.declared.contains(&place) && !causes.contains(&place) {
                Ok(())
            } else {
                Err(Refusal::PodFailsAnyway)
            }
        });
    }

    /// Nothing forces a risk. `assumeNonRoot` is itself a risk, so it counts only if the pod then meets its level.
    fn fill_unenforced(&mut self, start: Mark, desired: &DesiredPod<'_>, users: &Users) {
        self.refill(start, desired, |place, _| users.permit_if_non_root(place));
        if !users.assumed.is_empty() && !self.violations().is_empty() {
            self.refill(start, desired, |place, _| {
                if users.assumed.contains(&place) {
                    Err(Refusal::PodFailsAnyway)
                } else {
                    users.permit_if_non_root(place)
                }
            });
        }
    }

    /// Marks the `runAsNonRoot` that a container got as assumed. Says whether it got any non-root default.
    fn mark_as_assumed(&mut self, start: Mark, container: Place) -> bool {
        let inherits = self.pod.own(container, &fields::RUN_AS_NON_ROOT).is_none();
        let mut got_any = false;
        for (place, change) in self.since(start) {
            if *place == container || *place == Place::Pod && inherits {
                change.assumed |= change.field.key.is(&fields::RUN_AS_NON_ROOT);
                got_any = true;
            }
        }
        got_any
    }

    pub(super) fn apply_non_root_defaults(&mut self, desired: &DesiredPod<'_>, kept: &Record) -> Remaining {
        let start = self.mark();
        let users = self.users(desired, kept);
        let places = || desired.containers.iter().map(|container| container.place);

        // The verdict always comes from the pod as it would be under enforcement. Usually that is the result too.
        self.fill_as_enforced(start, desired, &users);
        let blockers = self.violations();
        if !blockers.is_empty() {
            self.fill_blocked(start, desired, &users, &blockers);
        } else if !self.cx.enforced && !places().all(|place| users.is_non_root(place)) {
            self.fill_unenforced(start, desired, &users);
        }

        let mut unverified = Vec::new();
        for place in places().filter(|place| !users.declared.contains(place)) {
            if self.mark_as_assumed(start, place) && !users.assumed.contains(&place) {
                unverified.extend(self.pod.container(place).map(|container| container.name.clone()));
            }
        }
        Remaining { blockers, unverified }
    }
}
