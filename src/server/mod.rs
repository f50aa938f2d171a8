//! All that only `podmend serve` uses.

pub mod cache;
pub mod certificates;
pub mod controller;
pub mod events;
pub mod metrics;
pub mod webhook;
