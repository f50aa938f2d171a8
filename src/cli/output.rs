//! Results to standard output, and all else to standard error.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

use crate::assess::Verdict;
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

/// A reader that has seen enough, such as `head`, is no error.
fn finish(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write the output"),
    }
}

/// Writes data exactly.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    finish(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// Writes JSON. The characters that JSON leaves bare and a terminal obeys are escaped too.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    print(&json.split('\n').map(|line| text::printable(line) + "\n").collect::<String>())
}

/// Writes a page, in colour on a terminal.
pub fn show(page: &Page) -> Result<()> {
    finish(anstream::stdout().lock().write_all(page.0.as_bytes()))
}

/// Writes a page to standard error.
pub fn aside(page: &Page) {
    progress("");
    let _ = anstream::stderr().lock().write_all(page.0.as_bytes());
}

fn labelled(style: Style, label: &str, message: &str) {
    aside(&Page(format!("{}: {}\n", paint(style.bold(), label), text::printable(message))));
}

pub fn note(message: &str) {
    labelled(DIM, "note", message);
}

pub fn warn(message: &str) {
    labelled(YELLOW, "warning", message);
}

pub fn error(message: &str) {
    labelled(RED, "error", message);
}

/// Replaces the line of progress, on a terminal. An empty one clears it.
pub fn progress(message: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{}", text::printable(message));
    }
}

/// Prints what the rest of podmend logs as a warning, for the commands that keep no log.
pub fn show_logged_warnings() {
    struct Warnings;
    impl<S: tracing::Subscriber> Layer<S> for Warnings {
        fn on_event(&self, event: &tracing::Event<'_>, _: layer::Context<'_, S>) {
            event.record(&mut |_: &tracing::field::Field, message: &dyn fmt::Debug| warn(&format!("{message:?}")));
        }
    }
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::WARN);
    // A program that calls `cli::main` may have a subscriber of its own, which then gets them.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(only_ours).with(Warnings));
}
