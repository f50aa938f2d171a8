//! Splits YAML at its `---` lines before it is parsed, as kubectl does.
//!
//! That is why kubectl takes `---# Source: a.yaml`, and files that were joined with their byte order marks.

/// The text from one separator up to the next. It may hold no document, or several.
pub(super) struct Section {
    /// The number of lines before it.
    pub offset: usize,
    pub text: String,
}

/// What follows the `---` of a separator.
pub(super) fn after_separator(line: &str) -> Option<&str> {
    line.strip_prefix("---").filter(|rest| rest.trim().is_empty() || rest.trim().starts_with('#'))
}

pub(super) fn sections(text: &str) -> impl Iterator<Item = Section> {
    let mut lines = text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{feff}')).enumerate().peekable();
    std::iter::from_fn(move || {
        let offset = lines.peek()?.0;
        let mut text = String::new();
        // A directive such as `%YAML 1.1` belongs with the separator after it.
        let mut takes_separator = true;
        while let Some((_, line)) = lines.next_if(|(_, line)| takes_separator || after_separator(line).is_none()) {
            match after_separator(line) {
                Some(rest) => {
                    text.extend(["--- ", rest]);
                    takes_separator = false;
                }
                None => {
                    takes_separator = takes_separator && !text.is_empty() || line.starts_with('%');
                    text.push_str(line);
                }
            }
        }
        Some(Section { offset, text })
    })
}
