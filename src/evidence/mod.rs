//! Gathers what an audit needs to know.

pub mod dry_run;
pub mod gather;
pub mod registry;
