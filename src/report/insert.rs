//! Adds items to a list at the top of a YAML file, and leaves every other line as it is.

/// Whether a line starts the next key at the top, or the next document.
fn ends_list(line: &str) -> bool {
    !line.starts_with([' ', '#', '\r', '\n']) && !line.starts_with("- ") && line.trim_end() != "-"
}

/// The text with `items`, which are indented by two spaces, at the end of the list under `key`.
///
/// This goes by lines and does not parse, so the caller must check that the result means what it should.
pub(super) fn append(text: &str, key: &str, items: &str) -> String {
    if items.is_empty() {
        return text.to_owned();
    }
    let heading = format!("{key}:");
    let text = format!("{}\n", text.trim_end());
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let Some(start) = lines.iter().position(|line| line.starts_with(&heading)) else {
        return format!("{text}{heading}\n{items}");
    };
    let length = lines[start + 1..].iter().take_while(|line| !ends_list(line)).count();
    // Comments at the margin just before the next key belong to that key.
    let is_trailing = |line: &&&str| line.starts_with('#') || line.trim().is_empty();
    let end = start + 1 + length - lines[start + 1..][..length].iter().rev().take_while(is_trailing).count();
    let first_item = lines[start + 1..end].iter().find(|line| line.trim_start().starts_with('-'));
    let indent = " ".repeat(first_item.map_or(2, |line| line.len() - line.trim_start().len()));
    let indented =
        |line: &str| line.strip_prefix("  ").map_or_else(|| line.to_owned(), |rest| format!("{indent}{rest}"));

    // A list on one line is rewritten as a block, if its items are plain words.
    let rest = lines[start][heading.len()..].trim_start_matches(' ');
    let (opening, own) = match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((words, comment)) => (format!("{heading}{comment}"), words),
        None => (lines[start].to_owned(), ""),
    };
    let own = own.split(',').map(str::trim).filter(|word| !word.is_empty()).map(|word| format!("{indent}- {word}\n"));
    let parts = [lines[..start].concat(), opening, own.collect(), lines[start + 1..end].concat()];
    parts.into_iter().chain(items.split_inclusive('\n').map(indented)).chain([lines[end..].concat()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_go_after_the_last_one_at_its_indentation() {
        for (text, expected) in [
            ("level: baseline", "level: baseline\nlist:\n  - new\n"),
            ("list: [] # none\nb: 1\n", "list: # none\n  - new\nb: 1\n"),
            ("list: [a, b]\n", "list:\n  - a\n  - b\n  - new\n"),
            ("list:\n- a\n  # about a\n\n# about b\nb: 1\n", "list:\n- a\n  # about a\n- new\n\n# about b\nb: 1\n"),
        ] {
            assert_eq!(append(text, "list", "  - new\n"), expected);
        }
    }
}
