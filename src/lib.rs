//! podmend mends operators' pods at admission, so that Pod Security `restricted` can be enforced.
//!
//! This crate is the `podmend` command, and [`cli::main`] is its whole public interface.
//! Each module is one feature, and `docs/architecture.md` is the guide to them.

mod baseline;
mod check;
pub mod cli;
mod cluster;
mod finding;
mod fix;
mod http_client;
mod image;
mod input;
#[doc(hidden)]
pub mod internals;
mod live;
mod mend;
mod namespace;
mod needs;
mod operators;
mod pod;
mod policy;
mod preview;
mod report;
mod rollout;
mod server;
mod sizing;
mod standards;
mod storage;
mod suggest;
mod trial;
mod workload;
