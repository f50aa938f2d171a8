//! Turns the difference between two values into changes of the text that holds the first. Every other byte stays.

use std::ops::Range;

use serde_json::{Map, Value};

use super::layout::{Comment, Layout};
use crate::input::spans::{self, Node, Part, Shape};

/// Why a text cannot be made to hold the new values.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotEditable {
    #[error("a YAML anchor in its document is shared with something that must not change. Write the alias out first")]
    SharedAnchor,
    #[error(
        "its last value is a block of text with no line break, which some parsers would read differently once \
         anything follows it. End the file with a line break first"
    )]
    UnendedBlock,
    #[error("podmend could not change its text without changing something else")]
    Layout,
}

/// Where a value stands.
#[derive(Clone, Copy)]
enum Position<'a> {
    InFlow,
    InBlockList,
    /// In a block map, after this key.
    After(&'a Node),
}

/// An entry of a map, or an item of a list.
struct Member<'a> {
    span: Range<usize>,
    is_kept: bool,
    /// The new ones that go in front of it.
    before: Vec<Added<'a>>,
}

/// A new value, with its key if it goes into a map.
type Added<'a> = (Option<&'a str>, &'a Value);

struct Editor<'a> {
    layout: Layout<'a>,
    changes: Vec<(Range<usize>, String)>,
}

fn key_of([key, _]: &[Node; 2]) -> &str {
    if let Shape::Scalar(text) = &key.shape { text } else { "" }
}

/// Whether two items stand for the same container, volume or mount.
fn is_same_item(old: &Value, new: &Value) -> bool {
    old == new || !old["name"].is_null() && old["name"] == new["name"] && old["mountPath"] == new["mountPath"]
}

fn has_alias(node: &Node) -> bool {
    match &node.shape {
        Shape::Scalar(_) => false,
        Shape::Alias => true,
        Shape::Map { entries, .. } => entries.iter().flatten().any(has_alias),
        Shape::List { items, .. } => items.iter().any(has_alias),
    }
}

/// Whether a text ends in a `|` or `>` scalar that lacks the line break which kubectl adds, and kustomize does not.
fn ends_in_unended_block(node: &Node, text: &str) -> bool {
    match &node.shape {
        Shape::Scalar(value) => {
            let is_block = text.get(node.span.start..).is_some_and(|rest| rest.starts_with(['|', '>']));
            is_block && value.ends_with('\n') && node.span.end >= text.len() && !text.ends_with(['\n', '\r'])
        }
        Shape::Alias => false,
        Shape::Map { entries, .. } => entries.last().is_some_and(|[_, value]| ends_in_unended_block(value, text)),
        Shape::List { items, .. } => items.last().is_some_and(|item| ends_in_unended_block(item, text)),
    }
}

