//! podmend mends operators' pods at admission, so that Pod Security `restricted` can be enforced.
//!
//! This crate is the `podmend` command, and [`cli::main`] is its whole public interface.
//! `docs/architecture.md` is the guide to what is inside.

// The core, which does no I/O. Each module uses only those above it in docs/architecture.md.
mod assess;
mod audit;
mod baseline;
mod mend;
mod namespace;
mod pod;
mod policy;
mod report;
mod standards;
mod workload;

// What reads and writes files, the network and the terminal.
pub mod cli;
mod cluster;
mod evidence;
mod input;
mod rollout;
mod server;

#[doc(hidden)]
pub mod internals;
