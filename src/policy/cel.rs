//! Writes CEL expressions. Each result can stand as an operand, and what is known beforehand is folded away.

use serde_json::Value;

use crate::pod::text;

pub const TRUE: &str = "true";
pub const FALSE: &str = "false";

/// The API server's parser refuses an expression that nests 250 deep, and each `+` of a chain is one level.
const MAX_CHAIN: usize = 32;

/// A string literal. Every text from a baseline enters an expression through this.
pub fn string(text: &str) -> String {
    text::quoted(text)
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

pub fn strings<'s>(texts: impl IntoIterator<Item = &'s str>) -> String {
    list(texts.into_iter().map(string))
}

pub fn map(entries: impl IntoIterator<Item = (impl ToString, String)>) -> String {
    let entries = entries.into_iter().map(|(key, value)| format!("{}: {value}", key.to_string()));
    format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
}

/// A JSON value. It is `dyn` throughout, since the API server refuses a literal whose parts differ in type.
pub fn value(json: &Value) -> String {
    let literal = match json {
        Value::String(text) => string(text),
        Value::Array(items) => list(items.iter().map(value)),
        Value::Object(members) => map(members.iter().map(|(key, member)| (string(key), value(member)))),
        scalar => scalar.to_string(),
    };
    format!("dyn({literal})")
}

/// The optional value at a path below `root`.
pub fn get(root: &str, path: &[impl AsRef<str>]) -> String {
    let step = |name: &str| {
        // A name that a user chose has a `/` or a `-`, so none of these is a word that CEL reserves.
        let is_identifier = name.chars().all(|c| c.is_ascii_alphabetic());
        if is_identifier { format!(".?{name}") } else { format!("[?{}]", string(name)) }
    };
    path.iter().fold(root.to_owned(), |so_far, name| so_far + &step(name.as_ref()))
}

pub fn has(optional: &str) -> String {
    format!("{optional}.hasValue()")
}

pub fn is_true(optional: &str) -> String {
    format!("{optional}.orValue(false)")
}

pub fn is_false(optional: &str) -> String {
    format!("!{optional}.orValue(true)")
}

/// The items of an optional list.
pub fn items(optional: &str) -> String {
    format!("{optional}.orValue([])")
}

fn join(operator: &str, neutral: &str, decisive: &str, terms: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut kept: Vec<String> = Vec::new();
    for term in terms {
        match term.as_ref() {
            term if term == decisive => return decisive.to_owned(),
            term if term == neutral => {}
            term => kept.push(term.to_owned()),
        }
    }
    match kept.as_slice() {
        [] => neutral.to_owned(),
        [only] => only.clone(),
        _ => format!("({})", kept.join(operator)),
    }
}

pub fn all(terms: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    join(" && ", TRUE, FALSE, terms)
}

pub fn any(terms: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    join(" || ", FALSE, TRUE, terms)
}

pub fn not(term: &str) -> String {
    match term {
        TRUE => FALSE.to_owned(),
        FALSE => TRUE.to_owned(),
        _ if term.starts_with('!') => format!("!({term})"),
        _ => format!("!{term}"),
    }
}

pub fn choose(condition: &str, then: &str, otherwise: &str) -> String {
    match condition {
        TRUE => then.to_owned(),
        FALSE => otherwise.to_owned(),
        _ if then == otherwise => then.to_owned(),
        _ => format!("({condition} ? {then} : {otherwise})"),
    }
}

fn sum(terms: &[String], empty: &str) -> String {
    match terms {
        [] => empty.to_owned(),
        [only] => only.clone(),
        _ if terms.len() <= MAX_CHAIN => format!("({})", terms.join(" + ")),
        _ => sum(&terms.chunks(MAX_CHAIN).map(|chunk| sum(chunk, empty)).collect::<Vec<_>>(), empty),
    }
}

/// Lists, one after the other.
pub fn concat(lists: impl IntoIterator<Item = String>) -> String {
    sum(&lists.into_iter().filter(|list| list != "[]").collect::<Vec<_>>(), "[]")
}

/// Strings, one after the other. Literals that stand side by side become one.
pub fn text(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let literal = |part: &str| serde_json::from_str::<String>(part).ok();
    let mut terms: Vec<String> = Vec::new();
    for part in parts.into_iter().filter(|part| part.as_ref() != EMPTY) {
        match terms.last().and_then(|last| literal(last)).zip(literal(part.as_ref())) {
            Some((first, second)) => *terms.last_mut().expect("it has just been read") = string(&(first + &second)),
            None => terms.push(part.as_ref().to_owned()),
        }
    }
    sum(&terms, EMPTY)
}

/// The empty string.
pub const EMPTY: &str = "\"\"";

/// Evaluates `value` once, and gives it a name in `body`. The API server has no `cel.bind`.
pub fn bind(name: &str, value: &str, body: &str) -> String {
    format!("[{value}].map({name}, {body})[0]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_known_is_folded() {
        assert_eq!(all([TRUE, "a", &any([FALSE, "b", "c"])]), "(a && (b || c))");
        assert_eq!(choose(&all(["a", &not(TRUE)]), "1", "2"), "2");
        assert_eq!(text([&string("a\""), &string("\n"), "b", EMPTY]), r#"("a\"\n" + b)"#);
    }

    #[test]
    fn a_long_chain_stays_shallow() {
        let chain = concat(std::iter::repeat_n("a".to_owned(), 1000));
        assert_eq!(chain.matches('a').count(), 1000);
        assert!(chain.split(['(', ')']).all(|run| run.matches('+').count() < MAX_CHAIN));
    }
}
