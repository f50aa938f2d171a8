//! The commands that need no cluster.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod blanket_requests;
mod conformance;
mod docs;
mod export;
mod faults;
mod fix;
mod format_1;
mod format_1_additions;
mod gate;
mod input;
mod layout;
mod presets;
mod preview;
mod registry;
mod report;
mod scale;
mod suggest;
mod usage;

use support::process::{self, Ran};

/// Runs podmend at the top of the repository.
fn podmend(args: &str, input: impl AsRef<[u8]>) -> Ran {
    process::run(process::podmend().args(args.split_whitespace()), input)
}

/// A file that lasts as long as the result.
fn file(suffix: &str, contents: impl AsRef<[u8]>) -> tempfile::TempPath {
    let path = tempfile::Builder::new().suffix(suffix).tempfile().unwrap().into_temp_path();
    std::fs::write(&path, contents).unwrap();
    path
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
