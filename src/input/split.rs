//! Splits YAML at its `---` lines before it is parsed, as kubectl does.
//!
//! That is why kubectl takes `---# Source: a.yaml`, and files that were joined with their byte order marks.

/// What ends a line, and so a comment, for the parser.
const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// The text between two separators.
pub(super) struct Section {
    /// The number of lines before it.
    pub offset: usize,
    pub text: String,
}

fn is_separator(line: &str) -> bool {
    line.strip_prefix("---").map(str::trim).is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
}

/// Whether a line is more than a comment, a directive or a way to spell an empty document.
fn has_content(line: &str) -> bool {
    let trimmed = line.trim();
    !matches!(trimmed, "" | "..." | "~" | "null") && !trimmed.starts_with('#') && !line.starts_with('%')
}

/// The sections that are not empty.
pub(super) fn sections(text: &str) -> impl Iterator<Item = Section> {
    let mut lines = text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{feff}')).enumerate().peekable();
    let sections = std::iter::from_fn(move || {
        let offset = lines.peek()?.0;
        let text = lines.by_ref().map(|(_, line)| line).take_while(|line| !is_separator(line)).collect();
        Some(Section { offset, text })
    });
    sections.filter(|section| section.text.split(LINE_BREAKS).any(has_content))
}
