//! Lines of coloured text for a terminal.

use anstyle::{AnsiColor, Style};

use crate::live::Verdict;
use crate::pod::text;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

pub fn colour_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Passes => GREEN,
        Verdict::Mendable => AnsiColor::Cyan.on_default(),
        Verdict::AtRisk => YELLOW,
        Verdict::Blocked => RED,
    }
}

/// Text in a style. Whatever it holds, it cannot start a line or an escape of its own.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", text::printable(text))
}

/// Lines for a person.
#[derive(Debug, Default)]
pub struct Page(pub String);

impl Page {
    pub fn line(&mut self, style: Style, text: &str) {
        self.0.extend([paint(style, text).as_str(), "\n"]);
    }

    pub fn plain(&mut self, text: &str) {
        self.line(Style::new(), text);
    }
}
