//! Turns results into text.

pub mod advice;
mod conclusion;
mod details;
pub mod diff;
mod insert;
pub mod json;
pub mod junit;
pub mod namespaces;
pub mod page;
pub mod policy_report;
pub mod sarif;
pub mod sizing;
pub mod suggestion;
mod summary;
pub mod table;
pub mod trial;
pub mod yaml;

pub use conclusion::Conclusion;
