//! Builds each YAML document of a manifest from the parser's events, with aliases and merge keys resolved.

use std::collections::HashMap;

use base64::Engine;
use libyaml_safer::{EventData, ScalarStyle};
use serde_json::{Map, Value};

use super::events::Events;
use super::limits::{Counter, Limit, MAX_ALIASED, MAX_VALUES};
use super::split::{Section, sections};
use super::{Document, TakeItem, Unreadable, scalar};

/// Builds one document.
struct Builder<'a, 'text> {
    events: &'a mut Events<'text>,
    counter: &'a mut Counter,
    anchors: HashMap<String, Value>,
    /// The number of anchors, and of values that aliases have added.
    aliased: usize,
    /// The line on which it starts.
    line: usize,
    /// Set if it is a List whose items are not to be kept.
    take_item: TakeItem<'a>,
}

fn scalar_value(text: String, style: ScalarStyle, tag: Option<&str>) -> Result<Value, String> {
    match tag.map(|tag| tag.trim_start_matches("tag:yaml.org,2002:")) {
        None if style == ScalarStyle::Plain => scalar::resolve(text),
        Some("null" | "bool" | "int" | "float") => scalar::resolve(text),
        Some("binary") => {
            let bytes = base64::engine::general_purpose::STANDARD.decode(text.split_whitespace().collect::<String>());
            Ok(String::from_utf8_lossy(&bytes.map_err(|_| "a !!binary value is not base64")?).into())
        }
        _ => Ok(text.into()),
    }
}

impl Builder<'_, '_> {
    fn count(&mut self, add: impl FnOnce(&mut Counter) -> Result<(), Limit>) -> Result<(), Unreadable> {
        add(self.counter).map_err(|limit| self.events.error(limit))
    }

    fn count_aliased(&mut self, values: usize) -> Result<(), Unreadable> {
        self.aliased += values;
        if self.aliased > MAX_ALIASED { Err(self.events.error(Limit::Aliases)) } else { Ok(()) }
    }

    fn define_anchor(&mut self, name: Option<String>, value: &Value) -> Result<(), Unreadable> {
        let Some(name) = name else { return Ok(()) };
        self.count_aliased(1)?;
        // The copy takes memory, also if no alias uses it.
        self.count(|counter| counter.add_bytes(value.to_string().len() / 2))?;
        self.anchors.insert(name, value.clone());
        Ok(())
    }

    fn alias(&mut self, name: &str) -> Result<Value, Unreadable> {
        // The name is left out, since it may be a password that starts with `*`.
        let no_anchor = "an alias has no anchor; if this is a text that starts with `*`, quote it";
        let value = self.anchors.get(name).ok_or_else(|| self.events.error(no_anchor.to_owned()))?;
        let before = self.counter.values;
        self.counter.add_copy(value).map_err(|limit| self.events.error(limit))?;
        let value = value.clone();
        self.count_aliased(self.counter.values - before).map(|()| value)
    }

    fn sequence(&mut self) -> Result<Value, Unreadable> {
        let mut items = Vec::new();
        loop {
            match self.events.next()? {
                EventData::SequenceEnd => return Ok(Value::Array(items)),
                first => items.push(self.value(first)?),
            }
        }
    }

    /// The value of a List's `items`.
    fn items(&mut self, take_item: &dyn Fn(Document)) -> Result<Value, Unreadable> {
        match self.events.next()? {
            EventData::SequenceStart { anchor: None, .. } => {}
            first => return self.value(first),
        }
        self.count(Counter::enter)?;
        for index in 0.. {
            match self.events.next()? {
                EventData::SequenceEnd => break,
                first => take_item(Document { line: self.line, value: self.value(first)?, item: Some(index) }),
            }
        }
        self.counter.leave();
        Ok(Value::Null)
    }

    /// A merge takes effect in its place, so it replaces the keys before it. In a list of maps the first one wins.
    fn merge(&mut self, members: &mut Map<String, Value>) -> Result<(), Unreadable> {
        let maps = match self.next_value()? {
            Value::Array(maps) => maps,
            only => vec![only],
        };
        for map in maps.into_iter().rev() {
            let Value::Object(map) = map else { return Err(self.events.error("`<<` needs a map, or a list of maps")) };
            members.extend(map);
        }
        Ok(())
    }

