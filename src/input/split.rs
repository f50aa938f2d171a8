//! Splits YAML at its `---` lines before it is parsed, as kubectl does.
//!
//! That is why kubectl takes `---# Source: a.yaml`, and files that were joined with their byte order marks.

use std::borrow::Cow;

/// The text from one separator up to the next. It may hold no document, or several.
pub(super) struct Section<'a> {
    /// The number of lines before it.
    pub offset: usize,
    pub text: Cow<'a, str>,
}

/// What follows the `---` of a separator.
pub(super) fn after_separator(line: &str) -> Option<&str> {
    line.strip_prefix("---").filter(|rest| rest.trim().is_empty() || rest.trim().starts_with('#'))
}

fn without_mark(line: &str) -> &str {
    line.trim_start_matches('\u{feff}')
}

/// The same text as a YAML parser needs it: with no byte order marks, and with a space after each separator.
fn normalized(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(without_mark);
    lines.flat_map(|line| after_separator(line).map_or(["", line], |rest| ["--- ", rest])).collect()
}

pub(super) fn sections(text: &str) -> impl Iterator<Item = Section<'_>> {
    let mut lines = text.split_inclusive('\n').enumerate().peekable();
    let mut end = 0;
    std::iter::from_fn(move || {
        let offset = lines.peek()?.0;
        let start = end;
        // A directive such as `%YAML 1.1` belongs with the separator after it.
        let mut takes_separator = true;
        let mut is_normal = true;
        while let Some((_, whole)) =
            lines.next_if(|(_, line)| takes_separator || after_separator(without_mark(line)).is_none())
        {
            let line = without_mark(whole);
            let rest = after_separator(line);
            takes_separator = rest.is_none() && (takes_separator && end > start || line.starts_with('%'));
            is_normal &= line.len() == whole.len() && rest.is_none_or(|rest| rest.starts_with([' ', '\r', '\n']));
            end += whole.len();
        }
        let own = &text[start..end];
        Some(Section { offset, text: if is_normal { own.into() } else { normalized(own).into() } })
    })
}
