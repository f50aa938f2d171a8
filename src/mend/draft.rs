//! A pod being mended, with a log of what was done to it.

use std::borrow::Cow;

use serde_json::Value;

use super::Context;
use super::record::{Change, show};
use crate::baseline::{Origin, Setting};
use crate::finding::{Finding, Problem, Remedy};
use crate::pod::{Key, Place, Pod, fields, json, text};
use crate::standards::{self, Version, Violation};

/// A length of the logs to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize, usize);

pub(super) struct Draft<'a> {
    pub original: &'a Pod,
    pub cx: &'a Context<'a>,
    pub pod: Pod,
    pub log: Vec<(Place, Change)>,
    pub findings: Vec<Finding>,
    /// Whether a ResourceQuota would refuse the pod without a blanket request.
    pub needs_blanket_request: bool,
    /// Whether a LimitRange forbids an amount of a rule or a preset.
    pub exceeds_limit_range: bool,
}

/// Tries each item until none is left or none succeeds, since one change can make way for another.
pub(super) fn retry_until_no_progress<T>(items: &mut Vec<T>, mut succeeds: impl FnMut(&T) -> bool) {
    loop {
        let before = items.len();
        items.retain(|item| !succeeds(item));
        if items.len() == before {
            return;
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(original: &'a Pod, cx: &'a Context<'a>) -> Self {
        let log = Vec::with_capacity(6 * (original.spec.init_containers.len() + original.spec.containers.len()));
        Self {
            original,
            cx,
            pod: original.clone(),
            log,
            findings: Vec::new(),
            needs_blanket_request: false,
            exceeds_limit_range: false,
        }
    }

    /// The value in effect at a place, which a container may inherit.
    pub fn effective(&self, place: Place, key: &Key) -> Option<Cow<'_, Value>> {
        self.pod.get(place, key).or_else(|| key.is_inherited().then(|| self.pod.get(Place::Pod, key)).flatten())
    }

    /// Sets or removes one leaf, and logs it.
    pub fn write(&mut self, place: Place, key: &Key, value: Option<Value>, origin: &Origin) {
        let was = self.pod.get(place, key).map(Cow::into_owned);
        self.pod.set(place, key, value.clone());
        self.log.push((place, Change::new(self.pod.field(place, key), value, was, origin.clone())));
    }

    /// The value that a setting would leave, or `None` if that is what the place has already.
    pub fn outcome<'s>(&self, place: Place, setting: &'s Setting, replaces: bool) -> Option<Cow<'s, Value>> {
        // The API server drops an empty list, so one in a file is not set either.
        let is_set = |value: &Cow<'_, Value>| !value.as_array().is_some_and(Vec::is_empty);
        let Some(current) = self.effective(place, &setting.key).filter(is_set) else {
            let is_empty_list = setting.value.as_array().is_some_and(Vec::is_empty);
            return (!is_empty_list).then_some(Cow::Borrowed(&setting.value));
        };
        let field = setting.key.field();
        if !replaces || field.merges_sources && matches!(setting.origin, Origin::Source(_)) {
            let present = json::items(&current, &[]);
            let mut missing =
                json::items(&setting.value, &[]).iter().filter(|item| !field.merge.has(present, item)).peekable();
            missing.peek()?;
            return Some(Cow::Owned(present.iter().chain(missing).cloned().collect()));
        }
        (!setting.key.same(&current, &setting.value)).then_some(Cow::Borrowed(&setting.value))
    }

    /// What the standards would newly hold against the pod with this value.
    fn new_violation(&self, place: Place, key: &Key, value: &Value) -> Option<String> {
        let against = |value| standards::check_field(place == Place::Pod, key, value, self.cx.level, self.cx.version);
        let current = self.pod.get(place, key);
        let before = against(current.as_deref());
        against(Some(value)).iter().find(|violation| !before.contains(violation)).map(Violation::message)
    }

    /// Why the API server would drop this field, if it is too old to have it.
    pub fn dropped_by_server(&self, place: Place, key: &Key) -> Option<String> {
        let server = self.cx.server;
        let since = Version(key.since(place == Place::Pod));
        (server < since).then(|| format!("Kubernetes {server} drops this field, which needs {since}"))
    }

    /// Sets a value unless something speaks against it.
    pub fn try_set(&mut self, place: Place, setting: &Setting, value: &Value) -> Result<(), Cow<'static, str>> {
        let Setting { key, origin, .. } = setting;
        if let Some(reason) = self.dropped_by_server(place, key) {
            return Err(reason.into());
        }
        if let Some(violation) = setting.may_violate.then(|| self.new_violation(place, key, value)).flatten() {
            return Err(violation.into());
        }
        if let Some(reason) = key.conflict(&self.pod, place, value) {
            return Err(reason.into());
        }
        let Value::Object(parts) = value else {
            self.write(place, key, Some(value.clone()), origin);
            return Ok(());
        };
        // A profile replaces the old one whole, and is recorded part by part.
        let old = self.pod.get(place, key).map(Cow::into_owned).unwrap_or_default();
        for (name, part) in parts.iter().filter(|(name, part)| old.get(name) != Some(part)) {
            self.write(place, &Key::named(key.field(), name), Some(part.clone()), origin);
        }
        for (name, _) in json::members(&old, &[]).filter(|(name, part)| !parts.contains_key(*name) && !part.is_null()) {
            self.write(place, &Key::named(key.field(), name), None, origin);
        }
        Ok(())
    }

    /// Reports a field, by the path that the record would have used.
    pub fn report(&mut self, place: Place, key: &Key, problem: Problem, remedy: Remedy) {
        self.findings.push(Finding::in_container(&self.pod.field(place, &key.as_reported()), problem, remedy));
    }

    /// Reports that a setting could not be applied.
    pub fn not_set(&mut self, place: Place, setting: &Setting, reason: &str) {
        let is_mount = setting.key.is(&fields::VOLUME_MOUNTS);
        let value = show(&setting.key, setting.value.get("type").unwrap_or(&setting.value));
        let value = if is_mount { "an emptyDir".to_owned() } else { text::clipped(&value, 60).into() };
        let remedy = match &setting.origin {
            Origin::Source(_) => Remedy::ChangeSource,
            _ if is_mount => Remedy::ChangeValueOrSkip { skip_path: setting.key.skip_path() },
            _ => Remedy::ChangeValueOrSkip { skip_path: setting.key.to_string() },
        };
        let problem = Problem::NotSet { value, origin: setting.origin.clone(), reason: reason.to_owned() };
        self.report(place, &setting.key, problem, remedy);
    }

    pub fn mark(&self) -> Mark {
        Mark(self.log.len(), self.findings.len())
    }

    /// The entries of the log since a mark.
    pub fn since(&mut self, mark: Mark) -> &mut [(Place, Change)] {
        &mut self.log[mark.0..]
    }

    /// Takes back everything since a mark.
    pub fn rewind(&mut self, mark: Mark) {
        for (place, change) in self.log.drain(mark.0..).rev() {
            self.pod.set(place, &change.field.key, change.was);
            self.pod.restore_empty_parents(place, &change.field.key, self.original);
        }
        self.findings.truncate(mark.1);
    }

    /// One change a field: the pod's first, then each container's.
    pub fn changes(mut log: Vec<(Place, Change)>) -> Vec<Change> {
        // The annotations of a removed init container come first.
        fn order((place, change): &(Place, Change)) -> impl Ord {
            let is_removed_annotation = change.value.is_none() && change.field.key.is(&fields::ANNOTATIONS);
            (*place, !is_removed_annotation, change.field.key.order_in_record())
        }
        log.sort_by(|a, b| order(a).cmp(&order(b)));
        let mut changes: Vec<Change> = Vec::with_capacity(log.len());
        let mut current = Place::Pod;
        let mut first = 0;
        for (place, change) in log {
            if place != current {
                (current, first) = (place, changes.len());
            }
            match changes[first..].iter_mut().find(|earlier| earlier.field.key == change.field.key) {
                Some(earlier) => *earlier = Change { was: earlier.was.take(), ..change },
                None => changes.push(change),
            }
        }
        changes
    }
}
