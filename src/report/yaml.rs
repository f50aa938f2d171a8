//! Writes YAML with comments, which no serializer does. Every value stays on its line, whatever it holds.

use serde_json::Value;

use crate::pod::text;

const WIDTH: usize = 110;

#[derive(Debug, Default)]
pub struct Writer {
    pub text: String,
}

/// Bare only if no version of YAML reads it as anything but this string.
pub fn scalar(string: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_bare = string.starts_with(|c: char| c.is_ascii_alphabetic())
        && string.chars().all(|c| c.is_ascii_alphanumeric() || "-._/".contains(c))
        && !WORDS.contains(&string.to_lowercase().as_str());
    if is_bare { string.to_owned() } else { text::quoted(string) }
}

/// A value on one line.
pub fn flow(value: &Value) -> String {
    match value {
        Value::String(string) => scalar(string),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            format!(
                "{{{}}}",
                members
                    .iter()
                    .map(|(key, member)| format!("{}: {}", scalar(key), flow(member)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        other => other.to_string(),
    }
}

fn lines(key: &str, value: &Value) -> Vec<String> {
    let key = scalar(key);
    let inline = flow(value);
    match value.as_object() {
        Some(members) if inline.len() > WIDTH - 30 => {
            let below = members.iter().flat_map(|(key, member)| lines(key, member)).map(|line| format!("  {line}"));
            std::iter::once(format!("{key}:")).chain(below).collect()
        }
        _ => vec![format!("{key}: {inline}")],
    }
}

impl Writer {
    fn line(&mut self, indent: usize, line: &str) {
        self.text.extend([&" ".repeat(indent), line, "\n"]);
    }

    pub fn blank(&mut self) {
        self.line(0, "");
    }

    /// A comment, wrapped between words.
    pub fn comment(&mut self, indent: usize, comment: &str) {
        let mut line = "#".to_owned();
        for word in text::printable(comment).split(' ') {
            if line.len() > 4 && line.len() + word.len() >= WIDTH {
                self.line(indent, &std::mem::replace(&mut line, "#  ".to_owned()));
            }
            line.extend([" ", word]);
        }
        self.line(indent, &line);
    }

    pub fn member(&mut self, indent: usize, key: &str, value: &Value) {
        lines(key, value).iter().for_each(|line| self.line(indent, line));
    }

    /// Opens a list at the top. One that is commented out in full is null, which a baseline takes as absent.
    pub fn list(&mut self, key: &str, is_empty: bool) {
        self.line(0, &format!("{key}:{}", if is_empty { " []" } else { "" }));
    }

    /// An item of a list at the top, which is commented out unless it `is_active`.
    pub fn item(&mut self, value: &Value, is_active: bool) {
        let body: Vec<String> = match value.as_object() {
            Some(members) => members.iter().flat_map(|(key, member)| lines(key, member)).collect(),
            None => vec![flow(value)],
        };
        for (index, line) in body.iter().enumerate() {
            self.line(
                2,
                &format!("{}{} {line}", if is_active { "" } else { "# " }, if index == 0 { '-' } else { ' ' }),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_text_can_leave_its_comment_or_its_value() {
        for hostile in ["a\nskipPod: true", "a\u{85}b: 1", "a\u{2028}b: 1", "on", "1e3", "x\"}], b: [", "\r- b", "# a"]
        {
            let mut yaml = Writer::default();
            yaml.list("rules", false);
            yaml.comment(2, &format!("{hostile} {}", "word ".repeat(50)));
            yaml.item(&json!({hostile: [hostile]}), false);
            yaml.item(&json!({hostile: [hostile]}), true);
            let expected = json!({"rules": [{hostile: [hostile]}]});
            assert_eq!(serde_yaml::from_str::<Value>(&yaml.text).unwrap(), expected);
            assert_eq!(crate::input::read(yaml.text.as_bytes()).unwrap(), [expected]);
        }
    }
}
