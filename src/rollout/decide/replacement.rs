//! Judges the pod that a dry run gives in place of a running one.

use super::risk;
use super::snapshot::Snapshot;
use crate::baseline::short_hash;
use crate::live::{Assessment, LivePod};
use crate::mend::{Change, Record};
use crate::namespace::hold::Hold;
use crate::pod::{Container, Place, Pod, names, text};
use crate::standards;
use crate::workload::ratchet;

/// What the installed podmend has given a pod, as the hold that a failure of that pod would leave.
pub fn hold_for(admitted: &Pod) -> Hold {
    let mut changes: Vec<String> = Record::of(admitted).0.iter().map(Change::summary).collect();
    changes.sort();
    Hold {
        baseline: Some(admitted.annotation(names::CONFIG_HASH).unwrap_or_default().to_owned()),
        changes: Some(short_hash(changes.join("\n").as_bytes())),
    }
}

/// What speaks against the pod that a dry run gave.
pub fn fault(snapshot: Snapshot<'_>, live: &LivePod, old: &Assessment, new: &Assessment) -> Option<String> {
    let has_other_image = |(_, container): &(Place, &Container)| {
        let before = old.pod.find(&container.name).and_then(|place| old.pod.container(place));
        before.is_some_and(|before| before.image != container.image)
    };
    if let Some((_, container)) = new.pod.containers().find(has_other_image) {
        let name = text::name(&container.name);
        return Some(format!(
            "its replacement would also change the image of {name} to {}",
            text::name(&container.image)
        ));
    }
    let cx = snapshot.context(live);
    // The dry run passes for a user who is exempt from Pod Security, and the owner's controller is not.
    let enforced = snapshot.policy().enforced_level();
    if let Some(violation) = enforced.and_then(|level| standards::check(&new.pod, level, cx.version).pop()) {
        return Some(format!("Pod Security would refuse its replacement: {}", violation.line()));
    }
    let violations = |pod| Vec::from_iter(standards::check(pod, cx.level, cx.version).into_iter().map(Into::into));
    if let Some(added) = ratchet::added(&violations(&new.pod), &violations(&old.pod)).first() {
        return Some(format!("its replacement would have a new Pod Security violation: {}", added.line()));
    }
    const CHECK: &str = "check that podmend is running and uses this baseline file";
    if new.stale.len() >= old.stale.len() {
        return Some(format!("its replacement would not be mended in a dry run; {CHECK}"));
    }
    // The verdict is about what this baseline gives, and says nothing about other values.
    let unjudged = new.stale.iter().find(|stale| risk::can_stop_container(stale, new))?;
    Some(format!("its replacement would differ from what was checked, in {}; {CHECK}", unjudged.change().field))
}

#[cfg(test)]
mod tests {
    use super::super::fixture::Fixture;
    use super::*;
    use crate::baseline::Baseline;
    use crate::mend;

    fn admitted(fixture: &Fixture, baseline: &str) -> Pod {
        let baseline = Baseline::from_yaml(baseline);
        let live = &fixture.pods[0];
        let mut plan = mend::plan(&live.view(), &baseline, &fixture.snapshot().context(live));
        plan.annotate(&baseline.hash);
        plan.pod
    }

    fn with_user(uid: u32) -> String {
        format!("defaults: {{container: {{securityContext: {{runAsUser: {uid}}}}}}}")
    }

    #[test]
    fn a_hold_is_outdated_only_by_an_edit_that_reaches_the_pod() {
        let fixture = Fixture::workload("StatefulSet", "", "", 1);
        let failed = hold_for(&admitted(&fixture, &with_user(5)));
        let is_outdated = |baseline: &str| failed.is_outdated_by(&hold_for(&admitted(&fixture, baseline)));
        assert!(is_outdated(&with_user(6)));
        assert!(!is_outdated(&format!("{}\npresets: [mysql-operator]", with_user(5))));
        assert!(!is_outdated(&format!("rules: [{{name: moved, {}}}]", with_user(5))));
    }

    #[test]
    fn a_user_that_was_not_checked_is_a_fault() {
        let mut fixture = Fixture::workload("StatefulSet", "", "", 1);
        fixture.baseline = Baseline::from_yaml(&with_user(999));
        let fault = |installed: &str| {
            let snapshot = fixture.snapshot();
            let pod = admitted(&fixture, installed);
            let mut new = fixture.pods[0].clone();
            new.metadata.annotations = Some(pod.metadata.annotations);
            new.spec = pod.spec;
            fault(snapshot, &fixture.pods[0], &snapshot.assess(&fixture.pods[0]), &snapshot.assess(&new))
        };
        assert_eq!(fault(&with_user(999)), None);
        assert!(fault(&with_user(5)).unwrap().contains("was checked, in containers[db].securityContext.runAsUser"));
    }
}
