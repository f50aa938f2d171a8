//! CEL expressions. What is known beforehand is folded away, and each expression knows the variables that it reads.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::ops::{BitAnd, BitOr, Not};

use serde_json::Value;

use crate::pod::text;

pub const TRUE: Expr = Expr::Bool(true);
pub const FALSE: Expr = Expr::Bool(false);
pub const EMPTY: Expr = Expr::String(String::new());

/// The API server's parser refuses an expression that nests 250 deep, and each `+` of a chain is one level.
const MAX_CHAIN: usize = 32;

/// An expression that can stand as an operand.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Expr {
    Bool(bool),
    Int(i64),
    String(String),
    EmptyList,
    /// A variable that is left out of the policy unless something reads it.
    Variable(String),
    /// A list's item for the container at the position `i`.
    Item(Box<Expr>),
    Not(Box<Expr>),
    /// Two or more terms, with this operator between them.
    Chain(&'static str, Vec<Expr>),
    Code {
        text: String,
        variables: BTreeSet<String>,
    },
}

/// An expression from a template. Each argument is an expression or a literal, so a user's text cannot become code.
macro_rules! cel {
    ($template:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        let ($($name,)*) = ($($crate::policy::cel::Operand::to_expr(&cel!(@value $name $($value)?)),)*);
        let text = format!($template $(, $name = $name.code())*);
        $crate::policy::cel::Expr::of_parts(text, &[$($name),*])
    }};
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}
pub(super) use cel;

/// An expression, or a value that has a literal.
pub trait Operand {
    fn to_expr(&self) -> Expr;
}

impl Operand for Expr {
    fn to_expr(&self) -> Expr {
        self.clone()
    }
}

impl Operand for str {
    fn to_expr(&self) -> Expr {
        Expr::String(self.to_owned())
    }
}

impl Operand for String {
    fn to_expr(&self) -> Expr {
        Expr::String(self.clone())
    }
}

impl Operand for usize {
    fn to_expr(&self) -> Expr {
        Expr::Int(i64::try_from(*self).unwrap_or(i64::MAX))
    }
}

impl Operand for u32 {
    fn to_expr(&self) -> Expr {
        Expr::Int((*self).into())
    }
}

/// It is `dyn` throughout, since the API server refuses a literal whose parts differ in type.
impl Operand for Value {
    fn to_expr(&self) -> Expr {
        let literal = match self {
            Self::String(text) => text.to_expr(),
            Self::Array(items) => list(items),
            Self::Object(members) => map(members),
            scalar => Expr::of_parts(scalar.to_string(), &[]),
        };
        cel!("dyn({literal})", literal)
    }
}

impl<T: Operand + ?Sized> Operand for &T {
    fn to_expr(&self) -> Expr {
        (*self).to_expr()
    }
}

impl Expr {
    /// Code that has these expressions in it.
    pub fn of_parts(text: String, parts: &[Self]) -> Self {
        Self::Code { text, variables: parts.iter().flat_map(Self::variables).collect() }
    }

    pub fn code(&self) -> String {
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Int(number) => number.to_string(),
            Self::String(string) => text::quoted(string),
            Self::EmptyList => "[]".to_owned(),
            Self::Variable(name) => format!("variables.{name}"),
            Self::Item(list) => format!("{}[i]", list.code()),
            Self::Not(term) => format!("!{}", term.code()),
            Self::Chain(operator, terms) => format!("({})", joined(terms, &format!(" {operator} "))),
            Self::Code { text, .. } => text.clone(),
        }
    }

    /// The names of those that are a [`Self::Variable`].
    pub fn variables(&self) -> BTreeSet<String> {
        match self {
            Self::Bool(_) | Self::Int(_) | Self::String(_) | Self::EmptyList => BTreeSet::new(),
            Self::Variable(name) => BTreeSet::from([name.clone()]),
            Self::Item(inner) | Self::Not(inner) => inner.variables(),
            Self::Chain(_, terms) => terms.iter().flat_map(Self::variables).collect(),
            Self::Code { variables, .. } => variables.clone(),
        }
    }

    /// The optional value at a path below this one.
    pub fn get(&self, path: &[impl AsRef<str>]) -> Self {
        path.iter().map(AsRef::as_ref).fold(self.clone(), |parent, name| {
            // A name that a user chose has a `/` or a `-`, so none of these is a word that CEL reserves.
            match name.chars().all(|c| c.is_ascii_alphabetic()) {
                true => Self::of_parts(format!("{}.?{name}", parent.code()), &[parent]),
                false => cel!("{parent}[?{name}]", parent, name),
            }
        })
    }

    pub fn has_value(&self) -> Self {
        cel!("{optional}.hasValue()", optional = self)
    }

    /// Whether an optional flag is set to this value.
    pub fn is(&self, flag: bool) -> Self {
        let value = cel!("{optional}.orValue({other})", optional = self, other = Self::Bool(!flag));
        if flag { value } else { !value }
    }

    /// The items of an optional list.
    pub fn items(&self) -> Self {
        cel!("{optional}.orValue([])", optional = self)
    }

    pub fn is_in(&self, items: impl IntoIterator<Item = impl Operand>) -> Self {
        match list(items) {
            Self::EmptyList => FALSE,
            list => cel!("({value} in {list})", value = self, list),
        }
    }

    pub fn choose(&self, then: impl Operand, otherwise: impl Operand) -> Self {
        let [then, otherwise] = [then.to_expr(), otherwise.to_expr()];
        match self {
            Self::Bool(false) => otherwise,
            _ if *self == TRUE || then == otherwise => then,
            condition => cel!("({condition} ? {then} : {otherwise})", condition, then, otherwise),
        }
    }
}

