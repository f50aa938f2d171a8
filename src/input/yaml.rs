//! Reads YAML within limits, and makes up for what kubectl's parser allows and serde-saphyr does not.

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, MergeKeyPolicy, Options};

use super::Unreadable;
use super::census::{Census, Limit, MAX_DEPTH, MAX_VALUES};
use super::tree::Tree;

/// The most values that aliases may add to one document.
const MAX_ALIASED: usize = 250_000;

fn options(text: &str) -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            // Keys are nodes too, so the census reaches its limit first.
            max_events: 4 * MAX_VALUES,
            max_nodes: 2 * MAX_VALUES,
            max_depth: MAX_DEPTH,
            max_documents: usize::MAX,
            max_aliases: MAX_ALIASED,
            max_anchors: MAX_ALIASED,
            max_merge_keys: MAX_ALIASED,
            max_total_scalar_bytes: Census::most_weight(text),
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        merge_keys: MergeKeyPolicy::AsOrdinary,
        legacy_octal_numbers: true,
        // Otherwise the parser keeps comments, and refuses more than 32 in a row.
        emit_comments: false,
        with_snippet: false,
    }
}

/// Says in words which limit was passed. The parser names only its own counter.
fn explain(error: &Error) -> Unreadable {
    let message = error.to_string();
    let counter = message.split_once("budget breached: ").and_then(|(_, rest)| rest.split([' ', '{']).next());
    let aliases = || format!("a document is past the limit of {MAX_ALIASED} anchors, aliases or values that they add");
    Unreadable::new(match counter {
        Some("Depth") => Limit::Depth.to_string(),
        Some("ScalarBytes") => Limit::Expansion.to_string(),
        Some("Nodes" | "Events") => Limit::Values.to_string(),
        Some(_) => aliases(),
        None if message.contains("alias replay limit exceeded") => aliases(),
        None if message.contains("recursion limit exceeded") => Limit::Depth.to_string(),
        None => message,
    })
}

/// Respells the place of an error, if kubectl would have accepted it.
fn respell(text: &mut String, error: &Error) -> Option<()> {
    let location = error.location()?;
    let [line, column] = [location.line(), location.column()].map(|at| usize::try_from(at).ok()?.checked_sub(1));
    let line: usize = text.split_inclusive('\n').take(line?).map(str::len).sum();
    let start = line + text[line..].char_indices().nth(column?)?.0;
    let (old, new) = match error {
        // A commit hash such as `123e4567` is too large a float, and so a string.
        Error::NonFiniteFloat { value, .. } if value.contains(|c: char| c.is_ascii_digit()) => {
            (value.as_str(), format!("\"{value}\""))
        }
        _ if error.to_string().contains("cannot start with '-'") => ("-", "\"-\"".to_owned()),
        _ if error.to_string().contains("comments must be separated") => ("#", " #".to_owned()),
        _ => return None,
    };
    text[start..].starts_with(old).then(|| text.replace_range(start..start + old.len(), &new))
}

/// Refuses a character that ends a line for kubectl alone, unless it is inside a word, where both keep it.
fn refuse_odd_breaks(text: &str) -> Result<(), Unreadable> {
    for (line, number) in text.lines().zip(1..) {
        let mut hashes = line.match_indices('#').map(|(at, _)| at);
        let comment = hashes.find(|&at| !line[..at].ends_with(char::is_alphanumeric)).unwrap_or(line.len());
        for (at, odd) in line.char_indices().filter(|(_, c)| matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}')) {
            let neighbours = [line[..at].chars().next_back(), line[at..].chars().nth(1)];
            if odd == '\u{85}' || at > comment || neighbours.iter().any(|c| c.is_none_or(char::is_whitespace)) {
                let code = u32::from(odd);
                return Err(Unreadable(format!(
                    "line {number} holds U+{code:04X}, which kubectl takes for a line break; \
                     remove it, or write it as \\u{code:04x} in double quotes"
                )));
            }
        }
    }
    Ok(())
}

/// The outer error is the parser's.
fn take_census(text: &str) -> Result<Result<(), Limit>, Box<Error>> {
    let mut total = Census::default();
    for document in serde_saphyr::read_with_options(&mut text.as_bytes(), options(text)) {
        if let Err(limit) = total.add(&document?, text) {
            return Ok(Err(limit));
        }
    }
    Ok(Ok(()))
}

/// The text in a spelling that every parser reads as kubectl does, if it is YAML within the limits.
pub fn vetted(text: &str) -> Result<String, Unreadable> {
    refuse_odd_breaks(text)?;
    // Files that were joined keep their byte order marks, and kubectl splits them before it parses.
    let mut text = text.replace("\n\u{feff}", "\n").replace("\n---#", "\n--- #");
    if text.starts_with("---#") {
        text.insert(3, ' ');
    }
    // Each place that is respelled costs another pass.
    let mut passes = (16 << 20) / (text.len() + 1024) + 1;
    loop {
        match take_census(&text) {
            Ok(census) => return census.map(|()| text).map_err(Unreadable::new),
            Err(error) if passes > 0 && respell(&mut text, &error).is_some() => passes -= 1,
            Err(error) => return Err(explain(&error)),
        }
    }
}

pub(super) fn read(text: &str) -> Result<Vec<Value>, Unreadable> {
    let text = vetted(text)?;
    serde_saphyr::read_with_options(&mut text.as_bytes(), options(&text))
        .map(|document| document.map(|Tree(value)| value).map_err(|error| explain(&error)))
        .collect()
}
