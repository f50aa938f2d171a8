//! Applies requests and limits. The two sides of one resource constrain each other, so they go in together.

use super::blanket::{Blanket, Decision};
use super::desired::{Desired, DesiredPod, DesiredValue};
use super::draft::{Draft, retry_until_no_progress};
use super::{Stage, show};
use crate::baseline::{Origin, Setting};
use crate::finding::{Finding, Problem, Remedy};
use crate::pod::resources::{limit, request, total_request};
use crate::pod::{Key, Place, Pod, Quantity, fields, json};

/// The resources whose request may differ from their limit.
pub const OVERCOMMITTABLE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// Why an amount cannot be set.
enum Obstacle {
    Invalid(String),
    LimitRange(String),
}

/// What is to be set for one resource at one place.
#[derive(Clone, Copy)]
struct Sizing<'a> {
    place: Place,
    name: &'a str,
    request: Option<&'a Setting>,
    limit: Option<&'a Setting>,
    request_is_forced: bool,
    limit_is_forced: bool,
}

impl Sizing<'_> {
    fn is_forced(&self) -> bool {
        self.request_is_forced || self.limit_is_forced
    }

    fn blanket_request(&self) -> Option<&Setting> {
        self.request.filter(|setting| setting.origin == Origin::Defaults)
    }

    /// Whether it takes a pod out of the BestEffort class with no blanket request.
    fn sets_class(&self) -> bool {
        let has_chosen_request = self.request.is_some() && self.blanket_request().is_none();
        matches!(self.name, "cpu" | "memory") && (has_chosen_request || self.limit.is_some())
    }
}

/// Whether the API server gives the pod its containers' sum as its request, where it has none of its own.
fn takes_sum(pod: &Pod, name: &str) -> bool {
    matches!(name, "cpu" | "memory") && json::members(&pod.spec.resources, &["limits"]).next().is_some()
}

/// What the containers' requests may add up to.
fn ceiling(original: &Pod, pod: &Pod, name: &str) -> Option<Quantity> {
    // The API server sets the pod's request to that sum before admission. A manifest must get the same answer.
    request(pod, Place::Pod, name)
        .or_else(|| takes_sum(original, name).then(|| total_request(original, name)).flatten())
        .or_else(|| limit(pod, Place::Pod, name))
}

/// Whether a new request on a container would become the pod's own request.
///
/// The API server derives that from the containers' sum once, and does not raise it for a sidecar that comes later.
fn would_fix_total(original: &Pod, pod: &Pod, name: &str) -> bool {
    // If the author gave the pod a limit and no request, the API server has already made that limit its request.
    takes_sum(pod, name)
        && request(pod, Place::Pod, name).or(limit(original, Place::Pod, name)).or(total_request(pod, name)).is_none()
}

/// Why a request does not fit the limit beside it.
pub(super) fn above_limit(pod: &Pod, place: Place, name: &str) -> Option<String> {
    let limited = limit(pod, place, name)?;
    let requested = request(pod, place, name).filter(|requested| *requested > limited)?;
    Some(format!("the request of {requested} would be above the limit of {limited}"))
}

/// Why the containers' amounts do not fit the pod's.
pub(super) fn above_pod(original: &Pod, pod: &Pod, name: &str) -> Option<String> {
    if json::is_empty(&pod.spec.resources) {
        return None;
    }
    if let Some(most) = limit(pod, Place::Pod, name)
        && pod.containers().any(|(container, _)| limit(pod, container, name) > Some(most))
    {
        return Some(format!("a container's limit would be above the pod's limit of {most}"));
    }
    let most = ceiling(original, pod, name)?;
    (total_request(pod, name) > Some(most))
        .then(|| format!("the containers' requests would add up to more than the pod's {most}"))
}

