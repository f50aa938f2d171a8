//! Gathers what an audit needs to know.

pub mod dry_run;
mod events;
pub mod gather;
pub mod registry;
