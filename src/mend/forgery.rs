//! Tells the lines of a record that a baseline could have written from those that only a pod's author could.

use std::collections::HashMap;

use super::{Change, Context, Plan, Record, plan};
use crate::baseline::{Baseline, Origin, Rule, Setting};
use crate::pod::fields::Merge;
use crate::pod::{Pod, json};

/// The settings of a baseline's defaults and of some of its rules, each with whether it is an override.
pub(super) struct Authors<'a>(HashMap<&'a Origin, Vec<(&'a Setting, bool)>>);

impl<'a> Authors<'a> {
    pub fn new(baseline: &'a Baseline, rules: impl Iterator<Item = &'a Rule>) -> Self {
        let mut by_origin: HashMap<_, Vec<_>> = HashMap::new();
        let of_rules = rules.flat_map(|rule| [(&rule.defaults, false), (&rule.overrides, true)]);
        for (settings, replaces) in of_rules.chain([(&baseline.defaults, false)]) {
            for setting in settings.pod.iter().chain(&settings.container) {
                by_origin.entry(&setting.origin).or_default().push((setting, replaces));
            }
        }
        Self(by_origin)
    }

    /// Whether one of them sets the line's field, and could have replaced what the line says was there.
    pub fn could_write(&self, line: &Change) -> bool {
        let only_adds = |setting: &Setting| match (&line.was, &line.value) {
            (None, _) => true,
            (Some(was), Some(value)) => {
                let was = json::items(was, &[]);
                let value = json::items(value, &[]);
                setting.key.field().merge != Merge::Value && value.starts_with(was)
            }
            (Some(_), None) => false,
        };
        let is_same =
            |setting: &Setting| setting.key.metadata().is_none() || line.value.as_ref() == Some(&setting.value);
        let gives = |(setting, replaces): &(&Setting, bool)| {
            line.field.key.is_within(&setting.key) && is_same(setting) && (*replaces || only_adds(setting))
        };
        self.0.get(&line.origin).is_some_and(|settings| settings.iter().any(gives))
    }
}

impl Plan {
    /// Leaves out of a new pod's record the lines that would have its replacement seem blocked, unless they are podmend's.
    ///
    /// A live pod's record is believed, since an earlier baseline may have written it. So this is where it is checked.
    pub fn drop_forged_lines(&mut self, pod: &Pod, baseline: &Baseline, cx: &Context<'_>) {
        if self.kept.0.iter().all(|line| line.in_template) || self.is_blocked() {
            return;
        }
        let authors = Authors::new(baseline, super::Selection::new(pod, baseline, cx.namespace).rules.into_iter());
        let is_of_source =
            |line: &Change| cx.fragments.iter().any(|fragment| Origin::Source(fragment.source.clone()) == line.origin);
        let is_doubtful = |line: &Change| {
            line.field.key.is_in_security_context()
                && !line.in_template
                && !is_of_source(line)
                && !authors.could_write(line)
        };
        let doubtful = Record(self.kept.0.iter().filter(|line| is_doubtful(line)).cloned().collect());
        if !doubtful.0.is_empty() && plan(&doubtful.undone(pod), baseline, cx).is_blocked() {
            self.kept.0.retain(|line| !is_doubtful(line));
        }
    }
}
