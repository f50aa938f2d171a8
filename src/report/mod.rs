//! Turns results into text. No I/O happens here.

pub mod conclusion;
pub mod diff;
mod insert;
pub mod json;
pub mod junit;
pub mod page;
pub mod sarif;
pub mod suggestion;
pub mod table;
pub mod trial;
mod yaml;
