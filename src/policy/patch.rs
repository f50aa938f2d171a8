//! The JSON patch that makes the changes and writes the record.

use json_patch::jsonptr::Token;

use super::cel::{self, Expr, Operand, cel, string};
use super::program::{Program, Side, Step, annotation, each};
use super::record::LEGACY_ANNOTATIONS;
use super::writable::Writable;
use crate::pod::{ANNOTATION_ROOM, Key, fields, names};

/// The value of `podmend.io/mended-by`.
const MENDED_BY: &str = "policy";
/// More than the names of podmend's annotations and the short values beside the record.
const OWN_ANNOTATIONS: usize = 128;

pub fn add(path: impl Operand, value: impl Operand) -> Expr {
    cel!(r#"JSONPatch{{op: "add", path: {path}, value: {value}}}"#, path, value)
}

fn remove(path: &Expr) -> Expr {
    cel!(r#"JSONPatch{{op: "remove", path: {path}}}"#, path)
}

fn escaped(segments: &[impl AsRef<str>]) -> String {
    segments.iter().map(|segment| format!("/{}", Token::new(segment.as_ref()).encoded())).collect()
}

fn pointer(side: Side, segments: &[String]) -> Expr {
    match side {
        Side::Container => cel::text([cel!("variables.pointers[i]"), string(escaped(segments))]),
        Side::Pod if segments[0] == "metadata" => string(escaped(segments)),
        Side::Pod => string(format!("/spec{}", escaped(segments))),
    }
}

fn annotate(name: &str, value: impl Operand) -> Expr {
    add(escaped(&["metadata", "annotations", name]), value)
}

impl Program<'_> {
    /// Declares how much room the annotations have. The API server would refuse a pod that has too many.
    pub fn declare_room(&mut self) {
        let used =
            cel!("variables.annotations.transformList(k, v, size(bytes(string(k))) + size(bytes(string(v)))).sum()");
        let settings = self.all_settings(Side::Pod).map(|(_, _, setting)| setting);
        let annotations = settings.filter(|setting| setting.key.is(&fields::ANNOTATIONS));
        let wanted: usize =
            annotations.map(|setting| setting.key.as_str().len() + setting.value.to_string().len()).sum();
        let room =
            cel!("{limit} - {wanted} - {used}", limit = ANNOTATION_ROOM, wanted = wanted + OWN_ANNOTATIONS, used);
        self.declare("annotationRoom", room);
    }

    /// Adds each object that is absent and is about to get a member, since `add` fails without it.
    fn add_parents(&self) -> Vec<Expr> {
        let mut parents: Vec<(Side, &[String])> = Vec::new();
        for Step { side, key, .. } in self.steps.iter().filter(|step| !step.key.is(&fields::ANNOTATIONS)) {
            let all = (1..key.segments().len()).map(|length| (*side, &key.segments()[..length]));
            // These two are always there.
            let may_be_absent = |parent: &(Side, &[String])| parent.1 != ["metadata"] && parent.1 != ["resources"];
            let new: Vec<_> = all.filter(may_be_absent).filter(|parent| !parents.contains(parent)).collect();
            parents.extend(new);
        }
        let add_parent = |(side, parent): (Side, &[String])| {
            let root = match side {
                Side::Container => cel!("c"),
                Side::Pod if parent[0] == "metadata" => cel!("object"),
                Side::Pod => cel!("object.spec"),
            };
            let is_below = |key: &Key| key.segments().starts_with(parent);
            let below = self.steps.iter().filter(|step| step.side == side && is_below(&step.key));
            let is_needed = !root.get(parent).has_value() & cel::any(below.map(|step| step.given.clone()));
            each(side, &is_needed, add(pointer(side, parent), cel!("{{}}")))
        };
        parents.into_iter().map(add_parent).collect()
    }

    fn remove_init_containers(&self) -> Vec<Expr> {
        if !self.removes_init_containers() {
            return Vec::new();
        }
        let remove_annotation = |prefix: &str| {
            let removal = remove(&cel::text([string(escaped(&["metadata", "annotations", prefix])), cel!("c.name")]));
            let is_due = cel!("(variables.removers[i] > 0)") & annotation(Side::Container, prefix).has_value();
            cel!("variables.initContainers.transformList(i, c, {is_due}, {removal})", is_due, removal)
        };
        // Each removal moves the later containers up by one.
        let positions = cel!("variables.removers.transformList(i, rank, rank > 0, i)");
        let removal = remove(&cel!(r#""/spec/initContainers/" + string(position - earlier)"#));
        let removals = cel!("{positions}.transformList(earlier, position, {removal})", positions, removal);
        LEGACY_ANNOTATIONS.map(remove_annotation).into_iter().chain([removals]).collect()
    }

    /// The expression of the whole mutation.
    pub fn patch(&self, is_skipped: Expr, writable: Writable) -> Expr {
        let set = |Step { side, key, given, value, .. }: &Step| {
            each(*side, given, add(pointer(*side, key.segments()), value))
        };
        let mut changes = self.add_parents();
        changes.extend(self.steps.iter().map(set));
        changes.push(writable.additions);
        changes.extend(self.remove_init_containers());
        changes.push(writable.moves);

        let record = |name: &str| {
            let hash = annotate(names::CONFIG_HASH, &self.baseline.hash);
            cel::list([annotate(name, cel!("variables.newRecord")), hash, annotate(names::MENDED_BY, MENDED_BY)])
        };
        let is_dry_run = cel!("variables.isDryRun");
        let fits = cel!("(size(bytes(variables.newRecord)) <= variables.annotationRoom)");
        let patch = cel::concat([
            each(Side::Pod, &!cel!("has(object.metadata.annotations)"), add("/metadata/annotations", cel!("{{}}"))),
            is_dry_run.choose(Expr::EmptyList, cel::concat(changes)),
            fits.choose(is_dry_run.choose(record(names::WOULD_INJECT), record(names::INJECTED)), Expr::EmptyList),
        ]);
        (is_skipped | cel!(r#"(variables.lines == "")"#)).choose(Expr::EmptyList, patch)
    }
}