impl Editor<'_> {
    fn insert(&mut self, at: usize, text: String) {
        self.changes.push((at..at, text));
    }

    /// Adds whole lines at the start of a line, or at the end of a text that lacks its last line break.
    fn insert_lines(&mut self, at: usize, column: usize, lines: &[String]) {
        let Layout { newline, .. } = self.layout;
        let indent = " ".repeat(column);
        let is_line_start = self.layout.line_start(at) == at;
        let whole =
            |line| if is_line_start { format!("{indent}{line}{newline}") } else { format!("{newline}{indent}{line}") };
        self.insert(at, lines.iter().map(whole).collect());
    }

    fn replace(&mut self, node: &Node, new: &Value, position: Position<'_>) {
        let end = node.span.end;
        let start = self.layout.after_anchor(node);
        let below = self.layout.lines_below(new);
        match position {
            Position::After(key) if !below.is_empty() => {
                let colon = self.layout.text[..start].trim_end_matches(' ').len();
                self.changes.push((colon..end, String::new()));
                self.insert_lines(self.layout.next_line(end), self.layout.column(key.span.start), &below);
            }
            _ => {
                let line = &self.layout.text[self.layout.line_start(start)..start];
                let indent = line.starts_with([' ', '\t']).then(|| &line[..line.len() - line.trim_start().len()]);
                let space = if start == end { " " } else { "" };
                self.changes.push((start..end, format!("{space}{}", self.layout.in_flow(None, new, indent))));
            }
        }
    }

    fn rearrange_block(&mut self, members: &[Member<'_>], last: &[Added<'_>]) {
        let column = self.layout.column(members[0].span.start);
        let lines = |layout: &Layout<'_>, added: &[Added<'_>]| -> Vec<String> {
            let one = |(key, value): &Added<'_>| {
                key.map_or_else(|| layout.item_lines(value), |key| layout.entry_lines(key, value))
            };
            added.iter().flat_map(one).collect()
        };
        let mut end = 0;
        for Member { span, is_kept, before } in members {
            let start = self.layout.line_start(span.start);
            end = self.layout.next_line(span.end);
            self.insert_lines(start, column, &lines(&self.layout, before));
            if !is_kept {
                self.changes.push((start..end, String::new()));
            }
        }
        self.insert_lines(end, column, &lines(&self.layout, last));
    }

    /// Removes a member and the gap beside it. Of a gap with a comment, only the comma goes.
    fn remove_from_flow(&mut self, member: Range<usize>, gap: Range<usize>) {
        let removed = match self.layout.text[gap.clone()].split_once('#') {
            Some((before, _)) => before.find(',').map_or(0..0, |comma| gap.start + comma..gap.start + comma + 1),
            None => gap,
        };
        self.changes.extend([member, removed].map(|span| (span, String::new())));
    }

    fn rearrange_flow(&mut self, members: &[Member<'_>], last: &[Added<'_>]) {
        let Some(final_member) = members.last() else { return };
        let indent = self.layout.own_indent(final_member.span.start);
        let separator = indent.map_or(", ".to_owned(), |indent| format!(",{}{indent}", self.layout.newline));
        for (index, Member { span, is_kept, before }) in members.iter().enumerate() {
            for (key, value) in before {
                self.insert(span.start, self.layout.in_flow(*key, value, indent) + &separator);
            }
            // Each goes with one comma: that after it if a later member stays, and otherwise that before it.
            match members[index + 1..].iter().any(|later| later.is_kept) {
                _ if *is_kept => {}
                true => self.remove_from_flow(span.clone(), span.end..members[index + 1].span.start),
                false => self.remove_from_flow(span.clone(), members[index - 1].span.end..span.start),
            }
        }
        let end = final_member.span.end;
        let entries = last.iter().map(|(key, value)| self.layout.in_flow(*key, value, indent));
        let added: String = entries.map(|entry| format!("{separator}{entry}")).collect();
        if indent.is_none() || added.is_empty() {
            return self.insert(end, added);
        }
        // A comment stays on the line of its own value.
        match self.layout.comment_after(end) {
            Some(Comment { end: line_end, follows_comma: true }) => self.insert(line_end, format!("{},", &added[1..])),
            Some(Comment { end: line_end, follows_comma: false }) => {
                self.insert(end, ",".to_owned());
                self.insert(line_end, added[1..].to_owned());
            }
            None => self.insert(end, added),
        }
    }

    /// Fills brackets that hold only comments.
    fn fill_flow(&mut self, node: &Node, added: &[Added<'_>]) {
        let entries: Vec<String> = added.iter().map(|(key, value)| self.layout.in_flow(*key, value, None)).collect();
        let bracket = node.span.end - 1;
        self.insert_lines(self.layout.line_start(bracket), self.layout.column(bracket) + 2, &[entries.join(", ")]);
    }

    fn edit_entries<'v>(
        &mut self,
        (entries, is_flow): (&[[Node; 2]], bool),
        old: &Map<String, Value>,
        new: &'v Map<String, Value>,
    ) -> (Vec<Member<'v>>, Vec<Added<'v>>) {
        let mut members = Vec::new();
        for (index, entry @ [key, value]) in entries.iter().enumerate() {
            let name = key_of(entry);
            let is_overridden = entries[index + 1..].iter().any(|later| key_of(later) == name);
            if !is_overridden && let Some((old, new)) = old.get(name).zip(new.get(name)) {
                self.edit(value, old, new, if is_flow { Position::InFlow } else { Position::After(key) });
            }
            let is_kept = new.contains_key(name) || !old.contains_key(name);
            members.push(Member { span: key.span.start..value.span.end, is_kept, before: Vec::new() });
        }
        // A value that a merge key has brought in is written out, and then wins.
        let is_added = |(name, value): &(&String, &Value)| {
            old.get(*name) != Some(value) && entries.iter().all(|entry| key_of(entry) != *name)
        };
        (members, new.iter().filter(is_added).map(|(name, value)| (Some(name.as_str()), value)).collect())
    }

    fn edit_items<'v>(
        &mut self,
        (items, is_flow): (&[Node], bool),
        old: &[Value],
        mut new: &'v [Value],
    ) -> (Vec<Member<'v>>, Vec<Added<'v>>) {
        let added = |values: &'v [Value]| values.iter().map(|value| (None, value)).collect();
        let mut members = Vec::new();
        for (item, old) in items.iter().zip(old) {
            let found = new.iter().position(|new| is_same_item(old, new) || new["name"].is_null() && new.is_object());
            let start = if is_flow { item.span.start } else { self.layout.dash_of(item) };
            members.push(Member {
                span: start..item.span.end,
                is_kept: found.is_some(),
                before: added(&new[..found.unwrap_or(0)]),
            });
            if let Some(index) = found {
                self.edit(item, old, &new[index], if is_flow { Position::InFlow } else { Position::InBlockList });
                new = &new[index + 1..];
            }
        }
        (members, added(new))
    }

    fn edit(&mut self, node: &Node, old: &Value, new: &Value, position: Position<'_>) {
        let (is_flow, (members, last)) = match (&node.shape, old, new) {
            _ if old == new => return,
            // It follows its anchor, which may be about to change in just this way.
            (Shape::Alias, ..) => return,
            (Shape::Map { is_flow, entries }, Value::Object(old), Value::Object(new)) => {
                (*is_flow, self.edit_entries((entries, *is_flow), old, new))
            }
            (Shape::List { is_flow, items }, Value::Array(old), Value::Array(new)) => {
                (*is_flow, self.edit_items((items, *is_flow), old, new))
            }
            _ => return self.replace(node, new, position),
        };
        let has_kept = members.iter().any(|member| member.is_kept);
        match is_flow {
            true if has_kept => self.rearrange_flow(&members, &last),
            false if has_kept || !last.is_empty() => self.rearrange_block(&members, &last),
            true if members.is_empty() && self.layout.text[node.span.clone()].contains('#') => {
                self.fill_flow(node, &last);
            }
            true => self.replace(node, new, position),
            false => {
                if let Position::After(key) = position {
                    let colon = self.layout.text[key.span.end..].find(':').map_or(0, |at| key.span.end + at + 1);
                    self.insert(colon, format!(" {new}"));
                }
                self.rearrange_block(&members, &[]);
            }
        }
    }
}

