//! A policy being written: its variables, and the steps that it takes.
//!
//! CEL cannot change a value, so a step is a condition and the value that a field has if that holds. Whatever reads the
//! field afterwards reads through those conditions. In an expression about a container, `c` is the container and `i` is
//! its position in `variables.containers`.

use super::cel::{self, FALSE, TRUE};
use crate::baseline::Baseline;
use crate::pod::fields::{self, Definition, Section};
use crate::pod::{Key, WINDOWS_ROOT};
use crate::standards::Version;

/// Whether an expression is about the pod, or about each container.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Pod,
    Container,
}

/// One field that may be set. All but the first two parts are expressions.
#[derive(Debug, Clone)]
pub struct Step {
    pub side: Side,
    pub key: Key,
    /// Whether it is set.
    pub given: String,
    pub value: String,
    /// Its lines in the record, each with its line break.
    pub lines: String,
}

pub struct Program<'a> {
    pub baseline: &'a Baseline,
    pub server: Version,
    /// Each variable's name and expression.
    variables: Vec<(String, String)>,
    pub steps: Vec<Step>,
}

/// The names of the variables that an expression may use. A string can add a false one, which only keeps a variable.
fn used_in(expression: &str) -> impl Iterator<Item = &str> {
    let rests = expression.split("variables.").skip(1);
    rests.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next())
}

/// Where a field is, as the pod came.
pub fn authored(side: Side, key: &Key) -> String {
    match (side, key.metadata()) {
        (_, Some((map, name))) => format!("variables.{map}[?{}]", cel::string(name)),
        (Side::Pod, None) => cel::get("object.spec", key.segments()),
        (Side::Container, None) => cel::get("c", key.segments()),
    }
}

/// Whether a condition holds for any container.
pub fn any_container(condition: &str) -> String {
    match condition {
        TRUE | FALSE => condition.to_owned(),
        _ => format!("variables.containers.exists(i, c, {condition})"),
    }
}

/// A list with an item for the pod, or for each container, where a condition holds.
pub fn each(side: Side, condition: &str, item: &str) -> String {
    match (side, condition) {
        (Side::Pod, _) | (_, FALSE) => cel::choose(condition, &format!("[{item}]"), "[]"),
        (Side::Container, TRUE) => format!("variables.containers.transformList(i, c, {item})"),
        (Side::Container, _) => format!("variables.containers.transformList(i, c, {condition}, {item})"),
    }
}

impl<'a> Program<'a> {
    pub fn new(baseline: &'a Baseline, server: Version) -> Self {
        Self { baseline, server, variables: Vec::new(), steps: Vec::new() }
    }

    /// Adds a variable that other expressions know by this very name.
    pub fn declare(&mut self, name: &str, expression: impl Into<String>) {
        self.variables.push((name.to_owned(), expression.into()));
    }

    /// Puts an expression into a variable, so that it is evaluated at most once, and returns what reads it.
    pub fn define(&mut self, side: Side, about: &str, expression: String) -> String {
        if matches!(expression.as_str(), TRUE | FALSE | "[]") || expression.parse::<i64>().is_ok() {
            return expression;
        }
        let about: String = about.chars().filter(char::is_ascii_alphanumeric).take(50).collect();
        let name = format!("{about}{}", self.variables.len());
        match side {
            Side::Pod => self.declare(&name, expression),
            Side::Container => self.declare(&name, each(side, TRUE, &expression)),
        }
        format!("variables.{name}{}", if side == Side::Container { "[i]" } else { "" })
    }

    /// The same, under a name that recalls a field.
    pub fn define_for(&mut self, side: Side, role: &str, key: &Key, expression: String) -> String {
        let field = key.segments().last().map_or("", String::as_str);
        let (first, rest) = field.split_at_checked(1).unwrap_or_default();
        // The `x` keeps a name that ends in a digit apart from the number that follows it.
        let end = if field.ends_with(|c: char| c.is_ascii_alphabetic()) && field.len() < 30 { "" } else { "x" };
        let rest: String = rest.chars().take(30).collect();
        self.define(side, &format!("{role}{}{rest}{end}", first.to_ascii_uppercase()), expression)
    }

    /// The variables that an expression needs, in their order.
    pub fn variables_for(&self, expression: &str) -> Vec<(String, String)> {
        let mut needed: std::collections::HashSet<&str> = used_in(expression).collect();
        let mut kept = Vec::new();
        for variable @ (name, expression) in self.variables.iter().rev() {
            if needed.contains(name.as_str()) {
                needed.extend(used_in(expression));
                kept.push(variable.clone());
            }
        }
        kept.reverse();
        kept
    }

    /// The optional value that the pod or the container itself has after the steps so far.
    pub fn own(&self, side: Side, key: &Key) -> String {
        let steps = self.steps.iter().filter(|step| step.side == side && step.key == *key);
        steps.fold(authored(side, key), |before, step| {
            cel::choose(&step.given, &format!("optional.of(dyn({}))", step.value), &before)
        })
    }

    /// The same, or the value that a container inherits.
    pub fn effective(&self, side: Side, key: &Key) -> String {
        if side == Side::Container && key.is_inherited() {
            format!("{}.or({})", self.own(side, key), self.own(Side::Pod, key))
        } else {
            self.own(side, key)
        }
    }

    pub fn field(&self, side: Side, field: &'static Definition) -> String {
        self.own(side, &Key::of(field))
    }

    pub fn runs_as_non_root(&self) -> String {
        cel::is_true(&self.effective(Side::Container, &Key::of(&fields::RUN_AS_NON_ROOT)))
    }

    /// The container's Windows user, and whether that is the one that counts.
    fn windows_user(&self) -> (String, String) {
        let name = self.effective(Side::Container, &Key::of(&fields::RUN_AS_USER_NAME));
        let counts = cel::all(["variables.isWindows", &cel::has(&name)]);
        (name, counts)
    }

    pub fn declares_user(&self) -> String {
        cel::any([cel::has(&self.effective(Side::Container, &Key::of(&fields::RUN_AS_USER))), self.windows_user().1])
    }

    pub fn declares_root(&self) -> String {
        let (uid, (name, counts)) =
            (self.effective(Side::Container, &Key::of(&fields::RUN_AS_USER)), self.windows_user());
        let is_administrator =
            format!("({name}.value().lowerAscii() == {})", cel::string(&WINDOWS_ROOT.to_lowercase()));
        cel::choose(&counts, &is_administrator, &format!("({uid}.orValue(1) == 0)"))
    }

    /// Whether the namespace's version of the standards is at least this one.
    pub fn since(&self, minor: u32) -> String {
        match minor {
            0 => TRUE.to_owned(),
            _ if Version(minor) > self.server => FALSE.to_owned(),
            _ => format!("(variables.version >= {minor})"),
        }
    }

    /// Whether the container has a securityContext after the steps so far.
    pub fn has_security_context(&self) -> String {
        let is_in_it =
            |step: &&Step| step.side == Side::Container && step.key.field().section == Section::SecurityContext;
        cel::any(
            ["has(c.securityContext)"]
                .into_iter()
                .chain(self.steps.iter().filter(is_in_it).map(|step| step.given.as_str())),
        )
    }
}
