//! How a document is laid out, so that what is added to it looks like the rest.

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::input::spans::{Node, Shape};
use crate::pod::text;
use crate::report::yaml::{flow, scalar};

pub struct Layout<'a> {
    pub text: &'a str,
    pub newline: &'static str,
    is_json: bool,
    /// By how much the keys of a map are indented under its own key.
    step: String,
    /// The same for the dashes of a list.
    list_step: String,
}

/// A comment that ends the line of a value between brackets.
pub struct Comment {
    pub end: usize,
    pub follows_comma: bool,
}

/// The first key that has a value of some shape, and that value.
fn first_entry(node: &Node, is_wanted: fn(&Shape) -> bool) -> Option<&[Node; 2]> {
    let Shape::Map { entries, .. } = &node.shape else { return None };
    entries
        .iter()
        .find_map(|entry| if is_wanted(&entry[1].shape) { Some(entry) } else { first_entry(&entry[1], is_wanted) })
}

impl<'a> Layout<'a> {
    pub fn of(text: &'a str, root: &Node, is_json: bool) -> Self {
        let first_break = text.find(['\r', '\n']).map_or("", |at| &text[at..]);
        let newline = ["\r\n", "\r"].into_iter().find(|ending| first_break.starts_with(ending)).unwrap_or("\n");
        let mut layout = Self { text, newline, is_json, step: "  ".to_owned(), list_step: "  ".to_owned() };
        let has_keys = |shape: &Shape| matches!(shape, Shape::Map { entries, .. } if !entries.is_empty());
        if let Some([key, Node { shape: Shape::Map { entries, .. }, .. }]) = first_entry(root, has_keys)
            && let Some(outer) = layout.own_indent(key.span.start)
            && let Some(step) = layout.own_indent(entries[0][0].span.start).and_then(|inner| inner.strip_prefix(outer))
            && !step.is_empty()
        {
            step.clone_into(&mut layout.step);
        }
        if let Some([key, Node { shape: Shape::List { items, .. }, .. }]) =
            first_entry(root, |shape| matches!(shape, Shape::List { is_flow: false, .. }))
            && let Some(first) = items.first()
        {
            layout.list_step =
                " ".repeat(layout.column(layout.dash_of(first)).saturating_sub(layout.column(key.span.start)));
        }
        layout
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text[..at.min(self.text.len())].rfind(['\r', '\n']).map_or(0, |ending| ending + 1)
    }

    /// The start of the line after a value that ends here. A block scalar ends at that very place.
    pub fn next_line(&self, end: usize) -> usize {
        let end = end.min(self.text.len());
        if self.line_start(end) == end {
            return end;
        }
        let Some(ending) = self.text[end..].find(['\r', '\n']) else { return self.text.len() };
        end + ending + if self.text[end + ending..].starts_with("\r\n") { 2 } else { 1 }
    }

    pub fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    /// The space before something that is the first on its line.
    pub fn own_indent(&self, at: usize) -> Option<&'a str> {
        let start = self.line_start(at);
        self.text.get(start..at).filter(|before| before.trim().is_empty() && (start > 0 || !self.is_json))
    }

    /// Where a node's value starts, which is after its anchor if it has one.
    pub fn after_anchor(&self, node: &Node) -> usize {
        let text = self.text.get(node.span.clone()).unwrap_or_default();
        let value = match text.strip_prefix('&') {
            Some(anchored) => anchored.trim_start_matches(|c: char| !c.is_whitespace()).trim_start_matches(' '),
            None => text,
        };
        node.span.start + text.len() - value.len()
    }

    pub fn comment_after(&self, value_end: usize) -> Option<Comment> {
        let rest = self.text.get(value_end..)?.split(['\r', '\n']).next()?;
        let between = rest.split_once('#')?.0.trim();
        ["", ","].contains(&between).then_some(Comment { end: value_end + rest.len(), follows_comma: between == "," })
    }

    pub fn dash_of(&self, item: &Node) -> usize {
        let mut end = item.span.start.min(self.text.len());
        loop {
            let start = self.line_start(end);
            let without_comment = self.text[start..end].split('#').next().unwrap_or_default();
            match without_comment.rfind('-') {
                Some(dash) => return start + dash,
                None if start == 0 => return 0,
                None => end = start - 1,
            }
        }
    }

    /// The lines of a key and its value in block style.
    pub fn entry_lines(&self, key: &str, value: &Value) -> Vec<String> {
        let key = scalar(key);
        let below = self.lines_below(value);
        if below.is_empty() {
            vec![format!("{key}: {}", flow(value))]
        } else {
            [vec![format!("{key}:")], below].concat()
        }
    }

    /// The lines of a map or a list under its key. There are none for a value that stays on the key's line.
    pub fn lines_below(&self, value: &Value) -> Vec<String> {
        let (step, lines): (_, Vec<String>) = match value {
            Value::Object(members) => {
                (&self.step, members.iter().flat_map(|(key, it)| self.entry_lines(key, it)).collect())
            }
            Value::Array(items) => (&self.list_step, items.iter().flat_map(|item| self.item_lines(item)).collect()),
            _ => return Vec::new(),
        };
        lines.iter().map(|line| format!("{step}{line}")).collect()
    }

    pub fn item_lines(&self, item: &Value) -> Vec<String> {
        let lines = match item.as_object().filter(|members| !members.is_empty()) {
            Some(members) => members.iter().flat_map(|(key, member)| self.entry_lines(key, member)).collect(),
            None => vec![flow(item)],
        };
        lines.iter().enumerate().map(|(index, line)| format!("{} {line}", if index == 0 { '-' } else { ' ' })).collect()
    }

    /// A value between brackets, after its key if it has one. With an `indent`, JSON takes several lines.
    pub fn in_flow(&self, key: Option<&str>, value: &Value, indent: Option<&str>) -> String {
        let mut pretty = Vec::new();
        let value = match indent {
            _ if !self.is_json => flow(value),
            None => value.to_string(),
            Some(indent) => {
                let formatter = PrettyFormatter::with_indent(self.step.as_bytes());
                let written = value.serialize(&mut Serializer::with_formatter(&mut pretty, formatter));
                written.expect("a JSON value can be written to memory");
                String::from_utf8_lossy(&pretty).replace('\n', &format!("{}{indent}", self.newline))
            }
        };
        match key {
            Some(key) if self.is_json => format!("{}: {value}", text::quoted(key)),
            Some(key) => format!("{}: {value}", scalar(key)),
            None => value,
        }
    }
}
