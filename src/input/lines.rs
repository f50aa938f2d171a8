//! The line of each value of a document, for a report that points into a file.

use std::collections::HashMap;

use json_patch::jsonptr::Token;
use libyaml_safer::EventData;

use super::events::Events;
use super::split::Section;

/// A list or a map that is being read.
struct Open {
    pointer: String,
    /// The position of a list's next item. `None` for a map.
    next_item: Option<usize>,
    /// The pointer of a map's value whose key has just been read.
    awaited: Option<String>,
}

/// The lines by JSON pointer, for the first document of a text that starts on line `first`.
///
/// What an alias stands for has no lines of its own, and neither has JSON that a YAML parser cannot read.
pub(super) fn of_document(text: &str, first: usize) -> HashMap<String, usize> {
    let mut events = Events::new(Section { offset: first - 1, text: text.into() });
    let mut lines = HashMap::new();
    let mut open = Vec::<Open>::new();
    while let Ok(event) = events.next() {
        let name = match &event {
            EventData::Scalar { value, .. } => value.as_str(),
            EventData::Alias { .. } | EventData::MappingStart { .. } | EventData::SequenceStart { .. } => "",
            EventData::MappingEnd | EventData::SequenceEnd => {
                open.pop();
                continue;
            }
            EventData::DocumentEnd { .. } | EventData::StreamEnd => break,
            _ => continue,
        };
        let pointer = match open.last_mut() {
            None => String::new(),
            Some(Open { pointer, next_item: Some(index), .. }) => {
                format!("{pointer}/{}", std::mem::replace(index, *index + 1))
            }
            Some(Open { pointer, awaited, .. }) => awaited
                .take()
                .unwrap_or_else(|| awaited.insert(format!("{pointer}/{}", Token::new(name).encoded())).clone()),
        };
        // A key comes before its value, and its line is the one that counts.
        lines.entry(pointer.clone()).or_insert(events.line);
        match event {
            EventData::MappingStart { .. } => open.push(Open { pointer, next_item: None, awaited: None }),
            EventData::SequenceStart { .. } => open.push(Open { pointer, next_item: Some(0), awaited: None }),
            _ => {}
        }
    }
    lines
}