    fn mapping(&mut self) -> Result<Value, Unreadable> {
        let mut members = Map::new();
        loop {
            let key = match self.events.next()? {
                EventData::MappingEnd => return Ok(Value::Object(members)),
                EventData::Scalar { value, style: ScalarStyle::Plain, .. } if value == "<<" => {
                    self.merge(&mut members)?;
                    continue;
                }
                EventData::Scalar { value, anchor: None, .. } => value,
                first => match self.value(first)? {
                    Value::String(text) => text,
                    Value::Array(_) | Value::Object(_) => {
                        return Err(self.events.error("a key cannot be a list or a map"));
                    }
                    scalar => scalar.to_string(),
                },
            };
            self.count(|counter| counter.add_bytes(key.len()))?;
            let value = match self.take_item {
                Some(take_item) if key == "items" && self.counter.is_at_root() => {
                    if members.contains_key(&key) {
                        return Err(self.events.error("a List has `items` twice; put a line `---` between two Lists"));
                    }
                    self.items(take_item)?
                }
                _ => self.next_value()?,
            };
            members.insert(key, value);
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Value, Unreadable>) -> Result<Value, Unreadable> {
        self.count(Counter::enter)?;
        read(self).inspect(|_| self.counter.leave())
    }

    /// The value that starts with this event.
    fn value(&mut self, first: EventData) -> Result<Value, Unreadable> {
        let (anchor, value) = match first {
            EventData::Alias { anchor } => return self.alias(&anchor),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                self.count(|counter| counter.add_value(value.len()))?;
                (anchor, scalar_value(value, style, tag.as_deref()).map_err(|problem| self.events.error(problem))?)
            }
            EventData::SequenceStart { anchor, .. } => (anchor, self.nested(Self::sequence)?),
            EventData::MappingStart { anchor, .. } => (anchor, self.nested(Self::mapping)?),
            _ => return Err(self.events.error("expected a value")),
        };
        self.define_anchor(anchor, &value).map(|()| value)
    }

    fn next_value(&mut self) -> Result<Value, Unreadable> {
        let first = self.events.next()?;
        self.value(first)
    }
}

/// The next document of a section. There can be several, since `--- {a: 1}` does not end a section.
fn next_document(
    events: &mut Events<'_>,
    counter: &mut Counter,
    take_item: TakeItem<'_>,
) -> Result<Option<Document>, Unreadable> {
    loop {
        match events.next()? {
            EventData::StreamEnd => return Ok(None),
            EventData::StreamStart { .. } | EventData::DocumentStart { .. } | EventData::DocumentEnd { .. } => {}
            first => {
                let line = events.line;
                let value =
                    Builder { events, counter, anchors: HashMap::new(), aliased: 0, line, take_item }.value(first)?;
                return Ok(Some(Document { line, value, item: None }));
            }
        }
    }
}

/// Refuses a document with too many values before any is kept, since that many would take gigabytes.
pub(super) fn check_size(text: &str) -> Result<(), Unreadable> {
    // A value takes two bytes at least.
    let is_large = |text: &str| text.len() > 2 * MAX_VALUES;
    if !is_large(text) {
        return Ok(());
    }
    let mut counter = Counter::for_file_of(text.len());
    for mut events in sections(text).filter(|section| is_large(&section.text)).map(Events::new) {
        // For each open map, whether its next event is a key. `None` stands for a list.
        let mut open: Vec<Option<bool>> = Vec::new();
        loop {
            let event = events.next()?;
            let mut is_key =
                || open.last_mut().and_then(Option::as_mut).is_some_and(|key| std::mem::replace(key, !*key));
            let counted = match event {
                EventData::StreamEnd => break,
                EventData::Scalar { .. } | EventData::Alias { .. } if !is_key() => counter.add_value(0),
                EventData::SequenceStart { .. } | EventData::MappingStart { .. } => {
                    is_key();
                    open.push(matches!(event, EventData::MappingStart { .. }).then_some(true));
                    counter.enter()
                }
                EventData::SequenceEnd | EventData::MappingEnd => {
                    open.pop();
                    counter.leave();
                    Ok(())
                }
                _ => Ok(()),
            };
            counted.map_err(|limit| events.error(limit))?;
        }
    }
    Ok(())
}

/// The documents, one at a time. None follows an error.
pub(super) fn documents<'text>(
    text: &'text str,
    test: impl Fn(&str) -> bool,
    take_item: TakeItem<'_>,
) -> impl Iterator<Item = Result<Document, Unreadable>> {
    let start = move |section: Section<'text>| {
        // kubectl writes a List's kind after its items, so the parser would come to it too late.
        let is_list = section.text.contains("kind: List") && section.text.lines().any(|line| line == "kind: List");
        (Events::new(section), if is_list { take_item } else { None })
    };
    let mut sections = sections(text).filter(move |section| test(&section.text)).map(start);
    let mut counter = Counter::for_file_of(text.len());
    let mut current = sections.next();
    std::iter::from_fn(move || {
        loop {
            let (events, take_item) = current.as_mut()?;
            match next_document(events, &mut counter, *take_item) {
                Ok(Some(document)) => return Some(Ok(document)),
                Ok(None) => current = sections.next(),
                Err(error) => {
                    current = None;
                    return Some(Err(error));
                }
            }
        }
    })
}
