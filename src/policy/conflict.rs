//! When a value must not be set: the conflicts in the table of fields, and the other reasons of `Draft::try_set`.

use super::cel::{self, Expr, FALSE, TRUE, cel};
use super::program::{Program, Side, annotation, any_container};
use crate::baseline::Setting;
use crate::pod::Key;
use crate::pod::fields::{self, Condition, Os, legacy_names};
use crate::standards::{self, Level, Version};

/// A version of the standards that is later than every change that podmend knows of.
const FUTURE: u32 = 60;

/// Whether the pod has this namespace of its node.
pub fn shares(namespace: &str) -> Expr {
    cel!("object.spec").get(&[namespace]).is(true)
}

impl Program<'_> {
    fn holds(&self, condition: &Condition, side: Side, setting: &Setting) -> Expr {
        let holds = |condition| self.holds(condition, side, setting);
        let in_container = |condition| self.holds(condition, Side::Container, setting);
        let is_set = |side| self.own(side, &setting.key).has_value();
        match *condition {
            Condition::All(conditions) => cel::all(conditions.iter().map(holds)),
            Condition::Any(conditions) => cel::any(conditions.iter().map(holds)),
            Condition::ByPlace { pod, container } => holds(if side == Side::Pod { pod } else { container }),
            Condition::InAnyContainer(condition) => any_container(in_container(condition)),
            Condition::InAffectedContainer(condition) if side == Side::Pod => {
                any_container(!is_set(Side::Container) & in_container(condition))
            }
            Condition::InAffectedContainer(condition) => holds(condition),
            Condition::IsSet => is_set(side),
            Condition::Is(field, flag) => self.effective(side, &Key::of(field)).is(flag),
            Condition::Lists(field, item) => cel!("({item} in {list})", item, list = self.field(side, field).items()),
            Condition::DeclaresRoot => self.declares_root(),
            Condition::RunsOnWindows => cel!("variables.isWindows"),
            Condition::Shares(namespace) => shares(namespace),
            Condition::HasController => cel!("variables.owners.exists(o, o.?controller.orValue(false))"),
            Condition::HasVolumeDevice => cel!("has(c.volumeDevices)"),
            Condition::HasBidirectionalMount => {
                cel!(r#"c.?volumeMounts.orValue([]).exists(m, m.?mountPropagation.orValue("") == "Bidirectional")"#)
            }
            Condition::LacksRoomForAnnotation => cel!("(variables.annotationRoom < 0)"),
            Condition::AnnotationContradicts(name) => {
                let same = legacy_names(&setting.value);
                !cel!("{legacy}.orValue({absent})", legacy = annotation(side, name), absent = same[0]).is_in(same)
            }
            Condition::AnnotationIsOneOf(name, values) => {
                cel!(r#"{legacy}.orValue("-")"#, legacy = annotation(side, name)).is_in(values)
            }
        }
    }

    /// Whether the namespace's level and version forbid the value.
    fn violates(&self, side: Side, Setting { key, value, .. }: &Setting) -> Expr {
        let at_level = |level| {
            let is_forbidden = |minor: &u32| {
                !standards::check_field(side == Side::Pod, key, Some(value), level, Version(*minor)).is_empty()
            };
            let versions: Vec<u32> = (0..=self.server.0.min(FUTURE)).filter(is_forbidden).collect();
            let within = |run: &[u32]| {
                let last = run[run.len() - 1];
                self.since(run[0]) & if last == FUTURE { TRUE } else { !self.since(last + 1) }
            };
            cel::any(versions.chunk_by(|minor, next| minor + 1 == *next).map(within))
        };
        let is_forbidden =
            cel!("variables.isRestricted").choose(at_level(Level::Restricted), at_level(Level::Baseline));
        if key.is(&fields::CAPABILITIES_DROP) {
            // A list without ALL is no worse than the one that it replaces, unless that has it.
            return is_forbidden & cel!(r#"("ALL" in {dropped})"#, dropped = self.own(side, key).items());
        }
        is_forbidden
    }

    /// Whether a setting may be applied, after the steps so far.
    pub fn allows(&self, side: Side, setting: &Setting) -> Expr {
        let is_too_new = Expr::Bool(self.server < Version(setting.key.since(side == Side::Pod)));
        let has_other_os = match setting.key.field().os {
            Os::Any => FALSE,
            Os::Linux => cel!(r#"(variables.os == "windows")"#),
            Os::Windows => cel!(r#"(variables.os == "linux")"#),
        };
        let violates = if setting.may_violate { self.violates(side, setting) } else { FALSE };
        let possible = setting.key.field().conflicts.iter().filter(|conflict| (conflict.with)(&setting.value));
        let conflicts = cel::any(possible.map(|conflict| self.holds(&conflict.when, side, setting)));
        !(is_too_new | has_other_os | violates | conflicts)
    }
}
