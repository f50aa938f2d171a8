//! Turns results into text.

pub mod advice;
mod conclusion;
mod details;
pub mod diff;
mod insert;
pub mod json;
pub mod junit;
pub mod page;
pub mod sarif;
pub mod sizing;
pub mod suggestion;
mod summary;
pub mod table;
pub mod trial;
mod yaml;

pub use conclusion::Conclusion;
