//! The lines of the record, as `mend::record` writes them.

use serde_json::Value;

use super::cel::{self, EMPTY, Expr, FALSE, TRUE, cel, string};
use super::desired::Desired;
use super::program::{Program, Side, Step, annotation, authored, each};
use super::writable::Writable;
use crate::mend;
use crate::pod::fields::{self, Type};
use crate::pod::{Key, json, names};

/// The prefixes of the annotations that would be invalid without the init container that they name.
pub const LEGACY_ANNOTATIONS: [&str; 2] = [names::CONTAINER_APPARMOR, names::CONTAINER_SECCOMP];

/// Whether a string stands in the record without quotes.
fn is_bare(key: &Key, text: &Expr) -> Expr {
    let is_word = cel!(r#"{text}.matches("^[A-Za-z0-9._/:@+-]+$")"#, text);
    let looks_typed = cel!(r#"{text}.matches("^(0|-?[1-9][0-9]*|true|false)$")"#, text);
    is_word & !(Expr::Bool(key.is_in_security_context()) & looks_typed)
}

/// A value that only the pod knows, as `mend::show` writes it.
pub fn show(key: &Key, value: &Expr) -> Expr {
    let list = |item: Expr| cel!(r#"("[" + v.map(x, {item}).join(",") + "]")"#, item);
    let shown = match key.field().value {
        Type::Flag | Type::Id => return cel!("string({value})", value),
        Type::Ids => list(cel!("string(x)")),
        Type::Strings => {
            let are_bare = cel!("v.all(x, {is_bare})", is_bare = is_bare(key, &cel!("x")));
            are_bare.choose(list(cel!("string(x)")), list(cel!("strings.quote(x)")))
        }
        Type::Sysctls => {
            list(cel!(r#""{{\"name\":" + strings.quote(x.name) + ",\"value\":" + strings.quote(x.value) + "}}""#))
        }
        _ => is_bare(key, &cel!("v")).choose(cel!("string(v)"), cel!("strings.quote(v)")),
    };
    // This evaluates the value once. The API server has no `cel.bind`.
    cel!("[{value}].map(v, {shown})[0]", value, shown)
}

/// The note with the author's value, if an optional value is there.
fn was(key: &Key, before: &Expr) -> Expr {
    before.has_value().choose(cel::text([string(", was "), show(key, &cel!("{before}.value()", before))]), EMPTY)
}

fn line(side: Side, key: &Key, change: Expr, origin: &Expr, notes: Expr) -> Expr {
    let prefix = if side == Side::Pod { EMPTY } else { cel!("variables.prefixes[i]") };
    cel::text([prefix, string(key.as_str()), change, string(" ("), origin.clone(), notes, string(")\n")])
}

/// A profile replaces the old one whole, and is recorded part by part.
fn lines_of_parts(side: Side, key: &Key, parts: &Value, origin: &Expr, replaces: bool) -> Expr {
    let set = json::members(parts, &[]).map(|(name, value)| {
        let part = Key::named(key.field(), name);
        let change = string(format!("={}", mend::show(&part, value)));
        if !replaces {
            return line(side, &part, change, origin, EMPTY);
        }
        let before = authored(side, &part);
        let is_same = cel!("({before} == optional.of({value}))", before, value);
        is_same.choose(EMPTY, line(side, &part, change, origin, was(&part, &before)))
    });
    let known: &[&str] = match key.field().value {
        Type::Profile => &["type", "localhostProfile"],
        _ => &["user", "role", "type", "level"],
    };
    let removed = known.iter().filter(|name| replaces && parts.get(name).is_none()).map(|name| {
        let part = Key::named(key.field(), name);
        let before = authored(side, &part);
        before.has_value().choose(line(side, &part, string(" removed"), origin, was(&part, &before)), EMPTY)
    });
    cel::text(set.chain(removed))
}

impl Program<'_> {
    /// The value that wins, as the record writes it.
    pub fn shown(&mut self, desired: &Desired<'_>) -> Expr {
        self.for_winner(desired, |_, setting| string(mend::show(&setting.key, &setting.value)))
    }

    /// The lines of a step. It `replaces` if the author may have had a value.
    pub fn lines(&mut self, side: Side, desired: &Desired<'_>, shown: Expr, replaces: bool, is_assumed: &Expr) -> Expr {
        let key = &desired.key;
        let origin = self.for_winner(desired, |_, setting| string(setting.origin.to_string()));
        if key.field().value.has_parts() {
            let for_side = Desired { side, ..desired.clone() };
            return self
                .for_winner(&for_side, |_, setting| lines_of_parts(side, key, &setting.value, &origin, replaces));
        }
        let replaced = if replaces { was(key, &authored(side, key)) } else { EMPTY };
        let assumed = (Expr::Bool(key.is(&fields::RUN_AS_NON_ROOT)) & is_assumed).choose(", assumed non-root", EMPTY);
        line(side, key, cel::text([string("="), shown]), &origin, cel::text([replaced, assumed]))
    }

    /// The lines of every step at the pod, or at the container `c`.
    fn lines_at(&self, side: Side) -> Expr {
        let mut steps: Vec<&Step> = self.steps.iter().filter(|step| step.side == side).collect();
        steps.sort_by_key(|step| step.key.order_in_record());
        // A list can be overridden and then added to. It has one line, in the place of the first change.
        let line = |(index, step): (usize, &&Step)| {
            let key = &step.key;
            let is_same_list = |other: &&&Step| other.key == *key && key.field().merge != fields::Merge::Value;
            let is_first = !cel::any(steps[..index].iter().filter(is_same_list).map(|earlier| earlier.given.clone()));
            // A second call overrides such a list and adds to it again, which leaves the first call's line true.
            let is_repeated = match steps.iter().filter(is_same_list).count() {
                0 | 1 => FALSE,
                _ => cel!(
                    r#"(variables.record != "" && {now} == {before})"#,
                    now = self.own(side, key),
                    before = authored(side, key)
                ),
            };
            let later = steps[index + 1..].iter().filter(is_same_list);
            let last = later.fold(step.lines.clone(), |so_far, later| later.given.choose(&later.lines, so_far));
            (&step.given & is_first & !is_repeated).choose(last, EMPTY)
        };
        cel::text(steps.iter().enumerate().map(line))
    }

    /// The lines about the annotations of removed init containers, and those about the containers themselves.
    fn lines_of_removals(&mut self) -> [Expr; 2] {
        if !self.removes_init_containers() {
            return [EMPTY; 2];
        }
        let removers = self.ranked_rules().filter(|(_, rule)| rule.remove_init_containers.names() != Some(Vec::new()));
        self.declare("removerOrigins", cel::map(removers.map(|(rank, rule)| (rank, rule.origin.to_string()))));
        let removed = |start: &str, notes: Expr| {
            let origin = cel!("variables.removerOrigins[variables.removers[i]]");
            cel::text([string(start), cel!("c.name"), string("] removed ("), origin, notes, string(")\n")])
        };
        let of_annotation = |prefix: &str| {
            let legacy = annotation(Side::Container, prefix);
            let notes = was(&Key::named(&fields::ANNOTATIONS, prefix), &legacy);
            legacy.has_value().choose(removed(&format!("metadata.annotations[{prefix}"), notes), EMPTY)
        };
        [cel::text(LEGACY_ANNOTATIONS.map(of_annotation)), removed("initContainers[", EMPTY)].map(|line| {
            cel!("variables.initContainers.transformList(i, c, variables.removers[i] > 0, {line}).join()", line)
        })
    }

    /// Declares `lines`, which has every change, and `newRecord`, which has those of an earlier record before them.
    pub fn declare_record(&mut self, writable: &Writable) {
        let [legacy_lines, removal_lines] = self.lines_of_removals();
        self.declare("podLines", cel::text([legacy_lines, self.lines_at(Side::Pod), writable.volume_lines.clone()]));
        let of_container = cel::text([self.lines_at(Side::Container), writable.mount_lines.clone()]);
        self.declare("containerLines", cel!("{all}.join()", all = each(Side::Container, &TRUE, of_container)));
        let lines = [
            cel!("variables.podLines"),
            cel!("variables.containerLines"),
            removal_lines,
            writable.copier_lines.clone(),
        ];
        self.declare("lines", cel!("{lines}.trim()", lines = cel::text(lines)));

        // A record with no hash beside it is a template's, and the hash is about to be written.
        let is_pods = annotation(Side::Pod, names::CONFIG_HASH).has_value();
        let noted = is_pods.choose(cel!("line"), cel!(r#"(line.substring(0, size(line) - 1) + ", in template)")"#));
        let is_replaced = cel!(r#"("\n" + variables.lines).contains("\n" + line.split("=")[0] + "=")"#);
        let stays = cel!(r#"line.endsWith(")")"#) & !is_replaced;
        let both = cel!(
            r#"(variables.record.split("\n").map(line, {stays}, {noted} + "\n").join() + variables.lines)"#,
            stays,
            noted
        );
        let is_alone = cel!(r#"(variables.record == "")"#) | cel!("variables.isDryRun");
        self.declare("newRecord", is_alone.choose(cel!("variables.lines"), both));
    }
}
