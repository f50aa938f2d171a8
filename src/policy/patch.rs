//! The JSON patch that makes the changes and writes the record.

use super::cel;
use super::conflict::container_annotation;
use super::program::{Program, Side, Step, each};
use super::record::LEGACY_ANNOTATIONS;
use super::writable::Writable;
use crate::pod::{ANNOTATION_ROOM, Key, fields, names};

/// The value of `podmend.io/mended-by`.
const MENDED_BY: &str = "policy";
/// More than the names of podmend's annotations and the short values beside the record.
const OWN_ANNOTATIONS: usize = 128;

/// An operation, with the expression of its value or of its source.
pub enum Operation<'e> {
    Add(&'e str),
    Copy(&'e str),
    Move(&'e str),
    Remove,
}

pub fn operation(operation: Operation<'_>, path: &str) -> String {
    match operation {
        Operation::Add(value) => format!("JSONPatch{{op: \"add\", path: {path}, value: {value}}}"),
        Operation::Copy(from) => format!("JSONPatch{{op: \"copy\", from: {from}, path: {path}}}"),
        Operation::Move(from) => format!("JSONPatch{{op: \"move\", from: {from}, path: {path}}}"),
        Operation::Remove => format!("JSONPatch{{op: \"remove\", path: {path}}}"),
    }
}

fn escaped(segments: &[impl AsRef<str>]) -> String {
    segments.iter().map(|segment| format!("/{}", segment.as_ref().replace('~', "~0").replace('/', "~1"))).collect()
}

fn pointer(side: Side, segments: &[String]) -> String {
    match side {
        Side::Container => cel::text(["variables.pointers[i]", &cel::string(&escaped(segments))]),
        Side::Pod if segments[0] == "metadata" => cel::string(&escaped(segments)),
        Side::Pod => cel::string(&format!("/spec{}", escaped(segments))),
    }
}

fn annotate(name: &str, value: &str) -> String {
    operation(Operation::Add(value), &cel::string(&escaped(&["metadata", "annotations", name])))
}

impl Program<'_> {
    /// Declares how much room the annotations have. The API server would refuse a pod that has too many.
    pub fn declare_room(&mut self) {
        let used = "variables.annotations.transformList(k, v, size(bytes(string(k))) + size(bytes(string(v)))).sum()";
        let settings = self.all_settings(Side::Pod).map(|(_, _, setting)| setting);
        let annotations = settings.filter(|setting| setting.key.is(&fields::ANNOTATIONS));
        let wanted: usize =
            annotations.map(|setting| setting.key.as_str().len() + setting.value.to_string().len()).sum();
        self.declare("annotationRoom", format!("{ANNOTATION_ROOM} - {} - {used}", wanted + OWN_ANNOTATIONS));
        self.declare("hasRoomForAnnotations", "variables.annotationRoom >= 0");
    }

    /// Adds each object that is absent and is about to get a member, since `add` fails without it.
    fn add_parents(&self) -> Vec<String> {
        let mut parents: Vec<(Side, &[String])> = Vec::new();
        for Step { side, key, .. } in self.steps.iter().filter(|step| !step.key.is(&fields::ANNOTATIONS)) {
            let all = (1..key.segments().len()).map(|length| (*side, &key.segments()[..length]));
            // These two are always there.
            let may_be_absent = |parent: &(Side, &[String])| parent.1 != ["metadata"] && parent.1 != ["resources"];
            let new: Vec<_> = all.filter(may_be_absent).filter(|parent| !parents.contains(parent)).collect();
            parents.extend(new);
        }
        let add = |(side, parent): (Side, &[String])| {
            let root = match side {
                Side::Container => "c",
                Side::Pod if parent[0] == "metadata" => "object",
                Side::Pod => "object.spec",
            };
            let is_below = |key: &Key| key.segments().starts_with(parent);
            let below = self.steps.iter().filter(|step| step.side == side && is_below(&step.key));
            let is_needed =
                cel::all([cel::not(&cel::has(&cel::get(root, parent))), cel::any(below.map(|step| &step.given))]);
            each(side, &is_needed, &operation(Operation::Add("{}"), &pointer(side, parent)))
        };
        parents.into_iter().map(add).collect()
    }

    fn remove_init_containers(&self) -> Vec<String> {
        if !self.removes_init_containers() {
            return Vec::new();
        }
        let remove_annotation = |prefix: &str| {
            let path = cel::text([&cel::string(&escaped(&["metadata", "annotations", prefix])), "c.name"]);
            let is_due = cel::all(["variables.removers[i] > 0", &cel::has(&container_annotation(prefix))]);
            format!("variables.initContainers.transformList(i, c, {is_due}, {})", operation(Operation::Remove, &path))
        };
        // Each removal moves the later containers up by one.
        let positions = "variables.removers.transformList(i, rank, rank > 0, i)";
        let removal = operation(Operation::Remove, "\"/spec/initContainers/\" + string(position - earlier)");
        let removals = format!("{positions}.transformList(earlier, position, {removal})");
        LEGACY_ANNOTATIONS.map(remove_annotation).into_iter().chain([removals]).collect()
    }

    /// The expression of the whole mutation.
    pub fn patch(&mut self, is_skipped: &str, writable: Writable) -> String {
        let set = |step: &Step| {
            each(
                step.side,
                &step.given,
                &operation(Operation::Add(&step.value), &pointer(step.side, step.key.segments())),
            )
        };
        let changes = cel::concat(
            (self.add_parents().into_iter())
                .chain(self.steps.iter().map(set))
                .chain([writable.additions])
                .chain(self.remove_init_containers())
                .chain([writable.moves]),
        );
        let record = |name: &str| {
            let hash = annotate(names::CONFIG_HASH, &cel::string(&self.baseline.hash));
            cel::list([
                annotate(name, "variables.newRecord"),
                hash,
                annotate(names::MENDED_BY, &cel::string(MENDED_BY)),
            ])
        };
        let fits = "size(bytes(variables.newRecord)) <= variables.annotationRoom";
        let patch = cel::concat([
            each(
                Side::Pod,
                "!has(object.metadata.annotations)",
                &operation(Operation::Add("{}"), "\"/metadata/annotations\""),
            ),
            cel::choose("variables.isDryRun", "[]", &changes),
            cel::choose(
                fits,
                &cel::choose("variables.isDryRun", &record(names::WOULD_INJECT), &record(names::INJECTED)),
                "[]",
            ),
        ]);
        cel::choose(&cel::any([is_skipped, "variables.lines == \"\""]), "[]", &patch)
    }
}
