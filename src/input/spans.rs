//! Where each value of a manifest stands in its text, for an edit that leaves every other byte.

use std::ops::Range;

use libyaml_safer::{EventData, MappingStyle, SequenceStyle};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::events::Events;
use super::split::{Section, after_separator};
use super::{Unreadable, json, yaml};

#[derive(Debug)]
pub enum Shape {
    Scalar(String),
    Alias,
    /// Each key, and then its value.
    Map {
        is_flow: bool,
        entries: Vec<[Node; 2]>,
    },
    List {
        is_flow: bool,
        items: Vec<Node>,
    },
}

#[derive(Debug)]
pub struct Node {
    /// In bytes. A block ends with its last value, and not with the comments after that.
    pub span: Range<usize>,
    pub shape: Shape,
}

/// A piece of a file that can be parsed by itself: a JSON object, or the YAML between two separators.
#[derive(Debug, Clone)]
pub struct Part {
    pub span: Range<usize>,
    pub is_json: bool,
}

fn children(events: &mut Events<'_>) -> Result<Vec<Node>, Unreadable> {
    let mut nodes = Vec::new();
    loop {
        match events.next()? {
            EventData::MappingEnd | EventData::SequenceEnd => return Ok(nodes),
            first => nodes.push(node(first, events)?),
        }
    }
}

fn node(first: EventData, events: &mut Events<'_>) -> Result<Node, Unreadable> {
    let span = events.span.clone();
    let (is_map, is_flow) = match first {
        EventData::Scalar { value, .. } => return Ok(Node { span, shape: Shape::Scalar(value) }),
        EventData::MappingStart { style, .. } => (true, style == MappingStyle::Flow),
        EventData::SequenceStart { style, .. } => (false, style == SequenceStyle::Flow),
        _ => return Ok(Node { span, shape: Shape::Alias }),
    };
    let items = children(events)?;
    let end = if is_flow { events.span.end } else { items.last().map_or(span.end, |last| last.span.end) };
    let shape = if is_map {
        let mut nodes = items.into_iter();
        Shape::Map { is_flow, entries: std::iter::from_fn(|| Some([nodes.next()?, nodes.next()?])).collect() }
    } else {
        Shape::List { is_flow, items }
    };
    Ok(Node { span: span.start..end, shape })
}

impl Part {
    /// The value of each document in this part's text, empty ones too.
    pub fn values(&self, text: &str) -> Result<Vec<Value>, Unreadable> {
        match self.is_json {
            true => json::documents(text, None).map(|document| Ok(document?.value)).collect(),
            false => yaml::documents(text, |_| true, None).map(|document| Ok(document?.value)).collect(),
        }
    }
}

/// The root of each document. The text has to have been read as values before, which checks the limits.
pub fn roots(text: &str, is_json: bool) -> Result<Vec<Node>, Unreadable> {
    // YAML has no surrogate pairs. Only the positions matter here, so any escape of the same length will do.
    let text = if is_json { text.replace("\\ud", "\\u0").replace("\\uD", "\\u0").into() } else { text.into() };
    let mut events = Events::new(Section { offset: 0, text });
    let mut roots = Vec::new();
    loop {
        match events.next()? {
            EventData::StreamEnd => return Ok(roots),
            EventData::StreamStart { .. } | EventData::DocumentStart { .. } | EventData::DocumentEnd { .. } => {}
            first => roots.push(node(first, &mut events)?),
        }
    }
}

fn json_parts(text: &str) -> Vec<Range<usize>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let next = || {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        values.next()?.ok().map(|_| start..values.byte_offset())
    };
    std::iter::from_fn(next).collect()
}

fn yaml_parts(text: &str) -> Vec<Range<usize>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let content = line.trim_start_matches('\u{feff}');
        let is_between = after_separator(content).is_some() || !is_open && content.starts_with('%');
        match parts.last_mut() {
            _ if is_between => {}
            Some(part) if is_open => part.end = end,
            _ => parts.push(end - content.len()..end),
        }
        is_open = !is_between;
    }
    parts
}

pub fn parts(text: &str) -> Result<Vec<Part>, Unreadable> {
    let is_json = json::is_json(text)?;
    let spans = if is_json { json_parts(text) } else { yaml_parts(text) };
    Ok(spans.into_iter().map(|span| Part { span, is_json }).collect())
}