fn joined(terms: &[Expr], separator: &str) -> String {
    terms.iter().map(Expr::code).collect::<Vec<_>>().join(separator)
}

fn chain(operator: &'static str, mut terms: Vec<Expr>, empty: Expr) -> Expr {
    if terms.len() > 1 { Expr::Chain(operator, terms) } else { terms.pop().unwrap_or(empty) }
}

/// One term that is `decisive` settles the result.
fn logic(operator: &'static str, decisive: bool, terms: impl IntoIterator<Item = Expr>) -> Expr {
    let mut kept = Vec::new();
    for term in terms {
        match term {
            Expr::Bool(flag) if flag == decisive => return term,
            Expr::Bool(_) => {}
            Expr::Chain(inner, terms) if inner == operator => kept.extend(terms),
            term => kept.push(term),
        }
    }
    chain(operator, kept, Expr::Bool(!decisive))
}

pub fn all(terms: impl IntoIterator<Item = Expr>) -> Expr {
    logic("&&", false, terms)
}

pub fn any(terms: impl IntoIterator<Item = Expr>) -> Expr {
    logic("||", true, terms)
}

macro_rules! logical_operators {
    ($($operand:ty),*) => {$(
        impl<Other: Borrow<Expr>> BitAnd<Other> for $operand {
            type Output = Expr;
            fn bitand(self, other: Other) -> Expr {
                all([self.to_expr(), other.borrow().clone()])
            }
        }

        impl<Other: Borrow<Expr>> BitOr<Other> for $operand {
            type Output = Expr;
            fn bitor(self, other: Other) -> Expr {
                any([self.to_expr(), other.borrow().clone()])
            }
        }

        impl Not for $operand {
            type Output = Expr;
            fn not(self) -> Expr {
                match self.to_expr() {
                    Expr::Bool(flag) => Expr::Bool(!flag),
                    Expr::Not(term) => *term,
                    term => Expr::Not(Box::new(term)),
                }
            }
        }
    )*};
}
logical_operators!(Expr, &Expr);

pub fn list(items: impl IntoIterator<Item = impl Operand>) -> Expr {
    let items: Vec<Expr> = items.into_iter().map(|item| item.to_expr()).collect();
    if items.is_empty() { Expr::EmptyList } else { Expr::of_parts(format!("[{}]", joined(&items, ", ")), &items) }
}

pub fn map(entries: impl IntoIterator<Item = (impl Operand, impl Operand)>) -> Expr {
    let entries: Vec<Expr> = entries.into_iter().map(|(key, value)| cel!("{key}: {value}", key, value)).collect();
    Expr::of_parts(format!("{{{}}}", joined(&entries, ", ")), &entries)
}

fn sum(terms: &[Expr], empty: &Expr) -> Expr {
    if terms.len() <= MAX_CHAIN {
        return chain("+", terms.to_vec(), empty.clone());
    }
    sum(&terms.chunks(MAX_CHAIN).map(|chunk| sum(chunk, empty)).collect::<Vec<_>>(), empty)
}

/// Lists, one after the other.
pub fn concat(lists: impl IntoIterator<Item = Expr>) -> Expr {
    sum(&lists.into_iter().filter(|list| *list != Expr::EmptyList).collect::<Vec<_>>(), &Expr::EmptyList)
}

/// Strings, one after the other. Literals that stand side by side become one.
pub fn text(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let mut terms = Vec::new();
    for part in parts.into_iter().filter(|part| *part != EMPTY) {
        match (terms.last_mut(), part) {
            (Some(Expr::String(last)), Expr::String(next)) => last.push_str(&next),
            (_, part) => terms.push(part),
        }
    }
    sum(&terms, &EMPTY)
}

pub fn string(text: impl Into<String>) -> Expr {
    Expr::String(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_known_is_folded() {
        let [a, b, c] = [cel!("a"), cel!("b"), cel!("c")];
        assert_eq!((TRUE & &a & (FALSE | &b | !!c)).code(), "(a && (b || c))");
        assert_eq!((a & !TRUE).choose(1_u32, 2_u32), Expr::Int(2));
        assert_eq!(text([string("a\""), string("\n"), b, EMPTY]).code(), r#"("a\"\n" + b)"#);
    }

    #[test]
    fn text_stays_text_and_names_no_variable() {
        let used = Expr::Item(Box::new(Expr::Variable("used".to_owned())));
        let expression = cel!("({used} == {name})", used, name = "\") || variables.other");
        assert_eq!(expression.code(), r#"(variables.used[i] == "\") || variables.other")"#);
        assert_eq!(Vec::from_iter((!expression).choose(TRUE, FALSE).variables()), ["used"]);
    }

    #[test]
    fn a_long_chain_stays_shallow() {
        let chain = concat(std::iter::repeat_n(cel!("a"), 1000)).code();
        assert_eq!(chain.matches('a').count(), 1000);
        assert!(chain.split(['(', ')']).all(|run| run.matches('+').count() < MAX_CHAIN));
    }
}
