//! Keeps text that came from a pod from being read as anything but text.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a character could end a line, move a cursor or reorder what follows it.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with each unprintable character as a JSON escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unprintable(c) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// A quoted string that JSON and YAML read alike.
pub fn quoted(text: &str) -> String {
    printable(&serde_json::Value::from(text).to_string()).into_owned()
}

/// Whether a character can stand in a path or a record without quotes.
pub fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_' | '/' | ':' | '@' | '+')
}

/// Whether the text is one or more plain characters.
pub fn is_word(text: &str) -> bool {
    // Every plain character is one byte, and this is on the path of each line of a record.
    !text.is_empty() && text.bytes().all(|byte| is_plain(byte.into()))
}

/// A name as it is if that is unambiguous, and otherwise quoted.
pub fn name(text: &str) -> Cow<'_, str> {
    if is_word(text) { Cow::Borrowed(text) } else { Cow::Owned(quoted(text)) }
}

/// The text as one word of a shell command that the user is told to run.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    // Only a NUL cannot be quoted, and no name or path holds one.
    shlex::try_quote(text).unwrap_or(Cow::Borrowed("''"))
}

/// Reads what [`name`] wrote from the start of `text`, and returns it with the rest.
pub fn take_name(text: &str) -> Option<(String, &str)> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let name = strings.next()?.ok()?;
        return Some((name, &text[strings.byte_offset()..]));
    }
    let (name, rest) = text.split_at(text.find(|c| !is_plain(c)).unwrap_or(text.len()));
    (!name.is_empty()).then(|| (name.to_owned(), rest))
}

/// At most `limit` bytes of the text, ending in `...` if it was cut.
pub fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let end = text.floor_char_boundary(limit.saturating_sub(3));
    Cow::Owned(format!("{}...", &text[..end]))
}

/// The start of a text that came from outside, on one line, to quote in a message.
pub fn excerpt(text: &str, limit: usize) -> String {
    printable(&clipped(text, limit)).into_owned()
}

/// `1 pod`, `2 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first three names, and how many more there are.
pub fn first_few<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let first: Vec<String> = names.by_ref().take(3).map(|name| name.as_ref().to_owned()).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// The candidate that `word` is most likely a typo of.
fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = clipped(word, 100).to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&word, &candidate.to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// `did you mean ...` for a likely typo, and otherwise the choices.
pub fn hint(word: &str, choices: &[&str]) -> String {
    match nearest(word, choices.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of {}", choices.join(", ")),
    }
}

/// An error and what caused it, each said once.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = String::new();
    for cause in std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = if text.is_empty() { cause } else { format!("{text}: {cause}") };
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_and_escapes_become_text() {
        assert_eq!(printable("a\n\u{1b}[2J\u{9b}\u{2028}é"), "a\\u000a\\u001b[2J\\u009b\\u2028é");
    }

    #[test]
    fn a_name_is_read_back_whatever_it_holds() {
        for original in ["db", "", "a]b", "x\ny (defaults)", "\"", "\u{7f}\\"] {
            let written = format!("{}] rest", name(original));
            assert!(!written.contains('\n'));
            assert_eq!(take_name(&written), Some((original.to_owned(), "] rest")));
        }
    }

    #[test]
    fn clipping_never_splits_a_character() {
        assert_eq!(clipped("ééééé", 8), "éé...");
        assert_eq!(clipped("short", 8), "short");
    }

    #[test]
    fn a_typo_finds_its_word_and_nonsense_finds_none() {
        let words = ["runAsUser", "runAsGroup", "privileged"];
        assert_eq!(nearest("runasusr", words), Some("runAsUser"));
        assert_eq!(nearest("zzz", words), None);
    }
}
