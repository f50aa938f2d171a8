//! A rollout's decisions. Each is a function of what has been read, so none needs an API server to test.

mod crashes;
pub mod data;
pub mod members;
pub mod method;
pub mod obstacles;
pub mod patroni;
pub mod replacement;
pub mod revision;
pub mod risk;
pub mod rollback;
pub mod snapshot;
pub mod step;
pub mod undo;
pub mod warnings;
pub mod watch;

#[cfg(test)]
mod fixture;
