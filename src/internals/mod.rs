//! Entry points for this repository's benchmarks and fuzzers. They are not part of the public interface, and not stable.

mod admission;
mod canned;
mod readers;
mod round_trips;

pub use admission::Admission;
pub use canned::serve_canned_patch;
pub use readers::{assert_fix_is_sound, assert_manifests_are_sound, assert_usage_is_sound};
pub use round_trips::{assert_quantity_is_sound, assert_record_is_sound};
