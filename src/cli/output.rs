//! Results to standard output, and all else to standard error.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use anstyle::Style;
use anyhow::{Context, Result};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

use crate::pod::text;
use crate::report::page::{DIM, Page, RED, YELLOW, paint};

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

/// Writes JSON. The characters that JSON leaves bare and a terminal obeys are escaped too.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_lines(&serde_json::to_string_pretty(value)?, "", "\n")
}

/// Writes the lines of a part of a JSON document, each with an indent, and then `end`.
pub fn print_lines(json: &str, indent: &str, end: &str) -> Result<()> {
    progress("");
    let mut out = io::BufWriter::new(io::stdout().lock());
    let separators = std::iter::once("").chain(std::iter::repeat("\n"));
    let mut lines = separators.zip(json.split('\n'));
    let written = lines.try_for_each(|(separator, line)| write!(out, "{separator}{indent}{}", text::printable(line)));
    finish(written.and_then(|()| out.write_all(end.as_bytes())).and_then(|()| out.flush()))
}

/// Writes a page, in colour on a terminal.
pub fn show(page: &Page) -> Result<()> {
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
        let _ = write!(io::stderr(), "\r\x1b[K{}", text::printable(message));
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