/// Why podmend cannot leave a resource as it now stands at a place.
fn conflict(original: &Pod, pod: &Pod, place: Place, name: &str) -> Option<String> {
    if let Some(reason) = above_limit(pod, place, name) {
        return Some(reason);
    }
    if !OVERCOMMITTABLE.contains(&name) && request(pod, place, name) != limit(pod, place, name) {
        return Some("this resource needs a limit equal to its request".to_owned());
    }
    if name.starts_with("hugepages-") && ["cpu", "memory"].iter().all(|other| request(pod, place, other).is_none()) {
        return Some("huge pages need a cpu or memory request beside them".to_owned());
    }
    if place == Place::Pod && (pod.os_is("windows") || !matches!(name, "cpu" | "memory")) {
        return Some("only a Linux pod's cpu and memory can be set for the pod as a whole".to_owned());
    }
    above_pod(original, pod, name)
}

impl Draft<'_> {
    /// Whether a LimitRange's default takes the place of this default.
    ///
    /// The API server applies a LimitRange before it calls any webhook, and again after them. So only a sidecar from
    /// another webhook arrives without its defaults, and there a size that the user chose still wins.
    fn yields_to_limit_range(&self, place: Place, setting: &Setting) -> bool {
        let has_default = |(side, name)| self.cx.limit_ranges.default_amount(side, name).is_some();
        (setting.is_placeholder || self.cx.stage == Stage::Authored)
            && place != Place::Pod
            && setting.key.resource().is_some_and(has_default)
    }

    fn sizings<'a>(&self, wanted: &Desired<'a>, sizings: &mut Vec<Sizing<'a>>) {
        let first = sizings.len();
        let place = wanted.place;
        let defaults = wanted.defaults.iter().map(|entry| (entry, false));
        for (&DesiredValue { setting, .. }, forced) in defaults.chain(wanted.forced.iter().map(|entry| (entry, true))) {
            let Some((side, name)) = setting.key.resource() else {
                continue;
            };
            let is_request = side == "requests";
            let current = if is_request { request(&self.pod, place, name) } else { limit(&self.pod, place, name) };
            if !forced && (current.is_some() || self.yields_to_limit_range(place, setting)) {
                continue;
            }
            let index =
                sizings[first..].iter().position(|sizing| sizing.name == name).map_or(sizings.len(), |i| first + i);
            if index == sizings.len() {
                sizings.push(Sizing {
                    place,
                    name,
                    request: None,
                    limit: None,
                    request_is_forced: false,
                    limit_is_forced: false,
                });
            }
            let change = (!forced || current != Quantity::from_json(&setting.value).ok()).then_some(setting);
            let sizing = &mut sizings[index];
            if is_request {
                (sizing.request, sizing.request_is_forced) = (change, forced);
            } else {
                (sizing.limit, sizing.limit_is_forced) = (change, forced);
            }
        }
    }

    fn try_size(&mut self, sizing: Sizing<'_>) -> Result<(), Obstacle> {
        let mark = self.mark();
        let place = sizing.place;
        if sizing.request.is_none() && sizing.limit.is_none() {
            return Ok(());
        }
        let mut settings = sizing.request.into_iter().chain(sizing.limit);
        if let Some(reason) = settings.find_map(|setting| self.dropped_by_server(place, &setting.key)) {
            return Err(Obstacle::Invalid(reason));
        }
        if !sizing.is_forced() && would_fix_total(self.original, &self.pod, sizing.name) {
            let reason = "it would become the pod's whole request, and leave no room for a later webhook's sidecar";
            return Err(Obstacle::Invalid(reason.to_owned()));
        }
        // A pod can be below a LimitRange's minimum until all of its containers have their requests.
        let ranges = &self.cx.limit_ranges;
        let was_allowed = ranges.allows_pod(&self.pod, sizing.name);
        // The API server would have set the request to the old limit before admission. A manifest has not been through
        // that step, so the request is written here, and does not follow the new limit.
        if let (None, Some(setting), Place::Container(..)) = (sizing.request, sizing.limit, place) {
            let key = Key::named(&fields::REQUESTS, sizing.name);
            if let (None, Some(old)) = (self.pod.get(place, &key), self.pod.get(place, &setting.key)) {
                let old = old.into_owned();
                self.write(place, &key, Some(old), &setting.origin);
            }
        }
        for setting in sizing.request.into_iter().chain(sizing.limit) {
            self.write(place, &setting.key, Some(setting.value.clone()), &setting.origin);
        }
        let violation = || {
            let of_pod = || if was_allowed { ranges.pod_violation(&self.pod, sizing.name) } else { None };
            ranges.container_violation(&self.pod, place, sizing.name).or_else(of_pod).map(Obstacle::LimitRange)
        };
        let reason = conflict(self.original, &self.pod, place, sizing.name).map(Obstacle::Invalid).or_else(violation);
        reason.map_or(Ok(()), |reason| {
            self.rewind(mark);
            Err(reason)
        })
    }

    /// Sets as much of a pair as is valid, and reports the rest.
    fn set_what_fits(&mut self, sizing: Sizing<'_>) {
        let mut halves =
            [(Sizing { request: None, ..sizing }, sizing.limit), (Sizing { limit: None, ..sizing }, sizing.request)];
        if sizing.request_is_forced || !sizing.limit_is_forced {
            halves.reverse();
        }
        let mut halves = halves.to_vec();
        retry_until_no_progress(&mut halves, |&(half, _)| {
            // If the limit was set, the API server derives the request from it, so a default request is not needed.
            let implied =
                half.limit.is_none() && !half.request_is_forced && request(&self.pod, half.place, half.name).is_some();
            implied || self.try_size(half).is_ok()
        });
        for (half, setting) in halves {
            if let (Some(setting), Err(obstacle)) = (setting, self.try_size(half)) {
                let is_in_policy = matches!(setting.origin, Origin::Rule(_) | Origin::Preset(_));
                self.exceeds_limit_range |= is_in_policy && matches!(obstacle, Obstacle::LimitRange(_));
                let (Obstacle::Invalid(reason) | Obstacle::LimitRange(reason)) = obstacle;
                self.not_set(half.place, setting, &reason);
            }
        }
    }

    /// Takes out the blanket requests that would do harm, and reports them.
    fn withhold_blanket_requests(&mut self, sizings: &mut [Sizing<'_>]) {
        let blanket = Blanket::new(&self.pod, self.cx, sizings.iter().any(Sizing::sets_class));
        for sizing in sizings {
            let Some(setting) = sizing.blanket_request() else { continue };
            let field = self.pod.field(sizing.place, &setting.key);
            let amount = || show(&setting.key, &setting.value).into_owned();
            let problem = match blanket.decide(sizing.place, sizing.name) {
                Decision::Set => continue,
                Decision::Withhold(reason) => {
                    let problem = Problem::BlanketRequestWithheld { amount: amount(), reason };
                    sizing.request = None;
                    problem
                }
                Decision::Required { quota, effect } => {
                    self.needs_blanket_request = true;
                    let Some(effect) = effect else { continue };
                    Problem::BlanketRequestRequired { amount: amount(), quota, effect }
                }
            };
            self.findings.push(Finding::new(&field, problem, Remedy::SizeInRule));
        }
    }

    /// Applies every request and limit: those of overrides and sources first, in case the pod's total cannot hold all.
    pub(super) fn size(&mut self, desired: &DesiredPod<'_>) {
        let mut sizings = Vec::new();
        desired.all().for_each(|wanted| self.sizings(wanted, &mut sizings));
        self.withhold_blanket_requests(&mut sizings);
        let (forced, defaults): (Vec<_>, Vec<_>) = sizings.into_iter().partition(Sizing::is_forced);
        for mut pending in [forced, defaults] {
            retry_until_no_progress(&mut pending, |&sizing| self.try_size(sizing).is_ok());
            pending.into_iter().for_each(|sizing| self.set_what_fits(sizing));
        }
    }
}
