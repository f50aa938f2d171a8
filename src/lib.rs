//! podmend mends operators' pods at admission, so that Pod Security `restricted` can be enforced.
//!
//! This crate is the `podmend` command, and [`cli::main`] is its whole public interface.
//! `docs/architecture.md` is the guide to what is inside.

// The core, which does no I/O.
mod assess;
mod baseline;
mod document;
mod finding;
mod mend;
mod names;
mod namespace;
mod pod;
mod standards;
mod text;
mod workload;

// The shells around it.
mod certificates;
pub mod cli;
mod cluster;
mod controller;
mod events;
mod files;
mod folders;
mod memory;
mod metrics;
mod registry;
mod webhook;

#[doc(hidden)]
pub mod internals;
