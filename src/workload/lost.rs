//! Finds what a change to a workload would cost its pods: a rule's value that lets a container start.

use crate::baseline::Origin;
use crate::mend::{Change, Plan};

/// The values of rules and presets that the pod of `old` gets, and for which the pod of `new` has no value at all.
pub fn values<'p>(old: &'p Plan, new: &Plan) -> Vec<&'p Change> {
    let helps_start = |line: &&Change| {
        line.field.key.field().helps_start
            && line.value.is_some()
            && matches!(line.origin, Origin::Rule(_) | Origin::Preset(_))
    };
    let is_lost = |line: &&Change| {
        let (key, Some(place)) = (&line.field.key, new.pod.place_of(&line.field)) else { return false };
        let is_mounted =
            || key.name().zip(new.pod.container(place)).is_some_and(|(path, c)| c.mount_over(path).is_some());
        // A list that the rule added to is left as its author wrote it.
        let current = new.pod.get(place, key);
        let is_replaced = match line.field.container {
            _ if !key.is_inherited() => current.is_some() && current.as_deref() != line.was.as_ref(),
            Some(_) => new.pod.effective(place, key.field()).is_some(),
            None => new.pod.containers().all(|(each, _)| new.pod.effective(each, key.field()).is_some()),
        };
        !is_replaced && !is_mounted()
    };
    old.changes.iter().chain(&old.kept.0).filter(helps_start).filter(is_lost).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baseline::Baseline;
    use crate::mend::{self, Context};
    use crate::pod::from_yaml;

    #[test]
    fn a_value_is_lost_unless_its_container_is_gone_or_has_one_of_its_own() {
        let baseline = Baseline::from_yaml(
            "rules: [{name: r, match: {images: ['db:15']}, defaults: {container: {writablePaths: [/run], securityContext: {runAsUser: 999}}}}]",
        );
        let plan = |container: &str| {
            mend::plan(
                &from_yaml(&format!("spec: {{containers: [{{{container}}}]}}")),
                &baseline,
                &Context::for_test(true, &baseline),
            )
        };
        let old = plan("name: db, image: 'db:15'");
        let lost = |new| values(&old, &plan(new)).iter().map(|line| line.field.key.to_string()).collect::<Vec<_>>();
        assert_eq!(lost("name: db, image: 'db:15.1'"), ["securityContext.runAsUser", "volumeMounts[/run]"]);
        assert_eq!(lost("name: db, image: 'db:15'"), [""; 0]);
        assert_eq!(lost("name: other, image: other"), [""; 0]);
        assert_eq!(
            lost(
                "name: db, image: 'db:16', securityContext: {runAsUser: 5}, volumeMounts: [{name: v, mountPath: /run}]"
            ),
            [""; 0]
        );
    }
}
