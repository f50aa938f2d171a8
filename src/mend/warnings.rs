//! Warnings about changes that were made, and that could keep a container from running.

use super::{Change, Plan};
use crate::image::official;
use crate::pod::{Container, Place, Pod, WINDOWS_ROOT, fields, text};

/// The warning for a container that has the non-root defaults and no user.
pub fn may_not_start(pod: &Pod, container: &str) -> String {
    let (user, field) =
        if pod.is_windows() { (WINDOWS_ROOT, "runAsUserName") } else { ("root or not numeric", "runAsUser") };
    // The level does not require runAsNonRoot of a pod with a user namespace.
    let risk = if pod.find(container).is_some_and(|place| pod.runs_as_non_root(place)) {
        format!("under runAsNonRoot the kubelet refuses an image whose user is {user}")
    } else {
        "an image that runs as root may need the capabilities that it loses".to_owned()
    };
    format!("container {} may not start: it declares no user, and {risk}; give it a {field}", text::name(container))
}

/// The warning for a pod that gets a user and has a claim, but no `fsGroup`.
pub fn about_volume(plan: &Plan) -> Option<String> {
    let is_claim = |source: &str| matches!(source, "persistentVolumeClaim" | "ephemeral");
    let user = plan.changes.iter().chain(&plan.kept.0).find(|change| change.field.key.is(&fields::RUN_AS_USER))?;
    let claim = plan.pod.spec.volumes.iter().find(|volume| is_claim(&volume.source))?;
    plan.pod.own(Place::Pod, &fields::FS_GROUP).is_none().then(|| {
        let volume = text::name(&claim.name);
        format!("{} may be unable to write to the volume {volume}, since the pod has no fsGroup", user.summary())
    })
}

impl Plan {
    /// The line that gives a container a field, its own or the one that it inherits.
    fn line_for(&self, place: Place, field: &'static fields::Definition) -> Option<&Change> {
        let set_at = if self.pod.own(place, field).is_some() { place } else { Place::Pod };
        let is_it = |line: &&Change| line.field.key.is(field) && self.pod.place_of(&line.field) == Some(set_at);
        self.changes.iter().chain(&self.kept.0).find(is_it)
    }

    /// Where a container's user contradicts what podmend knows of its official image.
    fn contradiction(&self, place: Place, container: &Container) -> Option<String> {
        let known = official::find(&container.image).filter(|found| found.doubts.is_empty())?.variant;
        if !known.runs_as_user {
            return None;
        }
        let usual = known.user?;
        let Some(uid) = self.pod.uid(place) else {
            let is_assumed = self.line_for(place, &fields::RUN_AS_NON_ROOT)?.assumed;
            return is_assumed.then(|| may_not_start(&self.pod, &container.name));
        };
        let origin = &self.line_for(place, &fields::RUN_AS_USER)?.origin;
        (uid != usual).then(|| {
            format!(
                "container {} may not start: {origin} gives it the UID {uid}, but the server of {} and its data have \
                 the UID {usual}",
                text::name(&container.name),
                text::name(&container.image)
            )
        })
    }

    /// A warning for each container that nothing shows to start as it is mended.
    pub fn start_warnings(&self) -> Vec<String> {
        let warning = |(place, container): (Place, &Container)| {
            if self.unverified.contains(&container.name) {
                Some(may_not_start(&self.pod, &container.name))
            } else {
                self.contradiction(place, container)
            }
        };
        self.pod.containers().filter_map(warning).collect()
    }
}
