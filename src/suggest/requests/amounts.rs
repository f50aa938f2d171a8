//! From what a container has used to an amount that a person would write.

use super::fit::Requests;
use crate::pod::Quantity;
use crate::sizing::Resource;

/// A memory request is this much above the peak. CPU needs no headroom, since a shortage of it ends no container.
const MEMORY_HEADROOM: f64 = 1.2;
/// A request that the baseline file already gives is raised only once this many times as much is needed.
const RAISE_AT: f64 = 1.2;
/// And for CPU, only once this many cores more are needed. The use of an idle container jumps about.
const CPU_NOISE: f64 = 0.02;
/// A smaller request is offered only for one that is more than this many times too large.
const LOWER_AT: i64 = 2;

/// The amounts that are suggested, in rising order. The first is that of the built-in baseline.
pub(super) fn round_amounts(resource: Resource) -> Vec<Quantity> {
    match resource {
        Resource::Cpu => (0..5)
            .flat_map(|power| {
                [10, 15, 20, 25, 30, 40, 50, 60, 80].map(|step| Quantity::millis(step * 10_i64.pow(power)))
            })
            .collect(),
        Resource::Memory => {
            (20..40).flat_map(|power| [32, 40, 48, 56].map(|step| Quantity::units(step << power))).collect()
        }
    }
}

/// These requests, and those that differ from them by one round amount of either resource or of both.
pub(super) fn nearby(requests: &Requests) -> Vec<Requests> {
    requests.iter().fold(vec![Requests::new()], |partial, (&resource, amount)| {
        let amounts = round_amounts(resource);
        let index = amounts.partition_point(|round| round < amount);
        let near = &amounts[index.saturating_sub(1)..amounts.len().min(index + 2)];
        let with = |others: &Requests, amount| others.clone().into_iter().chain([(resource, amount)]).collect();
        partial.iter().flat_map(|others| near.iter().map(move |&amount| with(others, amount))).collect()
    })
}

/// How much of a resource a container needs, in cores or bytes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Need {
    resource: Resource,
    amount: f64,
}

impl Need {
    /// With `target_percent`, it is also so much that an autoscaler with that target adds no replica at this usage.
    pub fn new(resource: Resource, used: f64, target_percent: Option<f64>) -> Self {
        let headroom = if resource == Resource::Memory { MEMORY_HEADROOM } else { 1.0 };
        Self { resource, amount: used * target_percent.map_or(headroom, |percent| headroom.max(100.0 / percent)) }
    }

    pub fn rounded_up(self) -> Quantity {
        let amounts = round_amounts(self.resource);
        let index = amounts.partition_point(|amount| amount.as_f64() < self.amount);
        amounts[index.min(amounts.len() - 1)]
    }

    pub fn is_far_above(self, request: Quantity) -> bool {
        let noise = if self.resource == Resource::Cpu { CPU_NOISE } else { 0.0 };
        self.amount > (request.as_f64() * RAISE_AT).max(request.as_f64() + noise)
    }

    pub fn is_far_below(self, request: Quantity) -> bool {
        self.rounded_up().times(LOWER_AT) < request
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sizing::MEBIBYTE;

    #[test]
    fn usage_is_rounded_up_with_headroom() {
        for (resource, used, target, expected) in [
            (Resource::Memory, 700.0 * MEBIBYTE, None, "896Mi"),
            (Resource::Memory, 3000.0 * MEBIBYTE, None, "4Gi"),
            (Resource::Memory, 0.0, None, "32Mi"),
            (Resource::Cpu, 0.0004, None, "10m"),
            (Resource::Cpu, 0.21, None, "250m"),
            (Resource::Cpu, 0.21, Some(50.0), "500m"),
            (Resource::Cpu, 1.7, Some(200.0), "2"),
            (Resource::Cpu, f64::MAX, Some(1.0), "800"),
        ] {
            assert_eq!(Need::new(resource, used, target).rounded_up().to_string(), expected, "{used}");
        }
    }

    #[test]
    fn a_change_of_a_sixth_in_usage_changes_no_request() {
        for (resource, unit) in [(Resource::Cpu, 0.001), (Resource::Memory, MEBIBYTE)] {
            for used in (1..20_000).map(|units| f64::from(units) * unit) {
                let request = Need::new(resource, used, None).rounded_up();
                assert!(!Need::new(resource, used * 7.0 / 6.0, None).is_far_above(request), "{used}");
                assert!(!Need::new(resource, used * 5.0 / 6.0, None).is_far_below(request), "{used}");
            }
        }
    }
}
