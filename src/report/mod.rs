//! Turns the results of an audit into text. No I/O happens here.

pub mod suggestion;
pub mod table;
mod yaml;
