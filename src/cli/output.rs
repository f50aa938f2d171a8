//! Results to standard output, and all else to standard error.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use anstyle::Style;
use anyhow::{Context, Result};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

use crate::pod::text;
use crate::report::page::{DIM, GREEN, Page, RED, YELLOW, paint};

/// A reader that has seen enough, such as `head`, is no error.
fn finish(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write the output"),
    }
}

/// Writes data exactly.
pub fn print(text: &str) -> Result<()> {
    progress("");
    let mut out = io::stdout().lock();
    finish(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// Writes a diff exactly, or for a terminal in colour and with nothing that it would obey.
pub fn print_diff(diff: &str) -> Result<()> {
    if !io::stdout().is_terminal() {
        return print(diff);
    }
    let mut page = Page::default();
    for line in diff.lines() {
        let style = [('+', GREEN), ('-', RED)].into_iter().find(|(sign, _)| line.starts_with(*sign));
        page.line(style.map_or(Style::new(), |(_, style)| style), line);
    }
    show(&page)
}

/// Takes JSON from a serializer, which never splits a character. It indents each line after the first, and escapes the
/// characters that JSON leaves bare and a terminal obeys.
struct JsonLines<'a, W> {
    out: W,
    indent: &'a str,
}

impl<W: Write> Write for JsonLines<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (index, line) in String::from_utf8_lossy(bytes).split('\n').enumerate() {
            if index > 0 {
                write!(self.out, "\n{}", self.indent)?;
            }
            self.out.write_all(text::printable(line).as_bytes())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Writes a JSON document.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_json_part(value, "").and_then(|()| print("\n"))
}

/// Writes a value inside a JSON document, at that indent.
pub fn print_json_part(value: &impl serde::Serialize, indent: &str) -> Result<()> {
    print(indent)?;
    let mut lines = JsonLines { out: io::BufWriter::new(io::stdout().lock()), indent };
    finish(serde_json::to_writer_pretty(&mut lines, value).map_err(io::Error::from).and_then(|()| lines.flush()))
}

/// Writes a page, in colour on a terminal.
pub fn show(page: &Page) -> Result<()> {
    // Stripped straight into standard output, each line would be a write of its own.
    if anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never {
        return print(&anstream::adapter::strip_str(&page.0).to_string());
    }
    progress("");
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
fn progress(message: &str) {
    if io::stderr().is_terminal() {
        // Wrapping is off while it is written, since only the last row of a wrapped line would be replaced.
        let _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l{}\x1b[?7h", text::printable(message));
    }
}

/// Asks a question on standard error, and says whether the answer is yes.
pub async fn confirm(question: &str) -> Result<bool> {
    aside(&Page(format!("{question} [y/N] ")));
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await?;
    let answer = answer.context("cannot read the answer")?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Shows what the rest of podmend logs, for the commands that keep no log: warnings as lines, and the rest as progress.
pub fn show_log() {
    struct Terminal;
    impl<S: tracing::Subscriber> Layer<S> for Terminal {
        fn on_event(&self, event: &tracing::Event<'_>, _: layer::Context<'_, S>) {
            let show = if *event.metadata().level() == tracing::Level::INFO { progress } else { warn };
            event.record(&mut |_: &tracing::field::Field, message: &dyn fmt::Debug| show(&format!("{message:?}")));
        }
    }
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::INFO);
    // A program that calls `cli::main` may have a subscriber of its own, which then gets them.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(only_ours).with(Terminal));
}
