//! The Pod Security Standards, by level and version.

mod check;
mod checks;
mod evaluation;
pub mod rule;
mod version;
mod violation;

use serde_json::Value;

pub use check::Check;
pub use checks::ALL as CHECKS;
pub use version::{Level, Version};
pub use violation::{Identity, Violation};

use crate::pod::{Container, Key, List, Place, Pod};
use evaluation::Evaluation;

/// Every field that keeps a pod from a level.
pub fn check(pod: &Pod, level: Level, version: Version) -> Vec<Violation> {
    let mut violations = Vec::new();
    for check in CHECKS {
        Evaluation { pod, level, version, check, violations: &mut violations }.run();
    }
    violations
}

/// How one field with this value, or with none, violates a level in a pod that has nothing else.
pub fn check_field(on_pod: bool, key: &Key, value: Option<&Value>, level: Level, version: Version) -> Vec<Violation> {
    let mut pod = Pod::default();
    pod.spec.containers.push(Container::default());
    pod.set(if on_pod { Place::Pod } else { Place::Container(List::Regular, 0) }, key, value.cloned());
    let mut violations = check(&pod, level, version);
    violations.retain(|violation| violation.field == Some(key.field()) && violation.path.container.is_none() == on_pod);
    violations
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    #[test]
    fn a_bare_pod_lacks_four_fields() {
        let pod = from_yaml("spec: {containers: [{name: db}]}");
        let lines: Vec<_> = check(&pod, Level::Restricted, Version::LATEST).iter().map(Violation::line).collect();
        assert_eq!(
            lines,
            [
                "containers[db].securityContext.runAsNonRoot: restricted requires true",
                "containers[db].securityContext.allowPrivilegeEscalation: restricted requires false",
                "containers[db].securityContext.capabilities.drop: restricted requires dropping ALL",
                "securityContext.seccompProfile.type: restricted requires RuntimeDefault or Localhost",
            ]
        );
        assert_eq!(check(&pod, Level::Baseline, Version::LATEST), []);
    }
}
