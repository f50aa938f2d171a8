//! Which value the baseline wants for each field of one pod, before looking at what is set.

use super::{Context, Stage};
use crate::baseline::{Baseline, Rule, Setting};
use crate::pod::{Container, List, Path, Place, Pod};

/// A setting, with the position of what gave it. A later position wins.
#[derive(Debug, Clone, Copy)]
pub(super) struct DesiredValue<'a> {
    pub setting: &'a Setting,
    pub rank: usize,
    /// Whether it comes from a rule with `templates: true`.
    for_templates: bool,
}

/// What is wanted at one place.
#[derive(Debug)]
pub(super) struct Desired<'a> {
    pub place: Place,
    pub defaults: Vec<DesiredValue<'a>>,
    /// From sources and overrides, which replace set values.
    pub forced: Vec<DesiredValue<'a>>,
    skipped: Vec<&'a Path>,
    pub assume_non_root: bool,
}

fn overlay<'a>(desired: &mut Vec<DesiredValue<'a>>, settings: &'a [Setting], rank: usize, for_templates: bool) {
    for setting in settings {
        let entry = DesiredValue { setting, rank, for_templates };
        match desired.iter_mut().find(|earlier| earlier.setting.key == setting.key) {
            Some(earlier) => *earlier = entry,
            None => desired.push(entry),
        }
    }
}

impl<'a> Desired<'a> {
    fn gather(pod: &Pod, place: Place, baseline: &'a Baseline, rules: &[&'a Rule], cx: &'a Context<'a>) -> Self {
        let container = pod.container(place);
        let side = |settings: &'a crate::baseline::Settings| {
            if container.is_some() { &settings.container } else { &settings.pod }
        };
        let mut wanted = Self {
            place,
            defaults: Vec::with_capacity(8),
            forced: Vec::new(),
            skipped: Vec::new(),
            assume_non_root: baseline.assume_non_root,
        };
        overlay(&mut wanted.defaults, side(&baseline.defaults), 0, false);
        for fragment in &cx.fragments {
            match container {
                None => overlay(&mut wanted.forced, &fragment.pod.settings, 0, false),
                Some(container) => {
                    for (_, asked) in fragment.containers.iter().filter(|(name, _)| *name == container.name) {
                        overlay(&mut wanted.forced, &asked.settings, 0, false);
                    }
                }
            }
        }
        for (rule, rank) in rules.iter().zip(1..) {
            if container.is_some_and(|container| !rule.matcher.selects(container)) {
                continue;
            }
            let for_templates = rule.templates == Some(true);
            overlay(&mut wanted.defaults, side(&rule.defaults), rank, for_templates);
            overlay(&mut wanted.forced, side(&rule.overrides), rank, for_templates);
            wanted.skipped.extend(rule.skipped_fields(container.is_none()));
            wanted.assume_non_root = rule.assume_non_root.unwrap_or(wanted.assume_non_root);
        }

        let skipped = &wanted.skipped;
        let stands = |entry: &DesiredValue<'_>| {
            let key = &entry.setting.key;
            // A request in a template would come before a LimitRange's default, and could fall below its minimum.
            let unasked_size = cx.stage == Stage::StoredTemplate && key.resource().is_some() && !entry.for_templates;
            let selected_on = key.metadata().is_some_and(|(map, name)| {
                map == "labels" && cx.selector.iter().any(|s| s == name) && !pod.metadata.labels.contains_key(name)
            });
            !unasked_size && !selected_on && !skipped.iter().any(|group| key.is_within(group))
        };
        wanted.defaults.retain(stands);
        wanted.forced.retain(stands);
        wanted
    }

    /// Whether `skipFields` covers a field here.
    pub fn skips(&self, path: &Path) -> bool {
        self.skipped.iter().any(|group| path.is_within(group))
    }
}

/// What is wanted for a pod and for each container that podmend mends.
#[derive(Debug)]
pub(super) struct DesiredPod<'a> {
    pub pod: Desired<'a>,
    pub containers: Vec<Desired<'a>>,
}

impl<'a> DesiredPod<'a> {
    /// For the containers that `covers` picks.
    pub fn gather(
        pod: &Pod,
        baseline: &'a Baseline,
        rules: &[&'a Rule],
        cx: &'a Context<'a>,
        covers: impl Fn(List, &Container) -> bool,
    ) -> Self {
        let covered =
            pod.containers().filter(|(place, c)| matches!(place, Place::Container(list, _) if covers(*list, c)));
        Self {
            pod: Desired::gather(pod, Place::Pod, baseline, rules, cx),
            containers: covered.map(|(place, _)| Desired::gather(pod, place, baseline, rules, cx)).collect(),
        }
    }

    /// The pod, then each container.
    pub fn all(&self) -> impl Iterator<Item = &Desired<'a>> {
        std::iter::once(&self.pod).chain(&self.containers)
    }
}
