//! Takes back what an earlier call injected, where a later webhook has made it fatal to the pod.
//!
//! A pod's author can forge the record, so a field is removed only if the pod could not run with it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::mem::discriminant;

use super::size::{OVERCOMMITTABLE, above_limit, above_pod};
use super::{Change, Context, Record, privileged};
use crate::baseline::Rule;
use crate::pod::{Place, Pod, fields};

fn exceeds_limits(pod: &Pod, name: &str) -> bool {
    pod.places().any(|place| above_limit(pod, place, name).is_some()) || above_pod(pod, pod, name).is_some()
}

/// The lines for each resource whose amounts the API server would refuse with them, and accept without.
fn fatal_sizes<'l>(pod: &Pod, lines: &[&'l Change]) -> Vec<&'l Change> {
    let mut fatal = Vec::new();
    for name in OVERCOMMITTABLE.into_iter().filter(|name| !lines.is_empty() && exceeds_limits(pod, name)) {
        let sizes = lines.iter().copied().filter(|line| line.field.key.resource().is_some_and(|(_, of)| of == name));
        if !exceeds_limits(&Record(sizes.clone().cloned().collect()).undone(pod), name) {
            fatal.extend(sizes);
        }
    }
    fatal
}

/// The lines that a container cannot have now that it is privileged or root.
fn fatal_non_root_defaults<'l>(pod: &Pod, lines: &[&'l Change]) -> Vec<&'l Change> {
    let can_stop_root = |line: &&Change| line.field.key.field().stops_root.is_some();
    let place_of_conflict = |line: &Change| {
        let place = pod.place_of(&line.field)?;
        line.field.key.conflict(pod, place, line.value.as_ref()?).map(|_| place)
    };
    let non_root_lines = lines.iter().filter(|line| line.field.key.is(&fields::RUN_AS_NON_ROOT));
    let refused_as_root: Vec<Place> = non_root_lines.filter_map(|line| place_of_conflict(line)).collect();
    let has_become_root =
        |place| pod.declares_root(place) && refused_as_root.iter().any(|&at| at == place || at == Place::Pod);
    let is_fatal =
        |line: &&Change| place_of_conflict(line).is_some() || pod.place_of(&line.field).is_some_and(has_become_root);
    lines.iter().copied().filter(can_stop_root).filter(is_fatal).collect()
}

/// The lines of each writable path at which a later webhook has put a mount of its own. Two at one path are invalid.
fn fatal_mounts<'l>(pod: &Pod, lines: &[&'l Change]) -> Vec<&'l Change> {
    let volume_if_doubled = |line: &&'l Change| {
        let path = line.field.key.is(&fields::VOLUME_MOUNTS).then(|| line.field.key.name())??;
        let mounts = &pod.container(pod.place_of(&line.field)?)?.volume_mounts;
        mounts.iter().filter(|mount| mount.mount_path == path).nth(1).and(line.value.as_ref()?.as_str())
    };
    let volumes: HashSet<&str> = lines.iter().filter_map(volume_if_doubled).collect();
    let is_about_one = |line: &&Change| {
        let volume = line.value.as_ref().and_then(|value| value.as_str()).or(line.field.key.name());
        line.field.key.field().section.is_list() && volume.is_some_and(|volume| volumes.contains(volume))
    };
    lines.iter().copied().filter(is_about_one).collect()
}

/// The pod without its fatal lines, and those lines, which leave `kept`. The plan then sets what still fits.
pub(super) fn undo_fatal_changes<'p>(
    pod: &'p Pod,
    kept: &mut Record,
    rules: &[&Rule],
    cx: &Context<'_>,
) -> (Cow<'p, Pod>, Record) {
    let can_be_undone = |line: &&Change| {
        line.value.as_ref().is_some_and(|value| line.was.iter().all(|was| discriminant(was) == discriminant(value)))
    };
    let lines: Vec<&Change> = kept.0.iter().filter(can_be_undone).collect();
    let fatal = [
        fatal_sizes(pod, &lines),
        fatal_non_root_defaults(pod, &lines),
        fatal_mounts(pod, &lines),
        privileged::inherited_defaults(pod, &lines, rules, cx),
    ];
    let mut taken = HashSet::new();
    let fatal = Record(fatal.into_iter().flatten().filter(|line| taken.insert(line.field.clone())).cloned().collect());
    kept.0.retain(|line| !taken.contains(&line.field));
    (fatal.undone(pod), fatal)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    fn taken_back(record: &str, spec: &str) -> Vec<String> {
        let pod = from_yaml(&format!("spec: {{{spec}}}"));
        let cx = Context::for_test(true, &crate::baseline::Baseline::built_in());
        undo_fatal_changes(&pod, &mut Record::parse(record), &[], &cx).1.0.iter().map(Change::summary).collect()
    }

    #[test]
    fn a_request_is_taken_back_only_if_that_saves_the_pod() {
        let spec = "resources: {requests: {cpu: 1}}, containers: [
            {name: a, resources: {requests: {cpu: 200m}}}, {name: late, resources: {requests: {cpu: 850m}}}]";
        let line = "containers[a].resources.requests.cpu=200m";
        assert_eq!(taken_back(&format!("{line} (defaults)"), spec), [line]);
        assert!(taken_back(&format!("{line} (rule r, was 500m)"), spec).is_empty());
    }

    #[test]
    fn a_forged_record_takes_nothing_from_a_valid_pod_and_puts_nothing_odd_in() {
        let spec = "resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi}}, containers: [{name: a}]";
        assert!(taken_back("resources.limits.hugepages-2Mi=4Mi (defaults)", spec).is_empty());
        let spec = "securityContext: {runAsUser: 0, runAsNonRoot: true}, containers: [{name: a}]";
        assert_eq!(taken_back("securityContext.runAsNonRoot=true (defaults)", spec).len(), 1);
        assert!(taken_back("securityContext.runAsNonRoot=true (defaults, was foo)", spec).is_empty());
    }
}
