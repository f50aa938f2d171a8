//! No gamble without a gain: which containers get the defaults that would stop an image that runs as root.

use std::collections::BTreeSet;

use super::Record;
use super::desired::{Desired, DesiredPod};
use super::draft::Draft;
use super::fill::Refusal;
use crate::baseline::Setting;
use crate::pod::{Place, fields};
use crate::standards::{self, Finding, Level, Version};

const NO_USER: Refusal = (
    "withheld: the container declares no non-root user",
    "give it a `runAsUser`, or `assumeNonRoot` if its image's user is a number",
);
const NO_WINDOWS_USER: Refusal = (NO_USER.0, "give it a `windowsOptions.runAsUserName`, such as ContainerUser");
const NO_GAIN: Refusal =
    ("withheld: it could stop the container, and the pod would still fail", "resolve the pod's other findings first");

/// What the gambles came to.
pub(super) struct Outcome {
    /// What keeps the pod from its level even if every container gets them.
    pub blockers: Vec<Finding>,
    /// The containers that got them only because the namespace enforces.
    pub unverified: Vec<String>,
}

/// Whether `restricted` asks for a field at this version. An old or a relaxed one asks for less.
fn is_required(setting: &Setting, version: Version, own_users: bool) -> bool {
    setting.key.field().stops_root.is_some_and(|stops| {
        let is_waived = stops.waived_in_user_namespace && own_users && version >= Version::USER_NAMESPACES;
        version >= Version(stops.required_since) && !is_waived
    })
}

impl Draft<'_> {
    fn violations(&self) -> Vec<Finding> {
        standards::check(&self.pod, self.cx.level, self.cx.version)
    }

    pub(super) fn apply_non_root_defaults(&mut self, desired: &DesiredPod<'_>, kept: &Record) -> Outcome {
        let (cx, start) = (self.cx, self.mark());
        let own_users = self.pod.spec.host_users == Some(false);
        let places = |test: &dyn Fn(Place) -> bool| {
            let places = desired.containers.iter().map(|wanted| wanted.place);
            places.filter(|&place| test(place)).collect::<BTreeSet<_>>()
        };
        // An earlier call's assumption does not become the author's word.
        let assumed: BTreeSet<_> =
            kept.0.iter().filter(|line| line.assumed).filter_map(|line| self.pod.place_of(&line.field)).collect();
        let is_assumed = |place| {
            assumed.contains(&if self.pod.own(place, &fields::RUN_AS_NON_ROOT).is_some() { place } else { Place::Pod })
        };
        let declared =
            places(&|place| self.pod.declares_non_root(place) && (self.pod.declares_user(place) || !is_assumed(place)));
        let root = places(&|place| self.pod.declares_root(place));
        let is_verified = |wanted: &Desired<'_>| {
            declared.contains(&wanted.place) || wanted.assume_non_root && !root.contains(&wanted.place)
        };
        let no_user = if self.pod.is_windows() { NO_WINDOWS_USER } else { NO_USER };
        let is_needed =
            |setting: &Setting| cx.level == Level::Restricted && is_required(setting, cx.version, own_users);

        // First as if the level were enforced. That decides the verdict, and is usually the answer too.
        self.fill(desired, true, &|wanted, setting| {
            if is_verified(wanted) || is_needed(setting) { Ok(()) } else { Err(no_user) }
        });
        let blockers = self.violations();
        if !blockers.is_empty() {
            // What the first pass could not set is already among the blockers.
            let causes: BTreeSet<_> = blockers.iter().filter_map(|b| self.pod.find(b.container.as_ref()?)).collect();
            self.rewind(start);
            self.fill(desired, true, &|wanted, _| {
                if declared.contains(&wanted.place) && !causes.contains(&wanted.place) { Ok(()) } else { Err(NO_GAIN) }
            });
        } else if !cx.enforced && !desired.containers.iter().all(is_verified) {
            self.rewind(start);
            self.fill(desired, true, &|wanted, _| if is_verified(wanted) { Ok(()) } else { Err(no_user) });
            let assumes =
                desired.containers.iter().any(|wanted| is_verified(wanted) && !declared.contains(&wanted.place));
            if assumes && !self.violations().is_empty() {
                self.rewind(start);
                self.fill(desired, true, &|wanted, _| match (declared.contains(&wanted.place), is_verified(wanted)) {
                    (true, _) => Ok(()),
                    (false, true) => Err(NO_GAIN),
                    (false, false) => Err(no_user),
                });
            }
        }

        let mut unverified = Vec::new();
        for wanted in desired.containers.iter().filter(|wanted| !declared.contains(&wanted.place)) {
            let inherits = self.pod.own(wanted.place, &fields::RUN_AS_NON_ROOT).is_none();
            let name = self.pod.container(wanted.place).map(|container| container.name.clone());
            let mut gambled = false;
            for (place, change) in self.since(start) {
                if *place == wanted.place || *place == Place::Pod && inherits {
                    change.assumed |= change.field.key.is(&fields::RUN_AS_NON_ROOT);
                    gambled = true;
                }
            }
            unverified.extend(name.filter(|_| gambled && !is_verified(wanted)));
        }
        Outcome { blockers, unverified }
    }
}
