//! The lines of the record, as `mend::record` writes them.

use serde_json::Value;

use super::cel::{self, EMPTY, FALSE, TRUE};
use super::conflict::container_annotation;
use super::desired::Desired;
use super::program::{Program, Side, Step, authored, each};
use super::writable::Writable;
use crate::mend;
use crate::pod::fields::{self, Type};
use crate::pod::{Key, json, names};

/// The prefixes of the annotations that would be invalid without the init container that they name.
pub const LEGACY_ANNOTATIONS: [&str; 2] = [names::CONTAINER_APPARMOR, names::CONTAINER_SECCOMP];

/// Whether a string stands in the record without quotes.
fn is_bare(key: &Key, text: &str) -> String {
    let is_word = format!("{text}.matches(\"^[A-Za-z0-9._/:@+-]+$\")");
    let looks_typed = format!("{text}.matches(\"^(0|-?[1-9][0-9]*|true|false)$\")");
    cel::all([&is_word, &cel::not(if key.is_in_security_context() { &looks_typed } else { FALSE })])
}

fn show_string(key: &Key, text: &str) -> String {
    cel::choose(&is_bare(key, text), &format!("string({text})"), &format!("strings.quote({text})"))
}

/// A value that only the pod knows, as `mend::show` writes it.
pub fn show(key: &Key, value: &str) -> String {
    let list = |item: &str| format!("(\"[\" + v.map(x, {item}).join(\",\") + \"]\")");
    let shown = match key.field().value {
        Type::Flag | Type::Id => return format!("string({value})"),
        Type::Ids => list("string(x)"),
        Type::Strings => {
            cel::choose(&format!("v.all(x, {})", is_bare(key, "x")), &list("string(x)"), &list("strings.quote(x)"))
        }
        Type::Sysctls => list(r#""{\"name\":" + strings.quote(x.name) + ",\"value\":" + strings.quote(x.value) + "}""#),
        _ => show_string(key, "v"),
    };
    cel::bind("v", value, &shown)
}

/// The note with the author's value, if an optional value is there.
fn was(key: &Key, before: &str) -> String {
    cel::choose(&cel::has(before), &cel::text([cel::string(", was "), show(key, &format!("{before}.value()"))]), EMPTY)
}

fn line(side: Side, key: &Key, change: &str, origin: &str, notes: &str) -> String {
    let prefix = if side == Side::Pod { EMPTY } else { "variables.prefixes[i]" };
    cel::text([prefix, &cel::string(key.as_str()), change, &cel::string(" ("), origin, notes, &cel::string(")\n")])
}

/// A profile replaces the old one whole, and is recorded part by part.
fn lines_of_parts(side: Side, key: &Key, parts: &Value, origin: &str, replaces: bool) -> String {
    let before = |part: &Key| if replaces { authored(side, part) } else { "optional.none()".to_owned() };
    let set = json::members(parts, &[]).map(|(name, value)| {
        let part = Key::named(key.field(), name);
        let change = cel::string(&format!("={}", mend::show(&part, value)));
        let before = before(&part);
        if !replaces {
            return line(side, &part, &change, origin, EMPTY);
        }
        let is_same = format!("({before} == optional.of({}))", cel::value(value));
        cel::choose(&is_same, EMPTY, &line(side, &part, &change, origin, &was(&part, &before)))
    });
    let known: &[&str] = if key.field().value == Type::Profile {
        &["type", "localhostProfile"]
    } else {
        &["user", "role", "type", "level"]
    };
    let removed = known.iter().filter(|name| replaces && parts.get(name).is_none()).map(|name| {
        let part = Key::named(key.field(), name);
        cel::choose(
            &cel::has(&before(&part)),
            &line(side, &part, &cel::string(" removed"), origin, &was(&part, &before(&part))),
            EMPTY,
        )
    });
    cel::text(set.chain(removed))
}

impl Program<'_> {
    /// The value that wins, as the record writes it.
    pub fn shown(&mut self, desired: &Desired<'_>) -> String {
        self.for_winner(desired, |_, setting| cel::string(&mend::show(&setting.key, &setting.value)))
    }

    /// The lines of a step. It `replaces` if the author may have had a value.
    pub fn lines(
        &mut self,
        side: Side,
        desired: &Desired<'_>,
        shown: &str,
        replaces: bool,
        is_assumed: &str,
    ) -> String {
        let key = &desired.key;
        let origin = self.for_winner(desired, |_, setting| cel::string(&setting.origin.to_string()));
        if key.field().value.has_parts() {
            let for_side = Desired { side, ..desired.clone() };
            return self
                .for_winner(&for_side, |_, setting| lines_of_parts(side, key, &setting.value, &origin, replaces));
        }
        let is_assumed = if key.is(&fields::RUN_AS_NON_ROOT) { is_assumed } else { FALSE };
        let notes = cel::text([
            if replaces { was(key, &authored(side, key)) } else { EMPTY.to_owned() },
            cel::choose(is_assumed, &cel::string(", assumed non-root"), EMPTY),
        ]);
        line(side, key, &cel::text([&cel::string("="), shown]), &origin, &notes)
    }

    /// The lines of every step at the pod, or at the container `c`.
    fn lines_at(&self, side: Side) -> String {
        let mut steps: Vec<&Step> = self.steps.iter().filter(|step| step.side == side).collect();
        steps.sort_by_key(|step| step.key.order_in_record());
        // A list can be overridden and then added to. It has one line, in the place of the first change.
        let line = |(index, step): (usize, &&Step)| {
            let is_same_list = |other: &&&Step| other.key == step.key && step.key.field().merge != fields::Merge::Value;
            let is_first =
                cel::not(&cel::any(steps[..index].iter().filter(is_same_list).map(|earlier| &earlier.given)));
            // A second call overrides such a list and adds to it again, which leaves the first call's line true.
            let is_repeated = if steps.iter().filter(is_same_list).count() > 1 {
                format!("(variables.record != \"\" && {} == {})", self.own(side, &step.key), authored(side, &step.key))
            } else {
                FALSE.to_owned()
            };
            let is_first = cel::all([is_first, cel::not(&is_repeated)]);
            let later = steps[index + 1..].iter().filter(is_same_list);
            let last = later.fold(step.lines.clone(), |so_far, later| cel::choose(&later.given, &later.lines, &so_far));
            cel::choose(&cel::all([&step.given, &is_first]), &last, EMPTY)
        };
        cel::text(steps.iter().enumerate().map(line))
    }

    /// The lines about the annotations of removed init containers, and those about the containers themselves.
    fn lines_of_removals(&mut self) -> [String; 2] {
        if !self.removes_init_containers() {
            return [EMPTY; 2].map(str::to_owned);
        }
        let removers = self.ranked_rules().filter(|(_, rule)| rule.remove_init_containers.names() != Some(Vec::new()));
        self.declare(
            "removerOrigins",
            cel::map(removers.map(|(rank, rule)| (rank, cel::string(&rule.origin.to_string())))),
        );
        let removed = |start: &str, notes: &str| {
            let origin = "variables.removerOrigins[variables.removers[i]]";
            cel::text([&cel::string(start), "c.name", &cel::string("] removed ("), origin, notes, &cel::string(")\n")])
        };
        let of_annotation = |prefix: &str| {
            let annotation = container_annotation(prefix);
            let key = Key::named(&fields::ANNOTATIONS, prefix);
            cel::choose(
                &cel::has(&annotation),
                &removed(&format!("metadata.annotations[{prefix}"), &was(&key, &annotation)),
                EMPTY,
            )
        };
        [cel::text(LEGACY_ANNOTATIONS.map(of_annotation)), removed("initContainers[", EMPTY)].map(|line| {
            format!("variables.initContainers.transformList(i, c, variables.removers[i] > 0, {line}).join()")
        })
    }

    /// Declares `lines`, which has every change, and `newRecord`, which has those of an earlier record before them.
    pub fn declare_record(&mut self, writable: &Writable) {
        let [legacy_lines, removal_lines] = self.lines_of_removals();
        let of_pod = cel::text([legacy_lines, self.lines_at(Side::Pod), writable.volume_lines.clone()]);
        self.declare("podLines", of_pod);
        let of_container = cel::text([&self.lines_at(Side::Container), &writable.mount_lines]);
        self.declare("containerLines", format!("{}.join()", each(Side::Container, TRUE, &of_container)));
        let lines =
            cel::text(["variables.podLines", "variables.containerLines", &removal_lines, &writable.copier_lines]);
        self.declare("lines", format!("{lines}.trim()"));

        // A record with no hash beside it is a template's, and the hash is about to be written.
        let noted = format!(
            "({} in variables.annotations ? line : line.substring(0, size(line) - 1) + \", in template)\") + \"\\n\"",
            cel::string(names::CONFIG_HASH)
        );
        let stays =
            "line.endsWith(\")\") && !(\"\\n\" + variables.lines).contains(\"\\n\" + line.split(\"=\")[0] + \"=\")";
        let earlier = format!("variables.record.split(\"\\n\").map(line, {stays}, {noted}).join()");
        self.declare(
            "newRecord",
            format!("variables.record == \"\" || variables.isDryRun ? variables.lines : {earlier} + variables.lines"),
        );
    }
}