/// The text with these changes, unless two of them overlap. Those at one place keep their order.
fn apply(text: &str, mut changes: Vec<(Range<usize>, String)>) -> Option<String> {
    changes.retain(|(span, new)| !span.is_empty() || !new.is_empty());
    changes.sort_by_key(|(span, _)| span.start);
    let mut result = String::with_capacity(text.len() * 2);
    let mut copied = 0;
    for (span, new) in changes {
        result.extend([text.get(copied..span.start)?, &new]);
        copied = span.end.min(text.len());
    }
    Some(result + text.get(copied..)?)
}

/// The text of a part whose documents are `old`, changed so that they are `new`. The result is parsed to make sure.
pub fn rewrite(part: &Part, text: &str, old: &[Value], new: &[Value]) -> Result<String, NotEditable> {
    let roots = spans::roots(text, part.is_json).map_err(|_| NotEditable::Layout)?;
    let mut changes = Vec::new();
    for ((root, old), new) in roots.iter().zip(old).zip(new) {
        let mut editor = Editor { layout: Layout::of(text, root, part.is_json), changes };
        editor.edit(root, old, new, Position::InFlow);
        changes = editor.changes;
    }
    let appends = changes.iter().any(|(span, new)| span.start >= text.len() && !new.is_empty());
    if appends && roots.last().is_some_and(|root| ends_in_unended_block(root, text)) {
        return Err(NotEditable::UnendedBlock);
    }
    let rewritten = apply(text, changes).filter(|text| part.values(text).is_ok_and(|values| values == new));
    rewritten.ok_or_else(|| if roots.iter().any(has_alias) { NotEditable::SharedAnchor } else { NotEditable::Layout })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, patch: &str) -> Result<String, NotEditable> {
        let part = spans::parts(text).unwrap().remove(0);
        let old = part.values(text).unwrap();
        let mut new = old.clone();
        json_patch::merge(&mut new[0], &serde_saphyr::from_str(patch).unwrap());
        rewrite(&part, text, &old, &new)
    }

    #[test]
    fn nothing_is_put_after_a_block_that_lacks_its_line_break() {
        assert_eq!(edited("a: |\n  x", "b: 1"), Err(NotEditable::UnendedBlock));
        assert_eq!(edited("a: |-\n  x", "b: 1").unwrap(), "a: |-\n  x\nb: 1");
        assert_eq!(edited("a: |\n  x\n", "b: 1").unwrap(), "a: |\n  x\nb: 1\n");
    }

    #[test]
    fn what_is_added_looks_like_the_rest() {
        for (text, expected) in [
            (
                "a:\n    b: '1' # kept\n\nz:\n- 0644\n",
                "a:\n    b: '1' # kept\n    c:\n        d:\n        - \"on\"\n\nz:\n- 0644\n",
            ),
            ("a:\r\n  b: 1", "a:\r\n  b: 1\r\n  c:\r\n    d:\r\n      - \"on\""),
            ("a:\n  b: |+\n    x\n\nz: 1\n", "a:\n  b: |+\n    x\n\n  c:\n    d:\n      - \"on\"\nz: 1\n"),
            ("a: { b: '1' } # kept\n", "a: { b: '1', c: {d: [\"on\"]} } # kept\n"),
            ("a: {} # kept\n", "a: # kept\n  c:\n    d:\n      - \"on\"\n"),
            ("a: &kept {}\n", "a: &kept\n  c:\n    d:\n      - \"on\"\n"),
            ("a: {\n  # kept\n}\n", "a: {\n  # kept\n  c: {d: [\"on\"]}\n}\n"),
            ("a: {\n  b: 1, # of b\n}\n", "a: {\n  b: 1, # of b\n  c: {d: [\"on\"]},\n}\n"),
            ("a: {\n  b: 1 # of b\n}\n", "a: {\n  b: 1, # of b\n  c: {d: [\"on\"]}\n}\n"),
            (r#"{"a":{"b":"\ud83d\ude00"}}"#, r#"{"a":{"b":"\ud83d\ude00", "c": {"d":["on"]}}}"#),
            ("a:\nz: 1\n", "a:\n  c:\n    d:\n      - \"on\"\nz: 1\n"),
            (r#"{"a":{"b":1}}"#, r#"{"a":{"b":1, "c": {"d":["on"]}}}"#),
            (
                "{\n\t\"a\": {\n\t\t\"b\": 1\n\t}\n}",
                "{\n\t\"a\": {\n\t\t\"b\": 1,\n\t\t\"c\": {\n\t\t\t\"d\": [\n\t\t\t\t\"on\"\n\t\t\t]\n\t\t}\n\t}\n}",
            ),
        ] {
            assert_eq!(edited(text, "a: {c: {d: ['on']}}").unwrap(), expected);
        }
    }

    #[test]
    fn items_come_and_go_by_their_names() {
        let patch = "list: [{name: new}, {name: b, user: 5}]";
        let block = "list:\n- name: a # gone\n  user: 0\n# about b\n- name: b\n  user: 0 # kept\n";
        assert_eq!(edited(block, patch).unwrap(), "list:\n# about b\n- name: new\n- name: b\n  user: 5 # kept\n");
        assert_eq!(
            edited("list: [{name: a}, {name: b}, {name: c}]", patch).unwrap(),
            "list: [{name: new}, {name: b, user: 5}]"
        );
        let flow = "list: [\n  {name: a},\n  # about b\n  {name: b}, # of b\n  {name: c}\n]";
        let without = "list: [\n  \n  # about b\n  {name: b} # of b\n  \n]";
        assert_eq!(edited(flow, "list: [{name: b}]").unwrap(), without);
        assert_eq!(edited("list:\n- a\nz: 1\n", "list: []").unwrap(), "list: []\nz: 1\n");
        assert_eq!(edited("y: 0\nlist:\n- a\nz: 1\n", "list: null").unwrap(), "y: 0\nz: 1\n");
    }

    #[test]
    fn an_anchor_changes_only_if_each_of_its_aliases_has_to() {
        let text = "a: &same {user: 1}\nb: *same\n";
        assert_eq!(edited(text, "{a: {user: 2}, b: {user: 2}}").unwrap(), "a: &same {user: 2}\nb: *same\n");
        assert_eq!(edited(text, "a: {user: 2}"), Err(NotEditable::SharedAnchor));
        assert_eq!(edited(text, "b: {user: 2}"), Err(NotEditable::SharedAnchor));
        let merged = "a: &base {user: 1}\nb:\n  <<: *base\n";
        assert_eq!(edited(merged, "b: {user: 2}").unwrap(), format!("{merged}  user: 2\n"));
    }
}
