//! Any bytes, as a file of manifests.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| podmend::internals::assert_manifests_are_sound(bytes));
