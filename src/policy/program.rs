//! A policy being written: its variables, and the steps that it takes.
//!
//! CEL cannot change a value, so a step is a condition and the value that a field has if that holds. Whatever reads the
//! field afterwards reads through those conditions. In an expression about a container, `c` is the container and `i` is
//! its position in `variables.containers`.

use super::cel::{self, Expr, FALSE, TRUE, cel};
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

/// One field that may be set.
#[derive(Debug, Clone)]
pub struct Step {
    pub side: Side,
    pub key: Key,
    /// Whether it is set.
    pub given: Expr,
    pub value: Expr,
    /// Its lines in the record, each with its line break.
    pub lines: Expr,
}

pub struct Variable {
    pub name: String,
    pub expression: Expr,
    /// Whether templates read it by its name. Any other is read as an [`Expr::Variable`].
    is_declared: bool,
}

pub struct Program<'a> {
    pub baseline: &'a Baseline,
    pub server: Version,
    variables: Vec<Variable>,
    pub steps: Vec<Step>,
}

/// Where a field is, as the pod came.
pub fn authored(side: Side, key: &Key) -> Expr {
    match (side, key.metadata()) {
        (_, Some(("labels", name))) => cel!("variables.labels[?{name}]", name),
        (_, Some((_, name))) => annotation(Side::Pod, name),
        (Side::Pod, None) => cel!("object.spec").get(key.segments()),
        (Side::Container, None) => cel!("c").get(key.segments()),
    }
}

/// An optional annotation. For a container, its name follows this text.
pub fn annotation(side: Side, name: &str) -> Expr {
    match side {
        Side::Pod => cel!("variables.annotations[?{name}]", name),
        Side::Container => cel!("variables.annotations[?{name} + c.name]", name),
    }
}

pub fn any_container(condition: Expr) -> Expr {
    match condition {
        Expr::Bool(_) => condition,
        _ => cel!("variables.containers.exists(i, c, {condition})", condition),
    }
}

/// A list with an item for the pod, or for each container, where a condition holds.
pub fn each(side: Side, condition: &Expr, item: Expr) -> Expr {
    match (side, condition) {
        (Side::Pod, _) | (_, Expr::Bool(false)) => condition.choose(cel::list([item]), Expr::EmptyList),
        (Side::Container, Expr::Bool(true)) => cel!("variables.containers.transformList(i, c, {item})", item),
        (Side::Container, _) => cel!("variables.containers.transformList(i, c, {condition}, {item})", condition, item),
    }
}

impl<'a> Program<'a> {
    pub fn new(baseline: &'a Baseline, server: Version) -> Self {
        Self { baseline, server, variables: Vec::new(), steps: Vec::new() }
    }

    /// Adds a variable that templates know by this very name.
    pub fn declare(&mut self, name: &str, expression: Expr) {
        self.variables.push(Variable { name: name.to_owned(), expression, is_declared: true });
    }

    /// Puts an expression into a variable, so that it is evaluated at most once, and returns what reads it.
    pub fn define(&mut self, side: Side, about: &str, expression: Expr) -> Expr {
        let expression = match (side, expression) {
            (_, known @ (Expr::Bool(_) | Expr::Int(_) | Expr::EmptyList | Expr::Variable(_) | Expr::Item(_))) => {
                return known;
            }
            (Side::Pod, expression) => expression,
            (Side::Container, expression) => each(side, &TRUE, expression),
        };
        let same = self.variables.iter().position(|known| !known.is_declared && known.expression == expression);
        let index = same.unwrap_or_else(|| {
            let index = self.variables.len();
            self.variables.push(Variable { name: format!("{about}{index}"), expression, is_declared: false });
            index
        });
        let variable = Expr::Variable(self.variables[index].name.clone());
        if side == Side::Pod { variable } else { Expr::Item(Box::new(variable)) }
    }

    /// The same, under a name that recalls a field.
    pub fn define_for(&mut self, side: Side, role: &str, key: &Key, expression: Expr) -> Expr {
        let field = key.segments().last().map_or("", String::as_str);
        let mut letters = field.chars().filter(char::is_ascii_alphabetic).take(30);
        let first = letters.next().map(|letter| letter.to_ascii_uppercase());
        self.define(side, &role.chars().chain(first).chain(letters).collect::<String>(), expression)
    }

    /// The variables that a mutation may read, in their order.
    pub fn into_variables(self, mutation: &Expr) -> Vec<Variable> {
        let mut needed = mutation.variables();
        let mut kept = Vec::new();
        for variable in self.variables.into_iter().rev() {
            if variable.is_declared || needed.contains(&variable.name) {
                needed.extend(variable.expression.variables());
                kept.push(variable);
            }
        }
        kept.reverse();
        kept
    }

    /// The optional value that the pod or the container itself has after the steps so far.
    pub fn own(&self, side: Side, key: &Key) -> Expr {
        let steps = self.steps.iter().filter(|step| step.side == side && step.key == *key);
        steps.fold(authored(side, key), |before, Step { given, value, .. }| {
            given.choose(cel!("optional.of(dyn({value}))", value), before)
        })
    }

    /// The same, or the value that a container inherits.
    pub fn effective(&self, side: Side, key: &Key) -> Expr {
        let own = self.own(side, key);
        if side == Side::Container && key.is_inherited() {
            cel!("{own}.or({inherited})", own, inherited = self.own(Side::Pod, key))
        } else {
            own
        }
    }

    pub fn field(&self, side: Side, field: &'static Definition) -> Expr {
        self.own(side, &Key::of(field))
    }

    /// The optional value that the container has or inherits.
    pub fn of_container(&self, field: &'static Definition) -> Expr {
        self.effective(Side::Container, &Key::of(field))
    }

    fn has_windows_user(&self) -> Expr {
        cel!("variables.isWindows") & self.of_container(&fields::RUN_AS_USER_NAME).has_value()
    }

    pub fn declares_user(&self) -> Expr {
        self.of_container(&fields::RUN_AS_USER).has_value() | self.has_windows_user()
    }

    pub fn declares_root(&self) -> Expr {
        let name = self.of_container(&fields::RUN_AS_USER_NAME);
        let uid = self.of_container(&fields::RUN_AS_USER);
        let is_administrator =
            cel!("({name}.value().lowerAscii() == {root})", name, root = WINDOWS_ROOT.to_lowercase());
        self.has_windows_user().choose(is_administrator, cel!("({uid}.orValue(1) == 0)", uid))
    }

    /// Whether the namespace's version of the standards is at least this one.
    pub fn since(&self, minor: u32) -> Expr {
        match minor {
            0 => TRUE,
            _ if Version(minor) > self.server => FALSE,
            _ => cel!("(variables.version >= {minor})", minor),
        }
    }

    /// Whether the container has a securityContext after the steps so far.
    pub fn has_security_context(&self) -> Expr {
        let is_in_it =
            |step: &&Step| step.side == Side::Container && step.key.field().section == Section::SecurityContext;
        cel!("has(c.securityContext)") | cel::any(self.steps.iter().filter(is_in_it).map(|step| step.given.clone()))
    }
}
